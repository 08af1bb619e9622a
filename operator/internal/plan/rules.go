package plan

import (
	"slices"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// ruleFor returns the first of the job's failure rules that matches a replica's loss, or the zero value.
func (l ledger) ruleFor(v *view, r replica) v1.FailureRule {
	for _, rule := range v.spec.FailureRules {
		spent := rule.Limit > 0 && rule.Limit <= len(l.Retried) && l.Retried[rule.Limit-1].has(r.slot)
		if !spent && rule.Matches(r.role, r.loss, r.exitCode) {
			return rule
		}
	}
	return v1.FailureRule{}
}

// withRulings makes failures of the losses that would otherwise mend themselves, where a rule or memory-ceiling has a say:
// a pod that the cluster stopped, and a container that its kubelet restarts.
func (l ledger) withRulings(v *view, lost replicas) ledger {
	for _, r := range lost {
		action := l.ruleFor(v, r).Action
		_, grows := l.nextSize(v, r)
		switch {
		case r.state == failed:
			continue
		case r.crash == nil && (action == "" || action == v1.Ignore), r.crash != nil && action == "" && !grows:
			continue
		case r.crash != nil && r.loss.Own() && v.spec.BackoffLimit != nil && l.InPlace+l.Carried > 0:
			l.Carried-- // The replacement counts in its place.
		}
		r.state = failed
		if r.endedAt.IsZero() {
			r.endedAt = v.Now
		}
		l.rulings = with(l.rulings, r.slot, r)
	}
	return l
}

// ruled returns a replica as a ruling of this pass has it, until that has been acted on.
func (l ledger) ruled(r replica) replica {
	if ruling, found := l.rulings[r.slot]; found && !l.removes(r) {
		return ruling
	}
	return r
}

// retrying books a further run of some replicas towards the limits of the rules.
func (l ledger) retrying(slots ...slot) ledger {
	l.Retried = slices.Clone(l.Retried)
	for i := 0; len(slots) > 0 && i < v1.MaxRuleLimit; i++ {
		if i == len(l.Retried) {
			l.Retried = append(l.Retried, nil)
		}
		before := l.Retried[i]
		l.Retried[i] = before.with(slots...)
		slots = slices.DeleteFunc(slices.Clone(slots), func(at slot) bool { return !before.has(at) })
	}
	return l
}
