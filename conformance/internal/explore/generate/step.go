package generate

import (
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

type steps = []script.Step

var (
	suspend        = script.Step{Suspend: &script.Empty{}}
	resume         = script.Step{Resume: &script.Empty{}}
	fill           = script.Step{FillCluster: &script.Empty{}}
	makeRoom       = script.Step{MakeRoom: &script.Empty{}}
	recreate       = script.Step{RecreateJob: &script.Empty{}}
	deletePodGroup = script.Step{DeletePodGroup: &script.Empty{}}
	stopOperator   = script.Step{StopOperator: &script.Empty{}}
)

// Exit is the step in which a replica's program ends by itself.
func Exit(replica string, code int) script.Step {
	return script.Step{Exit: &script.End{Replica: replica, Code: &code}}
}

func exits(code int, replicas ...string) (all steps) {
	for _, replica := range replicas {
		all = append(all, Exit(replica, code))
	}
	return all
}

func deletePods(replicas ...string) (all steps) {
	for _, replica := range replicas {
		all = append(all, script.Step{DeletePod: &script.End{Replica: replica}})
	}
	return all
}

func workers(indexes ...int) (names []string) {
	for _, index := range indexes {
		names = append(names, fmt.Sprint("worker-", index))
	}
	return names
}

// Scale is the step that resizes the workers.
func Scale(workers int) script.Step {
	return script.Step{Scale: &script.Scale{Role: "Worker", Replicas: workers}}
}

func elapse(d time.Duration) script.Step { return script.Step{Elapse: new(script.Duration(d))} }
func wait(d time.Duration) script.Step   { return script.Step{Wait: new(script.Duration(d))} }
func meddle(replica string) script.Step {
	return script.Step{Meddle: &script.Meddling{Replica: replica}}
}
func awaitGang(phase string) script.Step { return script.Step{AwaitGang: &script.Phase{Phase: phase}} }

func deleteService(replica string) script.Step {
	return script.Step{DeleteService: &script.Target{Replica: replica}}
}

// setPolicy edits one field of the run policy, and with nil removes it.
func setPolicy(key string, value any) script.Step {
	return script.Step{Edit: &script.Edit{"spec": object{"runPolicy": object{key: value}}}}
}

func setTimeLeft(d time.Duration) script.Step {
	return script.Step{SetTimeLeft: new(script.Duration(d))}
}

func during(outage script.Step, unseen ...script.Step) steps {
	return slices.Concat(steps{outage}, unseen, steps{*outage.Closer()})
}

// Away returns steps that happen while the operator is stopped, so that it finds them all done.
func Away(unseen ...script.Step) []script.Step { return during(stopOperator, unseen...) }

// relisted returns steps whose events about a resource the operator never gets.
func relisted(resource string, unseen ...script.Step) steps {
	return during(script.Step{HoldWatch: &script.Hold{Resource: resource, Lost: true}}, unseen...)
}

// restartWith restarts the operator when that much is left of the job's deadline or TTL.
func restartWith(left time.Duration) steps {
	return steps{stopOperator, {StartOperator: &script.Start{TimeLeft: new(script.Duration(left))}}}
}
