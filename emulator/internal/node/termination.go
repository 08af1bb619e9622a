package node

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
)

const (
	// A kubelet gives this long between SIGTERM and SIGKILL even to a pod that is deleted by force.
	minimumGrace = 2 * time.Second
	// It looks at its containers once a second, so what it says of them can be that far behind the phase.
	relistPeriod = time.Second
)

// cause is a kubelet's own reason to stop a pod.
type cause struct {
	reason, message string
	// disrupts adds DisruptionTarget, with the final phase and not before.
	disrupts bool
	// fails holds whatever the exit codes. Without it a pod whose containers exit 0 succeeds, and shows no reason.
	fails bool
}

var (
	pastDeadline = cause{reason: "DeadlineExceeded", message: "Pod was active on the node longer than the specified deadline", fails: true}
	lowOnMemory  = cause{reason: "Evicted", message: "The node was low on resource: memory.", disrupts: true}
	overStorage  = cause{reason: "Evicted", message: "Pod ephemeral local storage usage exceeds the total limit of containers."}
	shuttingDown = cause{reason: "Terminated", message: "Pod was terminated in response to imminent node shutdown.", disrupts: true}
)

// rejection names a resource that the pod requests. Any other pod is turned away as one is that gets no device.
func rejection(pod *corev1.Pod) cause {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		requests := func(c corev1.Container) bool { return !c.Resources.Requests.Name(name, "").IsZero() }
		if slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), requests) {
			return cause{reason: "OutOf" + string(name), message: "Pod was rejected: the node has too little " + string(name), fails: true}
		}
	}
	return cause{reason: "UnexpectedAdmissionError", message: "Pod was rejected: the node could not allocate its resources", fails: true}
}

// noticeEnd looks for reasons from outside to stop the pod.
func (w *worker) noticeEnd() {
	switch deadline := w.pod.Spec.ActiveDeadlineSeconds; {
	case w.gone.Load():
		w.stop(0)
	case w.pod.DeletionTimestamp != nil:
		w.stop(w.gracePeriod())
	case deadline != nil && w.stage < stopping && w.due(w.arrived.Add(seconds(*deadline))):
		w.stopFor(pastDeadline, w.gracePeriod())
	}
}

// complete reports that no container but the sidecars will ever run again.
func (w *worker) complete() bool {
	for _, c := range w.containers {
		over := c.exited() && !c.restarts(w.pod)
		if c.role == initializer && over && !c.succeeded() {
			return true
		}
		if c.role == regular && !over {
			return false
		}
	}
	return true
}

func (w *worker) gracePeriod() time.Duration {
	return seconds(ptr.Deref(w.pod.DeletionGracePeriodSeconds, ptr.Deref(w.pod.Spec.TerminationGracePeriodSeconds, 0)))
}

// seconds saturates, since a manifest may hold any 64-bit number.
func seconds(n int64) time.Duration { return time.Duration(min(n, 1<<32)) * time.Second }

// stop begins termination. A later call can only shorten it.
func (w *worker) stop(grace time.Duration) {
	w.stage = max(w.stage, stopping)
	if at := time.Now().Add(max(grace, minimumGrace)); w.killAt.IsZero() || at.Before(w.killAt) {
		w.killAt = at
	}
}

func (w *worker) stopFor(why cause, grace time.Duration) {
	w.cause = why
	w.stop(grace)
}

// stopContainers stops the sidecars last, in reverse order, and reports whether all have ended.
func (w *worker) stopContainers() bool {
	alive := slices.DeleteFunc(slices.Clone(w.containers), func(c *container) bool { return !c.running() })
	if len(alive) == 0 {
		w.stage = stopped
		return true
	}
	if w.due(w.killAt) {
		w.signalAll(syscall.SIGKILL)
		return false
	}
	next := slices.DeleteFunc(slices.Clone(alive), func(c *container) bool { return c.role == sidecar })
	if len(next) == 0 {
		next = alive[len(alive)-1:]
	}
	for _, c := range next {
		c.run.signal(syscall.SIGTERM)
	}
	// Without processes a signal takes effect at once.
	return w.node.opts.NoProcesses
}

// end gives the pod its final phase.
func (w *worker) end() {
	w.stage = final
	// A kubelet calls a waiting container terminated only once it has cleaned up after the pod.
	waits := slices.ContainsFunc(w.containers, func(c *container) bool { return c.run == nil || c.waiting.Reason != "" })
	early := waits || ask(w.node, &w.node.failsEarly, w.pod)
	if w.cause.reason != "" && w.outcome() == corev1.PodFailed && early {
		w.readAt = time.Now().Add(relistPeriod)
	}
}

// vanish kills the processes and freezes the status.
func (w *worker) vanish() {
	w.lost, w.report = true, *w.published.DeepCopy()
	w.unreachable.Store(true)
	w.stop(0)
	w.signalAll(syscall.SIGKILL)
}

// lose leaves the status as the node controller does when a node stops answering.
func (w *worker) lose(unknown bool) {
	w.vanish()
	markNotReady(&w.report)
	if unknown {
		w.report.Phase, w.report.Reason = corev1.PodUnknown, "NodeLost"
		w.report.Message = fmt.Sprintf("Node %s which was running pod %s is unresponsive", w.pod.Spec.NodeName, w.pod.Name)
	}
}

func terminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// forgetAddress reports whether a deleted pod, whose final status is stored, has just lost its address.
func (w *worker) forgetAddress() bool {
	if w.forgotAddress || !terminal(w.published.Phase) || w.pod.DeletionTimestamp == nil {
		return false
	}
	w.forgotAddress = ask(w.node, &w.node.forgetsAddress, w.pod)
	return w.forgotAddress
}

// confirmDeletion removes a deleted pod, once its final status is stored.
func (w *worker) confirmDeletion(ctx context.Context) error {
	if !terminal(w.published.Phase) || w.pod.DeletionTimestamp == nil || w.confirmed || w.gone.Load() || w.held() || !w.due(w.readAt) {
		return nil
	}
	if w.removable.IsZero() {
		w.removable = time.Now()
	}
	if !w.due(w.removable.Add(ask(w.node, &w.node.confirmDelay, w.pod))) {
		return nil
	}
	if err := w.node.deleteByForce(ctx, w.pod); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("confirm its deletion: %w", err)
	}
	w.confirmed = true
	return nil
}
