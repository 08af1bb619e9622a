package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
)

func certifyCommand(program Program) *cobra.Command {
	var flags suiteFlags
	var where siteFlags
	cmd := &cobra.Command{
		Use:   "certify",
		Short: "Run the conformance suite against an operator",
		Example: `  tfjoblab certify
  tfjoblab certify --target kubeflow-v1.8 --binary ./manager --manifests ./manifests --focus suspend-with-ttl
  tfjoblab certify --cluster kind --target kubeflow-v1.9 --image my-operator --manifests ./manifests
  tfjoblab certify --kubeconfig ./staging.yaml --target kubeflow-v1.9 --faketf-image example.com/faketf:1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("focus") && len(flags.options.Focus) == 0 {
				return errors.New("--focus names no requirement")
			}
			if err := cmp.Or(flags.check(cmd), where.settle(cmd, &flags.options)); err != nil {
				return err
			}
			options, err := flags.complete(cmd, program)
			if err != nil {
				return err
			}
			r, err := runner.Certify(cmd.Context(), options)
			if err != nil {
				return err
			}
			return exit(r.ExitCode())
		},
	}
	flags.bind(cmd, "specs in progress at once (default: seven a core and at most 24; fewer on a real cluster)")
	set, options := cmd.Flags(), &flags.options
	where.bind(cmd, options)
	set.StringSliceVar(&options.Focus, "focus", nil, "run only the requirements with these `IDs`")
	set.StringSliceVar(&options.Profiles, "profile", nil, "run only these `profiles`")
	set.BoolVar(&options.Strict, "strict", false, "exit with 1 for a failed recommended requirement too")
	set.BoolVar(&options.Thorough, "thorough", false, "try every crash point and wait out real lags, not a sample")
	set.Int64Var(&options.Seed, "seed", 0, "repeat the order of an earlier run (default: random)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("focus", completeIDs))
	return cmd
}
