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
)

// Codes from here up mean death by a signal.
const firstRetryableCode = 128

// withRemedies gives each failed replica its remedy.
func withRemedies(v *view, l ledger, all replicas) replicas {
	if !all.some(inState(failed)) && len(l.rulings) == 0 {
		return all
	}
	all = slices.Clone(all)
	for i, r := range all {
		if r.state == failed {
			r.loss = l.lossOfFailure(v, r)
		}
		r = l.ruled(r)
		if r.state == failed {
			all[i] = withRemedy(v, l, r)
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

func withRemedy(v *view, l ledger, r replica) replica {
	policy := v.spec.Role(r.role).RestartPolicy
	retry := policy != v1.RestartNever
	if policy == v1.RestartExitCode {
		retry = r.exitCode == nil || *r.exitCode >= firstRetryableCode
	}
	_, grows := l.nextSize(v, r)
	if !grows && !r.givenUp {
		rule := l.ruleFor(v, r)
		r.action, r.limited = rule.Action, rule.Limit > 0
	}
	switch r.action {
	case "":
		r.free = grows || l.diedOfDisruption(v, r)
	case v1.RestartAll:
		r.free = !r.loss.Own()
	default:
		r.free = r.action == v1.Ignore
	}
	retry = retry || r.free || r.action != ""

	switch {
	case r.givenUp:
		r.remedy = tolerate
	case r.action == v1.FailJob:
		r.remedy = failJob
	case restartsAllPods(r), r.role == v1.Worker && len(l.Elastic.Since) > 0:
		r.remedy = replaceGroup
	case retry && v.spec.RestartScope == v1.ScopeGroup && r.role != v1.Evaluator:
		r.remedy = replaceGroup
	case retry:
		r.remedy = replaceReplica
	case r.role == v1.Worker && v.spec.Dynamic:
		r.remedy = tolerate
	default:
		r.remedy = failJob
	}
	return r
}

func restartsAllPods(r replica) bool { return r.action == v1.RestartAll }

// permanent reports a failure that is not retried. Only those are counted in a live job's status,
// since clients take any count of failures for a failed job.
func permanent(r replica) bool { return r.remedy == failJob || r.remedy == tolerate }

func needsReplacing(r replica) bool { return r.remedy == replaceReplica && !r.free }

// excused reports a replica that runs again at no cost.
func excused(r replica) bool { return r.state == stopped || r.remedy == replaceReplica && r.free }

func breaksGroup(r replica) bool { return r.remedy == replaceGroup }

func undecided(r replica) bool { return r.remedy == awaitPeers }

func (l ledger) restartsUsed() int { return l.Restarts + l.Carried + l.InPlace }

func mayRestart(v *view, l ledger, times int) bool {
	return v.spec.BackoffLimit == nil || l.restartsUsed()+times <= int(*v.spec.BackoffLimit)
}

// backoffExceeded applies backoffLimit to container restarts and to replacements. It returns "" while the limit holds.
func backoffExceeded(v *view, l ledger, all replicas, restartedInPlace bool) (because string) {
	due := all.where(needsReplacing)
	if scope, members := groupOf(v, l, all); charged(v, l, members) {
		due = append(due.where(func(r replica) bool { return !scope.covers(r.role) }), members.where(breaksGroup).first())
	}
	switch {
	case len(due) > 0 && !mayRestart(v, l, len(due)):
		return fmt.Sprintf("%s after %d restart(s)", describe(v, due.first()), l.restartsUsed())
	case restartedInPlace && !mayRestart(v, l, 1), !mayRestart(v, l, 0): // The limit may have been lowered.
		return fmt.Sprintf("%d restart(s)%s", l.restartsUsed(), describeCrashLoop(v))
	}
	return ""
}
