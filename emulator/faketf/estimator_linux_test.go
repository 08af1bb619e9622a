package faketf_test

import (
	"syscall"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func unfiltered(faults ...faketf.Fault) faketf.Script {
	s := script(faketf.Estimator, faults...)
	s.NoDeviceFilters = true
	return s
}

func TestEstimator_OnlyTheServersStay(t *testing.T) {
	names := []string{"chief-0", "worker-0", "evaluator-0", "ps-0", "ps-1", "ps-2"}
	all := newJob(t, script(faketf.Estimator), names...).startAll(names...)
	all[0].succeeds()
	all[1].exits(0)
	all[2].exits(0, "evaluated step 20")
	for _, ps := range all[3:] {
		equal(t, "the step of "+ps.name, ps.in(faketf.Serving).Step, faketf.DefaultSteps)
		ps.signal(syscall.SIGINT)
		ps.in(faketf.Serving)
		ps.signal(syscall.SIGTERM)
		ps.exits(143)
	}
}

func TestEstimator_WorkersTrainAndMayGoFirst(t *testing.T) {
	names := []string{"chief-0", "worker-0", "ps-0"}
	all := newJob(t, script(faketf.Estimator, gate("chief", 0, "idle")), names...).startAll(names...)
	all[1].exits(0)
	equal(t, "the chief's gradients", all[0].at("idle").Gradients, 0)
	all[0].open("idle")
	all[0].succeeds()
}

func TestEstimator_ChiefHangsWithoutDeviceFilters(t *testing.T) {
	names := []string{"chief-0", "worker-0", "worker-1", "evaluator-0", "ps-0"}
	j := newJob(t, unfiltered(gate("chief", faketf.AtEnd, "end")), names...)
	all := j.startAll(names...)
	chief := all[0]
	all[1].exits(0)
	all[2].exits(0)
	if s := chief.at("end"); s.Checkpoint == faketf.DefaultSteps || s.Done {
		t.Fatalf("the gate came after the last checkpoint: %+v", s)
	}
	chief.open("end")
	if s := chief.in(faketf.Hung); s.Checkpoint != faketf.DefaultSteps || !s.Done {
		t.Fatalf("the hang came before the last checkpoint: %+v", s)
	}
	all[3].exits(0)
	j.start("evaluator-0").exits(0, "evaluated step 20")

	j.start("worker-0").exits(0)
	chief.waitsFor("/job:worker/task:1")
	j.start("worker-1").exits(0)
	chief.succeeds()

	j.script.Faults = nil
	again := j.start("chief-0")
	equal(t, "the resumed step", again.succeeds().ResumedFrom, faketf.DefaultSteps)
	again.exits(0, "skipping training")
}

func TestEstimator_ChiefWaitsForEveryWorkerWithoutFilters(t *testing.T) {
	j := newJob(t, unfiltered(gate("worker", faketf.AtEnd, "end")), "chief-0", "worker-0", "ps-0")
	chief := j.startAll("chief-0", "ps-0")[0]
	equal(t, "the step", chief.waitsFor("/job:worker/task:0").Step, 0)
	j.start("worker-0")
	chief.succeeds()
}

func TestEstimator_ChiefTrainsAloneWithFilters(t *testing.T) {
	j := newJob(t, script(faketf.Estimator), "chief-0", "worker-0", "ps-0")
	all := j.startAll("chief-0", "ps-0")
	all[0].succeeds()
	all[1].kill()
	j.start("worker-0").exits(0)
}

func TestEstimator_NothingMovesWithoutTheChief(t *testing.T) {
	j := newJob(t, script(faketf.Estimator), "chief-0", "worker-0", "ps-0")
	all := j.startAll("worker-0", "evaluator-0", "ps-0")
	all[0].waitsFor("the chief to initialise")
	all[1].waitsFor("a checkpoint")
	all[2].in(faketf.Serving)
}

func TestEstimator_LostServerIsRefilledFromTheCheckpoint(t *testing.T) {
	j := newJob(t, script(faketf.Estimator, gate("chief", 12, "mid")), "chief-0", "ps-0", "ps-1")
	all := j.startAll("chief-0", "ps-0", "ps-1")
	all[0].at("mid")
	all[2].kill()
	all[0].open("mid")
	all[0].waitsFor("ps-1")
	j.start("ps-1")
	equal(t, "the resumed step", all[0].succeeds().ResumedFrom, 10)
}

func TestEstimator_EvaluatorOutlivesAShortRun(t *testing.T) {
	j := newJob(t, script(faketf.Estimator), "chief-0", "ps-0")
	j.startAll("chief-0", "ps-0")[0].succeeds()
	j.script.Steps = faketf.DefaultSteps + 1
	j.start("evaluator-0").waitsFor("a checkpoint after step 20")
}

func TestEstimator_MasterAlsoEvaluates(t *testing.T) {
	names := []string{"master-0", "worker-0", "ps-0"}
	all := newJob(t, script(faketf.Estimator), names...).startAll(names...)
	all[0].succeeds()
	all[0].exits(0, "evaluated step 20")
	all[1].exits(0)
}

func TestEstimator_AWrongServiceBreaksTraining(t *testing.T) {
	j := newJob(t, script(faketf.Estimator), "chief-0", "ps-0", "ps-1")
	first, second := j.start("ps-0"), j.startNameless("ps-1")
	j.names.Store(host("ps-1"), first.ip)
	chief := j.start("chief-0")
	chief.waitsFor("the name leads to")
	j.names.Store(host("ps-1"), second.ip)
	chief.succeeds()
}
