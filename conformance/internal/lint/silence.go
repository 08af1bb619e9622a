package lint

import (
	"regexp"
	"slices"
	"strings"
)

var directive = regexp.MustCompile(`(?:^|\s)#\s*tfjoblab:\s?ignore(-file)?(?:$|\s+([^#]*))`)

// silence drops the warnings that a comment in the file's text asks to. An error stays, since the job would be refused all the same.
func silence(findings []Located, text string) []Located {
	if !strings.Contains(text, "tfjoblab:") {
		return findings
	}
	// The IDs are by line, and those for the whole file are under 0. A directive with none stands for any.
	const anyID = ""
	ids, number := map[int][]string{}, 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		m := directive.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		at, named := number, strings.Fields(strings.ReplaceAll(m[2], ",", " "))
		if m[1] != "" {
			at = 0
		} else if line[0] == '#' {
			at++
		}
		if len(named) == 0 {
			named = []string{anyID}
		}
		ids[at] = append(ids[at], named...)
	}
	return slices.DeleteFunc(findings, func(f Located) bool {
		fits := func(id string) bool { return id == anyID || id == f.Requirement }
		return !f.Invalid && (slices.ContainsFunc(ids[0], fits) || slices.ContainsFunc(ids[f.Line], fits))
	})
}
