package plan

import (
	"slices"
	"strings"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// Summary is a job's status in a few words, none of which depends on the job's name.
type Summary struct {
	State v1.ConditionType
	// Blocked and Stalled are reasons, or empty.
	Blocked, Stalled string
}

// Summarize reads a stored status.
func Summarize(status *v1.Status) Summary {
	s := Summary{State: v1.Created}
	for _, state := range []v1.ConditionType{v1.Running, v1.Restarting, v1.Suspended, v1.Succeeded, v1.Failed} {
		if status.Is(state) {
			s.State = state
		}
	}
	if status.Finished() {
		return s
	}
	unfolded := v1.Status{Conditions: unfold(slices.Clone(status.Conditions))}
	switch blocked := unfolded.Condition(v1.Blocked); {
	case unfolded.Is(v1.Invalid):
		s.Blocked = string(v1.Invalid)
	case blocked != nil && strings.Contains(blocked.Message, "exceeded quota"):
		s.Blocked = "ExceededQuota"
	case blocked != nil:
		s.Blocked = blocked.Reason
	}
	if unfolded.Is(v1.Stalled) {
		s.Stalled = unfolded.Condition(v1.Stalled).Reason
	}
	return s
}
