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

// echoTime is how long after a member's death its peers are taken to die of that.
const echoTime = 5 * time.Minute

func replicaFailure(v *view, l ledger, culprits replicas) verdict {
	first := culprits.first()
	how := describe(v, first)
	if mayHaveLostPeer(first) && first.role != v1.Evaluator && l.Upset.Pod != first.uid && v.Now.Before(l.Upset.At.plus(echoTime)) {
		how = l.Upset.How + ", and then " + how + ". If no member can go on without the others, set " + v1.AnnotationPrefix +
			"restart-scope to Group"
	}
	sameRole := func(r replica) bool { return r.role == first.role }
	return failure(v, fmt.Sprintf("%d %s replica(s) failed: %s", len(culprits.where(sameRole)), first.role, how))
}

// judge decides whether the job has ended, or is trained and waits only for a sidecar. When success and failure are seen
// together the earlier one wins, so that the verdict does not depend on how late the operator looks.
func judge(v *view, status *v1.Status, l ledger, all replicas, restartedInPlace bool) (_ *verdict, trained bool) {
	culprits := fatalFailures(v, all)
	deadline, limited := deadlineOf(v, status)
	overLimit := ""
	if !v.spec.Suspend {
		overLimit = backoffExceeded(v, l, all, restartedInPlace)
	}

	if deciders, at := decidersOfSuccess(v, l, all); len(deciders) > 0 {
		earlier := func(r replica) bool { return r.endedAt.Before(at) }
		culprits = culprits.where(earlier)
		finishing := deciders.where(func(r replica) bool { return r.finishing })
		switch {
		case len(culprits) > 0 || all.where(undecided).some(earlier) || limited && at.After(deadline):
		case len(finishing) == 0:
			return new(success(v)), true
		case overLimit == "" || !finishing.some(func(r replica) bool { return sidecarCrashes(v, r.pod) }):
			return nil, true
		}
	}
	switch pod := unreplaceable(v, l); {
	case len(culprits) > 0:
		return new(replicaFailure(v, l, culprits)), false
	case overLimit != "":
		return new(failure(v, "it has reached the specified backoff limit: "+overLimit)), false
	case limited && v.reached(deadline):
		return new(failure(v, "it was active longer than specified deadline")), false
	case pod != nil:
		return new(failure(v, "pod "+pod.Name+" must be replaced, but a finalizer keeps it from going away")), false
	}
	return nil, false
}

// unreplaceable returns a pod that stands in the way of a retry. One that the cluster stopped only blocks the job.
func unreplaceable(v *view, l ledger) *corev1.Pod {
	for _, pod := range v.pods {
		retried := slices.Contains(l.Counted, shortUID(pod)) && !slices.Contains(l.Excused, shortUID(pod)) || l.Charged && l.drains(v, pod)
		if retried && v.valid() && !v.spec.Suspend && pinned(v, pod) {
			return pod
		}
	}
	return nil
}

func deadlineOf(v *view, status *v1.Status) (time.Time, bool) {
	limit := v.spec.ActiveDeadlineSeconds
	if limit == nil || v.spec.Suspend || status.StartTime == nil {
		return time.Time{}, false
	}
	return status.StartTime.Add(time.Duration(min(*limit, math.MaxInt32)) * time.Second), true
}

// led reports that the job has a chief, whose program has succeeded.
func led(all replicas) bool { return len(all.leaders()) > 0 && all.leaders().every(done) }

// decidersOfSuccess applies the success policy. It returns the replicas that have brought success and when, or none.
func decidersOfSuccess(v *view, l ledger, all replicas) (deciders replicas, at time.Time) {
	leaders, workers := all.leaders(), all.workers()
	past := func(r replica) bool { return ended(r) || r.finishing }
	deciders = leaders
	switch {
	case v.spec.AllWorkers && led(all) && workers.every(past):
		deciders = slices.Concat(leaders, workers.where(done))
	case v.spec.AllWorkers && led(all):
		// Each is asked about, so that the waits run side by side.
		if len(workers.where(func(r replica) bool { return !past(r) && stragglerAwaited(v, l, r) })) > 0 {
			return nil, time.Time{}
		}
	case v.spec.AllWorkers:
		deciders = slices.Concat(leaders, workers)
	case len(leaders) > 0 || len(workers) == 0:
	case workers[0].remedy == tolerate && workers.every(past):
		// A dynamic job has lost the worker that would have decided, so the others do.
		deciders = workers.where(done)
	default:
		deciders = workers[:1]
	}
	if len(deciders) == 0 || !deciders.every(done) {
		return nil, time.Time{}
	}
	return deciders, slices.MaxFunc(deciders, byEnd).endedAt
}

// stragglerAwaited is for a worker that AllWorkers waits for after the chief. Under ParameterServerStrategy such workers never exit.
func stragglerAwaited(v *view, l ledger, r replica) bool {
	since := l.LeaderDoneAt.plus(0)
	switch {
	case r.remedy == failJob:
		return true
	case v.spec.StragglerGrace != nil:
		return !v.reached(since.Add(*v.spec.StragglerGrace))
	case v.spec.Role(v1.PS).Replicas == 0:
		return true
	case r.state != running:
		return !v.reached(since.Add(day))
	}
	return untilSilent(v, since).with(v, r.pod, mainStatus(r.pod)).goesOn
}

// done reports a replica whose program has succeeded.
func done(r replica) bool { return r.state == succeeded || r.finishing }

// ended reports a replica that will not run again.
func ended(r replica) bool { return r.state == succeeded || r.remedy == tolerate }

// fatalFailures returns the replicas whose failure ends the job.
func fatalFailures(v *view, all replicas) replicas {
	fatal := all.where(func(r replica) bool { return r.remedy == failJob })
	if workers := all.workers(); len(all.leaders()) == 0 && workers.every(ended) &&
		(v.spec.AllWorkers || !workers.some(inState(succeeded))) {
		// Nobody is left who could bring success.
		fatal = append(fatal, workers.where(inState(failed))...)
	}
	return fatal
}

// finish stores the verdict and starts the clean-up, which follows only if that write succeeds.
func finish(v *view, d *draft, all replicas, end verdict) {
	d.remove(v1.Blocked)
	d.leave(v1.Running, Cause{})
	d.leave(v1.Restarting, Cause{})
	d.enter(end.outcome, corev1.ConditionTrue, end.Cause)
	d.status.CompletionTime = d.stamp()
	if d.status.StartTime == nil {
		d.status.StartTime = d.stamp()
	}

	if end.outcome == v1.Succeeded {
		d.status.ReplicaStatuses = count(v, all, permanent)
		d.inform(end.Cause)
	} else {
		d.status.ReplicaStatuses = count(v, all, func(r replica) bool { return r.state == failed && r.crash == nil })
		reportExits(v, d, all.where(inState(failed)))
		d.warn(end.Cause)
	}
	if v.PodGroup != nil && v.owns(v.PodGroup) {
		d.inform(Cause{"JobTerminated", v.title() + " has ended, so its PodGroup is deleted."})
	}
	cleanUp(v, d)
}
