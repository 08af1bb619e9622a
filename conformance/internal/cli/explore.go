package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/explore"
)

const defaultExploration = 2 * time.Minute

func exploreCommand(program Program) *cobra.Command {
	var flags suiteFlags
	var bounds explore.Options
	var shard string
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Look for faults in an operator with generated scenarios",
		Long: `Generate jobs and steps from a seed, and play them against an operator on the local cluster.
Each rule that one breaks is shrunk to a small scenario file in the folder findings, below --out.
A finding of any level gives exit code 1, unless the baseline lists it. Ctrl-C keeps what has been found.`,
		Example: `  tfjoblab explore --duration 10m
  tfjoblab explore --seed 7 --count 5000 --shard 2/4
  tfjoblab explore --target kubeflow-v1.9 --binary ./manager --manifests ./manifests --baseline known.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			given := cmd.Flags().Changed
			if bounds.Shard, bounds.Shards, err = parseShard(shard); err != nil {
				return err
			}
			switch {
			case given("duration") && bounds.Duration <= 0:
				return errors.New("--duration must be more than zero, such as 10m")
			case given("count") && bounds.Count < 1:
				return errors.New("--count must be 1 or more")
			case given("count") && bounds.Count < bounds.Shard:
				return fmt.Errorf("--count is for all the shards together, so %d leaves shard %d nothing", bounds.Count, bounds.Shard)
			case !given("duration") && !given("count"):
				bounds.Duration = defaultExploration
			}
			if err := flags.check(cmd); err != nil {
				return err
			}
			options, err := flags.complete(cmd, program)
			if err != nil {
				return err
			}
			bounds.Repeat = repeatOneFile(cmd)
			finished, err := explore.Explore(cmd.Context(), options, bounds)
			switch {
			case finished != nil && cmd.Context().Err() != nil && slices.ContainsFunc(finished.Results, finished.FailsRun):
				return exit(1) // What was found before the interruption stands.
			case err != nil:
				return err
			}
			return exit(finished.ExitCode())
		},
	}
	flags.bind(cmd, fmt.Sprintf(
		"batches of scenarios in progress at once, each with its own operator (default: %d a core)", explore.BatchesPerCore))
	set := cmd.Flags()
	set.DurationVar(&bounds.Duration, "duration", 0, "begin no scenario after this `time` (default: 2m, or no limit with --count)")
	set.IntVar(&bounds.Count, "count", 0, "play this `number` of scenarios, over all the shards")
	set.Int64Var(&flags.options.Seed, "seed", 0, "generate the scenarios of an earlier run (default: random)")
	set.StringVar(&shard, "shard", "1/1", "play part `I/N` of the scenarios; give every machine the same --seed")
	return cmd
}

func parseShard(text string) (shard, shards int, err error) {
	first, second, _ := strings.Cut(text, "/")
	shard, _ = strconv.Atoi(first)
	if shards, err = strconv.Atoi(second); err != nil || shard < 1 || shard > shards || shards > 1<<20 {
		return 0, 0, fmt.Errorf("--shard is %q; write I/N with I from 1 to N, such as 2/4", text)
	}
	return shard, shards, nil
}
