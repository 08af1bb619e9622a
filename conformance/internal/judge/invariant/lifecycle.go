package invariant

import (
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// phases groups the lifecycle conditions, the group that says most about a job first.
var phases = [][]string{
	{history.Succeeded, history.Failed},
	{history.Running, history.Restarting, history.Suspended},
}

// kubectl's State column shows the type of the last condition, whatever its status.
func lifecycleLast(h history.History) *history.Breach {
	return findStatus(h, func(_, after history.JobStatus) string {
		if len(after.Conditions) == 0 || tellsState(after, after.Conditions[len(after.Conditions)-1].Type) {
			return ""
		}
		return "to list the condition that tells its state last"
	})
}

func tellsState(status history.JobStatus, last string) bool {
	for _, conditions := range phases {
		if slices.ContainsFunc(conditions, status.Is) {
			return slices.Contains(conditions, last) && status.Is(last)
		}
	}
	// Between phases, as just after a resume, no condition is the right one.
	return last == history.Created || slices.Contains(slices.Concat(phases...), last)
}
