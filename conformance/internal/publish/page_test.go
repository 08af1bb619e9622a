package publish

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// story is a history in which a job gets some pods, with text wherever a job could put some.
func story(id, text string, pods int) history.History {
	h := history.History{
		{Begin: &history.Begin{Version: history.Version, Requirement: id, Title: text}},
		{Operator: &history.Operator{Change: history.OperatorStarted}},
		{Step: text},
		{Fault: "refuse one write"},
		{Object: &history.Object{Kind: history.TFJob, Name: "train", UID: "job", Job: &history.JobState{
			Status: history.JobStatus{Conditions: []history.Condition{{Type: history.Running, Status: "True", Message: text}}},
		}}},
	}
	for i := range pods {
		name := fmt.Sprint("train-worker-", i)
		h = append(h,
			history.Record{Request: &history.Request{Verb: "create", Resource: "pods", Name: name, Code: 201}},
			history.Record{Object: &history.Object{Kind: history.Pod, Name: name, UID: name, Pod: &history.PodState{Phase: "Pending"}}},
			history.Record{Object: &history.Object{Kind: history.Pod, Name: name, UID: name, Pod: &history.PodState{Phase: "Running"}}},
			history.Record{Process: &history.Process{Pod: name, PodUID: name, Container: "tensorflow", PID: 100 + i}},
			history.Record{Object: &history.Object{Kind: history.Event, Event: &history.EventState{Reason: "Created", Message: "Created pod " + name}}},
		)
	}
	h = append(h, history.Record{End: &history.End{}})
	for i := range h {
		h[i].Time = start.Add(time.Duration(i) * 7 * time.Millisecond)
	}
	return h
}

// attach saves a history in dir as a result's evidence.
func attach(t *testing.T, dir string, r report.Result, h history.History) report.Result {
	t.Helper()
	var lines bytes.Buffer
	for _, record := range h {
		if err := json.NewEncoder(&lines).Encode(record); err != nil {
			t.Fatal(err)
		}
	}
	file := rundir.Specs + "/" + r.ID + "/1/" + history.FileName
	if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, file), lines.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	if r.Histories = []string{file}; r.Failure != nil {
		r.Failure.History = file
	}
	return r
}

// browse returns a page's markup once its script has run, less the scripts and styles.
func browse(t *testing.T, page string) string {
	t.Helper()
	b := newBrowser(t, 1280)
	b.open(page)
	return regexp.MustCompile(`(?s)<script.*?</script>|<style.*?</style>| data-words="[^"]*"`).ReplaceAllString(b.eval("document.documentElement.outerHTML"), "")
}

func expect(t *testing.T, dom string, counts map[string]int) {
	t.Helper()
	for text, want := range counts {
		if got := strings.Count(dom, text); got != want {
			t.Errorf("the page has %q %d times, want %d", text, got, want)
		}
	}
}

func TestThePageOpensAtALoneFailureAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	failed := result("broken", requirement.Core, report.Failed)
	failed.Failure.Seen, failed.Sources = hostile, append(failed.Sources, "javascript:alert(1)")
	r := judged(
		attach(t, dir, result("fine", requirement.Core, report.Passed), story("fine", "calm", 3)),
		attach(t, dir, failed, story("broken", hostile, 2)),
	)
	r.Target.Name = hostile
	if err := write(r, dir); err != nil {
		t.Fatal(err)
	}

	dom := browse(t, filepath.Join(dir, rundir.Page))
	expect(t, dom, map[string]int{
		`id="broken" data-outcome="failed" open`: 1, `class="chart"`: 1,
		`class="lane job culprit"`: 1, `class="lane pod"`: 2, `class="lane process"`: 2, `class="lane requests"`: 1, `class="lane faults"`: 1,
		"violation at 2.00s": 1, `class="row bad violation chosen"`: 1,
		"job train to succeed": 3, `href="https://example.com/broken"`: 1, "'--binary=my operator' --focus=broken": 1,
		`href="javascript`: 0, "<title>owned": 0, "\x1b": 0, "\u202e": 0,
	})
	// Older browsers leave < as it is inside an attribute.
	if bare := regexp.MustCompile(`="[^"]*"`).ReplaceAllString(dom, ""); strings.Contains(bare, "<img") {
		t.Error("text became an element")
	}
	text := html.UnescapeString(dom)
	expect(t, text, map[string]int{`<pre class="seen">` + printable.Text(hostile) + "</pre>": 1})
	if step, _, _ := strings.Cut(hostile, "\x1b"); !strings.Contains(text, "<span class=\"\">"+step) {
		t.Error("the log does not show the step's text")
	}
}

func TestALargeRunStaysLight(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var results []report.Result
	for i := range 170 {
		id, pods := fmt.Sprint("spec-", i), 4
		if i < 5 {
			pods = 400
		}
		results = append(results, attach(t, dir, result(id, requirement.Core, report.Passed), story(id, "submit", pods)))
	}
	if err := write(judged(results...), dir); err != nil {
		t.Fatal(err)
	}
	page := filepath.Join(dir, rundir.Page)
	if info, err := os.Stat(page); err != nil || info.Size() > 2<<20 {
		t.Fatalf("the page is %+v, %v; want 2 MiB at most", info, err)
	}
	expect(t, browse(t, page+"#spec-3"), map[string]int{
		`id="spec-3" data-outcome="passed" open`: 1, `class="chart"`: 1, `class="spec"`: 170, "Show 746 more lanes": 1,
	})
}

func TestTheTimelineOfOneHistory(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "timeline.html")
	if err := Timeline(page, "nothing", nil); err == nil {
		t.Error("an empty history got a page")
	}
	if err := Timeline(page, "<train>", story("", "submit", 3)); err != nil {
		t.Fatal(err)
	}
	expect(t, browse(t, page), map[string]int{"<h1>&lt;train&gt;</h1>": 1, `class="lane pod"`: 3, "violation": 0})
}

func TestALostHistoryCostsOnlyItsTimeline(t *testing.T) {
	lost := result("a", requirement.Core, report.Error)
	lost.Histories = []string{"specs/a/1/history.jsonl"}
	expect(t, written(t, judged(lost), rundir.Page), map[string]int{"no such file": 1, `id="a"`: 1})
}
