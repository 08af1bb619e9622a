package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// replica is a slot that the job wants filled, and what has become of it.
type replica struct {
	slot
	podState
	pod *corev1.Pod
	// remedy is set for a failed replica.
	remedy remedy
}

type replicas []replica

func (rs replicas) where(match func(replica) bool) replicas {
	var found replicas
	for _, r := range rs {
		if match(r) {
			found = append(found, r)
		}
	}
	return found
}

func (rs replicas) some(match func(replica) bool) bool { return slices.ContainsFunc(rs, match) }

func (rs replicas) every(match func(replica) bool) bool {
	return !rs.some(func(r replica) bool { return !match(r) })
}

func (rs replicas) workers() replicas {
	return rs.where(func(r replica) bool { return r.role == v1.Worker })
}

func (rs replicas) leaders() replicas {
	return rs.where(func(r replica) bool { return r.role.Leads() })
}

func inState(states ...state) func(replica) bool {
	return func(r replica) bool { return slices.Contains(states, r.state) }
}

// observe lists the job's replicas in the order of v1.Roles and then by index.
func observe(v *view, d *draft) replicas {
	d.ledger.UnknownSince.track(slices.ContainsFunc(v.pods, lostWithoutDate), v.Now)
	all := make(replicas, 0, v.spec.Total())
	for _, role := range v1.Roles {
		for index := range wanted(v, d, role) {
			all = append(all, observeSlot(v, d, slot{role, index}))
		}
	}
	return all
}

func observeSlot(v *view, d *draft, at slot) replica {
	r := replica{slot: at, pod: v.podAt[at]}
	switch {
	case r.pod == nil:
	case d.ledger.Draining.covers(at.role), slices.Contains(d.ledger.Counted, shortUID(r.pod)):
		r.state = retiring
	default:
		r.podState = readPod(v, d, r.pod)
	}
	// A live pod outranks the ledger: another operator may have run the replica again.
	if d.ledger.Done[at.role][at.index] && (r.pod == nil || deleting(r.pod)) {
		r.state = succeeded
	}
	if r.state == failed {
		r.remedy = remedyFor(v, d, r)
	}
	return r
}

// wanted is the number of replicas that a role should have now.
func wanted(v *view, d *draft, role v1.Role) int {
	if members := len(d.ledger.Elastic.Since); role == v1.Worker && members > 0 {
		return members
	}
	asked := v.spec.Role(role).Replicas
	if v.valid() {
		return asked
	}

	// An invalid spec cannot be trusted, so the job is taken to be what it was.
	n := 0
	for at := range v.podAt {
		if at.role == role {
			n = max(n, at.index+1)
		}
	}
	for index := range d.ledger.Done[role] {
		n = max(n, index+1)
	}
	if before, known := replicasInShape(d.ledger.Shape, role); known {
		n = max(n, before)
	} else if _, counted := v.Job.Status.ReplicaStatuses[role]; counted && role.Leads() {
		n = max(n, 1)
	} else if counted && role == v1.Worker {
		n = max(n, asked)
	}
	return min(n, v1.MaxReplicas)
}

// rememberSuccesses records finished replicas, so that they do not run again when their pods are collected.
func rememberSuccesses(d *draft, all replicas) {
	done := map[v1.Role]indexSet{}
	var news replicas
	for _, r := range all.where(inState(succeeded)) {
		if done[r.role] == nil {
			done[r.role] = indexSet{}
		}
		done[r.role][r.index] = true
		if !d.ledger.Done[r.role][r.index] {
			news = append(news, r)
		}
	}
	d.ledger.Done = done
	reportExits(d, news)
}

// reportExits gives one event for all the replicas.
func reportExits(d *draft, ended replicas) {
	var lines []string
	for _, r := range ended {
		if r.exitCode != nil {
			lines = append(lines, fmt.Sprintf("Pod: %s.%s exited with code %d", r.pod.Namespace, r.pod.Name, *r.exitCode))
		}
	}
	if len(lines) > 0 {
		d.inform(Cause{"ExitedWithCode", strings.Join(lines, "; ")})
	}
}
