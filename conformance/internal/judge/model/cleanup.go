package model

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// awaitsEvaluator holds while an evaluator works on after success, for which an operator may put off the clean-up.
func (j *Job) awaitsEvaluator() bool {
	return j.Status.Is(history.Succeeded) && j.was(func(p *Pod) bool { return p.Role == tfjob.Evaluator && p.End == Unended })
}

func (j *Job) isCleanedUp() fault {
	if j.awaitsEvaluator() {
		return j.losesItsPods()
	}
	return cmp.Or(j.losesItsPods(), j.countsNothingActive(), j.losesItsGang(), j.losesItsServices())
}

func (j *Job) losesItsPods() fault {
	for _, p := range j.current(func(p *Pod) bool { return p.Role != tfjob.Evaluator || !j.awaitsEvaluator() }) {
		switch policy := j.Spec.CleanPodPolicy; {
		case policy == "All" && !p.Leaving:
			return owe("clean-policy-all", "to lose the pod of %s, under cleanPodPolicy All", p.Replica)
		case policy == "Running" && p.End == Unended:
			return owe("clean-policy-running", "to lose the pod of %s, under cleanPodPolicy Running", p.Replica)
		}
	}
	return fault{}
}

func (j *Job) losesItsGang() fault {
	if j.Gang == nil {
		return fault{}
	}
	return owe(j.byScheduler("podgroup-churn-after-finish", "coscheduling-group-outlives-job"), "to lose its PodGroup")
}

// losesItsServices is failed-service-delete-not-retried too.
func (j *Job) losesItsServices() fault {
	for _, p := range j.current(func(p *Pod) bool { return p.End == Dismissed && p.excuse == noExcuse }) {
		if policy := j.Spec.CleanPodPolicy; j.Services[p.Replica] != "" && (policy == "All" || policy == "Running") {
			return owe(j.blameLeftService("service-outlives-cleaned-pod"), "to lose the Service of %s, whose pod was cleaned up", p.Replica)
		}
	}
	return fault{}
}

// expiresNoSooner judges the operator's deletion of the job.
func (j *Job) expiresNoSooner(now time.Time) fault {
	switch ttl := j.Spec.TTLSecondsAfterFinished; {
	case ttl != nil && *ttl <= int64(lag.Seconds()) && !j.Status.Finished() && j.mayHaveEnded(now):
		return j.wrong("expired-without-verdict", "to be given its verdict before it expires", "the operator deleted it with none")
	case j.mayHaveExpired(now):
		return fault{}
	case ttl == nil:
		return j.wrong("ttl-not-honoured", "to be kept, as it has no TTL", "the operator deleted it")
	case !j.Status.Finished():
		return j.wrong("ttl-counts-from-finish", "to be kept while it has no verdict", "the operator deleted it")
	default:
		return j.wrong("ttl-not-honoured", fmt.Sprintf("to be kept for %d s after its end", *ttl), "the operator deleted it sooner")
	}
}

func (j *Job) expires(now time.Time) fault {
	if due, set := j.Timer(); set && now.After(due) {
		return owe("ttl-not-honoured", "to be deleted, as its TTL of %d s has passed", *j.Spec.TTLSecondsAfterFinished)
	}
	return fault{}
}
