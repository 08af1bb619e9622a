// Package report reads the report of a run, verifies it against its evidence, compares it with others and holds it against a baseline.
//
// The types are those of report.json. Later releases may add fields and outcomes.
package report

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// SchemaVersion is the format of report.json.
const SchemaVersion = 1

// Report is one run of the suite against one target.
type Report struct {
	SchemaVersion int    `json:"schemaVersion"`
	SuiteVersion  string `json:"suiteVersion"`
	// Catalogue is a digest of the ID, level and profile of each requirement that the suite had.
	Catalogue string      `json:"catalogue"`
	Cluster   ClusterKind `json:"cluster,omitempty"`
	// Nodes is set on kind.
	Nodes             int    `json:"nodes,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion"`
	Target            Target `json:"target"`
	// UpgradeFrom is the earlier build of the profile upgrade.
	UpgradeFrom *Target   `json:"upgradeFrom,omitempty"`
	Seed        int64     `json:"seed"`
	Thorough    bool      `json:"thorough"`
	TimeScale   float64   `json:"timeScale"`
	Started     time.Time `json:"started"`
	Finished    time.Time `json:"finished"`
	// Command is the whole command that made the run, with each flag as --name=value. A run from a Go test has none.
	Command []string `json:"command"`
	// Partial marks a run that was focused, interrupted or never set up. It is no certificate.
	Partial bool `json:"partial"`
	// Error is why the run as a whole ended early.
	Error     string `json:"error,omitempty"`
	Certified bool   `json:"certified"`
	// Hardened marks a certified build for which [Report.AgainstHardening] has nothing.
	Hardened bool `json:"hardened"`
	// Recommended is nil in early reports.
	Recommended *Score    `json:"recommended,omitempty"`
	Profiles    []Profile `json:"profiles"`
	// Baseline lists the requirements that were known to fail. It bears on the exit code, and on no verdict.
	Baseline []string `json:"baseline,omitempty"`
	// Strict makes a failed recommended requirement bear on the exit code.
	Strict bool `json:"strict,omitempty"`
	// Invariants lists the requirements that the run held against every history. Early reports lack it.
	Invariants []string `json:"invariants"`
	// ModelRules lists the rules of the contract that it held against every history that gives no reason for an exemption.
	ModelRules []string `json:"modelRules,omitempty"`
	Results    []Result `json:"results"`
}

// ClusterKind says where a run took place.
type ClusterKind string

const (
	// LocalCluster is the emulator's. A report that names no kind is from there.
	LocalCluster ClusterKind = "local"
	// KindCluster is one of kind's, on which the run installed the operator.
	KindCluster ClusterKind = "kind"
	// ExistingCluster was named by a kubeconfig, and had the operator installed.
	ExistingCluster ClusterKind = "existing"
)

// Target identifies the build under test.
type Target struct {
	Name string `json:"name"`
	// Digest is that of the binary, or of the image in its registry, or else the ImageID.
	Digest string `json:"digest"`
	// ImageID is the digest of an image's configuration, which is the same wherever the image is kept.
	ImageID string `json:"imageID,omitempty"`
	// CRD is a digest of the spec of the TFJob CRD, and RBAC one of what the manifests allow the operator.
	CRD  string `json:"crd,omitempty"`
	RBAC string `json:"rbac,omitempty"`
	// Args are the operator's, after any entrypoint of the target's, and Modes has those that each feature adds.
	Args  []string                         `json:"args,omitempty"`
	Modes map[requirement.Profile][]string `json:"modes,omitempty"`
	// Env names its variables, and Files has a digest of each file that the target gives it.
	Env      []string              `json:"env,omitempty"`
	Files    map[string]string     `json:"files,omitempty"`
	Features []requirement.Profile `json:"features"`
	// Grants are the permissions that the operator was given beyond its own manifests.
	Grants  []rbacv1.PolicyRule `json:"grants,omitempty"`
	Dialect Dialect             `json:"dialect,omitzero"`
}

// Dialect is how the target's CRD spells a TFJob.
type Dialect struct {
	APIVersion string `json:"apiVersion"`
	// RunPolicy is "spec.runPolicy" or "spec". It is empty if the CRD does not tell, and the policy was sent in both places.
	RunPolicy string `json:"runPolicy,omitempty"`
	// Lacks lists the job-wide fields of Kubeflow's last release that the CRD does not store.
	Lacks []string `json:"lacks,omitempty"`
}

// Verdict is what a run says of a profile.
type Verdict string

const (
	// Certified checked everything in the profile, and found no fault.
	Certified Verdict = "certified"
	// Denied found a fault.
	Denied Verdict = "denied"
	// Incomplete found no fault, but did not check everything.
	Incomplete Verdict = "incomplete"
	// NotClaimed is for a feature that the target does not offer.
	NotClaimed Verdict = "not-claimed"
)

// Profile is the verdict on one profile.
type Profile struct {
	Name    requirement.Profile `json:"name"`
	Verdict Verdict             `json:"verdict"`
}

// Headline is the whole run in a few words, such as "core certified". A partial run has no verdict to show off, good or bad.
func (r *Report) Headline() string {
	verdict := Incomplete
	if i := slices.IndexFunc(r.Profiles, func(p Profile) bool { return p.Name == requirement.Base }); i >= 0 {
		verdict = r.Profiles[i].Verdict
	}
	if r.Partial {
		return "partial run"
	}
	if r.Hardened {
		return "core certified, hardened"
	}
	return "core " + string(verdict)
}

// VerdictOn derives the verdict on one profile from the results.
func (r *Report) VerdictOn(profile requirement.Profile) Verdict {
	if profile != requirement.Base && !slices.Contains(r.Target.Features, profile) {
		return NotClaimed
	}
	passed, open := false, r.Partial
	for _, result := range r.Results {
		if result.External || !profile.Covers(result.Profile) || !result.Level.Denies() {
			continue
		}
		switch result.Outcome {
		case Failed:
			return Denied
		case Passed:
			passed = true
		case Blocked, Skipped, Error:
			open = true
		case Unsupported:
			open = open || len(result.Dropped) > 0
		}
	}
	if open || !passed {
		return Incomplete
	}
	return Certified
}

// Count returns how many results have an outcome.
func (r *Report) Count(outcome Outcome) int {
	return len(slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return result.Outcome != outcome }))
}

// FailsRun reports whether a result makes the exit code 1. It has failed or is blocked,
// its level counts in this run, and the baseline does not list its cause.
func (r *Report) FailsRun(result Result) bool {
	cause := result.ID
	if result.Outcome == Blocked {
		cause = result.BlockedBy
	} else if result.Outcome != Failed {
		return false
	}
	isCause := func(id string) bool { return requirement.Current(id) == requirement.Current(cause) }
	return (r.Strict || result.Level.Denies()) && !slices.ContainsFunc(r.Baseline, isCause)
}

// ExitCode is 2 if the run cannot be trusted, 1 if a result fails it, and otherwise 0.
func (r *Report) ExitCode() int {
	switch {
	case r.Error != "" || r.Count(Error) > 0:
		return 2
	case slices.ContainsFunc(r.Results, r.FailsRun):
		return 1
	}
	return 0
}
