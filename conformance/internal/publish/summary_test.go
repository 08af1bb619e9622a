package publish

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestOnlyAWholeCleanRunShowsAsCertified(t *testing.T) {
	for _, c := range []struct {
		outcome report.Outcome
		partial bool
		impact  requirement.Impact
		want    string
	}{
		{report.Passed, false, requirement.Stuck, "core certified"},
		{report.Passed, false, requirement.Waste, "core certified, hardened"},
		{report.Passed, true, requirement.Waste, "partial run"},
		{report.Failed, false, requirement.Waste, "core denied"},
		{report.Error, false, requirement.Waste, "core incomplete"},
	} {
		r := judged(result("a", requirement.Core, c.outcome), result("b", requirement.Recommended, report.Failed))
		r.Results[1].Impact = c.impact
		r.Partial, r.Baseline = c.partial, []string{"a"}
		deriveVerdicts(r)
		score := map[bool]string{false: ", 0/1 recommended"}[c.partial]
		var badge struct {
			Title string `xml:"title"`
		}
		if err := xml.Unmarshal([]byte(written(t, r, rundir.Badge)), &badge); err != nil || badge.Title != "TFJob conformance: "+c.want+score {
			t.Errorf("%+v: the badge says %q, %v", c, badge.Title, err)
		}
		if summary := written(t, r, rundir.Summary); !strings.Contains(summary, ": "+c.want+"\n") || strings.Contains(summary, "certified") != r.Certified {
			t.Errorf("%+v: the summary is\n%s", c, summary)
		}
	}
}

func TestSummaryKeepsTextInCode(t *testing.T) {
	failed := result("a", requirement.Core, report.Failed)
	failed.Message = hostile
	r := judged(failed)
	r.Target.Name, r.Error, r.KubernetesVersion, r.Command = hostile, hostile, hostile, []string{hostile}

	summary := written(t, r, rundir.Summary)
	if printable.Text(summary) != summary {
		t.Errorf("the summary is not printable: %q", summary)
	}
	// The text holds a run of three backticks, so only four can fence it.
	outside := regexp.MustCompile("(?s)````.*?````").ReplaceAllString(summary, "")
	if !strings.Contains(summary, "<img") || strings.Contains(outside, "<img") || strings.Contains(outside, "@all") {
		t.Errorf("outside code there is:\n%s", outside)
	}
}

func TestCaveatsTellOfTheBaseline(t *testing.T) {
	r := judged(result("known", requirement.Core, report.Failed), result("fresh", requirement.Core, report.Failed),
		result("mended", requirement.Core, report.Passed), result("lost", requirement.Core, report.Error))
	r.Baseline = []string{"known", "mended", "lost", "out-of-focus"}
	want := []string{
		"The baseline lists 1 of the failures. It changes the exit code, and no verdict.",
		"New failures: fresh.",
		"Now passing, so take them off the baseline: mended.",
	}
	if got := newBrief(r).Caveats(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheWorstSummaryFitsAComment(t *testing.T) {
	for failures, want := range map[int]string{3: "</details>", 100: "of the 100 causes", 2000: "of the 2000 causes"} {
		var results []report.Result
		for i := range failures {
			failed := result(fmt.Sprint("spec-", i), requirement.Core, report.Failed)
			failed.Message = strings.Repeat("seen ", 1000)
			results = append(results, failed)
		}
		var summary strings.Builder
		if err := newBrief(judged(results...)).writeSummary(&summary); err != nil {
			t.Fatal(err)
		}
		if text := summary.String(); len(text) > 65_536 || !strings.Contains(text, want) || !strings.Contains(text, "The harm of spec-0.") {
			t.Errorf("%d failures gave %d bytes, which end:\n%s", failures, len(text), text[len(text)-1000:])
		}
		if overview, _, _ := strings.Cut(summary.String(), "## Details"); strings.Count(overview, "\n") > 50 {
			t.Errorf("%d failures gave the overview:\n%s", failures, overview)
		}
	}
}

func TestTheTerminalShowsEachCauseOnceAndClaimsNoHarm(t *testing.T) {
	with := func(r report.Result, impact requirement.Impact) report.Result {
		r.Impact, r.Inherent = impact, r.Level == requirement.Extension
		return r
	}
	unreached := with(result("unreached", requirement.Core, report.Failed), requirement.Outage)
	unreached.Failure.Precondition, unreached.Failure.Injected = true, "refuse create pods with 500"
	panicked := with(result("panicked", requirement.Core, report.Failed), requirement.Waste)
	panicked.Failure = &report.Failure{Object: "the operator", Expected: "to keep running"}
	var out strings.Builder
	Summarize(&out, judged(
		panicked,
		with(result("advice", requirement.Recommended, report.Failed), requirement.Outage),
		with(result("victim", requirement.Core, report.Blocked), requirement.Outage),
		unreached,
		with(result("cause", requirement.Core, report.Failed), requirement.Waste),
		with(result("crash", requirement.Core, report.Failed), requirement.Outage),
		with(result("hang", requirement.Extension, report.Unsupported), requirement.Stuck),
	), "out")
	want := `
Broken rules that are only recommended
  Risk of an outage
    Violated: The rule of advice. (advice)

Broken rules
  Risk of an outage
    The operator crashed during this spec. (panicked)
    Violated: The rule of crash. (crash)
  Risk that a job gets no further than it did here
    Before its rule could be tested, a spec expected job train to succeed. Faults injected before that: refuse create pods with 500. (unreached)
  Risk of waste
    Violated: The rule of cause. (cause, blocks 1 more)

  core: denied
`
	if !strings.HasPrefix(out.String(), want) {
		t.Errorf("got:\n%s", &out)
	}
}

func TestNoFeatureIsCalledCertifiedWithoutCore(t *testing.T) {
	feature := result("b", requirement.Feature, report.Passed)
	feature.Profile = requirement.Suspend
	r := judged(result("a", requirement.Core, report.Failed), feature)
	r.Target.Features = []requirement.Profile{requirement.Suspend}
	deriveVerdicts(r)
	summary := written(t, r, rundir.Summary)
	if top := strings.Split(summary, "\n\n")[1]; !strings.Contains(top, "| suspend | passed, but core is denied |") || strings.Contains(summary, "certified") {
		t.Error(summary)
	}
}

func TestWhatHasNewlyBrokenComesFirstAtEveryLevel(t *testing.T) {
	r := judged(result("known", requirement.Core, report.Failed), result("known-advice", requirement.Recommended, report.Failed),
		result("fresh-advice", requirement.Recommended, report.Failed), result("fresh", requirement.Core, report.Failed))
	r.Baseline = []string{"known", "known-advice"}
	var order []string
	for _, c := range newBrief(r).causes {
		order = append(order, c.ID)
	}
	if !slices.Equal(order, []string{"fresh", "fresh-advice", "known", "known-advice"}) {
		t.Error(order)
	}
}
