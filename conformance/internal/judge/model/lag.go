package model

import (
	"math"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// An operator reads from a cache that may lag, so whatever was once true excuses it. This file has the times that are allowed for.

// reconcilePeriod is how late the API's comment lets a TTL be acted on.
const reconcilePeriod = 15 * time.Second

// lag bounds how late the suite sees a change, at the usual time scale.
const lag = 15 * time.Second

const longestSeconds = math.MaxInt64 / int64(time.Second)

func after(t time.Time, seconds int64) time.Time {
	return t.Add(time.Duration(min(seconds, longestSeconds)) * time.Second)
}

// hasHugeDeadline holds for one that a time.Duration cannot hold.
func (j *Job) hasHugeDeadline() bool {
	return j.Spec.ActiveDeadlineSeconds != nil && *j.Spec.ActiveDeadlineSeconds > longestSeconds
}

// firstSuccess is the earliest that the job can have succeeded. A node's clock may be off, so it needs the actions.
func (j *Job) firstSuccess() (at time.Time) {
	for _, p := range j.Pods {
		if j.actions.Known && j.decides(p) && p.exitedZero() && (at.IsZero() || p.endedAt.Before(at)) {
			at = p.endedAt
		}
	}
	return at
}

// mayHaveEnded allows for an operator that cleans up before it stores the verdict.
// If a deadline has overflowed, it is that verdict that gets the blame.
func (j *Job) mayHaveEnded(now time.Time) bool {
	return j.Status.Finished() || j.maySucceed() || j.mayFail(now) || j.hasHugeDeadline()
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

// backoff is that of batch/v1, which doubles from ten seconds to six minutes.
func (j *Job) backoff() time.Duration {
	ended := j.count(func(p *Pod) bool { return p.End == Failed || p.End == Stopped })
	if j.actions.Successor {
		ended += 2 // Its pods were refused while their names were taken.
	}
	if ended == 0 {
		return 0
	}
	return min(10*time.Second<<min(ended-1, 6), 6*time.Minute)
}

// Timer returns when the passing of time alone will next put the operator in debt.
func (j *Job) Timer() (due time.Time, set bool) {
	switch {
	case j.Unjudged || j.Leaving:
		return due, false
	case !j.Status.Finished():
		return j.deadline()
	case j.Spec.TTLSecondsAfterFinished == nil || j.Status.CompletionTime == nil || j.Suspend || j.awaitsEvaluator():
		return due, false
	}
	return after(*j.Status.CompletionTime, *j.Spec.TTLSecondsAfterFinished), true
}

// operatorsTime allows for a clock that is a little ahead of ours.
func (j *Job) operatorsTime(next history.JobStatus, seen time.Time) time.Time {
	if end := next.CompletionTime; end != nil && end.After(seen) && end.Before(seen.Add(j.lag)) {
		return *end
	}
	return seen
}
