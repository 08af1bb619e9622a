package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// This file holds what an operator must do in the end. How long that may take is the caller's matter.

// Debt is something that the operator has yet to do.
type Debt struct {
	history.Breach
	// Backoff is how long a sound operator may put it off on purpose.
	Backoff time.Duration
}

// Owed returns the first of the operator's debts to the job, or nil.
func (j *Job) Owed(now time.Time, reading Reading) *Debt {
	var owed fault
	var backoff time.Duration
	switch {
	case j.Unjudged || j.Leaving:
	case j.Status.Finished():
		if owed = j.firstOf(j.owedVerdict(), j.owedCleanUp()); owed.rule == "" {
			owed, backoff = j.firstOf(j.owedExpiry(now)), 15*time.Second // The API's comment allows one ReconcilePeriod.
		}
	case j.Suspend:
		owed = j.firstOf(j.owedSuspension())
	default:
		if owed = j.firstOf(j.againstGoingOn(now, reading)); owed.rule == "" {
			if owed = j.firstOf(j.owedPods(reading)); owed.rule != "" {
				backoff = j.backoff()
			}
		}
		owed = j.firstOf(owed, j.owedServices(), j.owedGang(), j.owedStatus())
	}
	if owed.rule == "" {
		return nil
	}
	owed.seen = cmp.Or(owed.seen, j.String())
	return &Debt{*j.breach(owed, now), backoff}
}

