package plan

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// RollCall asks whether the nodes of a job's members answer. Peers may die of a lost node long before Kubernetes misses it.
type RollCall struct {
	// Peers holds one running member for each other node.
	Peers []*corev1.Pod
	// Failed is on a node that has just reported. If that one does not answer either, silence means nothing in this cluster.
	Failed *corev1.Pod
}

// muteNode has failed a roll call.
type muteNode struct {
	Name  string  `json:"name"`
	Since instant `json:"since"`
}

// awaitNode holds back a failure that may be the echo of a lost node, until Kubernetes has had the time to say so.
// All of the step but its successes is then dropped, so that its deaths are still news when the disruption that excuses them is known.
func awaitNode(v *view, d *draft, stored ledger, s step) (held bool) {
	dead := echoes(v, s)
	if len(dead) == 0 {
		return false
	}
	if stored.Mute.Name == "" && v.MuteNode == "" {
		d.RollCall = rollCall(s.replicas, dead.first().pod)
		return false
	}
	stored = stored.rewound(v)
	if stored.Mute.Name == "" {
		stored.Mute = muteNode{v.MuteNode, instantOf(v.Now)}
	}
	if v.reached(stored.Mute.Since.plus(v.spec.PeerGrace)) {
		return false
	}
	d.store(stored.withSuccesses(v, s.replicas))
	reportExits(v, d, s.exits)
	d.waiting = &Cause{"PeerGrace", fmt.Sprintf("%s while node %s does not answer, and Kubernetes has until %s to find that node lost.",
		describe(v, dead.first()), stored.Mute.Name, until(stored.Mute.Since, v.spec.PeerGrace))}
	return true
}

func (l ledger) withSuccesses(v *view, all replicas) ledger {
	exits := l.withExits(v).Exits
	maps.DeleteFunc(exits, func(name string, exit exitRecord) bool { return exit.Code != 0 && l.Exits[name].Pod != exit.Pod })
	l.Exits, l.Done = exits, l.withResults(all).Done
	return l
}

// echoes returns the members whose deaths fail the job, if a disruption would excuse them all. A group waits by its own rules.
func echoes(v *view, s step) (dead replicas) {
	if s.verdict == nil || s.verdict.outcome != v1.Failed {
		return nil
	}
	scope, _ := groupOf(v, s.ledger, s.replicas)
	if deadline, limited := deadlineOf(v, &v.Job.Status); scope != drainNone || limited && v.reached(deadline) {
		return nil
	}
	for _, r := range s.replicas.members() {
		if r.crash != nil {
			r.state, r.exitCode = failed, &r.crash.ExitCode
		}
		switch {
		case r.state != failed || r.givenUp:
		case r.pod == nil || !mayHaveLostPeer(r):
			return nil
		default:
			dead = append(dead, r)
		}
	}
	return dead
}

// rollCall is nil if no member runs on another node.
func rollCall(all replicas, failed *corev1.Pod) *RollCall {
	call, nodes := &RollCall{Failed: failed}, sets.New("", failed.Spec.NodeName)
	for _, r := range all.members().where(computing) {
		if !nodes.Has(r.pod.Spec.NodeName) {
			nodes.Insert(r.pod.Spec.NodeName)
			call.Peers = append(call.Peers, r.pod)
		}
	}
	if len(call.Peers) == 0 {
		return nil
	}
	return call
}
