//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// TestMain lets the test binary be tfjoblab, both for the tests and for the copies that it starts.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		main()
	}
	m.Run()
}

func tfjoblab(t *testing.T, args ...string) (*exec.Cmd, *bytes.Buffer) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &output, &output
	return cmd, &output
}

func script(t *testing.T, body string) string {
	path := filepath.Join(t.TempDir(), "operator")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

type savedReport struct {
	SchemaVersion      int
	Partial, Certified bool
	Error, Cluster     string
	Results            []struct{ ID, Level, Outcome string }
}

func readReport(g Gomega, cmd *exec.Cmd) (report savedReport) {
	data, err := os.ReadFile(filepath.Join(cmd.Dir, "out", "report.json"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(data, &report)).To(Succeed())
	g.Expect(filepath.Join(cmd.Dir, "out", "junit.xml")).To(BeARegularFile())
	return report
}

func TestAFocusedPassIsNoCertificate(t *testing.T) {
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "certify", "--focus", "ps-outlives-job")

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	report := readReport(g, cmd)
	g.Expect(report.Results).To(ConsistOf(And(HaveField("ID", "ps-outlives-job"), HaveField("Level", "core"), HaveField("Outcome", "passed"))))
	g.Expect(report).To(And(HaveField("SchemaVersion", 1), HaveField("Partial", true), HaveField("Certified", false)))
}

func TestAnOperatorThatCannotBeTestedIsAnError(t *testing.T) {
	self, _ := os.Executable()
	for name, c := range map[string]struct {
		binary string
		want   []string
	}{
		"missing":    {"/nowhere/operator", []string{"/nowhere/operator does not exist"}},
		"exits":      {script(t, "echo no such flag >&2; exit 3"), []string{"ended as it started", "exit status 3", "no such flag"}},
		"panics":     {script(t, "echo 'panic: no such table'; seq 100; exit 2"), []string{"ended as it started: exit status 2: panic: no such table"}},
		"never acts": {script(t, "echo looking away; exec "+self+` internal operator "$@" --namespace=elsewhere`), []string{"never acted", "The end of the operator's log"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			cmd, output := tfjoblab(t, "certify", "--binary", c.binary)

			g.Expect(cmd.Run()).To(MatchError("exit status 2"), output.String)

			for _, text := range c.want {
				g.Expect(output.String()).To(ContainSubstring(text))
			}
			report := readReport(g, cmd)
			g.Expect(report.Error).To(ContainSubstring(c.want[0]))
			g.Expect(report.Results).To(HaveEach(HaveField("Outcome", BeElementOf("skipped", "unsupported"))))
		})
	}
}

func TestBadUsage(t *testing.T) {
	for args, want := range map[string]string{
		"certify --focus ps-outlive-job":                    `the nearest is "ps-outlives-job"`,
		"certify --focus=":                                  "names no requirement",
		"certify --profile volcan":                          "no profile is called",
		"certify --profile volcano --focus ps-outlives-job": "no requirement is both",
		"certify --target kubeflow-v1.8":                    "pass --binary",
		"certify --target kubeflow-v1.8 --binary /bin/sh":   "pass --manifests",
		"certify --target kubeflow-v2":                      "the presets are",
		"certify --manifests /nowhere":                      "/nowhere",
		"certify --time-scale 0.1":                          "must be from 1",
		"certify --nodes 3":                                 "needs --cluster kind",
		"certify --kubeconfig /nowhere":                     "needs --faketf-image",
		"certify --kubeconfig /nowhere --faketf-image f":    "reading the kubeconfig",
		"certify --kubeconfig /nowhere --binary /bin/sh":    "does not go with --kubeconfig",
		"certify --image cut.tar":                           "no such file",
		"certify --failed-in nowhere":                       "does not exist",
		"certify --installed-in /nowhere":                   "reading the kubeconfig",
		"certify --installed-in k --manifests m":            "does not go with --installed-in",
		"certify --deployment a/b":                          "needs --installed-in",
		"certify --upgrade-from kubeflow-v1.8":              "takes a target file that names",
		"certify --upgrade-from x --cluster kind":           "needs the local cluster",
		"certify --profile upgrade":                         "needs an earlier build",
		"certify --fokus a":                                 "unknown flag",
		"explain nothing":                                   "no requirement is called",
		"certfy":                                            "certify",
		"certify --target kubeflow-v1.3 --binary /bin/sh --manifests . --focus suspend-with-ttl": "does not claim [suspend]",
	} {
		g := NewWithT(t)
		cmd, output := tfjoblab(t, strings.Fields(args)...)
		g.Expect(cmd.Run()).To(MatchError("exit status 2"), args)
		g.Expect(output.String()).To(ContainSubstring(want), args)
	}
}

func TestOutNeverOverwritesWhatWeDidNotWrite(t *testing.T) {
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "certify", "--out", ".")
	theirs := filepath.Join(cmd.Dir, "logs")
	g.Expect(os.WriteFile(theirs, []byte("mine"), 0o600)).To(Succeed())

	g.Expect(cmd.Run()).To(MatchError("exit status 2"))

	g.Expect(output.String()).To(ContainSubstring("choose another --out"))
	g.Expect(os.ReadFile(theirs)).To(BeEquivalentTo("mine"))
}

