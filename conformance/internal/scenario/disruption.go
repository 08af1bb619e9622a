package scenario

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// ExitsOnSIGTERM makes the process save its work and exit with a code when it is told to stop, its training unfinished.
func (r Replica) ExitsOnSIGTERM(code int) {
	r.Inject(faketf.Fault{Action: faketf.SaveOnSIGTERM, Code: code})
}

// Drain evicts the pod through the Eviction API, as kubectl drain does, and does not wait.
func (r Replica) Drain() { r.stop("drain", emulator.Drain) }

// Disrupt has the cluster stop the pod in one of its ways, and does not wait.
func (r Replica) Disrupt(how emulator.Disruption) { r.stop(string(how)+" stops", how) }

func (r Replica) stop(step string, how emulator.Disruption) *corev1.Pod {
	s := r.job.s
	stop := func(ctx context.Context, pod *corev1.Pod) error { return s.actions.StopPod(ctx, pod, how) }
	if action.NeedsNode(how) {
		s.Need(site.NodeFaults)
		return doTo(s, step+" %s", r.running, stop)
	}
	return doTo(s, step+" %s", r.Pod, func(ctx context.Context, pod *corev1.Pod) error { return client.IgnoreNotFound(stop(ctx, pod)) })
}

// AwaitConfirmation returns once the node has confirmed the deletion of a pod that Pin holds.
func (r Replica) AwaitConfirmation() {
	pod := r.Pod()
	s := r.job.s
	for watch := s.spec.pace.stopwatch(); pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds > 0; pod = r.Pod() {
		s.pause(watch)
		if watch.elapsed() > s.Timeouts.Start {
			s.errorf("the node never confirmed the deletion of %s", pod.Name)
		}
	}
}

// AwaitLastPhase returns once the node has reported the end of a pod, or the pod has gone.
func (r Replica) AwaitLastPhase(pod *corev1.Pod) {
	r.awaitNode(pod, "the end", func(o history.Object) bool {
		return o.Pod.Phase == string(corev1.PodSucceeded) || o.Pod.Phase == string(corev1.PodFailed)
	})
}

// LeaveUnready makes the pod look as it can after a short outage: not ready, though it runs and its node is well.
func (r Replica) LeaveUnready() {
	s := r.job.s
	s.Need(site.NodeFaults)
	doTo(s, "leave unready %s", r.running, func(ctx context.Context, pod *corev1.Pod) error {
		return s.stage.Node().MarkNotReady(ctx, pod.Namespace, pod.Name)
	})
}

// ConfirmLate has the node confirm each deletion over a second after the pod's end, as a real kubelet may do unasked.
func (s *Scenario) ConfirmLate() {
	s.Step("deletions are confirmed late")
	if s.Has(site.NodeFaults) {
		s.stage.Node().DelayConfirmation(func(*corev1.Pod) time.Duration { return 1100 * time.Millisecond })
	}
}

// FailEarly has the node report the pods that it evicts from now on as Failed before it tells how their containers ended.
func (s *Scenario) FailEarly() {
	s.Need(site.NodeFaults)
	s.Step("evicted pods are Failed before their containers show an exit")
	s.stage.Node().FailEarly(func(*corev1.Pod) bool { return true })
}

// ForgetLastStates has restarted containers show no last state, as a real kubelet may do unasked.
func (s *Scenario) ForgetLastStates() {
	s.Step("restarted containers may show no last state")
	if s.Has(site.NodeFaults) {
		s.stage.Node().ForgetLastState(func(*corev1.Pod) bool { return true })
	}
}

// SkewNodeClock puts the node's clock ahead, or behind for a negative offset.
func (s *Scenario) SkewNodeClock(offset time.Duration) {
	s.Need(site.NodeFaults)
	s.Step("the node's clock is off by %s", offset)
	s.stage.Node().SetClockOffset(offset)
}

// HastenTaints gives each new pod a node of its own, and makes the default toleration of 300 s last as long as given.
func (s *Scenario) HastenTaints(usual time.Duration) {
	s.Need(site.NodeFaults)
	s.Step("tolerations of 300s run out after %s", usual)
	s.stage.Node().Spread()
	s.stage.Node().SetTolerationSecond(usual / 300)
}

// RejectPods has the node turn away the next pods that reach it, as a kubelet does that lacks a device or what they request.
func (s *Scenario) RejectPods(n int) {
	s.Need(site.NodeFaults)
	s.Step("the node rejects the next %d pod(s)", n)
	s.stage.Node().Reject(func(*corev1.Pod) bool { n--; return n >= 0 })
}

// MarkUnknown is LoseNode as older clusters showed it, with the phase Unknown.
func (r Replica) MarkUnknown() { r.stop("mark as unknown", action.UnknownNode) }

// AddNode returns the name of a node that gets every new pod, unless the pod prefers another.
func (s *Scenario) AddNode() string {
	s.Need(site.NodeFaults)
	s.Step("a node is added")
	ctx, cancel := s.Context()
	defer cancel()
	name, err := s.stage.Node().AddNode(ctx, nil)
	s.Must(err, "add a node")
	return name
}

// RejectPodsOn has a node turn away every pod, as a kubelet does that has lost a GPU.
func (s *Scenario) RejectPodsOn(node string) {
	s.Step("node %s rejects every pod", node)
	s.stage.Node().Reject(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
}

// ReportOOMKills is for a spec that needs the reason OOMKilled, which faketf cannot draw from a real kubelet.
func (s *Scenario) ReportOOMKills() { s.Need(site.NodeFaults) }
