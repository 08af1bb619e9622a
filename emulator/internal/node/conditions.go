package node

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// conditions returns the conditions that a kubelet owns, without their times.
func (w *worker) conditions(status corev1.PodStatus) []corev1.PodCondition {
	statuses := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	var unready, incomplete []string
	for _, c := range w.containers {
		ready := slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.name && s.Ready })
		if c.role != initializer && !ready {
			unready = append(unready, c.name)
		}
		if (c.role == initializer && !ready) || (c.role == sidecar && !c.running()) {
			incomplete = append(incomplete, c.name)
		}
	}

	initialized := condition(corev1.PodInitialized, true, "", "")
	if !w.initialized() && !slices.ContainsFunc(w.containers, func(c *container) bool { return c.role == regular && c.removed }) {
		initialized = condition(corev1.PodInitialized, false, "ContainersNotInitialized",
			fmt.Sprintf("containers with incomplete status: %s", incomplete))
	}
	containersReady := condition(corev1.ContainersReady, true, "", "")
	switch {
	case w.stage >= stopped && w.outcome() == corev1.PodSucceeded:
		initialized.Reason = "PodCompleted"
		containersReady = condition(corev1.ContainersReady, false, "PodCompleted", "")
	case w.cause.fails, w.stage == final && w.cause.reason != "",
		w.stage >= stopped && (w.complete() || !w.pending()): // not a pod that was deleted before it began
		containersReady = condition(corev1.ContainersReady, false, "PodFailed", "")
	case len(unready) > 0:
		containersReady = condition(corev1.ContainersReady, false, "ContainersNotReady",
			fmt.Sprintf("containers with unready status: %s", unready))
	}
	ready := containersReady
	ready.Type = corev1.PodReady
	if gate := shutGate(w.pod); gate != "" && ready.Status == corev1.ConditionTrue {
		ready = condition(corev1.PodReady, false, "ReadinessGatesNotReady", fmt.Sprintf("readiness gate %q is not True", gate))
	}

	conditions := []corev1.PodCondition{
		condition(corev1.PodReadyToStartContainers, w.hadSandbox() && w.stage < final, "", ""),
		initialized, ready, containersReady,
		condition(corev1.PodScheduled, true, "", ""),
	}
	conditions = append(conditions, w.restartCondition(status.Phase)...)
	if w.cause.disrupts && w.stage == final {
		conditions = append(conditions, condition(corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet, w.cause.message))
	}
	return conditions
}

func condition(kind corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	return corev1.PodCondition{Type: kind, Status: status, Reason: reason, Message: message}
}

// setCondition replaces the condition of that type, or adds it.
func setCondition(status *corev1.PodStatus, c corev1.PodCondition) {
	if old := findCondition(status, c.Type); old != nil {
		*old = c
	} else {
		status.Conditions = append(status.Conditions, c)
	}
}

func findCondition(status *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return &status.Conditions[i]
	}
	return nil
}

// markNotReady is all that the node controller does to the pods of a node that stops answering.
func markNotReady(status *corev1.PodStatus) {
	if ready := findCondition(status, corev1.PodReady); ready != nil && ready.Status == corev1.ConditionTrue {
		ready.Status, ready.LastTransitionTime = corev1.ConditionFalse, metav1.Now()
	}
}

func shutGate(pod *corev1.Pod) corev1.PodConditionType {
	for _, gate := range pod.Spec.ReadinessGates {
		if c := findCondition(&pod.Status, gate.ConditionType); c == nil || c.Status != corev1.ConditionTrue {
			return gate.ConditionType
		}
	}
	return ""
}
