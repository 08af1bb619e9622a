package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const requirementsIntroduction = `# Requirements

A requirement is one rule that the suite checks. There are %d of them: %s.
Under each ID stand its [level and profile](certify.md#levels-and-profiles), which say what the rule is based on and what failing it costs.
` + "`tfjoblab explain ID` shows one requirement, and `tfjoblab certify --focus ID` tests it." + `
The [glossary](concepts.md#glossary) explains the other terms.
`

func requirementsPage(catalogue []requirement.Requirement) string {
	var levels []string
	for _, level := range requirement.Levels {
		n := count(catalogue, func(r requirement.Requirement) bool { return r.Level == level })
		levels = append(levels, fmt.Sprintf("%d `%s`", n, level))
	}
	var b strings.Builder
	fmt.Fprintf(&b, requirementsIntroduction, len(catalogue), strings.Join(levels, ", "))

	var areas, contents []string
	for _, r := range catalogue {
		if !slices.Contains(areas, r.Area) {
			areas, contents = append(areas, r.Area), append(contents, fmt.Sprintf("[%s](#%[1]s)", r.Area))
		}
	}
	fmt.Fprintf(&b, "\nThey are grouped by area: %s.\n", strings.Join(contents, ", "))
	for _, area := range areas {
		rows := [][]string{{"Requirement", "Rule", "Harm when it is broken", "Sources"}}
		for _, r := range catalogue {
			if r.Area == area {
				rows = append(rows, requirementRow(r))
			}
		}
		fmt.Fprintf(&b, "\n## %s\n\n%s", strings.ToUpper(area[:1])+area[1:], table(rows))
	}
	return b.String()
}

func requirementRow(r requirement.Requirement) []string {
	name := fmt.Sprintf("<a id=%q></a>`%[1]s`<br>%s", r.ID, r.Level)
	for _, feature := range r.Features() {
		name += ", " + string(feature)
	}
	for _, id := range r.Formerly {
		name += fmt.Sprintf("<br><a id=%q></a>includes `%[1]s`", id)
	}
	rule := prose(r.Rule)
	var links []string
	for _, source := range r.Sources {
		links = append(links, printable.MarkdownLink(source))
	}
	harm := prose(r.Harm)
	if r.Workaround != "" {
		harm += " **Workaround:** " + prose(r.Workaround)
	}
	return []string{name, rule, harm, strings.Join(links, "<br>")}
}

var (
	escapedSpan = regexp.MustCompile("\\\\`.*?\\\\`")
	// A table needs its bars escaped even in a code span.
	escape = regexp.MustCompile(`\\([^|])`)
)

// prose escapes the catalogue's text for a table, and keeps its code spans.
func prose(text string) string {
	unescape := func(span string) string { return escape.ReplaceAllString(span, "$1") }
	return escapedSpan.ReplaceAllStringFunc(printable.Markdown(text), unescape)
}

func count(catalogue []requirement.Requirement, match func(requirement.Requirement) bool) int {
	n := 0
	for _, r := range catalogue {
		if match(r) {
			n++
		}
	}
	return n
}
