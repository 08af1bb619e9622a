package record

import (
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// ForeignAnnotation marks what a spec made itself.
const ForeignAnnotation = "tfjoblab.io/made-by-suite"

// Summarize keeps what the history needs of an object.
func Summarize(kind history.Kind, change history.Change, object client.Object) history.Object {
	summary := history.Object{
		Change: change, Kind: kind, Name: object.GetName(), UID: string(object.GetUID()),
		Revision: Revision(object.GetResourceVersion()),
		Deleting: object.GetDeletionTimestamp() != nil,
		Foreign:  object.GetAnnotations()[ForeignAnnotation] != "",
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		summary.Owner = string(owner.UID)
	}
	switch typed := object.(type) {
	case *corev1.Pod:
		summary.Pod = Pod(typed)
		if summary.Deleting || change == history.Deleted {
			summary.Pod.GraceSeconds = ptr.Deref(typed.Spec.TerminationGracePeriodSeconds, 0)
		}
	case *corev1.Event:
		summary.Owner = string(typed.InvolvedObject.UID)
		summary.Event = &history.EventState{Type: typed.Type, Reason: typed.Reason, Message: typed.Message, Count: typed.Count}
	case *unstructured.Unstructured:
		switch kind {
		case history.TFJob:
			summary.Job = summarizeJob(typed)
		case history.PodGroup:
			size, _, _ := unstructured.NestedInt64(typed.Object, "spec", "minMember")
			phase, _, _ := unstructured.NestedString(typed.Object, "status", "phase")
			summary.Gang = &history.GangState{MinMember: int(size), Phase: phase}
		}
	}
	return summary
}

func summarizeJob(job *unstructured.Unstructured) *history.JobState {
	state := &history.JobState{Generation: job.GetGeneration()}
	state.Suspend, _, _ = unstructured.NestedBool(job.Object, "spec", "runPolicy", "suspend")
	// A status of the wrong shape reads as an empty one, which the specs then report.
	if data, err := json.Marshal(job.Object["status"]); err == nil {
		_ = json.Unmarshal(data, &state.Status)
	}
	return state
}

// Pod keeps what the history needs of a pod.
func Pod(pod *corev1.Pod) *history.PodState {
	state := &history.PodState{Phase: string(pod.Status.Phase), Reason: pod.Status.Reason}
	state.Ready = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			state.Disruption = c.Reason
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		container := history.ContainerState{Name: status.Name, Running: status.State.Running != nil, Restarts: status.RestartCount}
		if ended := status.State.Terminated; ended != nil {
			container.ExitCode, container.Reason = &ended.ExitCode, ended.Reason
		}
		if waiting := status.State.Waiting; waiting != nil {
			container.Reason = waiting.Reason
		}
		state.Containers = append(state.Containers, container)
	}
	return state
}

// Revision reads a resourceVersion.
func Revision(resourceVersion string) int64 {
	n, _ := strconv.ParseInt(resourceVersion, 10, 64) // With etcd behind the server it is always a number.
	return n
}
