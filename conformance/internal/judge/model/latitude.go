package model

import (
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// This file holds the situations in which an operator may run a replica again or fail a job, although no source asks it to.

const (
	// aftermath is how long after a stopped pod's end its peers may be taken to die of that, and excusesEach how often each may.
	aftermath   = 5 * time.Minute
	excusesEach = 2
	// hangTime is how long a chief must have outlived its workers to be taken for hung.
	hangTime = 5 * time.Minute
)

// excusesOf counts the failures of a pod's replica that the stopping of its peers can still explain.
func (j *Job) excusesOf(p *Pod) (n int) {
	for _, peer := range j.Pods {
		tooLate := p.exitedAt.After(peer.stoppedAt.Add(aftermath))
		if peer.stoppedAt.IsZero() || peer.Replica == p.Replica || p.Role == tfjob.Evaluator || tooLate {
			continue
		}
		// An operator that sees a failure and a later stop together cannot tell their order.
		used := j.count(func(q *Pod) bool {
			return q != p && q.Replica == p.Replica && q.collateral && q.exitedAt.After(peer.stoppedAt) && q.exitedAt.Before(p.exitedAt)
		})
		n += max(excusesEach-used, 0)
	}
	return n
}

// noteStop keeps the last time that a member which the cluster stopped was seen, and marks the failures that may follow from that.
func (j *Job) noteStop(p *Pod, seen time.Time) {
	// The result of a pod that is removed before the operator has counted it looks like a stop.
	if p.ran && p.Role != tfjob.Evaluator && (p.End == Stopped || p.evicted || p.removed && !p.counted) {
		p.stoppedAt, j.wasDisrupted = seen, true
	}
	if !j.wasDisrupted || j.Status.Finished() {
		return
	}
	for _, q := range j.Pods {
		q.collateral = q.collateral || q.End == Failed && q.ownCode && !q.exitedZero() && !q.Leaving && j.excusesOf(q) > 0
	}
}

// mayHang holds for a chief that has long outlived every worker of a job with parameter servers.
func (j *Job) mayHang(p *Pod, now time.Time) bool {
	workers := j.Spec.Roles[tfjob.Worker].Replicas
	canHang := p.Role == j.chief() && p.policy != tfjob.Never && workers > 0 && j.Spec.Roles[tfjob.PS].Replicas > 0
	return canHang && allWorkers(workers, func(r tfjob.Replica) bool {
		worker := j.latest[r]
		return worker != nil && worker.End == Succeeded && now.Sub(worker.endedAt) >= hangTime
	})
}

// mayHangAgain holds once such a chief has been run again, and has stayed as long.
func (j *Job) mayHangAgain(now time.Time) bool {
	return j.was(func(p *Pod) bool {
		return (p.End == Dismissed || p.End == Doubtful) && j.mayHang(p, p.endedAt) && now.Sub(p.endedAt) >= hangTime
	})
}

// mayFailInDoubt holds where the history cannot rule out a cause, and for a job that cannot start, which other requirements are about.
func (j *Job) mayFailInDoubt() bool {
	if !j.actions.Known && (j.was(j.leavesDoubt) || len(j.latest) < len(j.Replicas())) {
		return true
	}
	return j.actions.Refused || j.was(func(p *Pod) bool { return p.unstartable })
}

// leavesDoubt holds for a pod that an operator may have failed the job for. One that it has replaced is no such
// cause once the replacement has run, unless there is a backoffLimit to count it against.
func (j *Job) leavesDoubt(p *Pod) bool {
	counts := slices.ContainsFunc(j.specs, func(s history.JobSpec) bool { return s.BackoffLimit != nil })
	if next := j.latest[p.Replica]; next != p && next.ran && !counts {
		return false
	}
	return p.End == Doubtful || !p.ran || p.End == Unended && p.wasUnhealthy
}
