package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// recentCrash is how long a container may have run again for its last crash to be news. One that has recovered is left alone.
const recentCrash = 5 * time.Minute

// withCrashes finds the tensorflow containers that their kubelet has restarted, or is about to, since the last pass.
func (l ledger) withCrashes(v *view) ledger {
	var seen map[string]int
	l.crashes = nil
	for _, pod := range v.pods {
		main := mainStatus(pod)
		if main == nil || restartsOf(main) == 0 {
			continue
		}
		uid, last := shortUID(pod), main.LastTerminationState.Terminated
		n, listed := l.Attempts.Restarts[uid]
		recent := main.State.Running == nil || v.Now.Sub(main.State.Running.StartedAt.Time) < recentCrash
		room := listed || len(l.Attempts.Restarts)+len(l.crashes) < maxListed
		if restartsOf(main) > n && last != nil && last.ExitCode != 0 && recent && room {
			n, l.crashes = restartsOf(main), with(l.crashes, uid, last)
		}
		if n > 0 {
			seen = with(seen, uid, n)
		}
	}
	l.Attempts.Restarts = seen
	return l
}

// newLosses returns the replicas whose run has ended without success and is not on record, each with its loss.
func (l ledger) newLosses(v *view, before ledger, all replicas) (lost replicas) {
	for _, r := range all {
		switch {
		case r.crash != nil:
			r.exitCode, r.endedAt = &r.crash.ExitCode, finishedAt(v, r.crash)
			r.loss = l.lossOfFailure(v, r)
		case !inState(failed, stopped, retiring)(r), r.givenUp, l.Attempts.has(r):
			continue
		case r.state == failed:
			r.loss = l.lossOfFailure(v, r)
		case r.state == retiring && (l.removes(r) || !mainBegun(r.pod) && disruptionTarget(r.pod).Type == ""):
			continue
		default:
			r.loss = lossOfStop(r.pod, deleting(r.pod))
		}
		lost = append(lost, r)
	}
	if before.Draining == drainNone {
		lost = append(lost, before.vanished(v, all)...)
	}
	return lost
}

// removes reports a pod that the operator itself takes away.
func (l ledger) removes(r replica) bool {
	return l.Draining.covers(r.role) || slices.Contains(l.Counted, r.uid)
}

// exitOf returns how the tensorflow container of a failed or crashed replica ended, if that can still be seen.
func exitOf(r replica) *corev1.ContainerStateTerminated {
	if r.crash != nil || r.pod == nil {
		return r.crash
	}
	return mainExit(r.pod)
}

func (l ledger) lossOfFailure(v *view, r replica) v1.Loss {
	switch exit := exitOf(r); {
	case r.pod != nil && stopOf(r.pod).own && r.pod.Status.Reason != "DeadlineExceeded":
		return v1.LossEvicted
	case r.crash != nil && vanished(exit):
		return v1.LossNodeLost
	case exit != nil && exit.Reason == "OOMKilled":
		return v1.LossOOMKilled
	case l.diedOfDisruption(v, r) && mayHaveLostPeer(r):
		return v1.LossPeerStopped
	}
	return v1.LossFailed
}

func lossOfStop(pod *corev1.Pod, deleted bool) v1.Loss {
	if pod == nil {
		return v1.LossDeleted
	}
	switch mark := disruptionTarget(pod).Reason; {
	case rejected(pod):
		return v1.LossRejected
	case Silent(pod), mark == "DeletionByPodGC":
		return v1.LossNodeLost
	case mark != "", slices.Contains(nodeReasons, pod.Status.Reason):
		return v1.LossPreempted
	case deleted:
		return v1.LossDeleted
	}
	return v1.LossNodeLost
}

// vanished returns the replicas whose pods have gone before the operator saw them end.
func (l ledger) vanished(v *view, all replicas) (gone replicas) {
	if !all.some(inState(absent)) {
		return nil
	}
	rec := l.Attempts
	for _, role := range v.spec.Roles {
		counts, now := v.Job.Status.ReplicaStatuses[role.Role], all.in(role.Role)
		unexplained := min(int(counts.Active+counts.Succeeded+counts.Failed), len(now))
		var seen, unseen replicas
		for _, r := range now {
			switch last := v.lastSeen(r.slot); {
			case r.state == pending, r.state == failed && l.MemberFailedAt != 0, inState(failed, stopped, retiring)(r) && rec.has(r):
				// The status does not count it.
			case r.state != absent:
				unexplained--
			case last != nil && !rec.isDown(r.slot):
				seen = append(seen, r)
			case last != nil && mainBegun(last) && rec.succeeds(r.slot, last):
				gone = append(gone, r) // A replacement that came and went between two passes.
			case !rec.isDown(r.slot):
				unseen = append(unseen, r)
			}
		}
		missing := slices.Concat(seen, unseen)
		gone = append(gone, missing[:min(max(unexplained, 0), len(missing))]...)
	}
	for i, r := range gone {
		gone[i].loss = lossOfStop(v.lastSeen(r.slot), true)
	}
	return gone
}

// lastSeen returns the last state of the pod that has just gone from a slot, if the caller saw it.
func (v *view) lastSeen(at slot) *corev1.Pod {
	if len(v.Gone) == 0 {
		return nil
	}
	if pod := v.Gone[v.nameOf(at)]; pod != nil && v.owns(pod) {
		return pod
	}
	return nil
}
