package report

import (
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Result returns the result of a requirement, by any ID that it has had. Where the
// run had several requirements that have since been merged, it returns the worst of their results.
func (r *Report) Result(id string) (worst Result, found bool) {
	id = requirement.Current(id)
	for _, result := range r.Results {
		if requirement.Current(result.ID) == id && (!found || result.gravity() < worst.gravity()) {
			worst, found = result, true
		}
	}
	return worst, found
}

// gravity is lowest for a broken rule, and highest for what does not apply.
func (r Result) gravity() int {
	if r.Outcome == Failed && (r.Failure == nil || !r.Failure.Precondition) {
		return -1
	}
	return slices.Index(outcomes, r.Outcome)
}
