package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// A kubelet's back-off starts at 10 s, stops at 5 min, and is forgotten after a run of 10 min.
const (
	maxBackoffFactor   = 30
	resetBackoffFactor = 60
)

const (
	reasonCrashLoop   = "CrashLoopBackOff"
	reasonPullError   = "ErrImagePull"
	reasonPullBackoff = "ImagePullBackOff"
)

type role int

const (
	regular     role = iota
	initializer      // an init container that runs to completion
	sidecar          // an init container with restartPolicy Always
)

// container is one container of a pod, over all its runs.
type container struct {
	name   string
	role   role
	index  int  // in the pod's list of containers or of init containers
	trains bool // the one named tensorflow, or else the first
	view   atomic.Pointer[containerView]

	run, previous *run
	reaped        bool // the worker has taken note that run has ended
	evicted       bool // run was cut short by an eviction
	removed       bool // it has been, for a restart of the whole pod
	restartCount  int32
	waiting       corev1.ContainerStateWaiting
	backoff       time.Duration
	notBefore     time.Time
}

func containersOf(pod *corev1.Pod) (all []*container) {
	for i, spec := range pod.Spec.InitContainers {
		c := &container{name: spec.Name, role: initializer, index: i}
		if ptr.Deref(spec.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			c.role = sidecar
		}
		all = append(all, c)
	}
	trainer := max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "tensorflow" }))
	for i, spec := range pod.Spec.Containers {
		all = append(all, &container{name: spec.Name, index: i, trains: i == trainer})
	}
	return all
}

func (c *container) spec(pod *corev1.Pod) *corev1.Container {
	if c.role == regular {
		return &pod.Spec.Containers[c.index]
	}
	return &pod.Spec.InitContainers[c.index]
}

func (c *container) running() bool   { return c.run != nil && !c.reaped }
func (c *container) exited() bool    { return c.run != nil && c.reaped }
func (c *container) succeeded() bool { return c.exited() && c.run.exit.ExitCode == 0 }

// restarts reports whether a container that has exited runs again.
func (c *container) restarts(pod *corev1.Pod) bool {
	if c.role == initializer && c.succeeded() {
		return false
	}
	return restartsAfter(c.run.exit.ExitCode, c.spec(pod), pod.Spec.RestartPolicy)
}

// restartsAfter asks the container's rules, then its policy, then the pod's.
func restartsAfter(code int32, spec *corev1.Container, policy corev1.RestartPolicy) bool {
	if ruleFor(code, spec) != "" {
		return true
	}
	if spec.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*spec.RestartPolicy)
	}
	return policy == corev1.RestartPolicyAlways || (policy == corev1.RestartPolicyOnFailure && code != 0)
}

// ruleFor returns the action of the first rule that matches an exit code, if any does.
func ruleFor(code int32, spec *corev1.Container) corev1.ContainerRestartRuleAction {
	for _, rule := range spec.RestartPolicyRules {
		on := rule.ExitCodes
		if on != nil && slices.Contains(on.Values, code) == (on.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return rule.Action
		}
	}
	return ""
}

// reap takes note of an exit. The first restart is immediate, as on a kubelet.
func (c *container) reap(base time.Duration) bool {
	if !c.running() || !c.run.ended() {
		return false
	}
	c.reaped = true
	if c.run.over.Sub(c.run.began) > resetBackoffFactor*base {
		c.backoff = 0
	}
	c.notBefore = c.run.over.Add(c.backoff)
	return true
}

func (c *container) wait(reason, message string) (changed bool) {
	state := corev1.ContainerStateWaiting{Reason: reason, Message: message}
	changed, c.waiting = c.waiting != state, state
	return changed
}

// startContainers starts what is due: init containers one by one, then all others.
func (w *worker) startContainers(ctx context.Context) (moved bool) {
	initialized := w.initialized()
	for _, c := range w.containers {
		if c.run == nil || (c.exited() && c.restarts(w.pod)) {
			moved = w.startWhenDue(ctx, c) || moved
		}
		if !initialized && ((c.role == initializer && !c.succeeded()) || (c.role == sidecar && (moved || !c.running()))) {
			break
		}
	}
	return moved
}

// initialized reports whether the pod is past its init containers.
func (w *worker) initialized() bool {
	for _, c := range w.containers {
		if c.role == regular && c.run != nil {
			return true
		}
	}
	return !slices.ContainsFunc(w.containers, func(c *container) bool {
		return (c.role == initializer && !c.succeeded()) || (c.role == sidecar && !c.running())
	})
}

func (w *worker) startWhenDue(ctx context.Context, c *container) (moved bool) {
	base := w.node.opts.RestartBackoff
	image := c.spec(w.pod).Image
	if (w.node.opts.OnStandIn == nil || w.node.opts.CheckImages) && unpullable(image) {
		if c.spec(w.pod).ImagePullPolicy == corev1.PullNever {
			return c.wait("ErrImageNeverPull", fmt.Sprintf("Container image %q is not present with pull policy of Never", image))
		}
		if c.waiting.Reason != reasonPullError && c.waiting.Reason != reasonPullBackoff {
			c.notBefore = time.Now().Add(base)
			return c.wait(reasonPullError, fmt.Sprintf("failed to pull image %q: no such host", image))
		}
		return w.due(c.notBefore) && c.wait(reasonPullBackoff, fmt.Sprintf("Back-off pulling image %q", image))
	}
	if c.run != nil && !w.due(c.notBefore) {
		return c.wait(reasonCrashLoop, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)",
			c.backoff, c.name, w.pod.Name, w.pod.Namespace, w.uid))
	}
	next, err := w.launch(ctx, c)
	if err != nil {
		return c.wait("CreateContainerConfigError", w.explain(err))
	}
	c.view.Store(&containerView{run: next, previous: c.run})
	if c.run != nil {
		c.restartCount++
		c.backoff = min(max(base, 2*c.backoff), maxBackoffFactor*base)
	}
	c.previous, c.run, c.reaped, c.waiting = c.run, next, false, corev1.ContainerStateWaiting{}
	if c.previous != nil && ask(w.node, &w.node.forgetsLastState, w.pod) {
		c.previous = nil
	}
	return true
}

// unpullable reports an image whose registry is under .invalid, which no real cluster can reach either.
func unpullable(image string) bool {
	registry, _, hasRegistry := strings.Cut(image, "/")
	host, _, _ := strings.Cut(registry, ":")
	return hasRegistry && strings.HasSuffix(host, ".invalid")
}
