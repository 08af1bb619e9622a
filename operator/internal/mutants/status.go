package main

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// misreporting changes each status that is about to be stored.
func misreporting(change func(plan.Input, *v1.Status)) app.Hooks {
	return misacting(func(in plan.Input, out *plan.Result) {
		if out.Status != nil {
			change(in, out.Status)
		}
	})
}

var _ = mutant("moves-the-start-time", misreporting(func(in plan.Input, status *v1.Status) {
	status.StartTime = &metav1.Time{Time: in.Now}
}), "status-follows-pods")

var _ = mutant("reports-no-counts", misreporting(func(_ plan.Input, status *v1.Status) {
	clear(status.ReplicaStatuses)
}), "status-follows-pods", "columns-show-progress")

var _ = mutant("takes-pending-for-running", misreading(func(in *plan.Input) {
	showPodsAs(in, corev1.PodPending, corev1.PodStatus{Phase: corev1.PodRunning})
}), "pending-counted-as-active")

var _ = mutant("recounts-after-the-clean-up", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Status.Finished() && len(in.Pods) == 0 && len(in.Job.Status.ReplicaStatuses) > 0 {
		out.Status = &in.Job.Status
		clear(out.Status.ReplicaStatuses)
	}
}), "replica-counts-wiped-at-finish")

var _ = mutant("failure-has-no-completion-time", misreporting(func(_ plan.Input, status *v1.Status) {
	if status.Is(v1.Failed) {
		status.CompletionTime = nil
	}
}), "completion-time-missing")

var _ = mutant("moves-the-completion-time", misreading(func(in *plan.Input) {
	in.Job.Status.CompletionTime = nil
}), "completion-time-missing")

var _ = mutant("never-says-created", misreporting(func(_ plan.Input, status *v1.Status) {
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c v1.Condition) bool { return c.Type == v1.Created })
}), "created-condition-missing")

var _ = mutant("restamps-conditions", misreporting(func(in plan.Input, status *v1.Status) {
	for i := range status.Conditions {
		status.Conditions[i].LastTransitionTime = metav1.NewTime(in.Now)
	}
}), "transition-time-churn")

var _ = mutant("says-running-after-the-verdict", misreporting(func(in plan.Input, status *v1.Status) {
	if now := metav1.NewTime(in.Now); status.Finished() && status.Condition(v1.Running) == nil {
		status.Conditions = append(status.Conditions, v1.Condition{
			Type: v1.Running, Status: corev1.ConditionTrue, LastUpdateTime: now, LastTransitionTime: now,
		})
	}
}), "terminal-state-not-last")

var _ = mutant("hides-why-pods-wait", misreading(func(in *plan.Input) {
	showPodsAs(in, corev1.PodPending, corev1.PodStatus{Phase: corev1.PodPending})
}), "pod-start-errors-invisible", "start-error-in-status")

var _ = mutant("explains-only-the-first-container", misreadingPods(func(pod *corev1.Pod) {
	if len(pod.Status.ContainerStatuses) > 1 {
		pod.Status.ContainerStatuses = pod.Status.ContainerStatuses[:1]
	}
}), "pod-start-errors-invisible")

var _ = mutant("success-keeps-the-counts", misreporting(func(in plan.Input, status *v1.Status) {
	if status.Is(v1.Succeeded) {
		status.ReplicaStatuses = in.Job.Status.ReplicaStatuses
	}
}), "succeeded-job-keeps-active-counts", "stopped-workers-not-counted")

var _ = mutant(amending("prints-no-columns", inCRD("remove", "/spec/versions/0/additionalPrinterColumns", nil)), app.Hooks{},
	"no-state-column")

var _ = mutant("exports-no-count-of-failures", misreading(func(*plan.Input) {
	// A registry knows a collector by its name and its constant labels.
	metrics.Registry.Unregister(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "training_operator_jobs_failed_total", ConstLabels: prometheus.Labels{"framework": "tensorflow"},
	}, []string{"job_namespace"}))
}), "job-counters-missing", "job-counters-wrong")
