package publish

import (
	"fmt"
	"html"
	"io"
	"sort"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
)

const (
	// maxSummary leaves room for a few words of the user's in the 65,536 characters of a comment on GitHub.
	maxSummary = 60_000
	// maxQuote bounds each text that comes from the operator or the user.
	maxQuote = 1500
	// maxOverview is how many causes stand before the details, which then begin within two screens.
	maxOverview = 10
)

// writeSummary gives up the details of the least important causes until the text fits.
func (b brief) writeSummary(w io.Writer) error {
	var overview markdown
	overview.verdicts(b)
	overview.worst(b)
	overview.facts(b)
	without := func(cuts int) string { return overview.String() + b.details(len(b.causes)-cuts) }
	_, err := io.WriteString(w, without(sort.Search(len(b.causes), func(cuts int) bool { return len(without(cuts)) <= maxSummary })))
	return err
}

type markdown struct{ strings.Builder }

func (m *markdown) paragraph(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

func (m *markdown) block(text string) {
	m.paragraph("%s", printable.MarkdownBlock(printable.Clip(strings.TrimSpace(text), maxQuote)))
}

func code(text string) string { return printable.MarkdownCode(printable.Clip(text, maxQuote)) }

func (m *markdown) verdicts(b brief) {
	m.paragraph("# TFJob conformance of %s: %s", code(b.Name()), b.Headline())
	if verdicts := b.Verdicts(); len(verdicts) > 0 {
		m.WriteString("| For | Verdict |\n|---|---|\n")
		for _, v := range verdicts {
			fmt.Fprintf(m, "| %s | %s |\n", v.Name, v.Words)
		}
		m.WriteString("\n")
	}
	m.paragraph("%s", b.Lead())
	for _, caveat := range b.Caveats() {
		m.paragraph("%s", printable.Markdown(printable.Clip(caveat, maxQuote)))
	}
	if b.Error != "" {
		m.paragraph("The run ended early:")
		m.block(b.Error)
	}
}

func (m *markdown) worst(b brief) {
	room := maxOverview
	for _, s := range b.Sections {
		m.paragraph("## %s (%d)", s.Title, s.Count())
		shown := 0
		for _, g := range s.Groups {
			for _, c := range g.Causes[:min(len(g.Causes), room-shown)] {
				fmt.Fprintf(m, "- %s: %s\n", g.Heading, c.line())
				shown++
			}
		}
		room -= shown
		if shown < s.Count() {
			fmt.Fprintf(m, "- See the details for %d more.\n", s.Count()-shown)
		}
		m.WriteString("\n")
	}
}

func (m *markdown) facts(b brief) {
	m.paragraph("## What was tested")
	fmt.Fprintf(m, "- Results: %s\n", b.Tally())
	for _, f := range b.Facts() {
		fmt.Fprintf(m, "- %s: %s\n", f.Name, code(f.Value))
	}
	m.paragraph("\n%s", SelfCertification)
}

// details folds the first causes away. Those that need no action now get a line each.
func (b brief) details(room int) string {
	if len(b.causes) == 0 {
		return ""
	}
	var m markdown
	m.paragraph("## Details\n\nThese are %d of the %d causes. %s has them all, with their jobs and timelines.",
		room, len(b.causes), rundir.Page)
	for _, s := range b.Sections {
		if room == 0 {
			break
		}
		m.paragraph("<details><summary>%s</summary>", s.Title)
		for _, g := range s.Groups {
			for _, c := range g.Causes[:min(len(g.Causes), room)] {
				room--
				if s.urgent {
					m.cause(c)
				} else {
					fmt.Fprintf(&m, "- %s: %s\n", g.Heading, c.line())
				}
			}
		}
		m.paragraph("\n</details>")
	}
	return m.String()
}

// line keeps all but the catalogue's own text in code, where it cannot mention anyone.
func (c cause) line() string {
	title := printable.Markdown(c.Title())
	if !c.brokeRule() || c.External {
		title = code(c.Title())
	}
	return fmt.Sprintf("%s (%s)", title, strings.TrimSuffix("<code>"+html.EscapeString(c.ID)+"</code>, "+c.Remark, ", "))
}

func (m *markdown) cause(c cause) {
	var links []string
	for _, source := range c.Sources {
		links = append(links, printable.MarkdownLink(source))
	}
	m.paragraph("### %s", code(c.ID))
	m.paragraph("The rule: %s %s", printable.Markdown(c.Rule), strings.Join(links, ", "))
	m.block(c.Message)
	if len(c.Blocks) > 0 {
		m.paragraph("Blocks: %s.", printable.Markdown(strings.Join(c.Blocks, ", ")))
	}
	for _, advice := range c.Advice {
		m.paragraph("%s: %s", advice.Name, printable.Markdown(advice.Value))
	}
	if c.Repeat != "" {
		m.paragraph("Repeat: %s", code(c.Repeat))
	}
}
