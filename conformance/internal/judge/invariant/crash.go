package invariant

import (
	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// An operator may refuse to start, and a leader that cannot renew its lease must exit. Neither is a crash.
func neverCrashes(h history.History) *history.Breach {
	type state struct{ begun, lockInDoubt bool }
	states := map[int]state{}
	starved := h[len(h)-1].End.Starved
	for _, r := range h {
		if q := r.Request; q != nil {
			s := states[q.Copy]
			s.begun = s.begun || q.Resource == "tfjobs" && q.Succeeded()
			if q.IsLock() && (q.IsWrite() || !q.Succeeded()) {
				s.lockInDoubt = starved || !q.Succeeded()
			}
			states[q.Copy] = s
		}
		if r.Panic != "" {
			return &history.Breach{At: r.Time, Object: "the operator", Expected: "not to panic", Seen: "it recovered from: " + r.Panic}
		}
		if o := r.Operator; o != nil {
			if s := states[o.Copy]; o.Change == history.OperatorCrashed && s.begun && !s.lockInDoubt {
				return &history.Breach{At: r.Time, Object: "the operator", Expected: "to keep running", Seen: "it ended: " + o.Detail}
			}
			delete(states, o.Copy)
		}
	}
	return nil
}
