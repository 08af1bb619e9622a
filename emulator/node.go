package emulator

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/emulator/internal/node"
)

// UnpullableImage leaves a container in ErrImagePull and then ImagePullBackOff, here and on a
// real cluster. So does any image whose registry is under .invalid. All others "pull" at once.
// With imagePullPolicy Never it gives ErrImageNeverPull.
const UnpullableImage = "registry.invalid/missing:1"

type (
	// NodeOptions configures StartNode. Only Faketf is required.
	NodeOptions = node.Options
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
	n, err := node.Start(ctx, config, opts)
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
