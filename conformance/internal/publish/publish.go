// Package publish turns a run's results into its report, and writes that in every format.
package publish

import (
	"cmp"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Begin starts the report of a run. The caller fills in how the run is made, and the results.
func Begin(suiteVersion string) *report.Report {
	return &report.Report{
		SchemaVersion: report.SchemaVersion, SuiteVersion: suiteVersion, Catalogue: rundir.Fingerprint(requirement.All()),
		Started: time.Now(), Results: []report.Result{},
	}
}

// Result starts the result of a requirement. One that the catalogue lacks is external.
func Result(r requirement.Requirement, outcome report.Outcome, message string) report.Result {
	_, err := requirement.Find(r.ID)
	return report.Result{
		ID: r.ID, Level: r.Level, Profile: cmp.Or(r.Profile, requirement.Base), Outcome: outcome, Message: message, External: err != nil,
		Rule: r.Rule, Harm: r.Harm, Impact: r.Impact, Inherent: r.Inherent, Workaround: r.Workaround, Sources: r.Sources,
	}
}

// Dialect returns what a report says of a dialect.
func Dialect(d dialect.Dialect) report.Dialect {
	return report.Dialect{APIVersion: d.APIVersion(), RunPolicy: d.RunPolicy(), Lacks: d.Lacks()}
}

// Finish settles causes and verdicts, stores the report in dir beside the evidence, and seals both.
func Finish(r *report.Report, dir string) error {
	r.Finished = time.Now()
	settleCauses(r.Results)
	r.Invariants, r.ModelRules = []string{}, nil
	for i := range r.Results {
		result := &r.Results[i]
		if f := result.Failure; f != nil && f.Job == "" {
			f.Job = submittedJob(dir, *f)
		}
		if known, err := requirement.Find(result.ID); err == nil && result.Outcome == report.Failed {
			result.PassesIn = trackrecord.Shipped().FirstToPass(known)
		}
		switch {
		case result.Outcome != report.Passed && result.Outcome != report.Failed:
		case judge.IsAboutChildren(result.ID), judge.IsModelled(result.ID) && r.Cluster != report.ExistingCluster:
			r.ModelRules = append(r.ModelRules, result.ID)
		case judge.IsInvariant(result.ID):
			r.Invariants = append(r.Invariants, result.ID)
		}
	}
	deriveVerdicts(r)
	return write(r, dir)
}

func deriveVerdicts(r *report.Report) {
	r.Profiles = nil
	for _, name := range requirement.Profiles {
		r.Profiles = append(r.Profiles, report.Profile{Name: name, Verdict: r.VerdictOn(name)})
	}
	r.Certified = r.VerdictOn(requirement.Base) == report.Certified
	r.Hardened, r.Recommended = r.Certified && len(r.AgainstHardening()) == 0, new(r.Score())
}
