package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func run(name, target string, outcomes ...string) Run {
	r := &Report{Target: Target{Name: target, Digest: "sha256:0123456789abcdef"}, SuiteVersion: "v1"}
	for _, pair := range outcomes {
		id, outcome, _ := strings.Cut(pair, "=")
		r.Results = append(r.Results, Result{ID: id, Level: requirement.Core, Profile: requirement.Base, Outcome: Outcome(outcome)})
	}
	r.Profiles = []Profile{{requirement.Base, r.VerdictOn(requirement.Base)}}
	return Run{name, r}
}

func TestDifferencesComeFirst(t *testing.T) {
	runs := []Run{
		run("old", "fork\x1b\tx", "fine=passed", "claimed=unsupported", "broken=failed", "mended=failed"),
		run("new", "fork", "fine=passed", "broken=failed", "mended=passed", "added=passed", "claimed=passed"),
	}
	want := `                          old           new
Target                    fork\x1b x    fork
Digest                    0123456789ab  0123456789ab
CRD                       -             -
RBAC                      -             -
API                       -             -
Kubernetes                -             -
Suite                     v1            v1
Verdict                   core denied   core denied
Recommended passed        0 of 0        0 of 0
Passed, failed, blocked   1, 2, 0       4, 1, 0

Different (2)
  mended                  failed        passed
  claimed                 unsupported   passed

Failing in every run (1)
  broken                  failed        failed

Not in every run (1)
  added                   -             passed

The same (1)
  fine                    passed        passed

Profiles
  core                    denied        denied

2 different, 2 the same, 1 not in every run.
`
	var all, short strings.Builder
	if err := Compare(&all, runs, true); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, all.String()); diff != "" {
		t.Error(diff)
	}
	if err := Compare(&short, runs, false); err != nil {
		t.Fatal(err)
	}
	if got := short.String(); strings.Contains(got, "fine") || !strings.Contains(got, "mended") || !strings.Contains(got, "--all") {
		t.Errorf("without all:\n%s", got)
	}
}
