package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "explain ID",
		Short:             "Show a requirement's rule, and the reports behind it",
		ValidArgsFunction: completeIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one requirement ID; `tfjoblab list` shows them")
			}
			r, err := requirement.Find(args[0])
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			field := func(name, value string) { fmt.Fprintf(out, "  %-10s %s\n", name, value) }
			fmt.Fprintln(out, r.ID)
			field("Rule", r.Rule)
			field("Harm", r.Harm)
			if r.Workaround != "" {
				field("Workaround", r.Workaround)
			}
			if r.Level.Denies() {
				field("Level", fmt.Sprintf("%s: a failure denies the %s profile", r.Level, r.Profile))
			} else {
				field("Level", fmt.Sprintf("%s: a failure is shown under the %s profile, and denies nothing", r.Level, r.Profile))
			}
			if features := r.Features(); len(features) > 0 {
				field("Needs", fmt.Sprintf("a target that claims %v", features))
			}
			if len(r.Formerly) > 0 {
				field("Formerly", strings.Join(r.Formerly, ", "))
			}
			for _, source := range r.Sources {
				field("Source", source)
			}
			field("Run", "tfjoblab certify --focus "+r.ID)
			return nil
		},
	}
}
