package report

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func (s saved) attest() statement {
	s.Recommended = new(s.Score())
	s.judge()
	s.Hardened = s.Certified && len(s.AgainstHardening()) == 0
	s.write()
	s.must(Attest(s.dir))
	s.must(rundir.Seal(s.dir))
	var stored statement
	data, err := os.ReadFile(s.path(rundir.Attestation))
	s.must(err)
	s.must(json.Unmarshal(data, &stored))
	return stored
}

func attestedRun(t *testing.T) saved {
	s := save(t)
	s.Target = Target{Name: "fork", Digest: "sha256:01", CRD: "sha256:02", RBAC: "sha256:03", Args: []string{"--threads=1"}}
	s.attest()
	return s
}

// Each forgery is sealed again, so that only the statement can show it.
func TestTheAttestationShowsAChangeToTheRun(t *testing.T) {
	attestedRun(t).expect(small, "")
	for part, change := range map[string]func(saved){
		"subject":   func(s saved) { s.Target.Digest = "sha256:ff" },
		"crd":       func(s saved) { s.Target.CRD = "sha256:ff" },
		"rbac":      func(s saved) { s.Target.RBAC = "" },
		"arguments": func(s saved) { s.Target.Args[0] = "--threads=2" },
		"results":   func(s saved) { s.Results[1].Outcome, s.Results[1].Failure = Passed, nil; s.judge() },
		"verdicts":  func(s saved) { s.Partial = true },
		"evidence":  func(s saved) { s.must(os.WriteFile(s.path(rundir.Badge), []byte("certified"), 0o600)) },
	} {
		s := attestedRun(t)
		change(s)
		s.write()
		s.expect(small, "attestation.json and the run disagree on the "+part)
	}
}

func TestAnEditedOrMissingAttestationIsNoticed(t *testing.T) {
	s := attestedRun(t)
	data, err := os.ReadFile(s.path(rundir.Attestation))
	s.must(err)
	s.must(os.WriteFile(s.path(rundir.Attestation), bytes.Replace(data, []byte("FAILED"), []byte("PASSED"), 1), 0o600))
	s.write()
	s.expect(small, "disagree on the results")

	s.must(os.Remove(s.path(rundir.Attestation)))
	s.Hardened = true
	s.write()
	s.expect(small, "attestation.json cannot be read")
	s.expect(small, "the report says hardened: true")
}

func TestOnlyACertificateIsAttestedAsNoFailure(t *testing.T) {
	g, s := NewWithT(t), attestedRun(t)
	g.Expect(s.attest().Predicate).To(And(HaveField("Result", "FAILED"), HaveField("Failed", ConsistOf("broken"))))
	s.Results[1].Level = requirement.Recommended
	g.Expect(s.attest().Predicate).To(And(HaveField("Result", "WARNED"), HaveField("Warned", ConsistOf("broken"))))
	s.Results[1].Outcome = Passed
	g.Expect(s.attest().Predicate).To(And(HaveField("Result", "PASSED"), HaveField("Verdicts.Hardened", true)))
	s.Partial = true
	g.Expect(s.attest().Predicate).To(And(HaveField("Result", "FAILED"), HaveField("Verdicts.Partial", true), HaveField("Failed", BeEmpty())))
}

func TestWhatKeepsABuildFromBeingHardened(t *testing.T) {
	crash := &Failure{Object: "the operator", Expected: "to keep running"}
	for name, c := range map[string]struct {
		result  Result
		against bool
	}{
		"a grave failure":      {Result{Outcome: Failed, Impact: requirement.LostWork}, true},
		"a mild one":           {Result{Outcome: Failed, Impact: requirement.Waste}, false},
		"a crash":              {Result{Outcome: Failed, Impact: requirement.Waste, Failure: crash}, true},
		"a rule never reached": {Result{Outcome: Blocked, Impact: requirement.Stuck}, true},
		"a pruned field":       {Result{Outcome: Unsupported, Impact: requirement.Stuck, Dropped: []string{"spec.x"}}, true},
		"an unclaimed feature": {Result{Outcome: Unsupported, Impact: requirement.Stuck}, false},
		"the user's own spec":  {Result{Outcome: Failed, Impact: requirement.Outage, External: true}, false},
	} {
		c.result.Level = requirement.Recommended
		r := Report{Results: []Result{c.result}}
		NewWithT(t).Expect(len(r.AgainstHardening()) > 0).To(Equal(c.against), name)
	}
}
