package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// statement is an in-toto statement with the test-result predicate: https://github.com/in-toto/attestation/tree/main/spec.
type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     testResult `json:"predicate"`
}

type resource struct {
	Name        string            `json:"name"`
	Digest      map[string]string `json:"digest"`
	Annotations *startedWith      `json:"annotations,omitempty"`
}

type startedWith struct {
	Args  []string                         `json:"args,omitempty"`
	Modes map[requirement.Profile][]string `json:"modes,omitempty"`
	Env   []string                         `json:"env,omitempty"`
	Files map[string]string                `json:"files,omitempty"`
}

type testResult struct {
	Result        string     `json:"result"`
	Configuration []resource `json:"configuration"`
	Passed        []string   `json:"passedTests"`
	Warned        []string   `json:"warnedTests"`
	Failed        []string   `json:"failedTests"`
	Verdicts      attested   `json:"tfjoblab.io/verdicts"`
}

// attested extends the predicate. Verify makes a statement again, so a change to what one holds needs a new Version.
type attested struct {
	Version      int       `json:"version"`
	SuiteVersion string    `json:"suiteVersion"`
	Partial      bool      `json:"partial"`
	Certified    bool      `json:"certified"`
	Hardened     bool      `json:"hardened"`
	Recommended  *Score    `json:"recommended"`
	Profiles     []Profile `json:"profiles"`
}

const attestedVersion = 1

// Attest writes attestation.json for the run in a folder, whose other files must be complete.
func Attest(dir string) error {
	r, err := Read(dir)
	if err != nil {
		return err
	}
	files, err := rundir.Measure(dir)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(r.statement(files), "", "  ")
	return cmp.Or(err, os.WriteFile(filepath.Join(dir, rundir.Attestation), append(data, '\n'), 0o644))
}

func (r *Report) statement(files rundir.Digests) statement {
	s := statement{Type: "https://in-toto.io/Statement/v1", PredicateType: "https://in-toto.io/attestation/test-result/v0.1"}
	t, p := r.Target, &s.Predicate
	s.Subject = resources(t.Name, t.Digest)
	if t.ImageID != t.Digest {
		s.Subject = append(s.Subject, resources(t.Name+" (image ID)", t.ImageID)...)
	}
	if len(s.Subject) == 0 { // The run never had the build in hand.
		s.Subject = resources(rundir.Report, files[rundir.Report])
	}

	started := &startedWith{Args: t.Args, Modes: t.Modes, Env: t.Env, Files: t.Files}
	encoded, _ := json.Marshal(started) // It is plain data.
	arguments := resources("arguments", fmt.Sprintf("%x", sha256.Sum256(encoded)))
	arguments[0].Annotations = started
	evidence := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name != rundir.Attestation {
			fmt.Fprintf(evidence, "%s  %s\n", files[name], name)
		}
	}
	p.Configuration = slices.Concat(resources("crd", t.CRD), resources("rbac", t.RBAC), arguments, resources("catalogue", r.Catalogue),
		resources(rundir.Report, files[rundir.Report]), resources("evidence", fmt.Sprintf("%x", evidence.Sum(nil))))

	p.Passed, p.Warned, p.Failed = []string{}, []string{}, []string{}
	for _, result := range r.Results {
		switch {
		case result.External:
		case result.Outcome == Passed:
			p.Passed = append(p.Passed, result.ID)
		case result.Outcome == Failed && result.Level.Denies():
			p.Failed = append(p.Failed, result.ID)
		case result.Outcome == Failed:
			p.Warned = append(p.Warned, result.ID)
		}
	}
	// Policies admit WARNED, which most certified builds get, so a run that is no certificate must not say it.
	switch {
	case !r.Certified || len(p.Failed) > 0:
		p.Result = "FAILED"
	case len(p.Warned) > 0 || r.Count(Blocked)+r.Count(Skipped)+r.Count(Error) > 0:
		p.Result = "WARNED"
	default:
		p.Result = "PASSED"
	}
	p.Verdicts = attested{attestedVersion, r.SuiteVersion, r.Partial, r.Certified, r.Hardened, r.Recommended, r.Profiles}
	return s
}

// resources has none for what has no digest.
func resources(name, digest string) []resource {
	if digest == "" {
		return nil
	}
	return []resource{{Name: name, Digest: map[string]string{"sha256": strings.TrimPrefix(digest, "sha256:")}}}
}

// claims names each thing that a statement says.
func (s statement) claims() map[string]string {
	text := func(values ...any) string {
		encoded, _ := json.Marshal(values) // It is plain data.
		return string(encoded)
	}
	p := s.Predicate
	claims := map[string]string{
		"type": text(s.Type, s.PredicateType), "subject": text(s.Subject),
		"results": text(p.Result, p.Passed, p.Warned, p.Failed), "verdicts": text(p.Verdicts),
	}
	for _, r := range p.Configuration {
		claims[r.Name] += text(r)
	}
	return claims
}

func (f *Verification) checkAttestation(dir string, files rundir.Digests) {
	if f.Report.Recommended == nil && files[rundir.Attestation] == "" {
		return // Its release wrote none.
	}
	var stored statement
	data, err := input.ReadAtMost(filepath.Join(dir, rundir.Attestation), maxBytes)
	if err = cmp.Or(err, json.Unmarshal(data, &stored)); err != nil {
		f.problem("%s cannot be read: %v", rundir.Attestation, err)
		return
	}
	if version := stored.Predicate.Verdicts.Version; version > attestedVersion {
		f.problem("%s has version %d, and this tfjoblab reads %d", rundir.Attestation, version, attestedVersion)
		return
	}
	sealed, _ := rundir.Sealed(dir) // checkDigests has held it against the files.
	said, derived := stored.claims(), f.Report.statement(sealed).claims()
	names := slices.AppendSeq(slices.Collect(maps.Keys(said)), maps.Keys(derived))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if said[name] != derived[name] {
			f.problem("%s and the run disagree on the %s", rundir.Attestation, name)
		}
	}
}
