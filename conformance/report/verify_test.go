package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const neverCrashes = "operator-never-crashes"

var small = []requirement.Requirement{
	{ID: "kept", Level: requirement.Core, Profile: requirement.Base},
	{ID: "broken", Level: requirement.Core, Profile: requirement.Base},
	{ID: neverCrashes, Level: requirement.Core, Profile: requirement.Base},
	{ID: "unclaimed", Level: requirement.Feature, Profile: requirement.Suspend},
}

// saved is a whole run of small, in which one requirement failed.
type saved struct {
	*Report
	t   *testing.T
	dir string
}

func save(t *testing.T) saved {
	s := saved{t: t, dir: t.TempDir(), Report: &Report{SchemaVersion: SchemaVersion, Catalogue: rundir.Fingerprint(small)}}
	for i, outcome := range []Outcome{Passed, Failed, Passed, Unsupported} {
		result := Result{ID: small[i].ID, Level: small[i].Level, Profile: small[i].Profile, Outcome: outcome}
		if outcome != Unsupported {
			result.Histories = []string{s.record(result.ID)}
		}
		if outcome == Failed {
			result.Failure = &Failure{History: result.Histories[0]}
		}
		s.Results = append(s.Results, result)
	}
	s.record("preflight")
	s.judge()
	s.write()
	return s
}

func (s saved) judge() {
	s.Profiles = []Profile{{requirement.Base, s.VerdictOn(requirement.Base)}}
	s.Certified = s.Profiles[0].Verdict == Certified
}

func (s saved) write() {
	data, err := json.Marshal(s.Report)
	s.must(err)
	s.must(os.WriteFile(s.path(rundir.Report), data, 0o644))
	s.must(rundir.Seal(s.dir))
}

func (s saved) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s saved) path(name string) string { return filepath.Join(s.dir, name) }

func (s saved) record(id string, records ...history.Record) string {
	file := "specs/" + id + "/1/" + history.FileName
	s.must(os.MkdirAll(filepath.Dir(s.path(file)), 0o755))
	recorder, err := record.Create(s.path(file), history.Begin{Requirement: id, TimeScale: 1})
	s.must(err)
	for _, record := range records {
		recorder.Add(record)
	}
	s.must(recorder.Close(history.End{}))
	return file
}

func (s saved) expect(small []requirement.Requirement, problem string) Verification {
	s.t.Helper()
	f, err := verify(s.dir, small)
	s.must(err)
	if got := strings.Join(f.Problems, "\n"); !strings.Contains(got, problem) || problem == "" && got != "" {
		s.t.Errorf("got the problems %q, want %q", got, problem)
	}
	return f
}

func TestAnUntouchedRunHolds(t *testing.T) {
	s := save(t)
	for _, name := range []string{"notes.txt", "specs/.DS_Store"} {
		s.must(os.WriteFile(s.path(name), nil, 0o644))
	}
	if f := s.expect(small, ""); f.Histories != 3 || f.Invariants != 1 || f.Unasked != nil {
		t.Errorf("got %+v", f)
	}
}

func TestEditedFiles(t *testing.T) {
	for problem, edit := range map[string]func(saved) error{
		"report.json has changed":                 func(s saved) error { return os.Truncate(s.path(rundir.Report), 40) },
		"badge.svg was not written":               func(s saved) error { return os.WriteFile(s.path("badge.svg"), []byte("certified"), 0o644) },
		"specs/kept/1/history.jsonl has changed":  func(s saved) error { return os.Truncate(s.path("specs/kept/1/history.jsonl"), 9) },
		"specs/broken/1/history.jsonl is missing": func(s saved) error { return os.RemoveAll(s.path("specs/broken")) },
		"specs/more was not written":              func(s saved) error { return os.WriteFile(s.path("specs/more"), nil, 0o644) },
		"SHA256SUMS is missing":                   func(s saved) error { return os.Remove(s.path(rundir.Sums)) },
		"SHA256SUMS:1 is not":                     func(s saved) error { return os.Truncate(s.path(rundir.Sums), 9) },
	} {
		s := save(t)
		s.must(edit(s))
		s.expect(small, problem)
	}
}

