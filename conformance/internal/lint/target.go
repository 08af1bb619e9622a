package lint

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// For returns the linter of a target or of a known release. Its Faults are nil if no run of it is known.
func For(selection target.Selection, known trackrecord.Records, builtIn fs.FS, check Checker) (Linter, error) {
	l, records := Linter{Check: check}, trackrecord.Records{}
	if release, ok := known.Find(selection.Target); ok {
		l.Target, selection.Target, records = release.Release, release.Target, append(records, release)
	}
	t, err := target.Describe(selection)
	if err != nil {
		return l, err
	}
	if len(records) == 0 {
		l.Target, records = t.Name, known.Of(t.Name)
	}
	if len(t.Sources) > 0 {
		spelling, err := t.Dialect(builtIn)
		if err != nil {
			return l, err
		}
		l.Dialect = &spelling
	} else if len(records) > 0 && !t.BuiltIn {
		if d := records[len(records)-1].Dialect; d.APIVersion != "" {
			l.Dialect = new(dialect.Recorded(d.APIVersion, d.RunPolicy, d.Lacks))
		}
	}
	if t.BuiltIn {
		l.Faults = map[string]string{} // Its record may be of an older build than this one.
	} else if len(records) > 0 {
		l.Faults = faultsOf(records)
	}
	return l, nil
}

func faultsOf(records trackrecord.Records) map[string]string {
	faults := map[string]string{}
	for _, r := range requirement.All() {
		var broken, lacking []string
		for _, record := range records {
			if outcome, _ := record.Outcome(r); record.Breaks(r) {
				broken = append(broken, record.Release)
			} else if outcome == report.Unsupported && slices.Contains(missed, r.ID) {
				lacking = append(lacking, record.Release)
			}
		}
		switch {
		case len(broken) > 0:
			faults[r.ID] = fmt.Sprint("a known fault of ", strings.Join(broken, " and "))
		case len(lacking) > 0:
			faults[r.ID] = fmt.Sprint("not provided for by ", strings.Join(lacking, " and "))
		}
	}
	return faults
}

// missed are the requirements whose harm also meets a job on a build that does not claim their feature.
var missed = []string{"suspend-not-supported", "externally-managed-job-runs-locally", "sidecar-blocks-completion"}
