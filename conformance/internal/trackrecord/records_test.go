package trackrecord

import (
	"slices"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestTheFirstToPassComesAfterTheLastToFail(t *testing.T) {
	releases := []string{"kubeflow-v1.0.0", "kubeflow-v1.1.0", "kubeflow-v1.2.0", "fork-v1.0.0", Ours}
	outcomes := map[rune]report.Outcome{'p': report.Passed, 'f': report.Failed, 'u': report.Unsupported, 'b': report.Blocked}
	for letters, want := range map[string]string{"pppfp": releases[0], "pfpfp": releases[2], "upbfp": releases[1], "ppfpp": Ours, "fffpf": ""} {
		var records Records
		for i, letter := range letters {
			records = append(records, Record{Release: releases[i], Results: map[string]report.Outcome{"a": outcomes[letter]}})
		}
		if got := records.FirstToPass(requirement.Requirement{ID: "a"}); got != want {
			t.Errorf("%s: got %q, want %q", letters, got, want)
		}
	}
}

func TestTheShippedRecordsKnowTodaysIDs(t *testing.T) {
	for _, record := range Shipped() {
		for id := range record.Results {
			if _, err := requirement.Find(id); err != nil {
				t.Errorf("%s: %v", record.Release, err)
			}
		}
	}
	if got := Shipped().Of("kubeflow-v1.8").Names(); !slices.Equal(got, []string{"kubeflow-v1.8.0", "kubeflow-v1.8.1"}) {
		t.Errorf("the preset kubeflow-v1.8 has %v", got)
	}
	if req, _ := requirement.Find("suspend-with-ttl"); Shipped().FirstToPass(req) != "kubeflow-v1.8.1" {
		t.Errorf("suspend-with-ttl first passes in %s", Shipped().FirstToPass(req))
	}
}

func TestARecordScoresAsItsRunDid(t *testing.T) {
	run := &report.Report{Target: report.Target{Name: "kubeflow-v1.9"}}
	for _, req := range requirement.All() {
		pruned := report.Result{ID: req.ID, Level: req.Level, Outcome: report.Unsupported, Dropped: []string{"spec.x"}}
		run.Results = append(run.Results, pruned)
	}
	record, err := New(run, "kubeflow-v1.9.4", "")
	if got, want := record.Report().Score(), run.Score(); err != nil || got != want || want.Of == 0 {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestAForkMayBeNamedLikeARelease(t *testing.T) {
	if record := (Record{Release: "kubeflow-volcano-abc1234"}); !record.IsFork() {
		t.Errorf("%s is taken for one of Kubeflow's releases", record.Release)
	}
}
