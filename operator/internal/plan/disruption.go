package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	s.own = !rejected(pod) && (pressed || reason == "Evicted" || reason == "DeadlineExceeded")
	s.byNode = s.own || rejected(pod) || slices.Contains(nodeReasons, reason) ||
		mark.Reason == corev1.PodReasonTerminationByKubelet || mark.Reason == "DeletionByPodGC" ||
		vanished(mainExit(pod)) && !initFailed(pod) ||
		// A pod that would be restarted after exit 0 cannot succeed by itself.
		pod.Status.Phase == corev1.PodSucceeded && restartsAfter(pod, 0)
	return s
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
