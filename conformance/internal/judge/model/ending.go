package model

import (
	"fmt"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// fate is what a restart policy makes of a failed pod.
type fate int

const (
	retried fate = iota
	permanent
	// either is for what Kubeflow's guide and its API comments disagree on.
	either
)

// fate lets an operator take an eviction under pressure for a disruption, as batch/v1 can.
func (p *Pod) fate() fate {
	if byPolicy := p.fateByPolicy(); byPolicy != permanent || !p.collateral && !p.evicted {
		return byPolicy
	}
	return either
}

func (p *Pod) fateByPolicy() fate {
	switch {
	case p.policy == tfjob.OnFailure || p.policy == tfjob.Always:
		return retried
	case p.policy == tfjob.Never:
		return permanent
	case p.policy != tfjob.ExitCode:
		return either
	case p.evicted && (p.code == nil || *p.code == 0 || *p.code > 128):
		return retried
	case p.evicted || p.code == nil:
		return either
	}
	switch *p.code {
	case 1, 2, 126, 127:
		return permanent
	case 130, 137, 143:
		return retried
	}
	return either
}

func (j *Job) successIsNotRunAgain(last *Pod) fault {
	if last.End != Succeeded {
		return fault{}
	}
	expected := "to get no new pod for " + last.Replica.String() + ", which has succeeded"
	return j.wrong("finished-worker-rerun-after-gc", expected, "one was created")
}

// permanentFailureIsNotRunAgain is never-means-no-retry, and for other policies exitcode-range-mismatch.
func (j *Job) permanentFailureIsNotRunAgain(last *Pod) fault {
	if last.End != Failed || last.fate() != permanent || last.removed {
		return fault{}
	}
	return j.blameRetry(last)
}

// everyReplicaRuns asks for a replica's first pod, and for another after a retryable failure or a stop. It is
// evicted-onfailure-pod-fails-job, exitcode-retry-fails-job, missed-pod-deletion and node-shutdown-strands-replica, and
// for a first pod podgroup-admission-not-noticed and recreated-job-waits-minutes.
func (j *Job) everyReplicaRuns(reading Reading) fault {
	if j.actions.NoRoom && j.was(isPending) {
		return fault{} // An operator may start the roles in turn, and the first may never fit.
	}
	for _, r := range j.Replicas() {
		switch p := j.latest[r]; {
		case p == nil, j.awaitsOnlyItsPods(p), p.wasScaledAway():
			return j.blameMissingPod(r)
		case p.End == Unended, p.Leaving && !p.Gone:
		case p.End == Succeeded, p.End == Failed && p.fate() == permanent:
		case p.End == Failed && p.fate() == either && !j.failsTheJob(p, reading):
		default:
			return j.blameMissingSuccessor(p)
		}
	}
	return fault{}
}

// awaitsOnlyItsPods holds for a job that has a Volcano PodGroup and no pod, as a replica's last pod or its absence finds it.
func (j *Job) awaitsOnlyItsPods(last *Pod) bool {
	return (last == nil || last.excuse == suspension && last.Gone) && j.actions.Gang == "volcano" && j.Gang != nil && !j.was(exists)
}

// keepsItsPod judges the operator's deletion of a pod. It is pod-deleted-without-cause, and once the
// job may have ended clean-policy-running, clean-policy-none and clean-none-ignored-on-limit.
func (j *Job) keepsItsPod(p *Pod, now time.Time) fault {
	policy := j.Spec.CleanPodPolicy
	switch {
	case j.Leaving, p.excuse != noExcuse, p.End == Stopped:
	case p.End == Failed && (p.fate() != permanent || p.Phase == "Succeeded"):
	case !j.Status.Finished() && (j.mayHang(p, now) || j.actions.Refused):
	case j.mayHaveEnded(now) && (policy == "" || policy == "All" || policy == "Running" && !p.counted):
	case j.mayHaveExpired(now):
	default:
		rule, why := j.blameDeletion(p, now)
		return j.wrong(rule, fmt.Sprintf("to keep the pod of %s, %s", p.Replica, why), "the operator deleted it")
	}
	return fault{}
}
