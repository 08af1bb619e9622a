package diagnose

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// manyJobs is the number in trouble from which the output begins with a table.
const manyJobs = 5

// Print writes the findings for a person.
func (r *Result) Print(out io.Writer) {
	groups, troubled, suspected := r.byFirstCause(), 0, 0
	for _, g := range groups {
		troubled += g.jobs
	}
	if troubled >= manyJobs {
		printGroups(out, groups)
	}
	for _, f := range r.Findings {
		if f.Certainty == Suspected {
			suspected++
		}
		f.print(out)
	}
	r.PrintNotes(out)
	fmt.Fprintf(out, "%s read, %d in trouble: %d confirmed, %d suspected.\n",
		printable.Count(r.Jobs, "TFJob"), troubled, len(r.Findings)-suspected, suspected)
	if !r.Dated && len(r.Findings) > 0 {
		fmt.Fprintln(out, "Times count to the latest that the input bears out. If it was taken later, say when with --at.")
	}
}

// group is the jobs that have one first cause.
type group struct {
	cause string
	jobs  int
	Waste
	// example is the job whose trouble has lasted longest.
	example string
}

// byFirstCause counts each job once, with the largest waste of its findings. The costliest cause is first.
func (r *Result) byFirstCause() (groups []group) {
	for rest := r.Findings; len(rest) > 0; {
		first, waste := rest[0], rest[0].Waste
		for ; len(rest) > 0 && rest[0].Namespace == first.Namespace && rest[0].Job == first.Job; rest = rest[1:] {
			if rest[0].Waste.Pods > waste.Pods {
				waste = rest[0].Waste
			}
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.cause == first.Cause })
		if i < 0 {
			i, groups = len(groups), append(groups, group{cause: first.Cause})
		}
		g := &groups[i]
		g.add(waste)
		if g.jobs == 0 || waste.Seconds > g.Seconds {
			g.Seconds, g.example = waste.Seconds, title(first.Namespace, first.Job)
		}
		g.jobs++
	}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(b.GPUs, a.GPUs), cmp.Compare(b.CPUs, a.CPUs), b.Pods-a.Pods, b.jobs-a.jobs)
	})
	return groups
}

func printGroups(out io.Writer, groups []group) {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "FIRST CAUSE\tJOBS\tIDLE PODS\tCPUS\tGPUS\tLONGEST")
	for _, g := range groups {
		fmt.Fprintf(table, "%s\t%d\t%d\t%g\t%g\t%s, %s\n", g.cause, g.jobs, g.Pods, g.CPUs, g.GPUs, g.duration(), printable.Line(g.example))
	}
	_ = table.Flush() // The caller flushes out, and sees the error there.
	fmt.Fprintln(out)
}

// PrintNotes writes the first of the notes.
func (r *Result) PrintNotes(out io.Writer) {
	const most = 20
	for _, note := range r.Notes[:min(len(r.Notes), most)] {
		fmt.Fprintln(out, "Note:", printable.Line(note))
	}
	if more := len(r.Notes) - most; more > 0 {
		fmt.Fprintf(out, "There are %d more notes; narrow the jobs with --namespace.\n", more)
	}
}

func (f Finding) print(out io.Writer) {
	fmt.Fprintln(out, printable.Line(fmt.Sprintf("%s: %s [%s, %s]", title(f.Namespace, f.Job), f.Summary, f.Cause, f.Certainty)))
	row := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(out, "  %-12s %s\n", label, printable.Line(line))
				label = ""
			}
		}
	}
	row("Evidence", f.Evidence...)
	row("Wasted", f.Waste.String())
	if f.OperatorFault {
		row("Requirement", append([]string{f.Requirement}, f.Reports[:min(2, len(f.Reports))]...)...)
		row("See also", f.Related)
		row("Fixed in", f.FixedIn)
	} else {
		row("See also", f.Requirement+" (no known fault of an operator is to blame)")
	}
	row("Workaround", f.Workaround)
	row("To confirm", f.Settle)
	if f.Next != f.Settle {
		row("Next", f.Next)
	}
	if f.Scenario != "" {
		row("Replay", printable.Command([]string{"tfjoblab", "replay", f.Scenario}))
	}
	fmt.Fprintln(out)
}

func (w Waste) duration() string {
	return duration.HumanDuration(time.Duration(w.Seconds) * time.Second)
}

// String leaves out what the pods do not reserve, or the input does not show.
func (w Waste) String() string {
	if w.Pods == 0 {
		return ""
	}
	parts := slices.DeleteFunc([]string{
		printable.Count(w.Pods, "pod"), printable.Count(w.CPUs, "CPU"), printable.Count(w.GPUs, "GPU"),
		printable.Count(w.Claims, "resource claim"),
	}, func(part string) bool { return strings.HasPrefix(part, "0 ") })
	text := printable.List(parts)
	switch {
	case !w.Since.IsZero() && w.Seconds > 0:
		return fmt.Sprintf("%s since %s, which is %s", text, w.Since.Format(time.RFC3339), w.duration())
	case w.Seconds > 0:
		return text + " for " + w.duration()
	}
	return text + ", since a time that the input does not show"
}

// PrintJSON writes the findings as an array.
func (r *Result) PrintJSON(out io.Writer) error {
	var text, safe bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r.Findings); err != nil {
		return err
	}
	// JSON allows characters, such as U+009B, that a terminal would obey.
	for _, c := range text.String() {
		if c == '\n' || unicode.IsGraphic(c) {
			safe.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(out)
	return err
}
