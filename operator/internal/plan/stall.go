package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// topicTraining is the question about all the pods that train. No pod has a name with capitals.
const topicTraining = "Training"

// stall is how a job stands whose members are all up.
type stall struct {
	Finding
	// possible is false for a job that is not in that state.
	possible bool
	// afterTraining says that the chief has outlived the workers.
	afterTraining bool
	grace         time.Duration
}

// chiefOutlivesWorkers is how a chief looks that hangs while closing its
// session: https://github.com/kubeflow/kubeflow/issues/4186
func chiefOutlivesWorkers(all replicas) bool {
	workers := all.workers()
	return all.leaders().some(computing) && len(workers) > 0 && workers.every(done)
}

func computing(r replica) bool { return r.state == running && !r.finishing }

// stallOf asks about the servers too, since a chief waits in silence while they write a checkpoint.
func stallOf(v *view, l ledger, all replicas) stall {
	members := all.members()
	if v.spec.Suspend || !members.every(up) {
		return stall{}
	}
	busy := members.where(computing)
	runs, ok := mainRuns(busy)
	if !ok || busy.some(func(r replica) bool { return silent(v, r.pod) }) {
		return stall{}
	}
	s := stall{possible: true, afterTraining: l.WorkersDoneAt != 0, grace: ptr.Deref(v.spec.StallGrace, v.spec.IdleGrace)}
	s.Finding = v.ask(Question{Topic: topicTraining, Containers: runs, Span: s.grace, Routine: !s.afterTraining})
	return s
}

// holds needs no proof for a chief that has outlived its workers, but any sign of work refutes it.
func (s stall) holds() bool { return s.idleFor(s.grace) || s.afterTraining && s.calmFor(s.grace) }

func (s stall) String() string {
	switch {
	case !s.afterTraining:
		return fmt.Sprintf("its %d training pod(s) have %s", len(s.Containers), describeIdleness(s.grace))
	case s.idleFor(s.grace):
		return "every worker has succeeded, and its chief has " + describeIdleness(s.grace)
	}
	return fmt.Sprintf("its chief is still running %s after every worker succeeded. "+
		"The operator cannot tell whether it is at work, since %s", s.grace, s.blindSpots())
}

// callsForRestart needs proof. Unasked, only the chief of a finished training is run again, which then finds nothing left to do.
func (s stall) callsForRestart(v *view, all replicas) bool {
	if v.spec.StallAction != "" {
		return v.spec.StallAction == v1.StallRestart && s.idleFor(s.grace)
	}
	retried := func(r replica) bool { return v.spec.Role(r.role).RestartPolicy != v1.RestartNever }
	return s.afterTraining && len(all.in(v1.PS)) > 0 && all.leaders().every(retried) && s.idleFor(max(s.grace, v.spec.IdleGrace))
}

// withRevival dates a revival by the last member's start, since the wait for nodes and images is no stretch of work.
func (l ledger) withRevival(v *view, all replicas, s stall) ledger {
	if !l.Reviving || !s.possible {
		return l
	}
	var last time.Time
	for _, r := range all.members().where(computing) {
		if started := mainStatus(r.pod).State.Running.StartedAt.Time; started.After(last) {
			last = started
		}
	}
	l.RevivedAt, l.Reviving = plausible(v, last, l.RevivedAt), false
	return l
}

// relapsed reports a stall that the last restart did not cure. One that follows a long stretch of work is a new stall.
func (s stall) relapsed(v *view, l ledger) bool {
	return l.RevivedAt != 0 && (s.afterTraining || v.Now.Add(-s.Calm).Before(l.RevivedAt.plus(longCalm*s.grace)))
}

func judgeStall(v *view, l ledger, all replicas, s stall) *verdict {
	switch {
	case !s.holds():
	case v.spec.StallAction == v1.StallSucceed && s.afterTraining:
		return new(success(v))
	case v.spec.StallAction == v1.StallFail:
		return new(failure(v, s.String()))
	case s.callsForRestart(v, all) && s.relapsed(v, l):
		return new(failure(v, "it has stalled again after a restart: "+s.String()))
	}
	return nil
}

// victim returns the replica that stands on record for a stall which restarts or fails the job.
func (s stall) victim(v *view, all replicas, end *verdict) *replica {
	if end == nil && (!v.valid() || !s.callsForRestart(v, all)) || end != nil && (end.outcome != v1.Failed || !s.holds()) {
		return nil
	}
	r := slices.Concat(all.leaders(), all.workers(), all.members()).where(computing)[0]
	r.loss, r.endedAt = v1.LossStalled, v.Now.Add(-s.Calm-time.Second)
	return &r
}

// restartStalled runs the pods of a stalled job again, at no cost to its backoffLimit.
func (s *step) restartStalled(v *view) {
	if !s.stall.callsForRestart(v, s.replicas) {
		return
	}
	defer s.look(v)
	l := &s.ledger
	l.RevivedAt, l.Reviving = instantOf(v.Now), true
	if s.stall.afterTraining {
		chief := s.replicas.leaders()[0].uid
		l.Counted, l.Excused = append(slices.Clip(l.Counted), chief), append(slices.Clip(l.Excused), chief)
	} else {
		*l = l.draining(v, drainAll)
	}
	s.cause, s.restarting = CauseStalled, "it has stalled: "+s.stall.String()
}

// reportStall leaves the condition as it is while nothing is known, as after a restart of the operator.
func reportStall(v *view, d *draft, s stall) {
	switch {
	case s.holds():
		d.alert(v1.Stalled, Cause{reasonStalled, v.title() + " is stalled: " + s.String() + "."})
	case s.calmFor(s.grace):
		d.noteAs(v1.Stalled, corev1.ConditionUnknown, Cause{"NoEvidence", fmt.Sprintf(
			"The operator has seen no sign of work for %s, but cannot tell whether the job is at work, since %s.",
			s.grace, s.blindSpots())})
	case s.Worked || !s.possible:
		d.remove(v1.Stalled)
	}
}
