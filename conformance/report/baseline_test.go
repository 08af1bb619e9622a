package report

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestABaselineOfVersion1StillOpens(t *testing.T) {
	got, err := ReadBaseline("testdata/baseline-v1.yaml", nil)
	if want := []string{"podgroup-churn-after-finish", "suspend-with-ttl"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestTheFormsOfABaseline(t *testing.T) {
	one := []string{"suspend-with-ttl"}
	for text, want := range map[string][]string{
		"version: 1\nfailures: []": nil,
		"version: 1\nfailures:\n":  nil,
		"\ufeffversion: 1\r\nfailures: [suspend-with-ttl, suspend-with-ttl]\r\n": one,
		`{"version": 1, "failures": ["suspend-with-ttl"]}`:                       one,
		`{"schemaVersion": 1, "later": true, "started": "yesterday", "results": [{"id": "suspend-with-ttl", "outcome": "failed"},
		  {"id": "ps-outlives-job", "outcome": "error"}, {"id": "from-a-later-release", "outcome": "passed"}]}`: one,
		`{"schemaVersion": 1, "results": [{"id": "ps-outlives-job", "outcome": "blocked", "blockedBy": "suspend-with-ttl"}]}`: one,
		`{"schemaVersion": 1, "results": [{"id": "my-own", "outcome": "failed", "external": true}]}`:                          {"my-own"},
	} {
		if got, err := ReadBaseline("-", strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestMistakesInABaseline(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\nfailures:\n- ps-outlives-job\n- suspend-with-tll": `:4: no requirement is called "suspend-with-tll"; the nearest is "suspend-with-ttl"`,
		"version: 1\nfailures:\n-\n":                                   ":3: this entry has no ID",
		"version: 1\nfailure: []":                                      `:2: unknown key "failure" in the document; did you mean "failures"?`,
		"failures: []":                                                 "`version: 1`",
		"known: []\nversion: 2":                                        ":2: this tfjoblab reads baselines with `version: 1`",
		"- suspend-with-ttl":                                           "a list of IDs under `failures:`",
		"":                                                             "holds no YAML or JSON",
		`{"schemaVersion": 2}`:                                         "schemaVersion",
		`{"schemaVersion": 1, "results": 3}`:                           "not a report",
		`{"schemaVersion": 1, "results": [{"outcome": "FAILED"}]}`:                           `the outcome "FAILED"`,
		"{\"schemaVersion\": 1, \"results\": [\n{\"id\": \"ps\", \"outcome\": \"failed\"}]}": `:2: no requirement is called "ps"`,
	} {
		if _, err := ReadBaseline("-", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheExamplesInTheDocsOpen(t *testing.T) {
	for _, page := range []string{"certify.md"} {
		data, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		example := regexp.MustCompile("(?s)version: 1\nfailures:[^`]*").Find(data)
		if ids, err := ReadBaseline("-", bytes.NewReader(example)); err != nil || len(ids) == 0 {
			t.Errorf("%s: %v, %v", page, ids, err)
		}
	}
}
