package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
)

func certifyCommand(program Program) *cobra.Command {
	var flags suiteFlags
	var where siteFlags
	var cluster installedFlags
	var failedIn string
	cmd := &cobra.Command{
		Use:   "certify",
		Short: "Run the conformance suite against an operator",
		Example: `  tfjoblab certify
  tfjoblab certify --target kubeflow-v1.8 --binary ./manager --manifests ./manifests --focus suspend-with-ttl
  tfjoblab certify --target kubeflow-v1.9 --image operator.tar --manifests ./manifests --upgrade-from earlier.yaml
  tfjoblab certify --installed-in ./production.yaml --pull
  tfjoblab certify --cluster kind --target kubeflow-v1.9 --image my-operator --manifests ./manifests
  tfjoblab certify --kubeconfig ./staging.yaml --target kubeflow-v1.9 --faketf-image example.com/faketf:1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("focus") && len(flags.options.Focus) == 0 {
				return errors.New("--focus names no requirement")
			}
			err := cmp.Or(flags.check(cmd), cluster.check(cmd), checkCertify(cmd, where), where.settle(cmd, &flags.options))
			if err != nil {
				return err
			}
			options, err := flags.complete(cmd, program)
			if err != nil {
				return err
			}
			if failedIn != "" {
				if options.Focus, err = runner.FailedIn(failedIn); err != nil {
					return err
				} else if len(options.Focus) == 0 {
					fmt.Fprintf(cmd.OutOrStdout(), "Nothing failed in %s, so there is nothing to run.\n", printable.Line(failedIn))
					return nil
				}
				options.Inputs = append(options.Inputs, rundir.Locate(failedIn))
			}
			if err := cluster.settle(cmd, &options); err != nil {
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
	cluster.bind(cmd)
	set.StringSliceVar(&options.Focus, "focus", nil, "run only the requirements with these `IDs`")
	set.StringVar(&failedIn, "failed-in", "", "run only what the run in this `folder` failed or could not judge")
	set.StringVar(&options.UpgradeFrom, "upgrade-from", "", "also test an upgrade from the build of this target `file`, and the way back")
	set.StringSliceVar(&options.Profiles, "profile", nil, "run only these `profiles`")
	set.BoolVar(&options.Strict, "strict", false, "exit with 1 for a failed recommended requirement too")
	set.BoolVar(&options.Thorough, "thorough", false, "try every crash point, and wait out real lags and timers of 15 minutes")
	set.Int64Var(&options.Seed, "seed", 0, "repeat the order of an earlier run (default: random)")
	cmd.MarkFlagsMutuallyExclusive("focus", "failed-in")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("focus", completeIDs))
	return cmd
}

func checkCertify(cmd *cobra.Command, where siteFlags) error {
	for _, name := range []string{"failed-in", "upgrade-from"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "-") {
			return fmt.Errorf("--%s takes a path", name)
		}
	}
	if bool(where.isKind) || cmd.Flags().Changed("kubeconfig") {
		return refuse(cmd, "needs the local cluster", "upgrade-from")
	}
	return nil
}
