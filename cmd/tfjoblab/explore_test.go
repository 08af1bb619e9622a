//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
)

func TestReplayJudgesEachFile(t *testing.T) {
	g := NewWithT(t)
	shipped, err := filepath.Abs("../../fixtures/scenarios")
	g.Expect(err).NotTo(HaveOccurred())
	cmd, output := tfjoblab(t, "replay", shipped, "wrong.yaml")
	job, _ := json.Marshal(filepath.Join(shipped, "job.yaml"))
	wrong := "version: 1\nid: wrong\njob: " + string(job) + "\nsteps:\n  - exit: {replica: chief-0, code: 1}\n  - expect: {state: Succeeded}\n"
	g.Expect(os.WriteFile(filepath.Join(cmd.Dir, "wrong.yaml"), []byte(wrong), 0o600)).To(Succeed())

	g.Expect(cmd.Run()).To(MatchError("exit status 1"), output.String)

	report := readReport(g, cmd)
	g.Expect(report.Certified).To(BeFalse())
	g.Expect(report.Results).To(HaveLen(4))
	g.Expect(report.Results[:3]).To(HaveEach(HaveField("Outcome", "passed")), output.String)
	g.Expect(report.Results[3]).To(And(HaveField("ID", "wrong"), HaveField("Outcome", "failed")))
	g.Expect(output.String()).To(ContainSubstring("to be Succeeded, as step 2 expects"))

	// A file in the evidence is played as the report advises, against a target whose name would clear the screen.
	row := filepath.Join("out", "specs", "wrong", "1", "row.yaml")
	target := fmt.Sprintf(`{version: 1, name: "a\e[2Jb", binary: %q, manifests: %q, args: [internal, operator,
  "--metrics-bind-address=127.0.0.1:${port:metrics}", "--health-probe-bind-address=127.0.0.1:${port:health}"]}`,
		cmd.Path, filepath.Join(shipped, "../../operator/deploy"))
	g.Expect(os.WriteFile(filepath.Join(cmd.Dir, row), []byte(wrong), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(cmd.Dir, "target.yaml"), []byte(target), 0o600)).To(Succeed())
	again, output := tfjoblab(t, "replay", row, "--target", "target.yaml")
	again.Dir = cmd.Dir
	g.Expect(again.Run()).To(MatchError("exit status 1"), output.String)
	g.Expect(output.String()).To(And(ContainSubstring(`against a\x1b[2Jb`), ContainSubstring("Report: out/again/report.json")))
	g.Expect(os.ReadFile(filepath.Join(cmd.Dir, row))).To(BeEquivalentTo(wrong))
	g.Expect(readReport(g, cmd)).To(Equal(report))
}

func TestReplaySuppliesClassesAndSurvivesAJobWithNoRoles(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "replay", fixture(t, "cmd/tfjoblab/testdata/awkward-scenarios.yaml"))

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(readReport(g, cmd).Results).To(And(HaveLen(2), HaveEach(HaveField("Outcome", "passed"))))
	g.Expect(output.String()).To(ContainSubstring("was left out: the job was submitted with no such role"))
}

func TestMistakesComeBeforeAnyCluster(t *testing.T) {
	for want, args := range map[string][]string{
		`bad.yaml:4: .*did you mean "drain"`: {"replay", "bad.yaml"},
		"name a scenario file":               {"replay"},
		"only one argument":                  {"replay", "-", "--baseline", "-"},
		"write I/N":                          {"explore", "--shard", "0/2"},
		"leaves shard 3 nothing":             {"explore", "--shard", "3/4", "--count", "2"},
		"--duration must be":                 {"explore", "--duration", "0s"},
	} {
		g := NewWithT(t)
		cmd, output := tfjoblab(t, args...)
		g.Expect(os.WriteFile(filepath.Join(cmd.Dir, "bad.yaml"), []byte("version: 1\nid: bad\nsteps:\n  - drian: {}\n"), 0o600)).To(Succeed())

		g.Expect(cmd.Run()).To(MatchError("exit status 2"), output.String)

		g.Expect(output.String()).To(MatchRegexp(want))
		g.Expect(filepath.Join(cmd.Dir, "out")).NotTo(BeADirectory())
	}
}

func TestAShortExplorationFindsNothing(t *testing.T) {
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "explore", "--seed", "1", "--count", "100", "--shard", "2/2")

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(output.String()).To(MatchRegexp(`\n50 scenarios .* 0 findings\n`))
	g.Expect(os.ReadDir(filepath.Join(cmd.Dir, "out", "findings"))).To(BeEmpty())
}

// BenchmarkExplore plays the default mix against the built-in operator, and counts the cluster's start too.
func BenchmarkExplore(b *testing.B) {
	bin := b.TempDir()
	if output, err := exec.CommandContext(b.Context(), "go", "build", "-o", bin, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	played := 0
	for b.Loop() {
		output, err := exec.CommandContext(b.Context(), filepath.Join(bin, "tfjoblab"), "explore", "--seed", "1", "--count", "800", "--out", b.TempDir()).CombinedOutput()
		count := regexp.MustCompile(`(?m)^(\d+) scenarios`).FindSubmatch(output)
		if err != nil || count == nil {
			b.Fatalf("%v\n%s", err, output)
		}
		n, _ := strconv.Atoi(string(count[1]))
		played += n
	}
	b.ReportMetric(float64(played)/b.Elapsed().Minutes(), "scenarios/min")
}
