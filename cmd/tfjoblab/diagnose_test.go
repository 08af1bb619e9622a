//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/tools/txtar"
)

func TestALeakUnderKubeflowBecomesAScenarioThatOurOperatorPasses(t *testing.T) {
	t.Parallel()
	g, scenarios := NewWithT(t), t.TempDir()
	var stdout bytes.Buffer
	cmd, output := tfjoblab(t, "diagnose", fixture(t, "conformance/internal/diagnose/testdata/ml.kubeflow-v1.9.4.yaml"), "--json", "--out", scenarios)
	cmd.Stdout = &stdout

	g.Expect(cmd.Run()).To(MatchError("exit status 1"), output.String)

	var findings []map[string]any
	g.Expect(json.Unmarshal(stdout.Bytes(), &findings)).To(Succeed())
	g.Expect(findings).To(ConsistOf(And(
		HaveKeyWithValue("namespace", "ml"), HaveKeyWithValue("job", "census"), HaveKeyWithValue("requirement", "default-clean-policy-leaves-ps"))))
	cmd, output = tfjoblab(t, "replay", scenarios)
	g.Expect(cmd.Run()).To(Succeed(), output.String)
	g.Expect(output.String()).To(MatchRegexp(`passed +census-leaked-pods`))
}

func TestAFileThatCannotBeReadIsNamedAndStopsNoOther(t *testing.T) {
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "diagnose", "/dev/zero", fixture(t, "conformance/internal/diagnose/testdata/ml.kubeflow-v1.9.4.yaml"))

	g.Expect(cmd.Run()).To(MatchError("exit status 2"))

	g.Expect(output.String()).To(And(ContainSubstring("/dev/zero:1: "), ContainSubstring("[leaked-pods, confirmed]")))
}

func TestCompareRefusesAFileWithNoEnd(t *testing.T) {
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "compare", "/dev/zero", "kubeflow-v1.9.4")

	g.Expect(cmd.Run()).To(MatchError("exit status 2"))

	g.Expect(output.String()).To(ContainSubstring("/dev/zero is larger than the limit of 64 MiB"))
}

func TestDiagnoseReadsPublicReportsAsTheyWerePasted(t *testing.T) {
	g := NewWithT(t)
	reports, err := txtar.ParseFile("testdata/reports.txtar")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(reports.Files).NotTo(BeEmpty())
	for _, report := range reports.Files {
		source, want, _ := strings.Cut(report.Name, " ")
		cmd, output := tfjoblab(t, "diagnose", "-")
		cmd.Stdin = bytes.NewReader(report.Data)

		_ = cmd.Run()

		g.Expect(cmd.ProcessState.ExitCode()).To(BeNumerically("<", 2), source)
		g.Expect(strings.SplitN(output.String(), "\n", 3)[:2]).To(ContainElement(ContainSubstring(want)), source)
	}
}
