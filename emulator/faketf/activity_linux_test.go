package faketf_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
	"github.com/tfjoblab/tfjoblab/emulator/internal/usage"
)

// signs watches replicas for a second, and says of each "busy", "chatty", both or "idle".
func signs(t *testing.T, all ...*replica) func() []string {
	return func() (seen []string) {
		logs, before := map[*replica]string{}, map[*replica]usage.Sample{}
		sample := func(r *replica) usage.Sample {
			s, err := usage.Read(r.cmd.Process.Pid)
			must(t, err)
			return s
		}
		for _, r := range all {
			logs[r], before[r] = r.read("log"), sample(r)
		}
		time.Sleep(time.Second)
		for _, r := range all {
			var pod usage.Pod
			pod.Add("", before[r], sample(r))
			t.Logf("%s uses %s", r.name, pod.Containers[0].Usage.Cpu())
			sign := ""
			if pod.Containers[0].Usage.Cpu().MilliValue() >= 10 {
				sign = "busy"
			}
			if r.read("log") != logs[r] {
				sign += "chatty"
			}
			if sign == "" {
				sign = "idle"
			}
			seen = append(seen, sign)
		}
		return seen
	}
}

func TestSignsOfWorkFollowTheFaults(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	long := faketf.Fault{Action: faketf.SlowStart, Delay: faketf.Duration(time.Hour)}
	r := newJob(t, script(faketf.Idle, faketf.Fault{Action: faketf.Busy}, long)).start("worker-0")
	r.in(faketf.Starting)
	g.Eventually(signs(t, r), patience).Should(ConsistOf("busy"))
	for _, step := range [][2]faketf.Action{{faketf.Chatty, "chatty"}, {faketf.Quiet, "idle"}, {faketf.Busy, "busy"}, {faketf.Hang, "idle"}} {
		r.inject(faketf.Fault{Action: step[0]})
		g.Eventually(signs(t, r), patience).Should(ConsistOf(string(step[1])), "after %s", step[0])
	}
}

func TestALongStepShowsProgressUntilItHangs(t *testing.T) {
	t.Parallel()
	for strategy, names := range map[faketf.Strategy][]string{
		faketf.MultiWorker:     {"worker-0", "worker-1"},
		faketf.Estimator:       {"chief-0", "worker-0", "ps-0"},
		faketf.ParameterServer: {"chief-0", "worker-0", "ps-0"},
	} {
		t.Run(string(strategy), func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			all := newJob(t, faketf.Script{Strategy: strategy, StepTime: faketf.Duration(time.Hour)}, names...).startAll(names...)
			g.Eventually(signs(t, all[:2]...), patience).Should(HaveEach("chatty"))
			all[0].inject(faketf.Fault{Action: faketf.Hang})
			all[1].inject(faketf.Fault{Action: faketf.Busy})
			g.Eventually(signs(t, all[:2]...), patience).Should(Equal([]string{"idle", "busy"}))
		})
	}
}

func TestWhoeverWaitsIsIdle(t *testing.T) {
	t.Parallel()
	hang := faketf.Fault{Role: "chief", Step: new(3), Action: faketf.Hang}
	cluster := []string{"chief-0", "worker-0", "worker-1", "ps-0", "evaluator-0"}
	for name, c := range map[string]struct {
		script  faketf.Script
		started []string
	}{
		"a group at a gate":           {script(faketf.MultiWorker, gate("worker-1", 3, "mid")), cluster},
		"a group whose leader hangs":  {script(faketf.MultiWorker, hang), cluster},
		"a group that lacks a member": {script(faketf.MultiWorker), []string{"chief-0", "worker-0", "ps-0"}},
		"a hung coordinator":          {script(faketf.ParameterServer, hang), cluster},
		"an Estimator with no chief":  {script(faketf.Estimator), cluster[1:]},
		"an Estimator with no server": {script(faketf.Estimator), cluster[:3]},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := newJob(t, c.script, cluster[:4]...).startAll(c.started...)
			NewWithT(t).Eventually(signs(t, all...), patience).Should(HaveEach("idle"))
		})
	}
}

func TestAGroupSavesAndExitsTogether(t *testing.T) {
	for _, stopped := range []int{0, 2} {
		names := []string{"worker-0", "worker-1", "worker-2"}
		mid := faketf.Fault{Attempt: new(0), Step: new(7), Action: faketf.Gate, Gate: "mid"}
		j := newJob(t, script(faketf.MultiWorker, faketf.Fault{Action: faketf.SaveTogetherOnSIGTERM}, mid), names...)
		all := j.startAll(names...)
		for _, r := range all {
			r.at("mid")
		}
		all[stopped].signal(syscall.SIGTERM)
		for _, r := range all {
			r.exits(42)
		}
		equal(t, "the resumed step", j.startAll(names...)[0].succeeds().ResumedFrom, 7)
	}
}

func TestAGroupThatIsTrainingSavesItsLastStep(t *testing.T) {
	s := script(faketf.MultiWorker, faketf.Fault{Action: faketf.SaveTogetherOnSIGTERM, Code: 7})
	s.Steps, s.CheckpointEvery = 1e6, 1e6
	all := newJob(t, s, "worker-0", "worker-1").startAll("worker-0", "worker-1")
	all[1].until("step 2", func(s faketf.State) bool { return s.Step >= 2 })
	all[1].signal(syscall.SIGTERM)
	all[0].exits(7, "checkpoint at step")
	all[1].exits(7)
	equal(t, "a result", strings.Contains(all[0].read("log"), "faketf result"), false)
}
