package node

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/scheduler"
)

// addedMachine is one that the scheduler favours for the pods that it attracts.
type addedMachine struct {
	name     string
	attracts func(*corev1.Pod) bool
}

// Spread gives each pod that is bound from now on a machine of its own.
func (n *Node) Spread() { n.spread.Store(true) }

// AddMachine returns the name of a new machine, which comes before the usual one for matching pods. nil matches all.
func (n *Node) AddMachine(ctx context.Context, attracts func(*corev1.Pod) bool) (string, error) {
	if attracts == nil {
		attracts = func(*corev1.Pod) bool { return true }
	}
	name := fmt.Sprintf("%.240s-%d", n.opts.Name, n.lastAdded.Add(1))
	if err := n.createMachine(ctx, name); err != nil {
		return "", fmt.Errorf("add node %s: %w", name, err)
	}
	// Changing nothing waits until the scheduler can see the machine.
	if err := n.changeMachine(ctx, name, func(*corev1.Node) {}); err != nil {
		return "", fmt.Errorf("add node %s: %w", name, err)
	}
	n.added.Store(name, true)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.favoured = append(n.favoured, addedMachine{name, attracts})
	return name, nil
}

func (n *Node) ownMachine(pod *corev1.Pod) string {
	return fmt.Sprintf("%.240s-%.8s", n.opts.Name, pod.UID)
}

func (n *Node) serves(pod *corev1.Pod) bool {
	_, added := n.added.Load(pod.Spec.NodeName)
	return added || pod.Spec.NodeName == n.opts.Name || pod.Spec.NodeName == n.ownMachine(pod)
}

func (n *Node) place(ctx context.Context, pod *corev1.Pod) (string, error) {
	usual := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.opts.Name, Labels: n.machineLabels()}}
	if n.spread.Load() {
		usual.Name = n.ownMachine(pod)
	}
	name := scheduler.Prefer(pod, append(n.attracting(pod), usual)).Name
	if name == n.ownMachine(pod) {
		if err := n.createMachine(ctx, name); err != nil && !apierrors.IsAlreadyExists(err) {
			return "", err
		}
	}
	return name, nil
}

// attracting returns the added machines that want a pod and will have it.
func (n *Node) attracting(pod *corev1.Pod) (machines []*corev1.Node) {
	n.mu.Lock()
	favoured := slices.Clone(n.favoured)
	n.mu.Unlock()
	for _, added := range favoured {
		if machine, ok := n.machines.Get("", added.name); ok && refusal(machine, pod) == "" && ask(n, &added.attracts, pod) {
			machines = append(machines, machine)
		}
	}
	return machines
}
