package invariant

import (
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// keepsGracePeriods finds a deletion that gave a pod at work less time to stop than its template does.
// An operator may give up on a pod that is not ready, or has outlasted that time. A job's own extension may ask for haste.
func keepsGracePeriods(h history.History) *history.Breach {
	jobs, writes := jobsByUID(h), writesIn(h)
	for _, pod := range lives(h, history.Pod) {
		job, left := jobs[pod[0].Owner], slices.IndexFunc(pod, version.leaving)
		if job == nil || job.last().Job.Spec == nil || left < 0 {
			continue
		}
		grace := pod[left].Pod.GraceSeconds
		due := pod[left].seen.Add(time.Duration(grace)*time.Second - stillness(h))
		for _, write := range writes.to(pod[0]) {
			if asked := write.GraceSeconds; asked == nil || *asked >= grace || write.Sent.Before(pod[0].seen) || write.Sent.After(due) {
				continue
			}
			// What is seen later is no older than what the operator acted on.
			i := slices.IndexFunc(pod, func(v version) bool { return v.leaving() && v.seen.After(write.Sent) })
			if i >= 0 && isAtWork(pod[i]) {
				expected := fmt.Sprintf("to be given its grace period of %d s", grace)
				return pod[i].failure(expected, fmt.Sprintf("the operator deleted it with %d s, while it was at work", *write.GraceSeconds))
			}
		}
	}
	return nil
}
