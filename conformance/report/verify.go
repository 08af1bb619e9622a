package report

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// preflight holds the history of the check that the operator acts at all, which belongs to no requirement.
const preflight = rundir.Specs + "/preflight/"

// Verification is what [Verify] found. The run holds if there are no Problems.
type Verification struct {
	// Report is nil if its file has been damaged.
	Report   *Report
	Problems []string
	// Unasked lists the requirements of today's catalogue that a whole run has no result for.
	Unasked []string
	// Files, Histories and Invariants count what was checked.
	Files, Histories, Invariants int
	// ModelRules counts the rules of the contract that were checked.
	ModelRules int
}

// Verify checks the run in a folder against itself, by the rules that its suite had: its files against their digests, its
// verdicts and its attestation against its results, and its histories against its invariants. It needs no cluster.
// The error is for a path that holds no run that this release can read.
func Verify(dir string) (Verification, error) { return verify(dir, requirement.All()) }

func verify(where string, catalogue []requirement.Requirement) (Verification, error) {
	dir := filepath.Dir(rundir.Locate(where))
	files, err := rundir.Measure(dir)
	if err != nil {
		return Verification{}, err
	}
	f := Verification{Files: len(files)}
	f.checkDigests(dir, files)

	if f.Report, err = Read(where); err != nil {
		// A report that was sealed and is now broken is a run that does not hold, not a wrong path.
		if sealed, _ := rundir.Sealed(dir); sealed[rundir.Report] != "" && sealed[rundir.Report] != files[rundir.Report] {
			return f, nil
		}
		return Verification{}, err
	}
	if filepath.Base(rundir.Locate(where)) != rundir.Report {
		return Verification{}, fmt.Errorf("%s is not a run's %s; name the folder that `tfjoblab certify --out` wrote", where, rundir.Report)
	}
	f.checkResults()
	f.checkVerdicts()
	f.checkWhole(catalogue)
	f.checkAttestation(dir, files)
	if f.checkHistories(dir, files) {
		f.checkInvariants(dir, f.Report.invariants(catalogue))
		f.checkCitedFailures(dir, files, catalogue)
	}
	return f, nil
}

func (f *Verification) problem(format string, args ...any) {
	f.Problems = append(f.Problems, fmt.Sprintf(format, args...))
}

func (f *Verification) checkDigests(dir string, files rundir.Digests) {
	sealed, err := rundir.Sealed(dir)
	if errors.Is(err, fs.ErrNotExist) {
		f.problem("%s is missing, so edits cannot be ruled out", rundir.Sums)
		return
	}
	if err != nil {
		f.problem("%v", err)
		return
	}
	for _, file := range slices.Sorted(maps.Keys(sealed)) {
		if files[file] == "" {
			f.problem("%s is missing", file)
		} else if files[file] != sealed[file] {
			f.problem("%s has changed since the run", file)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		// File managers leave hidden files wherever they look.
		if sealed[file] == "" && !strings.HasPrefix(path.Base(file), ".") {
			f.problem("%s was not written by the run", file)
		}
	}
}

func (f *Verification) checkResults() {
	seen := map[string]bool{}
	for _, result := range f.Report.Results {
		claimed := result.External || result.Profile == requirement.Base || slices.Contains(f.Report.Target.Features, result.Profile)
		switch {
		case seen[result.ID]:
			f.problem("%s has two results", result.ID)
		case !slices.Contains(outcomes, result.Outcome):
			f.problem("%s has the outcome %q, which does not exist", result.ID, result.Outcome)
		case result.Failure != nil && result.Outcome != Failed && result.Outcome != Blocked:
			f.problem("%s is listed as %s, but records a violation", result.ID, result.Outcome)
		case result.Outcome == Blocked && !f.mayHaveFailed(result.BlockedBy):
			f.problem("%s is listed as blocked by %q, which did not fail", result.ID, result.BlockedBy)
		case result.Outcome == Passed && len(result.Histories) == 0:
			f.problem("%s is listed as passed, but has no history", result.ID)
		case !claimed && len(result.Histories) > 0:
			f.problem("%s was run, but the target does not claim %s", result.ID, result.Profile)
		}
		seen[result.ID] = true
	}
}

// mayHaveFailed holds for a cause that failed, and for one that the run left out or has no verdict on.
func (f *Verification) mayHaveFailed(id string) bool {
	cause, _ := f.Report.Result(id)
	return id != "" && cause.Outcome != Passed && cause.Outcome != Unsupported
}

// checkVerdicts asks only for the profiles that the run knew of, since later releases add more.
func (f *Verification) checkVerdicts() {
	saved := f.Report
	if saved.Error != "" && !saved.Partial {
		f.problem("the run ended early, but is not marked partial")
	}
	for _, profile := range saved.Profiles {
		if verdict := saved.VerdictOn(profile.Name); verdict != profile.Verdict {
			f.problem("the %s profile is listed as %s, but the results make it %s", profile.Name, profile.Verdict, verdict)
		}
	}
	for _, name := range slices.Concat([]requirement.Profile{requirement.Base}, saved.Target.Features) {
		if !slices.ContainsFunc(saved.Profiles, func(p Profile) bool { return p.Name == name }) {
			f.problem("the %s profile has no verdict", name)
		}
	}
	if verdict := saved.VerdictOn(requirement.Base); saved.Certified != (verdict == Certified) {
		f.problem("the report says certified: %t, but the results make core %s", saved.Certified, verdict)
	}
	if saved.Recommended != nil && *saved.Recommended != saved.Score() {
		f.problem("the report counts %s recommended requirements as passed, but the results have %s", saved.Recommended, saved.Score())
	}
	if hardened := saved.Certified && saved.Recommended != nil && len(saved.AgainstHardening()) == 0; saved.Hardened != hardened {
		f.problem("the report says hardened: %t, but the results make that %t", saved.Hardened, hardened)
	}
}

func (f *Verification) checkWhole(catalogue []requirement.Requirement) {
	saved := f.Report
	if saved.Partial {
		return
	}
	var had []requirement.Requirement
	for _, result := range saved.Results {
		if !result.External {
			had = append(had, requirement.Requirement{ID: result.ID, Level: result.Level, Profile: result.Profile})
		}
	}
	var absent []string
	for _, r := range catalogue {
		if _, found := saved.Result(r.ID); !found {
			absent = append(absent, r.ID)
		}
	}
	switch {
	case rundir.Fingerprint(had) == saved.Catalogue:
		f.Unasked = absent
	case rundir.Fingerprint(catalogue) == saved.Catalogue && len(absent) > 0:
		f.problem("the run claims to be whole, but has no result for %s", strings.Join(absent, ", "))
	default:
		f.problem("the run claims to be whole, but its results are not those of its catalogue: " +
			"one was removed or added, or its level or profile was changed")
	}
}

// checkHistories reports whether every history lies within the run's folder, and so may be read.
func (f *Verification) checkHistories(dir string, files rundir.Digests) bool {
	local, cited := true, map[string]bool{}
	for _, result := range f.Report.Results {
		for _, file := range result.Histories {
			cited[file] = true
			if files[file] == "" {
				f.problem("%s cites %s, which is not among the run's evidence", result.ID, file)
				local = false
				continue
			}
			f.Histories++
			// A spec that the harness lost may have left a broken history.
			if result.Outcome == Error || result.Outcome == Skipped {
				continue
			}
			if h, err := history.Read(filepath.Join(dir, file)); err != nil {
				f.problem("%v", err)
			} else if owner := h[0].Begin.Requirement; owner != result.ID {
				f.problem("%s cites %s, which is a history of %s", result.ID, file, owner)
			} else if end := h[len(h)-1].End; end != nil && end.Failed && result.Outcome != Failed && result.Outcome != Blocked {
				f.problem("%s is listed as %s, but %s shows that its spec failed", result.ID, result.Outcome, file)
			}
		}
	}
	// Only a run that broke off can have begun a spec and kept no result of it.
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if path.Base(file) == history.FileName && !cited[file] && !strings.HasPrefix(file, preflight) && f.Report.Error == "" {
			f.problem("no result accounts for %s", file)
		}
	}
	return local
}

