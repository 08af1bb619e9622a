package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// updateReport renews the status that waits to be sent. As in a kubelet's status manager, only the latest is kept.
func (w *worker) updateReport() {
	if w.lost {
		return
	}
	// A kubelet that stops containers says nothing new until the final phase. Only of a deadline does it tell first.
	began := slices.ContainsFunc(w.containers, func(c *container) bool { return c.run != nil })
	interrupted := began && w.stage >= stopping && w.stage < final && (w.pod.DeletionTimestamp != nil || w.cause.reason != "")
	before, status := w.report, w.report
	if interrupted && w.cause.fails == w.causeTold {
		status.Conditions = slices.Clone(status.Conditions)
	} else {
		status, w.causeTold = w.status(), w.cause.fails
	}
	if before.Phase == "" {
		before = w.pod.Status
	}
	// An API server that does not track generations drops them, as the kubelet of its version leaves them out.
	status.ObservedGeneration = w.generation
	for i := range status.Conditions {
		c := &status.Conditions[i]
		c.ObservedGeneration, c.LastTransitionTime = w.generation, w.node.now()
		if old := findCondition(&before, c.Type); old != nil && old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
	}
	w.report = status
	if !w.rejected {
		w.known.Store(&status)
	}
}

// held reports that the kubelet's requests about this pod are being kept back.
func (w *worker) held() bool {
	n := w.node
	return ask(n, &n.heldStatus, w.pod) || (w.pod.DeletionTimestamp != nil && ask(n, &n.heldDeletion, w.pod))
}

// publish stores the report if it has changed since we last did.
func (w *worker) publish(ctx context.Context) error {
	if w.gone.Load() || w.report.Phase == "" || equality.Semantic.DeepEqual(w.report, w.published) || (!w.lost && w.held()) {
		return nil
	}
	pods := w.node.client.CoreV1().Pods(w.pod.Namespace)
	for {
		pod := w.pod.DeepCopy()
		pod.Status = merge(pod.Status, w.report)
		stored, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		if err == nil {
			w.pod, w.published = stored, w.report
			return nil
		}
		if apierrors.IsConflict(err) {
			stored, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
		}
		if apierrors.IsNotFound(err) || (err == nil && stored.UID != w.uid) {
			w.gone.Store(true)
			w.wake()
			return nil
		} else if err != nil {
			return fmt.Errorf("store its status: %w", err)
		}
		w.pod = stored
	}
}

// merge lays our part of a status over the stored one, which keeps what others have written.
func merge(stored, ours corev1.PodStatus) corev1.PodStatus {
	merged := *ours.DeepCopy()
	merged.QOSClass, merged.StartTime = stored.QOSClass, cmp.Or(stored.StartTime, ours.StartTime)
	merged.Conditions, merged.EphemeralContainerStatuses = slices.Clone(stored.Conditions), stored.EphemeralContainerStatuses
	for _, c := range ours.Conditions {
		setCondition(&merged, c)
	}
	return merged
}
