package requirement

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/fixtures"
)

// The catalogue is embedded and tested, so a fault in it is a bug.
var catalogue = sync.OnceValue(func() []Requirement {
	all, err := load(fixtures.FS)
	if err != nil {
		panic(err)
	}
	return all
})

// All returns the catalogue, by area. The caller may reorder or filter the slice.
func All() []Requirement { return slices.Clone(catalogue()) }

// Find returns the requirement that has this ID, or into which it was merged.
// Otherwise the error suggests what may have been meant.
func Find(id string) (Requirement, error) {
	if r, known := byID()[id]; known {
		return r, nil
	}
	return Requirement{}, fmt.Errorf("no requirement is called %q; %s`tfjoblab list` shows them all", id, suggest(catalogue(), id))
}

// Current returns the ID that [Find] gives for one, or that same one if the catalogue does not know it.
func Current(id string) string { return cmp.Or(byID()[id].ID, id) }

// byID holds the requirements under every ID that they have had.
var byID = sync.OnceValue(func() map[string]Requirement {
	all := map[string]Requirement{}
	for _, r := range catalogue() {
		for _, id := range r.ids() {
			all[id] = r
		}
	}
	return all
})

// ParseProfile returns the profile with that name, or an error that lists them.
func ParseProfile(name string) (Profile, error) {
	if !slices.Contains(Profiles, Profile(name)) {
		return "", fmt.Errorf("no profile is called %q; there are %v", name, Profiles)
	}
	return Profile(name), nil
}

func load(fsys fs.FS) ([]Requirement, error) {
	files, err := fs.Glob(fsys, "catalogue/*.yaml")
	if err != nil {
		return nil, err
	}
	var all []Requirement
	seen := map[string]string{}
	for _, file := range files {
		data, err := fs.ReadFile(fsys, file)
		if err != nil {
			return nil, err
		}
		var entries []Requirement
		if err := yaml.UnmarshalStrict(data, &entries); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, r := range entries {
			r.Area = strings.TrimSuffix(path.Base(file), ".yaml")
			if r.Profile == "" {
				r.Profile = Base
			}
			if err := r.Validate(); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			if len(r.Sources) == 0 {
				return nil, fmt.Errorf("%s: %s has no sources", file, r.ID)
			}
			for _, id := range r.ids() {
				if first, ok := seen[id]; ok {
					return nil, fmt.Errorf("%s: %s is also in %s", file, id, first)
				}
				seen[id] = file
			}
			all = append(all, r)
		}
	}
	return all, nil
}
