package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/explore"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

func replayCommand(program Program) *cobra.Command {
	var flags suiteFlags
	cmd := &cobra.Command{
		Use:   "replay PATH...",
		Short: "Play scenario files against an operator",
		Long: `Play scenario files, or folders of them, against an operator on the local cluster.
The model of the contract judges each, so a file needs no expectation of its own.
A failure of any level gives exit code 1, unless the baseline lists it.`,
		Example: `  tfjoblab replay fixtures/scenarios
  tfjoblab replay incident.yaml --target kubeflow-v1.9 --binary ./manager --manifests ./manifests`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name a scenario file, or a folder of them; see `tfjoblab replay --help`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := flags.check(cmd, paths...); err != nil {
				return err
			}
			scripts, err := script.Read(cmd.InOrStdin(), paths...)
			if err != nil {
				return err
			}
			var ids []string
			for _, s := range scripts {
				ids = append(ids, s.ID)
			}
			options, err := flags.complete(cmd, program, ids...)
			if err != nil {
				return err
			}
			options.Command = append(withoutFlags(options.Command, "seed"), paths...)
			options.Inputs = append(options.Inputs, paths...)
			finished, err := explore.Replay(cmd.Context(), options, scripts, repeatOneFile(cmd))
			if err != nil {
				return err
			}
			return exit(finished.ExitCode())
		},
	}
	flags.bind(cmd, "scenarios in progress at once, each with its own operator (default: four a core)")
	return cmd
}
