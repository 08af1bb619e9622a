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

// director plays the faults that no script of faketf's can: the cluster's own, those that
// wait for a time or a line, and all that hit a user's program.
type director struct {
	faults []Fault
	jobs   []job
	exec   bool
	stage  *stage
	wake   chan struct{}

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
	// cued holds the faults that are yet to hit it, and whether the line of each has come.
	cued map[int]bool
	// held are the gates to open once it has had its SIGTERM, in case it survives that.
	held []string
}

func newDirector(p *player) *director {
	return &director{
		faults: p.Training.Faults, jobs: p.jobs, exec: p.Exec != nil, stage: p.stage, wake: make(chan struct{}, 1),
		running: map[types.UID]*start{}, roots: map[types.UID]string{}, starts: map[replica]int{}, hits: map[hit]int{}, played: map[int]bool{},
	}
}

// directs is false for a fault that faketf plays from its script.
func (d *director) directs(f Fault) bool { return d.exec || f.timed() || f.disruption != "" }

// due needs the lock.
func (d *director) due(r replica, i int) bool {
	f := d.faults[i]
	return d.directs(f) && f.names(r.pod) && (f.times == 0 || d.hits[hit{r, i}] < f.times)
}

// early is true for a fault that comes before a user's program starts.
func (d *director) early(f Fault) bool { return d.exec && !f.timed() && f.disruption == "" }

func (d *director) launching(pod *corev1.Pod, root string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := replica{pod.Namespace, pod.Name}
	d.roots[pod.UID] = root
	for i, f := range d.faults {
		if d.early(f) && d.due(r, i) {
			d.hits[hit{r, i}]++
			d.played[i] = true
			if err := launch.Order(root, f.script); err != nil {
				return err
			}
		}
	}
	return nil
}

// trains reports whether a container is the one that trains in its pod.
func (d *director) trains(pod, container string) bool {
	return slices.ContainsFunc(d.jobs, func(j job) bool {
		return slices.ContainsFunc(j.roles, func(r role) bool {
			return r.trainer() >= 0 && r.template.Spec.Containers[r.trainer()].Name == container && strings.Contains(pod, "-"+strings.ToLower(r.name)+"-")
		})
	})
}

func (d *director) process(e emulator.ProcessEvent) {
	if !d.trains(e.Pod, e.Container) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch r := (replica{e.Namespace, e.Pod}); e.Kind {
	case emulator.ProcessStarted:
		s := &start{replica: r, uid: e.PodUID, root: d.roots[e.PodUID], since: time.Now(), cued: map[int]bool{}}
		for i, f := range d.faults {
			if d.due(r, i) && !d.early(f) {
				s.cued[i] = f.line == ""
			}
		}
		d.running[e.PodUID] = s
		d.starts[r]++
	case emulator.ProcessExited:
		delete(d.running, e.PodUID)
	}
}

func (d *director) log(line emulator.LogLine) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.running[line.PodUID]
	if s == nil || !d.trains(line.Pod, line.Container) {
		return
	}
	// A program that crashes again and again writes too.
	const fewStarts = 5
	if d.exec && (d.starts[s.replica] <= fewStarts || time.Since(s.since) > Patience/2) {
		d.stage.advance()
	}
	for i, seen := range s.cued {
		if !seen && strings.Contains(line.Text, d.faults[i].line) {
			s.cued[i] = true
			select {
			case d.wake <- struct{}{}:
			default:
			}
		}
	}
}

// run plays faults as they come due, until ctx ends. The node's callbacks must not call the node, so this does.
func (d *director) run(ctx context.Context, p *player) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-d.wake:
		}
		d.mu.Lock()
		running := slices.Collect(maps.Values(d.running))
		d.mu.Unlock()
		for _, s := range running {
			d.attend(ctx, p, s)
		}
	}
}

func (d *director) attend(ctx context.Context, p *player, s *start) {
	d.mu.Lock()
	cued := maps.Clone(s.cued)
	d.mu.Unlock()
	if len(cued)+len(s.held) == 0 {
		return
	}
	var state faketf.State
	var control faketf.Control
	if !d.exec {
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
	for _, i := range slices.Sorted(maps.Keys(cued)) {
		f := d.faults[i]
		gated := !d.exec && !f.timed()
		if !cued[i] || time.Since(s.since) < f.after || gated && state.Gate != f.gate() {
			continue
		}
		var err error
		switch {
		case f.disruption != "":
			d.stage.note(d.stage.label(s.namespace, s.pod), "fault: "+f.disruption)
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: s.pod, UID: s.uid}}
			err = p.actions(s.namespace).StopPod(ctx, pod, action.InFaults[f.disruption])
		case d.exec:
			err = launch.Order(s.root, f.script)
		default:
			err = control.Inject(ctx, f.script)
		}
		if err != nil && ctx.Err() == nil {
			d.stage.note(d.stage.label(s.namespace, s.pod), fmt.Sprintf("the fault %q could not be played: %v", f.text, err))
		}
		if gated && err != nil {
			_ = control.Open(ctx, f.gate()) // If this fails too, the process has ended.
		} else if gated {
			s.held = append(s.held, f.gate())
		}
		d.mu.Lock()
		delete(s.cued, i)
		if err == nil {
			d.hits[hit{s.replica, i}]++
			d.played[i] = true
			d.stage.faulted()
		}
		d.mu.Unlock()
	}
}

// unplayed returns the faults that are known not to have happened.
func (d *director) unplayed() (faults []Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, f := range d.faults {
		if d.directs(f) && !d.played[i] || !d.directs(f) && !d.stage.played(f) {
			faults = append(faults, f)
		}
	}
	return faults
}

const loseNode = "lose-node"

func (p *player) actions(namespace string) *action.Cluster {
	return &action.Cluster{
		Namespace: namespace, API: p.lab.API, Node: p.lab.Node, Dialect: p.Linter.Spelling(), Record: p.stage.recorder.Add,
	}
}
