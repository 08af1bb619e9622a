package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// Drain asks the Eviction API, which marks the pod and deletes it. Later servers still take v1beta1, and 1.21 has no v1.
func (n *Node) Drain(ctx context.Context, pod *corev1.Pod) error {
	return n.client.CoreV1().Pods(pod.Namespace).EvictV1beta1(ctx, &policyv1beta1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
	})
}

// Preempt does what kube-scheduler does to a victim.
func (n *Node) Preempt(ctx context.Context, pod *corev1.Pod) error {
	message := pod.Spec.SchedulerName + ": preempting to accommodate a higher priority pod"
	return n.markAndDelete(ctx, pod, corev1.PodReasonPreemptionByScheduler, message)
}

// EvictByTaint does what the taint eviction controller does once a toleration has run out.
func (n *Node) EvictByTaint(ctx context.Context, pod *corev1.Pod) error {
	return n.markAndDelete(ctx, pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint")
}

func (n *Node) markAndDelete(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	if pod.Spec.NodeName == "" {
		return errors.New("it is on no node")
	}
	if err := n.changeStatus(ctx, pod, func(pod *corev1.Pod) { markDisrupted(pod, reason, message) }); err != nil {
		return err
	}
	return n.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
}

func markDisrupted(pod *corev1.Pod, reason, message string) {
	mark := condition(corev1.DisruptionTarget, true, reason, message)
	mark.ObservedGeneration, mark.LastTransitionTime = pod.Generation, metav1.Now()
	if old := findCondition(&pod.Status, mark.Type); old != nil && old.Status == mark.Status {
		mark.LastTransitionTime = old.LastTransitionTime
	}
	setCondition(&pod.Status, mark)
}

// changeStatus writes as a controller does, behind the kubelet's back.
func (n *Node) changeStatus(ctx context.Context, pod *corev1.Pod, change func(*corev1.Pod)) error {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	return retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: 10 * time.Millisecond}, func() error {
		stored, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		} else if stored.UID != pod.UID {
			return apierrors.NewNotFound(corev1.Resource("pods"), pod.Name)
		}
		change(stored)
		_, err = pods.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
		return err
	})
}

// DeleteMachine takes a pod's machine away, and then does what the garbage collector of pods does.
func (n *Node) DeleteMachine(ctx context.Context, pod *corev1.Pod) error {
	if !terminal(pod.Status.Phase) {
		if err := n.cutOff(ctx, pod, false); err != nil {
			return err
		}
	}
	if err := n.client.CoreV1().Nodes().Delete(ctx, n.ownMachine(pod), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	err := n.changeStatus(ctx, pod, func(pod *corev1.Pod) {
		if !terminal(pod.Status.Phase) {
			pod.Status.Phase, pod.Status.ObservedGeneration = corev1.PodFailed, pod.Generation
			markDisrupted(pod, "DeletionByPodGC", "PodGC: node no longer exists")
		}
	})
	if err != nil {
		return err
	}
	return n.deleteByForce(ctx, pod)
}

func (n *Node) deleteByForce(ctx context.Context, pod *corev1.Pod) error {
	return n.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

// Lose cuts a pod off, with its machine if it has one to itself. With unknown, its phase becomes Unknown as well.
func (n *Node) Lose(ctx context.Context, pod *corev1.Pod, unknown bool) error {
	if n.opts.LossDelay > 0 {
		if err := n.onLive(ctx, pod, (*worker).vanish); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(n.opts.LossDelay):
		}
	}
	if err := n.cutOff(ctx, pod, unknown); err != nil {
		return err
	}
	return n.markDown(ctx, pod, nodeUnknown, corev1.TaintNodeUnreachable)
}

func (n *Node) cutOff(ctx context.Context, pod *corev1.Pod, unknown bool) error {
	return n.command(ctx, pod, func(w *worker) error {
		// An end that was never reported is lost with the node.
		if terminal(w.published.Phase) {
			return errEnded
		} else if w.published.Phase == "" {
			return errNotYet
		}
		if err := n.noteLoss(ctx, w.pod, true); err != nil {
			return err
		}
		w.lose(unknown)
		return nil
	})
}

// MarkNotReady turns Ready off as the node controller does in a short outage. The kubelet does not notice.
func (n *Node) MarkNotReady(ctx context.Context, pod *corev1.Pod) error {
	err := n.command(ctx, pod, func(w *worker) error {
		if err := w.requireLive(); err != nil {
			return err
		}
		if ready := findCondition(&w.published, corev1.PodReady); ready == nil || ready.Status != corev1.ConditionTrue {
			return errNotYet
		}
		return nil
	})
	if err != nil {
		return err
	}
	return n.changeStatus(ctx, pod, func(pod *corev1.Pod) { markNotReady(&pod.Status) })
}

// Evict is a hard eviction, after which the kubelet fails to read how the containers ended.
func (n *Node) Evict(ctx context.Context, pod *corev1.Pod) error {
	return n.onLive(ctx, pod, func(w *worker) { w.stopUnread(lowOnMemory) })
}

// EvictForStorageUnread is the same for a pod that has passed its own limit.
func (n *Node) EvictForStorageUnread(ctx context.Context, pod *corev1.Pod) error {
	return n.onLive(ctx, pod, func(w *worker) { w.stopUnread(overStorage) })
}

func (w *worker) stopUnread(why cause) {
	w.stopFor(why, 0)
	for _, c := range w.containers {
		c.evicted = c.running()
	}
}

// EvictForPressure is a soft eviction, which allows the pod its grace period.
func (n *Node) EvictForPressure(ctx context.Context, pod *corev1.Pod) error {
	return n.onLive(ctx, pod, func(w *worker) { w.stopFor(lowOnMemory, w.gracePeriod()) })
}

// EvictForStorage is for a pod that has passed its own limit.
func (n *Node) EvictForStorage(ctx context.Context, pod *corev1.Pod) error {
	return n.onLive(ctx, pod, func(w *worker) { w.stopFor(overStorage, 0) })
}

// ShutDown is a graceful node shutdown.
func (n *Node) ShutDown(ctx context.Context, pod *corev1.Pod) error {
	if err := n.onLive(ctx, pod, func(w *worker) { w.stopFor(shuttingDown, w.gracePeriod()) }); err != nil {
		return err
	}
	return n.markDown(ctx, pod, nodeShuttingDown, corev1.TaintNodeNotReady)
}

func (n *Node) onLive(ctx context.Context, pod *corev1.Pod, act func(*worker)) error {
	return n.command(ctx, pod, func(w *worker) error {
		err := w.requireLive()
		if err == nil {
			act(w)
		}
		return err
	})
}

// With finds a pod by name and acts on it. verb words the error.
func (n *Node) With(ctx context.Context, verb, namespace, name string, act func(context.Context, *corev1.Pod) error) error {
	// The feed may still show a namesake, so the API server says which pod is meant.
	pod, err := n.client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = act(ctx, pod)
	}
	if err != nil {
		return fmt.Errorf("%s pod %s/%s: %w", verb, namespace, name, err)
	}
	return nil
}
