package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

func compareCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "compare RUN RUN...",
		Short: "Lay saved runs side by side, differences first",
		Long: `Lay runs side by side, differences first. A run is a folder that certify wrote,
its report.json, or the name of a release in the track record that tfjoblab carries.`,
		Example: "  tfjoblab compare out-v1.8 out-v1.9\n  tfjoblab compare kubeflow-v1.9.4 out",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("compare takes two or more runs: folders written by `tfjoblab certify --out`, " +
					"their report.json, or releases such as kubeflow-v1.9.4")
			}
			var runs []report.Run
			for _, path := range args {
				r, err := readRun(path)
				if err != nil {
					return err
				}
				runs = append(runs, report.Run{Name: path, Report: r})
			}
			return report.Compare(cmd.OutOrStdout(), runs, all)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every requirement, not only differences and failures")
	return cmd
}

// readRun prefers a saved run to a release of the same name.
func readRun(name string) (*report.Report, error) {
	r, err := report.Read(name)
	if _, missing := os.Stat(rundir.Locate(name)); !errors.Is(missing, os.ErrNotExist) {
		return r, err
	}
	if record, ok := trackrecord.Shipped().Find(name); ok {
		return record.Report(), nil
	}
	return nil, fmt.Errorf("%w, or one of %s", err, strings.Join(trackrecord.Shipped().Names(), ", "))
}
