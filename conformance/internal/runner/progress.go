package runner

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/report"
)

// progress prints a line for each result as it comes. It never redraws, so it reads the same in a CI log.
type progress struct {
	out         io.Writer
	done, total int
}

func (p *progress) show(result report.Result) {
	p.done++
	width := len(fmt.Sprint(p.total))
	fmt.Fprintf(p.out, "[%*d/%d] %-7s %s (%s, %.1fs)\n", width, p.done, p.total, result.Outcome, result.ID, result.Level, result.Seconds)
	switch result.Outcome {
	case report.Failed:
		p.indent("rule: " + result.Rule + "\n" + result.Message)
	case report.Error, report.Unsupported:
		p.indent(result.Message)
	}
}

func (p *progress) indent(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(p.out, "    "+line)
	}
}

func summarize(out io.Writer, r *report.Report, dir string) {
	fmt.Fprintln(out)
	for _, profile := range r.Profiles {
		if profile.Verdict == report.Denied || !r.Partial && profile.Verdict != report.NotClaimed {
			fmt.Fprintf(out, "  %-16s %s\n", profile.Name, profile.Verdict)
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d unsupported, %d skipped, %d errors in %.0fs\n",
		r.Count(report.Passed), r.Count(report.Failed), r.Count(report.Unsupported), r.Count(report.Skipped), r.Count(report.Error),
		r.Finished.Sub(r.Started).Seconds())
	if r.Count(report.Failed) > 0 && r.ExitCode() == 0 {
		fmt.Fprintln(out, "Only recommended requirements failed, and those deny nothing.")
	}
	if r.Partial {
		fmt.Fprintln(out, "This run is partial, so it is no certificate.")
	}
	fmt.Fprintln(out, "Report:", filepath.Join(dir, report.FileName))
}
