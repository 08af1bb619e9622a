package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
)

func upCommand(program Program) *cobra.Command {
	var where labFlags
	var isKind kindFlag
	var cluster kind.Options
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a cluster for kubectl: a local one in the foreground, or one on kind",
		Example: `  tfjoblab up
  tfjoblab up --target kubeflow-v1.9 --binary ./manager --manifests ./manifests
  tfjoblab up --target kubeflow-v1.9 --manifests ./manifests --no-operator
  tfjoblab up --cluster kind --target kubeflow-v1.9 --image my-operator --manifests ./manifests`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !isKind {
				if err := refuse(cmd, "needs --cluster kind", "nodes", "node-image"); err != nil {
					return err
				}
				options, err := where.options(cmd, program)
				if err != nil {
					return err
				}
				return lab.Up(cmd.Context(), cluster.Name, options, cmd.OutOrStdout())
			}
			notLocal := refuse(cmd, "is for the local cluster, not for kind", "no-operator", "log-dir", "kubernetes-version")
			if err := cmp.Or(notLocal, checkNodes(cmd, cluster)); err != nil {
				return err
			}
			onKind, err := where.onKind(cmd, program, cluster)
			if err != nil {
				return err
			}
			return onKind.Up(cmd.Context(), cmd.OutOrStdout())
		},
	}
	where.bind(cmd)
	isKind.bind(cmd)
	bindNodes(cmd, &cluster)
	flags := cmd.Flags()
	flags.StringVar(&cluster.Name, "name", lab.DefaultName, "`name` of the cluster, so that several can be up at once")
	flags.BoolVar(&where.noOperator, "no-operator", false, "install the target's manifests and print how to start it, as from a debugger")
	cmd.MarkFlagsMutuallyExclusive("no-operator", "binary", "image")
	complete(cmd, "name")
	return cmd
}
