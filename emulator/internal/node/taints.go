package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

// SetTolerationSecond sets how long one of a pod's tolerationSeconds lasts; 0 restores the second.
func (n *Node) SetTolerationSecond(length time.Duration) {
	n.tolerationSecond.Store(int64(length))
	n.wakeAll()
}

// toleration returns the first of a pod's that matches, or nil.
func toleration(pod *corev1.Pod, taint corev1.Taint) *corev1.Toleration {
	for _, t := range pod.Spec.Tolerations {
		if t.ToleratesTaint(klog.Logger{}, &taint, true) {
			return &t
		}
	}
	return nil
}

// repels says why the shared machine takes no such pod. It stands for those that are added, too.
func (n *Node) repels(pod *corev1.Pod) string {
	machine, ok := n.machines.Get("", n.opts.Name)
	if !ok {
		return ""
	}
	return refusal(machine, pod)
}

func refusal(machine *corev1.Node, pod *corev1.Pod) string {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if machine.Spec.Unschedulable && toleration(pod, cordon) == nil {
		return "node(s) were unschedulable."
	}
	for _, taint := range machine.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && toleration(pod, taint) == nil {
			return fmt.Sprintf("node(s) had untolerated taint {%s: %s}.", taint.Key, taint.Value)
		}
	}
	return ""
}

// stayLimit returns the seconds for which a pod may stay among these taints, if there is a limit.
func stayLimit(pod *corev1.Pod, taints []corev1.Taint) (limit int64, limited bool) {
	var limits []int64
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		if t := toleration(pod, taint); t == nil {
			return 0, true
		} else if t.TolerationSeconds != nil {
			limits = append(limits, max(0, *t.TolerationSeconds))
		}
	}
	if len(limits) == 0 {
		return 0, false
	}
	return slices.Min(limits), true
}

// enforceTaints is the taint eviction controller. It needs no kubelet, and spares no finished pod.
func (w *worker) enforceTaints(ctx context.Context) error {
	machine, ok := w.node.machines.Get("", w.pod.Spec.NodeName)
	if !ok || w.taintEvicted || w.pod.DeletionTimestamp != nil || w.gone.Load() {
		return nil
	}
	limit, limited := stayLimit(w.pod, machine.Spec.Taints)
	if !limited {
		w.tainted = time.Time{}
		return nil
	}
	if w.tainted.IsZero() {
		w.tainted = time.Now()
	}
	second := cmp.Or(time.Duration(w.node.tolerationSecond.Load()), time.Second)
	if !w.due(w.tainted.Add(time.Duration(min(limit, 1<<62/int64(second))) * second)) {
		return nil
	}
	if err := w.node.EvictByTaint(ctx, w.pod); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("evict it by taint: %w", err)
	}
	w.taintEvicted = true
	return nil
}
