package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// choose returns the specs in focus and in the profiles, the catalogue's first. An empty list does not narrow.
func choose(options Options) ([]specs.Spec, error) {
	all := specs.All()
	for _, spec := range options.Extra {
		r := &spec.Requirement
		r.Profile = cmp.Or(r.Profile, requirement.Base)
		if err := r.Validate(); err != nil {
			return nil, err
		} else if has(all, requirement.Current(r.ID)) {
			return nil, fmt.Errorf("there is a requirement %q already; an extra spec needs an ID of its own", r.ID)
		} else if spec.Body == nil {
			return nil, fmt.Errorf("the spec of %q has no Body", r.ID)
		}
		all = append(all, spec)
	}
	var focus []string
	for _, id := range options.Focus {
		if _, err := requirement.Find(id); err != nil && !has(options.Extra, id) {
			return nil, err
		}
		focus = append(focus, requirement.Current(id))
	}
	var profiles []requirement.Profile
	for _, name := range options.Profiles {
		profile, err := requirement.ParseProfile(name)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, profile)
	}
	all = slices.DeleteFunc(all, func(spec specs.Spec) bool {
		covers := func(p requirement.Profile) bool { return p.Covers(spec.Requirement.Profile) }
		return len(focus) > 0 && !slices.Contains(focus, spec.Requirement.ID) || len(profiles) > 0 && !slices.ContainsFunc(profiles, covers)
	})
	if len(all) == 0 {
		return nil, errors.New("no requirement is both in --focus and in --profile")
	}
	return all, nil
}

// FailedIn returns the specs that show the failures of an earlier run again, and those that it could not judge.
func FailedIn(path string) (ids []string, err error) {
	earlier, err := report.Read(path)
	if err != nil {
		return nil, err
	}
	for _, result := range earlier.Results {
		if slices.Contains([]report.Outcome{report.Failed, report.Blocked, report.Error}, result.Outcome) {
			ids = append(ids, publish.Focus(earlier, result)...)
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { _, unknown := requirement.Find(id); return unknown != nil })
	if len(ids) == 0 && earlier.ExitCode() != 0 {
		return nil, fmt.Errorf("the run in %s failed, but in no requirement of the catalogue, so repeat it whole", path)
	}
	return ids, nil
}

func has(all []specs.Spec, id string) bool {
	return slices.ContainsFunc(all, func(spec specs.Spec) bool { return spec.Requirement.ID == id })
}

// unplayable settles a requirement that needs no run.
func unplayable(spec specs.Spec, t target.Target) (_ report.Result, settled bool) {
	r := spec.Requirement
	if unclaimed := r.Unclaimed(t.Features); slices.Contains(unclaimed, requirement.Upgrade) {
		return publish.Result(r, report.Unsupported, "it needs an earlier build, from --upgrade-from"), true
	} else if len(unclaimed) > 0 {
		return publish.Result(r, report.Unsupported, fmt.Sprintf("%s does not claim %v", t.Name, unclaimed)), true
	}
	return report.Result{}, false
}

func nothingCanRun(first report.Result) error {
	return fmt.Errorf("nothing that was chosen can run; for %s, %s", first.ID, first.Message)
}
