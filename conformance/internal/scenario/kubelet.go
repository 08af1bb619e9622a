package scenario

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
)

// nodeWork is a next step of a pod that is the cluster's to take. A prompt node takes each at once; a kubelet takes seconds.
type nodeWork int

const (
	noWork nodeWork = iota
	// onTimer is a restart or a refresh of files. It can recur without end, as for a container that always restarts.
	onTimer
	// inTransit is starting, finishing or stopping.
	inTransit
)

// refreshTime covers the sync period of the kubelets on kind, and its jitter.
const refreshTime = 6 * time.Second

// kubelets is what a scenario knows of the real ones. The world's lock guards it.
type kubelets struct {
	// schedules says that binding a pod is the cluster's job too, and not the harness's.
	schedules bool
	processes record.Processes
	// lingering holds the pods that the spec itself keeps from stopping.
	lingering map[types.UID]bool
	// since holds when each pod that is in transit came to be so.
	since map[types.UID]time.Time
	// refreshed is when the last change to a ConfigMap will have reached the pods that mount it.
	refreshed time.Time
	// slowest is the longest that a pod has been in transit.
	slowest time.Duration
}

// noteConfigMap allows for a kubelet that is behind. It is then as late to refresh a file, and again to report what came of that.
func (k *kubelets) noteConfigMap() { k.refreshed = time.Now().Add(refreshTime + 2*k.slowest) }

func (k *kubelets) note(change history.Change, pod *corev1.Pod, recorder *record.Recorder) {
	for _, process := range k.processes.Note(change, pod) {
		recorder.Add(history.Record{Process: &process})
	}
	if change == history.Deleted || k.workFor(pod) != inTransit {
		if since, was := k.since[pod.UID]; was {
			k.slowest = max(k.slowest, time.Since(since))
		}
		delete(k.since, pod.UID)
	} else if k.since[pod.UID].IsZero() {
		k.since[pod.UID] = time.Now()
	}
}

func (k *kubelets) workFor(pod *corev1.Pod) nodeWork {
	due := func(owed bool) nodeWork {
		if owed {
			return inTransit
		}
		return noWork
	}
	switch phase := pod.Status.Phase; {
	case pod.DeletionTimestamp != nil:
		grace := pod.DeletionGracePeriodSeconds
		return due(grace != nil && *grace > 0 && !k.lingering[pod.UID])
	case pod.Spec.NodeName == "":
		return due(k.schedules && len(pod.Spec.SchedulingGates) == 0)
	case phase == corev1.PodSucceeded || phase == corev1.PodFailed:
		return noWork
	case slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), willRestart(pod)):
		return onTimer
	case phase == corev1.PodPending && isInitializing(pod):
		return noWork
	}
	return due(pod.Status.Phase == corev1.PodPending || isFinishing(pod.Spec.RestartPolicy, record.Pod(pod)))
}

// isInitializing holds while the kubelet waits for an init container to end. It does not wait for a sidecar.
func isInitializing(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Running != nil && slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
			return c.Name == status.Name && c.RestartPolicy == nil
		})
	})
}

func willRestart(pod *corev1.Pod) func(corev1.ContainerStatus) bool {
	return func(c corev1.ContainerStatus) bool {
		if ended := c.State.Terminated; ended != nil {
			return restartsAfter(pod.Spec.RestartPolicy, ended.ExitCode)
		}
		return c.State.Waiting != nil && c.LastTerminationState.Terminated != nil
	}
}

func restartsAfter(policy corev1.RestartPolicy, code int32) bool {
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && code != 0
}

// isFinishing holds between a pod's last exit and its last phase, which a kubelet reports only once the sandbox has stopped.
func isFinishing(policy corev1.RestartPolicy, pod *history.PodState) bool {
	return pod.Phase == string(corev1.PodRunning) && !slices.ContainsFunc(pod.Containers, func(c history.ContainerState) bool {
		return c.ExitCode == nil || restartsAfter(policy, *c.ExitCode)
	})
}

// pendingWork returns the greatest that the cluster has yet to do for any pod.
func (w *world) pendingWork() (most nodeWork) {
	if w.kubelets == nil {
		return noWork
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().Before(w.kubelets.refreshed) {
		most = onTimer
	}
	for _, e := range w.streams[history.Pod].objects {
		most = max(most, w.kubelets.workFor(e.object.(*corev1.Pod)))
	}
	return most
}

func (w *world) linger(pod types.UID, lingers bool) {
	if w.kubelets != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.kubelets.lingering[pod] = lingers
	}
}

// checkKubelets ends the spec as an error if the cluster has left a pod in transit for long: no operator can be blamed then.
func (s *Scenario) checkKubelets() {
	w := s.world
	if w.kubelets == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for uid, since := range w.kubelets.since {
		if pod := w.streams[history.Pod].objects[uid].object.(*corev1.Pod); time.Since(since) > s.Timeouts.Act {
			waited := time.Since(since).Round(time.Second)
			s.errorf("the cluster has kept the pod %s waiting for %s: %s", pod.Name, waited, waitingReason(pod))
		}
	}
}

func waitingReason(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "it is still terminating"
	}
	for _, c := range pod.Status.ContainerStatuses {
		if waiting := c.State.Waiting; waiting != nil {
			return waiting.Reason + " " + waiting.Message
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Status == corev1.ConditionFalse {
			return c.Reason + " " + c.Message
		}
	}
	return "it is " + string(pod.Status.Phase)
}

// operatorClock is a stopwatch that also stands still, up to a limit, while the cluster has work pending for some pod.
type operatorClock struct {
	stopwatch
	world *world
	least nodeWork
	// spare is what is left of the limit, spent what has been used, and read the last reading of the stopwatch.
	spare, spent, read time.Duration
}

func (s *Scenario) operatorClock(least nodeWork, limit time.Duration) *operatorClock {
	return &operatorClock{stopwatch: s.spec.pace.stopwatch(), world: s.world, least: least, spare: limit}
}

func (c *operatorClock) elapsed() time.Duration {
	now := c.stopwatch.elapsed()
	if c.world.pendingWork() >= c.least {
		waited := min(max(0, now-c.read), c.spare)
		c.spare, c.spent = c.spare-waited, c.spent+waited
	}
	c.read = now
	return now - c.spent
}
