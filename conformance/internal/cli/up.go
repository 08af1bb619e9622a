package cli

import (
	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
)

var _ = register(func(program Program) *cobra.Command {
	var where labFlags
	var name string
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Serve a local cluster for kubectl, in the foreground",
		Example: `  tfjoblab up
  tfjoblab up --target kubeflow-v1.9 --binary ./manager --manifests ./manifests
  tfjoblab up --target kubeflow-v1.9 --manifests ./manifests --no-operator`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := where.options(cmd, program)
			if err != nil {
				return err
			}
			return lab.Up(cmd.Context(), name, options, cmd.OutOrStdout())
		},
	}
	where.bind(cmd)
	cmd.Flags().StringVar(&name, "name", lab.DefaultName, "`name` of the cluster, so that several can be up at once")
	cmd.Flags().BoolVar(&where.noOperator, "no-operator", false, "install the target's manifests and print how to start it, as from a debugger")
	cmd.MarkFlagsMutuallyExclusive("no-operator", "binary")
	complete(cmd, "name")
	return cmd
})
