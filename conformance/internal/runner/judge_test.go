package runner

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

func save(t *testing.T, path string, h history.History) {
	var lines bytes.Buffer
	for _, record := range h {
		if err := json.NewEncoder(&lines).Encode(record); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(path, lines.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestJudgeHistories(t *testing.T) {
	dir := t.TempDir()
	begin, end := history.Record{Begin: &history.Begin{Version: history.Version, Namespace: "ns"}}, history.Record{End: &history.End{}}
	job := func(conditions ...history.Condition) history.Record {
		state := &history.JobState{Status: history.JobStatus{Conditions: conditions}}
		return history.Record{Time: time.Unix(2, 0), Object: &history.Object{Kind: history.TFJob, Name: "train", Job: state}}
	}
	write := history.Record{Time: time.Unix(1, 0), Request: &history.Request{Verb: "update", Resource: "tfjobs", Namespace: "ns", Name: "train", Code: 200}}
	bad := history.History{begin, job(), write, job(history.Condition{Type: history.Succeeded, Status: "True"}, history.Condition{Type: history.Failed, Status: "True"}), end}
	for name, h := range map[string]history.History{
		"clean": {begin, job(), end}, "bad": bad, "own-bad": bad, "cut": {begin, job()},
		"gaps":  {begin, {End: &history.End{Gaps: []string{"TFJob"}}}},
		"blind": {{Begin: &history.Begin{Version: history.Version, NoRequests: true}}, end},
	} {
		save(t, filepath.Join(dir, name), h)
	}

	for title, c := range map[string]struct {
		own, other         []string
		ownWas, otherWas   report.Outcome
		want               report.Outcome
		wantFailureHistory string
	}{
		"all clean":               {[]string{"clean"}, []string{"clean"}, report.Passed, report.Passed, report.Passed, ""},
		"in another spec":         {[]string{"clean"}, []string{"clean", "bad"}, report.Passed, report.Failed, report.Failed, "bad"},
		"its own comes first":     {[]string{"own-bad"}, []string{"bad"}, report.Passed, report.Passed, report.Failed, "own-bad"},
		"a gap":                   {[]string{"clean"}, []string{"gaps"}, report.Passed, report.Passed, report.Error, ""},
		"no log of requests":      {[]string{"clean"}, []string{"blind"}, report.Passed, report.Passed, report.Skipped, ""},
		"cut short":               {[]string{"clean"}, []string{"cut"}, report.Passed, report.Error, report.Error, ""},
		"missing":                 {[]string{"clean"}, []string{"absent"}, report.Passed, report.Passed, report.Error, ""},
		"a gap, then a violation": {[]string{"clean"}, []string{"gaps", "bad"}, report.Passed, report.Passed, report.Failed, "bad"},
		"an interrupted spec":     {[]string{"clean"}, []string{"cut"}, report.Passed, report.Skipped, report.Passed, ""},
		"not claimed":             {nil, []string{"bad"}, report.Unsupported, report.Passed, report.Unsupported, ""},
	} {
		t.Run(title, func(t *testing.T) {
			results := []report.Result{
				{ID: "other", Outcome: c.otherWas, Histories: c.other},
				{ID: "single-verdict", Outcome: c.ownWas, Histories: c.own},
			}
			judgeHistories(results, dir)
			got, where := results[1], ""
			if got.Failure != nil {
				where = got.Failure.History
			}
			if got.Outcome != c.want || where != c.wantFailureHistory || results[0].Outcome != c.otherWas {
				t.Errorf("got %s in %q and left the other %s; want %s in %q", got.Outcome, where, results[0].Outcome, c.want, c.wantFailureHistory)
			}
		})
	}
}
