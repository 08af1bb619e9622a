package plan

import (
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// replica is a slot that the job wants filled, and what has become of it.
type replica struct {
	slot
	podState
	// pod is nil if there is none, and uid then names the one whose exit the ledger recalls.
	pod *corev1.Pod
	uid string
	// crash is how the tensorflow container of a running pod has just ended, to be restarted by its kubelet.
	crash *corev1.ContainerStateTerminated

	// The rest is set for a failed replica. action is empty unless a failure rule has chosen the remedy.
	loss   v1.Loss
	remedy remedy
	action v1.RuleAction
	// limited marks a rule with a limit.
	limited bool
	// free marks a restart that does not count towards backoffLimit.
	free bool
}

type replicas []replica

// where copies nothing if the matches stand together, as those of a role do, so its result must not be changed.
func (rs replicas) where(match func(replica) bool) replicas {
	var found replicas
	first := 0
	for i := range rs {
		switch {
		case !match(rs[i]):
		case found == nil:
			first, found = i, rs[i:i+1:i+1]
		case i == first+len(found):
			found = rs[first : i+1 : i+1]
		default:
			found = append(found, rs[i])
		}
	}
	return found
}

func (rs replicas) some(match func(replica) bool) bool { return slices.ContainsFunc(rs, match) }

func (rs replicas) every(match func(replica) bool) bool {
	return !rs.some(func(r replica) bool { return !match(r) })
}

func (rs replicas) slots() []slot {
	slots := make([]slot, len(rs))
	for i, r := range rs {
		slots[i] = r.slot
	}
	return slots
}

// in relies on the order that observe gives.
func (rs replicas) in(role v1.Role) replicas {
	from := func(rank int) int {
		return sort.Search(len(rs), func(i int) bool { return slices.Index(v1.Roles, rs[i].role) >= rank })
	}
	rank := slices.Index(v1.Roles, role)
	return slices.Clip(rs[from(rank):from(rank+1)])
}

func (rs replicas) workers() replicas { return rs.in(v1.Worker) }

func (rs replicas) leaders() replicas {
	return append(rs.in(v1.Chief), rs.in(v1.Master)...)
}

// members are the replicas that train, which an evaluator does not.
func (rs replicas) members() replicas {
	return slices.Clip(rs[:len(rs)-len(rs.in(v1.Evaluator))])
}

// first returns the failed replica that is most likely to have brought down the others.
func (rs replicas) first() replica {
	if killed := rs.where(func(r replica) bool { return !mayHaveLostPeer(r) }); len(killed) > 0 {
		rs = killed
	}
	return slices.MinFunc(rs, byEnd)
}

func byEnd(a, b replica) int { return a.endedAt.Compare(b.endedAt) }

func inState(states ...state) func(replica) bool {
	return func(r replica) bool { return slices.Contains(states, r.state) }
}

// observe lists the job's replicas in the order of v1.Roles and then by index.
func observe(v *view, l ledger) replicas {
	all := make(replicas, 0, v.spec.Total())
	for _, role := range v1.Roles {
		for index := range wanted(v, l, role) {
			all = append(all, observeSlot(v, l, slot{role, index}))
		}
	}
	return all
}

func observeSlot(v *view, l ledger, at slot) replica {
	r := replica{slot: at, pod: v.podAt[at], podState: l.recalled(v, at)}
	if r.pod != nil {
		r.uid = shortUID(r.pod)
		if r.state == absent {
			r.podState = readPod(v, l, r.pod)
		}
		if computing(r) && mainExit(r.pod) == nil {
			r.crash = l.crashes[r.uid]
		}
	} else if len(l.Exits) > 0 && r.state == absent {
		if exit, noted := l.Exits[v.nameOf(at)]; noted && !slices.Contains(l.Counted, exit.Pod) {
			r.uid, r.podState = exit.Pod, resultOf(exit.Code, exit.At.plus(0))
		}
	}
	return r
}

// recalled returns what the ledger has settled about a replica, whatever its pod says now. The state is absent if nothing.
func (l ledger) recalled(v *view, at slot) podState {
	pod := v.podAt[at]
	switch {
	case pod != nil && (l.Draining.covers(at.role) || slices.Contains(l.Counted, shortUID(pod))):
		return podState{state: retiring}
	case pod != nil && live(pod): // Another operator may have run the replica again.
	case l.Done.has(at):
		if pod != nil && mainExit(pod) != nil {
			return podState{state: succeeded, endedAt: finishedAt(v, mainExit(pod))}
		}
		return podState{state: succeeded}
	case at.role == v1.Worker && l.GivenUp[at.index]:
		return podState{state: failed, givenUp: true}
	}
	return podState{}
}

// wanted is the number of replicas that the present pods were told a role has.
func wanted(v *view, l ledger, role v1.Role) int {
	if members := len(l.Elastic.Since); role == v1.Worker && members > 0 {
		return members
	}
	asked := v.spec.Role(role).Replicas
	before, known := replicasInShape(l.Shape, role)
	if v.valid() {
		if known {
			return min(before, v1.MaxReplicas)
		}
		return asked
	}

	// An invalid spec cannot be trusted, so the job is taken to be what it was.
	n := 0
	for at := range v.podAt {
		if at.role == role {
			n = max(n, at.index+1)
		}
	}
	for index := range l.Done[role] {
		n = max(n, index+1)
	}
	if known {
		n = max(n, before)
	} else if _, counted := v.Job.Status.ReplicaStatuses[role]; counted && role.Leads() {
		n = max(n, 1)
	} else if counted && role == v1.Worker {
		n = max(n, asked)
	}
	return min(n, v1.MaxReplicas)
}
