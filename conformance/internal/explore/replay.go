package explore

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/player"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Replay plays each scenario against an operator of its own, and reports it under its ID.
// Repeat returns the command that plays one file again.
func Replay(
	ctx context.Context, options runner.Options, scripts []script.Scenario, repeat func(file string) []string,
) (*report.Report, error) {
	run, err := begin(options)
	if err != nil {
		return nil, err
	}
	for _, s := range scripts {
		result := publish.Result(ruleOf(s), report.Skipped, "the run ended before this scenario")
		result.External, result.Command = true, repeat(s.File)
		run.Report.Results = append(run.Report.Results, result)
	}
	trouble := replay(ctx, run, scripts)
	finished, err := run.Finish(ctx, trouble)
	if trouble == nil {
		publish.Summarize(run.Progress, finished, run.Out)
	}
	return finished, err
}

// begin starts a run that is no certificate, and in which a failure of any level counts.
func begin(options runner.Options) (*runner.Run, error) {
	options.Strict = true
	run, err := runner.Begin(options)
	if err == nil {
		run.Report.Partial = true
	}
	return run, err
}

func ruleOf(s script.Scenario) requirement.Requirement {
	return requirement.Requirement{
		ID: s.ID, Level: requirement.Core, Profile: requirement.Base, Sources: []string{},
		Rule: cmp.Or(s.Description, "The operator keeps the contract in this scenario, and does what its steps expect."),
	}
}

// operatorsAtOnce is how many scenarios or batches are in progress, each with its own operator.
func operatorsAtOnce(run *runner.Run, t target.Target, perCore int) int {
	if t.Exclusive {
		return 1
	}
	return cmp.Or(run.Parallel, min(perCore*runtime.GOMAXPROCS(0), 24))
}

func replay(ctx context.Context, run *runner.Run, scripts []script.Scenario) error {
	t, err := run.Target()
	if err != nil {
		return err
	}
	results := run.Report.Results
	var playable []int
	for i, s := range scripts {
		needs := requirement.Requirement{Profile: requirement.Base, Needs: player.Needs(s)}
		if unclaimed := needs.Unclaimed(t.Features); len(unclaimed) > 0 {
			results[i].Outcome, results[i].Message = report.Unsupported, fmt.Sprintf("%s does not claim %v", t.Name, unclaimed)
		} else {
			playable = append(playable, i)
		}
	}
	if len(playable) == 0 {
		return fmt.Errorf("no scenario can be played; for %s, %s", results[0].ID, results[0].Message)
	}
	if err := run.Open(ctx); err != nil {
		return err
	}
	fmt.Fprintf(run.Progress, "Replaying %s against %s\n", printable.Count(len(playable), "scenario"), t.Name)

	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(operatorsAtOnce(run, t, 4))
	done := 0
	for _, i := range playable {
		group.Go(func() error {
			played := playBatch(ctx, run.Config, t.Features, scripts[i].ID, scripts[i])
			mu.Lock()
			defer mu.Unlock()
			if known := settle(&results[i], played, run.Baseline); known {
				run.Report.Baseline = append(slices.Clip(run.Report.Baseline), results[i].ID)
			}
			done++
			fmt.Fprintf(run.Progress, "[%d/%d] %-7s %s (%.1fs)\n",
				done, len(playable), results[i].Outcome, results[i].ID, results[i].Seconds)
			tell(run, results[i].Message)
			return nil
		})
	}
	return group.Wait()
}

func tell(run *runner.Run, text string) {
	for line := range strings.Lines(printable.Text(text)) {
		fmt.Fprintln(run.Progress, "    "+strings.TrimSuffix(line, "\n"))
	}
}

// settle fills in the result of a scenario that was played alone, and reports whether the baseline lists every rule that it broke.
func settle(result *report.Result, played batch, baseline []string) (known bool) {
	outcome := played.outcomes[0]
	result.Outcome, result.Message, result.Failure = played.result.Outcome, played.result.Message, played.result.Failure
	result.Seconds, result.Histories, result.Dropped = played.result.Seconds, played.result.Histories, played.result.Dropped
	switch unmet := len(outcome.Breaches) == 1 && outcome.Breaches[0].Requirement == ""; {
	case unmet && len(outcome.Dropped) > 0:
		result.Outcome, result.Dropped = report.Unsupported, outcome.Dropped
		result.Message = "an expectation was not met, but the API server did not store " + strings.Join(outcome.Dropped, ", ")
	case len(outcome.Breaches) > 0:
		// A fault that is news comes first.
		first := slices.IndexFunc(outcome.Breaches, func(b history.Breach) bool { return !slices.Contains(baseline, b.Requirement) })
		breach := outcome.Breaches[max(first, 0)]
		result.Outcome, result.Failure = report.Failed, report.FailureOf(breach, played.history())
		result.Message, known = result.Failure.String(), first < 0
		if r, err := requirement.Find(breach.Requirement); err == nil {
			result.Level, result.Rule, result.Harm, result.Workaround, result.Sources = r.Level, r.Rule, r.Harm, r.Workaround, r.Sources
			result.Message = "it breaks " + r.ID + ": " + result.Message
		}
		for _, other := range outcome.Breaches {
			if other != breach {
				result.Message += "\nit also breaks " + cmp.Or(other.Requirement, "an expect step")
			}
		}
	case result.Outcome != report.Passed:
	case played.trouble(0) != "":
		result.Outcome, result.Message = report.Error, played.trouble(0)
		return false
	case outcome.Unfired != "":
		result.Outcome, result.Message = report.Error, "the planned fault never fired: "+outcome.Unfired
	}
	result.Message = strings.TrimSpace(strings.Join(append([]string{result.Message}, outcome.Notes...), "\n"))
	return known
}
