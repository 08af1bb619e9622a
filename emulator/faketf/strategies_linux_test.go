package faketf_test

import (
	"syscall"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func TestParameterServer_OnlyTheChiefExits(t *testing.T) {
	j := newJob(t, script(faketf.ParameterServer), "chief-0", "worker-0", "worker-1", "ps-0")
	chief, first, ps := j.start("chief-0"), j.start("worker-0"), j.startNameless("ps-0")
	chief.waitsFor("no such host")
	j.names.Store(host("ps-0"), ps.ip)
	chief.waitsFor("/job:worker/task:1")
	second := j.start("worker-1")
	chief.succeeds()
	equal(t, "the gradients of worker 0", first.in(faketf.Serving).Gradients, 10)
	equal(t, "the gradients of worker 1", second.in(faketf.Serving).Gradients, 10)
}

// halfway returns a job whose chief, the first replica, is held at step 12.
func halfway(t *testing.T, names ...string) (*job, []*replica) {
	j := newJob(t, script(faketf.ParameterServer, gate("chief", 12, "mid")), names...)
	all := j.startAll(names...)
	all[0].at("mid")
	j.script.Faults = nil
	return j, all
}

func TestParameterServer_ChiefFinishesThenHangsOnALostWorker(t *testing.T) {
	j, all := halfway(t, "chief-0", "worker-0", "worker-1", "ps-0")
	all[2].kill()
	all[0].open("mid")
	equal(t, "done", all[0].in(faketf.Hung).Done, true)
	j.start("worker-1")
	all[0].succeeds()
}

func TestParameterServer_TrainingPausesWithoutWorkers(t *testing.T) {
	j, all := halfway(t, "chief-0", "worker-0", "ps-0")
	all[1].kill()
	all[0].open("mid")
	equal(t, "the step", all[0].waitsFor("any worker").Step, 12)
	j.start("worker-0")
	all[0].succeeds()
}

func TestParameterServer_ChiefDiesWithAServer(t *testing.T) {
	j, all := halfway(t, "chief-0", "worker-0", "ps-0")
	all[2].kill()
	j.start("ps-0")
	all[0].open("mid")
	all[0].exits(1, "unavailable", "ps-0")
	equal(t, "the resumed step", j.start("chief-0").succeeds().ResumedFrom, 10)
}

func TestParameterServer_ANewChiefReusesTheServers(t *testing.T) {
	j, all := halfway(t, "chief-0", "worker-0", "ps-0")
	all[0].signal(syscall.SIGTERM)
	all[0].exits(143)
	j.start("chief-0").succeeds()
}

var pair = []string{"worker-0", "worker-1"}

func TestMultiWorker_AllAreNeededButNotAtTheEnd(t *testing.T) {
	for late := range pair {
		j := newJob(t, script(faketf.MultiWorker, gate(pair[late], faketf.AtEnd, "end")), pair...)
		all := make([]*replica, 2)
		all[1-late] = j.start(pair[1-late])
		all[1-late].waitsFor("no such host")
		all[late] = j.start(pair[late])
		all[1-late].exits(0)
		equal(t, "the gradients", all[late].at("end").Gradients, faketf.DefaultSteps)
		all[late].open("end")
		all[0].succeeds()
		all[1].exits(0)
	}
}

func TestMultiWorker_OneDeathRestartsAll(t *testing.T) {
	for victim := range pair {
		j := newJob(t, script(faketf.MultiWorker, gate("", 7, "mid")), pair...)
		all := j.startAll(pair...)
		all[0].at("mid")
		all[1].at("mid")
		j.script.Faults = nil
		all[victim].kill()
		survivor := all[1-victim]
		all[victim] = j.start(pair[victim])
		survivor.exits(1, "collective aborted")
		all[victim].in(faketf.Waiting)
		all[1-victim] = j.start(pair[1-victim])
		equal(t, "the resumed step", all[0].succeeds().ResumedFrom, 5)
	}
}

func TestMultiWorker_TrainingSurvivesSIGTERM(t *testing.T) {
	all := newJob(t, script(faketf.MultiWorker, gate("", 7, "mid")), pair...).startAll(pair...)
	for _, r := range all {
		r.at("mid")
		r.signal(syscall.SIGTERM)
		r.until("SIGTERM", func(s faketf.State) bool { return s.Terminating })
		r.open("mid")
	}
	all[0].succeeds()
}

func TestMultiWorker_WorkersDisagreeOnTheCluster(t *testing.T) {
	three := map[string][]string{"worker": {address("worker-0"), address("worker-1"), address("worker-2")}}
	t.Run("a worker lists more than the leader", func(t *testing.T) {
		j := newJob(t, script(faketf.MultiWorker), pair...)
		leader, other := j.start("worker-0"), j.start("worker-1", tfConfig(three, "worker-1"))
		leader.exits(1, "the groups differ")
		other.exits(1)
	})
	t.Run("the leader lists an absent worker", func(t *testing.T) {
		j := newJob(t, script(faketf.MultiWorker), pair...)
		leader, other := j.start("worker-0", tfConfig(three, "worker-0")), j.start("worker-1")
		leader.waitsFor("1 of 3")
		other.until("an unfinished start", func(s faketf.State) bool { return s.Ready && s.Members == nil })
	})
	t.Run("the leader does not list a worker", func(t *testing.T) {
		j := newJob(t, script(faketf.MultiWorker, gate("worker-0", 7, "mid")), pair...)
		all := j.startAll(pair...)
		all[0].at("mid")
		j.start("worker-2", tfConfig(three, "worker-2")).exits(1, "expects 2 tasks")
		all[0].open("mid")
		all[0].succeeds()
	})
	t.Run("two have index 0", func(t *testing.T) {
		j := newJob(t, script(faketf.MultiWorker), pair...)
		reversed := map[string][]string{"worker": {address("worker-1"), address("worker-0")}}
		for _, r := range []*replica{j.start("worker-0"), j.start("worker-1", tfConfig(reversed, "worker-0"))} {
			r.waitsFor("another process")
		}
	})
	t.Run("a listed ps is absent", func(t *testing.T) {
		newJob(t, script(faketf.MultiWorker), "worker-0", "ps-0").start("worker-0").waitsFor("/job:ps/task:0")
	})
}

func TestAuto_TrainsAnySensibleClusterWithNoScriptOrVolume(t *testing.T) {
	for name, names := range map[string][]string{
		"no chief":      {"worker-0", "worker-1", "worker-2", "evaluator-0", "ps-0", "ps-1"},
		"workers only":  {"worker-0", "worker-1", "worker-2"},
		"chief, no ps":  {"chief-0", "worker-0", "evaluator-0"},
		"master, no ps": {"master-0", "worker-0"},
		"everything":    {"master-0", "worker-0", "evaluator-0", "ps-0"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, faketf.Script{}, names...)
			var all []*replica
			for _, name := range names {
				all = append(all, j.start(name, faketf.ScriptEnv+"="))
			}
			all[0].succeeds()
			for _, r := range all {
				if r.name[:2] == "ps" {
					r.in(faketf.Serving)
				} else {
					r.exits(0)
				}
			}
		})
	}
}

