package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tools/bench/fleet"
)

// playFleet names each job that missed as it goes, and leaves the counts to the table.
func playFleet(ctx context.Context, r *rig) (figures, error) {
	faketf, err := filepath.Abs(builtInFaketf)
	if err := cmp.Or(err, r.operator.Kill(ctx), r.removeJobs(ctx), r.operator.Start(ctx)); err != nil {
		return nil, err
	}
	result, err := fleet.Play(ctx, fleet.Options{
		Config: r.config, Operator: r.operator, NewNamespace: r.newNamespace, Faketf: faketf,
		Seed: r.options.seed, Logs: r.options.logs, Dumps: r.options.dumps,
	})
	if err != nil {
		return nil, err
	}
	for _, remark := range result.Remarks {
		fmt.Fprintln(r.options.progress, " ", remark)
	}
	measured := figures{
		{"Jobs that end as they should", whole, float64(result.Outcomes[fleet.Right])},
		{"Misses", whole, float64(fleet.Size - result.Outcomes[fleet.Right])},
	}
	for _, outcome := range fleet.Misses {
		measured = append(measured, figure{"  " + string(outcome), whole, float64(result.Outcomes[outcome])})
	}
	for _, missed := range result.Missed {
		measured = append(measured, figure{fmt.Sprintf("  of %d with %s", missed.Of, missed.Trouble), whole, float64(missed.Jobs)})
	}
	return append(measured, figures{
		{"Working containers stopped", whole, float64(result.Stopped)},
		{"Time held by idle pods, in pod-hours", number, result.Idle.Hours()},
		{"Useful steps over all steps", percent, 100 * float64(result.UsefulSteps) / float64(result.Steps)},
		{"Longest delay on this machine", seconds, result.Lag.Seconds()},
	}...), nil
}
