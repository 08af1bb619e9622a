package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// maxMissing bounds the look-ups of one pass. Each pod that is found makes room for another.
const maxMissing = 8

// step is the next ledger, and what led to it.
type step struct {
	ledger   ledger
	replicas replicas
	verdict  *verdict
	// trained says that the job has succeeded but for a pod that has yet to end, so that nothing may run again.
	trained bool
	stall   stall
	gaveWay bool
	// exits holds the replicas whose exit is news.
	exits replicas
	// restarting says why the job restarts, and replacing which pod the cluster stopped, if that is news.
	restarting, replacing string
	cause                 RestartCause
	missing               []string
}

// advance is the one place where the ledger moves on: it takes in the facts, judges them, and books what follows.
// All that it asks on the way gets the ledger by value, and changes nothing.
func advance(v *view, status *v1.Status, before ledger) step {
	l := before.rewound(v).withPods(v).withCrashes(v)
	l.Mute = muteNode{}
	all := observe(v, l)
	l = l.withReplicas(v, all).withDisruption(v, all)
	lost := l.newLosses(v, before, all)
	l = l.withContainerRestarts(v).withRulings(v, lost)
	all = withRemedies(v, l, all)
	l = l.withResults(all).withUpset(v, all).withStart(v, status, all)

	s := step{ledger: l, replicas: all}
	s.exits = all.where(func(r replica) bool { return r.state == succeeded && !before.Done.has(r.slot) })
	if status.Is(v1.Running) || l.Formed || l.Elastic.Seen > 0 {
		for _, r := range all.where(inState(absent)) {
			s.missing = append(s.missing, v.nameOf(r.slot))
		}
		s.missing = s.missing[:min(len(s.missing), maxMissing)]
	}
	if !status.Is(v1.Suspended) {
		s.verdict, s.trained = judge(v, status, l, all, l.Carried+l.InPlace > before.Carried+before.InPlace)
		if s.verdict == nil && !s.trained {
			s.stall = stallOf(v, l, all)
			s.ledger = l.withRevival(v, all, s.stall)
			s.verdict = cmp.Or(judgeStall(v, s.ledger, all, s.stall), judgeStart(v, status, l, all))
		}
	}
	s.keepRecord(v, s.settled(v, lost))
	if s.verdict != nil {
		s.ledger = ledger{Restarts: l.Restarts, Attempts: record{Totals: s.ledger.Attempts.Totals, Open: s.ledger.Attempts.Open}}
		delete(v.questions, topicTraining)
	}
	if s.verdict != nil || s.trained {
		return s
	}

	s.followShape(v, status)
	switch {
	case v.spec.Suspend:
		s.ledger = s.ledger.draining(v, drainAll)
		s.ledger.Counted, s.ledger.Excused, s.ledger.RevivedAt, s.ledger.Reviving = nil, nil, 0, false
		s.ledger.Streak, s.ledger.RetryAt, s.ledger.Round, s.ledger.Replaced = 0, 0, nil, nil
	case v.valid():
		s.restartStalled(v)
		s.giveWay(v)
		s.restartGroup(v)
		s.replace(v)
		s.followMembership(v)
	}
	return s
}

// settled returns the losses that can go on record, in the light of the remedies and the verdict.
func (s *step) settled(v *view, lost replicas) (known replicas) {
	if s.trained {
		return nil // What ends after the training costs it nothing.
	}
	if stalled := s.stall.victim(v, s.replicas, s.verdict); stalled != nil {
		known = append(known, *stalled)
	}
	if len(lost) == 0 {
		return known
	}
	remedies := map[slot]remedy{}
	for _, r := range s.replicas.where(inState(failed)) {
		remedies[r.slot] = r.remedy
	}
	_, members := groupOf(v, s.ledger, s.replicas)
	interrupted := len(interruptions(v, s.ledger, members)) > 0
	for _, r := range lost {
		r.remedy = remedies[r.slot]
		if r.loss == v1.LossFailed && breaksGroup(r) && interrupted && mayHaveLostPeer(r) {
			r.loss = v1.LossPeerStopped
		}
		if !undecided(r) || s.verdict != nil {
			known = append(known, r)
		}
	}
	return known
}

// look sees the replicas anew after the ledger has changed.
func (s *step) look(v *view) { s.replicas = withRemedies(v, s.ledger, observe(v, s.ledger)) }

// followShape restarts the job when an edit makes the TF_CONFIG of its running pods wrong.
func (s *step) followShape(v *view, status *v1.Status) {
	before, now := s.ledger.Shape, shapeOf(&v.spec)
	if !v.valid() || before == now {
		return
	}
	defer s.look(v)
	s.ledger.Shape = now
	if before == "" || s.ledger.Draining == drainAll {
		return
	}
	s.ledger = s.ledger.draining(v, drainAll)
	if len(v.pods) > 0 || status.Is(v1.Running) {
		s.cause, s.restarting = CauseResized, "its replicas changed from "+before+" to "+now
	}
}