// firstOf returns the first debt that has not been waived.
func (j *Job) firstOf(debts ...fault) fault {
	return cmp.Or(slices.DeleteFunc(debts, func(f fault) bool { return j.waives(f.rule) })...)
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

func owe(rule Rule, expected string, args ...any) fault {
	return fault{rule: rule, expected: fmt.Sprintf(expected, args...)}
}

func (j *Job) owedSuspension() fault {
	status := suspends
	if j.Spec.TTLSecondsAfterFinished != nil && j.first(func(p *Pod) bool { return !p.Leaving }) == nil {
		status = suspendsWithTTL
	}
	switch {
	case !j.Status.Is(history.Suspended) || j.Status.Is(history.Running):
		return owe(status, "to be Suspended, and not Running")
	case j.first(func(p *Pod) bool { return !p.Leaving }) != nil:
		return owe(suspends, "to have no pod while it is suspended")
	case j.Status.Active() > 0 && j.first(func(p *Pod) bool { return !p.Gone }) == nil:
		return owe(status, "to count nothing active while it is suspended")
	case j.Gang != nil:
		return owe(suspendRemovesGang, "to have no PodGroup while it is suspended")
	case len(j.Services) > 0:
		return owe(j.ruleOfLeftService(suspendRemovesServices), "to have no Service while it is suspended")
	}
	return fault{}
}

func (j *Job) ruleOfLeftService(usual Rule) Rule {
	if j.actions.Faulted {
		return serviceDeletionRetried
	}
	return usual
}

func (j *Job) owedPods(reading Reading) fault {
	// An operator may start the roles in turn, and the first may never fit.
	waits := j.actions.NoRoom && j.first(func(p *Pod) bool { return p.Phase == "Pending" && !p.Leaving }) != nil
	for _, r := range j.Replicas() {
		p := j.latest[r]
		switch {
		case waits:
		case len(j.Pods) == 0 && j.Spec.Roles[Evaluator].Replicas > 1:
			return owe(severalEvaluators, "to get its pods, though it has several evaluators")
		case p == nil && j.actions.Successor:
			return owe(successorStarts, "to get a pod for %s, once its predecessor's is gone", r)
		case (p == nil || p.excuse == suspension && p.Gone) && j.actions.Gang == "volcano" && j.Gang != nil && j.first(func(p *Pod) bool { return !p.Gone }) == nil:
			return owe(gangAdmissionNoticed, "to get its pods, as it has a PodGroup in the phase %q", j.Gang.Phase)
		case p == nil && j.wasResized():
			return owe(scalingSparesSurvivors, "to get a pod for %s", r)
		case p == nil:
			return owe(stableNames, "to get a pod for %s", r)
		case p.End == Unended, p.Leaving && !p.Gone:
		case p.End == Succeeded, p.End == Failed && p.fate() == permanent:
		case p.End == Failed && p.fate() == either && j.ruleOfFailure(p, reading) == "":
		case p.excuse == suspension:
			return owe(suspends, "to get a pod for %s, as it is resumed", r)
		case p.End == Stopped && !p.Gone:
			return owe(stoppedPodReplaced, "to run %s again", r)
		case p.End == Stopped && p.exitedZero():
			return owe(stoppedPodSucceeds, "to run %s again", r)
		case p.End == Stopped && p.code != nil && p.fate() != retried && j.isDynamic(p.Role):
			return owe(stoppedPodFails, "to run %s again", r)
		case p.End != Failed:
			return owe(deletedPodReplaced, "to get a new pod for %s", r)
		case p.Phase == "Succeeded":
			return owe(evictedPodSucceeds, "to run %s again", r)
		case p.collateral && p.fateByPolicy() == permanent:
			return owe(j.ruleOfFailure(p, reading), "to fail, or to get a new pod for %s", r)
		case p.fate() == either:
			return owe(exitCodeRange, "to fail, or to get a new pod for %s", r)
		case p.policy == ExitCode:
			return owe(exitCodeRetry, "to get a new pod for %s", r)
		default:
			return owe(failedPodReplaced, "to get a new pod for %s", r)
		}
	}
	if p := j.first(func(p *Pod) bool { return !j.has(p.Replica) && !p.Leaving }); p != nil {
		rule, gap := scalingSparesSurvivors, j.first(func(q *Pod) bool {
			return q.Role == p.Role && q.Index < p.Index && !j.has(q.Replica) && q.Gone && (q.removed || j.actions.Faulted)
		})
		if gap != nil {
			rule = scaleInPastGap
		}
		return owe(rule, "to lose the pod of %s", p.Replica)
	}
	return fault{}
}

func (j *Job) owedServices() fault {
	for _, p := range j.current(func(p *Pod) bool { return p.End == Unended && j.has(p.Replica) }) {
		if j.Services[p.Replica] == "" {
			return owe(serviceReturns, "to have a Service for %s", p.Replica)
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(j.Services), func(a, b Replica) int { return a.Index - b.Index }) {
		if !j.has(r) {
			return owe(scalingSparesSurvivors, "to lose the Service of %s", r)
		}
	}
	return fault{}
}

func (j *Job) owedGang() fault {
	if j.actions.Gang == "" {
		return fault{}
	}
	kept, short := volcanoFollows, volcanoShort
	if j.actions.Gang != "volcano" {
		kept, short = coscheduledPolicy, coscheduledShort
	}
	if j.Gang == nil {
		return owe(kept, "to have a PodGroup")
	}
	most := len(j.Replicas())
	if j.Spec.MinAvailable != nil {
		most = int(*j.Spec.MinAvailable)
	}
	// A replica that will not run again may be left out of the gang.
	least := min(most, len(j.Replicas())) - len(j.current(func(p *Pod) bool { return p.End == Succeeded || p.End == Failed }))
	if size := j.Gang.MinMember; size < least || size > most {
		return fault{kept, fmt.Sprintf("to have a PodGroup with a minMember of %d", most), fmt.Sprintf("it is %d; %s", size, j)}
	}
	// Volcano counts the pods that have succeeded, as long as they exist.
	members := j.count(func(p *Pod) bool {
		return !p.Leaving && (!p.isOver() || p.Phase == "Succeeded" && j.actions.Gang == "volcano")
	})
	if j.Gang.MinMember > members && most <= len(j.Replicas()) && j.first(func(p *Pod) bool { return p.Phase == "Pending" && !p.Leaving }) != nil {
		return owe(short, "to have a PodGroup that its %d pods can fill, and not one of %d", members, j.Gang.MinMember)
	}
	return fault{}
}

func (j *Job) owedStatus() fault {
	if j.first((*Pod).InTransit) != nil {
		return fault{} // Operators differ on pods that are starting or stopping.
	}
	start := j.Status.StartTime
	healthy := len(j.current(func(p *Pod) bool { return p.Runs() || p.End == Succeeded && !p.Gone })) == len(j.Replicas())
	switch {
	case j.Status.Is(history.Suspended):
		return owe(suspends, "to be no longer Suspended")
	case start == nil:
		return owe(statusFollowsPods, "to have a startTime")
	case j.wasSuspended && start.Before(j.begun.Add(-j.lag)):
		return owe(deadlineWhileSuspended, "to have the time of its resumption as its startTime")
	case healthy && j.first(func(p *Pod) bool { return p.Runs() && p.Role == cmp.Or(j.chief(), Worker) }) != nil && !j.Status.Is(history.Running):
		return owe(statusFollowsPods, "to be Running")
	case healthy && j.Status.Is(history.Restarting):
		return owe(restartingEnds, "to be no longer Restarting")
	}
	for _, role := range slices.Sorted(maps.Keys(j.Spec.Roles)) {
		of := func(match func(*Pod) bool) int {
			return j.count(func(p *Pod) bool { return p.Role == role && match(p) })
		}
		active := of((*Pod).Runs)
		if owed := cmp.Or(
			j.owedCount(statusFollowsPods, role, "active", countsOf(j.Status, role).Active, active, active),
			j.owedCount(statusFollowsPods, role, "succeeded", countsOf(j.Status, role).Succeeded,
				of(func(p *Pod) bool { return p.End == Succeeded && !p.Leaving && p.excuse == noExcuse }), of((*Pod).exitedZero)),
			j.owedCount(statusFollowsPods, role, "failed", countsOf(j.Status, role).Failed,
				of(func(p *Pod) bool { return p.End == Failed && p.Phase == "Failed" && !p.Leaving && p.excuse == noExcuse }), j.mostFailed(role)),
		); owed.rule != "" {
			return owed
		}
	}
	return fault{}
}

func (j *Job) mostFailed(role string) (n int) {
	for _, p := range j.Pods {
		if p.Role == role {
			if n += p.Restarts; p.End != Unended && p.End != Succeeded {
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
	return fault{rule, fmt.Sprintf("to count %d %s under %s", min(max(got, least), most), what, RoleKeys[role]), fmt.Sprintf("it counts %d; %s", got, j)}
}

func (j *Job) owedVerdict() fault {
	switch {
	case j.Status.CompletionTime == nil && j.Status.Is(history.Failed) && j.first(func(p *Pod) bool { return p.End == Failed && (p.fate() != permanent || j.isDynamic(p.Role)) }) != nil:
		return owe(completionTimeWhileRestarting, "to have a completionTime")
	case j.Status.CompletionTime == nil:
		return owe(completionTime, "to have a completionTime")
	case j.Status.Is(history.Running):
		return owe(finishedIsNotRunning, "to be no longer Running")
	}
	for _, role := range slices.Sorted(maps.Keys(j.Spec.Roles)) {
		counted := func(end End) int {
			return len(j.current(func(p *Pod) bool {
				return p.Role == role && p.End == end && p.counted && p.excuse == noExcuse && (end == Succeeded || p.fate() == permanent)
			}))
		}
		succeeded := counted(Succeeded)
		if j.Status.Is(history.Succeeded) && role == cmp.Or(j.chief(), Worker) {
			succeeded = max(succeeded, 1)
		}
		counts, ever := countsOf(j.Status, role), j.count(func(p *Pod) bool { return p.Role == role })
		if owed := cmp.Or(
			j.owedCount(countsOutlastPods, role, "succeeded", counts.Succeeded, succeeded, ever),
			j.owedCount(countsOutlastPods, role, "failed", counts.Failed, counted(Failed), j.mostFailed(role)),
		); owed.rule != "" {
			return owed
		}
	}
	return fault{}
}

// awaitsEvaluator holds while an evaluator works on after success, for which an operator may put off the clean-up.
func (j *Job) awaitsEvaluator() bool {
	return j.Status.Is(history.Succeeded) && j.first(func(p *Pod) bool { return p.Role == Evaluator && p.End == Unended }) != nil
}

func (j *Job) owedCleanUp() fault {
	policy, waits := j.Spec.CleanPodPolicy, j.awaitsEvaluator()
	for _, p := range j.current(func(p *Pod) bool { return !waits || p.Role != Evaluator }) {
		switch {
		case policy == "All" && !p.Leaving:
			return owe(cleanAll, "to lose the pod of %s, under cleanPodPolicy All", p.Replica)
		case policy == "Running" && p.End == Unended:
			return owe(cleanRunning, "to lose the pod of %s, under cleanPodPolicy Running", p.Replica)
		}
	}
	live := j.first(func(p *Pod) bool { return !p.Gone && !p.isOver() }) != nil
	switch {
	case waits:
		return fault{}
	case j.Status.Is(history.Succeeded) && !live && j.Status.Active() > 0:
		return owe(nothingActiveAfterSuccess, "to count nothing active")
	case j.Gang != nil && j.actions.Gang != "volcano":
		return owe(coscheduledGangRemoved, "to lose its PodGroup")
	case j.Gang != nil:
		return owe(gangRemoved, "to lose its PodGroup")
	}
	for _, p := range j.current(func(p *Pod) bool { return p.End == Dismissed && p.excuse == noExcuse }) {
		if j.Services[p.Replica] != "" && (policy == "All" || policy == "Running") {
			return owe(j.ruleOfLeftService(serviceGoesWithPod), "to lose the Service of %s, whose pod was cleaned up", p.Replica)
		}
	}
	return fault{}
}

func (j *Job) owedExpiry(now time.Time) fault {
	if due, set := j.Timer(); set && now.After(due) {
		return owe(ttlHonoured, "to be deleted, as its TTL of %d s has passed", *j.Spec.TTLSecondsAfterFinished)
	}
	return fault{}
}
