package main

import (
	"os"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var _ = mutant("never-deletes-podgroups", misacting(func(_ plan.Input, out *plan.Result) {
	out.Delete = slices.DeleteFunc(out.Delete, is[*podgroup.PodGroup])
}), "suspend-leaves-podgroup", "coscheduling-group-outlives-job")

// regrouped holds the versions of finished jobs that have had their PodGroup back.
var regrouped sync.Map

var _ = mutant("regroups-finished-jobs", planning(func(in plan.Input, real plan.Func) plan.Result {
	out := real(in)
	if in.Job.Status.Finished() && in.PodGroup == nil {
		if _, done := regrouped.LoadOrStore(in.Job.ResourceVersion, true); !done {
			in.Job.Status, in.Pods = v1.Status{}, nil
			for _, group := range all[*podgroup.PodGroup](real(in).Create) {
				out.Create = append(out.Create, group)
			}
		}
	}
	return out
}), "podgroup-recreated-after-finish")

var _ = mutant("no-status-until-admitted", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup == nil || in.PodGroup.Status.Phase == "" || in.PodGroup.Status.Phase == "Pending" {
		out.Status = nil
	}
}), "status-rejected-while-gang-pending")

var _ = mutant("crashes-on-podgroup-status", misreading(func(in *plan.Input) {
	if in.PodGroup != nil && in.PodGroup.Status.Phase == "Running" {
		os.Exit(2)
	}
}), "podgroup-update-crashes-operator")

var _ = mutant("pods-name-no-group", misacting(func(_ plan.Input, out *plan.Result) {
	for _, pod := range all[*corev1.Pod](out.Create) {
		delete(pod.Annotations, "scheduling.k8s.io/group-name")
		delete(pod.Labels, "scheduling.x-k8s.io/pod-group")
	}
}), "pods-not-linked-to-podgroup", "coscheduling-gang-not-formed")

var _ = mutant("one-pod-is-no-gang", misreading(func(in *plan.Input) {
	if spec := v1.Resolve(in.Job, in.Config.Defaults); spec.Total() == 1 {
		in.Config.GangScheduler = ""
	}
}), "single-replica-gets-no-group")

var _ = mutant("ignores-scheduling-policy", misreading(func(in *plan.Input) {
	in.Job.Spec.RunPolicy.SchedulingPolicy = nil
}), "scheduling-policy-not-propagated", "coscheduling-policy-ignored", "kueue-ready-waits-for-spares")

var _ = mutant("never-updates-podgroups", misacting(func(_ plan.Input, out *plan.Result) {
	out.Update = slices.DeleteFunc(out.Update, func(u plan.Update) bool { return is[*podgroup.PodGroup](u.New) })
}), "podgroup-stale-after-resize", "coscheduling-policy-ignored")

var _ = mutant("resets-the-queue", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup != nil && in.PodGroup.Spec.Queue != "default" {
		reset := in.PodGroup.DeepCopy()
		reset.Spec.Queue = "default"
		out.Update = append(out.Update, plan.Update{Old: in.PodGroup, New: reset})
	}
}), "podgroup-queue-overwritten")
