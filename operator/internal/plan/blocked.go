package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// slowStart is how long a pod may take to be scheduled, and then to start, before that is reported.
const slowStart = 5 * time.Minute

// reportBlocked shows why a pod does not start.
func reportBlocked(v *view, d *draft, all replicas) {
	cause := d.obstacle
	if v.Refusal != nil && len(d.Create) > 0 {
		d.note(v1.Blocked, *v.Refusal) // the failed request has had its own event
		return
	}
	if cause != nil && cause.Reason == reasonGangPending {
		if all.some(inState(absent)) {
			d.note(v1.Blocked, *cause)
			return
		}
		cause = nil
	}

	old := d.status.Condition(v1.Blocked)
	for _, r := range all.where(inState(pending, running)) {
		trouble := podTrouble(v, r.pod)
		if trouble == nil {
			continue
		}
		// The wording changes with every attempt, which is no news.
		if old != nil && sameTrouble(old.Reason, trouble.Reason) && strings.HasPrefix(old.Message, "Error pod "+r.pod.Name+":") {
			return
		}
		if cause == nil {
			cause = trouble
		}
	}
	if cause == nil {
		d.remove(v1.Blocked)
	} else {
		d.alert(v1.Blocked, *cause)
	}
}

func podTrouble(v *view, pod *corev1.Pod) *Cause {
	trouble := func(reason, format string, args ...any) *Cause {
		return &Cause{reason, "Error pod " + pod.Name + ": " + fmt.Sprintf(format, args...)}
	}
	scheduled := podCondition(pod, corev1.PodScheduled)
	if unschedulable(pod) {
		return trouble(scheduled.Reason, "%s: %s", scheduled.Reason, scheduled.Message)
	}
	if c := startError(pod); c != nil {
		return trouble(reasonWord(c.State.Waiting.Reason), "container %s: %s: %s", c.Name, c.State.Waiting.Reason, c.State.Waiting.Message)
	}

	since, patience := pod.CreationTimestamp.Time, min(slowStart, v.spec.IdleGrace)
	if scheduled.Status == corev1.ConditionTrue {
		since = scheduled.LastTransitionTime.Time
	}
	if pod.Status.Phase != corev1.PodPending || mainBegun(pod) || !v.graceOver(since, patience) {
		return nil
	}
	// Init containers start in order, so the last that runs is the one that is waited for.
	for _, c := range slices.Backward(pod.Status.InitContainerStatuses) {
		if c.State.Running != nil {
			return trouble("PodInitializing", "init container %s still runs %s after the pod was scheduled.", c.Name, patience)
		}
	}
	switch {
	case scheduled.Status == corev1.ConditionTrue || pod.Spec.NodeName != "":
		// A kubelet that cannot mount a volume or set up the network says so only in events.
		return trouble("ContainerCreating", "%s does not run %s after the pod was scheduled. "+
			"Its events say whether a volume, a device, the network or an image holds it up.", v1.ContainerName, patience)
	case len(pod.Spec.SchedulingGates) > 0:
		gate := pod.Spec.SchedulingGates[0].Name
		return trouble(corev1.PodReasonSchedulingGated, "it still has the scheduling gate %s after %s.", gate, patience)
	case len(pod.Spec.ResourceClaims) > 0:
		claim := pod.Spec.ResourceClaims[0].Name
		return trouble("NotScheduled", "it has no node after %s. Check that its resource claim %s exists.", patience, claim)
	}
	return trouble("NotScheduled", "scheduler %s has given it no node after %s%s.",
		pod.Spec.SchedulerName, patience, quote(scheduled.Message))
}

var healthyWaits = []string{"", "ContainerCreating", "PodInitializing", "RestartingAllContainers"}

// startError returns a container that waits for a reason which a healthy pod does not have.
func startError(pod *corev1.Pod) *corev1.ContainerStatus {
	for c := range containerStatuses(pod) {
		if w := c.State.Waiting; w != nil && !slices.Contains(healthyWaits, w.Reason) {
			return c
		}
	}
	return nil
}

func unschedulable(pod *corev1.Pod) bool {
	c := podCondition(pod, corev1.PodScheduled)
	return c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
}

// reasonWord guards against runtimes that put a sentence where a reason belongs.
func reasonWord(reason string) string {
	if len(reason) > 64 || strings.ContainsFunc(reason, func(c rune) bool { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') }) {
		return "ContainerWaiting"
	}
	return reason
}

func sameTrouble(a, b string) bool {
	pulling := []string{"ErrImagePull", "ImagePullBackOff"}
	return a == b || slices.Contains(pulling, a) && slices.Contains(pulling, b)
}
