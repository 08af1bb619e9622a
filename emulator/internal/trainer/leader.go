package trainer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
)

// leader is rank 0 of a group.
type leader struct {
	*group
	current view
	trained model.Model
	peers   map[member]*groupPeer
	told    map[member]bool // of the current view
	own     *model.Gradient // of the current round
	stuck   bool            // the last round failed

	preempted bool
}

// fatalError ends a leader, where other errors only make it wait.
type fatalError struct{ error }

// lead trains to the end, which makes it done, or until a resize gives the lead away.
func (g *group) lead(v view, m model.Model) (done bool, err error) {
	l := &leader{group: g, current: v, trained: m, peers: map[member]*groupPeer{}, told: map[member]bool{}}
	if g.file != nil && m.Step >= g.Steps && !g.entered {
		g.enter(m.Step)
		return true, g.finish(m, true) // the others find the same checkpoint and do not wait
	}
	for delay := firstRetry; ; {
		faults := g.Changed()
		err := l.resize()
		if err == nil {
			err = l.announce()
		}
		if err == nil && !l.current.ledBy(g.self) {
			g.change(func() { g.view = &l.current })
			return false, nil
		}
		var moved bool
		if err == nil {
			if l.complete() {
				_, _ = l.ask(l.others(), groupCall{Op: opFinish, Model: l.trained}) // the result stands without them
				return true, g.finish(l.trained, true)
			}
			if l.preempted {
				return true, l.stopTogether()
			}
			moved, err = l.step()
		}
		pause := beat
		switch {
		case errors.As(err, &fatalError{}):
			return true, err
		case err != nil:
			g.blockedBy(Waiting, err)
			pause, delay = delay, longer(delay)
		case moved:
			delay = firstRetry
			continue
		}
		select {
		case <-faults:
		case <-time.After(pause):
		}
	}
}

// complete lets an elastic group go on resizing while a gate holds it at the end.
// In a fixed group nobody waits for anyone after the last step.
func (l *leader) complete() bool {
	if l.trained.Step < l.Steps {
		return false
	}
	l.show(l.current, l.trained)
	return l.file == nil || !l.Held()
}

func (l *leader) others() []member {
	return slices.DeleteFunc(slices.Clone(l.current.Members), func(m member) bool { return m == l.self })
}

// resize adopts a changed membership and sends the leavers away.
func (l *leader) resize() error {
	if l.file == nil || !l.current.ledBy(l.self) {
		return nil
	}
	next, before := l.resized(l.current), l.others()
	changed := next.Version != l.current.Version
	l.current = next
	l.mu.Lock()
	err := l.failure
	if changed && err == nil {
		err = l.remember(next)
	}
	l.mu.Unlock()
	if err != nil {
		return fatalError{err}
	}
	if !changed {
		return nil
	}
	l.Logf("announcing version %d: %v", next.Version, next.Members)
	clear(l.told)
	l.own, l.stuck = nil, false
	leavers := slices.DeleteFunc(before, func(m member) bool { return slices.Contains(next.Members, m) })
	// A leaver may have been deleted by now, and must not hold up the rest.
	_, _ = l.ask(leavers, groupCall{Op: opAnnounce, View: next})
	for _, m := range leavers {
		l.peers[m].Close()
		delete(l.peers, m)
	}
	if !slices.Contains(next.Members, l.self) {
		if err := l.save(l.trained); err != nil {
			return fatalError{err}
		}
	}
	return nil
}

// announce tells the current view to those who have not heard it.
func (l *leader) announce() error {
	untold := slices.DeleteFunc(l.others(), func(m member) bool { return l.told[m] })
	answers, err := l.ask(untold, groupCall{Op: opAnnounce, View: l.current, Model: l.trained})
	for m := range answers {
		l.told[m] = true
	}
	if err != nil && !errors.As(err, &fatalError{}) {
		return fmt.Errorf("%d of %d members; first %w", len(untold)-len(answers), len(l.current.Members), err)
	}
	return err
}

// step tries one all-reduce. Members are asked even while the leader is held,
// so that they know the step and their loss is noticed.
func (l *leader) step() (moved bool, err error) {
	if err := l.saveIfDue(l.trained); err != nil {
		return false, fatalError{err}
	}
	if !l.stuck {
		l.show(l.current, l.trained)
	}
	var own sync.WaitGroup
	held := l.Held() || l.trained.Step >= l.Steps
	if !held && l.own == nil {
		own.Go(func() { l.own = new(l.compute(l.trained, 0, len(l.current.Members))) })
	}
	answers, err := l.ask(l.others(), groupCall{Op: opReduce, View: view{Version: l.current.Version}, Model: l.trained})
	own.Wait()
	l.stuck = err != nil
	l.noticePreemption(answers)
	if err != nil && l.fixed != nil {
		return false, fatalError{fmt.Errorf("collective aborted: %w", err)}
	}
	if err != nil || held {
		return false, err // a dead member blocks an elastic group
	}
	sum := *l.own
	for _, answer := range answers {
		if answer.Gradient == nil {
			return true, nil // the call has already waited its beat
		}
		sum.Add(*answer.Gradient)
	}
	l.trained.Apply(sum)
	l.own = nil
	return true, nil
}

// ask calls the members at once. It returns the answers it got, and the worst failure.
func (l *leader) ask(members []member, call groupCall) (map[member]groupAnswer, error) {
	answers := make([]groupAnswer, len(members))
	failures := make([]error, len(members))
	var calls sync.WaitGroup
	for i, m := range members {
		peer := l.peerOf(m)
		calls.Go(func() { answers[i], failures[i] = l.call(peer, m, call) })
	}
	calls.Wait()
	got := make(map[member]groupAnswer, len(members))
	for i, m := range members {
		if answers[i].Fatal != "" {
			return got, fatalError{fmt.Errorf("%s: %s", m.Address, answers[i].Fatal)}
		}
		if failures[i] == nil {
			got[m] = answers[i]
		}
	}
	return got, cmp.Or(failures...)
}

func (l *leader) peerOf(m member) *groupPeer {
	if l.peers[m] == nil {
		l.peers[m] = l.dial(m)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.peers[m].IP = l.ips[m]
	return l.peers[m]
}
