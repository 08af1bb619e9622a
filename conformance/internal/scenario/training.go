package scenario

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// training measures how much of a wait the pods spent on their steps. Their speed is the machine's, and not the operator's.
type training struct {
	s *Scenario
	// steps holds the furthest step that each pod has been seen at.
	steps map[types.UID]int
	// read is the time of the last look, and spent the sum of the intervals in which some pod got further.
	read, spent time.Duration
}

func (s *Scenario) training() *training { return &training{s: s, steps: map[types.UID]int{}} }

// deduct takes the time spent on training from a clock's reading. A short wait asks no pod.
func (t *training) deduct(now time.Duration) time.Duration {
	if now-t.read >= t.s.Timeouts.Quiet {
		if t.advanced() {
			t.spent += now - t.read
		}
		t.read = now
	}
	return now - t.spent
}

func (t *training) advanced() (further bool) {
	ctx, cancel := context.WithTimeout(t.s.spec.ctx, t.s.Timeouts.Quiet)
	defer cancel()
	for _, pod := range t.s.world.trainers() {
		control, err := t.s.stage.Control(pod, MainContainer)
		if err != nil {
			continue
		}
		// One that does not answer is starting or has ended.
		if state, err := control.State(ctx); err == nil {
			last, known := t.steps[pod.UID]
			further = further || known && state.Step > last
			t.steps[pod.UID] = max(last, state.Step)
		}
	}
	return further
}

func (w *world) trainers() (pods []*corev1.Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.streams[history.Pod].objects {
		if pod := e.object.(*corev1.Pod); hasModel(&pod.Spec) && isRunning(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}
