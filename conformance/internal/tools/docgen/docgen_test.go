package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func testCatalogue() []requirement.Requirement {
	var catalogue []requirement.Requirement
	for _, id := range []string{"mended", "regressed", "blocked", "fine"} {
		catalogue = append(catalogue, requirement.Requirement{
			ID: id, Level: requirement.Core, Profile: requirement.Base, Area: "life", Rule: "a | b", Harm: "<job> hangs in `a_b` now",
			Sources: []string{"https://github.com/kubeflow/trainer/issues/774"},
		})
	}
	return catalogue
}

// saveRun takes a letter for each requirement of testCatalogue: passed, failed, unreached for no known cause, or blocked.
func saveRun(t *testing.T, target, letters string, partial bool) string {
	t.Helper()
	r := &report.Report{SchemaVersion: 1, KubernetesVersion: "1.34.3", Target: report.Target{Name: target}, Partial: partial, Command: []string{"/home/me/operator"}}
	r.Target.Dialect = report.Dialect{APIVersion: "example.com/v1", RunPolicy: "spec", Lacks: []string{"suspend"}}
	for i, req := range testCatalogue() {
		result := report.Result{ID: req.ID, Level: req.Level, Profile: req.Profile, Outcome: report.Passed, Message: "see /home/me/out"}
		if letters[i] != 'p' {
			result.Outcome, result.Failure = report.Failed, &report.Failure{Precondition: letters[i] != 'f'}
		}
		if letters[i] == 'b' {
			result.Outcome, result.BlockedBy = report.Blocked, "mended"
		}
		r.Results = append(r.Results, result)
	}
	dir := t.TempDir()
	if err := publish.Finish(r, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPagesFollowFromRuns(t *testing.T) {
	root := t.TempDir()
	if err := write(filepath.Join(root, "README.md"), "top\n<!-- track-record:begin -->\nstale\n<!-- track-record:end -->\nbottom\n"); err != nil {
		t.Fatal(err)
	}
	for _, run := range [][3]string{
		{"kubeflow-v1.10", "kubeflow-v1.10.0", "pfpp"}, {"kubeflow-v1.9", "kubeflow-v1.9.0", "fpup"}, {"fork", "fork-abcdef0", "fpbp"}, {"tfjoblab", "tfjoblab", "pppp"},
	} {
		if err := addRecord(root, saveRun(t, run[0], run[2], false), run[1], "abcdef0"); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		if err := generate(root, testCatalogue()); err != nil {
			t.Fatal(err)
		}
	}
	for file, c := range map[string]struct{ has, lacks []string }{
		"README.md": {
			[]string{"top\n<!-- track-record:begin -->\nOf the 4 requirements, **2** fail on at least one real build. Kubeflow fails **1** of", "|\n<!-- track-record:end -->\nbottom\n"},
			[]string{"stale"},
		},
		"docs/track-record.md": {
			[]string{
				"| kubeflow-v1.9.0 | 1.34.3 | denied | no | 0 of 0 | 2 | 2 | 0 | 0 | 0 | 0 | 0 |", "| fork-abcdef0 | 1.34.3 | denied | no | 0 of 0 | 2 | 1 | 0 | 0 | 1 | 0 | 0 |",
				"| fork-abcdef0 | `abcdef0` | `example.com/v1` | spec | suspend |", "| v1.9.0 | v1.10.0 | fork-abcdef0 | tfjoblab |",
				"#mended) | core | **fail** | pass | **fail** | pass |", "#blocked) | core | (fail) | pass | blocked |",
			},
			[]string{"#fine"},
		},
		"docs/requirements.md":                       {[]string{"## Life", `<a id="fine"></a>`, "| a \\| b | \\<job\\> hangs in `a_b` now |", "issues/774)"}, nil},
		"fixtures/track-record/kubeflow-v1.9.0.json": {[]string{`"version": 1`, `"mended": "failed"`}, []string{"/home/me"}},
	} {
		text := read(t, root, file)
		for _, want := range c.has {
			if strings.Count(text, want) == 0 {
				t.Errorf("%s lacks %q:\n%s", file, want, text)
			}
		}
		for _, unwanted := range c.lacks {
			if strings.Contains(text, unwanted) {
				t.Errorf("%s has %q", file, unwanted)
			}
		}
	}
}

func TestRunsThatAreNotRecorded(t *testing.T) {
	for want, c := range map[string]struct {
		release string
		partial bool
	}{
		"partial run":         {"fork-v1.9.0", true},
		"not of fork-v1.90.0": {"fork-v1.90.0", false},
		"has a name like":     {"../fork-v1.9", false},
	} {
		if err := addRecord(t.TempDir(), saveRun(t, "fork-v1.9", "pppp", c.partial), c.release, "abcdef0"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
