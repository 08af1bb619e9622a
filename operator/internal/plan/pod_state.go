package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

type state int

const (
	absent state = iota
	pending
	running
	succeeded
	failed
	// retiring is a pod on its way out, whose exit says nothing about the training.
	retiring
)

// podState is what a pod says about its replica.
type podState struct {
	state    state
	endedAt  time.Time
	exitCode *int32
	lost     bool
}

func readPod(v *view, d *draft, pod *corev1.Pod) podState {
	exit := mainExit(pod)
	if deleting(pod) && !endedBeforeDeletion(pod, exit) {
		// Not even exit 0 counts: a program may well save its work on SIGTERM and leave cleanly.
		return podState{state: retiring}
	}

	end := podState{state: failed, endedAt: v.Now}
	if exit != nil {
		end.exitCode = &exit.ExitCode
		if !exit.FinishedAt.IsZero() {
			end.endedAt = exit.FinishedAt.Time
		}
	}
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		end.state = succeeded
		return end
	case pod.Status.Phase == corev1.PodFailed && (!deleting(pod) || !othersStoppedLater(pod)):
		return end
	case exit != nil && (deleting(pod) || !sidecarsAwaited(v, d, pod)):
		if exit.ExitCode == 0 {
			end.state = succeeded
		}
		return end
	case lostTooLong(v, d, pod):
		end.lost = true
		return end
	case pod.Status.Phase == corev1.PodRunning:
		return podState{state: running}
	}
	return podState{state: pending}
}

// mainExit returns how the tensorflow container ended, unless it runs or the kubelet will start it again.
func mainExit(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	main := mainStatus(pod)
	if main == nil || main.State.Terminated == nil {
		return nil
	}
	exit, policy := main.State.Terminated, pod.Spec.RestartPolicy
	if over(pod) || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && exit.ExitCode == 0 {
		return exit
	}
	return nil
}

func mainStatus(pod *corev1.Pod) *corev1.ContainerStatus {
	for i := range pod.Status.ContainerStatuses {
		if pod.Status.ContainerStatuses[i].Name == v1.ContainerName {
			return &pod.Status.ContainerStatuses[i]
		}
	}
	return nil
}

func over(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// sidecarsAwaited reports whether tensorflow has ended and the pod's other containers still have time.
func sidecarsAwaited(v *view, d *draft, pod *corev1.Pod) bool {
	exit := mainExit(pod)
	if exit == nil || over(pod) {
		return false
	}
	return !d.graceOver(cmp.Or(exit.FinishedAt.Time, pod.CreationTimestamp.Time), v.spec.SidecarGrace)
}

func deletionAskedAt(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// endedBeforeDeletion tells a pod that was collected from one that was stopped.
func endedBeforeDeletion(pod *corev1.Pod, exit *corev1.ContainerStateTerminated) bool {
	if exit == nil || exit.FinishedAt.IsZero() {
		return false
	}
	asked := deletionAskedAt(pod)
	if !exit.FinishedAt.Time.Equal(asked) {
		return exit.FinishedAt.Time.Before(asked)
	}
	// Within one second. A finished pod is deleted with no grace period, and one that we
	// saw being stopped would have lost our finalizer by now.
	return over(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 && slices.Contains(pod.Finalizers, v1.ResultFinalizer)
}

// othersStoppedLater reports whether the deletion cut a sidecar short, which is no failure of the replica.
func othersStoppedLater(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name != v1.ContainerName && c.State.Terminated != nil && !c.State.Terminated.FinishedAt.Time.Before(deletionAskedAt(pod))
	})
}

func podCondition(pod *corev1.Pod, t corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == t {
			return c
		}
	}
	return corev1.PodCondition{}
}

// describeFailure says how a failed replica ended.
func describeFailure(r replica) string {
	switch {
	case r.lost:
		return "pod " + r.pod.Name + " lost its node"
	case r.pod.Status.Reason != "":
		return fmt.Sprintf("pod %s failed (%s)", r.pod.Name, r.pod.Status.Reason)
	case r.exitCode == nil:
		return "pod " + r.pod.Name + " failed before its " + v1.ContainerName + " container ended"
	case *r.exitCode == 0:
		return "another container of pod " + r.pod.Name + " failed"
	case mainExit(r.pod).Reason == "OOMKilled":
		return "pod " + r.pod.Name + " ran out of memory"
	}
	return fmt.Sprintf("pod %s exited with code %d", r.pod.Name, *r.exitCode)
}
