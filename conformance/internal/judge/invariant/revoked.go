package invariant

import (
	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// A stale cache is no excuse here: the server refuses a write that names an old version.
func verdictNeverRevoked(h history.History) *history.Breach {
	return findStatus(h, func(before, after history.JobStatus) string {
		changed := func(verdict string) bool { return before.Is(verdict) != after.Is(verdict) }
		if before.Finished() && (changed(history.Succeeded) || changed(history.Failed)) {
			return "to keep its verdict"
		}
		return ""
	})
}
