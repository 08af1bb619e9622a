package plan

import (
	"fmt"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// judgeStall notices a chief that outlives every worker, as one does that hangs while closing its
// session: https://github.com/kubeflow/kubeflow/issues/4186
func judgeStall(v *view, d *draft, all replicas) (verdict, bool) {
	workers := all.workers()
	// A chief that has exited and waits only for its sidecar does not hang.
	chiefUp := all.leaders().some(func(r replica) bool { return r.state == running && mainExit(r.pod) == nil })
	waiting := chiefUp && len(workers) > 0 && workers.every(inState(succeeded))
	d.ledger.WorkersDoneAt.track(waiting, v.Now)
	if !waiting || !d.reached(d.ledger.WorkersDoneAt.plus(v.spec.StallGrace)) {
		d.remove(v1.Stalled)
		return verdict{}, false
	}

	because := fmt.Sprintf("its chief is still running %s after every worker succeeded", v.spec.StallGrace)
	if stalled := (Cause{reasonStalled, v.title() + " is stalled: " + because + "."}); d.note(v1.Stalled, stalled) {
		d.warn(stalled)
	}
	if v.spec.StallAction == v1.StallSucceed {
		return success(v), true
	}
	return failure(v, because), v.spec.StallAction == v1.StallFail
}
