package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// This file holds what an operator must never do. A cache may lag, so whatever was once true excuses it.

func (j *Job) fault(rule Rule, expected, seen string, args ...any) *fault {
	return &fault{rule, expected, fmt.Sprintf(seen, args...) + "; before that, " + j.String()}
}

func (j *Job) judgeStatus(next history.JobStatus, seen time.Time) *fault {
	turns := func(condition string) bool { return next.Is(condition) && !j.Status.Is(condition) }
	if j.Status.Finished() {
		j.Unjudged = j.Unjudged || !next.Finished() // An invariant reports that, and what follows is its consequence.
		if was := j.Status.CompletionTime; was != nil && (next.CompletionTime == nil || !next.CompletionTime.Equal(*was)) {
			return j.fault(completionTime, "to keep its completionTime", "that changed")
		}
		return nil
	}
	now := seen
	if next.CompletionTime != nil && next.CompletionTime.After(now) && next.CompletionTime.Before(now.Add(j.lag)) {
		now = *next.CompletionTime // The operator's clock may be ahead of ours.
	}
	var lawful Outcomes
	if next.Finished() {
		lawful = j.Lawful(now, Reading{})
	}
	switch {
	case turns(history.Succeeded) && lawful.Succeeded != "":
		return j.fault(lawful.Succeeded, "not to succeed before its deciding replicas have finished their work", "it became Succeeded")
	case turns(history.Failed) && lawful.Failed != "":
		return j.fault(lawful.Failed, "not to fail without a permanent failure or a limit that is reached", "it became Failed")
	case turns(history.Running) && j.first(func(p *Pod) bool { return p.ran || p.isOver() }) == nil:
		return j.fault(pendingIsNotRunning, "not to be Running before any of its pods runs", "it became Running")
	case next.Is(history.Running) && next.Is(history.Restarting):
		return j.fault(restartingEnds, "to be either Running or Restarting", "it became both")
	case turns(history.Suspended) && !j.wasSuspended:
		return j.fault(statusFollowsPods, "not to be Suspended unasked", "it became Suspended")
	}
	return j.judgeTimes(next, seen)
}

func (j *Job) judgeTimes(next history.JobStatus, seen time.Time) *fault {
	was, start, end := j.Status.StartTime, next.StartTime, next.CompletionTime
	switch {
	case was != nil && !j.wasSuspended && (start == nil || !start.Equal(*was)):
		return j.fault(statusFollowsPods, "to keep its startTime", "that changed")
	case was != nil && start != nil && !start.Equal(*was) && was.After(j.resumed.Add(j.lag)):
		return j.fault(statusFollowsPods, "to keep its startTime until it is suspended again", "that changed")
	case was == nil && start != nil && !j.wasSuspended && (start.Before(j.resumed.Add(-j.lag)) || start.After(seen.Add(j.lag))):
		return j.fault(statusFollowsPods, "to have the time of its start as its startTime", "it got %s", start.UTC().Format(time.RFC3339))
	case end == nil:
		return nil
	case !next.Finished():
		return j.fault(statusFollowsPods, "to have no completionTime before its verdict", "it got one")
	case start != nil && end.Before(*start), end.After(seen.Add(j.lag)), next.Is(history.Succeeded) && end.Before(j.firstSuccess().Add(-j.lag)):
		return j.fault(completionTime, "to have the time of its end as its completionTime", "it got %s", end.UTC().Format(time.RFC3339))
	}
	return nil
}

// firstSuccess is the earliest that the job can have succeeded. A node's clock may be off, so only played jobs have one.
func (j *Job) firstSuccess() (at time.Time) {
	decides := func(p *Pod) bool { return p.Role == cmp.Or(j.chief(), Worker) && p.exitedZero() }
	for _, p := range j.Pods {
		if j.actions.Known && decides(p) && (at.IsZero() || p.endedAt.Before(at)) {
			at = p.endedAt
		}
	}
	return at
}

// mayHaveEnded allows for an operator that cleans up before it stores the verdict. If a deadline has overflowed, it is that verdict that gets the blame.
func (j *Job) mayHaveEnded(now time.Time) bool {
	lawful := j.Lawful(now, Reading{})
	return j.Status.Finished() || lawful.Succeeded == "" || lawful.Failed == "" || j.hasHugeDeadline()
}

func (j *Job) mayHaveExpired(now time.Time) bool {
	end := now
	if stored := j.Status.CompletionTime; stored != nil {
		end = *stored
	}
	return j.mayHaveEnded(now) && slices.ContainsFunc(j.timed, func(s history.JobSpec) bool {
		return s.TTLSecondsAfterFinished != nil && !now.Before(after(end, *s.TTLSecondsAfterFinished))
	})
}

