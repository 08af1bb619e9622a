package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/emulator/internal/feed"
)

const retryDelay = 250 * time.Millisecond

// stage is how far a pod has come. It only advances.
type stage int

const (
	arrived  stage = iota
	creating       // volumes are being set up
	running
	stopping // containers are being signalled
	stopped  // all have ended; like a kubelet, we report that before the final phase if they did so by themselves
	final
)

// worker owns one pod. Other goroutines use only the fields of the first group.
type worker struct {
	node        *Node
	uid         types.UID
	arrived     time.Time
	containers  []*container // init containers first
	latest      atomic.Pointer[corev1.Pod]
	gone        atomic.Bool
	known       atomic.Pointer[corev1.PodStatus] // report, for those who read logs
	unreachable atomic.Bool                      // likewise for lost
	woken       chan struct{}
	inbox       chan command
	ended       chan struct{}

	pod     *corev1.Pod
	stage   stage
	ip      string
	volumes volumes
	alarm   time.Time // when to sync again unasked

	sigtermCode        *int // how containers with no process answer SIGTERM
	killAt             time.Time
	removeBy, resumeAt time.Time // of a restart of all containers
	readAt             time.Time // until then a Failed pod does not show how its containers ended
	cause              cause     // why the kubelet itself stopped the pod
	rejected           bool      // failed before any container was looked at
	lost               bool      // the kubelet is out of reach, and report is the node controller's last word

	startTime         metav1.Time
	generation        int64 // of the pod that the kubelet last acted on
	report, published corev1.PodStatus
	causeTold         bool      // report shows that the pod is failing
	removable         time.Time // since when the deletion could have been confirmed
	forgotAddress     bool
	confirmed         bool
	tainted           time.Time // since when its Node has had a NoExecute taint
	taintEvicted      bool      // for that taint, which pod may not show yet
}

func newWorker(n *Node, pod *corev1.Pod) *worker {
	w := &worker{
		node: n, uid: pod.UID, arrived: time.Now(), startTime: n.now(), pod: pod, containers: containersOf(pod),
		woken: make(chan struct{}, 1), inbox: make(chan command), ended: make(chan struct{}),
	}
	w.latest.Store(pod)
	w.known.Store(&pod.Status)
	return w
}

func (w *worker) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// due reports whether a moment has come, and otherwise arranges a sync for then.
func (w *worker) due(moment time.Time) bool {
	if !time.Now().Before(moment) {
		return true
	}
	if w.alarm.IsZero() || moment.Before(w.alarm) {
		w.alarm = moment
	}
	return false
}

func (w *worker) retrySoon() { w.due(time.Now().Add(retryDelay)) }

// run returns when the pod and its processes are gone, or when ctx ends.
func (w *worker) run(ctx context.Context) {
	defer close(w.ended)
	defer w.release()
	var unanswered []command
	for {
		w.alarm = time.Time{}
		if err := w.sync(ctx); err != nil {
			w.node.reportRequest(fmt.Errorf("pod %s/%s: %w", w.pod.Namespace, w.pod.Name, err))
			w.retrySoon()
		} else {
			for _, c := range unanswered {
				c.done <- nil
			}
			unanswered = nil
		}
		if w.gone.Load() && w.stage == final {
			if w.lost {
				w.node.reportRequest(w.node.noteLoss(ctx, w.pod, false))
			}
			return
		}
		var alarm <-chan time.Time
		if !w.alarm.IsZero() {
			alarm = time.After(time.Until(w.alarm))
		}
		select {
		case <-ctx.Done():
			return
		case <-w.woken:
		case <-alarm:
		case c := <-w.inbox:
			if err := c.apply(w); err != nil {
				c.done <- err
			} else {
				unanswered = append(unanswered, c)
			}
		}
	}
}

// sync takes one visible step at a time and reports each, until there is none to take.
func (w *worker) sync(ctx context.Context) error {
	for ctx.Err() == nil {
		if latest := w.latest.Load(); feed.Revision(latest) > feed.Revision(w.pod) {
			w.pod = latest
		}
		// A kubelet never looks at a finished pod again, so its status keeps the generation that it had.
		if w.stage < final {
			w.generation = w.pod.Generation
		}
		moved := w.step(ctx)
		w.updateReport()
		// Pods without processes are for load, so they skip the states in between.
		if !moved || !w.node.opts.NoProcesses {
			if err := w.publish(ctx); err != nil {
				return err
			}
		}
		if !moved && !w.forgetAddress() {
			return errors.Join(w.confirmDeletion(ctx), w.enforceTaints(ctx))
		}
	}
	return ctx.Err()
}

func (w *worker) step(ctx context.Context) (moved bool) {
	if w.stage == arrived {
		w.admit()
		return true
	}
	w.noticeEnd()
	for _, c := range w.containers {
		moved = c.reap(w.node.opts.RestartBackoff) || moved
	}
	restarting := false
	if w.stage == running {
		var stepped bool
		stepped, restarting = w.restartAll()
		moved = moved || stepped
	}
	if w.stage == running && !restarting && w.complete() {
		w.stop(w.gracePeriod())
	}
	if w.stage == running || w.stage == stopping {
		w.refreshVolumes(ctx)
	}
	switch w.stage {
	case creating:
		return w.setUp(ctx)
	case running:
		return moved || (!restarting && w.startContainers(ctx))
	case stopping:
		return w.stopContainers() || moved
	case stopped:
		w.end()
		return true
	}
	return false
}

func (w *worker) admit() {
	switch {
	case terminal(w.pod.Status.Phase):
		// It ended before this node started, and there is nothing to add.
		w.stage, w.rejected = final, true
		w.updateReport()
		w.published = w.report
	case ask(w.node, &w.node.rejected, w.pod):
		w.stage, w.rejected = final, true
		w.cause = rejection(w.pod)
	default:
		w.stage = creating
	}
}

func (w *worker) setUp(ctx context.Context) bool {
	if w.ip == "" {
		var err error
		if w.ip, err = w.node.addresses.Next(); err != nil {
			w.node.report(err)
			return false
		}
	}
	if err := w.mountVolumes(ctx); err != nil {
		w.volumes.problem = w.explain(err)
		return false
	}
	w.stage, w.volumes.problem = running, ""
	w.startContainers(ctx)
	return true
}

func (w *worker) requireLive() error {
	switch {
	case w.lost:
		return errors.New("it is lost")
	case w.stage > stopping:
		return errEnded
	}
	return nil
}

// release leaves no process and no file behind.
func (w *worker) release() {
	w.signalAll(syscall.SIGKILL)
	for _, c := range w.containers {
		if c.run != nil {
			<-c.run.done
		}
	}
	if w.volumes.fs != nil {
		w.node.report(w.volumes.fs.Remove())
	}
}

func (w *worker) signalAll(signal syscall.Signal) {
	for _, c := range w.containers {
		if c.running() {
			c.run.signal(signal)
		}
	}
}
