package plan

import (
	"fmt"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// withStart notes a job that has not trained since it was submitted or resumed.
// Its status alone cannot tell, since Restarting may come first.
func (l ledger) withStart(v *view, status *v1.Status, all replicas) ledger {
	l.Unstarted = v.spec.StartDeadline > 0 && (l.Unstarted || Starting(status)) && !trains(v, all)
	return l
}

func judgeStart(v *view, status *v1.Status, l ledger, all replicas) *verdict {
	if !l.Unstarted || v.spec.Suspend || status.StartTime == nil || !v.graceOver(status.StartTime.Time, v.spec.StartDeadline) {
		return nil
	}
	members := all.members()
	because := fmt.Sprintf("only %d of its %d training pod(s) had started after its start-deadline of %s",
		len(members.where(up)), len(members), v.spec.StartDeadline)
	end := failure(v, because)
	if blocked := status.Condition(v1.Blocked); blocked != nil {
		end.Message += " " + blocked.Reason + ": " + blocked.Message
	}
	end.Reason = reasonLateStart
	return &end
}
