package trainer

import (
	"slices"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
)

// beat is how often a group that stands still checks its members and its file.
const beat = 100 * time.Millisecond

// view is a group as its members have agreed on it, in the order of rank.
type view struct {
	Version    int      `json:"version"`
	Generation int      `json:"generation"`
	Members    []member `json:"members"`
}

func (v view) ledBy(m member) bool { return len(v.Members) > 0 && v.Members[0] == m }

// round is one all-reduce.
type round struct{ version, step int }

// group is one member of an all-reduce. Rank 0 sends the model to the others
// and sums the gradients of their parts of the batch. The goroutine in run
// plays all faults, so a member that is held or hung still answers calls.
type group struct {
	*task
	self    member
	fixed   []member        // TF_CONFIG's members, or nil if elastic
	file    *membershipFile // nil unless elastic
	epoch   int
	joiner  bool
	entered bool

	mu       sync.Mutex
	changed  chan struct{}
	view     *view // nil until it belongs to a group
	model    model.Model
	asked    *round
	answered *round
	gradient model.Gradient
	finished bool
	failure  error
	seen     map[int][]member
	ips      map[member]string
}

func newGroup(t *task, self member) *group {
	return &group{task: t, self: self, changed: make(chan struct{}), seen: map[int][]member{}, ips: map[member]string{}}
}

// change runs f under the lock and wakes whoever waits.
func (g *group) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
	close(g.changed)
	g.changed = make(chan struct{})
}

// found starts a group under this member's lead, from the checkpoint.
func (g *group) found(v view) error {
	m, err := g.restore()
	g.change(func() { g.view, g.model = &v, m })
	return err
}

func (g *group) run() error {
	if err := listen(g.task, g.self.Address, g.handle); err != nil {
		return err
	}
	if !g.joiner {
		g.ready()
	}
	for delay := firstRetry; ; delay = longer(delay) {
		faults := g.Changed()
		g.mu.Lock()
		v, m, changed, finished, err := g.view, g.model, g.changed, g.finished, g.failure
		asked, answered := g.asked, g.answered
		g.mu.Unlock()

		var retry <-chan time.Time
		switch {
		case err != nil:
		case finished:
			g.enter(m.Step)
			return g.finish(m, false)
		case v == nil && g.fixed != nil:
			err, retry = g.register(), time.After(delay)
		case v == nil:
			err, retry = g.seekGroup(), time.After(delay)
		case !slices.Contains(v.Members, g.self) && g.fixed == nil:
			g.Held() // a hung member does not leave
			return g.leave()
		case v.ledBy(g.self):
			var done bool
			if done, err = g.lead(*v, m); done {
				return err
			}
		case asked != nil && asked.version == v.Version:
			g.follow(*v, m, answered)
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-faults:
		case <-retry:
		}
	}
}

// follow takes this member's share of the round that it was asked for.
func (g *group) follow(v view, m model.Model, answered *round) {
	g.show(v, m)
	now := round{v.Version, m.Step}
	if g.Held() || m.Step >= g.Steps || answered != nil && *answered == now {
		return
	}
	gradient := g.compute(m, slices.Index(v.Members, g.self), len(v.Members))
	g.change(func() { g.answered, g.gradient = &now, gradient })
}

// enter keeps an elastic worker from stopping at the gates that the job passed without it.
func (g *group) enter(step int) {
	if g.file != nil && !g.entered {
		g.Skip(step)
	}
	g.entered = true
}

// show publishes a view that every member has been told of.
func (g *group) show(v view, m model.Model) {
	g.enter(m.Step)
	g.see(m)
	indexes := make([]int, len(v.Members))
	for rank, one := range v.Members {
		indexes[rank] = one.Index
	}
	var news bool
	g.Update(func(s *Status) {
		news = s.Members == nil || s.Version != v.Version
		s.Ready, s.Version, s.Generation, s.Members = true, v.Version, v.Generation, indexes
	})
	if news {
		g.Logf("rank %d of %d at version %d, from step %d", slices.Index(v.Members, g.self), len(v.Members), v.Version, m.Step)
	}
}
