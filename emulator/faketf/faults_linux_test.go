package faketf_test

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func idle(t *testing.T, faults ...faketf.Fault) *replica {
	r := newJob(t, script(faketf.Idle, faults...)).start("ps-3", "TF_CONFIG=not JSON")
	r.until("an answer", func(faketf.State) bool { return true })
	return r
}

func TestIdleAcknowledgesBeforeItExits(t *testing.T) {
	for _, code := range []int{0, 1, 130, 255} {
		r := idle(t)
		r.inject(faketf.Fault{Role: "PS", Index: new(3), Action: faketf.Exit, Code: code})
		r.exits(code)
	}
}

func TestOOMKillLeavesItsMark(t *testing.T) {
	r := idle(t)
	r.inject(faketf.Fault{Action: faketf.OOMKill})
	r.exits(137)
	_, err := os.Stat(filepath.Join(r.root, ".oom"))
	must(t, err)
}

func TestSIGTERM(t *testing.T) {
	noted := func(s faketf.State) bool { return s.Terminating }
	t.Run("ends even a hung process", func(t *testing.T) {
		r := idle(t, faketf.Fault{Action: faketf.Hang})
		r.in(faketf.Hung)
		r.signal(syscall.SIGTERM)
		r.exits(143)
	})
	t.Run("ignored", func(t *testing.T) {
		r := idle(t, faketf.Fault{Action: faketf.IgnoreSIGTERM})
		r.signal(syscall.SIGTERM)
		r.until("SIGTERM", noted)
		r.inject(faketf.Fault{Action: faketf.Exit, Code: 7})
		r.exits(7)
	})
	t.Run("answered with a code of its own, once a gate is open", func(t *testing.T) {
		r := idle(t)
		r.inject(faketf.Fault{Action: faketf.SaveOnSIGTERM, Code: 42, Gate: "saved"})
		r.signal(syscall.SIGTERM)
		r.until("SIGTERM", noted)
		r.open("saved")
		r.exits(42)
	})
	t.Run("gated", func(t *testing.T) {
		r := idle(t, faketf.Fault{Action: faketf.GateSIGTERM, Gate: "term"})
		r.signal(syscall.SIGTERM)
		r.until("SIGTERM", noted)
		r.open("other")
		r.open("term")
		r.exits(143)
	})
}

func TestGatesHoldReadinessAndOpenInAdvance(t *testing.T) {
	r := idle(t, faketf.Fault{Action: faketf.Gate, Gate: "a"}, faketf.Fault{Action: faketf.Gate, Gate: "b"})
	ready := func() int {
		response, err := http.Get("http://" + r.ip + ":12299/ready")
		must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	r.open("b")
	r.at("a")
	equal(t, "readiness", ready(), http.StatusServiceUnavailable)
	r.open("a")
	r.in(faketf.Serving)
	equal(t, "readiness", ready(), http.StatusOK)
}

func TestSlowStart(t *testing.T) {
	slow := func(d time.Duration) faketf.Fault {
		return faketf.Fault{Action: faketf.SlowStart, Delay: faketf.Duration(d)}
	}
	r := idle(t, slow(time.Millisecond), faketf.Fault{Action: faketf.Gate, Gate: "a"}, slow(time.Hour))
	r.at("a")
	r.open("a")
	equal(t, "readiness", r.in(faketf.Starting).Ready, false)
}

func TestInjectRefusesAFaultThatCannotHappen(t *testing.T) {
	r := idle(t)
	for _, f := range []faketf.Fault{{Action: "Explode"}, {Role: "chief", Action: faketf.Exit}, {Step: new(1), Action: faketf.Exit}} {
		if r.Inject(t.Context(), f) == nil {
			t.Errorf("%+v was accepted", f)
		}
	}
	r.in(faketf.Serving)
}

func TestFaultsFollowAttemptsAndTrainingResumes(t *testing.T) {
	j := newJob(t, script(faketf.Auto,
		faketf.Fault{Attempt: new(0), Step: new(7), Action: faketf.Exit, Code: 130},
		faketf.Fault{Attempt: new(1), Step: new(16), Action: faketf.OOMKill},
		faketf.Fault{Role: "chief", Action: faketf.Exit, Code: 1}))
	j.start("worker-0").exits(130)
	j.start("worker-0").exits(137, "restored the checkpoint of step 5")
	equal(t, "the resumed step", j.start("worker-0").succeeds().ResumedFrom, 15)
}

func TestACheckpointSavedOnSIGTERMIsResumed(t *testing.T) {
	j := newJob(t, script(faketf.Auto,
		faketf.Fault{Action: faketf.SaveOnSIGTERM},
		faketf.Fault{Attempt: new(0), Step: new(7), Action: faketf.Gate, Gate: "mid"}))
	r := j.start("worker-0")
	r.at("mid")
	r.signal(syscall.SIGTERM)
	r.exits(0, "checkpoint at step 7, on SIGTERM")
	equal(t, "the resumed step", j.start("worker-0").succeeds().ResumedFrom, 7)
}

func TestADamagedCheckpointIsNotOverwritten(t *testing.T) {
	j := newJob(t, script(faketf.Auto))
	must(t, os.WriteFile(filepath.Join(j.volume, "checkpoint.json"), []byte("{"), 0o644))
	j.start("worker-0").exits(1, "is damaged")
}

func TestContainersWithoutAScript(t *testing.T) {
	j := newJob(t, faketf.Script{})
	j.start("worker-0", faketf.ScriptEnv+"=", "FAKETF_CONTAINER_KIND=init").exits(0)
	j.start("worker-0", faketf.ScriptEnv+"=", "FAKETF_CONTAINER_KIND=sidecar").in(faketf.Serving)
	j.start("worker-0", faketf.ScriptEnv+`={"step":3}`).exits(2, faketf.ScriptEnv, `"step"`)
}
