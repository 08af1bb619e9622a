package model

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Reading is what an operator has shown of how it reads the contract, where there are two ways.
type Reading struct {
	// strict holds the restart policies under which it has failed a job for a worker beside a chief.
	// The API's comments ask for that, while the guide has the chief alone decide.
	strict []string
}

// Outcomes is the set of lawful outcomes. Each field is the rule that forbids one, or "" if it is lawful.
type Outcomes struct {
	Succeeded, Failed, Unfinished Rule
}

// Lawful says how the job may stand at a time, once the operator has caught up.
func (j *Job) Lawful(now time.Time, reading Reading) Outcomes {
	return Outcomes{Succeeded: j.againstSuccess(), Failed: j.againstFailure(now), Unfinished: j.againstGoingOn(now, reading).rule}
}

// isTrained reports whether the replicas that decide a job with that many workers are all done.
func (j *Job) isTrained(workers int, done func(Replica) bool) bool {
	if chief := j.chief(); chief != "" {
		return done(Replica{chief, 0})
	}
	if !j.Spec.AllWorkers {
		return done(Replica{Worker, 0})
	}
	return allWorkers(workers, done)
}

func allWorkers(workers int, done func(Replica) bool) bool {
	for index := range workers {
		if !done(Replica{Worker, index}) {
			return false
		}
	}
	return true
}

// wasTrained is isTrained for any pod and any size that the job has had.
func (j *Job) wasTrained(done func(*Pod) bool) bool {
	replicas := map[Replica]bool{}
	for _, p := range j.Pods {
		replicas[p.Replica] = replicas[p.Replica] || done(p)
	}
	return slices.ContainsFunc(j.specs, func(spec history.JobSpec) bool {
		return j.isTrained(spec.Roles[Worker].Replicas, func(r Replica) bool { return replicas[r] })
	})
}

