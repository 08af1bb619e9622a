package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/internal/run/launch"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// injector plays the faults that no script of faketf's can: the cluster's own, those that
// wait for a time or a line, and all that hit a user's program.
type injector struct {
	faults   []Fault
	jobs     []job
	exec     bool
	observer *observer
	wake     chan struct{}

	mu sync.Mutex
	// running holds the training containers that are up, by their pods.
	running map[types.UID]*start
	roots   map[types.UID]string
	// starts and hits count over all the pods of a replica.
	starts map[replica]int
	hits   map[hit]int
	played map[int]bool
}

type replica struct{ namespace, pod string }

type hit struct {
	replica
	fault int
}

// start is one run of a replica's training container.
type start struct {
	replica
	uid   types.UID
	root  string
	since time.Time
	// pending holds the faults that are yet to hit it, and whether the line of each has come.
	pending map[int]bool
	// held are the gates to open once it has had its SIGTERM, in case it survives that.
	held []string
}

func newInjector(p *player) *injector {
	return &injector{
		faults: p.Training.Faults, jobs: p.jobs, exec: p.Exec != nil, observer: p.observer, wake: make(chan struct{}, 1),
		running: map[types.UID]*start{}, roots: map[types.UID]string{},
		starts: map[replica]int{}, hits: map[hit]int{}, played: map[int]bool{},
	}
}

// injects is false for a fault that faketf plays from its script.
func (in *injector) injects(f Fault) bool { return in.exec || f.timed() || f.disruption != "" }

// due needs the lock.
func (in *injector) due(r replica, i int) bool {
	f := in.faults[i]
	return in.injects(f) && f.names(r.pod) && (f.times == 0 || in.hits[hit{r, i}] < f.times)
}

// early is true for a fault that comes before a user's program starts.
func (in *injector) early(f Fault) bool { return in.exec && !f.timed() && f.disruption == "" }

func (in *injector) launching(pod *corev1.Pod, root string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	r := replica{pod.Namespace, pod.Name}
	in.roots[pod.UID] = root
	for i, f := range in.faults {
		if in.early(f) && in.due(r, i) {
			in.hits[hit{r, i}]++
			in.played[i] = true
			if err := launch.Order(root, f.script); err != nil {
				return err
			}
		}
	}
	return nil
}

// trains reports whether a container is the one that trains in its pod.
func (in *injector) trains(pod, container string) bool {
	return slices.ContainsFunc(in.jobs, func(j job) bool {
		return slices.ContainsFunc(j.roles, func(r role) bool {
			i := r.trainer()
			return i >= 0 && r.template.Spec.Containers[i].Name == container && strings.Contains(pod, "-"+strings.ToLower(r.name)+"-")
		})
	})
}

func (in *injector) process(e emulator.ProcessEvent) {
	if !in.trains(e.Pod, e.Container) {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	switch r := (replica{e.Namespace, e.Pod}); e.Kind {
	case emulator.ProcessStarted:
		s := &start{replica: r, uid: e.PodUID, root: in.roots[e.PodUID], since: time.Now(), pending: map[int]bool{}}
		for i, f := range in.faults {
			if in.due(r, i) && !in.early(f) {
				s.pending[i] = f.line == ""
			}
		}
		in.running[e.PodUID] = s
		in.starts[r]++
	case emulator.ProcessExited:
		delete(in.running, e.PodUID)
	}
}

func (in *injector) log(line emulator.LogLine) {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.running[line.PodUID]
	if s == nil || !in.trains(line.Pod, line.Container) {
		return
	}
	// A program that crashes again and again writes too.
	const fewStarts = 5
	if in.exec && (in.starts[s.replica] <= fewStarts || time.Since(s.since) > Patience/2) {
		in.observer.advance()
	}
	for i, seen := range s.pending {
		if !seen && strings.Contains(line.Text, in.faults[i].line) {
			s.pending[i] = true
			select {
			case in.wake <- struct{}{}:
			default:
			}
		}
	}
}

// run plays faults as they come due, until ctx ends. The node's callbacks must not call the node, so this does.
func (in *injector) run(ctx context.Context, p *player) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-in.wake:
		}
		in.mu.Lock()
		running := slices.Collect(maps.Values(in.running))
		in.mu.Unlock()
		for _, s := range running {
			in.playDue(ctx, p, s)
		}
	}
}

func (in *injector) playDue(ctx context.Context, p *player, s *start) {
	in.mu.Lock()
	pending := maps.Clone(s.pending)
	in.mu.Unlock()
	if len(pending)+len(s.held) == 0 {
		return
	}
	var state faketf.State
	var control faketf.Control
	if !in.exec {
		url, err := p.lab.Node.ControlURL(s.namespace, s.pod, "")
		control = faketf.NewControl(url, loopback)
		if err == nil {
			state, err = control.State(ctx)
		}
		if err != nil {
			return // It is not up yet, or no longer.
		}
	}
	if state.Terminating {
		s.held = slices.DeleteFunc(s.held, func(gate string) bool { return control.Open(ctx, gate) == nil })
	}
	for _, i := range slices.Sorted(maps.Keys(pending)) {
		f := in.faults[i]
		gated := !in.exec && !f.timed()
		if !pending[i] || time.Since(s.since) < f.after || gated && state.Gate != f.gate() {
			continue
		}
		var err error
		switch {
		case f.disruption != "":
			in.observer.note(in.observer.label(s.namespace, s.pod), "fault: "+f.disruption)
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: s.pod, UID: s.uid}}
			err = p.actions(s.namespace).StopPod(ctx, pod, action.InFaults[f.disruption])
		case in.exec:
			err = launch.Order(s.root, f.script)
		default:
			err = control.Inject(ctx, f.script)
		}
		if err != nil && ctx.Err() == nil {
			in.observer.note(in.observer.label(s.namespace, s.pod), fmt.Sprintf("the fault %q could not be played: %v", f.text, err))
		}
		if gated && err != nil {
			_ = control.Open(ctx, f.gate()) // If this fails too, the process has ended.
		} else if gated {
			s.held = append(s.held, f.gate())
		}
		in.mu.Lock()
		delete(s.pending, i)
		if err == nil {
			in.hits[hit{s.replica, i}]++
			in.played[i] = true
			in.observer.faulted()
		}
		in.mu.Unlock()
	}
}

// unplayed returns the faults that are known not to have happened.
func (in *injector) unplayed() (faults []Fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, f := range in.faults {
		if in.injects(f) && !in.played[i] || !in.injects(f) && !in.observer.played(f) {
			faults = append(faults, f)
		}
	}
	return faults
}

const loseNode = "lose-node"

func (p *player) actions(namespace string) *action.Cluster {
	return &action.Cluster{
		Namespace: namespace, API: p.lab.API, Node: p.lab.Node, Dialect: p.Linter.Spelling(), Record: p.observer.recorder.Add,
	}
}
