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

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
)

// publish stores the pod's status if it has changed since we last did.
func (w *worker) publish(ctx context.Context) error {
	// A kubelet that stops a pod says nothing more until the final phase. If that is its own decision, it first says so.
	interrupted := w.stage >= stopping && w.stage < final && (w.pod.DeletionTimestamp != nil || w.reason != "" && w.failureTold)
	if w.gone.Load() || (w.lost == nil && (interrupted || w.deletionHeld())) {
		return nil
	}
	w.failureTold = w.reason != ""
	status := w.status()
	if equality.Semantic.DeepEqual(status, w.published) {
		return nil
	}
	pods := w.node.client.CoreV1().Pods(w.pod.Namespace)
	for {
		pod := w.pod.DeepCopy()
		pod.Status = merge(pod.Status, status)
		stored, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		if err == nil {
			w.pod, w.published = stored, status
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
	ours = *ours.DeepCopy()
	ours.QOSClass, ours.StartTime = stored.QOSClass, cmp.Or(stored.StartTime, ours.StartTime)
	conditions := slices.Clone(stored.Conditions)
	for _, c := range ours.Conditions {
		c.LastTransitionTime = metav1.Now()
		i := slices.IndexFunc(conditions, func(old corev1.PodCondition) bool { return old.Type == c.Type })
		if i < 0 {
			conditions = append(conditions, c)
			continue
		}
		if conditions[i].Status == c.Status {
			c.LastTransitionTime = conditions[i].LastTransitionTime
		}
		conditions[i] = c
	}
	ours.Conditions = conditions
	return ours
}

func (w *worker) status() corev1.PodStatus {
	if w.lost != nil {
		return *w.lost.DeepCopy()
	}
	status := corev1.PodStatus{Phase: w.phase(), StartTime: new(metav1.NewTime(w.arrived))}
	if w.stage == final {
		status.Reason, status.Message = w.reason, w.message
	}
	if w.rejected {
		return status
	}
	status.HostIP, status.HostIPs = podenv.HostIP, []corev1.HostIP{{IP: podenv.HostIP}}
	if w.hadSandbox() {
		status.PodIP, status.PodIPs = w.ip, []corev1.PodIP{{IP: w.ip}}
	}
	for _, c := range w.containers {
		if c.role == regular {
			status.ContainerStatuses = append(status.ContainerStatuses, w.containerStatus(c))
		} else {
			status.InitContainerStatuses = append(status.InitContainerStatuses, w.containerStatus(c))
		}
	}
	slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return cmp.Compare(a.Name, b.Name) })
	status.Conditions = w.conditions(status)
	return status
}

func (w *worker) hadSandbox() bool { return w.ip != "" && w.volumes.problem == "" }

func (w *worker) phase() corev1.PodPhase {
	if w.stage == final {
		return w.outcome()
	}
	if w.pending() {
		return corev1.PodPending
	}
	return corev1.PodRunning
}

func (w *worker) pending() bool {
	return slices.ContainsFunc(w.containers, func(c *container) bool { return c.role == regular && c.run == nil })
}

// outcome is the final phase of a pod whose containers have all ended. Even a deleted pod can succeed.
func (w *worker) outcome() corev1.PodPhase {
	if w.reason != "" || slices.ContainsFunc(w.containers, func(c *container) bool { return c.role == regular && !c.succeeded() }) {
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

func (w *worker) containerStatus(c *container) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: c.name, Image: c.spec(w.pod).Image, RestartCount: c.restartCount, Started: new(c.running())}
	if c.run == nil {
		status.State = w.unstartedState(c)
		return status
	}
	status.ContainerID, status.ImageID = c.run.id, "faketf"
	if c.previous != nil && w.stage < final { // A kubelet keeps one dead container, and in the end that is the last.
		status.LastTerminationState.Terminated = new(c.previous.exit)
	}
	switch {
	case c.evicted && w.stage == final:
		// A kubelet may remove an evicted pod's containers before it has read how they ended, and takes that for a restart.
		// Of its two outcomes, this is the one that can mislead an operator.
		status.State, status.LastTerminationState = unknownEnd(), unknownEnd()
		status.ContainerID, status.RestartCount = "", c.restartCount+1
	case c.running():
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: c.run.started}
		status.Ready = c.role != initializer && c.run.ready.Load()
	case c.waiting.Reason != "" && w.stage < stopped:
		status.State.Waiting, status.LastTerminationState.Terminated = new(c.waiting), new(c.run.exit)
	default:
		status.State.Terminated = new(c.run.exit)
		status.Ready = c.role == initializer && c.succeeded()
	}
	return status
}

func (w *worker) unstartedState(c *container) corev1.ContainerState {
	// A kubelet closes the books on a container whose turn had come.
	turnCame := w.initialized()
	if c.role != regular {
		turnCame = c.index == 0 || w.containers[c.index-1].succeeded()
	}
	if w.stage == final && turnCame {
		return unknownEnd()
	}
	waiting := corev1.ContainerStateWaiting{Reason: "ContainerCreating", Message: w.volumes.problem}
	if c.waiting.Reason != "" {
		waiting = c.waiting
	} else if len(w.pod.Spec.InitContainers) > 0 {
		waiting.Reason = "PodInitializing"
	}
	return corev1.ContainerState{Waiting: &waiting}
}

func unknownEnd() corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
	}}
}
