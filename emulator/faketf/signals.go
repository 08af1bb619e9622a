package faketf

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer"
)

// signalled is the exit code that a container reports for death by a signal.
// Exiting with it works as PID 1 too, which the kernel shields from signals.
func signalled(s syscall.Signal) int { return 128 + int(s) }

func (p *process) handleSignals() {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		for s := range signals {
			p.mu.Lock()
			switch {
			case s == syscall.SIGTERM:
				p.terminating = true
				p.dieIfTerminated()
				p.log.Print("caught SIGTERM; going on")
			case p.status.Phase != trainer.Serving || p.script.Strategy == Idle: // A TensorFlow server ignores SIGINT.
				os.Exit(signalled(syscall.SIGINT))
			}
			p.mu.Unlock()
		}
	}()
}

func (p *process) dieIfTerminated() {
	f := p.onSIGTERM
	if !p.terminating || f.Action == IgnoreSIGTERM || f.Gate != "" && !p.opened[f.Gate] {
		return
	}
	if !f.saves() {
		os.Exit(signalled(syscall.SIGTERM)) // silently, as TensorFlow does
	}
	if f.Action == SaveTogetherOnSIGTERM {
		if p.status.Grouped {
			return // the leader asks Preempted
		}
		f.Code = p.preemptedCode()
	}
	if p.save != nil {
		step, err := p.save()
		if err != nil {
			p.log.Printf("faketf: saving a checkpoint on SIGTERM: %v", err)
			os.Exit(exitFailed)
		}
		p.log.Printf("checkpoint at step %d, on SIGTERM", step)
	}
	p.log.Printf("caught SIGTERM; exiting with code %d", f.Code)
	os.Exit(f.Code)
}

func (p *process) Preempted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.terminating && !p.hung && p.onSIGTERM.Action == SaveTogetherOnSIGTERM
}

func (p *process) preemptedCode() int {
	if f := p.onSIGTERM; f.Action == SaveTogetherOnSIGTERM && f.Code != 0 {
		return f.Code
	}
	return exitPreempted
}

// dieOfOOM leaves the mark by which the emulated node tells this from any other SIGKILL.
func (p *process) dieOfOOM() {
	if p.root != "" {
		if err := os.WriteFile(p.root.path("/.oom"), nil, 0o644); err != nil {
			p.log.Printf("marking the OOM kill: %v", err)
		}
	}
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Kill() // has no effect on PID 1
	}
	os.Exit(signalled(syscall.SIGKILL))
}
