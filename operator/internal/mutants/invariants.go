package main

import (
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func withoutVerdict(in plan.Input) plan.Input {
	in.Job = in.Job.DeepCopy()
	in.Job.Status.Conditions = slices.DeleteFunc(in.Job.Status.Conditions, func(c v1.Condition) bool {
		return c.Type == v1.Succeeded || c.Type == v1.Failed
	})
	return in
}

func trueNow(in plan.Input, t v1.ConditionType) v1.Condition {
	now := metav1.NewTime(in.Now)
	return v1.Condition{Type: t, Status: corev1.ConditionTrue, Reason: "TFJob" + string(t), LastUpdateTime: now, LastTransitionTime: now}
}

var _ = mutant("fails-only-while-a-failed-pod-exists", misreading(func(in *plan.Input) {
	if in.Job.Status.Is(v1.Failed) && !somePodIs(*in, corev1.PodFailed) {
		*in = withoutVerdict(*in)
	}
}), "verdict-never-revoked")

var _ = mutant("gives-both-verdicts", misacting(func(in plan.Input, out *plan.Result) {
	if out.Status == nil || !out.Status.Finished() || !somePodIs(in, corev1.PodFailed) {
		return
	}
	for _, verdict := range []v1.ConditionType{v1.Succeeded, v1.Failed} {
		if !out.Status.Is(verdict) {
			out.Status.Conditions = append(out.Status.Conditions, trueNow(in, verdict))
		}
	}
}), "single-verdict")

// unseenPods returns the pods that the operator made a while ago, and that its cache has yet to show on a node.
func unseenPods(in plan.Input, out *plan.Result) (unseen []*corev1.Pod) {
	for _, pod := range in.Pods {
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
			continue
		}
		if due := pod.CreationTimestamp.Add(1500 * time.Millisecond); in.Now.Before(due) {
			out.WakeAt = due
		} else {
			unseen = append(unseen, pod)
		}
	}
	return unseen
}

var _ = mutant("makes-unseen-pods-again", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range unseenPods(in, out) {
		name := pod.Name + "-again"
		if roleOf(in, pod) != "" && !slices.ContainsFunc(in.Pods, func(p *corev1.Pod) bool { return p.Name == name }) {
			out.Create = append(out.Create, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: pod.Namespace, Name: name, Labels: pod.Labels, OwnerReferences: pod.OwnerReferences,
				},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "tensorflow", Image: "localhost/faketf:latest"}}},
			})
		}
	}
}), "one-live-pod-per-replica")

var _ = mutant("refills-finished-jobs", planning(func(in plan.Input, real plan.Func) plan.Result {
	out := real(in)
	if in.Job.Status.Finished() {
		in.Job.Status = v1.Status{}
		in.Pods = slices.DeleteFunc(slices.Clone(in.Pods), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
		out.Create = slices.DeleteFunc(real(in).Create, func(child plan.Object) bool { return roleOf(in, child).Leads() })
	}
	return out
}), "nothing-created-after-verdict")

var _ = mutant("starts-jobs-submitted-suspended", misreading(func(in *plan.Input) {
	in.Job.Spec.RunPolicy.Suspend = in.Job.Spec.RunPolicy.Suspend && in.Job.Generation > 1
}), "nothing-created-while-suspended")

var _ = mutant("overlooks-the-deletion-timestamp", misreading(func(in *plan.Input) {
	in.Job.DeletionTimestamp = nil
}), "nothing-created-while-deleting")

var _ = mutant("cleans-up-by-label", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if in.Job.Status.Finished() && !metav1.IsControlledBy(pod, in.Job) && pod.DeletionTimestamp == nil && len(out.Delete) == 0 {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "foreign-objects-untouched")

var _ = mutant("counts-finished-pods-as-active", misacting(func(_ plan.Input, out *plan.Result) {
	if out.Status != nil {
		for role, counts := range out.Status.ReplicaStatuses {
			counts.Active += counts.Succeeded
			out.Status.ReplicaStatuses[role] = counts
		}
	}
}), "counts-match-pods")

var _ = mutant("lists-created-last", misacting(func(_ plan.Input, out *plan.Result) {
	if out.Status != nil && out.Status.Finished() && out.Status.Conditions[0].Type == v1.Created {
		out.Status.Conditions = append(out.Status.Conditions[1:], out.Status.Conditions[0])
	}
}), "lifecycle-condition-last")

var _ = mutant("rewrites-finished-jobs-for-ever", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Status.Finished() && out.Status == nil {
		out.Status, out.WakeAt = &in.Job.Status, in.Now.Add(250*time.Millisecond)
	}
}), "quiet-once-settled", "finished-jobs-slow-new-ones")

// The controller recovers from a panic, so this ends as one would that does not.
var _ = mutant("dies-of-a-job-without-workers", misreading(func(in *plan.Input) {
	if _, ok := in.Job.Spec.ReplicaSpecs["Worker"]; !ok {
		os.Exit(2)
	}
}), "operator-never-crashes")
