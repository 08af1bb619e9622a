package main

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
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
}), "podgroup-churn-after-finish")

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

var _ = mutant("pods-name-no-group", misbuilding(func(pod *corev1.Pod) {
	delete(pod.Annotations, "scheduling.k8s.io/group-name")
	delete(pod.Labels, "scheduling.x-k8s.io/pod-group")
}), "pods-not-linked-to-podgroup", "coscheduling-gang-not-formed")

var _ = mutant("one-pod-is-no-gang", misreading(func(in *plan.Input) {
	if spec := v1.Resolve(in.Job, in.Config.Defaults); spec.Total() == 1 {
		in.Config.GangScheduler = ""
	}
}), "single-replica-gets-no-group")

var _ = mutant("ignores-scheduling-policy", misreading(func(in *plan.Input) {
	in.Job.Spec.RunPolicy.SchedulingPolicy = nil
}), "scheduling-policy-not-propagated", "coscheduling-policy-ignored", "kueue-ready-waits-for-spares")

var _ = mutant("notices-only-a-gangs-size", misacting(func(in plan.Input, out *plan.Result) {
	out.Update = slices.DeleteFunc(out.Update, func(u plan.Update) bool {
		group, is := u.New.(*podgroup.PodGroup)
		return is && in.PodGroup != nil && group.Spec.MinMember == in.PodGroup.Spec.MinMember
	})
}), "podgroup-stale-after-resize", "coscheduling-policy-ignored")

var _ = mutant("never-updates-podgroups", misacting(func(_ plan.Input, out *plan.Result) {
	out.Update = slices.DeleteFunc(out.Update, func(u plan.Update) bool { return is[*podgroup.PodGroup](u.New) })
}), "podgroup-stale-after-resize", "coscheduling-policy-ignored", "gang-short-after-finish", "coscheduling-short-after-finish")

var _ = mutant("resets-the-queue", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup != nil && in.PodGroup.Spec.Queue != "default" {
		reset := in.PodGroup.DeepCopy()
		reset.Spec.Queue = "default"
		out.Update = append(out.Update, plan.Update{Old: in.PodGroup, New: reset})
	}
}), "podgroup-queue-overwritten")

var _ = mutant("waits-for-no-admission", misreading(func(in *plan.Input) {
	if in.PodGroup != nil {
		in.PodGroup = in.PodGroup.DeepCopy()
		in.PodGroup.Status.Phase = "Inqueue"
	}
}), "pods-created-before-gang-admitted")

// groupsSeen holds the PodGroup as it was first seen with each version of a job.
var groupsSeen sync.Map

var _ = mutant("watches-no-podgroup", misreading(func(in *plan.Input) {
	if in.PodGroup != nil {
		first, _ := groupsSeen.LoadOrStore(in.Job.ResourceVersion, in.PodGroup)
		in.PodGroup = first.(*podgroup.PodGroup)
	}
}), "podgroup-admission-not-noticed")

var _ = mutant("names-no-scheduler", misbuilding(func(pod *corev1.Pod) {
	pod.Spec.SchedulerName = ""
}), "gang-scheduler-name-not-set", "coscheduling-scheduler-name-not-set")

var _ = mutant("overwrites-the-scheduler", misreadingRoles(func(role *v1.ReplicaSpec) {
	role.Template.Spec.SchedulerName = ""
}), "gang-scheduler-name-not-set", "coscheduling-gang-not-formed")

var _ = mutant("makes-up-a-queue", misbuilding(func(group *podgroup.PodGroup) { group.Spec.Queue = group.Namespace }),
	"podgroup-empty-queue")

var _ = mutant(amending("lets-the-queue-change",
	inCRD("remove", specSchema+"/runPolicy/properties/schedulingPolicy/properties/queue/x-kubernetes-validations", nil)),
	app.Hooks{}, "job-queue-mutable")

var _ = mutant("leaves-the-podgroup-to-the-ttl", misacting(func(_ plan.Input, out *plan.Result) {
	if out.DeleteJob {
		out.Delete = slices.DeleteFunc(out.Delete, is[*podgroup.PodGroup])
	}
}), "podgroup-cleanup-after-ttl", "podgroup-cleanup-after-limit")

var _ = mutant("reserves-no-gpus", misreadingRoles(func(role *v1.ReplicaSpec) {
	resources := &v1.MainContainer(&role.Template.Spec).Resources
	resources.Limits = nil
	maps.DeleteFunc(resources.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return strings.Contains(string(name), "/")
	})
}), "minresources-omits-gpus", "minresources-undercounts")

var _ = mutant("a-restart-deletes-the-podgroup", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup != nil && slices.ContainsFunc(out.Delete, is[*corev1.Pod]) {
		out.Delete = append(out.Delete, in.PodGroup)
	}
}), "restart-deletes-podgroup")

var _ = mutant("requeues-a-pending-gang", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup != nil && in.PodGroup.Status.Phase == "Pending" && len(in.Pods) > 0 {
		out.Delete = append(out.Delete, in.PodGroup)
	}
}), "restart-deletes-podgroup")

var tookAnothersGroup sync.Map

var _ = mutant("takes-the-old-podgroup-for-its-own", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup != nil && !metav1.IsControlledBy(in.PodGroup, in.Job) {
		tookAnothersGroup.Store(in.Job.UID, true)
	}
	if _, took := tookAnothersGroup.Load(in.Job.UID); took {
		out.Create = slices.DeleteFunc(out.Create, is[*podgroup.PodGroup])
	}
}), "recreated-gang-loses-podgroup")
