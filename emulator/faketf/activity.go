package faketf

import (
	"context"
	"syscall"
	"time"
)

const (
	// A Busy process computes for busyShare of each busyPeriod, which is 40 millicores.
	busyPeriod = 100 * time.Millisecond
	busyShare  = 4 * time.Millisecond

	chatterPeriod  = 200 * time.Millisecond
	progressPeriod = 750 * time.Millisecond
)

// setActivity replaces what the process does in the background.
func (p *process) setActivity(action Action) {
	p.endActivity()
	ctx, cancel := context.WithCancel(context.Background())
	p.activity, p.endActivity = action, cancel
	switch action {
	case Busy:
		go repeat(ctx, busyPeriod, burn)
	case Chatty:
		go repeat(ctx, chatterPeriod, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if ctx.Err() == nil {
				p.log.Print("still here")
			}
		})
	}
}

func repeat(ctx context.Context, period time.Duration, act func()) {
	for ticks := time.Tick(period); ctx.Err() == nil; <-ticks {
		act()
	}
}

// burn counts CPU time, since on a busy machine the clock runs on while the process waits for a core.
func burn() {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for goal := used() + busyShare; used() < goal; {
		continue
	}
}

// note writes a line, unless the process is meant to be silent.
func (p *process) note(format string, args ...any) {
	if !p.hung && p.activity != Busy {
		p.log.Printf(format, args...)
	}
}

func (p *process) Logf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.note(format, args...)
}

func (p *process) Progress(step int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.progressed) >= progressPeriod {
		p.progressed = time.Now()
		p.note("training at step %d", step)
	}
}
