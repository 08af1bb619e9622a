package specs

import (
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/sweep"
)

var sweepSpecs = []spec{
	crashDuringSuccess, crashDuringFailure, crashDuringRetry, crashDuringSuspend, crashDuringScaling, crashDuringGang,
}

func exitStage(replica string, code int, goal ...Matcher) sweep.Stage {
	return sweep.Stage{Name: fmt.Sprintf("%s exits %d", replica, code), Act: func(job *Job) { job.Replica(replica).Exit(code) }, Goal: goal}
}

func beUp(replicas ...string) []Matcher {
	return []Matcher{
		BeRunning(), HavePods(replicas...), HaveServices(replicas...), HaveRunningPods(len(replicas)), HaveActive(len(replicas)),
	}
}

var crashDuringSuccess = spec{id: "crash-during-success", long: true, body: sweep.Lifecycle{
	Job: pair(), Started: beUp("chief-0", "worker-0"),
	Stages: []sweep.Stage{exitStage("chief-0", 0, BeSucceeded(), HavePods("chief-0"))},
}.Sweep}

var crashDuringFailure = spec{id: "crash-during-failure", long: true, body: sweep.Lifecycle{
	Job: pair(), Started: beUp("chief-0", "worker-0"),
	Stages: []sweep.Stage{exitStage("chief-0", 1, BeFailed(), HavePods("chief-0"))},
}.Sweep}

// retryStage kills the worker's nth pod. Operators differ on when the limit is spent, so that may end the job or not.
func retryStage(n int) sweep.Stage {
	return sweep.Stage{
		Name: fmt.Sprintf("pod %d is killed", n),
		Act: func(job *Job) {
			if !job.Snapshot().Status.Finished() {
				job.Replica("worker-0").Exit(137)
				job.EventuallyAfter(backOff(n), Or(BeFailed(), haveHadPods("worker-0", ">", n)))
			}
		},
		Goal: []Matcher{Or(BeFailed(), And(HaveIncarnations("worker-0", n+1), And(beUp("worker-0")...)))},
	}
}

var crashDuringRetry = spec{id: "crash-during-retry", long: true, body: sweep.Lifecycle{
	Job: TFJob().Workers(1).Restart(EveryRole, "ExitCode").BackoffLimit(2), Started: beUp("worker-0"),
	Stages: []sweep.Stage{retryStage(1), retryStage(2), retryStage(3)},
}.Sweep}

var crashDuringSuspend = spec{id: "crash-during-suspend", long: true, body: sweep.Lifecycle{
	Job: pair(), Started: beUp("chief-0", "worker-0"),
	Stages: []sweep.Stage{
		{Name: "suspend", Act: (*Job).Suspend, Goal: []Matcher{BeSuspended(), HaveNoPods(), HaveActive(0)}},
		{
			Name: "resume", Act: func(job *Job) { staySuspended(job); job.Resume() },
			Goal: append(beUp("chief-0", "worker-0"), Not(BeSuspended())),
		},
	},
}.Sweep}

// The leaver goes at once: what an operator makes of a pod that is stopping is the matter of scale-in-fails-job.
var crashDuringScaling = spec{id: "crash-during-scaling", long: true, body: sweep.Lifecycle{
	Job: stopsWithin(TFJob().PS(1).Workers(1).DynamicWorkers().Restart(EveryRole, "OnFailure"), 0), Started: beUp("ps-0", "worker-0"),
	Stages: []sweep.Stage{
		{Name: "scale up", Act: func(job *Job) { job.Scale("Worker", 2) }, Goal: beUp("ps-0", "worker-0", "worker-1")},
		{Name: "scale down", Act: func(job *Job) { job.Scale("Worker", 1) }, Goal: []Matcher{HavePods("ps-0", "worker-0")}},
	},
}.Sweep}

var crashDuringGang = spec{id: "crash-during-gang", long: true, body: sweep.Lifecycle{
	Options: []Option{HeldGangs()},
	Job:     pair(), Started: []Matcher{HavePodGroups(1)},
	Stages: []sweep.Stage{
		// Some operators notice an admission only when something else wakes them, which is another requirement's matter.
		{Name: "admit", Act: func(job *Job) { job.AdmitGang(); job.Touch() }, Goal: beUp("chief-0", "worker-0")},
		exitStage("chief-0", 0, Be(history.Succeeded), HavePods("chief-0"), HavePodGroups(0)),
	},
}.Sweep}
