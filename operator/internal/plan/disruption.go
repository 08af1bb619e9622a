package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stop is what a pod shows of having been ended with no deletion: by its kubelet, or with its node.
type stop struct {
	byNode bool
	// own marks a stop that the pod may have caused itself, by what it used or how long it ran.
	own bool
	// at is when the kubelet began, by the clock that also dates the exits; zero if unknown.
	at time.Time
}

// Reasons that a kubelet gives a pod which it ends for no fault of the pod's.
var nodeReasons = []string{"Terminated", "Shutdown", "NodeShutdown", "Preempting"}

// stopOf reads the condition as well as the reason, which a kubelet drops if the containers exit 0.
func stopOf(pod *corev1.Pod) (s stop) {
	if !over(pod) && mainExit(pod) == nil {
		return stop{}
	}
	reason, mark := pod.Status.Reason, disruptionTarget(pod)
	if mark.Reason == corev1.PodReasonTerminationByKubelet {
		s.at = mark.LastTransitionTime.Time
	}
	pressed := strings.HasPrefix(mark.Message, "The node was low on resource") || strings.HasPrefix(mark.Message, "The node had condition")
	s.own = !rejected(pod) && (pressed || mark.Message == killedMessage || reason == "Evicted" || reason == "DeadlineExceeded")
	s.byNode = s.own || rejected(pod) || slices.Contains(nodeReasons, reason) ||
		mark.Reason == corev1.PodReasonTerminationByKubelet || mark.Reason == "DeletionByPodGC" ||
		vanished(mainExit(pod)) && !initFailed(pod) || wentDownWithHost(pod) ||
		// A pod that would be restarted after exit 0 cannot succeed by itself.
		pod.Status.Phase == corev1.PodSucceeded && restartsAfter(pod, 0)
	return s
}

// wentDownWithHost reports an exit that only a new kubelet told of, after the control plane had missed the old one.
// A host that shuts down sends SIGTERM to everything, and the kubelet that starts with it again keeps the date on Ready.
func wentDownWithHost(pod *corev1.Pod) bool {
	exit, ready, containers := mainExit(pod), podCondition(pod, corev1.PodReady), podCondition(pod, corev1.ContainersReady)
	missedAt := ready.LastTransitionTime.Time
	return exit != nil && ready.Status == corev1.ConditionFalse && containers.Status == corev1.ConditionFalse &&
		!exit.FinishedAt.IsZero() && exit.FinishedAt.Time.Before(missedAt) && containers.LastTransitionTime.Sub(missedAt) > time.Second
}

const killedMessage = "The kubelet stopped tensorflow, as it does for a storage limit or a failed probe, so exit code 0 is no success."

// withKill gives the mark of an eviction to a pod that exited 0 when its kubelet stopped it, and of which only an event says so.
// It waits for the last phase, which may bring marks that tell more. All the times are by the node's clock.
func withKill(pod *corev1.Pod, killedAt time.Time) *corev1.Pod {
	exit := mainExit(pod)
	if !over(pod) || deleting(pod) || exit == nil || exit.ExitCode != 0 || disrupted(pod) {
		return pod
	}
	if !killedAt.After(exit.StartedAt.Time) || killedAt.After(exit.FinishedAt.Time) {
		return pod
	}
	marked := *pod
	marked.Status.Conditions = slices.Concat([]corev1.PodCondition{{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(killedAt),
		Reason: corev1.PodReasonTerminationByKubelet, Message: killedMessage,
	}}, pod.Status.Conditions)
	return &marked
}

// rejected reports a pod that its kubelet has turned away.
func rejected(pod *corev1.Pod) bool {
	reason := pod.Status.Reason
	return strings.HasPrefix(pod.Status.Message, "Pod was rejected") || strings.HasPrefix(reason, "OutOf") ||
		reason == "NodeAffinity" || reason == "UnexpectedAdmissionError"
}

// mayPrecede reports whether the kubelet could have caused an exit, which it can report before its own marks.
func (s stop) mayPrecede(exit *corev1.ContainerStateTerminated) bool {
	return !s.at.IsZero() && exit != nil && !vanished(exit) && !exit.FinishedAt.Time.Before(s.at)
}

// disrupted reports a pod that has ended, and that the cluster has stopped or was about to.
func disrupted(pod *corev1.Pod) bool {
	return stopOf(pod).byNode || disruptionTarget(pod).Type != "" && (over(pod) || deleting(pod) || mainExit(pod) != nil)
}

// disruptionTarget returns the zero value unless the condition is True.
func disruptionTarget(pod *corev1.Pod) corev1.PodCondition {
	if c := podCondition(pod, corev1.DisruptionTarget); c.Status == corev1.ConditionTrue {
		return c
	}
	return corev1.PodCondition{}
}

// vanished reports the exit that a kubelet or a runtime makes up for a container that is no longer there, as after a reboot.
func vanished(exit *corev1.ContainerStateTerminated) bool {
	return exit != nil && (exit.Reason == "ContainerStatusUnknown" || exit.Reason == "Unknown")
}

func initFailed(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0 && !vanished(c.State.Terminated)
	})
}

// reportedBeforeDeletion reports a status that the kubelet wrote before it knew of the deletion, which raises the
// pod's generation. Only the first generation proves that, since an edit after the deletion raises it too.
//
// No time can: the node has a clock of its own, and its last DELETE moves deletionTimestamp past the exit.
func reportedBeforeDeletion(pod *corev1.Pod) bool { return pod.Status.ObservedGeneration == 1 }
