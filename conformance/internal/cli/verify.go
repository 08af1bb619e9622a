package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/identity"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

func verifyCommand(program Program) *cobra.Command {
	var subject targetFlags
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check a saved run against its evidence, with no cluster",
		Long: `Check that a run's files are as it left them, that its verdicts and its attestation follow from its results,
that no result is missing, and that the model and the invariants give its histories the verdicts that it lists.
With --binary, --image, --manifests or --target, also check that the run tested that build.
The exit code is 1 if not. It says whether the report is sound, not whether the operator is.

` + publish.SelfCertification,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("verify takes one folder, as written by `tfjoblab certify --out`")
			}
			findings, err := report.Verify(args[0])
			if err != nil {
				return err
			}
			var same, different []string
			if cmd.Flags().NFlag() > 0 && findings.Report != nil {
				same, different, err = identity.Differences(findings.Report.Target, subject.selection(cmd, ""), program.Manifests)
				if err != nil {
					return err
				}
				findings.Problems = append(different, findings.Problems...)
			}
			showFindings(cmd.OutOrStdout(), findings, same)
			return exit(min(1, len(findings.Problems)))
		},
	}
	subject.bindBuild(cmd)
	return cmd
}

func showFindings(out io.Writer, f report.Verification, same []string) {
	const maxShown = 30
	if len(f.Problems) > 0 {
		fmt.Fprintln(out, "The report does not hold:")
		for _, problem := range f.Problems[:min(maxShown, len(f.Problems))] {
			fmt.Fprintln(out, "  -", printable.Line(problem))
		}
		if more := len(f.Problems) - maxShown; more > 0 {
			fmt.Fprintf(out, "  and %d more\n", more)
		}
	} else {
		r := f.Report
		fmt.Fprintf(out, "The report holds. Checked: files %d, histories %d, invariants %d.\n", f.Files, f.Histories, f.Invariants)
		if f.ModelRules > 0 {
			fmt.Fprintf(out, "The histories also keep %s of the contract.\n", printable.Count(f.ModelRules, "rule"))
		}
		fmt.Fprintf(out, "It says of %s: %s; %s.\n",
			printable.Line(cmp.Or(r.Target.Name, "an unknown target")+" "+r.Target.Digest), r.Headline(), publish.Tally(r))
		if len(same) > 0 {
			fmt.Fprintf(out, "It tested the same as you gave: %s.\n", strings.Join(same, ", "))
		}
		if r.Partial {
			fmt.Fprintln(out, "A partial run is no certificate.")
		}
		if len(f.Unasked) > 0 {
			fmt.Fprintf(out, "Its suite, %s, lacked %d of today's requirements: %s.\n",
				printable.Line(r.SuiteVersion), len(f.Unasked), strings.Join(f.Unasked, ", "))
		}
	}
	fmt.Fprintln(out, publish.SelfCertification)
}
