package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
)

func lintCommand(program Program) *cobra.Command {
	var strict, sift bool
	var selection target.Selection
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Check TFJob manifests with no cluster",
		Long: `Check TFJob manifests with no cluster. A path is a file, a folder, or - for standard input.

Exits with 1 if a job or its pods would be refused, and with 2 if a file cannot be read.
"tfjoblab explain ID" tells more of the requirement in brackets.`,
		Example: `  tfjoblab lint jobs
  tfjoblab lint --target kubeflow-v1.8 jobs
  helm template ./chart | tfjoblab lint --strict -`,
		Args:              needFile(cobra.ArbitraryArgs),
		ValidArgsFunction: completeManifests,
		RunE: abandonable(func(cmd *cobra.Command, paths []string) error {
			selection.Stdin = cmd.InOrStdin()
			if slices.Contains(paths, "-") {
				selection.Stdin = nil
			}
			linter, err := lint.For(selection, trackrecord.Shipped(), program.Manifests, program.Lint)
			if err != nil {
				return err
			}
			if linter.Faults == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "tfjoblab: the track record has no run of %s, so none of its faults is known\n",
					printable.Line(linter.Target))
			}
			t := lintTally{out: cmd.OutOrStdout(), errOut: cmd.ErrOrStderr()}
			for _, path := range paths {
				switch info, err := os.Stat(path); {
				case path != "-" && err == nil && info.IsDir():
					files, err := lint.Manifests(path)
					t.add(nil, 0, err)
					for _, file := range files {
						t.add(linter.Sift(file))
					}
				case path != "-" && sift:
					t.add(linter.Sift(path))
				default:
					t.add(linter.Read(path, cmd.InOrStdin()))
				}
			}
			if t.checked+t.warnings > 0 {
				fmt.Fprintf(t.out, "%s checked: %s, %s\n",
					printable.Count(t.checked, "TFJob"), printable.Count(t.invalid, "error"), printable.Count(t.warnings, "warning"))
			}
			switch {
			case t.checked+t.warnings+t.named == 0 && !sift:
				return fmt.Errorf("%w in %s", input.ErrNoTFJob, printable.Command(paths))
			case t.unreadable > 0 || t.checked == 0 && !sift:
				return exit(2)
			case t.invalid > 0 || strict && t.warnings > 0:
				return exit(1)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 for warnings too")
	cmd.Flags().BoolVar(&sift, "skip-others", false,
		"pass over files that hold no TFJob, as in a folder, and exit with 0 if none does; for a pre-commit hook")
	cmd.Flags().StringVar(&selection.Target, "target", "",
		"also warn of the known faults of a `build`: a preset, a target file or a release such as kubeflow-v1.8.0")
	cmd.Flags().StringArrayVar(&selection.Manifests, "manifests", nil,
		"`path` of the target's CRD, to check jobs in its spelling (repeatable)")
	complete(cmd, "target", target.Presets()...)
	return cmd
}

// lintTally prints and counts the results of files.
type lintTally struct {
	out, errOut                io.Writer
	checked, invalid, warnings int
	// named counts the files of which an error was printed.
	named, unreadable int
}

func (t *lintTally) add(findings []lint.Located, checked int, err error) {
	if err != nil {
		fmt.Fprintln(t.errOut, "tfjoblab:", printable.Text(err.Error()))
		// A pattern such as *.yaml also matches the files that stand beside jobs.
		t.named++
		if !errors.Is(err, input.ErrNoTFJob) && !errors.Is(err, input.ErrEmpty) {
			t.unreadable++
		}
	}
	t.checked += checked
	for _, finding := range findings {
		fmt.Fprintln(t.out, finding)
		if finding.Invalid {
			t.invalid++
		} else {
			t.warnings++
		}
	}
}
