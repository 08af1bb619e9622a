package invariant

import (
	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func singleVerdict(h history.History) *history.Breach {
	return findStatus(h, func(_, after history.JobStatus) string {
		if after.Is(history.Succeeded) && after.Is(history.Failed) {
			return "to have one verdict at most"
		}
		return ""
	})
}