// restartGroup stops a whole group for the sake of one member.
func (s *step) restartGroup(v *view) {
	scope, members := groupOf(v, s.ledger, s.replicas)
	dead, gone := members.where(breaksGroup), interruptions(v, s.ledger, members)
	if s.ledger.Draining != drainNone || len(dead)+len(gone) == 0 {
		return
	}
	defer s.look(v)
	group, charged := s.replicas.where(func(r replica) bool { return scope.covers(r.role) }), charged(v, s.ledger, members)
	if dead.some(func(r replica) bool { return r.limited }) && len(gone) == 0 {
		s.ledger = s.ledger.retrying(group.slots()...)
	}
	for _, r := range dead {
		s.ledger = s.ledger.grown(v, r)
	}
	s.ledger = s.ledger.backedOff(v, group).draining(v, scope)
	if len(gone) > 0 {
		s.cause, s.restarting = CauseStopped, "a member of its group was stopped: "+describe(v, gone[0])
		return
	}
	if charged {
		s.ledger.Restarts++
		s.ledger.Charged = s.ledger.Draining != drainNone
	}
	s.exits = append(s.exits, dead...)
	s.cause, s.restarting = CauseFailed, "a member of its group failed: "+describe(v, dead.first())
}

// replace books the replacement of failed and stopped pods. They are deleted only once that is stored, so a
// crash can neither lose a restart nor count it twice.
func (s *step) replace(v *view) {
	l := &s.ledger
	due := s.replicas.where(func(r replica) bool { return needsReplacing(r) || excused(r) })
	due = due[:min(len(due), max(maxListed-len(l.Counted), 0))]
	if len(due) == 0 {
		return
	}
	defer s.look(v)
	*l = l.backedOff(v, due)
	for _, r := range due {
		l.Counted = append(slices.Clip(l.Counted), r.uid)
		if excused(r) {
			l.Excused = append(slices.Clip(l.Excused), r.uid)
			s.cause, s.replacing = CauseStopped, describe(v, r)
		}
		switch {
		case r.limited:
			*l = l.retrying(r.slot)
		case r.action == "" && r.free && l.diedOfDisruption(v, r):
			l.Disruption = l.Disruption.excusing(r.slot)
			s.replacing += ", after the cluster had stopped a peer"
		}
		*l = l.grown(v, r)
		if r.crash != nil && r.loss.Own() && r.role != v1.Evaluator && len(s.replicas.members()) > 1 {
			l.Disruption = l.Disruption.taking(v, r) // Its container may have met its peers again, which then die of our deletion.
		}
	}
	if retried := due.where(needsReplacing); len(retried) > 0 {
		l.Restarts += len(retried)
		s.exits = append(s.exits, retried...)
		s.cause, s.restarting = CauseFailed, string(retried[0].role)+" replica(s) failed: "+describe(v, retried[0])
	}
}

// followMembership begins an epoch once the last one's workers are gone, and resizes a living one.
func (s *step) followMembership(v *view) {
	l := &s.ledger
	switch {
	case !v.spec.Elastic || l.Draining != drainNone || s.replicas.some(undecided):
		return
	case len(l.Elastic.Since) == 0:
		l.Elastic = l.Elastic.resized(v, v.spec.Role(v1.Worker).Replicas)
	default:
		var overdue bool
		if l.Elastic, overdue = l.Elastic.following(v, s.replicas.workers()); overdue {
			*l = l.draining(v, drainWorkers)
			s.cause, s.restarting = CauseJoinTimeout, "its workers were not all ready within "+v.spec.JoinGrace.String()
		}
	}
	s.look(v)
}

// draining ends the present run of a group. Its members all start again, finished ones too,
// since a synchronous program cannot go on without them.
func (l ledger) draining(v *view, scope drainScope) ledger {
	if l.Draining != drainAll {
		l.Draining = scope
	}
	done := replicaSet{}
	for role, set := range l.Done {
		if !scope.covers(role) {
			done[role] = set
		}
	}
	exits := map[string]exitRecord{}
	for name, exit := range l.Exits {
		if role, _, _ := v1.ParseReplicaName(v.Job.Name, name); !scope.covers(role) {
			exits[name] = exit
		}
	}
	l.Done, l.GivenUp, l.Exits, l.Elastic = done, nil, exits, l.Elastic.dissolved()
	l.Upset, l.Disruption = upset{}, disruption{}
	l.Formed, l.LeaderDoneAt, l.WorkersDoneAt, l.MemberFailedAt = false, 0, 0, 0
	return l.drained(v)
}

// drained ends a drain once its last pod has gone.
func (l ledger) drained(v *view) ledger {
	if l.Draining == drainNone || !slices.ContainsFunc(v.pods, func(pod *corev1.Pod) bool { return l.drains(v, pod) }) {
		l.Draining, l.Charged = drainNone, false
	}
	return l
}

func (l ledger) drains(v *view, pod *corev1.Pod) bool {
	at, _ := v.slotOf(pod)
	return l.Draining.covers(at.role)
}
