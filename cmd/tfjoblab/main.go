// Command tfjoblab certifies TFJob operators, and plays TFJobs on a local cluster.
package main

import (
	"os"
	"runtime/debug"

	"github.com/tfjoblab/tfjoblab/conformance"
	"github.com/tfjoblab/tfjoblab/operator"
)

// version is set by the linker in a release.
var version string

func main() {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	os.Exit(conformance.Main(os.Args[1:], version, conformance.BuiltIn{Main: operator.Main, Manifests: operator.Manifests(), Lint: lint}))
}

func lint(job []byte) []conformance.Finding {
	var findings []conformance.Finding
	for _, f := range operator.Lint(job) {
		findings = append(findings, conformance.Finding{
			Invalid: f.Severity == operator.Error, Field: f.Field, Message: f.Message, Requirement: f.Requirement,
		})
	}
	return findings
}
