package publish

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish/timeline"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

var (
	//go:embed page/page.html
	pageSource string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// parsePage is put off until a page is wanted, because every copy of tfjoblab would pay for it at start-up.
func parsePage() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":   printable.Text,
		"lines":  func(seen string) string { return strings.ReplaceAll(seen, "; ", "\n") },
		"length": func(text string) int { return strings.Count(text, "\n") },
		"style":  func() template.CSS { return template.CSS(pageStyle) },
		"script": func() template.JS { return template.JS(pageScript) },
		// Should any text get past the escaping, the browser still runs and loads nothing but our own two blocks.
		"policy": func() string {
			return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", policyHash(pageStyle), policyHash(pageScript))
		},
	}).Parse(pageSource))
}

func policyHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

type pageView struct {
	brief
	dir string
}

type specView struct {
	cause
	Open, Violated bool
	Links          []linkView
	// Scenarios start with the one that shows the violation.
	Scenarios []scenarioView
}

// linkView with no Address is plain text.
type linkView struct{ Name, Address string }

type scenarioView struct {
	Title string
	Open  bool
	// Problem says why there is no timeline.
	Problem  string
	Timeline timeline.Timeline
	Files    []linkView
}

// Timeline writes the page for one history that belongs to no report.
func Timeline(path, title string, h history.History) error {
	if len(h) == 0 {
		return fmt.Errorf("%s: the history is empty", path)
	}
	return writeFile(path, func(w io.Writer) error {
		return parsePage().ExecuteTemplate(w, "history", scenarioView{Title: title, Timeline: timeline.Build(h, nil)})
	})
}

func (b brief) writePage(w io.Writer, dir string) error {
	return parsePage().ExecuteTemplate(w, "report", pageView{b, dir})
}

// Outcomes lists those that the run has, the ones that need attention first.
func (p pageView) Outcomes() []report.Outcome {
	all := []report.Outcome{report.Failed, report.Error, report.Blocked, report.Skipped, report.Passed, report.Unsupported}
	return slices.DeleteFunc(all, func(outcome report.Outcome) bool { return p.Count(outcome) == 0 })
}

// Rest returns the results that are not shown as causes.
func (p pageView) Rest() []cause {
	var rest []cause
	for _, outcome := range p.Outcomes() {
		for _, result := range p.Results {
			if result.Outcome == outcome && !p.isCause(result) {
				rest = append(rest, p.describe(result))
			}
		}
	}
	return rest
}

// Words are what the filter finds a result by.
func (c cause) Words() string {
	return printable.Line(fmt.Sprintln(c.ID, c.Outcome, c.Level, c.Profile, c.Impact, c.Remark, c.Rule, c.Harm))
}

// View adds a result's evidence. A lone failure starts open; several stay shut, so that the first screen shows them all.
func (p pageView) View(c cause) specView {
	spec := specView{cause: c, Violated: c.brokeRule(), Open: p.isCause(c.Result) && len(p.causes) == 1}
	for _, source := range c.Sources {
		link := linkView{Name: source}
		if name, ok := printable.LinkName(source); ok {
			link = linkView{Name: name, Address: source}
		}
		spec.Links = append(spec.Links, link)
	}
	files := c.Histories
	if f := c.Failure; f != nil && f.History != "" {
		files = slices.Insert(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return file == f.History }), 0, f.History)
	}
	for i, file := range files {
		scenario := viewScenario(p.dir, file, c.Result)
		scenario.Open = i == 0
		spec.Scenarios = append(spec.Scenarios, scenario)
	}
	return spec
}

func viewScenario(dir, file string, result report.Result) scenarioView {
	view := scenarioView{Title: "Timeline"}
	beside, _ := os.ReadDir(filepath.Join(dir, path.Dir(file))) // Reading the history says what is wrong.
	for _, entry := range beside {
		view.Files = append(view.Files, linkView{Name: entry.Name(), Address: path.Join(path.Dir(file), entry.Name())})
	}
	h, err := history.Read(filepath.Join(dir, file))
	if err != nil {
		view.Problem = err.Error()
		return view
	}
	if begin := h[0].Begin; begin.Requirement != result.ID {
		view.Title += " from the spec of " + begin.Requirement
	}
	if title := h[0].Begin.Title; title != "" {
		view.Title += ": " + title
	}
	var violation *timeline.Violation
	if f := result.Failure; f != nil && f.History == file {
		violation = &timeline.Violation{At: max(0, f.Time.Sub(h[0].Time)), Object: f.Object}
		violation.Detail = "expected " + strings.TrimSpace(f.Object+" "+f.Expected) + "\nseen: " + f.Seen
	}
	view.Timeline = timeline.Build(h, violation)
	return view
}
