// Package broker lets the specs of a run share one operator that is installed in a cluster.
//
// A Broker in the run's parent process admits scenarios while the operator is as they need it, and changes
// the operator only when every scenario is waiting for that. So no spec meets a restart that it did not ask for.
package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Setup is how a scenario wants the operator configured.
type Setup struct {
	Modes []requirement.Profile `json:"modes,omitempty"`
	Env   map[string]string     `json:"env,omitempty"`
}

func (s Setup) String() string {
	text, _ := json.Marshal(s) // Plain data always encodes.
	return string(text)
}

// Crash is an end of the operator that nobody asked for.
type Crash struct {
	Time   time.Time
	Detail string
}

// Deployment is the operator in its cluster. A Broker makes one call at a time, FlushRequests excepted.
type Deployment interface {
	// Start runs the stopped operator with a setup.
	Start(context.Context, Setup) error
	// Stop returns once no process of the operator is left.
	Stop(context.Context) error
	// Crash returns nil unless the operator has ended since Start.
	Crash(context.Context) (*Crash, error)
	// FlushRequests returns once Broker.Note has had every request that was answered before the call.
	FlushRequests(context.Context) error
}

// Options configures a Broker.
type Options struct {
	// Slots is how many scenarios may be at work at once. One that waits for the operator to change holds none.
	Slots int
	// Patience is how long a scenario that has begun waits for a restart before no new one is let in.
	Patience time.Duration
	// StartTimeout is how long the operator has to begin watching.
	StartTimeout time.Duration
}

// Broker decides which scenarios run, and what state the operator is in.
type Broker struct {
	options Options
	wake    chan struct{}

	mu    sync.Mutex
	stays []*stay
	now   state
	// unfit says that the operator has crashed or stalled, and must be restarted before it serves anyone else.
	unfit bool
	// isolating gives each scenario a fresh operator.
	isolating bool
	// watched holds the resources that the operator has watched since its start.
	watched map[string]bool
	// unstartable holds why the operator did not start with a setup.
	unstartable map[string]error
	ended       error
}

type state struct {
	setup string
	up    bool
}

// stay is one scenario's use of the operator.
type stay struct {
	Guest
	wants state
	// admitted is non-nil while the scenario waits, which it has done since asked.
	admitted             chan error
	asked, entered, left time.Time
	news                 News
	disturbed            bool
}

func (s *stay) resident() bool { return !s.entered.IsZero() && s.left.IsZero() }

func (s *stay) answer(err error) {
	if s.admitted != nil {
		s.admitted <- err
		s.admitted = nil
	}
}

// New returns a Broker for an operator that is stopped.
func New(options Options) *Broker {
	return &Broker{options: options, wake: make(chan struct{}, 1), watched: map[string]bool{}, unstartable: map[string]error{}}
}

// Note takes a request of the operator, and passes it to the scenarios that it concerns.
func (b *Broker) Note(r history.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.Verb == "watch" && r.Succeeded() {
		b.watched[r.Resource] = true
	}
	for _, s := range b.stays {
		if s.resident() && (r.Namespace == s.Namespace || r.Namespace == "" || r.IsLock()) {
			s.news.Records = append(s.news.Records, history.Record{Request: &r})
		}
	}
}

// Disturbed reports whether the operator crashed or stalled while a requirement's spec was using it.
// Any spec of that time may be the cause, so none of their verdicts stands unless it was alone.
func (b *Broker) Disturbed(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.stays, func(s *stay) bool { return s.Requirement == id && s.disturbed })
}

// Isolate lets one scenario work at a time from now on, each with a fresh operator.
func (b *Broker) Isolate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.options.Slots, b.isolating, b.unfit = 1, true, b.unfit || b.now.up
}

