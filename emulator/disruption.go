package emulator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Disruption is a way in which a cluster stops a pod.
type Disruption string

// The first three write DisruptionTarget and then delete the pod gracefully.
const (
	// Drain calls the Eviction API. The condition's reason is EvictionByEvictionAPI.
	Drain Disruption = "Drain"
	// Preemption is kube-scheduler's. The reason is PreemptionByScheduler.
	Preemption Disruption = "Preemption"
	// TaintEviction is as if a toleration had run out, on a lost pod too. The reason is DeletionByTaintManager.
	TaintEviction Disruption = "TaintEviction"
	// NodeDeletion kills the processes unreported. The pod gets phase Failed and the reason
	// DeletionByPodGC while its containers still show as running, and is deleted by force.
	NodeDeletion Disruption = "NodeDeletion"
)

// These are the kubelet's own, and delete nothing. The pod shows nothing until its final phase, which follows
// from the exit codes under any restart policy. Only a Failed pod has a reason and a message.
const (
	// NodePressure allows the grace period. It gives the reason Evicted, and DisruptionTarget.
	NodePressure Disruption = "NodePressure"
	// NodeShutdown allows the grace period. It gives the reason Terminated, and DisruptionTarget.
	NodeShutdown Disruption = "NodeShutdown"
	// StorageLimit is for the pod's own use of storage, and allows 2 s. It gives the reason Evicted, and no DisruptionTarget.
	StorageLimit Disruption = "StorageLimit"
	// StorageLimitUnread is StorageLimit with the exit codes lost, as Evict loses them. The pod is always Failed.
	StorageLimitUnread Disruption = "StorageLimitUnread"
)

// Disrupt returns once the pod has begun to stop.
func (n *Node) Disrupt(ctx context.Context, namespace, pod string, how Disruption) error {
	acts := map[Disruption]func(context.Context, *corev1.Pod) error{
		Drain: n.node.Drain, Preemption: n.node.Preempt, TaintEviction: n.node.EvictByTaint, NodeDeletion: n.node.DeleteMachine,
		NodePressure: n.node.EvictForPressure, NodeShutdown: n.node.ShutDown, StorageLimit: n.node.EvictForStorage,
		StorageLimitUnread: n.node.EvictForStorageUnread,
	}
	if acts[how] == nil {
		return fmt.Errorf("the disruption %q is not one of %v", how, slices.Sorted(maps.Keys(acts)))
	}
	return n.node.With(ctx, "disrupt", namespace, pod, acts[how])
}

// Evict is node pressure with a kubelet's other outcome: it allows 2 s, and then cannot tell how the containers
// ended. The pod is Failed with reason Evicted, and they show 137, ContainerStatusUnknown and one restart more.
func (n *Node) Evict(ctx context.Context, namespace, pod string) error {
	return n.node.With(ctx, "evict", namespace, pod, n.node.Evict)
}

// Spread gives each pod that is bound from now on a Node object of its own, which shows what happens to that pod.
// Lose and NodeShutdown make it not ready and taint it, and NodeDeletion removes it.
func (n *Node) Spread() { n.node.Spread() }

// AddNode returns the name of a new Node object. The scheduler gives it every matching pod, replacements included, unless
// the pod's preferred node affinity ranks another higher. Earlier ones come first, and the usual Node last. nil matches all.
// What happens to its pods does not show on it.
func (n *Node) AddNode(ctx context.Context, match func(*corev1.Pod) bool) (string, error) {
	return n.node.AddMachine(ctx, match)
}

// Lose treats a pod as if its node were lost: its processes die, Ready turns False, no other status follows,
// and its deletion is never confirmed. Its Node's Ready is Unknown. After Spread the pod is deleted once its
// tolerationSeconds have run out. A shared Node gets no taint, and is ready again once its lost pods are gone.
func (n *Node) Lose(ctx context.Context, namespace, pod string) error {
	return n.node.With(ctx, "lose", namespace, pod, func(ctx context.Context, pod *corev1.Pod) error {
		return n.node.Lose(ctx, pod, false)
	})
}

