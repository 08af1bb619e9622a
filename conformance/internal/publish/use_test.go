package publish

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// everyOutcome writes the page of a run with a result of each kind, and returns its path.
func everyOutcome(t *testing.T) string {
	dir := t.TempDir()
	failed := result("drain-fails-job", requirement.Core, report.Failed)
	failed.Harm, failed.Failure.Time = "A spot machine that is taken back fails the job.", start.Add(150*time.Millisecond)
	failed.Failure.Job = strings.Repeat("line: of the job\n", 60) + "last: line\n"
	results := []report.Result{attach(t, dir, failed, story(failed.ID, "submit", 5))}
	for id, outcome := range map[string]report.Outcome{
		"cause": report.Failed, "victim": report.Blocked, "lost": report.Error, "left-out": report.Skipped,
		"drain-keeps-the-budget-of-a-job-that-has-a-long-name": report.Passed, "unclaimed": report.Unsupported,
	} {
		r := result(id, requirement.Core, outcome)
		r.Message += "because of " + id
		results = append(results, r)
	}
	r := judged(results...)
	r.Baseline = []string{"cause"}
	if err := write(r, dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, rundir.Page)
}

func TestAReaderUsesThePage(t *testing.T) {
	t.Parallel()
	page, b := everyOutcome(t), newBrowser(t, 1280)
	const shown, chosen = `$$("[data-outcome]").map((e) => e.id).sort()`, `$(".row.chosen").textContent`
	step := func(name, fragment string, steps func()) {
		t.Run(name, func(t *testing.T) {
			b.t = t
			b.call("Page.navigate", `{"url": "about:blank"}`)
			b.open(page + fragment)
			steps()
		})
	}

	step("every outcome has its place, its count and its link", "", func() {
		b.expect(`$$("h2").map((e) => e.textContent).join("; ")`,
			"Newly broken rules (1); What could not be judged (1); Broken rules in the baseline (1); What was tested; The other requirements")
		b.expect(`$$("nav label").map((e) => e.textContent.trim())`, "2 failed,1 error,1 blocked,1 skipped,1 passed,1 unsupported")
		b.expect(`$("#cause summary").innerText.includes("in the baseline")`, "true")
		b.expect(`$$(".tag").some((e) => getComputedStyle(e).backgroundColor === "rgba(0, 0, 0, 0)")`, "false")
		for _, id := range []string{"lost", "left-out"} {
			b.click("#" + id + " summary")
			b.expect(`$("#`+id+`").innerText.includes("because of `+id+`")`, "true")
		}
		b.click("#victim summary")
		b.click("#victim a.self")
		b.expect("location.hash", "#victim")
		b.click(`#victim a[href="#cause"]`)
		b.expect(`$("#cause").open`, "true")
	})
	step("the violation can be found again", "#drain-fails-job", func() {
		for _, mark := range []string{".flag", ".overlay > *"} {
			b.click(".lane.steps .moment")
			b.expect(chosen+`.includes("submit") && inView($(".row.chosen"))`, "true")
			b.click(mark)
			b.expect(chosen+`.includes("expected job train to succeed\nseen: it runs on") && inView($(".row.chosen"))`, "true")
		}
	})
	step("the keyboard selects marks", "#drain-fails-job", func() {
		b.eval(`$(".controls [type=checkbox]").focus()`)
		b.press("Tab")
		b.expect("document.activeElement.className.includes('flag')", "true")
		b.press("ArrowDown")
		b.expect(chosen+`.includes("submit")`, "true")
		b.press("ArrowDown")
		b.expect(chosen+`.includes("refuse one write") && inView($(".row.chosen"))`, "true")
	})
	step("the filter finds every match", "", func() {
		for words, want := range map[string]string{
			"drain": "drain-fails-job,drain-keeps-the-budget-of-a-job-that-has-a-long-name", "drain-fails-job": "drain-fails-job",
			"SPOT": "drain-fails-job", "machine  drain": "drain-fails-job", "baseline": "cause",
		} {
			b.filter(words)
			b.expect(shown, want)
		}
		b.filter("no such thing")
		b.expect(`$("output").textContent + $$("h3").length`, "No requirement matches.0")
	})
	step("the filter still holds on the way back", "", func() {
		elsewhere := filepath.Join(t.TempDir(), "elsewhere.html")
		b.must(os.WriteFile(elsewhere, []byte("elsewhere"), 0o600))
		b.filter("drain")
		b.click("nav [value=passed]")
		b.open(elsewhere)
		b.back()
		b.expect(`$("nav [type=search]").value + " " + `+shown, "drain drain-fails-job")
	})
	b.t = t
	b.resize(360)
	step("it can be read on a phone", "#drain-fails-job", func() {
		b.click(".yaml summary")
		b.expect(`$(".yaml").open && document.documentElement.scrollWidth <= 360`, "true")
		b.expect(`$$(".row > :last-child").every((e) => e.clientWidth > 250)`, "true")
		b.expect(`$$("summary, pre").filter((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 1).length`, "0")
		b.expect(`$$(".rule").filter((e) => e.getBoundingClientRect().right <= 360).length`, "4")
	})
}
