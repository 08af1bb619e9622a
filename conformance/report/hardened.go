package report

import (
	"fmt"
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Score counts the recommended requirements that apply to a build.
type Score struct {
	Passed int `json:"passed"`
	Of     int `json:"of"`
}

func (s Score) String() string { return fmt.Sprintf("%d of %d", s.Passed, s.Of) }

// grave holds the harms that a hardened build is free of.
var grave = []requirement.Impact{requirement.Outage, requirement.WrongResult, requirement.LostWork, requirement.Stuck}

// recommended leaves out those of a feature that the target does not claim.
func (r *Report) recommended() []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool {
		return result.Level != requirement.Recommended || result.External || result.Outcome == Unsupported && len(result.Dropped) == 0
	})
}

// Score derives [Report.Recommended] from the results.
func (r *Report) Score() Score {
	applying := Report{Results: r.recommended()}
	return Score{Passed: applying.Count(Passed), Of: len(applying.Results)}
}

// AgainstHardening returns the recommended requirements that keep a certified build from being hardened: those that guard against
// an outage, a wrong result, lost work or a stuck job and did not pass, and those in whose spec the operator crashed.
func (r *Report) AgainstHardening() []Result {
	return slices.DeleteFunc(r.recommended(), func(result Result) bool {
		crashed := result.Failure != nil && result.Failure.IsCrash()
		return result.Outcome == Passed || !slices.Contains(grave, result.Impact) && !crashed
	})
}
