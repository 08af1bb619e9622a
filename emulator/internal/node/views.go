package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podlog"
)

// containerView is what other goroutines may know of a container.
type containerView struct{ run, previous *run }

// Logs returns the output of a container's latest run.
func (n *Node) Logs(namespace, pod, container string) ([]byte, error) {
	view, err := n.view(namespace, pod, container)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = view.run.log.Copy(context.Background(), &text, podlog.Query{})
	return text.Bytes(), err
}

// ControlURL returns where a container's faketf takes orders.
func (n *Node) ControlURL(namespace, pod, container string) (string, error) {
	if n.opts.NoProcesses {
		return "", errors.New("a node with NoProcesses has no control ports")
	}
	view, err := n.view(namespace, pod, container)
	if err != nil {
		return "", err
	} else if view.run.controlURL == "" {
		return "", fmt.Errorf("pod %s/%s runs a program that has no control port", namespace, pod)
	}
	return view.run.controlURL, nil
}

// view finds a started container in the latest pod of that name. An empty name means the one that trains.
func (n *Node) view(namespace, pod, name string) (containerView, error) {
	w := n.latestWorker(namespace, pod)
	if w == nil {
		return containerView{}, fmt.Errorf("pod %s/%s is not on node %s", namespace, pod, n.opts.Name)
	}
	for _, c := range w.containers {
		if c.name != name && (name != "" || !c.trains) {
			continue
		}
		if view := c.view.Load(); view != nil {
			return *view, nil
		}
		return containerView{}, fmt.Errorf("container %q in pod %q is waiting to start", c.name, pod)
	}
	return containerView{}, fmt.Errorf("pod %s/%s has no container %q", namespace, pod, name)
}

func (n *Node) latestWorker(namespace, name string) *worker {
	n.mu.Lock()
	defer n.mu.Unlock()
	var found *worker
	consider := func(w *worker) {
		if pod := w.latest.Load(); pod.Namespace == namespace && pod.Name == name && (found == nil || w.arrived.After(found.arrived)) {
			found = w
		}
	}
	for _, w := range n.workers {
		consider(w)
	}
	for _, w := range n.departed {
		consider(w)
	}
	return found
}
