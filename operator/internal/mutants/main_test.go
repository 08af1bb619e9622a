//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// TestMain lets the test binary be the operator that the suite runs.
func TestMain(m *testing.M) {
	if _, ok := os.LookupEnv(castEnv); ok {
		main()
	}
	m.Run()
}

// `make mutation` covers every requirement, and takes minutes.
func TestTheFoundingSpecsCatchTheirFaults(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "../../../cmd/tfjoblab", "../../../cmd/faketf").CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))

	g.Expect(checkFaulty(t.Context(), suite{tfjoblab: filepath.Join(dir, "tfjoblab"), out: dir, log: t.Output()}, []string{
		"ps-outlives-job", "stuck-running-after-training", "elastic-version-mismatch", "suspend-with-ttl", "podgroup-churn-after-finish",
	})).To(Succeed())
}
