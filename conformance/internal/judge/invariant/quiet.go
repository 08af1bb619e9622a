package invariant

import (
	"fmt"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// mostRepeats is more than a work queue's backlog or an exponential back-off can explain.
const mostRepeats = 20

// quietOnceSettled finds a request that the operator makes over and over while nothing gives it cause.
// It counts, so a slow operator with much to do is not taken for a restless one.
func quietOnceSettled(h history.History) *history.Breach {
	type repeat struct {
		count int
		since time.Time
	}
	// Each job may have its own reason to read something that they all share.
	most := mostRepeats + 2*len(lives(h, history.TFJob))
	repeats, lag := map[string]repeat{}, lag{}
	for _, r := range h {
		lag.note(r)
		if len(lag) > 0 || givesCause(h, r) {
			clear(repeats)
			continue
		}
		if !isWork(h, r.Request) || r.Request.Resource == "events" { // Clients queue events, and send them late.
			continue
		}
		name := r.Request.String()
		seen := repeats[name]
		seen.count++
		if seen.count == 1 {
			seen.since = r.Time
		}
		repeats[name] = seen
		took := r.Time.Sub(seen.since)
		if seen.count > most+pollsAllowed(r.Request, took) && took >= stillness(h) {
			return &history.Breach{
				At: r.Time, Object: "the operator", Expected: "to fall silent while nothing changes",
				Seen: fmt.Sprintf("%d × %s in %s", seen.count, name, took.Round(100*time.Millisecond)),
			}
		}
	}
	return nil
}

// pollsAllowed is for logs and usage, which no watch tells of.
func pollsAllowed(r *history.Request, in time.Duration) int {
	if r.Subresource == "log" || r.Resource == "pods.metrics.k8s.io" {
		return int(in / (200 * time.Millisecond))
	}
	return 0
}

// givesCause leaves out changes to objects other than pods, which without a step are the operator's own.
func givesCause(h history.History, r history.Record) bool {
	switch {
	case r.Object != nil:
		return r.Object.Kind == history.Pod || r.Object.Kind != history.Event && r.Object.Change != history.Modified
	case r.Request != nil:
		return isWork(h, r.Request) && isSetback(r.Request)
	}
	return !isNote(r)
}
