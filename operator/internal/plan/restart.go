package plan

import (
	"fmt"
	"slices"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// remedy is what follows from a replica's failure.
type remedy int

const (
	failJob remedy = iota + 1
	tolerate
	replaceReplica
	replaceGroup
	awaitPeers
	// runAgain is replaceReplica at no cost.
	runAgain
)

// Codes from here up mean death by a signal.
const firstRetryableCode = 128

// withRemedies gives each failed replica its remedy.
func withRemedies(v *view, l ledger, all replicas) replicas {
	if !all.some(inState(failed)) {
		return all
	}
	all = slices.Clone(all)
	for i, r := range all {
		if r.state == failed {
			all[i].remedy = remedyFor(v, l, r)
		}
	}
	if scope, members := groupOf(v, l, all); members.some(inState(failed)) {
		inGroup := groupRemedy(v, l, members)
		for i, r := range all {
			if r.state == failed && r.role != v1.Evaluator && scope.covers(r.role) {
				all[i].remedy = inGroup(r)
			}
		}
	}
	return all
}

func remedyFor(v *view, l ledger, r replica) remedy {
	policy := v.spec.Role(r.role).RestartPolicy
	retry := policy != v1.RestartNever
	if policy == v1.RestartExitCode {
		retry = r.exitCode == nil || *r.exitCode >= firstRetryableCode
	}
	switch {
	case r.givenUp:
		return tolerate
	case r.role == v1.Worker && len(l.Elastic.Since) > 0, retry && v.spec.RestartScope == v1.ScopeGroup && r.role != v1.Evaluator:
		return replaceGroup
	case l.diedOfDisruption(v, r):
		return runAgain
	case retry:
		return replaceReplica
	case r.role == v1.Worker && v.spec.Dynamic:
		return tolerate
	}
	return failJob
}

// permanent reports a failure that is not retried. Only those are counted in a live job's status,
// since clients take any count of failures for a failed job.
func permanent(r replica) bool { return r.remedy == failJob || r.remedy == tolerate }

func needsReplacing(r replica) bool { return r.remedy == replaceReplica }

// excused reports a replica that runs again because of what the cluster did.
func excused(r replica) bool { return r.state == stopped || r.remedy == runAgain }

func breaksGroup(r replica) bool { return r.remedy == replaceGroup }

func undecided(r replica) bool { return r.remedy == awaitPeers }

func (l ledger) restartsUsed() int { return l.Restarts + l.Carried + l.InPlace }

func mayRestart(v *view, l ledger, times int) bool {
	return v.spec.BackoffLimit == nil || l.restartsUsed()+times <= int(*v.spec.BackoffLimit)
}

// backoffExceeded applies backoffLimit to container restarts and to replacements. It returns "" while the limit holds.
func backoffExceeded(v *view, l ledger, all replicas, restartedInPlace bool) (because string) {
	due := all.where(needsReplacing)
	if _, members := groupOf(v, l, all); members.some(breaksGroup) && len(interruptions(v, l, members)) == 0 {
		due = replicas{members.where(breaksGroup).first()}
	}
	switch {
	case len(due) > 0 && !mayRestart(v, l, len(due)):
		return fmt.Sprintf("%s after %d restart(s)", describe(v, due.first()), l.restartsUsed())
	case restartedInPlace && !mayRestart(v, l, 1), !mayRestart(v, l, 0): // The limit may have been lowered.
		return fmt.Sprintf("%d restart(s)%s", l.restartsUsed(), describeCrashLoop(v))
	}
	return ""
}
