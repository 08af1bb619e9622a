package publish

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// hostile tries to be markup, a script, a terminal command and a broken encoding at once.
const hostile = "</script><img src=x onerror=\"document.title='owned'\"> ]]> <!-- & | ``` [a](javascript:b) @all\n# title \x1b[2J\x00\xff\u202e"

var start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func result(id string, level requirement.Level, outcome report.Outcome) report.Result {
	r := Result(requirement.Requirement{
		ID: id, Level: level, Profile: requirement.Base, Rule: "The rule of " + id + ".", Sources: []string{"https://example.com/" + id},
	}, outcome, "")
	r.External, r.Harm = false, "The harm of "+id+"."
	if outcome == report.Blocked {
		r.BlockedBy = "cause"
	}
	if outcome == report.Failed || outcome == report.Blocked {
		r.Failure = &report.Failure{Time: start.Add(2 * time.Second), Object: "job train", Expected: "to succeed", Seen: "it runs on"}
		r.Message = r.Failure.String()
	}
	return r
}

func judged(results ...report.Result) *report.Report {
	r := &report.Report{
		SchemaVersion: report.SchemaVersion, SuiteVersion: "v1", KubernetesVersion: "1.34.3", Target: report.Target{Name: "fork", Digest: "sha256:00"},
		Started: start, Finished: start.Add(time.Minute), TimeScale: 1, Results: results,
		Command: []string{"tfjoblab", "certify", "--binary=my operator", "--focus=a,b", "--out=there"},
	}
	deriveVerdicts(r)
	return r
}

// written returns one of the files that write makes.
func written(t *testing.T, r *report.Report, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := write(r, dir); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestABaselineChangesOnlyTheExitCode(t *testing.T) {
	for name, c := range map[string]struct {
		other report.Outcome
		want  int
	}{
		"only a known failure": {report.Passed, 0},
		"a new failure too":    {report.Failed, 1},
		"a listed error":       {report.Error, 2},
	} {
		r := judged(result("known", requirement.Core, report.Failed), result("other", requirement.Core, c.other))
		r.Baseline = []string{"known"}
		if c.other == report.Error {
			r.Baseline = append(r.Baseline, "other")
		}
		deriveVerdicts(r)
		if got := r.ExitCode(); got != c.want || r.Certified || r.Profiles[0].Verdict != report.Denied {
			t.Errorf("%s: exit code %d and %v, want %d and core denied", name, got, r.Profiles[0], c.want)
		}
	}
}

func TestRepeatAddsTheSpecThatBrokeAnInvariant(t *testing.T) {
	invariant, other := result("invariant", requirement.Core, report.Failed), result("other", requirement.Core, report.Passed)
	invariant.Failure.History, other.Histories = "specs/other/history.jsonl", []string{"specs/other/history.jsonl"}
	want := "tfjoblab certify '--binary=my operator' --focus=invariant,other"
	if got := repeat(judged(invariant, other), invariant); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyItsCauseInTheBaselineExcusesABlockedSpec(t *testing.T) {
	for baseline, want := range map[string]int{"": 1, "a": 1, "cause": 0} {
		r := judged(result("a", requirement.Core, report.Blocked), result("b", requirement.Core, report.Passed), result("cause", requirement.Recommended, report.Failed))
		r.Baseline = []string{baseline}
		if got := r.ExitCode(); got != want || r.Profiles[0].Verdict != report.Incomplete {
			t.Errorf("with %q in the baseline: exit code %d and %v", baseline, got, r.Profiles[0])
		}
	}
}

func TestADroppedFieldLeavesItsProfileIncomplete(t *testing.T) {
	pruned := result("a", requirement.Core, report.Unsupported)
	pruned.Dropped = []string{"spec.successPolicy"}
	if r := judged(pruned, result("b", requirement.Core, report.Passed)); r.Certified {
		t.Error("core is certified, though a rule of it was never tested")
	}
}

func TestAnExternalResultBearsOnNoVerdict(t *testing.T) {
	own := func(outcome report.Outcome) report.Result {
		return Result(requirement.Requirement{ID: "my-own", Level: requirement.Core}, outcome, "")
	}
	if r := judged(own(report.Failed), result("b", requirement.Core, report.Passed)); !r.Certified || r.ExitCode() != 1 {
		t.Errorf("a failure gave certified %t and the exit code %d", r.Certified, r.ExitCode())
	}
	if judged(own(report.Passed)).Certified {
		t.Error("a pass earned a certificate")
	}
}

func TestAFailureGetsItsJobAndTheReleaseThatPasses(t *testing.T) {
	for object, want := range map[string]string{
		"TFJob train": "name: train", "pod train-v2-ps-0": "name: train-v2", "the operator": "name: last", "TFJob next-abcde": "generateName: next-",
	} {
		dir := t.TempDir()
		for _, name := range [][2]string{{"name", "train-v2"}, {"name", "train"}, {"name", "last"}, {"generateName", "next-"}} {
			if err := rundir.AddJob(dir, map[string]any{"metadata": map[string]any{name[0]: name[1], "namespace": "gone"}}); err != nil {
				t.Fatal(err)
			}
		}
		r := judged(result("suspend-with-ttl", requirement.Feature, report.Failed))
		r.Results[0].Failure.Object, r.Results[0].Failure.History = object, "history.jsonl"
		if err := Finish(r, dir); err != nil {
			t.Fatal(err)
		}
		if got := r.Results[0]; got.Failure.Job != "metadata:\n  "+want+"\n" || got.PassesIn != "kubeflow-v1.8.1" {
			t.Errorf("%s: got the job %q and the release %q", object, got.Failure.Job, got.PassesIn)
		}
	}
}
