package diagnose

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// Print writes the findings for a person.
func (r *Result) Print(out io.Writer) {
	troubled, suspected := map[[2]string]bool{}, 0
	for _, f := range r.Findings {
		if troubled[[2]string{f.Namespace, f.Job}] = true; f.Certainty == Suspected {
			suspected++
		}
		f.print(out)
	}
	r.PrintNotes(out)
	fmt.Fprintf(out, "%s read, %d in trouble: %d confirmed, %d suspected.\n", printable.Count(r.Jobs, "TFJob"), len(troubled), len(r.Findings)-suspected, suspected)
	if !r.Dated && len(r.Findings) > 0 {
		fmt.Fprintf(out, "Times count to %s, the latest in the dump. If it was taken later, say when with --at.\n", r.At.UTC().Format(time.RFC3339))
	}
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
	fmt.Fprintln(out, printable.Line(fmt.Sprintf("%s/%s: %s [%s, %s]", f.Namespace, f.Job, f.Summary, f.Cause, f.Certainty)))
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
		row("Free of it", strings.Join(f.FreeOf, ", "))
		row("Has it", strings.Join(f.Affected, ", "))
	} else {
		row("See also", append([]string{f.Requirement + " (no known fault of an operator is to blame)"}, f.Reports[:min(1, len(f.Reports))]...)...)
	}
	row("Workaround", f.Workaround)
	row("To settle", f.Settle)
	row("Next", f.Next)
	if f.Scenario != "" {
		row("Replay", printable.Command([]string{"tfjoblab", "replay", f.Scenario}))
	}
	fmt.Fprintln(out)
}

func (w Waste) String() string {
	if w.Pods == 0 {
		return ""
	}
	text := fmt.Sprintf("%s, %s and %s", printable.Count(w.Pods, "pod"), printable.Count(w.CPUs, "CPU"), printable.Count(w.GPUs, "GPU"))
	if w.Since.IsZero() {
		return text + ", since a time that the dump does not show"
	}
	return fmt.Sprintf("%s since %s, which is %s", text, w.Since.Format(time.RFC3339), duration.HumanDuration(time.Duration(w.Seconds)*time.Second))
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
