package cli

import (
	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
)

func reloadCommand(program Program) *cobra.Command {
	var options kind.Options
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Roll out a new build of the operator on the kind cluster",
		Long: `Roll out a new build of the operator on the kind cluster.

It reads again the image or binary and the manifests that ` + "`up --cluster kind`" + ` was given,
and returns once the new operator is ready and the old one has gone. Jobs keep running.`,
		Example:           `  docker build -t my-operator . && tfjoblab reload`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			onKind, err := new(labFlags).onKind(cmd, program, options)
			if err != nil {
				return err
			}
			return onKind.Reload(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&options.Name, "name", lab.DefaultName, "`name` of the cluster")
	complete(cmd, "name")
	return cmd
}
