package plan

import "time"

const (
	maxBackoff = 5 * time.Minute
	// A job that has gone this long without a restart gets prompt ones again.
	streakReset = 10 * time.Minute
)

// backedOff books the replacement of some replicas. A new round begins only when one of the present round fails again,
// so a node's pods make one round however they are reported. Only a replica that has been replaced before has to wait.
func (l ledger) backedOff(v *view, due replicas) ledger {
	if v.Now.After(l.RetryAt.plus(streakReset)) {
		l.Streak, l.Replaced = 0, nil
	}
	if l.Streak == 0 || due.some(func(r replica) bool { return l.Round.has(r.slot) }) {
		l.Streak, l.Round = l.Streak+1, nil
		l.RetryAt = instantOf(v.Now.Add(l.delay(v)))
	}
	repeats := due.where(func(r replica) bool { return l.Streak == 1 || l.Replaced.has(r.slot) })
	l.Round, l.Replaced = l.Round.with(repeats.slots()...), l.Replaced.with(due.slots()...)
	return l
}

// delay is that of the present round.
func (l ledger) delay(v *view) time.Duration {
	late, delay := l.Streak-v.spec.PromptRestarts, v.spec.RestartBackoff
	switch {
	case late <= 0:
		return 0
	case delay < maxBackoff:
		return min(delay<<min(late-1, 20), maxBackoff)
	}
	return delay
}

// delays reports a replica that may not have its next pod yet.
func (l ledger) delays(v *view, at slot) bool {
	return l.Round.has(at) && !v.reached(l.RetryAt.plus(0))
}
