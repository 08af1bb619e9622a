package scenario

import (
	"sync/atomic"
	"time"
)

// pace measures the time that the machine did not give us, so that it is never held against an operator.
type pace struct {
	lost    atomic.Int64
	latency latency
	done    chan struct{}
}

func startPace() *pace {
	const tick = 50 * time.Millisecond
	p := &pace{done: make(chan struct{})}
	go func() {
		for {
			before := time.Now()
			select {
			case <-p.done:
				return
			case <-time.After(tick):
				p.took(time.Since(before), 2*tick)
			}
		}
	}()
	return p
}

// took books whatever part of actual lies beyond allowed as lost.
func (p *pace) took(actual, allowed time.Duration) {
	p.lost.Add(int64(max(0, actual-allowed)))
}

func (p *pace) stop() { close(p.done) }

// stopwatch counts only the time that was not lost.
type stopwatch struct {
	pace       *pace
	started    time.Time
	lostBefore int64
}

func (p *pace) stopwatch() stopwatch { return stopwatch{p, time.Now(), p.lost.Load()} }

func (w stopwatch) lost() time.Duration { return time.Duration(w.pace.lost.Load() - w.lostBefore) }

func (w stopwatch) elapsed() time.Duration { return time.Since(w.started) - w.lost() }