func (j *Job) judgeExpiry(now time.Time) *fault {
	switch ttl := j.Spec.TTLSecondsAfterFinished; {
	case ttl != nil && *ttl <= int64(lag.Seconds()) && !j.Status.Finished() && j.mayHaveEnded(now):
		return j.fault(verdictBeforeExpiry, "to be given its verdict before it expires", "the operator deleted it with none")
	case j.mayHaveExpired(now):
		return nil
	case ttl == nil:
		return j.fault(ttlHonoured, "to be kept, as it has no TTL", "the operator deleted it")
	case !j.Status.Finished():
		return j.fault(ttlFromFinish, "to be kept while it has no verdict", "the operator deleted it")
	default:
		return j.fault(ttlHonoured, fmt.Sprintf("to be kept for %d s after its end", *ttl), "the operator deleted it sooner")
	}
}

// judgeDeletion judges the operator's deletion of a pod.
func (j *Job) judgeDeletion(p *Pod, now time.Time) *fault {
	keep := func(rule Rule, why string) *fault {
		return j.fault(rule, fmt.Sprintf("to keep the pod of %s, %s", p.Replica, why), "the operator deleted it")
	}
	policy := j.Spec.CleanPodPolicy
	switch {
	case j.Leaving, p.excuse != noExcuse, p.End == Stopped, p.End == Failed && (p.fate() != permanent || p.Phase == "Succeeded"):
		return nil
	case !j.Status.Finished() && (j.mayHang(p, now) || j.actions.Refused):
		return nil
	case j.mayHaveEnded(now) && (policy == "" || policy == "All" || policy == "Running" && !p.counted), j.mayHaveExpired(now):
		return nil
	case j.Status.Finished() && policy == "Running":
		return keep(cleanRunning, "which had ended, under cleanPodPolicy Running")
	case j.Status.Finished():
		return keep(cleanNone, "under cleanPodPolicy None")
	case p.End == Failed && p.policy == Never:
		return keep(neverRetried, "which failed under Never")
	case p.End == Failed:
		return keep(exitCodeRange, "whose exit code is permanent")
	case j.isPastBackoff() || j.isPastDeadline(now):
		return keep(cleanNoneOnLimit, "under cleanPodPolicy "+policy)
	case j.hasHugeDeadline():
		return keep(hugeDeadline, "as its deadline is far off")
	case j.first(func(p *Pod) bool { return p.End == Stopped }) != nil && policy != "None":
		return keep(j.ruleOfStop(), "as another pod was only stopped")
	case j.Spec.DynamicWorkers && j.wasResized():
		return keep(scalingSparesSurvivors, "which a resize does not concern")
	}
	return keep(podsLeftAlone, "as nothing calls for its removal")
}

func (j *Job) judgeDisbanding(now time.Time) *fault {
	if !j.actions.Known || j.actions.Gang == "" || j.Leaving || j.wasSuspended || j.mayHaveEnded(now) || j.first(func(p *Pod) bool { return p.End == Stopped }) != nil {
		return nil
	}
	rule := coscheduledGang
	if j.actions.Gang == "volcano" {
		rule = gangRemoved
	}
	return j.fault(rule, "to keep its PodGroup while it goes on", "the operator deleted it")
}

func (j *Job) wasResized() bool {
	return slices.ContainsFunc(j.specs, func(s history.JobSpec) bool { return s.Roles[Worker] != j.Spec.Roles[Worker] })
}

// judgeCreation judges a new pod, by what became of the last one.
func (j *Job) judgeCreation(r Replica) *fault {
	last, expected := j.latest[r], "to get no new pod for "+r.String()
	switch {
	case !slices.ContainsFunc(j.specs, func(s history.JobSpec) bool { return r.Index < s.Roles[r.Role].Replicas }):
		return j.fault(stableNames, "to get no pod for "+r.String()+", which it does not have", "one was created")
	case !j.actions.Known || last == nil || !last.isEvident():
		return nil
	case last.End == Succeeded:
		return j.fault(finishedStaysFinished, expected+", which has succeeded", "one was created")
	case last.End != Failed || last.fate() != permanent || last.removed:
		return nil
	case last.Phase == "Succeeded":
		return j.fault(evictedPodSucceeds, expected+", whose eviction is a failure", "one was created")
	case j.Spec.CleanPodPolicy == "All" && j.isPastBackoff():
		return j.fault(backoffErased, expected+", whose failure passed the backoffLimit", "its pod was cleaned up, and one was created")
	case last.policy == Never:
		return j.fault(neverRetried, expected+", which failed under Never", "one was created")
	}
	return j.fault(exitCodeRange, expected+", whose exit code is permanent", "one was created")
}
