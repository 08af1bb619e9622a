package plan

import (
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// drainScope names the pods that stop together.
type drainScope string

const (
	drainNone    drainScope = ""
	drainWorkers drainScope = "workers"
	drainAll     drainScope = "all"
)

func (s drainScope) covers(role v1.Role) bool {
	return s == drainAll || s == drainWorkers && role == v1.Worker
}

// groupOf returns the replicas that live and die together, if the job has such a group.
func groupOf(v *view, l ledger, all replicas) (drainScope, replicas) {
	switch {
	case len(v.spec.FailureRules) > 0 && all.some(restartsAllPods):
		return drainAll, all.where(func(r replica) bool { return r.role != v1.Evaluator || restartsAllPods(r) })
	case len(l.Elastic.Since) > 0:
		return drainWorkers, all.workers()
	case v.spec.RestartScope == v1.ScopeGroup:
		return drainAll, all.members()
	}
	return drainNone, nil
}

// interruptions returns the members that the cluster has taken away. A silent node counts at once if peers have died.
func interruptions(v *view, l ledger, members replicas) replicas {
	deaths := members.some(inState(failed))
	return members.where(func(r replica) bool {
		switch r.state {
		case absent:
			return l.Formed || r.index < l.Elastic.Seen
		case retiring:
			return l.Formed || len(l.Elastic.Since) > 0
		case running:
			return deaths && silent(v, r.pod)
		}
		return r.state == stopped
	})
}

// charged reports a group whose restart is due, and counts towards backoffLimit.
func charged(v *view, l ledger, members replicas) bool {
	return members.some(breaksGroup) && !members.some(breaksGroupForFree) && len(interruptions(v, l, members)) == 0
}

// breaksGroupForFree leaves out a peer's exit, which is only ever free beside an interruption of its own group.
func breaksGroupForFree(r replica) bool {
	return breaksGroup(r) && r.free && (r.action != "" || r.loss == v1.LossOOMKilled)
}

// abortCode is that of SIGABRT, with which TensorFlow's coordination service ends a task.
const abortCode = 134

// mayHaveLostPeer reports a failure that could be no more than the program's answer to another's death.
func mayHaveLostPeer(r replica) bool {
	return r.exitCode != nil && (*r.exitCode < firstRetryableCode || *r.exitCode == abortCode)
}

// groupRemedy overrules what the restart policy says of a failed member, in the light of the others.
// Nodes report in any order, so a failure that may be an echo ends the job only once the rest had time to be heard.
func groupRemedy(v *view, l ledger, members replicas) func(replica) remedy {
	dead := members.where(inState(failed))
	interrupted := len(interruptions(v, l, members)) > 0
	retried, free := dead.some(breaksGroup), dead.some(breaksGroupForFree)
	overruled := func(r replica) remedy {
		mayEcho := free || dead.some(restartsAllPods) || v.spec.Role(r.role).RestartPolicy == v1.RestartExitCode
		if interrupted && r.loss.Own() || r.action != v1.FailJob && (interrupted || retried && mayEcho) {
			return replaceGroup
		}
		return r.remedy
	}
	fatal := dead.some(func(r replica) bool { return overruled(r) == failJob }) || !interrupted && !free && !mayRestart(v, l, 1)
	if fatal && dead.every(mayHaveLostPeer) && members.some(inState(running)) && !v.reached(l.MemberFailedAt.plus(v.spec.PeerGrace)) {
		return func(replica) remedy { return awaitPeers }
	}
	return overruled
}
