package activity

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// shortestPause keeps a tiny grace period from becoming a busy loop.
const shortestPause = 250 * time.Millisecond

// inquiry looks at some containers in rounds. While they work, a round costs one request, to the source that last showed it.
type inquiry struct {
	*Monitor
	job        types.NamespacedName
	containers []plan.Container

	// state guards what Ask and the rounds share.
	state   sync.Mutex
	span    time.Duration
	routine bool
	found   plan.Finding
	timer   *time.Timer
	closed  bool

	// rounds is held throughout a round, and guards the rest.
	rounds sync.Mutex
	// calmSince is the first round, or the last that saw work.
	calmSince time.Time
	// lead is the container whose log is read first, and chatty says that it gave the last sign of work.
	lead   int
	chatty bool
	// lines holds the time of each container's last line. They have all stood since silentSince, if that is set.
	lines       map[int]string
	silentSince time.Time
}

func newInquiry(m *Monitor, job types.NamespacedName, containers []plan.Container) *inquiry {
	return &inquiry{Monitor: m, job: job, containers: containers, found: plan.Finding{Containers: containers}}
}

// ask puts off the first round, since most containers end or are replaced before anyone needs to know.
func (in *inquiry) ask(q plan.Question) {
	in.state.Lock()
	defer in.state.Unlock()
	if in.timer != nil && in.span == q.Span && in.routine == q.Routine {
		return
	}
	in.span, in.routine = q.Span, q.Routine
	pause := q.Span / 10
	if q.Routine {
		pause = q.Span / 2
	}
	if in.timer == nil {
		in.timer = time.AfterFunc(pause, in.round)
	} else {
		in.timer.Reset(pause)
	}
}

func (in *inquiry) close() {
	in.state.Lock()
	defer in.state.Unlock()
	in.closed = true
	in.timer.Stop()
}

func (in *inquiry) finding() plan.Finding {
	in.state.Lock()
	defer in.state.Unlock()
	return in.found
}

func (in *inquiry) round() {
	in.rounds.Lock()
	defer in.rounds.Unlock()
	in.state.Lock()
	span, routine, before, closed := in.span, in.routine, in.found, in.closed
	in.state.Unlock()
	if closed || in.ctx.Err() != nil {
		return
	}

	// Reading the logs may take long, and no sample may be missed meanwhile.
	defer in.usage.release(in.job.Namespace, in.usage.hold(in.job.Namespace))
	found, worked := in.look(in.ctx, priceOf(span, routine))
	found.Containers, found.Worked = in.containers, worked || before.Worked && (found.Calm == 0 || found.Calm < span)
	pause := span / 2
	switch {
	case worked || found.Calm > 0 && found.Calm >= span:
	case found.NoLog == "" && in.silentSince.IsZero():
		pause = span / 10
	default:
		pause = min(max(span-found.Calm, span/10), span/2)
	}
	pause = max(pause, shortestPause)
	if !worked {
		in.usage.follow(in.job.Namespace, 2*pause)
	}

	in.state.Lock()
	in.found = found
	if !in.closed && in.span == span {
		in.timer.Reset(pause)
	}
	in.state.Unlock()
	if found.Worked != before.Worked || found.Calm > 0 && found.Calm >= span {
		in.wake(in.job)
	}
}

// look reads the sources, and stops at the first sign of work.
func (in *inquiry) look(ctx context.Context, price int) (found plan.Finding, worked bool) {
	began := time.Now()
	if in.calmSince.IsZero() {
		in.calmSince = began
	}
	sawWork := func(lead int, chatty bool) (plan.Finding, bool) {
		line := in.lines[lead]
		in.calmSince, in.silentSince, in.lead, in.chatty, in.lines = time.Now(), time.Time{}, lead, chatty, nil
		if chatty {
			in.lines = map[int]string{lead: line}
		}
		return plan.Finding{}, true
	}

	// One log is compared before all are read.
	_, compared := in.lines[in.lead]
	order := []int{in.lead}
	for i := range in.containers {
		if compared && i != in.lead {
			order = append(order, i)
		}
	}
	var logErr error
	read := func(which []int) (changed int) {
		for _, i := range which {
			if logErr != nil {
				break
			}
			before, known := in.lines[i]
			var line string
			if line, logErr = in.logs.lastLine(ctx, in.job.Namespace, in.containers[i], price); logErr != nil {
				break
			}
			if in.lines == nil {
				in.lines = map[int]string{}
			}
			in.lines[i] = line
			if known && line != before {
				return i
			}
		}
		return -1
	}

	if in.chatty {
		if read(order[:1]) >= 0 {
			return sawWork(in.lead, true)
		}
		order = order[1:]
	}
	use := in.usage.of(ctx, in.job.Namespace, in.containers, in.calmSince)
	if use.busy != nil {
		return sawWork(slices.Index(in.containers, *use.busy), false)
	}
	if changed := read(order); changed >= 0 {
		return sawWork(changed, true)
	}

	found.Calm = began.Sub(in.calmSince)
	found.NoUsage = use.missing
	if use.missing == "" {
		found.Calm = min(found.Calm, use.resting)
	}
	if logErr != nil {
		found.NoLog = explain(logErr)
		return found, false
	}
	if in.silentSince.IsZero() && len(in.lines) == len(in.containers) {
		in.silentSince = time.Now()
	}
	if in.silentSince.IsZero() {
		found.Calm = 0
	}
	found.Calm = max(min(found.Calm, began.Sub(in.silentSince)), 0)
	return found, false
}
