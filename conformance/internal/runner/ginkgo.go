package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	public "github.com/tfjoblab/tfjoblab/conformance/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// evidenceEntry names the report entry that holds what Ginkgo has no field for, such as a spec's histories.
const evidenceEntry = "tfjoblab evidence"

func play(ctx context.Context, config scenario.Config, spec specs.Spec) report.Result {
	results := []report.Result{scenario.Run(ctx, config, spec.Requirement, func(s *scenario.Scenario) { spec.Body((*public.Scenario)(s)) })}
	// The spec of an invariant may assert nothing itself, and must not show as a pass if its own history breaks it.
	judgeHistories(results, config.Out)
	return results[0]
}

// tellGinkgo ends the current Ginkgo spec as its story ended. Ginkgo's word for an error is a panic,
// which its JUnit report files as one. It has none for a failure that is tolerated, so that is a skip.
func tellGinkgo(result report.Result, tolerated bool) {
	evidence, _ := json.Marshal(result) // Plain data always encodes.
	ginkgo.AddReportEntry(evidenceEntry, string(evidence), ginkgo.ReportEntryVisibilityNever)
	switch {
	case result.Outcome == report.Passed:
	case result.Outcome == report.Error:
		panic(errors.New("no verdict: " + result.Message))
	case result.Outcome == report.Failed && !tolerated:
		ginkgo.Fail(publish.Explain(result), 1)
	default:
		ginkgo.Skip(string(result.Outcome)+": "+publish.Explain(result), 1)
	}
}

// resultOf takes a spec's outcome from Ginkgo, which also knows of a timeout, a failed clean-up
// and a call of its own Fail or Skip. The evidence says which kind of skip it was, and gives the details.
func resultOf(r requirement.Requirement, ended types.SpecReport) report.Result {
	told := publish.Result(r, report.Error, "")
	for _, entry := range ended.ReportEntries {
		if entry.Name == evidenceEntry {
			_ = json.Unmarshal([]byte(entry.StringRepresentation()), &told) // tellGinkgo wrote it.
		}
	}
	overrule := func(outcome report.Outcome, message string) {
		if told.Outcome != outcome || told.Message == "" {
			told.Outcome, told.Message, told.Failure = outcome, message, nil
		}
	}
	switch failure := ended.Failure; ended.State {
	case types.SpecStatePassed:
		if ended.NumAttempts > 1 && ended.MaxMustPassRepeatedly <= 1 {
			overrule(report.Error, "it passed only when Ginkgo tried it again")
			break
		}
		overrule(report.Passed, told.Message)
	case types.SpecStateFailed:
		if failure.FailureNodeType != types.NodeTypeIt {
			overrule(report.Error, fmt.Sprintf("its %s failed: %s", failure.FailureNodeType, failure.Message))
			break
		}
		overrule(report.Failed, failure.Message)
		if told.Failure == nil {
			told.Failure = &report.Failure{Time: ended.EndTime, Expected: "the rule to hold", Seen: failure.Message}
		}
	case types.SpecStateSkipped, types.SpecStatePending:
		if told.Outcome == report.Error || told.Outcome == report.Passed {
			overrule(report.Skipped, failure.Message)
		}
	case types.SpecStateInterrupted:
		overrule(report.Skipped, "the run was interrupted")
	default:
		overrule(report.Error, failure.Message+" "+failure.ForwardedPanic)
	}
	return told
}
