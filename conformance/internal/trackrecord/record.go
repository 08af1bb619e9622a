// Package trackrecord holds the outcomes of whole runs against real builds.
package trackrecord

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const (
	// Version is the format of a record's file.
	Version = 1
	// Ours names the record of tfjoblab's own operator.
	Ours = "tfjoblab"

	kubeflow = "kubeflow-"
)

// Record is what the repository keeps of one whole run: no text, and so no paths.
type Record struct {
	Version int    `json:"version"`
	Release string `json:"release"`
	// Target is the preset that ran it.
	Target            string         `json:"target"`
	Commit            string         `json:"commit,omitempty"`
	Dialect           report.Dialect `json:"dialect,omitzero"`
	KubernetesVersion string         `json:"kubernetesVersion"`
	SuiteVersion      string         `json:"suiteVersion"`
	Core              report.Verdict `json:"core"`
	// Results has the IDs that the run's suite had. Outcome knows today's.
	Results map[string]report.Outcome `json:"results"`
	// Preconditions lists the failures that came before the rule itself was put to the test.
	Preconditions []string `json:"preconditions,omitempty"`
	// BlockedBy has the cause of each blocked result.
	BlockedBy map[string]string `json:"blockedBy,omitempty"`
	// Dropped has the pruned fields behind each unsupported result that has any.
	Dropped map[string][]string `json:"dropped,omitempty"`
	// Hardened is the run's own verdict, which also rests on crashes.
	Hardened bool `json:"hardened,omitempty"`
}

var (
	releaseName     = regexp.MustCompile(`^[a-z][a-z-]*-(v\d+\.\d+\.\d+(-rc\.\d+)?|[0-9a-f]{7,12})$`)
	kubeflowRelease = regexp.MustCompile(`^` + kubeflow + `v\d`)
	commitID        = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
)

// New reduces a run to its record.
func New(r *report.Report, release, commit string) (Record, error) {
	rec := Record{
		Version: Version, Release: release, Target: r.Target.Name, Commit: commit, Dialect: r.Target.Dialect,
		KubernetesVersion: r.KubernetesVersion, SuiteVersion: r.SuiteVersion, Core: r.VerdictOn(requirement.Base),
		Results: map[string]report.Outcome{}, BlockedBy: map[string]string{}, Dropped: map[string][]string{}, Hardened: r.Hardened,
	}
	for _, result := range r.Results {
		if result.External {
			continue
		}
		rec.Results[result.ID] = result.Outcome
		if len(result.Dropped) > 0 {
			rec.Dropped[result.ID] = result.Dropped
		}
		if result.Outcome == report.Blocked {
			rec.BlockedBy[result.ID] = result.BlockedBy
		} else if result.Failure != nil && result.Failure.Precondition {
			rec.Preconditions = append(rec.Preconditions, result.ID)
		}
	}
	slices.Sort(rec.Preconditions)
	switch err := rec.check(); {
	case err != nil:
		return rec, err
	case r.Partial:
		return rec, errors.New("the track record takes whole runs, and this is a partial run")
	case !rec.isOf(rec.Target) && !strings.HasPrefix(release, rec.Target+"-"):
		return rec, fmt.Errorf("this is a run of the target %s, not of %s", rec.Target, release)
	}
	return rec, nil
}

func (r Record) check() error {
	switch {
	case r.Version != Version:
		return fmt.Errorf("its version is %d, not %d", r.Version, Version)
	case r.Release != Ours && !releaseName.MatchString(r.Release):
		return fmt.Errorf("a release is called %s, or has a name like kubeflow-v1.8.0 or kubedl-b93a2b4, and %q does not", Ours, r.Release)
	case r.IsFork() && !commitID.MatchString(r.Commit):
		return fmt.Errorf("%s is a fork, so it needs the commit that was built", r.Release)
	}
	known := []report.Outcome{report.Passed, report.Failed, report.Blocked, report.Unsupported, report.Skipped, report.Error}
	for id, outcome := range r.Results {
		if !slices.Contains(known, outcome) {
			return fmt.Errorf("%s has the outcome %q, which does not exist", id, outcome)
		}
	}
	return nil
}

// isOf reports whether the release is the target, or a patch of the minor version that names it.
func (r Record) isOf(target string) bool {
	return r.Release == target || strings.HasPrefix(r.Release, target+".")
}

// IsKubeflow reports whether the record is of one of Kubeflow's releases.
func (r Record) IsKubeflow() bool { return kubeflowRelease.MatchString(r.Release) }

// IsFork reports whether the record is of a third party's build.
func (r Record) IsFork() bool { return !r.IsKubeflow() && r.Release != Ours }

// Short is the release's name where Kubeflow goes without saying.
func (r Record) Short() string { return strings.TrimPrefix(r.Release, kubeflow) }

// Outcome returns what became of a requirement, or "" if the run did not have it.
// Reached is false for a failure that came before the rule was put to the test.
func (r Record) Outcome(req requirement.Requirement) (outcome report.Outcome, reached bool) {
	other := func(id string) bool { return requirement.Current(id) != req.ID }
	result, _ := r.report(slices.DeleteFunc(slices.Collect(maps.Keys(r.Results)), other)).Result(req.ID)
	return result.Outcome, result.Failure == nil
}

// Breaks reports whether the release was seen to break the rule itself.
func (r Record) Breaks(req requirement.Requirement) bool {
	outcome, reached := r.Outcome(req)
	return outcome == report.Failed && reached
}

// Passes reports whether the release was seen to keep the rule.
func (r Record) Passes(req requirement.Requirement) bool {
	outcome, _ := r.Outcome(req)
	return outcome == report.Passed
}

// Report returns as much of the run's report as was kept, which is enough to compare. Levels and harms are today's.
func (r Record) Report() *report.Report {
	kept := r.report(slices.Sorted(maps.Keys(r.Results)))
	var merged []report.Result
	for _, req := range requirement.All() {
		if result, found := kept.Result(req.ID); found {
			result.ID, result.Level, result.Profile, result.Impact = req.ID, req.Level, req.Profile, req.Impact
			merged = append(merged, result)
		}
	}
	kept.Results = merged
	kept.Hardened = r.Hardened && len(kept.AgainstHardening()) == 0
	return kept
}

func (r Record) report(ids []string) *report.Report {
	kept := &report.Report{
		Target: report.Target{Name: r.Release, Dialect: r.Dialect}, KubernetesVersion: r.KubernetesVersion, SuiteVersion: r.SuiteVersion,
		Certified: r.Core == report.Certified, Profiles: []report.Profile{{Name: requirement.Base, Verdict: r.Core}},
	}
	for _, id := range ids {
		result := report.Result{ID: id, Outcome: r.Results[id], BlockedBy: r.BlockedBy[id], Dropped: r.Dropped[id]}
		if slices.Contains(r.Preconditions, id) {
			result.Failure = &report.Failure{Precondition: true}
		}
		if result.Outcome != "" {
			kept.Results = append(kept.Results, result)
		}
	}
	return kept
}
