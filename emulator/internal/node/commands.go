package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// command runs on a worker's goroutine. It is answered once the pod's status is stored.
type command struct {
	apply func(*worker) error
	done  chan error
}

var (
	// errNotYet makes a command wait for the pod to get further.
	errNotYet = errors.New("it is not running on this node")
	errEnded  = errors.New("it has ended")
)

func (n *Node) command(ctx context.Context, pod *corev1.Pod, apply func(*worker) error) error {
	for {
		err := n.deliver(ctx, pod, apply)
		if !errors.Is(err, errNotYet) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", err, ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (n *Node) deliver(ctx context.Context, pod *corev1.Pod, apply func(*worker) error) error {
	n.mu.Lock()
	w := n.workers[pod.UID]
	if w == nil {
		if i := slices.IndexFunc(n.departed, func(w *worker) bool { return w.uid == pod.UID }); i >= 0 {
			w = n.departed[i]
		}
	}
	n.mu.Unlock()
	if n.life.Err() != nil {
		return errors.New("the node has stopped")
	} else if w == nil {
		return errNotYet
	}
	c := command{apply: apply, done: make(chan error, 1)}
	for inbox := w.inbox; ; inbox = nil {
		select {
		case inbox <- c:
		case err := <-c.done:
			return err
		case <-w.ended:
			if len(c.done) > 0 {
				return <-c.done
			}
			return errors.New("it is gone")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Finish ends the running containers of a pod that has no processes.
func (n *Node) Finish(ctx context.Context, namespace, pod string, code int) error {
	return n.pretendExit(ctx, "finish", namespace, pod, code, func(w *worker) error {
		err := errNotYet
		for _, c := range w.containers {
			if c.role == regular && c.running() {
				c.run.end(code, "")
				err = nil
			}
		}
		return err
	})
}

// ExitOnSIGTERM sets how a pod that has no processes answers SIGTERM.
func (n *Node) ExitOnSIGTERM(ctx context.Context, namespace, pod string, code int) error {
	return n.pretendExit(ctx, "script", namespace, pod, code, func(w *worker) error {
		w.sigtermCode = &code
		return nil
	})
}

func (n *Node) pretendExit(ctx context.Context, verb, namespace, pod string, code int, apply func(*worker) error) error {
	if !n.opts.NoProcesses {
		return fmt.Errorf("only a node with NoProcesses can %s a pod; tell its faketf how to exit instead", verb)
	}
	if code < 0 || code > 255 {
		return fmt.Errorf("%d is not an exit code", code)
	}
	return n.With(ctx, verb, namespace, pod, func(ctx context.Context, pod *corev1.Pod) error {
		return n.command(ctx, pod, func(w *worker) error {
			if err := w.requireLive(); err != nil {
				return err
			}
			return apply(w)
		})
	})
}
