package node

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
)

// status is what the kubelet knows of the pod now, without generations and the conditions' times.
func (w *worker) status() corev1.PodStatus {
	status := corev1.PodStatus{Phase: w.phase(), StartTime: new(w.startTime)}
	if status.Phase == corev1.PodFailed {
		status.Reason, status.Message = w.cause.reason, w.cause.message
	}
	if w.rejected {
		return status
	}
	status.HostIP, status.HostIPs = podenv.HostIP, []corev1.HostIP{{IP: podenv.HostIP}}
	if w.hadSandbox() && !w.forgotAddress {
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

// pending holds until each container has run, and again while an init container runs.
func (w *worker) pending() bool {
	return slices.ContainsFunc(w.containers, func(c *container) bool {
		return (c.role == regular && c.run == nil && !c.removed) || (c.role == initializer && c.running())
	})
}

// outcome is the final phase of a pod whose containers have all ended. Even a deleted or evicted pod can succeed.
func (w *worker) outcome() corev1.PodPhase {
	failed := func(c *container) bool { return c.role == regular && (c.evicted || !c.succeeded()) }
	if w.cause.fails || slices.ContainsFunc(w.containers, failed) {
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

func (w *worker) containerStatus(c *container) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: c.name, Image: c.spec(w.pod).Image, RestartCount: c.restartCount, Started: new(c.running())}
	if c.removed && c.previous == nil && (w.stage < final || c.run == nil) {
		status.LastTerminationState.Terminated = new(removedForRestart)
	}
	if c.run == nil {
		status.State = w.unstartedState(c)
		return status
	}
	status.ContainerID, status.ImageID = c.run.id, "faketf"
	if c.previous != nil && w.stage < final { // A kubelet keeps one dead container, and in the end that is the last.
		status.LastTerminationState.Terminated = new(c.previous.exit)
	}
	switch {
	case c.run.sent != 0 && !w.due(w.readAt) && (!c.evicted || !w.due(w.readAt.Add(-relistPeriod/2))):
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: c.run.started}
		status.Started, status.Ready = new(true), c.role != initializer && c.run.ready.Load()
	case c.evicted && w.stage == final:
		// A kubelet may remove an evicted pod's containers before it has read how they ended, and takes that for a restart.
		// Of its two outcomes, this is the one that can mislead an operator.
		status.State, status.LastTerminationState = unknownEnd(), unknownEnd()
		status.ContainerID, status.RestartCount = "", c.restartCount+1
		if !w.due(w.readAt) {
			status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
		}
	case c.running():
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: c.run.started}
		status.Ready = c.role != initializer && c.run.ready.Load()
	case c.waiting.Reason != "" && (w.stage < stopped || w.cause.reason != "" && !w.lastWord()):
		status.State.Waiting, status.LastTerminationState.Terminated = new(c.waiting), new(c.run.exit)
	case c.waiting.Reason != "" && w.cause.reason != "":
		// The kubelet has stopped a pod whose container was backing off, and reports the run that was to come as ended.
		status.State, status.LastTerminationState.Terminated = unknownEnd(), new(c.run.exit)
	default:
		status.State.Terminated = new(c.run.exit)
		status.Ready = c.role == initializer && c.succeeded()
	}
	return status
}

// lastWord holds once the kubelet has nothing more to learn of the pod's containers.
func (w *worker) lastWord() bool { return w.stage == final && w.due(w.readAt) }

func (w *worker) unstartedState(c *container) corev1.ContainerState {
	// In the end a kubelet reports a container as terminated if its turn had come.
	turnCame := w.initialized()
	if c.role != regular {
		turnCame = c.index == 0 || w.containers[c.index-1].succeeded()
	}
	if turnCame && w.lastWord() {
		return unknownEnd()
	}
	waiting := corev1.ContainerStateWaiting{Reason: "ContainerCreating", Message: w.volumes.problem}
	if c.waiting.Reason != "" && w.pod.DeletionTimestamp == nil { // It forgets why a deleted pod could not start.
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
