package action

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// These are the ways to stop a pod beside the emulator's own.
const (
	// Delete is graceful, and ForceDelete takes the pod out of the API at once.
	Delete      emulator.Disruption = "Delete"
	ForceDelete emulator.Disruption = "ForceDelete"
	// SilentNode is a node that stops reporting, and UnknownNode the same as older clusters showed it.
	SilentNode  emulator.Disruption = "SilentNode"
	UnknownNode emulator.Disruption = "UnknownNode"
	// NodePressureUnread is an eviction after which the kubelet cannot tell how the containers ended.
	NodePressureUnread emulator.Disruption = "NodePressureUnread"
)

// Scenario files and `run --fault` each have their own names for them. A file's loseNode is not a fault's lose-node.
var (
	InFiles = map[string]emulator.Disruption{
		"drain": emulator.Drain, "deletePod": Delete, "preempt": emulator.Preemption,
		"evict": emulator.NodePressure, "shutDown": emulator.NodeShutdown, "loseNode": emulator.NodeDeletion,
	}
	InFaults = map[string]emulator.Disruption{
		"drain": emulator.Drain, "delete": Delete, "preempt": emulator.Preemption, "taint": emulator.TaintEviction,
		"node-pressure": emulator.NodePressure, "shutdown": emulator.NodeShutdown,
		"lose-node": SilentNode, "delete-node": emulator.NodeDeletion,
	}
)

// NeedsNode reports whether only an emulated node can stop a pod in that way.
func NeedsNode(how emulator.Disruption) bool {
	return how != Delete && how != ForceDelete && how != emulator.Drain
}

// StopPod returns once the pod has begun to stop. It needs only the pod's namespace, name and UID.
func (c *Cluster) StopPod(ctx context.Context, pod *corev1.Pod, how emulator.Disruption) error {
	kind := history.StopPod
	switch how {
	case emulator.NodePressure, NodePressureUnread, emulator.StorageLimit, emulator.StorageLimitUnread:
		kind = history.EvictPod
	}
	c.record(history.Action{Kind: kind, UID: string(pod.UID)})
	switch how {
	case Delete:
		return c.API.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID})
	case ForceDelete:
		return c.API.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID}, client.GracePeriodSeconds(0))
	case emulator.Drain:
		// Later servers still take v1beta1, and 1.21 has no v1.
		eviction := &policyv1beta1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
		return c.API.SubResource("eviction").Create(ctx, pod.DeepCopy(), eviction)
	case SilentNode:
		return c.Node.Lose(ctx, pod.Namespace, pod.Name)
	case UnknownNode:
		return c.Node.MarkUnknown(ctx, pod.Namespace, pod.Name)
	case NodePressureUnread:
		return c.Node.Evict(ctx, pod.Namespace, pod.Name)
	}
	return c.Node.Disrupt(ctx, pod.Namespace, pod.Name, how)
}

// Exit has a pod's program end by itself.
func (c *Cluster) Exit(ctx context.Context, pod *corev1.Pod, code int) error {
	if c.Control == nil {
		return c.Node.Finish(ctx, pod.Namespace, pod.Name, code)
	}
	return c.inject(ctx, pod, faketf.Fault{Action: faketf.Exit, Code: code})
}

// ExitOnSIGTERM has a pod's program save its work and exit with a code when it is told to stop.
func (c *Cluster) ExitOnSIGTERM(ctx context.Context, pod *corev1.Pod, code int) error {
	if c.Control == nil {
		return c.Node.ExitOnSIGTERM(ctx, pod.Namespace, pod.Name, code)
	}
	return c.inject(ctx, pod, faketf.Fault{Action: faketf.SaveOnSIGTERM, Code: code})
}

// inject gives a process that has only just started the time to listen.
func (c *Cluster) inject(ctx context.Context, pod *corev1.Pod, fault faketf.Fault) error {
	control, err := c.Control(pod)
	if err != nil {
		return err
	}
	expired := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err = control.Inject(ctx, fault)
		return err == nil, nil
	})
	return cmp.Or(err, expired)
}
