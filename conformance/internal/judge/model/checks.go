package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// This file says when each check applies. Of several faults the first is named, since the others may follow from it.

// judgeStatus judges a new status.
func (j *Job) judgeStatus(next history.JobStatus, seen time.Time) fault {
	if j.Status.Finished() {
		j.Unjudged = j.Unjudged || !next.Finished() // An invariant reports that, and what follows is its consequence.
		return j.keepsCompletionTime(next)
	}
	return cmp.Or(
		j.succeedsNoSooner(next),
		j.failsOnlyForACause(next, j.operatorsTime(next, seen)),
		j.runsNoSooner(next),
		j.conditionsAreTrue(next),
		j.startTimeIsRight(next, seen),
		j.transitionTimesAreRight(next, seen),
		j.completionTimeIsRight(next, seen),
	)
}

// judgeCreation judges a new pod.
func (j *Job) judgeCreation(r tfjob.Replica) fault {
	last := j.latest[r]
	if !j.actions.Known || last == nil || !last.isEvident() {
		return j.hasTheReplica(r)
	}
	return cmp.Or(j.hasTheReplica(r), j.successIsNotRunAgain(last), j.permanentFailureIsNotRunAgain(last))
}

// Debt is something that the operator has yet to do.
type Debt struct {
	history.Breach
	// Backoff is how long a sound operator may put it off on purpose.
	Backoff time.Duration
}

// Owed returns the first of the operator's debts to the job, or nil.
func (j *Job) Owed(now time.Time, reading Reading) *Debt {
	switch {
	case j.Unjudged || j.Leaving:
		return nil
	case j.Status.Finished():
		return cmp.Or(
			j.debt(now, 0, cmp.Or(j.hasCompletionTime(), j.isNoLongerRunning(), j.keepsItsResults()), j.isCleanedUp()),
			j.debt(now, reconcilePeriod, j.expires(now)),
		)
	case j.Suspend:
		return j.debt(now, 0, cmp.Or(j.showsItsSuspension(), j.suspensionRemovesChildren()))
	}
	return cmp.Or(
		j.debt(now, 0, j.mustEnd(now, reading)),
		j.debt(now, j.backoff(), cmp.Or(j.everyReplicaRuns(reading), j.losesSurplusPods())),
		j.debt(now, 0, cmp.Or(j.everyPodHasAService(), j.losesSurplusServices()), j.hasItsGang(), j.statusFollowsPods()),
	)
}

// debt returns the first fault that has not been waived, or nil.
func (j *Job) debt(now time.Time, backoff time.Duration, faults ...fault) *Debt {
	i := slices.IndexFunc(faults, j.counts)
	if i < 0 {
		return nil
	}
	owed := faults[i]
	owed.seen = cmp.Or(owed.seen, j.String())
	return &Debt{*j.breach(owed, now), backoff}
}

// counts holds for a fault that the job is held to.
func (j *Job) counts(f fault) bool { return f.rule != "" && !j.Unjudged && !j.actions.Waived[f.rule] }
