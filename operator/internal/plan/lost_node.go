package plan

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	// recheckNode is how often a node is looked at again while one of its pods looks silent. Nodes are not watched.
	recheckNode = time.Minute
	// A kubelet reports a pod's last phase within usualEnd of the last exit, and is given up on after latestEnd.
	usualEnd, latestEnd = 10 * time.Second, 5 * time.Minute
)

// Silent reads the marks that the control plane leaves on a pod whose kubelet does not report.
// They can stay after a short outage: https://github.com/kubernetes/kubernetes/issues/82346
func Silent(pod *corev1.Pod) bool {
	if over(pod) {
		return false
	}
	// A kubelet never reports ready containers in an unready pod, unless a readiness gate is shut.
	shut := func(gate corev1.PodReadinessGate) bool {
		return podCondition(pod, gate.ConditionType).Status != corev1.ConditionTrue
	}
	return unknown(pod) || podCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse &&
		podCondition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue && !slices.ContainsFunc(pod.Spec.ReadinessGates, shut)
}

func unknown(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodUnknown || pod.Status.Reason == "NodeLost"
}

// silent is Silent, unless the node is known to be well.
func silent(v *view, pod *corev1.Pod) bool {
	if !Silent(pod) {
		return false
	}
	if !unknown(pod) && v.Nodes[pod.Spec.NodeName].Ready {
		v.reached(v.Now.Add(min(recheckNode, v.spec.LostNodeGrace+usualEnd)))
		return false
	}
	return true
}

func silentWithoutDate(v *view, pod *corev1.Pod) bool {
	ready := podCondition(pod, corev1.PodReady)
	return silent(v, pod) && (ready.Status == corev1.ConditionTrue || ready.LastTransitionTime.IsZero())
}

// endOverdue reports a pod whose containers have all ended and whose last phase is late. Only that phase
// comes with the marks of a shutdown, so without it the exit proves nothing.
func endOverdue(v *view, pod *corev1.Pod) bool {
	exit := mainExit(pod)
	return exit != nil && !over(pod) && !deleting(pod) && !sidecarRuns(pod) &&
		(exit.FinishedAt.After(v.Now.Add(usualEnd)) || v.reached(exit.FinishedAt.Add(usualEnd)))
}

// lost reports a pod that its node has said nothing of for too long.
func lost(v *view, l ledger, pod *corev1.Pod) bool {
	since, unheard := l.Unheard[shortUID(pod)]
	switch {
	case endOverdue(v, pod):
		return unheard && v.reached(since.plus(latestEnd))
	case silentWithoutDate(v, pod):
		return unheard && v.reached(since.plus(v.spec.LostNodeGrace))
	case !silent(v, pod):
		return false
	}
	node, read := v.Nodes[pod.Spec.NodeName]
	if !read && !unknown(pod) && !deleting(pod) && taintPatience(&pod.Spec) <= v.spec.LostNodeGrace {
		return false // If the node is really gone, Kubernetes will say so by deleting the pod.
	}
	start := podCondition(pod, corev1.PodReady).LastTransitionTime.Time
	if node.Since.After(start) && !unknown(pod) {
		start = node.Since
	}
	return v.graceOver(start, v.spec.LostNodeGrace)
}

func tolerationOf(pod *corev1.PodSpec, taint string) *corev1.Toleration {
	for i, t := range pod.Tolerations {
		if (t.Key == taint || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "") {
			return &pod.Tolerations[i]
		}
	}
	return nil
}

// taintPatience is how long Kubernetes leaves a pod on a node that it cannot reach.
func taintPatience(pod *corev1.PodSpec) time.Duration {
	switch t := tolerationOf(pod, corev1.TaintNodeUnreachable); {
	case t == nil:
		return 0
	case t.TolerationSeconds == nil:
		return math.MaxInt64
	default:
		return time.Duration(min(*t.TolerationSeconds, math.MaxInt32)) * time.Second
	}
}

// outwaitTaints keeps Kubernetes from evicting a pod before a grace period that is longer than its own default.
func outwaitTaints(pod *corev1.PodSpec, grace time.Duration) {
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if grace > v1.DefaultLostNodeGrace && tolerationOf(pod, taint) == nil {
			pod.Tolerations = append(pod.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute,
				TolerationSeconds: new(int64(grace / time.Second)),
			})
		}
	}
}
