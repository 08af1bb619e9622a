package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Reading is what an operator has shown of how it reads the contract, where there are two ways.
type Reading struct {
	// strict holds the restart policies under which it has failed a job for a worker beside a chief.
	// The API's comments ask for that, while the guide has the chief alone decide.
	strict []string
}

// With adds what a job's verdict shows of its operator.
func (r Reading) With(j *Job) Reading {
	if j.strict != "" {
		r.strict = append(slices.Clip(r.strict), j.strict)
	}
	return r
}

// noteStrictness is for a job that has just failed.
func (j *Job) noteStrictness() {
	if j.Unjudged || j.Spec.BackoffLimit != nil || j.Spec.ActiveDeadlineSeconds != nil || j.chief() == "" {
		return
	}
	causes := j.count(func(p *Pod) bool { return p.End == Failed || p.End == Stopped || p.excuse != noExcuse })
	p := j.first(func(p *Pod) bool {
		return p.End == Failed && p.fate() == permanent && p.Role == tfjob.Worker && !p.evicted
	})
	if causes == 1 && p != nil {
		j.strict = p.policy
	}
}

// isTrained reports whether the replicas that decide a job with that many workers are all done.
func (j *Job) isTrained(workers int, done func(tfjob.Replica) bool) bool {
	if chief := j.chief(); chief != "" {
		return done(tfjob.Replica{Role: chief, Index: 0})
	}
	if !j.Spec.AllWorkers {
		return done(tfjob.Replica{Role: tfjob.Worker, Index: 0})
	}
	return allWorkers(workers, done)
}

func allWorkers(workers int, done func(tfjob.Replica) bool) bool {
	for index := range workers {
		if !done(tfjob.Replica{Role: tfjob.Worker, Index: index}) {
			return false
		}
	}
	return true
}

// wasTrained is isTrained for any pod and any size that the job has had.
func (j *Job) wasTrained(done func(*Pod) bool) bool {
	replicas := map[tfjob.Replica]bool{}
	for _, p := range j.Pods {
		replicas[p.Replica] = replicas[p.Replica] || done(p)
	}
	return slices.ContainsFunc(j.specs, func(spec history.JobSpec) bool {
		return j.isTrained(spec.Roles[tfjob.Worker].Replicas, func(r tfjob.Replica) bool { return replicas[r] })
	})
}

func hasFinished(p *Pod) bool {
	return p.End == Succeeded || p.exitedZero() && (p.ownCode || p.End == Doubtful)
}

// isWaitedOut also holds for a dynamic worker that has failed for good.
func (j *Job) isWaitedOut(p *Pod) bool {
	return hasFinished(p) || j.isDynamic(p.Role) && p.End == Failed && p.fate() != retried
}

func (j *Job) maySucceed() bool { return j.wasTrained(j.isWaitedOut) && j.was(hasFinished) }

// succeedsNoSooner is hung-chief-is-no-success, ps-and-evaluator-never-decide and removed-worker-counts-as-succeeded, and for a pod
// that did not end by itself stopped-pod-taken-as-success, node-shutdown-taken-as-success and pressure-eviction-taken-as-success.
func (j *Job) succeedsNoSooner(next history.JobStatus) fault {
	if !j.turns(next, history.Succeeded) || j.maySucceed() {
		return fault{}
	}
	return j.wrong(j.blameSuccess(), "not to succeed before its deciding replicas have finished their work", "it became Succeeded")
}

// mustEnd finds what leaves the operator no choice but to end the job.
func (j *Job) mustEnd(now time.Time, reading Reading) fault {
	return cmp.Or(j.succeedsOnceTrained(), j.failsForAPermanentFailure(reading), j.failsAtItsDeadline(now), j.failsPastItsBackoffLimit())
}

func (j *Job) succeedsOnceTrained() fault {
	done := func(r tfjob.Replica) bool {
		p := j.latest[r]
		return p != nil && p.End == Succeeded && p.isEvident()
	}
	switch {
	case !MustSucceed(j.Spec, done):
		return fault{}
	case j.chief() != "":
		return owe("chief-exit-not-success", "to succeed")
	case j.Spec.AllWorkers:
		return owe("all-workers-policy", "to succeed")
	}
	return owe("worker0-exit-not-success", "to succeed")
}

func (j *Job) decides(p *Pod) bool { return p.Role == cmp.Or(j.chief(), tfjob.Worker) }

// failsTheJob reports whether a replica that has failed for good must end the job.
func (j *Job) failsTheJob(p *Pod, reading Reading) bool {
	return !j.isDynamic(p.Role) && (j.decides(p) || p.Role == tfjob.PS || slices.Contains(reading.strict, p.policy))
}

// failsForAPermanentFailure is deciding-replica-fails-job, ps-failure-ignored, restarting-masks-permanent-failure and
// failure-ends-only-some-jobs.
func (j *Job) failsForAPermanentFailure(reading Reading) fault {
	for _, p := range j.current(func(p *Pod) bool { return p.End == Failed && p.fate() == permanent && p.isEvident() }) {
		if j.failsTheJob(p, reading) {
			return owe(j.blameSurvival(p), "to fail, as %s under %s", p, p.policy)
		}
	}
	return fault{}
}