// MarkUnknown is Lose, and also sets phase Unknown with reason NodeLost, as older clusters did.
func (n *Node) MarkUnknown(ctx context.Context, namespace, pod string) error {
	return n.node.With(ctx, "lose", namespace, pod, func(ctx context.Context, pod *corev1.Pod) error {
		return n.node.Lose(ctx, pod, true)
	})
}

// MarkNotReady waits until a pod is ready, and then leaves it as a short outage can: its processes run on and its
// Node is ready, but Ready is False until its status next changes. See https://github.com/kubernetes/kubernetes/issues/120256.
func (n *Node) MarkNotReady(ctx context.Context, namespace, pod string) error {
	return n.node.With(ctx, "mark", namespace, pod, n.node.MarkNotReady)
}

// Cordon keeps new pods unschedulable, after Spread too, until it is called with false.
func (n *Node) Cordon(ctx context.Context, on bool) error { return n.node.Cordon(ctx, on) }

// Reject fails matching pods at admission: phase Failed, and no container status. The reason is OutOfcpu or the like
// for a pod that requests CPU, memory or ephemeral storage, and UnexpectedAdmissionError for any other.
// match is asked once about each pod, as it reaches the node. nil admits all again.
func (n *Node) Reject(match func(*corev1.Pod) bool) { n.node.Reject(match) }

// Crash has the container that trains exit as soon as it starts, as on a broken GPU. code is asked at each start,
// and gives the exit code, or 0 to let the container run. nil ends that.
func (n *Node) Crash(code func(*corev1.Pod) int) { n.node.Crash(code) }

// HoldDeletion makes matching pods linger once they are deleted. Their processes are stopped,
// but their status stays as it was and the deletion is not confirmed. nil releases them.
func (n *Node) HoldDeletion(match func(*corev1.Pod) bool) { n.node.HoldDeletion(match) }

// HoldStatus keeps back all reports on matching pods, while their containers run, exit and restart as ever.
// Once a pod no longer matches, only its latest status is sent, with the generation that the node had seen by then.
// nil releases them all.
func (n *Node) HoldStatus(match func(*corev1.Pod) bool) { n.node.HoldStatus(match) }

// FailEarly has a matching pod that the kubelet fails, by eviction, shutdown or deadline, show Failed a second before
// its containers' exits. Until then they appear to run, and those whose exit is lost pass through ContainerCreating.
// nil ends that.
func (n *Node) FailEarly(match func(*corev1.Pod) bool) { n.node.FailEarly(match) }

// ForgetLastState has a restarted container show no last state, as when a kubelet has removed the dead one.
// match is asked at each restart. nil ends that.
func (n *Node) ForgetLastState(match func(*corev1.Pod) bool) { n.node.ForgetLastState(match) }

// ForgetAddress has a deleted pod show one more status after its final one, with no podIP, as a kubelet sometimes does.
// nil ends that.
func (n *Node) ForgetAddress(match func(*corev1.Pod) bool) { n.node.ForgetAddress(match) }

// DelayConfirmation sets the time between a deleted pod's final status and the request that removes it.
// It applies to pods that already wait, too. nil means at once.
func (n *Node) DelayConfirmation(delay func(*corev1.Pod) time.Duration) {
	n.node.DelayConfirmation(delay)
}

// SetClockOffset is added to the times that the kubelet writes from now on. Controllers' and ProcessEvent's stay true.
func (n *Node) SetClockOffset(offset time.Duration) { n.node.SetClockOffset(offset) }

// SetTolerationSecond sets how long each of a pod's tolerationSeconds lasts: 10 ms turns the default of 300 s into 3 s.
// It applies to tolerations that already run, too. Zero or less restores the second.
func (n *Node) SetTolerationSecond(length time.Duration) { n.node.SetTolerationSecond(max(0, length)) }
