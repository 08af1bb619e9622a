package faketf

import (
	"cmp"
	"log"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// Moments before the first step and after the last, on the scale of steps.
const (
	atStart = -1
	leaving = math.MaxInt
)

// process plays the faults of one faketf process. It is the trainer's Host.
// Methods in lower case expect mu to be held, unless they take it.
type process struct {
	id     identity
	script Script
	root   root
	log    *log.Logger

	mu          sync.Mutex
	status      trainer.Status
	step        int
	now         int // the moment up to which faults are due
	pending     []Fault
	opened      map[string]bool
	gate        string
	changed     chan struct{}
	onSIGTERM   Fault                        // the zero value means to die
	save        func() (step int, err error) // nil unless this process writes the checkpoints
	terminating bool
	hung        bool
	published   bool
	activity    Action // Busy or Chatty, if either
	endActivity func()
	progressed  time.Time // when it last logged its step
}

func newProcess(id identity, script Script, root root, log *log.Logger) *process {
	p := &process{
		id: id, script: script, root: root, log: log,
		status:  trainer.Status{Phase: trainer.Starting},
		now:     atStart,
		opened:  map[string]bool{},
		changed: make(chan struct{}),

		endActivity: func() {},
		progressed:  time.Now(),
	}
	if script.Strategy == MultiWorker && id.role != tfconfig.PS && id.role != tfconfig.Evaluator {
		p.onSIGTERM = Fault{Action: IgnoreSIGTERM} // The strategy catches it, and trains on.
	}
	for _, f := range script.Faults {
		switch {
		case !f.matches(id):
		case f.Step == nil && f.concernsSIGTERM():
			p.onSIGTERM = f // in force even while an earlier gate is shut
		default:
			p.schedule(f)
		}
	}
	return p
}

func (p *process) moment(f Fault) int {
	switch {
	case f.Step == nil:
		return atStart
	case *f.Step == AtEnd:
		return p.script.Steps
	case *f.Step == OnLeave:
		return leaving
	}
	return *f.Step
}

func (p *process) schedule(f Fault) {
	p.pending = append(p.pending, f)
	slices.SortStableFunc(p.pending, func(a, b Fault) int { return cmp.Compare(p.moment(a), p.moment(b)) })
}

func (p *process) inject(f Fault) {
	switch {
	case f.Step != nil, f.Action == Gate, f.Action == SlowStart:
		p.schedule(f)
	default:
		p.play(f)
	}
	p.wake()
}

func (p *process) open(gate string) {
	p.opened[gate] = true
	if p.gate == gate {
		p.gate = ""
	}
	p.dieIfTerminated()
	p.wake()
}

func (p *process) wake() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// play carries out an action that takes no time.
func (p *process) play(f Fault) {
	switch f.Action {
	case Exit:
		p.log.Printf("fault: exiting with code %d", f.Code)
		os.Exit(f.Code)
	case OOMKill:
		if f.Memory == 0 || overLimit(f.Memory) {
			p.dieOfOOM()
		}
	case Hang:
		p.log.Print("fault: hanging")
		p.hung = true
		p.setActivity(Quiet)
	case Busy, Chatty, Quiet:
		p.setActivity(f.Action)
	case IgnoreSIGTERM, GateSIGTERM, SaveOnSIGTERM, SaveTogetherOnSIGTERM:
		p.onSIGTERM = f
	}
}

func (p *process) Held() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if p.hung {
			p.gate = ""
			p.sleep(math.MaxInt64)
		}
		if len(p.pending) == 0 || p.moment(p.pending[0]) > p.now {
			return false
		}
		f := p.pending[0]
		if f.Action == Gate && !p.opened[f.Gate] {
			if p.gate != f.Gate {
				p.gate = f.Gate
				p.note("waiting at gate %q", f.Gate)
			}
			return true
		}
		p.pending = p.pending[1:]
		if f.Action == SlowStart {
			p.note("fault: pausing for %s", time.Duration(f.Delay))
			p.sleep(time.Duration(f.Delay))
		}
		p.play(f)
	}
}

func (p *process) sleep(d time.Duration) {
	p.mu.Unlock()
	defer p.mu.Lock()
	time.Sleep(d)
}

func (p *process) Reach(step int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step, p.now = step, max(p.now, step)
}

func (p *process) Skip(step int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = slices.DeleteFunc(p.pending, func(f Fault) bool { return f.Step != nil && p.moment(f) < step })
}

func (p *process) Leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = slices.DeleteFunc(p.pending, func(f Fault) bool { return p.moment(f) != leaving })
	p.now, p.gate = leaving, ""
}

func (p *process) Changed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

func (p *process) Update(change func(*trainer.Status)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

func (p *process) Publish(steps int, value float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := Result{Version: resultVersion, Steps: steps, Value: value, ResumedFrom: p.status.ResumedFrom}.line()
	p.log.Print(line)
	if err := p.root.writeTerminationMessage(line); err != nil {
		p.log.Printf("no termination message: %v", err)
	}
	p.published, p.status.Value = true, value
}

func (p *process) Offer(save func() (step int, err error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.save = save
}

// state takes mu.
func (p *process) state() State {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.status
	if p.hung {
		s.Phase, s.WaitingFor = trainer.Hung, ""
	}
	return State{
		Role: p.id.role, Index: p.id.index, Attempt: p.id.attempt,
		Phase: Phase(s.Phase), WaitingFor: s.WaitingFor, Ready: s.Ready,
		Step: p.step, Gate: p.gate, Terminating: p.terminating,
		Checkpoint: s.Checkpoint, ResumedFrom: s.ResumedFrom, Gradients: s.Gradients,
		Done: p.published, Value: s.Value,
		Version: s.Version, Generation: s.Generation, Members: s.Members,
	}
}