func TestAReaderThatLeavesCostsNoReport(t *testing.T) {
	t.Parallel()
	g, temp := NewWithT(t), t.TempDir()
	cmd, _ := tfjoblab(t, "certify", "--focus", "ps-outlives-job")
	reader, writer, err := os.Pipe()
	g.Expect(errors.Join(err, reader.Close())).To(Succeed())
	defer writer.Close()
	cmd.Stdout, cmd.Env = writer, append(os.Environ(), "TMPDIR="+temp)

	g.Expect(cmd.Run()).To(Succeed())

	g.Expect(readReport(g, cmd).Results).To(ConsistOf(HaveField("Outcome", "passed")))
	g.Expect(filepath.Glob(temp + "/*/*")).To(BeEmpty())
	// What is not listed, the next run would leave behind.
	sums, err := os.ReadFile(filepath.Join(cmd.Dir, "out", "SHA256SUMS"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fs.WalkDir(os.DirFS(filepath.Join(cmd.Dir, "out")), ".", func(name string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() && name != "SHA256SUMS" && name != ".tfjoblab" {
			g.Expect(string(sums)).To(ContainSubstring("  " + name + "\n"))
		}
		return err
	})).To(Succeed())
}

func TestNoChildOutlivesUs(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			g := NewWithT(t)
			self, _ := os.Executable()
			wrapper := script(t, "setsid "+self+` internal operator "$@" & wait`)
			cmd, _ := tfjoblab(t, "certify", "--focus", "elastic-version-mismatch", "--thorough", "--binary", wrapper)
			g.Expect(cmd.Start()).To(Succeed())
			var family map[int]string
			g.Eventually(func() map[int]string {
				family = descendants(cmd.Process.Pid)
				return family
			}, 5*time.Minute, 100*time.Millisecond).Should(ContainElements(
				ContainSubstring("kube-apiserver"), ContainSubstring("internal etcd"), ContainSubstring("internal shard"),
				ContainSubstring("internal operator"), ContainSubstring("internal faketf"),
			))

			g.Expect(cmd.Process.Signal(signal)).To(Succeed())
			err := cmd.Wait()

			for pid, command := range family {
				g.Eventually(commandLine, time.Minute).WithArguments(pid).ShouldNot(Equal(command))
			}
			if signal == syscall.SIGINT {
				g.Expect(err).To(MatchError("exit status 2"))
				g.Expect(readReport(g, cmd)).To(And(HaveField("Partial", true), HaveField("Error", ContainSubstring("interrupted"))))
			}
		})
	}
}

// commandLine is empty for a process that has ended.
func commandLine(pid int) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(data), "\x00", " ")
}

func descendants(root int) map[int]string {
	children := map[int][]int{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		data, _ := os.ReadFile(path)
		if fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:])); len(fields) > 1 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(fields[1])
			children[parent] = append(children[parent], pid)
		}
	}
	family := map[int]string{}
	for queue := children[root]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if command := commandLine(queue[0]); command != "" {
			family[queue[0]] = command
		}
	}
	return family
}