// run serves scenarios until ctx ends or the cluster fails.
func (b *Broker) run(ctx context.Context, d Deployment) {
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	var err error
	for err == nil {
		if next, change := b.admit(); change {
			err = b.change(ctx, d, next)
			continue
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-b.wake:
		case <-tick.C:
			b.lookForCrash(ctx, d)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = err
	for _, s := range b.stays {
		s.answer(err)
	}
}

// admit lets in whom it can. If that leaves nobody at work, it returns a scenario to change the operator for.
func (b *Broker) admit() (next stay, change bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var parked, arriving []*stay
	working, overdue := 0, false
	for _, s := range b.stays {
		switch {
		case s.admitted == nil && s.resident():
			working++
		case s.admitted == nil:
		case s.wants.up && b.unstartable[s.wants.setup] != nil:
			s.answer(b.unstartable[s.wants.setup])
			b.signal()
			return stay{}, false
		case s.resident():
			parked = append(parked, s)
			overdue = overdue || s.wants != b.now && time.Since(s.asked) > b.options.Patience
		default:
			arriving = append(arriving, s)
		}
	}
	waiting := slices.Concat(parked, arriving)
	for _, s := range waiting {
		if working < b.options.Slots && !b.unfit && s.wants == b.now && (s.resident() || !overdue) {
			if !s.resident() {
				s.entered = time.Now()
				s.news.Records = append(s.news.Records, operatorRecord(history.OperatorStarted, ""))
			}
			s.answer(nil)
			working++
		}
	}
	if working > 0 || len(waiting) == 0 {
		return stay{}, false
	}
	return *waiting[0], true
}

func operatorRecord(change history.OperatorChange, detail string) history.Record {
	return history.Record{Operator: &history.Operator{Change: change, Detail: detail}}
}

// change returns an error only if the run cannot go on.
func (b *Broker) change(ctx context.Context, d Deployment, next stay) error {
	b.mu.Lock()
	running := b.now.up || b.unfit
	b.mu.Unlock()
	if running {
		if b.lookForCrash(ctx, d) {
			return nil // Those who wait must hear of it first.
		}
		if err := errors.Join(d.Stop(ctx), d.FlushRequests(ctx)); err != nil {
			return fmt.Errorf("stopping the operator: %w", err)
		}
		b.enter(state{setup: next.wants.setup}, history.OperatorKilled)
	}
	if !next.wants.up {
		return nil
	}
	b.enter(next.wants, history.OperatorStarted)
	if err := b.start(ctx, d, next.Setup); err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.unstartable[next.wants.setup], b.unfit = fmt.Errorf("starting the operator: %w", err), true
	}
	return ctx.Err()
}

func (b *Broker) enter(now state, change history.OperatorChange) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.now, b.unfit, b.watched = now, false, map[string]bool{}
	for _, s := range b.stays {
		if s.resident() {
			s.news.Records = append(s.news.Records, operatorRecord(change, ""))
		}
	}
}

func (b *Broker) start(ctx context.Context, d Deployment, setup Setup) error {
	if err := d.Start(ctx, setup); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, b.options.StartTimeout, true, func(ctx context.Context) (bool, error) {
		if crash, _ := d.Crash(ctx); crash != nil { // The next look may get an answer.
			return false, errors.New("it ended as it started: " + crash.Detail)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.watched["tfjobs"] && b.watched["pods"], nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("it did not watch TFJobs and pods within %s", b.options.StartTimeout)
	}
	return err
}

// lookForCrash reports whether it found one that was not known.
func (b *Broker) lookForCrash(ctx context.Context, d Deployment) bool {
	b.mu.Lock()
	serving := b.now.up && !b.unfit
	b.mu.Unlock()
	if !serving {
		return false
	}
	crash, _ := d.Crash(ctx) // The next look may get an answer.
	if crash == nil {
		return false
	}
	// A kubelet reports a crash late, so a scenario that has just left may have caused it.
	const lag = 2 * time.Second
	b.disturb(crash.Time.Add(-lag), func(news *News) {
		news.Crash, news.Records = crash.Detail, append(news.Records, operatorRecord(history.OperatorCrashed, crash.Detail))
	})
	return true
}

// disturb marks every stay since a time, and tells those that still last.
func (b *Broker) disturb(since time.Time, tell func(*News)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unfit = true
	for _, s := range b.stays {
		s.disturbed = s.disturbed || s.resident() || !s.entered.IsZero() && s.left.After(since)
		if s.resident() {
			tell(&s.news)
			s.answer(nil)
		}
	}
}

func (b *Broker) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}
