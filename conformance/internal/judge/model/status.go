package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

func (j *Job) turns(next history.JobStatus, condition string) bool {
	return next.Is(condition) && !j.Status.Is(condition)
}

func (j *Job) runsNoSooner(next history.JobStatus) fault {
	if !j.turns(next, history.Running) || j.was(func(p *Pod) bool { return p.ran || p.isOver() }) {
		return fault{}
	}
	return j.wrong("pending-counted-as-active", "not to be Running before any of its pods runs", "it became Running")
}

func (j *Job) conditionsAreTrue(next history.JobStatus) fault {
	switch {
	case next.Is(history.Running) && next.Is(history.Restarting):
		return j.wrong("retry-shows-as-restarting", "to be either Running or Restarting", "it became both")
	case j.turns(next, history.Suspended) && !j.wasSuspended:
		return j.wrong("status-follows-pods", "not to be Suspended unasked", "it became Suspended")
	}
	return fault{}
}

func (j *Job) startTimeIsRight(next history.JobStatus, seen time.Time) fault {
	const rule = "status-follows-pods"
	was, start := j.Status.StartTime, next.StartTime
	switch {
	case was != nil && !j.wasSuspended && (start == nil || !start.Equal(*was)):
		return j.wrong(rule, "to keep its startTime", "that changed")
	case was != nil && start != nil && !start.Equal(*was) && was.After(j.resumed.Add(j.lag)):
		return j.wrong(rule, "to keep its startTime until it is suspended again", "that changed")
	case was == nil && start != nil && !j.wasSuspended && (start.Before(j.resumed.Add(-j.lag)) || start.After(seen.Add(j.lag))):
		return j.wrong(rule, "to have the time of its start as its startTime", "it got %s", start.UTC().Format(time.RFC3339))
	}
	return fault{}
}

func (j *Job) transitionTimesAreRight(next history.JobStatus, seen time.Time) fault {
	for _, c := range next.Conditions {
		if at := c.LastTransitionTime; at != nil && at.After(seen.Add(j.lag)) {
			expected := "to have no lastTransitionTime in the future"
			return j.wrong("status-follows-pods", expected, "that of %s is %s", c.Type, at.UTC().Format(time.RFC3339))
		}
	}
	return fault{}
}

func (j *Job) statusFollowsPods() fault {
	if j.was((*Pod).InTransit) {
		return fault{} // Operators differ on pods that are starting or stopping.
	}
	start := j.Status.StartTime
	healthy := len(j.current(func(p *Pod) bool { return p.Runs() || p.End == Succeeded && !p.Gone })) == len(j.Replicas())
	switch {
	case j.Status.Is(history.Suspended):
		return owe("suspend-not-supported", "to be no longer Suspended")
	case start == nil:
		return owe("status-follows-pods", "to have a startTime")
	case j.wasSuspended && start.Before(j.begun.Add(-j.lag)):
		return owe("deadline-runs-while-suspended", "to have the time of its resumption as its startTime")
	case healthy && j.was(func(p *Pod) bool { return p.Runs() && j.decides(p) }) && !j.Status.Is(history.Running):
		return owe("status-follows-pods", "to be Running")
	case healthy && j.Status.Is(history.Restarting):
		return owe("retry-shows-as-restarting", "to be no longer Restarting")
	}
	return j.countsItsPods()
}

func (j *Job) countsItsPods() (owed fault) {
	const rule = "status-follows-pods"
	for _, role := range slices.Sorted(maps.Keys(j.Spec.Roles)) {
		of := func(match func(*Pod) bool) int {
			return j.count(func(p *Pod) bool { return p.Role == role && match(p) })
		}
		counts, active := countsOf(j.Status, role), of((*Pod).Runs)
		succeeded := of(func(p *Pod) bool { return p.End == Succeeded && !p.Leaving && p.excuse == noExcuse })
		failed := of(func(p *Pod) bool { return p.End == Failed && p.Phase == "Failed" && !p.Leaving && p.excuse == noExcuse })
		owed = cmp.Or(owed,
			j.owedCount(rule, role, "active", counts.Active, active, active),
			j.owedCount(rule, role, "succeeded", counts.Succeeded, succeeded, of((*Pod).exitedZero)),
			j.owedCount(rule, role, "failed", counts.Failed, failed, j.mostFailed(role)),
		)
	}
	return owed
}