func TestEditsWithFreshDigests(t *testing.T) {
	for problem, edit := range map[string]func(saved){
		"says certified: true":                   func(s saved) { s.Certified = true },
		"core profile is listed as certified":    func(s saved) { s.Profiles[0].Verdict = Certified },
		"core profile has no verdict":            func(s saved) { s.Profiles = s.Profiles[1:] },
		"has no result for broken":               func(s saved) { s.Results = slices.Delete(s.Results, 1, 2); s.judge() },
		"no result accounts for specs/broken":    func(s saved) { s.Results, s.Partial = s.Results[:1], true; s.judge() },
		"level or profile was changed":           func(s saved) { s.Results[1].Level = requirement.Recommended; s.judge() },
		"passed, but records a violation":        func(s saved) { s.Results[1].Outcome = Passed; s.judge() },
		`the outcome "fine"`:                     func(s saved) { s.Results[1].Outcome = "fine"; s.judge() },
		`blocked by "kept", which did not fail`:  func(s saved) { s.Results[1].Outcome, s.Results[1].BlockedBy = Blocked, "kept"; s.judge() },
		"kept has two results":                   func(s saved) { s.Results = append(s.Results, s.Results[0]) },
		"passed, but has no history":             func(s saved) { s.Results[3].Outcome = Passed },
		"which is a history of broken":           func(s saved) { s.Results[0].Histories = s.Results[1].Histories },
		"../x, which is not among":               func(s saved) { s.Results[0].Histories = []string{"../x"} },
		"ended early, but is not marked":         func(s saved) { s.Error = "the run was interrupted" },
		"was run, but the target does not claim": func(s saved) { s.Results[3].Histories = []string{s.record("unclaimed")} },
		"shows that its spec failed": func(s saved) {
			s.record("broken", history.Record{End: &history.End{Failed: true}})
			s.Results[1].Outcome, s.Results[1].Failure = Passed, nil
			s.judge()
		},
		"does not break it": func(s saved) {
			s.Results[2].Outcome, s.Results[2].Failure = Failed, &Failure{History: s.Results[0].Histories[0]}
			s.judge()
		},
		neverCrashes + " is listed as passed, but": func(s saved) {
			s.record("kept", history.Record{Request: &history.Request{Verb: "list", Resource: "tfjobs", Code: 200}},
				history.Record{Operator: &history.Operator{Change: history.OperatorCrashed, Detail: "exit status 2"}})
		},
	} {
		s := save(t)
		edit(s)
		s.write()
		s.expect(small, problem)
	}
}

func TestARunOfASmallerCatalogue(t *testing.T) {
	grown := append(slices.Clone(small), requirement.Requirement{ID: "new", Level: requirement.Core, Profile: requirement.Base})
	grown[0].Level = requirement.Recommended
	s := save(t)
	if f := s.expect(grown, ""); !slices.Equal(f.Unasked, []string{"new"}) {
		t.Errorf("unasked: %v", f.Unasked)
	}

	s.Results = s.Results[:3]
	s.write()
	s.expect(grown, "claims to be whole")
}

// The runs in testdata stand for those that users keep, less their logs and pages.
// Never write them again: add one for a new format.
func TestEarlierRunsStillHold(t *testing.T) {
	if f := (saved{t: t, dir: "testdata/v1"}).expect(requirement.All(), ""); f.Histories == 0 || len(f.Unasked) == 0 || f.Report.Count(Failed) == 0 {
		t.Errorf("got %+v", f)
	}
	if f := (saved{t: t, dir: "testdata/677f404"}).expect(requirement.All(), ""); f.Invariants == 0 || f.Report.Count(Failed) == 0 {
		t.Errorf("got %+v", f)
	}
	if f := (saved{t: t, dir: "testdata/c0b1562"}).expect(requirement.All(), ""); f.Histories != 3 || f.Report.Count(Failed) != 1 {
		t.Errorf("got %+v", f)
	}
}

func TestARunIsHeldOnlyToTheInvariantsThatItsSuiteHad(t *testing.T) {
	s, later := save(t), append(slices.Clone(small), requirement.Requirement{ID: "new"})
	s.record("kept", history.Record{Request: &history.Request{Verb: "list", Resource: "tfjobs", Code: 200}},
		history.Record{Operator: &history.Operator{Change: history.OperatorCrashed}})
	s.write()
	s.expect(later, neverCrashes)
	s.Invariants = []string{}
	s.write()
	s.expect(later, "")
	s.expect(small, neverCrashes)
}

func TestAnExternalResultIsOutsideTheCatalogueAndTheInvariants(t *testing.T) {
	s := save(t)
	file := s.record("my-own", history.Record{Request: &history.Request{Verb: "list", Resource: "tfjobs", Code: 200}},
		history.Record{Operator: &history.Operator{Change: history.OperatorCrashed}})
	s.Results = append(s.Results, Result{ID: "my-own", External: true, Outcome: Failed, Histories: []string{file}})
	s.write()
	s.expect(small, "")
}

func TestWhatIsNoRun(t *testing.T) {
	for content, want := range map[string]string{
		"":                                    "does not exist",
		"{}":                                  "no schemaVersion",
		"<html>":                              "is not a report",
		`{"schemaVersion": 2, "results": {}}`: "has schemaVersion 2",
	} {
		s := saved{t: t, dir: t.TempDir()}
		if content != "" {
			s.must(os.WriteFile(s.path(rundir.Report), []byte(content), 0o644))
		}
		if _, err := verify(s.dir, small); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
