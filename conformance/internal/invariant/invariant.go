// Package invariant holds the rules that every history must keep, whatever its spec was about.
package invariant

import (
	"fmt"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/internal/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/report"
)

// checker returns the first violation in a whole history, or nil.
type checker func(history.History) *report.Failure

// checkers holds the invariants by requirement ID.
var checkers = map[string]checker{}

// Is reports whether a requirement's result is final only after Apply.
func Is(id string) bool { return checkers[id] != nil }

// Apply holds every history below dir against each invariant whose own spec passed, and amends that result.
func Apply(results []report.Result, dir string) {
	// An invariant's own spec aims at it, so that is the clearest violation to show.
	for i, result := range results {
		for _, path := range result.Histories {
			if Is(result.ID) {
				h, err := readWhole(filepath.Join(dir, path))
				amend(&results[i], path, h, err)
			}
		}
	}
	for _, source := range results {
		if source.Outcome == report.Skipped {
			continue
		}
		for _, path := range source.Histories {
			h, err := readWhole(filepath.Join(dir, path))
			for i, result := range results {
				if Is(result.ID) && result.ID != source.ID {
					amend(&results[i], path, h, err)
				}
			}
		}
	}
}

func amend(result *report.Result, path string, h history.History, unreadable error) {
	if result.Outcome != report.Passed {
		return
	}
	if unreadable != nil {
		result.Outcome, result.Message = report.Error, "cannot be checked: "+unreadable.Error()
	} else if failure := checkers[result.ID](h); failure != nil {
		failure.History = path
		result.Outcome, result.Failure = report.Failed, failure
		result.Message = "in the spec of " + h[0].Begin.Requirement + ", " + failure.String()
	}
}

// readWhole refuses a history with anything missing, since the violation might have been there.
func readWhole(path string) (history.History, error) {
	h, err := history.Read(path)
	if err != nil {
		return nil, err
	}
	end := h[len(h)-1].End
	if end == nil {
		return nil, fmt.Errorf("%s was cut short", path)
	}
	if len(end.Gaps) > 0 {
		return nil, fmt.Errorf("%s has gaps in %v", path, end.Gaps)
	}
	return h, nil
}
