package plan

import (
	"maps"
	"slices"
	"time"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// disruption is the cluster's latest stopping of members. Their peers often die of that, and then run again at no cost.
type disruption struct {
	// Pods holds, by name, the pods that were stopped. One that vanished unseen has no UID.
	Pods map[string]string `json:"pods,omitempty"`
	// EndedAt is unset while one of them may still run.
	EndedAt instant `json:"endedAt,omitempty"`
	// Once and Twice hold the members that have been excused that often.
	Once  replicaSet `json:"once,omitempty"`
	Twice replicaSet `json:"twice,omitempty"`
}

func (d disruption) open(v *view) bool {
	return len(d.Pods) > 0 && (d.EndedAt == 0 || !v.reached(d.EndedAt.plus(v.spec.PeerGrace+time.Millisecond)))
}

// covers lets an operator that looks late go by the date of an exit.
// That is by a node's clock and rounded down, so it must fit on both sides.
func (d disruption) covers(v *view, exitedAt time.Time) bool {
	return d.open(v) || len(d.Pods) > 0 && exitedAt.Add(time.Second).Sub(d.EndedAt.plus(0)).Abs() <= v.spec.PeerGrace
}

// excuses reports whether a member that has just been found dead is taken to have died of a peer's disruption.
func (d disruption) excuses(v *view, at slot, exitedAt time.Time) bool {
	if at.role == v1.Evaluator || !d.covers(v, exitedAt) || d.Twice.has(at) {
		return false
	}
	_, itself := d.Pods[v.nameOf(at)]
	return len(d.Pods) > 1 || !itself
}

func (d disruption) excusing(at slot) disruption {
	if d.Once.has(at) {
		d.Twice = d.Twice.with(at)
	} else {
		d.Once = d.Once.with(at)
	}
	return d
}

// taking begins a disruption, or prolongs one that is open. Either gives every member its excuses anew.
func (d disruption) taking(v *view, stopped ...replica) disruption {
	pods := map[string]string{}
	if d.open(v) && len(d.Pods)+len(stopped) <= maxListed {
		maps.Copy(pods, d.Pods)
	}
	for _, r := range stopped {
		pods[v.nameOf(r.slot)] = r.uid
	}
	return disruption{Pods: pods}
}

// withDisruption takes in the members that the cluster has stopped. A restart group has rules of its own.
func (l ledger) withDisruption(v *view, all replicas) ledger {
	members := all.members()
	if len(members) < 2 || v.spec.RestartScope == v1.ScopeGroup {
		return l
	}
	stopped := slices.Concat(members.where(func(r replica) bool { return l.stoppedByCluster(v, r) }), vanishedMembers(v, members))
	stopped = stopped[:min(len(stopped), maxListed)]
	stillRuns := func(r replica) bool {
		return r.pod != nil && !over(r.pod) && mainExit(r.pod) == nil && (r.state == retiring || deleting(r.pod) || silent(v, r.pod))
	}

	d := l.Disruption
	news := func(r replica) bool {
		uid, listed := d.Pods[v.nameOf(r.slot)]
		return !listed || r.pod != nil && uid != r.uid || d.EndedAt != 0 && stillRuns(r) || r.pod == nil && !d.open(v)
	}
	if stopped.some(news) {
		d = d.taking(v, stopped...)
	}
	if len(d.Pods) > 0 && d.EndedAt == 0 && !members.some(func(r replica) bool { return stillRuns(r) && d.Pods[r.pod.Name] == r.uid }) {
		d.EndedAt = instantOf(v.Now)
	}
	l.Disruption = d
	return l
}

// stoppedByCluster leaves out a pod that no peer can have met, and one that the operator removes.
// It takes in one that comes back with more memory, which would be of no use if its peers then failed the job.
func (l ledger) stoppedByCluster(v *view, r replica) bool {
	if r.pod == nil || !mainBegun(r.pod) {
		return false
	}
	_, grows := l.nextSize(v, r)
	switch r.state {
	case retiring:
		return !l.removes(r)
	case failed:
		return !r.givenUp && (stopOf(r.pod).own || grows)
	case running:
		return !r.finishing && (silent(v, r.pod) || grows)
	}
	return r.state == stopped
}

// vanishedMembers returns those that the status still counts and that have no pod.
func vanishedMembers(v *view, members replicas) (gone replicas) {
	if !members.some(inState(absent)) {
		return nil
	}
	for _, role := range v1.Roles {
		counts, now := v.Job.Status.ReplicaStatuses[role], members.in(role)
		missing := now.where(inState(absent))
		lost := min(int(counts.Active+counts.Succeeded+counts.Failed), len(now)) - (len(now) - len(missing))
		gone = append(gone, missing[:max(lost, 0)]...)
	}
	return gone
}

// diedOfDisruption reports a failure that the latest disruption excuses.
func (l ledger) diedOfDisruption(v *view, r replica) bool {
	return r.exitCode != nil && *r.exitCode != 0 && l.Disruption.excuses(v, r.slot, r.endedAt)
}
