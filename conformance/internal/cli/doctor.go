package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/doctor"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

func doctorCommand(program Program) *cobra.Command {
	var subject targetFlags
	var isKind kindFlag
	cmd := &cobra.Command{
		Use:               "doctor",
		Short:             "Say what this machine or a target lacks, and how to get it",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := findSelf()
			if err != nil {
				return err
			}
			selection := subject.selection(cmd, self)
			var faketf []string
			if isKind {
				if selection.BuiltIn, faketf, err = self.forImages(cmd); err != nil {
					return err
				}
			}
			chosen, err := target.Resolve(selection)
			if err == nil {
				_, err = site.NewPlan(chosen, program.Manifests)
			}
			var checks []doctor.Check
			if isKind {
				checks = doctor.ForKind(cmd.Context(), faketf)
				if err == nil {
					err = kind.Install{Target: chosen, BuiltIn: program.Manifests}.Check()
				}
			} else {
				checks = doctor.Machine(cmd.Context(), cmp.Or(subject.kubernetesVersion, chosen.KubernetesVersion), self.faketf())
			}
			claims := fmt.Sprintf("%s, which claims %v", chosen.Name, chosen.Features)
			ofTarget := doctor.Check{State: doctor.OK, Need: "target", Found: claims}
			if err != nil {
				ofTarget.State, ofTarget.Found = doctor.Missing, err.Error()
			}
			checks = append(checks, ofTarget)
			if names := lab.Names(); len(names) > 0 {
				checks = append(checks, doctor.Check{
					State: doctor.Note, Need: "clusters up", Found: strings.Join(names, ", "), Cure: "`tfjoblab down --name NAME` ends one",
				})
			}

			code := 0
			for _, check := range checks {
				fmt.Fprintf(cmd.OutOrStdout(), "%-8s %-17s %s\n", check.State, check.Need, printable.Line(check.Found))
				if check.Cure != "" {
					fmt.Fprintf(cmd.OutOrStdout(), "%-26s %s\n", "", printable.Line(check.Cure))
				}
				if check.State == doctor.Missing {
					code = 1
				}
			}
			return exit(code)
		},
	}
	subject.bind(cmd)
	isKind.bind(cmd)
	return cmd
}
