package plan

import (
	"cmp"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

type state int

const (
	absent state = iota
	pending
	running
	succeeded
	failed
	// stopped is a pod that the cluster has ended and nobody has deleted.
	stopped
	// retiring is a pod on its way out, whose exit says nothing about the training.
	retiring
)

// podState is what a pod says about its replica.
type podState struct {
	state   state
	endedAt time.Time
	// exitCode is that of the tensorflow container, if the program chose it.
	exitCode *int32
	// givenUp marks a failure that the ledger already holds as final.
	givenUp bool
	// finishing marks a running pod whose program has succeeded, and that waits for a sidecar or for its last phase.
	finishing bool
	sidecars  wait
}

func resultOf(code int32, at time.Time) podState {
	if code == 0 {
		return podState{state: succeeded, endedAt: at, exitCode: &code}
	}
	return podState{state: failed, endedAt: at, exitCode: &code}
}

// readPod takes an exit for a result only if it is certain that the program ended by itself. Not even exit 0
// counts otherwise: a program may well save its work on SIGTERM and leave cleanly.
func readPod(v *view, l ledger, pod *corev1.Pod) podState {
	exit, stop := mainExit(pod), stopOf(pod)
	note, noted := l.Exits[pod.Name]
	noted = noted && note.Pod == shortUID(pod)
	// A node's clock may be ahead, but the program had ended by the time that it was noted.
	result := func() podState {
		if at := finishedAt(v, exit); !noted || at.Before(note.At.plus(0)) {
			return resultOf(exit.ExitCode, at)
		}
		return resultOf(exit.ExitCode, note.At.plus(0))
	}
	cutShort := podState{state: stopped}
	if deleting(pod) {
		cutShort.state = retiring
	}

	switch {
	case noted && (deleting(pod) || disrupted(pod)):
		return resultOf(note.Code, note.At.plus(0))
	case deleting(pod) && !reportedBeforeDeletion(pod):
		return cutShort
	case stop.own:
		return podState{state: failed, endedAt: v.Now}
	case stop.byNode, !deleting(pod) && disrupted(pod):
		return cutShort
	case pod.Status.Phase == corev1.PodSucceeded && exit == nil:
		return podState{state: succeeded, endedAt: v.Now}
	case over(pod) && exit == nil:
		return podState{state: failed, endedAt: v.Now}
	case over(pod):
		result := result()
		if pod.Status.Phase == corev1.PodFailed {
			result.state = failed // A sidecar may have failed.
		}
		return result
	case exit != nil && sidecarRuns(pod):
		since := finishedAt(v, exit)
		if noted {
			since = note.At.plus(0)
		}
		if deleting(pod) || v.spec.Suspend {
			return result()
		}
		if w := waitForSidecars(v, pod, exit.ExitCode == 0, sidecarPatience(v, since)); w.goesOn {
			return podState{state: running, endedAt: result().endedAt, finishing: exit.ExitCode == 0, sidecars: w}
		}
		return result()
	case deleting(pod), lost(v, l, pod):
		return cutShort
	case exit != nil && exit.ExitCode == 0:
		return podState{state: running, endedAt: result().endedAt, finishing: true}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return podState{state: running}
	}
	return podState{state: pending}
}

// finishedAt keeps a node whose clock is ahead from putting an exit in the future.
func finishedAt(v *view, exit *corev1.ContainerStateTerminated) time.Time {
	if at := exit.FinishedAt.Time; !at.IsZero() && at.Before(v.Now) {
		return at
	}
	return v.Now
}

// mainExit returns how the tensorflow container ended, unless it runs or the kubelet will start it again.
func mainExit(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	main := mainStatus(pod)
	if main == nil || main.State.Terminated == nil {
		return nil
	}
	restarting := podCondition(pod, corev1.AllContainersRestarting).Status == corev1.ConditionTrue
	if !over(pod) && (restarting || restartsAfter(pod, main.State.Terminated.ExitCode)) {
		return nil
	}
	return main.State.Terminated
}

// restartsAfter reports whether a kubelet starts the tensorflow container again after an exit with that code.
func restartsAfter(pod *corev1.Pod, code int32) bool {
	policy := pod.Spec.RestartPolicy
	if main := v1.MainContainer(&pod.Spec); main != nil && main.RestartPolicy != nil {
		for _, rule := range main.RestartPolicyRules {
			on := rule.ExitCodes
			if on != nil && slices.Contains(on.Values, code) == (on.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
				return true
			}
		}
		policy = corev1.RestartPolicy(*main.RestartPolicy)
	}
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && code != 0
}

func mainStatus(pod *corev1.Pod) *corev1.ContainerStatus {
	for i := range pod.Status.ContainerStatuses {
		if pod.Status.ContainerStatuses[i].Name == v1.ContainerName {
			return &pod.Status.ContainerStatuses[i]
		}
	}
	return nil
}

// containerStatuses yields the init containers first.
func containerStatuses(pod *corev1.Pod) iter.Seq[*corev1.ContainerStatus] {
	return func(yield func(*corev1.ContainerStatus) bool) {
		for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				if !yield(&statuses[i]) {
					return
				}
			}
		}
	}
}

// lastExit returns how a container's latest run ended, if one has.
func lastExit(c *corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if c == nil {
		return nil
	}
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

// hasRun does not count the exit that a kubelet makes up for a container of a pod that it stops before its start.
func hasRun(c *corev1.ContainerStatus) bool {
	return c.State.Running != nil || c.RestartCount > 0 || lastExit(c) != nil && (!vanished(lastExit(c)) || !lastExit(c).StartedAt.IsZero())
}

func someContainer(pod *corev1.Pod, match func(*corev1.ContainerStatus) bool) bool {
	for c := range containerStatuses(pod) {
		if match(c) {
			return true
		}
	}
	return false
}

// mainBegun reports whether the tensorflow container has ever run.
func mainBegun(pod *corev1.Pod) bool {
	main := mainStatus(pod)
	return main != nil && hasRun(main)
}

// begun reports a pod that may have a log.
func begun(pod *corev1.Pod) bool { return someContainer(pod, hasRun) }

func someContainerRuns(pod *corev1.Pod) bool {
	return someContainer(pod, func(c *corev1.ContainerStatus) bool { return c.State.Running != nil })
}

func over(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// live reports a pod whose program runs, or is yet to.
func live(pod *corev1.Pod) bool { return !deleting(pod) && !over(pod) && mainExit(pod) == nil }

func podCondition(pod *corev1.Pod, t corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == t {
			return c
		}
	}
	return corev1.PodCondition{}
}