func (j *Job) againstSuccess() Rule {
	finished := func(p *Pod) bool {
		return p.End == Succeeded || p.exitedZero() && (p.ownCode || p.End == Doubtful)
	}
	// A dynamic worker that failed for good is no longer waited for.
	finishedOrLost := func(p *Pod) bool { return finished(p) || j.isDynamic(p.Role) && p.End == Failed && p.fate() != retried }
	// takesForFinished holds if the success is explained by some stopped pods that exited 0.
	takesForFinished := func(stopped func(*Pod) bool) bool {
		mistaken := func(p *Pod) bool { return p.exitedZero() && stopped(p) }
		return j.first(mistaken) != nil && j.wasTrained(func(p *Pod) bool { return finishedOrLost(p) || mistaken(p) })
	}
	switch {
	case j.wasTrained(finishedOrLost) && j.first(finished) != nil:
		return ""
	case takesForFinished(func(p *Pod) bool { return !p.evicted && !p.shutDown }):
		return stoppedPodSucceeds
	case takesForFinished(func(p *Pod) bool { return !p.evicted }):
		return shutDownPodSucceeds
	case takesForFinished(func(*Pod) bool { return true }):
		return evictedPodSucceeds
	case j.first(func(p *Pod) bool { return p.exitedZero() && p.excuse == resize }) != nil:
		return surplusWorkerCounts
	case j.first(func(p *Pod) bool { return finished(p) && p.Role == Worker }) != nil && j.chief() != "":
		return hungChief
	case j.first(func(p *Pod) bool { return finished(p) && p.Role == Worker }) != nil && j.Spec.AllWorkers:
		return allWorkersPolicy
	case j.first(func(p *Pod) bool { return finished(p) && p.Role == Worker }) != nil:
		return worker0Decides
	case j.first(finished) != nil:
		return helpersNeverDecide
	}
	return verdictWithoutCause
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
		if n += p.Restarts; p.End == Failed || p.End == Unended && p.shaky && !p.Working && !p.exitedZero() {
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

// lag bounds how late the suite sees a change, at the usual time scale.
const lag = 15 * time.Second

func (j *Job) isPastDeadline(now time.Time) bool {
	start := j.begun.Add(-j.lag)
	if stored := j.Status.StartTime; stored != nil && stored.After(start) {
		start = *stored
	}
	return (!j.Suspend || !j.Status.Is(history.Suspended)) && slices.ContainsFunc(j.timed, func(s history.JobSpec) bool {
		return s.ActiveDeadlineSeconds != nil && !now.Before(after(start, *s.ActiveDeadlineSeconds))
	})
}

const longestSeconds = math.MaxInt64 / int64(time.Second)

// hasHugeDeadline holds for one that a time.Duration cannot hold.
func (j *Job) hasHugeDeadline() bool {
	return j.Spec.ActiveDeadlineSeconds != nil && *j.Spec.ActiveDeadlineSeconds > longestSeconds
}

func after(t time.Time, seconds int64) time.Time {
	return t.Add(time.Duration(min(seconds, longestSeconds)) * time.Second)
}

// againstFailure looks for a lawful cause. With none, it blames the mildest rule that would explain the failure.
func (j *Job) againstFailure(now time.Time) Rule {
	was := func(match func(*Pod) bool) bool { return j.first(match) != nil }
	deadline := j.Spec.ActiveDeadlineSeconds
	retryable := was(func(p *Pod) bool { return p.End == Failed && p.policy == ExitCode })
	switch {
	case was(j.isFatal), j.isPastBackoff(), j.isPastDeadline(now), j.mayHangAgain(now):
		return ""
	case !j.actions.Known && (was(j.leavesDoubt) || len(j.latest) < len(j.Replicas())):
		return ""
	case j.actions.Refused, was(func(p *Pod) bool { return p.unstartable }):
		return "" // A job that cannot start is the matter of other requirements.
	case len(j.Pods) == 0 && j.Spec.Roles[Evaluator].Replicas > 1:
		return severalEvaluators
	case was(func(p *Pod) bool { return p.End == Stopped }):
		return j.ruleOfStop()
	case was(func(p *Pod) bool { return p.End == Dismissed && p.excuse == suspension }):
		return quickResume
	case was(func(p *Pod) bool { return p.End == Dismissed && p.excuse == resize }):
		return scaleInFails
	case was(func(p *Pod) bool {
		return p.End == Failed && j.isDynamic(p.Role) && p.policy == ExitCode && p.fate() != retried
	}):
		return dynamicPermanentExit
	case j.hasHugeDeadline():
		return hugeDeadline
	case was(func(p *Pod) bool { return p.End == Failed && j.isDynamic(p.Role) }):
		return dynamicWorkerLoss
	case j.Spec.BackoffLimit != nil && j.failures() > 0 && (!retryable || was(func(p *Pod) bool { return p.Restarts > 0 })):
		return backoffEarly
	case retryable:
		return exitCodeRetry
	case was(func(p *Pod) bool { return p.End == Failed }):
		return failedPodReplaced
	case deadline != nil && j.wasSuspended:
		return deadlineWhileSuspended
	case deadline != nil:
		return deadlineFires
	}
	return verdictWithoutCause
}

// leavesDoubt holds for a pod that an operator may have failed the job for. One that it has replaced is no such
// cause once the replacement has run, unless there is a backoffLimit to count it against.
func (j *Job) leavesDoubt(p *Pod) bool {
	counts := slices.ContainsFunc(j.specs, func(s history.JobSpec) bool { return s.BackoffLimit != nil })
	if next := j.latest[p.Replica]; next != p && next.ran && !counts {
		return false
	}
	return p.End == Doubtful || !p.ran || p.End == Unended && p.shaky
}

// ruleOfStop returns the rule that a job breaks by failing for the last pod that the cluster stopped.
func (j *Job) ruleOfStop() (rule Rule) {
	stops := 0
	for _, p := range j.Pods {
		if p.End == Stopped {
			if stops, rule = stops+1, stoppedPodFails; p.policy == OnFailure {
				rule = stoppedRetriedPodFails
			}
		}
	}
	if limit := j.Spec.BackoffLimit; limit != nil && int64(j.failures()+stops) > *limit && j.first(func(p *Pod) bool { return p.End == Stopped && p.policy == Never }) == nil {
		return stoppedPodSpendsLimit
	}
	return rule
}

// ruleOfFailure returns the rule by which a replica that has failed for good must end the job, or "".
func (j *Job) ruleOfFailure(p *Pod, reading Reading) Rule {
	switch decides := p.Role == j.chief() || j.chief() == "" && p.Role == Worker; {
	case j.isDynamic(p.Role), !decides && p.Role != PS && !slices.Contains(reading.strict, p.policy):
		return ""
	case p.evicted && p.Phase == "Succeeded":
		return evictedPodSucceeds
	case j.Status.Is(history.Restarting) && p.policy == Never:
		return restartingMasksFailure
	case !decides && p.Role != PS:
		return oneReading
	case p.policy == ExitCode:
		return exitCodeRange
	case decides:
		return deciderFails
	}
	return psFails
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
	p := j.first(func(p *Pod) bool { return p.End == Failed && p.fate() == permanent && p.Role == Worker && !p.evicted })
	if causes == 1 && p != nil {
		j.strict = p.policy
	}
}

// againstGoingOn finds what leaves the operator no choice but to end the job.
func (j *Job) againstGoingOn(now time.Time, reading Reading) fault {
	if j.Suspend {
		return fault{}
	}
	done := func(r Replica) bool { p := j.latest[r]; return p != nil && p.End == Succeeded && p.isEvident() }
	workers := j.Spec.Roles[Worker].Replicas
	if j.isTrained(workers, done) && (!j.Spec.AllWorkers || allWorkers(workers, done)) {
		rule := worker0Decides
		if j.chief() != "" {
			rule = chiefDecides
		} else if j.Spec.AllWorkers {
			rule = allWorkersPolicy
		}
		return fault{rule: rule, expected: "to succeed"}
	}
	for _, p := range j.current(func(p *Pod) bool { return p.End == Failed && p.fate() == permanent && p.isEvident() }) {
		if rule := j.ruleOfFailure(p, reading); rule != "" {
			return fault{rule: rule, expected: fmt.Sprintf("to fail, as %s under %s", p, p.policy)}
		}
	}
	// A program that has succeeded in time may wait for a sidecar.
	trained := j.isTrained(workers, func(r Replica) bool {
		p := j.latest[r]
		return p != nil && p.End == Unended && p.ownCode && p.exitedZero()
	})
	if due, set := j.deadline(); set && now.After(due) && !trained {
		return fault{rule: deadlineFires, expected: fmt.Sprintf("to fail, as its deadline of %d s has passed", *j.Spec.ActiveDeadlineSeconds)}
	}
	return j.pastEveryReadingOfBackoff()
}

// deadline is a second late, as startTime is rounded down.
func (j *Job) deadline() (due time.Time, set bool) {
	if j.Spec.ActiveDeadlineSeconds == nil || j.Status.StartTime == nil || j.Suspend || j.Status.Is(history.Suspended) {
		return due, false
	}
	return after(j.Status.StartTime.Add(time.Second), *j.Spec.ActiveDeadlineSeconds), true
}

// pastEveryReadingOfBackoff counts restarts and replacements apart, as batch/v1 does.
func (j *Job) pastEveryReadingOfBackoff() fault {
	limit := j.Spec.BackoffLimit
	if limit == nil {
		return fault{}
	}
	var restarts, erased, exits, evictions int64
	for _, p := range j.Pods {
		switch {
		case j.isDynamic(p.Role) || !p.isEvident() || p.collateral:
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
		return fault{rule: backoffInPlace, expected: expected(restarts, "container restarts")}
	case restarts+erased > *limit:
		return fault{rule: backoffErased, expected: expected(restarts+erased, "container restarts, some in pods that the operator has deleted,")}
	case exits > *limit:
		return fault{rule: backoffReplacements, expected: expected(exits, "failed pods")}
	case exits+evictions > *limit:
		return fault{rule: backoffEvictions, expected: expected(exits+evictions, "failed and evicted pods")}
	}
	return fault{}
}
