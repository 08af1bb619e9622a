package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
	"github.com/tfjoblab/tfjoblab/conformance/internal/run"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var strategies = []string{
	string(faketf.Estimator), string(faketf.ParameterServer), string(faketf.MultiWorker), string(faketf.Elastic), string(faketf.Idle),
}

func runCommand(program Program) *cobra.Command {
	var where labFlags
	var faults []string
	var strategy, expect string
	var ownProgram bool
	options := run.Options{}
	training := &options.Training
	cmd := &cobra.Command{
		Use:   "run FILE [--exec -- COMMAND...]",
		Short: "Play a TFJob manifest on a local cluster, with faketf or your own program in place of its images",
		Long: `Play a TFJob manifest on a local cluster, with faketf or your own program in place of its images. - reads standard input.

Exits with 0 if every job succeeds, or does as --expect says, 1 if one does not, and 2 if the file is refused.

A fault is ` + run.FaultSyntax + `:
  REPLICA  worker-1, ps, chief, ... or all
  ACTION   in the program: exit=CODE, oom, hang, slow=DURATION, ignore-sigterm or save-on-sigterm
           in the cluster: drain, delete, preempt, taint, node-pressure, shutdown, lose-node or delete-node
  times    how many starts of the replica it hits, or always (default: 1)
  step     a step of faketf's, or end
  after    a time from the replica's start
  line     text in a line of the replica's output; it comes last, and may hold commas
Without step, after or line, a fault comes at the start.`,
		Example: `  tfjoblab run job.yaml
  tfjoblab run job.yaml --fault worker-1:exit=130,step=5 --timeline job.html
  tfjoblab run job.yaml --fault 'worker-0:drain,line=Epoch 2' --exec -- python train.py
  tfjoblab run job.yaml --target kubeflow-v1.8 --binary ./manager --manifests ./manifests`,
		Args: needFile(func(cmd *cobra.Command, args []string) error {
			switch dash := cmd.ArgsLenAtDash(); {
			case ownProgram && (len(args) < 2 || dash == 0 || dash > 1):
				return errors.New("write one manifest and then the command, as in: tfjoblab run job.yaml --exec -- python train.py")
			case !ownProgram && len(args) > 1:
				return errors.New("run takes one manifest; to run a command as each replica, put --exec -- before it")
			}
			return nil
		}),
		ValidArgsFunction: completeManifests,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := where.checkStdin(args[0]); err != nil {
				return err
			}
			known := slices.IndexFunc(strategies, func(s string) bool { return strings.EqualFold(s, strategy) })
			switch changed := cmd.Flags().Changed; {
			case changed("timeout") && options.Timeout <= 0, changed("steps") && training.Steps <= 0,
				changed("step-time") && training.StepTime <= 0:
				return errors.New("--timeout, --steps and --step-time must be above 0")
			case known >= 0:
				training.Strategy = faketf.Strategy(strategies[known])
			case strategy != "":
				return fmt.Errorf("--strategy %q is not one of %s", strategy, strings.Join(strategies, ", "))
			}
			for _, text := range faults {
				fault, err := run.ParseFault(text)
				if err != nil {
					return err
				}
				training.Faults = append(training.Faults, fault)
			}
			if i := slices.IndexFunc(run.States, func(s string) bool { return strings.EqualFold(s, expect) }); i >= 0 {
				options.Expect = run.States[i]
			} else if cmd.Flags().Changed("expect") {
				return fmt.Errorf("--expect %q is not one of %s", expect, strings.Join(run.States, ", "))
			}
			if ownProgram {
				if _, err := exec.LookPath(args[1]); err != nil {
					return fmt.Errorf("--exec: %w", err)
				}
				options.Exec = args[1:]
			}
			if err := readManifest(cmd, args[0], &where, program, &options); err != nil {
				return err
			}
			options.Out = cmd.OutOrStdout()

			succeeded, err := run.Run(cmd.Context(), options)
			if err == nil && !succeeded {
				return exit(1)
			}
			return err
		},
	}
	where.bind(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&faults, "fault", nil, "a `fault` to inject; may be repeated")
	flags.BoolVar(&ownProgram, "exec", false, "run the command after -- as each replica, in this folder and with this environment")
	flags.StringVar(&expect, "expect", "", "the `state` that every job must reach: "+strings.Join(run.States, ", ")+" (default Succeeded)")
	flags.StringVar(&strategy, "strategy", "",
		"the `kind` of program to behave as: "+strings.Join(strategies, ", ")+" (default: one that suits the roles)")
	flags.IntVar(&training.Steps, "steps", 0, fmt.Sprintf("steps to train (default %d)", faketf.DefaultSteps))
	flags.DurationVar(&training.StepTime, "step-time", 0, "time that a step takes (default 5ms)")
	flags.DurationVar(&options.Timeout, "timeout", 0,
		fmt.Sprintf("give up this long after submitting (default: after %s with no progress)", run.Patience))
	flags.StringVar(&options.Timeline, "timeline", "", "write the timeline to this HTML `file`")
	flags.BoolVarP(&options.Quiet, "quiet", "q", false, "leave out the replicas' logs")
	complete(cmd, "expect", run.States...)
	complete(cmd, "strategy", strategies...)
	complete(cmd, "fault", "worker-0:exit=1", "worker-0:oom", "worker-0:hang", "worker-0:slow=3s",
		"worker-0:ignore-sigterm", "worker-0:drain", "worker-0:shutdown", "worker-0:lose-node")
	return cmd
}

// readManifest finds the target too, since the jobs may be in its spelling.
func readManifest(cmd *cobra.Command, path string, where *labFlags, program Program, options *run.Options) error {
	documents, err := await(cmd.Context(), func() ([]input.Document, error) { return input.Read(path, cmd.InOrStdin()) })
	if err != nil {
		return err
	}
	if options.Lab, err = where.options(cmd, program); err != nil {
		return err
	}
	chosen := options.Lab.Target
	options.Linter = lint.Linter{Check: program.Lint, Target: chosen.Name}
	if len(chosen.Sources) > 0 {
		spelling, err := chosen.Dialect(program.Manifests)
		if err != nil {
			return err
		}
		options.Linter.Dialect = &spelling
	}
	options.Jobs, options.Others, options.StandIns, err = options.Linter.Playable(documents)
	return err
}
