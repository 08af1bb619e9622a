package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// nodeLost reads the marks that the control plane leaves on a pod whose kubelet is silent.
func nodeLost(pod *corev1.Pod) bool {
	if over(pod) {
		return false
	}
	if pod.Status.Phase == corev1.PodUnknown || pod.Status.Reason == "NodeLost" {
		return true
	}
	// A kubelet never reports ready containers in an unready pod, unless a readiness gate is shut.
	return len(pod.Spec.ReadinessGates) == 0 &&
		podCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse &&
		podCondition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
}

// lostWithoutDate reports a lost pod that does not say since when.
func lostWithoutDate(pod *corev1.Pod) bool {
	ready := podCondition(pod, corev1.PodReady)
	return nodeLost(pod) && (ready.Status == corev1.ConditionTrue || ready.LastTransitionTime.IsZero())
}

func lostTooLong(v *view, d *draft, pod *corev1.Pod) bool {
	if lostWithoutDate(pod) {
		return d.reached(d.ledger.UnknownSince.plus(v.spec.LostNodeGrace))
	}
	return nodeLost(pod) && d.graceOver(podCondition(pod, corev1.PodReady).LastTransitionTime.Time, v.spec.LostNodeGrace)
}

// evict removes a pod, by force if no kubelet will confirm it. It reports whether even force has failed.
func evict(v *view, d *draft, pod *corev1.Pod) (stuck bool) {
	if deleting(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
		held := slices.ContainsFunc(pod.Finalizers, func(f string) bool { return f != v1.ResultFinalizer })
		return held && d.graceOver(pod.DeletionTimestamp.Time, 2*v.spec.TerminatingGrace)
	}
	if !lostTooLong(v, d, pod) && (!deleting(pod) || !d.reached(pod.DeletionTimestamp.Add(v.spec.TerminatingGrace))) {
		d.delete(pod)
	} else if len(d.ForceDelete) < batchSize {
		d.ForceDelete = append(d.ForceDelete, pod)
	}
	return false
}
