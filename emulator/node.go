package emulator

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/emulator/internal/node"
)

// UnpullableImage leaves a container in ErrImagePull and then ImagePullBackOff, here and on a
// real cluster. So does any image whose registry is under .invalid. All others "pull" at once.
// With imagePullPolicy Never it gives ErrImageNeverPull.
const UnpullableImage = "registry.invalid/missing:1"

// NodeOptions configures StartNode. Only Faketf is required.
//
// The callbacks run one at a time, and the node waits for them: they must not call the node.
type NodeOptions struct {
	// Name defaults to one made from Namespace, which confines the node; empty serves all.
	// Dir holds the volumes, and defaults to a temporary folder.
	Name, Namespace, Dir string
	// Faketf is the command line of a program that calls faketf.Main. The node never runs a manifest's command.
	Faketf []string
	// NoProcesses makes pods report Running with nothing behind them, until Finish.
	NoProcesses bool
	// Capacity limits the resources that it lists, "pods" among them. All others are unlimited.
	Capacity corev1.ResourceList
	// HoldGangs keeps each PodGroup waiting until AdmitGang.
	HoldGangs bool
	// NoScheduler leaves pods and PodGroups to a scheduler that the caller runs. Hold and AdmitGang then do nothing.
	NoScheduler bool
	// VolumeLag delays updates of mounted files. They are always fresh when a pod starts.
	VolumeLag time.Duration
	// RestartBackoff stands for a kubelet's 10 s of CrashLoopBackOff, and defaults to 200 ms.
	RestartBackoff time.Duration
	// UsageResolution is how often the usage in metrics.k8s.io is renewed, and defaults to a second.
	UsageResolution time.Duration
	// Env holds default variables for the container that trains: "tensorflow", or else the first.
	Env map[string]string
	// SharedPath is a path at which all containers of a namespace see one folder, mounted or not.
	SharedPath string
	// OnProcess hears of a start or an exit before the pod's status shows it.
	OnProcess func(ProcessEvent)
	// OnLog hears every line that a container writes.
	OnLog func(LogLine)
	// OnStandIn makes the node run manifests that were written for another cluster. A missing
	// ConfigMap, Secret, key, claim or node is reported once and counts as empty; every image
	// pulls; and a readiness probe passes unless it asks faketf's control port.
	OnStandIn func(StandIn)
	// CheckImages keeps an image under .invalid from starting, with OnStandIn too.
	CheckImages bool
	// Program is asked at each start of the container that trains what to run in place of faketf. env holds all the
	// container's variables, HOSTNAME, and FAKETF_ROOT, the folder below which its volumes are. No probe is run.
	Program func(pod *corev1.Pod, env map[string]string) (Program, error)
}

type (
	// ProcessEvent is a step in the life of a container's process.
	ProcessEvent = node.ProcessEvent
	// ProcessEventKind says which.
	ProcessEventKind = node.ProcessEventKind
	// LogLine is one line of a container's output.
	LogLine = node.LogLine
	// StandIn names something that a pod refers to and the cluster lacks.
	StandIn = node.StandIn
	// Program is what a node runs in place of faketf.
	Program = node.Program
)

// The kinds of ProcessEvent.
const (
	ProcessStarted   = node.ProcessStarted
	ProcessSignalled = node.ProcessSignalled
	ProcessExited    = node.ProcessExited
)

// Node is a kubelet and its scheduler. Nodes may share a cluster if their namespaces differ.
type Node struct{ node *node.Node }

// StartNode returns once the node watches its pods. ctx bounds only the start.
func StartNode(ctx context.Context, config *rest.Config, opts NodeOptions) (*Node, error) {
	if err := requireLinux(); err != nil {
		return nil, err
	}
	n, err := node.Start(ctx, config, node.Options(opts))
	if err != nil {
		return nil, fmt.Errorf("start the node: %w", err)
	}
	return &Node{node: n}, nil
}

// Hold keeps matching pods Pending and Unschedulable, if they are not bound yet. nil releases them.
func (n *Node) Hold(match func(*corev1.Pod) bool) { n.node.Hold(match) }

// AdmitGang lets an existing PodGroup through, on a node with HoldGangs.
func (n *Node) AdmitGang(ctx context.Context, namespace, name string) error {
	return n.node.AdmitGang(ctx, namespace, name)
}

// Finish makes a pod's containers exit with a code, on a node with NoProcesses. The restart policy applies.
func (n *Node) Finish(ctx context.Context, namespace, pod string, code int) error {
	return n.node.Finish(ctx, namespace, pod, code)
}

// ExitOnSIGTERM sets the code, in place of 143, with which a pod's containers exit when they are stopped, on a node with NoProcesses.
func (n *Node) ExitOnSIGTERM(ctx context.Context, namespace, pod string, code int) error {
	return n.node.ExitOnSIGTERM(ctx, namespace, pod, code)
}

// ControlURL returns the address for faketf.NewControl. An empty container means the one that trains.
func (n *Node) ControlURL(namespace, pod, container string) (string, error) {
	return n.node.ControlURL(namespace, pod, container)
}

// Logs returns the output of a container's latest run, even after its pod is deleted.
// An empty container means the one that trains.
func (n *Node) Logs(namespace, pod, container string) ([]byte, error) {
	return n.node.Logs(namespace, pod, container)
}

// Err returns the first failure of the node itself, such as a process that could not be
// started or a status that was refused. After one, what pods do proves nothing.
func (n *Node) Err() error { return n.node.Err() }

// Stop kills all processes, waits for them, and leaves the pods as they are. Further calls do nothing.
func (n *Node) Stop() error { return n.node.Stop() }