func (j *Job) mostFailed(role string) (n int) {
	for _, p := range j.Pods {
		if p.Role == role {
			n += p.Restarts
			if p.End != Unended && p.End != Succeeded || p.hasFailedInside() {
				n++
			}
		}
	}
	return n
}

func (j *Job) owedCount(rule Rule, role, what string, got, least, most int) fault {
	if got >= least && got <= most {
		return fault{}
	}
	expected := fmt.Sprintf("to count %d %s under %s", min(max(got, least), most), what, tfjob.RoleKeys[role])
	return fault{rule, expected, fmt.Sprintf("it counts %d; %s", got, j)}
}

func (j *Job) hasCompletionTime() fault {
	wasRestarting := j.was(func(p *Pod) bool { return p.End == Failed && (p.fate() != permanent || j.isDynamic(p.Role)) })
	switch {
	case j.Status.CompletionTime != nil:
		return fault{}
	case j.Status.Is(history.Failed) && wasRestarting:
		return owe("failed-without-completion-time", "to have a completionTime")
	}
	return owe("completion-time-missing", "to have a completionTime")
}

func (j *Job) completionTimeIsRight(next history.JobStatus, seen time.Time) fault {
	start, end := next.StartTime, next.CompletionTime
	switch {
	case end == nil:
	case !next.Finished():
		return j.wrong("status-follows-pods", "to have no completionTime before its verdict", "it got one")
	case start != nil && end.Before(*start), end.After(seen.Add(j.lag)),
		next.Is(history.Succeeded) && end.Before(j.firstSuccess().Add(-j.lag)):
		got := end.UTC().Format(time.RFC3339)
		return j.wrong("completion-time-missing", "to have the time of its end as its completionTime", "it got %s", got)
	}
	return fault{}
}

func (j *Job) keepsCompletionTime(next history.JobStatus) fault {
	if was := j.Status.CompletionTime; was == nil || next.CompletionTime != nil && next.CompletionTime.Equal(*was) {
		return fault{}
	}
	return j.wrong("completion-time-missing", "to keep its completionTime", "that changed")
}

func (j *Job) isNoLongerRunning() fault {
	switch {
	case !j.Status.Is(history.Running):
		return fault{}
	case j.Status.Is(history.Failed):
		return owe("deciding-replica-fails-job", "to be no longer Running")
	}
	return owe("chief-exit-not-success", "to be no longer Running")
}

func (j *Job) keepsItsResults() (owed fault) {
	const rule = "replica-counts-wiped-at-finish"
	for _, role := range slices.Sorted(maps.Keys(j.Spec.Roles)) {
		counted := func(end End) int {
			return len(j.current(func(p *Pod) bool {
				return p.Role == role && p.End == end && p.counted && p.excuse == noExcuse && (end == Succeeded || p.fate() == permanent)
			}))
		}
		succeeded := counted(Succeeded)
		if j.Status.Is(history.Succeeded) && role == cmp.Or(j.chief(), tfjob.Worker) {
			succeeded = max(succeeded, 1)
		}
		counts, ever := countsOf(j.Status, role), j.count(func(p *Pod) bool { return p.Role == role })
		owed = cmp.Or(owed,
			j.owedCount(rule, role, "succeeded", counts.Succeeded, succeeded, ever),
			j.owedCount(rule, role, "failed", counts.Failed, counted(Failed), j.mostFailed(role)),
		)
	}
	return owed
}

func (j *Job) countsNothingActive() fault {
	live := j.was(func(p *Pod) bool { return !p.Gone && !p.isOver() })
	if !j.Status.Is(history.Succeeded) || live || j.Status.Active() == 0 {
		return fault{}
	}
	return owe("succeeded-job-keeps-active-counts", "to count nothing active")
}
