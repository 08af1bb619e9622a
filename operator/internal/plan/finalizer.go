package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// resultAwaited reports a pod that could still end with a result that the job needs.
// Any other pod has had its say in this pass.
func resultAwaited(v *view, d *draft, pod *corev1.Pod) bool {
	if !v.owns(pod) || d.status.Finished() || !v.spec.ProtectResults && v.valid() {
		return false
	}
	return !deleting(pod) && pod.Status.Phase != corev1.PodSucceeded
}

// confirmed reports a deletion that waits for nothing but finalizers.
func confirmed(pod *corev1.Pod) bool {
	return deleting(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0
}

// pinned reports a pod that another party's finalizer has kept for too long.
func pinned(v *view, pod *corev1.Pod) bool {
	return confirmed(pod) && slices.ContainsFunc(pod.Finalizers, func(f string) bool { return f != v1.ResultFinalizer }) &&
		v.graceOver(pod.DeletionTimestamp.Time, 2*v.spec.TerminatingGrace)
}

// releaseFinalizers takes our finalizer off the pods that need not be kept, those of a deleted job included.
func releaseFinalizers(pods []*corev1.Pod, keep func(*corev1.Pod) bool) []Update {
	var updates []Update
	for _, pod := range pods {
		if at := slices.Index(pod.Finalizers, v1.ResultFinalizer); at >= 0 && !keep(pod) && len(updates) < batchSize {
			released := pod.DeepCopy()
			released.Finalizers = slices.Delete(released.Finalizers, at, at+1)
			updates = append(updates, Update{pod, released})
		}
	}
	return updates
}
