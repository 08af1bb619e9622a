package trackrecord

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/fixtures"
)

// Dir holds the records, below fixtures.
const Dir = "track-record"

// Records has Kubeflow's releases from the oldest, then the forks, then ours.
type Records []Record

// Shipped returns the records that tfjoblab carries. They are embedded and tested, so a fault in them is a bug.
var Shipped = sync.OnceValue(func() Records {
	records, err := Load(fixtures.FS)
	if err != nil {
		panic(err)
	}
	return records
})

// Load reads the records in Dir.
func Load(fsys fs.FS) (Records, error) {
	files, err := fs.Glob(fsys, Dir+"/*.json")
	if err != nil {
		return nil, err
	}
	records := make(Records, len(files))
	for i, file := range files {
		data, err := fs.ReadFile(fsys, file)
		if err == nil {
			err = json.Unmarshal(data, &records[i])
		}
		if err = cmp.Or(err, records[i].check()); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	slices.SortStableFunc(records, compareReleases)
	return records, nil
}

func compareReleases(a, b Record) int {
	if a.IsKubeflow() && b.IsKubeflow() {
		order, _ := version.MustParseSemantic(a.Short()).Compare(b.Short()) // check has seen that both are versions.
		return order
	}
	group := func(r Record) int { return slices.Index([]bool{r.IsKubeflow(), r.IsFork(), true}, true) }
	return cmp.Compare(group(a), group(b))
}

// Find returns the record of a release, by its whole or its short name.
func (rs Records) Find(release string) (Record, bool) {
	if i := slices.IndexFunc(rs, func(r Record) bool { return r.Release == release || r.Short() == release }); i >= 0 {
		return rs[i], true
	}
	return Record{}, false
}

// Of returns the records of a preset, or of one release.
func (rs Records) Of(target string) Records {
	return slices.DeleteFunc(slices.Clone(rs), func(r Record) bool { return r.Target != target })
}

// Names lists the releases.
func (rs Records) Names() []string {
	names := make([]string, len(rs))
	for i, r := range rs {
		names[i] = r.Release
	}
	return names
}

// FirstToPass returns the earliest of Kubeflow's releases that keeps a rule which no later one breaks.
// If there is none it returns Ours, or "" if that was not seen to pass either.
func (rs Records) FirstToPass(req requirement.Requirement) string {
	first := ""
	for _, r := range rs {
		switch {
		case r.IsFork():
		case r.IsKubeflow() && r.Breaks(req):
			first = ""
		case first == "" && r.Passes(req):
			first = r.Release
		}
	}
	return first
}
