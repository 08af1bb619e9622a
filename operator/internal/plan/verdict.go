package plan

import (
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// verdict is the end of a job.
type verdict struct {
	outcome v1.ConditionType
	Cause
}

func success(v *view) verdict {
	return verdict{v1.Succeeded, Cause{reasonSucceeded, v.title() + " successfully completed."}}
}

func failure(v *view, because string) verdict {
	return verdict{v1.Failed, Cause{reasonFailed, v.title() + " has failed because " + because + "."}}
}

func replicaFailure(v *view, culprits replicas) verdict {
	first := culprits[0]
	n := len(culprits.where(func(r replica) bool { return r.role == first.role }))
	return failure(v, fmt.Sprintf("%d %s replica(s) failed: %s", n, first.role, describeFailure(first)))
}

// judge decides whether the job has ended. When success and failure are seen together the earlier
// one wins, so that the verdict does not depend on how late the operator looks.
func judge(v *view, d *draft, all replicas) (verdict, bool) {
	culprits := fatalFailures(v, d, all)
	deadline, limited := deadlineOf(v, d)

	if at, ok := succeededAt(v, d, all); ok {
		culprits = culprits.where(func(r replica) bool { return r.endedAt.Before(at) })
		if len(culprits) == 0 && (!limited || !at.After(deadline)) {
			return success(v), true
		}
	}
	if len(culprits) > 0 {
		return replicaFailure(v, culprits), true
	}
	if because, exceeded := backoffExceeded(v, d, all); exceeded && !v.spec.Suspend {
		return failure(v, "it has reached the specified backoff limit: "+because), true
	}
	if limited && d.reached(deadline) {
		return failure(v, "it was active longer than specified deadline"), true
	}
	return judgeStall(v, d, all)
}

func deadlineOf(v *view, d *draft) (time.Time, bool) {
	limit := v.spec.ActiveDeadlineSeconds
	if limit == nil || v.spec.Suspend || d.status.StartTime == nil {
		return time.Time{}, false
	}
	return d.status.StartTime.Add(time.Duration(min(*limit, math.MaxInt32)) * time.Second), true
}

// succeededAt applies the success policy.
func succeededAt(v *view, d *draft, all replicas) (time.Time, bool) {
	leaders, workers := all.leaders(), all.workers()
	deciders := leaders
	switch {
	case v.spec.AllWorkers:
		deciders = slices.Concat(leaders, workers)
		// Under ParameterServerStrategy the workers never exit, so the wait for them has an end.
		led := len(leaders) > 0 && leaders.every(inState(succeeded))
		d.ledger.LeaderDoneAt.track(led, v.Now)
		if end := d.ledger.LeaderDoneAt.plus(v.spec.StragglerGrace); led && !workers.every(ended) && d.reached(end) {
			return end, true
		}
		if led && workers.every(ended) {
			deciders = deciders.where(inState(succeeded))
		}
	case len(leaders) > 0 || len(workers) == 0:
	case workers[0].remedy == tolerate && workers.every(ended):
		// A dynamic job has lost the worker that would have decided, so the others do.
		deciders = workers.where(inState(succeeded))
	default:
		deciders = workers[:1]
	}
	if len(deciders) == 0 || !deciders.every(inState(succeeded)) {
		return time.Time{}, false
	}
	return slices.MaxFunc(deciders, func(a, b replica) int { return a.endedAt.Compare(b.endedAt) }).endedAt, true
}

// ended reports a replica that will not run again.
func ended(r replica) bool { return r.state == succeeded || r.remedy == tolerate }

// fatalFailures returns the replicas whose failure ends the job.
func fatalFailures(v *view, d *draft, all replicas) replicas {
	fatal := all.where(func(r replica) bool { return r.remedy == failJob })
	if v.spec.RestartScope == v1.ScopeGroup && groupBroken(d, all) {
		// The peers of a dead member exit with 1, which is no failure of their own.
		fatal = fatal.where(func(r replica) bool {
			return r.role == v1.Evaluator || v.spec.Role(r.role).RestartPolicy != v1.RestartExitCode
		})
	}
	if workers := all.workers(); len(all.leaders()) == 0 && workers.every(ended) && (v.spec.AllWorkers || !workers.some(inState(succeeded))) {
		// Nobody is left who could bring success.
		fatal = append(fatal, workers.where(inState(failed))...)
	}
	return fatal
}

// finish stores the verdict and starts the clean-up, which follows only if that write succeeds.
func finish(v *view, d *draft, all replicas, end verdict) {
	d.Create, d.Update, d.Delete, d.ForceDelete = nil, nil, nil, nil
	d.remove(v1.Blocked)
	d.leave(v1.Running, Cause{})
	d.leave(v1.Restarting, Cause{})
	d.enter(end.outcome, corev1.ConditionTrue, end.Cause)
	d.status.CompletionTime = d.stamp()
	if d.status.StartTime == nil {
		d.status.StartTime = d.stamp()
	}
	d.ledger = ledger{Restarts: d.ledger.Restarts}

	if end.outcome == v1.Succeeded {
		d.status.ReplicaStatuses = count(v, all, permanent)
		d.inform(end.Cause)
	} else {
		d.status.ReplicaStatuses = count(v, all, inState(failed))
		reportExits(d, all.where(inState(failed)))
		d.warn(end.Cause)
	}
	if v.PodGroup != nil && v.owns(v.PodGroup) {
		d.inform(Cause{"JobTerminated", v.title() + " has ended, so its PodGroup is deleted."})
	}
	cleanUp(v, d)
}
