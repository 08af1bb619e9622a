//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/tools/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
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

func TestDiagnoseTellsAHangFromSilentWorkOnACluster(t *testing.T) {
	t.Parallel()
	g, kubeconfig := NewWithT(t), clusterWithOperator(t)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	g.Expect(err).NotTo(HaveOccurred())
	api, err := client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	for name, action := range map[string]string{"hangs": "Hang", "computes": "Busy"} {
		script := fmt.Sprintf(`image: i, env: [{name: FAKETF_SCRIPT, value: '{"strategy": "Idle", "faults": [{"action": %q}]}'}]`, action)
		manifest := strings.Replace(plainJob(name, "Never", map[string]int{"Worker": 1}), "image: example.com/train", script, 1)
		job := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(manifest), job)).To(Succeed())
		job.SetNamespace("default")
		job.SetAnnotations(map[string]string{"tfjoblab.io/idle-grace": "2s"})
		g.Expect(api.Create(t.Context(), job)).To(Succeed())
	}

	g.Eventually(func() string {
		cmd, output := tfjoblab(t, "diagnose", "--kubeconfig", kubeconfig)
		_ = cmd.Run()
		return output.String()
	}, 2*time.Minute, time.Second).Should(And(
		MatchRegexp(`(?s)^default/hangs: .*stalled, confirmed.*has logged nothing for \w+, and uses \dm of CPU`),
		ContainSubstring("2 TFJobs read, 1 in trouble"), Not(ContainSubstring("Note:"))))
}
