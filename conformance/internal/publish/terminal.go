package publish

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// Explain says why a result is no pass, for the lines below it in a log. It is empty for a pass.
func Explain(result report.Result) string {
	switch result.Outcome {
	case report.Passed:
		return ""
	case report.Failed:
		return "rule: " + result.Rule + "\n" + result.Message
	case report.Blocked:
		return "blocked by " + result.BlockedBy + ": " + result.Message
	}
	return result.Message
}

// Summarize prints the end of a run, whose report is in dir. A log is read from its end, so what matters most comes last.
func Summarize(out io.Writer, r *report.Report, dir string) {
	b := newBrief(r)
	for _, s := range slices.Backward(b.Sections) {
		fmt.Fprintf(out, "\n%s\n", s.Title)
		for _, g := range s.Groups {
			fmt.Fprintf(out, "  %s\n", g.Heading)
			for _, c := range g.Causes {
				fmt.Fprintf(out, "    %s (%s)\n", printable.Line(c.Title()), strings.TrimSuffix(c.ID+", "+c.Remark, ", "))
			}
		}
	}
	fmt.Fprintln(out)
	for _, v := range b.Verdicts() {
		fmt.Fprintf(out, "  %s: %s\n", v.Name, v.Words)
	}
	fmt.Fprintf(out, "%s in %.0fs\n", Tally(r), r.Finished.Sub(r.Started).Seconds())
	for _, caveat := range b.Caveats() {
		fmt.Fprintln(out, caveat)
	}
	fmt.Fprintf(out, "Report: %s (timelines in %s)\n", filepath.Join(dir, rundir.Report), filepath.Join(dir, rundir.Page))
}
