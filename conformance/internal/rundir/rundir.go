// Package rundir lays out the folder of a run, and seals it.
package rundir

import (
	"errors"
	"maps"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

// The formats of the report.
const (
	Report  = "report.json"
	Page    = "report.html"
	JUnit   = "junit.xml"
	Summary = "summary.md"
	Badge   = "badge.svg"
	// Attestation is an in-toto statement of the run.
	Attestation = "attestation.json"
	// Sums lists the run's digests, in the format of sha256sum.
	Sums = "SHA256SUMS"
)

// The folders of evidence beside the report.
const (
	Specs = "specs"
	Logs  = "logs"
)

// Jobs holds the TFJobs that a scenario submitted. It lies beside the scenario's history.
const Jobs = "jobs.yaml"

// Files lists the files at the top of the folder.
var Files = []string{Report, Page, JUnit, Summary, Badge, Attestation, Sums}

// Locate returns the report's file, given that or its folder.
func Locate(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, Report)
	}
	return path
}

// AddJob appends a job, as it is about to be submitted, to the evidence in a scenario's folder.
// It leaves out the scenario's namespace, so that kubectl can apply the job in any.
func AddJob(dir string, job map[string]any) error {
	if metadata, ok := job["metadata"].(map[string]any); ok {
		job, metadata = maps.Clone(job), maps.Clone(metadata)
		delete(metadata, "namespace")
		job["metadata"] = metadata
	}
	text, err := yaml.Marshal(job)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, Jobs), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte("---\n"), text...))
	return errors.Join(err, file.Close())
}
