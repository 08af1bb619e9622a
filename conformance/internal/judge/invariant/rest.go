package invariant

import (
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// stillness is how long nothing must happen for an operator to count as having caught up.
// It is the quiet window of the specs, so that one which settles always leaves a rest.
func stillness(h history.History) time.Duration {
	return time.Duration(float64(2*time.Second) * h[0].Begin.TimeScale)
}

// rests returns the times at which the operator had seen everything and had nothing left to do.
//
// Only a silence that the spec ended counts: one that the operator ended may have been a pause in its work.
// An operator that is starting, standing by, backing off or cut off is silent too, and is not at rest.
// Nor is one that may be busy in another namespace.
func rests(h history.History) []time.Time {
	if end := h[len(h)-1].End; end == nil || end.Starved || h[0].Begin.Shared {
		return nil
	}
	var found []time.Time
	var lastActivity time.Time
	lag, copies := lag{}, copies{}
	for i, r := range h {
		lag.note(r)
		copies.note(h, r)
		switch {
		case r.Step != "" || r.End != nil:
			if r.Time.Sub(lastActivity) >= stillness(h) && len(lag) == 0 && copies.serving() && !inFlight(h, i) {
				found = append(found, r.Time)
			}
		case isNote(r):
		case r.Request == nil || isWork(h, r.Request):
			lastActivity = r.Time
		}
	}
	return found
}

func inFlight(h history.History, at int) bool {
	return slices.ContainsFunc(h[at:], func(r history.Record) bool { return isWork(h, r.Request) && r.Request.Sent.Before(h[at].Time) })
}

// lag holds the resources whose watches are held back.
type lag map[string]bool

func (l lag) note(r history.Record) {
	switch {
	case r.Lag == nil:
	case r.Lag.Held:
		l[r.Lag.Resource] = true
	default:
		delete(l, r.Lag.Resource)
	}
}

// copies follows the operator's running processes.
type copies map[int]*process

type process struct{ wrote, hindered bool }

func (c copies) note(h history.History, r history.Record) {
	switch {
	case r.Operator != nil && r.Operator.Change == history.OperatorStarted:
		c[r.Operator.Copy] = &process{}
	case r.Operator != nil:
		delete(c, r.Operator.Copy)
	case r.Fault != "":
		for _, p := range c {
			p.hindered = true
		}
	case isWork(h, r.Request) && c[r.Request.Copy] != nil:
		p := c[r.Request.Copy]
		p.wrote = p.wrote || r.Request.IsWrite()
		p.hindered = p.hindered || isSetback(r.Request)
	}
}

func (c copies) serving() bool {
	for _, p := range c {
		if p.wrote && !p.hindered {
			return true
		}
	}
	return false
}