// earlyInvariants are those of the reports that list none.
var earlyInvariants = []string{
	"counts-match-pods", "foreign-objects-untouched", "lifecycle-condition-last", "nothing-created-after-verdict",
	"nothing-created-while-deleting", "nothing-created-while-suspended", "one-live-pod-per-replica", "operator-never-crashes",
	"quiet-once-settled", "single-verdict", "verdict-never-revoked",
}

// invariants returns the IDs that are listed as passed, and that the run's suite held against every history.
func (r *Report) invariants(today []requirement.Requirement) []string {
	had := r.Invariants
	if had == nil {
		had = earlyInvariants
	}
	isToday := r.Catalogue == rundir.Fingerprint(today)
	var ids []string
	for _, result := range r.Results {
		if result.Outcome == Passed && judge.Is(result.ID) && (isToday || slices.Contains(slices.Concat(had, r.ModelRules), result.ID)) {
			ids = append(ids, result.ID)
		}
	}
	return ids
}

func (f *Verification) checkInvariants(dir string, ids []string) {
	f.Invariants = len(slices.DeleteFunc(slices.Clone(ids), judge.IsModelled))
	f.ModelRules = len(ids) - f.Invariants
	for _, source := range f.Report.Results {
		for _, file := range source.Histories {
			// What an external spec does to the operator must not bear on a certificate, and neither must what an earlier build did.
			if source.External || source.Profile == requirement.Upgrade || source.Outcome == Skipped || len(ids) == 0 {
				break
			}
			h, err := history.Read(filepath.Join(dir, file))
			if err != nil {
				f.problem("%s is listed as passed, but cannot be checked: %v", ids[0], err)
				continue
			}
			evidence := judge.Weigh(h)
			ids = slices.DeleteFunc(ids, func(id string) bool {
				violation, err := evidence.Check(id)
				if violation != nil {
					f.problem("%s is listed as passed, but %s breaks it: %s", id, file, violation.Seen)
				} else if err != nil {
					f.problem("%s is listed as passed, but cannot be checked against %s: %v", id, file, err)
				}
				return violation != nil || err != nil
			})
		}
	}
}

// checkCitedFailures derives each failure that the judge found in another requirement's history. An earlier judge may have differed.
func (f *Verification) checkCitedFailures(dir string, files rundir.Digests, today []requirement.Requirement) {
	if f.Report.Catalogue != rundir.Fingerprint(today) {
		return
	}
	for _, result := range f.Report.Results {
		file := ptr.Deref(result.Failure, Failure{}).History
		if !judge.Is(result.ID) || file == "" || slices.Contains(result.Histories, file) {
			continue
		}
		var breach *history.Breach
		if files[file] == "" {
			f.problem("%s cites %s, which is not among the run's evidence", result.ID, file)
			continue
		}
		if h, err := history.Read(filepath.Join(dir, file)); err == nil {
			breach, _ = judge.Weigh(h).Check(result.ID)
		}
		if breach == nil {
			f.problem("%s is listed as failed, but %s does not break it", result.ID, file)
		}
	}
}
