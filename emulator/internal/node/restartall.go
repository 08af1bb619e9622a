package node

import (
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const reasonRestartingAll = "RestartingAllContainers"

// removedForRestart is all that a kubelet keeps of a container that it has removed, whatever its exit code was.
var removedForRestart = corev1.ContainerStateTerminated{
	ExitCode: 137, Reason: reasonRestartingAll, Message: "The container is removed because RestartAllContainers in place",
}

func restartsAll(action corev1.ContainerRestartRuleAction) bool {
	return action == corev1.ContainerRestartRuleActionRestartAllContainers
}

// restartAll takes the next step of a restart of the whole pod, and reports whether one is under way.
// The containers get no grace period, and are removed with their logs. Then the pod starts anew, from its init containers.
func (w *worker) restartAll() (moved, underWay bool) {
	if w.removeBy.IsZero() {
		asks := func(c *container) bool { return c.exited() && restartsAll(ruleFor(c.run.exit.ExitCode, c.spec(w.pod))) }
		if !slices.ContainsFunc(w.containers, asks) {
			return false, !w.due(w.resumeAt)
		}
		w.removeBy = time.Now().Add(minimumGrace)
		return true, true
	}
	if slices.ContainsFunc(w.containers, (*container).running) {
		signal := syscall.SIGTERM
		if w.due(w.removeBy) {
			signal = syscall.SIGKILL
		}
		w.signalAll(signal)
		return w.node.opts.NoProcesses, true
	}
	for _, c := range w.containers {
		if c.run != nil {
			c.run, c.previous, c.removed, c.backoff = nil, nil, true, 0
			c.restartCount++
			c.wait(reasonRestartingAll, removedForRestart.Message)
		}
	}
	// A kubelet does not back off here, but it needs a second or more for each round.
	w.removeBy, w.resumeAt = time.Time{}, time.Now().Add(w.node.opts.RestartBackoff)
	return true, true
}

// restartCondition exists only on a pod that has such a rule.
func (w *worker) restartCondition(phase corev1.PodPhase) []corev1.PodCondition {
	hasRule := func(c *container) bool {
		return slices.ContainsFunc(c.spec(w.pod).RestartPolicyRules, func(r corev1.ContainerRestartRule) bool {
			return restartsAll(r.Action)
		})
	}
	if !slices.ContainsFunc(w.containers, hasRule) {
		return nil
	}
	restarting := condition(corev1.AllContainersRestarting, false, "", "")
	switch {
	case phase == corev1.PodSucceeded:
		restarting.Reason = "PodCompleted"
	case phase == corev1.PodFailed:
		restarting.Reason = "PodFailed"
	case !w.removeBy.IsZero():
		restarting = condition(corev1.AllContainersRestarting, true, "RestartAllContainersStarted",
			"container exited with restart policy rule")
	}
	return []corev1.PodCondition{restarting}
}
