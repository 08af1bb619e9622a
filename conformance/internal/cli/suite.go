package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// suiteFlags are shared by certify, replay and explore.
type suiteFlags struct {
	subject  targetFlags
	baseline string
	options  runner.Options
}

func (f *suiteFlags) bind(cmd *cobra.Command, parallel string) {
	f.subject.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.baseline, "baseline", "",
		"exit with 1 only for failures that this `file` does not list; an earlier report.json will do")
	flags.StringVar(&f.options.Out, "out", "out", "`folder` for the reports and the evidence")
	flags.Float64Var(&f.options.TimeScale, "time-scale", 1, "stretch every timeout by this `factor`, for a slow machine or operator")
	flags.IntVar(&f.options.Parallel, "parallel", 0, parallel)
}

func (f *suiteFlags) check(cmd *cobra.Command, paths ...string) error {
	if cmd.Flags().Changed("baseline") && f.baseline == "" {
		return errors.New("--baseline names no file")
	}
	return cmp.Or(f.options.Check(), f.subject.checkStdin(append([]string{f.baseline}, paths...)...))
}

// complete returns the options of the run. The baseline may also list the IDs given.
func (f *suiteFlags) complete(cmd *cobra.Command, program Program, ids ...string) (runner.Options, error) {
	options := f.options
	self, err := findSelf()
	if err != nil {
		return options, err
	}
	if f.baseline != "" {
		if options.Baseline, err = report.ReadBaseline(f.baseline, cmd.InOrStdin(), ids...); err != nil {
			return options, fmt.Errorf("reading the baseline: %w", err)
		}
		options.Inputs = append(options.Inputs, rundir.Locate(f.baseline))
	}
	if seed := cmd.Flags().Lookup("seed"); seed != nil && !seed.Changed {
		options.Seed = rand.Int64N(1_000_000)
	}
	options.SuiteVersion, options.BuiltIn = program.Version, program.Manifests
	options.Selection, options.KubernetesVersion = f.subject.selection(cmd, self), f.subject.kubernetesVersion
	options.Etcd, options.Faketf, options.Shard = self.as(role.Etcd), self.faketf(), self.as(role.Shard)
	options.Command, options.Progress = repeatCommand(cmd, options.Seed), cmd.OutOrStdout()
	if options.Cluster == report.KindCluster {
		options.Selection.BuiltIn, options.Faketf, err = self.forImages(cmd)
	}
	return options, err
}

// repeatCommand returns the command with every flag that was given, and the seed.
func repeatCommand(cmd *cobra.Command, seed int64) []string {
	command := []string{"tfjoblab", cmd.Name()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Name != "seed" {
				command = append(command, "--"+flag.Name+"="+value)
			}
		}
	})
	return append(command, fmt.Sprint("--seed=", seed))
}

// repeatOneFile returns the command that replays a file against the same target.
func repeatOneFile(cmd *cobra.Command) func(file string) []string {
	target := withoutFlags(repeatCommand(cmd, 0)[2:], "seed", "baseline", "out", "parallel", "duration", "count", "shard")
	return func(file string) []string {
		return slices.Concat([]string{"tfjoblab", "replay"}, target, []string{file})
	}
}

func withoutFlags(command []string, names ...string) []string {
	return slices.DeleteFunc(command, func(arg string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(arg, "--"+name+"=") })
	})
}