func TestAuto_TrainsOnTheSparseForm(t *testing.T) {
	for _, key := range []string{"cluster", "sparseCluster"} {
		j := newJob(t, faketf.Script{})
		start := func(name, cluster, task string) *replica {
			return j.start(name, `TF_CONFIG={"`+key+`":`+cluster+`,"task":`+task+`}`)
		}
		ps0, ps1 := `"`+address("ps-0")+`"`, `"`+address("ps-1")+`"`
		start("ps-0", `{"worker":{},"ps":[`+ps0+`]}`, `{"type":"ps","index":0}`)
		start("ps-1", `{"worker":{},"ps":[`+ps1+`]}`, `{"type":"ps","index":1}`)
		servers := `"ps":[` + ps0 + `,` + ps1 + `]}`
		second := start("worker-1", `{"worker":{"1":"`+address("worker-1")+`"},`+servers, `{"type":"worker","index":1}`)
		start("worker-0", `{"worker":{"0":"`+address("worker-0")+`"},`+servers, `{"type":"worker","index":0}`).succeeds()
		second.exits(0)
		start("chief-0", `{"worker":{},"ps":[]}`, `{"type":"chief","index":0}`).succeeds()
	}
}

func TestIndependent_EachReplicaHasACheckpointOfItsOwn(t *testing.T) {
	crash := faketf.Fault{Index: new(0), Attempt: new(0), Step: new(7), Action: faketf.Exit, Code: 130}
	j := newJob(t, script(faketf.Independent, crash), "worker-0", "worker-1")
	j.start("worker-0").exits(130)
	equal(t, "the first step of worker 1", j.start("worker-1").succeeds().ResumedFrom, 0)
	equal(t, "the resumed step of worker 0", j.start("worker-0").succeeds().ResumedFrom, 5)
}
