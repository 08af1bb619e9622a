package plan

import v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"

// giveWay frees the part of a quota that a job holds while another, whose turn comes first, holds the rest.
// Neither could ever start otherwise. A job that shows any work, or has a result, keeps its pods.
func (s *step) giveWay(v *view) {
	if !v.BehindHolder {
		return
	}
	held := s.replicas.where(func(r replica) bool { return r.state != absent })
	if len(held) == 0 || !held.every(func(r replica) bool { return computing(r) || r.state == pending }) {
		return
	}
	if busy := held.where(func(r replica) bool { return someContainerRuns(r.pod) }); len(busy) > 0 {
		runs, ok := mainRuns(busy)
		span := min(v.spec.IdleGrace, briefCalm)
		if !ok || !v.ask(Question{Topic: topicTraining, Containers: runs, Span: span}).idleFor(span) {
			return
		}
	}
	s.ledger, s.gaveWay = s.ledger.draining(v, drainAll), true
	s.look(v)
}

// Starting reports a job that has not had all its pods since it was submitted or resumed.
func Starting(status *v1.Status) bool { return !status.Is(v1.Running) && !status.Is(v1.Restarting) }
