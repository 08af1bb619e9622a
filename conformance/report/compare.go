package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Run is a report under the name that heads its column in [Compare].
type Run struct {
	Name   string
	Report *Report
}

// absent fills the cell of a run that has nothing to say.
const absent = "-"

// row is a name and a cell for each run.
type row struct {
	name  string
	cells []string
}

// judgements counts the different outcomes among the runs that tested a requirement, up to two.
func (r row) judgements() int {
	untested := func(cell string) bool { return cell == absent || cell == string(Unsupported) }
	tested := slices.DeleteFunc(slices.Sorted(slices.Values(r.cells)), untested)
	return min(2, len(slices.Compact(tested)))
}

// Compare prints what the runs were, then the requirements on which they differ, then the failures that they share.
// With all, the other requirements follow.
func Compare(w io.Writer, runs []Run, all bool) error {
	var differing, oneSided, failing, rest []row
	for _, r := range join(runs, outcomeCells) {
		present := slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == absent })
		switch alike := len(slices.Compact(slices.Clone(present))) == 1; {
		case !alike:
			differing = append(differing, r)
		case len(present) < len(runs):
			oneSided = append(oneSided, r)
		case !slices.Contains([]Outcome{Passed, Unsupported, Skipped}, Outcome(r.cells[0])):
			failing = append(failing, r)
		default:
			rest = append(rest, r)
		}
	}

	// That one target does not claim a feature is the least news.
	slices.SortStableFunc(differing, func(a, b row) int { return cmp.Compare(b.judgements(), a.judgements()) })

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(r row) {
		fmt.Fprint(table, r.name)
		for _, cell := range r.cells {
			fmt.Fprint(table, "\t", printable.Line(cell))
		}
		fmt.Fprintln(table)
	}
	// Empty cells keep the columns aligned from one section to the next.
	blank := make([]string, len(runs))
	section := func(title string, rows []row) {
		if len(rows) == 0 {
			return
		}
		line(row{"", blank})
		line(row{title, blank})
		for _, r := range rows {
			line(row{"  " + printable.Line(r.name), r.cells})
		}
	}

	names := row{}
	for _, run := range runs {
		names.cells = append(names.cells, run.Name)
	}
	line(names)
	for _, r := range join(runs, facts) {
		line(r)
	}
	section(fmt.Sprintf("Different (%d)", len(differing)), differing)
	section(fmt.Sprintf("Failing in every run (%d)", len(failing)), failing)
	if all {
		section(fmt.Sprintf("Not in every run (%d)", len(oneSided)), oneSided)
		section(fmt.Sprintf("The same (%d)", len(rest)), rest)
	}
	section("Profiles", slices.DeleteFunc(join(runs, verdicts), func(r row) bool {
		return !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != string(NotClaimed) && cell != absent })
	}))
	if err := table.Flush(); err != nil {
		return err
	}

	fmt.Fprintf(&text, "\n%d different, %d the same, %d not in every run.", len(differing), len(failing)+len(rest), len(oneSided))
	if !all && len(rest)+len(oneSided) > 0 {
		text.WriteString(" --all lists every requirement.")
	}
	for padded := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(padded, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// entry is one cell of a run's column.
type entry struct{ name, value string }

// join makes a row of each name that some run has, in the order first met.
func join(runs []Run, column func(*Report) []entry) []row {
	var rows []row
	places := map[string]int{}
	for i, run := range runs {
		for _, e := range column(run.Report) {
			if _, ok := places[e.name]; !ok {
				places[e.name] = len(rows)
				rows = append(rows, row{e.name, slices.Repeat([]string{absent}, len(runs))})
			}
			rows[places[e.name]].cells[i] = cmp.Or(e.value, absent)
		}
	}
	return rows
}

func facts(r *Report) []entry {
	short := func(digest string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(digest, "sha256:")) }
	return []entry{
		{"Target", r.Target.Name},
		{"Digest", short(r.Target.Digest)},
		{"CRD", short(r.Target.CRD)},
		{"RBAC", short(r.Target.RBAC)},
		{"API", r.Target.Dialect.APIVersion},
		{"Kubernetes", r.KubernetesVersion},
		{"Suite", r.SuiteVersion},
		{"Verdict", r.Headline()},
		{"Recommended passed", r.Score().String()},
		{"Passed, failed, blocked", fmt.Sprintf("%d, %d, %d", r.Count(Passed), r.Count(Failed), r.Count(Blocked))},
	}
}

// outcomeCells names requirements as today's catalogue does, so that runs from before and after a merge line up.
func outcomeCells(r *Report) []entry {
	var entries []entry
	for _, listed := range r.Results {
		result, _ := r.Result(listed.ID)
		outcome := string(result.Outcome)
		if result.Outcome == Failed && result.Failure != nil && result.Failure.Precondition {
			outcome += " (precondition)"
		}
		entries = append(entries, entry{requirement.Current(result.ID), cmp.Or(outcome, "unknown")})
	}
	return entries
}

func verdicts(r *Report) []entry {
	var entries []entry
	for _, profile := range r.Profiles {
		entries = append(entries, entry{string(profile.Name), string(profile.Verdict)})
	}
	return entries
}
