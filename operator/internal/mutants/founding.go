package main

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func roleOf(in plan.Input, child plan.Object) v1.Role {
	role, _, _ := v1.ParseReplicaName(in.Job.Name, child.GetName())
	return role
}

var _ = mutant("spares-parameter-servers", misacting(func(in plan.Input, out *plan.Result) {
	out.Delete = slices.DeleteFunc(out.Delete, func(child plan.Object) bool { return roleOf(in, child) == v1.PS })
}), "ps-outlives-job")

var _ = mutant("never-notices-a-stall", forcingOption("stall-grace", "1000h"), "stuck-running-after-training")

var _ = mutant("succeeds-without-the-chief", misreading(func(in *plan.Input) {
	metav1.SetMetaDataAnnotation(&in.Job.ObjectMeta, "tfjoblab.io/stall-grace", "1500ms")
	metav1.SetMetaDataAnnotation(&in.Job.ObjectMeta, "tfjoblab.io/stall-action", "Succeed")
}), "hung-chief-is-no-success")

var _ = mutant("every-worker-founds", misbuilding(func(pod *corev1.Pod) {
	for i, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == "TFJOBLAB_MEMBER_ROLE" {
			pod.Spec.Containers[0].Env[i].Value = "founder"
		}
	}
}), "elastic-version-mismatch")

var _ = mutant("deletes-leavers-at-once", forcingOption("leave-grace", "1ms"), "elastic-version-mismatch")

var _ = mutant("scaling-restarts-everyone", misacting(func(in plan.Input, out *plan.Result) {
	if len(all[*corev1.Pod](out.Delete)) > 0 {
		out.Delete = slices.DeleteFunc(out.Delete, is[*corev1.Pod])
		for _, pod := range in.Pods {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "scaling-spares-survivors")

var _ = mutant("ttl-blocks-suspension", misacting(func(in plan.Input, out *plan.Result) {
	if policy := in.Job.Spec.RunPolicy; policy.Suspend && policy.TTLSecondsAfterFinished != nil {
		out.Status = nil
	}
}), "suspend-with-ttl")

var _ = mutant("polls-finished-jobs", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Status.Finished() && in.PodGroup == nil {
		out.Events = append(out.Events, plan.Event{Type: corev1.EventTypeNormal, Reason: "JobTerminated", Message: "Deleting the PodGroup"})
		out.WakeAt = in.Now.Add(time.Second)
	}
}), "podgroup-churn-after-finish")
