//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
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