// failsPastItsBackoffLimit counts restarts and replacements apart, as batch/v1 does.
func (j *Job) failsPastItsBackoffLimit() fault {
	limit := j.Spec.BackoffLimit
	if limit == nil {
		return fault{}
	}
	var restarts, erased, exits, evictions int64
	for _, p := range j.Pods {
		switch {
		case j.isDynamic(p.Role) || !p.isEvident() || p.collateral:
		case p.End != Failed && (p.policy == tfjob.Never || p.policy == tfjob.ExitCode):
			// Only a container with a policy of its own restarts here, such as a sidecar, and batch/v1 does not count that.
		case p.Runs():
			restarts += int64(max(p.Restarts-j.excusesOf(p), 0))
		case p.End == Dismissed:
			erased += int64(max(p.Restarts-j.excusesOf(p), 0))
		case p.End == Failed && p.evicted && p.fate() == retried:
			evictions++
		case p.End == Failed && p.fate() == retried:
			exits++
		}
	}
	expected := func(n int64, what string) string {
		return fmt.Sprintf("to fail, as %d %s are more than its backoffLimit of %d", n, what, *limit)
	}
	switch {
	case restarts > *limit:
		return fault{rule: "in-place-restarts-reach-backoff-limit", expected: expected(restarts, "container restarts")}
	case restarts+erased > *limit:
		const what = "container restarts, some in pods that the operator has deleted,"
		return fault{rule: "limit-failure-lost-with-its-write", expected: expected(restarts+erased, what)}
	case exits > *limit:
		return fault{rule: "exitcode-ignores-backoff-limit", expected: expected(exits, "failed pods")}
	case exits+evictions > *limit:
		return fault{rule: "evicted-without-exit-code-retried", expected: expected(exits+evictions, "failed and evicted pods")}
	}
	return fault{}
}

// deadline is a second late, as startTime is rounded down.
func (j *Job) deadline() (due time.Time, set bool) {
	if j.Spec.ActiveDeadlineSeconds == nil || j.Status.StartTime == nil || j.Suspend || j.Status.Is(history.Suspended) {
		return due, false
	}
	return after(j.Status.StartTime.Add(time.Second), *j.Spec.ActiveDeadlineSeconds), true
}

func (j *Job) failsAtItsDeadline(now time.Time) fault {
	// A program that has succeeded in time may wait for a sidecar.
	trained := j.isTrained(j.Spec.Roles[tfjob.Worker].Replicas, func(r tfjob.Replica) bool {
		p := j.latest[r]
		return p != nil && p.End == Unended && p.ownCode && p.exitedZero()
	})
	if due, set := j.deadline(); !set || !now.After(due) || trained {
		return fault{}
	}
	return owe("deadline-never-fires", "to fail, as its deadline of %d s has passed", *j.Spec.ActiveDeadlineSeconds)
}

// isFatal holds for a failure that may end the job.
func (j *Job) isFatal(p *Pod) bool {
	failed := p.End == Failed || p.ownCode && !p.exitedZero()
	// Dynamic workers come and go, unless the job cannot succeed without this one.
	needed := !j.isDynamic(p.Role) || j.chief() == "" && (j.Spec.AllWorkers || p.Index == 0)
	return failed && p.fate() != retried && needed
}

// failures counts all that an operator may hold against backoffLimit.
func (j *Job) failures() (n int) {
	for _, p := range j.Pods {
		n += p.Restarts
		if p.End == Failed || p.End == Unended && p.wasUnhealthy && !p.Working && !p.exitedZero() {
			n++
		}
	}
	return n
}

// isPastBackoff takes a limit of N as reached by the Nth failure, as batch/v1 does for restarts.
func (j *Job) isPastBackoff() bool {
	return slices.ContainsFunc(j.specs, func(s history.JobSpec) bool {
		return s.BackoffLimit != nil && int64(j.failures()) >= max(*s.BackoffLimit, 1)
	})
}

func (j *Job) isPastDeadline(now time.Time) bool {
	start := j.begun.Add(-j.lag)
	if stored := j.Status.StartTime; stored != nil && stored.After(start) {
		start = *stored
	}
	return (!j.Suspend || !j.Status.Is(history.Suspended)) && slices.ContainsFunc(j.timed, func(s history.JobSpec) bool {
		return s.ActiveDeadlineSeconds != nil && !now.Before(after(start, *s.ActiveDeadlineSeconds))
	})
}

func (j *Job) mayFail(now time.Time) bool {
	return j.was(j.isFatal) || j.isPastBackoff() || j.isPastDeadline(now) || j.mayHangAgain(now) || j.mayFailInDoubt()
}

// failsOnlyForACause is verdict-without-cause. It is also each rule that names something which is no cause: stopped-pod-fails-job,
// graceful-pod-delete-fails-job, stopped-pod-spends-backoff-limit, dynamic-worker-loss-fails-job, dynamic-worker-permanent-exit,
// huge-deadline-fails-at-once, multiple-evaluators-refused, quick-resume-fails-job, suspend-not-supported, scaling-spares-survivors,
// exitcode-retry-fails-job, evicted-onfailure-pod-fails-job, in-place-restarts-reach-backoff-limit, deadline-runs-while-suspended
// and deadline-never-fires.
func (j *Job) failsOnlyForACause(next history.JobStatus, now time.Time) fault {
	if !j.turns(next, history.Failed) || j.mayFail(now) {
		return fault{}
	}
	return j.wrong(j.blameFailure(), "not to fail without a permanent failure or a limit that is reached", "it became Failed")
}
