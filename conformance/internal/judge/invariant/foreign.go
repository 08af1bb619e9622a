package invariant

import (
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// foreignUntouched finds a write to something that the spec made and no job controls.
func foreignUntouched(h history.History) *history.Breach {
	jobs, writes := jobsByUID(h), writesIn(h)
	ofAJob := func(v version) bool { return jobs[v.Owner] != nil }
	for _, object := range lives(h, history.Pod, history.Service, history.ConfigMap, history.PodGroup) {
		first, last := object[0], object.last()
		// What has no controller is free to be adopted. What has another is not.
		if !first.Foreign || ofAJob(first) || mayBeAdopted(object, ofAJob) {
			continue
		}
		for _, write := range writes.to(first) {
			if write.Sent.Before(first.seen) {
				continue
			}
			if write.created() || last.Change == history.Deleted && write.Sent.After(last.seen) {
				break // From here on the name is a successor's.
			}
			failure := first.failure("to be left alone, as it belongs to no job", "the operator's request went through: "+write.String())
			failure.At = write.answered
			return failure
		}
	}
	return nil
}

func mayBeAdopted(object life, ofAJob func(version) bool) bool {
	i := slices.IndexFunc(object, ofAJob)
	return i > 0 && object[i-1].Owner == ""
}
