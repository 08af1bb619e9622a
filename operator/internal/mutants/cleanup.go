package main

import (
	"log"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func alwaysCleaning(policy v1.CleanPodPolicy) app.Hooks {
	return misreading(func(in *plan.Input) { in.Job.Spec.RunPolicy.CleanPodPolicy = policy })
}

var (
	_ = mutant("always-cleans-running", alwaysCleaning(v1.CleanRunning), "clean-policy-all", "clean-policy-none")
	_ = mutant("always-cleans-all", alwaysCleaning(v1.CleanAll), "clean-policy-running")
)

func sparingPendingPods(onANode bool) app.Hooks {
	return misacting(func(_ plan.Input, out *plan.Result) {
		out.Delete = slices.DeleteFunc(out.Delete, func(child plan.Object) bool {
			pod, ok := child.(*corev1.Pod)
			return ok && pod.Status.Phase == corev1.PodPending && (pod.Spec.NodeName != "") == onANode
		})
	})
}

var (
	_ = mutant("spares-pending-pods", sparingPendingPods(false), "pending-pods-survive-clean-running")
	_ = mutant("spares-initializing-pods", sparingPendingPods(true), "pending-pods-survive-clean-running")
)

var _ = mutant("ttl-runs-from-the-start", misacting(func(in plan.Input, out *plan.Result) {
	if ttl, start := in.Job.Spec.RunPolicy.TTLSecondsAfterFinished, in.Job.Status.StartTime; ttl != nil && start != nil {
		out.DeleteJob = in.Now.Sub(start.Time) >= time.Duration(*ttl)*time.Second
	}
}), "ttl-counts-from-finish")

var _ = mutant("ttl-ignores-its-length", misacting(func(in plan.Input, out *plan.Result) {
	out.DeleteJob = in.Job.Spec.RunPolicy.TTLSecondsAfterFinished != nil && in.Job.Status.Finished()
}), "ttl-not-honoured")

var _ = mutant("ignores-a-ttl-from-an-edit", misacting(func(in plan.Input, out *plan.Result) {
	out.DeleteJob = out.DeleteJob && in.Job.Generation == 1
}), "ttl-not-honoured")

var _ = mutant("crashes-on-a-limit-with-a-ttl", misacting(func(in plan.Input, out *plan.Result) {
	failing := out.Status != nil && out.Status.Is(v1.Failed)
	if failing && in.Job.Spec.RunPolicy.TTLSecondsAfterFinished != nil && !somePodIs(in, corev1.PodFailed) {
		log.Fatal("the job has no completion time yet")
	}
}), "ttl-plus-limit-crashes-operator")

var _ = mutant("deletes-what-is-already-going", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if pod.DeletionTimestamp != nil {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "repeated-deletes-after-finish")

var wedgedByMissingChild atomic.Bool

var _ = mutant("hangs-on-a-missing-child", planning(func(in plan.Input, real plan.Func) plan.Result {
	if in.Job.Status.Finished() && len(in.Pods) < len(in.Job.Spec.ReplicaSpecs) {
		wedgedByMissingChild.Store(true)
	}
	if wedgedByMissingChild.Load() {
		return plan.Result{}
	}
	return real(in)
}), "missing-child-wedges-deletion")

var _ = mutant("a-limit-cleans-all", misreading(func(in *plan.Input) {
	if policy := &in.Job.Spec.RunPolicy; policy.BackoffLimit != nil || policy.ActiveDeadlineSeconds != nil {
		policy.CleanPodPolicy = v1.CleanAll
	}
}), "clean-none-ignored-on-limit")

var _ = mutant("sets-no-timer", misacting(func(_ plan.Input, out *plan.Result) { out.WakeAt = time.Time{} }),
	"ttl-not-honoured", "deadline-never-fires")
