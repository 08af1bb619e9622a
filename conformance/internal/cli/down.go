package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
)

func downCommand() *cobra.Command {
	var name string
	var isKind kindFlag
	cmd := &cobra.Command{
		Use:               "down",
		Short:             "End the cluster that `up` serves in another shell, or delete the one on kind",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			down := lab.Down
			if isKind {
				down = lab.DownOnKind
			}
			done, err := down(cmd.Context(), name)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), done)
			}
			return err
		},
	}
	isKind.bind(cmd)
	cmd.Flags().StringVar(&name, "name", lab.DefaultName, "`name` of the cluster")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("name", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return lab.Names(), cobra.ShellCompDirectiveNoFileComp
	}))
	return cmd
}
