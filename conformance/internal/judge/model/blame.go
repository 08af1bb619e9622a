package model

import (
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// A check has found a fault by the time that it comes here. This file only picks the mildest rule that would explain it.

func (j *Job) byScheduler(volcano, coscheduling Rule) Rule {
	if j.actions.Gang == "volcano" {
		return volcano
	}
	return coscheduling
}

func (j *Job) blameLeftService(usual Rule) Rule {
	if j.actions.Faulted {
		return "failed-service-delete-not-retried"
	}
	return usual
}

// blameRetry is for a new pod after a permanent failure.
func (j *Job) blameRetry(last *Pod) fault {
	expected := "to get no new pod for " + last.Replica.String()
	switch {
	case j.Spec.CleanPodPolicy == "All" && j.isPastBackoff():
		const seen = "its pod was cleaned up, and one was created"
		return j.wrong("limit-failure-lost-with-its-write", expected+", whose failure passed the backoffLimit", seen)
	case last.policy == tfjob.Never:
		return j.wrong("never-means-no-retry", expected+", which failed under Never", "one was created")
	}
	return j.wrong("exitcode-range-mismatch", expected+", whose exit code is permanent", "one was created")
}

func (j *Job) blameMissingPod(r tfjob.Replica) fault {
	switch last := j.latest[r]; {
	case len(j.Pods) == 0 && j.Spec.Roles[tfjob.Evaluator].Replicas > 1:
		return owe("multiple-evaluators-refused", "to get its pods, though it has several evaluators")
	case last == nil && j.actions.Successor:
		return owe("recreated-job-waits-minutes", "to get a pod for %s, once its predecessor's is gone", r)
	case j.awaitsOnlyItsPods(last):
		return owe("podgroup-admission-not-noticed", "to get its pods, as it has a PodGroup in the phase %q", j.Gang.Phase)
	case j.wasResized():
		return owe("scaling-spares-survivors", "to get a pod for %s", r)
	}
	return owe("children-have-stable-names", "to get a pod for %s", r)
}

func (j *Job) blameMissingSuccessor(p *Pod) fault {
	switch r := p.Replica; {
	case p.excuse == suspension:
		return owe("suspend-not-supported", "to get a pod for %s, as it is resumed", r)
	case p.End == Stopped && !p.Gone:
		return owe("node-shutdown-strands-replica", "to run %s again", r)
	case p.End == Stopped && p.exitedZero():
		return owe("stopped-pod-taken-as-success", "to run %s again", r)
	case p.End == Stopped && p.code != nil && p.fate() != retried && j.isDynamic(p.Role):
		return owe("stopped-pod-fails-job", "to run %s again", r)
	case p.End != Failed:
		return owe("missed-pod-deletion", "to get a new pod for %s", r)
	case p.Phase == "Succeeded":
		return owe("pressure-eviction-taken-as-success", "to run %s again", r)
	case p.fateByPolicy() == permanent:
		return owe(j.blameSurvival(p), "to fail, or to get a new pod for %s", r)
	case p.fate() == either:
		return owe("exitcode-range-mismatch", "to fail, or to get a new pod for %s", r)
	case p.policy == tfjob.ExitCode:
		return owe("exitcode-retry-fails-job", "to get a new pod for %s", r)
	}
	return owe("evicted-onfailure-pod-fails-job", "to get a new pod for %s", p.Replica)
}

// blameDeletion also says why the pod should have stayed.
func (j *Job) blameDeletion(p *Pod, now time.Time) (_ Rule, why string) {
	switch policy, atLimit := j.Spec.CleanPodPolicy, j.isPastBackoff() || j.isPastDeadline(now); {
	case j.Status.Finished() && policy == "Running":
		return "clean-policy-running", "which had ended, under cleanPodPolicy Running"
	case j.Status.Finished():
		return "clean-policy-none", "under cleanPodPolicy None"
	case atLimit && (policy == "None" || p.End != Failed):
		return "clean-none-ignored-on-limit", "under cleanPodPolicy " + policy
	case p.End == Failed && p.policy == tfjob.Never:
		return "never-means-no-retry", "which failed under Never"
	case p.End == Failed:
		return "exitcode-range-mismatch", "whose exit code is permanent"
	case j.hasHugeDeadline():
		return "huge-deadline-fails-at-once", "as its deadline is far off"
	case j.was(isStopped) && policy != "None":
		return j.blameStop(), "as another pod was only stopped"
	case j.Spec.DynamicWorkers && j.wasResized():
		return "scaling-spares-survivors", "which a resize does not concern"
	}
	return "pod-deleted-without-cause", "as nothing calls for its removal"
}

// blameSuccess is for a job that has succeeded too soon.
func (j *Job) blameSuccess() Rule {
	// explains holds if the success follows from taking some stopped pods that exited 0 for finished.
	explains := func(stopped func(*Pod) bool) bool {
		mistaken := func(p *Pod) bool { return p.exitedZero() && stopped(p) }
		return j.was(mistaken) && j.wasTrained(func(p *Pod) bool { return j.isWaitedOut(p) || mistaken(p) })
	}
	switch workerFinished := j.was(func(p *Pod) bool { return hasFinished(p) && p.Role == tfjob.Worker }); {
	case explains(func(p *Pod) bool { return !p.evicted && !p.shutDown }):
		return "stopped-pod-taken-as-success"
	case explains(func(p *Pod) bool { return !p.evicted }):
		return "node-shutdown-taken-as-success"
	case explains(func(*Pod) bool { return true }):
		return "pressure-eviction-taken-as-success"
	case j.was(func(p *Pod) bool { return p.exitedZero() && p.excuse == resize }):
		return "removed-worker-counts-as-succeeded"
	case workerFinished && j.chief() != "":
		return "hung-chief-is-no-success"
	case workerFinished && j.Spec.AllWorkers:
		return "all-workers-policy"
	case workerFinished:
		return "worker0-exit-not-success"
	case j.was(hasFinished):
		return "ps-and-evaluator-never-decide"
	}
	return "verdict-without-cause"
}

// blameSurvival is for a job that goes on, though a replica that it needs has failed for good.
func (j *Job) blameSurvival(p *Pod) Rule {
	switch {
	case p.evicted && p.Phase == "Succeeded":
		return "pressure-eviction-taken-as-success"
	case j.Status.Is(history.Restarting) && p.policy == tfjob.Never:
		return "restarting-masks-permanent-failure"
	case !j.decides(p) && p.Role != tfjob.PS:
		return "failure-ends-only-some-jobs"
	case p.policy == tfjob.ExitCode:
		return "exitcode-range-mismatch"
	case j.decides(p):
		return "deciding-replica-fails-job"
	}
	return "ps-failure-ignored"
}

// blameFailure is for a job that has failed with no cause.
func (j *Job) blameFailure() Rule {
	retryable := j.was(func(p *Pod) bool { return p.End == Failed && p.policy == tfjob.ExitCode })
	dismissedForASuspension := func(p *Pod) bool { return p.End == Dismissed && p.excuse == suspension }
	lostDynamic := func(p *Pod) bool { return p.End == Failed && j.isDynamic(p.Role) }
	switch deadline := j.Spec.ActiveDeadlineSeconds; {
	case len(j.Pods) == 0 && j.Spec.Roles[tfjob.Evaluator].Replicas > 1:
		return "multiple-evaluators-refused"
	case j.was(isStopped):
		return j.blameStop()
	case j.resumedEarly && j.was(dismissedForASuspension):
		return "quick-resume-fails-job"
	case j.was(dismissedForASuspension) && deadline == nil && j.failures() == 0:
		return "suspend-not-supported"
	case j.wasResized() && deadline == nil && j.failures() == 0:
		return "scaling-spares-survivors"
	case j.was(func(p *Pod) bool { return lostDynamic(p) && p.policy == tfjob.ExitCode && p.fate() != retried }):
		return "dynamic-worker-permanent-exit"
	case j.hasHugeDeadline():
		return "huge-deadline-fails-at-once"
	case j.was(lostDynamic):
		return "dynamic-worker-loss-fails-job"
	case j.Spec.BackoffLimit != nil && j.failures() > 0 && (!retryable || j.was(func(p *Pod) bool { return p.Restarts > 0 })):
		return "in-place-restarts-reach-backoff-limit"
	case retryable:
		return "exitcode-retry-fails-job"
	case j.was(func(p *Pod) bool { return p.End == Failed }):
		return "evicted-onfailure-pod-fails-job"
	case deadline != nil && j.wasSuspended:
		return "deadline-runs-while-suspended"
	case deadline != nil:
		return "deadline-never-fires"
	}
	return "verdict-without-cause"
}

// blameStop returns the rule that a job breaks by failing for the last pod that the cluster stopped.
func (j *Job) blameStop() (rule Rule) {
	stops := 0
	for _, p := range j.Pods {
		if p.End == Stopped {
			stops, rule = stops+1, "stopped-pod-fails-job"
			if p.policy == tfjob.OnFailure {
				rule = "graceful-pod-delete-fails-job"
			}
		}
	}
	underNever := j.was(func(p *Pod) bool { return p.End == Stopped && p.policy == tfjob.Never })
	if limit := j.Spec.BackoffLimit; limit != nil && int64(j.failures()+stops) > *limit && !underNever {
		return "stopped-pod-spends-backoff-limit"
	}
	return rule
}
