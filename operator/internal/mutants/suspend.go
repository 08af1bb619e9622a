package main

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var _ = mutant("ignores-suspend", misreading(func(in *plan.Input) { in.Job.Spec.RunPolicy.Suspend = false }), "suspend-not-supported")

var _ = mutant("suspension-obeys-clean-none", misacting(func(in plan.Input, out *plan.Result) {
	if policy := in.Job.Spec.RunPolicy; policy.Suspend && policy.CleanPodPolicy == v1.CleanNone {
		out.Delete = nil
	}
}), "suspend-not-supported", "suspend-leaves-services")

var _ = mutant("deadline-outranks-suspension", misreading(func(in *plan.Input) {
	limit := in.Job.Spec.RunPolicy.ActiveDeadlineSeconds
	if limit != nil && in.Now.Sub(in.Job.CreationTimestamp.Time).Seconds() >= float64(*limit) {
		in.Job.Spec.RunPolicy.Suspend = false
		in.Job.Status.Conditions = slices.DeleteFunc(in.Job.Status.Conditions, func(c v1.Condition) bool { return c.Type == v1.Suspended })
	}
}), "deadline-runs-while-suspended")

var _ = mutant("resume-keeps-start-time", misacting(func(in plan.Input, out *plan.Result) {
	if out.Status != nil && in.Job.Status.StartTime != nil {
		out.Status.StartTime = in.Job.Status.StartTime
	}
}), "deadline-runs-while-suspended")

var _ = mutant("resume-forgets-finished-workers", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Generation > 1 { // It has been suspended.
		out.Create = slices.DeleteFunc(out.Create, func(child plan.Object) bool {
			return is[*corev1.Pod](child) && child.GetName() == v1.ReplicaName(in.Job.Name, v1.Worker, 1)
		})
	}
}), "suspend-reruns-finished-workers")

var _ = mutant("suspension-spares-pods-under-clean-running", misacting(func(in plan.Input, out *plan.Result) {
	if policy := in.Job.Spec.RunPolicy; policy.Suspend && policy.CleanPodPolicy == v1.CleanRunning {
		out.Delete = nil
	}
}), "suspend-not-supported")
