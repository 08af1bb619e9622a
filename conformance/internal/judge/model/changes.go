package model

import (
	"maps"
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

func (j *Job) showsItsSuspension() fault {
	rule := Rule("suspend-not-supported")
	if j.Spec.TTLSecondsAfterFinished != nil && !j.was(stays) {
		rule = "suspend-with-ttl"
	}
	switch {
	case !j.Status.Is(history.Suspended) || j.Status.Is(history.Running):
		return owe(rule, "to be Suspended, and not Running")
	case j.Status.Active() > 0 && !j.was(exists):
		return owe(rule, "to count nothing active while it is suspended")
	}
	return fault{}
}

func (j *Job) suspensionRemovesChildren() fault {
	switch {
	case j.was(stays):
		return owe("suspend-not-supported", "to have no pod while it is suspended")
	case j.Gang != nil:
		return owe("suspend-leaves-podgroup", "to have no PodGroup while it is suspended")
	case len(j.Services) > 0:
		return owe(j.blameLeftService("suspend-leaves-services"), "to have no Service while it is suspended")
	}
	return fault{}
}

func (j *Job) wasResized() bool {
	return slices.ContainsFunc(j.specs, func(s history.JobSpec) bool { return s.Roles[tfjob.Worker] != j.Spec.Roles[tfjob.Worker] })
}

// surplusStaysAway judges a new child. A cache that lags explains one or two for a replica that has been scaled away.
func (j *Job) surplusStaysAway(c child) fault {
	if j.has(c.Replica) || !j.wasResized() {
		return fault{}
	}
	j.surplus[c]++
	if j.surplus[c] < 3 {
		return fault{}
	}
	rule := Rule("scale-in-past-a-gap-wedges-job")
	if j.Spec.Roles[c.Role].Replicas == 0 {
		rule = "zero-replicas-pod-churn"
	}
	return j.wrong(rule, "to get nothing for "+c.String()+", which it no longer has", "it got a %s %d times", c.kind, j.surplus[c])
}

func (j *Job) losesSurplusPods() fault {
	p := j.first(func(p *Pod) bool { return !j.has(p.Replica) && !p.Leaving })
	if p == nil {
		return fault{}
	}
	isGap := func(q *Pod) bool {
		return q.Role == p.Role && q.Index < p.Index && !j.has(q.Replica) && q.Gone && (q.removed || j.actions.Faulted)
	}
	if j.was(isGap) {
		return owe("scale-in-past-a-gap-wedges-job", "to lose the pod of %s", p.Replica)
	}
	return owe("scaling-spares-survivors", "to lose the pod of %s", p.Replica)
}

func (j *Job) losesSurplusServices() fault {
	for _, r := range slices.SortedFunc(maps.Keys(j.Services), func(a, b tfjob.Replica) int { return a.Index - b.Index }) {
		if !j.has(r) {
			return owe("scaling-spares-survivors", "to lose the Service of %s", r)
		}
	}
	return fault{}
}
