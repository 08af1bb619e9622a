package report

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const baselineVersion = 1

type baselineFile struct {
	Version  int      `json:"version"`
	Failures []string `json:"failures"`
}

// ReadBaseline returns the known failures, for [Report.Baseline]: the IDs that a baseline file lists, or the causes in an
// earlier report or its folder. They are sorted, and spelt as today's catalogue has them. A path of "-" is stdin.
// An ID that is neither in the catalogue nor among external is an error.
func ReadBaseline(path string, stdin io.Reader, external ...string) ([]string, error) {
	documents, err := input.Read(rundir.Locate(path), stdin)
	if err != nil {
		return nil, err
	}
	document, err := input.One(documents)
	if err != nil {
		return nil, err
	}
	var keys map[string]json.RawMessage
	if json.Unmarshal(document.JSON(), &keys) != nil {
		return nil, document.Errorf(nil,
			"a baseline is a report.json, or has `version: %d` and a list of IDs under `failures:`", baselineVersion)
	}
	var places [][]string
	if keys["schemaVersion"] != nil {
		var named []string
		places, named, err = inReport(document)
		external = slices.Concat(external, named)
	} else {
		places, err = inList(document)
	}
	if err != nil {
		return nil, err
	}

	var ids []string
	for _, place := range places {
		id := document.Text(place...)
		if id == "" {
			return nil, document.Errorf(place, "this entry has no ID")
		}
		if _, err := requirement.Find(id); err != nil && !slices.Contains(external, id) {
			return nil, document.Errorf(place, "%w", err)
		}
		ids = append(ids, requirement.Current(id))
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// inList returns where in a baseline file the IDs are.
func inList(document input.Document) ([][]string, error) {
	var f baselineFile
	err := document.Decode(&f)
	// A later format may have other keys, and then its version is the news.
	_ = json.Unmarshal(document.JSON(), &f)
	if f.Version != baselineVersion && (err == nil || f.Version > baselineVersion) {
		return nil, document.Errorf([]string{"version"}, "this tfjoblab reads baselines with `version: %d`", baselineVersion)
	}
	if err != nil {
		return nil, err
	}
	var places [][]string
	for i := range f.Failures {
		places = append(places, []string{"failures", strconv.Itoa(i)})
	}
	return places, nil
}

// inReport returns where in a report the IDs of the causes are, and which of its IDs are external.
func inReport(document input.Document) (places [][]string, external []string, err error) {
	var r struct {
		SchemaVersion int `json:"schemaVersion"`
		Results       []struct {
			Outcome  Outcome `json:"outcome"`
			External bool    `json:"external"`
		} `json:"results"`
	}
	err = json.Unmarshal(document.JSON(), &r)
	if r.SchemaVersion != SchemaVersion {
		return nil, nil, document.Errorf([]string{"schemaVersion"},
			"this tfjoblab reads reports with the number %d as schemaVersion", SchemaVersion)
	}
	if err != nil {
		return nil, nil, document.Errorf(nil, "this is not a report: %w", err)
	}
	for i, result := range r.Results {
		at := func(key string) []string { return []string{"results", strconv.Itoa(i), key} }
		switch {
		case !slices.Contains(outcomes, result.Outcome):
			return nil, nil, document.Errorf(at("outcome"), "the outcome %q is not one of %v", result.Outcome, outcomes)
		case result.Outcome == Failed:
			places = append(places, at("id"))
		case result.Outcome == Blocked:
			places = append(places, at("blockedBy"))
		}
		if result.External {
			external = append(external, document.Text(at("id")...))
		}
	}
	return places, external, nil
}
