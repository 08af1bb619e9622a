package lint

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

var (
	// expression is what Argo, Katib or envsubst fill in later. In a string that holds a manifest it is swapped for a word that YAML can read.
	expression  = regexp.MustCompile(`\{\{[^\n]*?\}\}|\$\{[^{}\n]*\}`)
	placeholder = regexp.MustCompile(expression.String() + `|tpl[0-9a-f]{4}x`)

	jobKind = regexp.MustCompile(`\bkind\\?"?\s*:\s*\\?["']?TFJob\b`)
)

// mentionsJob reports whether text looks as if it held a TFJob's manifest.
func mentionsJob(text string) bool {
	return strings.Contains(text, "TFJob") && jobKind.MatchString(text)
}

// embedded checks the jobs inside another object: as values, which is Katib's way, or as text, which is Argo's and a ConfigMap's.
func (l Linter) embedded(holder input.Document) (findings []Located, checked int) {
	data := holder.JSON()
	if !strings.Contains(string(data), "TFJob") {
		return nil, 0
	}
	var object any
	_ = kjson.Unmarshal(data, &object) // It came from JSON.
	walk(object, nil, func(path []string, value any) bool {
		var inside []Located
		var n int
		var err error
		switch value := value.(type) {
		case map[string]any:
			// A reference to a job has the kind too, but no spec.
			if value["kind"] != "TFJob" || value["spec"] == nil {
				return true
			}
			inside, n, err = l.template(holder.At(path...))
		case string:
			if !mentionsJob(value) || !strings.Contains(value, "spec") {
				return false
			}
			inside, n, err = l.inText(value)
			for i := range inside {
				inside[i].File, inside[i].Line = holder.Name(), holder.LineInText(inside[i].Line, path...)
			}
		default:
			return true
		}
		if err != nil {
			message := fmt.Sprintf("there is a TFJob here that was not checked (%v)", err)
			inside = []Located{{Finding: Finding{Field: fieldAt(path), Message: message}, File: holder.Name(), Line: holder.Line(path...)}}
		}
		findings, checked = append(findings, inside...), checked+n
		return false
	})
	return findings, checked
}

func (l Linter) inText(text string) (findings []Located, checked int, err error) {
	// Equal expressions get equal words, so that a mount still finds its volume.
	text = expression.ReplaceAllStringFunc(text, func(e string) string { return fmt.Sprintf("tpl%04xx", crc32.ChecksumIEEE([]byte(e))&0xffff) })
	documents, err := input.Parse("its text", []byte(text))
	if err != nil {
		return nil, 0, err
	}
	// The text may be a whole workflow, whose jobs are text in turn.
	for _, d := range documents {
		if d.Text() != "" {
			return nil, 0, errors.New("its text is no manifest")
		}
		inside, n := l.embedded(d)
		findings, checked = append(findings, inside...), checked+n
	}
	return findings, checked, nil
}

func (l Linter) template(d input.Document) ([]Located, int, error) {
	jobs, _, err := l.Split([]input.Document{d})
	if err != nil {
		return nil, 0, err
	}
	return locate(jobs[0], l.job(jobs[0], true)), 1, nil
}
