package node

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// A kubelet gives this long between SIGTERM and SIGKILL even to a pod that is deleted by force.
	minimumGrace  = 2 * time.Second
	reasonEvicted = "Evicted"
)

// noticeEnd looks for reasons from outside to stop the pod.
func (w *worker) noticeEnd() {
	switch deadline := w.pod.Spec.ActiveDeadlineSeconds; {
	case w.gone.Load():
		w.stop(0)
	case w.pod.DeletionTimestamp != nil:
		w.stop(w.gracePeriod())
	case deadline != nil && w.stage < stopping && w.due(w.arrived.Add(seconds(*deadline))):
		w.fail("DeadlineExceeded", "Pod was active on the node longer than the specified deadline", w.gracePeriod())
	}
}

// complete reports that no container but the sidecars will ever run again.
func (w *worker) complete() bool {
	for _, c := range w.containers {
		over := c.exited() && !c.restarts(w.pod)
		if c.role == initializer && over && !c.succeeded() {
			return true
		}
		if c.role == regular && !over {
			return false
		}
	}
	return true
}

func (w *worker) gracePeriod() time.Duration {
	return seconds(ptr.Deref(w.pod.DeletionGracePeriodSeconds, ptr.Deref(w.pod.Spec.TerminationGracePeriodSeconds, 0)))
}

// seconds saturates, since a manifest may hold any 64-bit number.
func seconds(n int64) time.Duration { return time.Duration(min(n, 1<<32)) * time.Second }

// stop begins termination. A later call can only shorten it.
func (w *worker) stop(grace time.Duration) {
	w.stage = max(w.stage, stopping)
	if at := time.Now().Add(max(grace, minimumGrace)); w.killAt.IsZero() || at.Before(w.killAt) {
		w.killAt = at
	}
}

func (w *worker) fail(reason, message string, grace time.Duration) {
	w.reason, w.message = reason, message
	w.stop(grace)
}

// stopContainers stops the sidecars last, in reverse order, and reports whether all have ended.
func (w *worker) stopContainers() bool {
	alive := slices.DeleteFunc(slices.Clone(w.containers), func(c *container) bool { return !c.running() })
	if len(alive) == 0 {
		w.stage = stopped
		return true
	}
	if w.due(w.killAt) {
		w.killAll()
		return false
	}
	next := slices.DeleteFunc(slices.Clone(alive), func(c *container) bool { return c.role == sidecar })
	if len(next) == 0 {
		next = alive[len(alive)-1:]
	}
	for _, c := range next {
		c.run.signal(syscall.SIGTERM)
	}
	// Without processes a signal takes effect at once.
	return w.node.opts.NoProcesses
}

// lose freezes the status as the node controller leaves it when a node stops answering.
func (w *worker) lose(unknown bool) {
	if w.lost == nil {
		w.lost = w.published.DeepCopy()
	}
	for i, c := range w.lost.Conditions {
		if c.Type == corev1.PodReady {
			w.lost.Conditions[i] = corev1.PodCondition{Type: c.Type, Status: corev1.ConditionFalse}
		}
	}
	if unknown {
		w.lost.Phase, w.lost.Reason = corev1.PodUnknown, "NodeLost"
		w.lost.Message = fmt.Sprintf("Node %s which was running pod %s is unresponsive", w.pod.Spec.NodeName, w.pod.Name)
	}
	w.stop(0)
	w.killAll()
}

func (w *worker) deletionHeld() bool {
	return w.pod.DeletionTimestamp != nil && w.node.matches(&w.node.heldDeletion, w.pod)
}

// confirmDeletion removes a deleted pod, once its final status is stored.
func (w *worker) confirmDeletion(ctx context.Context) error {
	ended := w.published.Phase == corev1.PodSucceeded || w.published.Phase == corev1.PodFailed
	if !ended || w.pod.DeletionTimestamp == nil || w.confirmed || w.gone.Load() || w.deletionHeld() {
		return nil
	}
	err := w.node.client.CoreV1().Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(w.uid)),
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("confirm its deletion: %w", err)
	}
	w.confirmed = true
	return nil
}
