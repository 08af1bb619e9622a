package runner

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// judgeHistories holds every history below dir against each rule of the judge whose own spec passed, and amends that result.
func judgeHistories(results []report.Result, dir string) {
	var open []*report.Result
	for i, result := range results {
		if judge.Is(result.ID) && result.Outcome == report.Passed {
			open = append(open, &results[i])
		}
	}
	// A rule's own spec aims at it, so that is the clearest violation to show.
	for _, result := range open {
		for _, path := range result.Histories {
			hold(dir, path, result)
		}
	}
	for _, source := range results {
		if source.Outcome == report.Skipped || len(open) == 0 {
			continue
		}
		for _, path := range source.Histories {
			hold(dir, path, open...)
		}
	}
}

// hold checks one history. A violation outranks a history that cannot be checked, whichever comes first.
func hold(dir, path string, results ...*report.Result) {
	h, unreadable := history.Read(filepath.Join(dir, path))
	var evidence judge.Evidence
	if unreadable == nil {
		evidence = judge.Weigh(h)
	}
	for _, result := range results {
		if result.Outcome == report.Failed {
			continue
		}
		var violation *history.Breach
		err := unreadable
		if err == nil {
			violation, err = evidence.Check(result.ID)
		}
		switch {
		case violation != nil:
			result.Outcome, result.Failure = report.Failed, report.FailureOf(*violation, path)
			result.Message = "in the spec of " + h[0].Begin.Requirement + ", " + result.Failure.String()
		case err == nil || result.Outcome != report.Passed:
		case errors.Is(err, judge.ErrNoRequests):
			result.Outcome, result.Message = report.Skipped, err.Error()
		default:
			result.Outcome, result.Message = report.Error, fmt.Sprintf("cannot be checked against %s: %v", path, err)
		}
	}
}
