//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// say runs tfjoblab in a folder, and returns its error and its output.
func say(t *testing.T, dir string, args ...string) string {
	cmd, output := tfjoblab(t, args...)
	cmd.Dir = dir
	return fmt.Sprint(cmd.Run(), ": ", output)
}

func TestAnArchiveIsCertifiedWithNoEngineAndTheReportNamesItsBuild(t *testing.T) {
	if output, err := exec.Command("unshare", "--map-root-user", "--mount", "--pid", "--fork", "true").CombinedOutput(); err != nil {
		t.Skipf("the kernel refuses namespaces: %v %s", err, output)
	}
	g, dir := NewWithT(t), t.TempDir()
	for _, args := range [][]string{
		{"build", "-ldflags=-s -w", "-o", dir, "../tfjob-operator"},
		{"run", "../../conformance/internal/site/docker/image/write", filepath.Join(dir, "tfjob-operator")},
	} {
		build := exec.Command("go", args...)
		build.Env = append(build.Environ(), "CGO_ENABLED=0")
		output, err := build.CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(output))
	}
	g.Expect(os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../../operator/deploy"))).To(Succeed())
	const target = "{version: 1, name: vendor, preset: tfjoblab, image: tfjob-operator-image.tar, manifests: deploy"
	g.Expect(os.WriteFile(filepath.Join(dir, "target.yaml"), []byte(target+"}"), 0o600)).To(Succeed())
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "no-engine"))

	g.Expect(say(t, dir, "certify", "--target=target.yaml", "--focus=ps-outlives-job")).To(HavePrefix("<nil>"))

	g.Expect(say(t, dir, "verify", "out", "--target=target.yaml")).To(And(HavePrefix("<nil>"), ContainSubstring("image, CRD, RBAC, list of arguments")))
	g.Expect(say(t, dir, "certify", "--failed-in=out")).To(HavePrefix("<nil>: Nothing failed"))
	g.Expect(os.ReadFile(filepath.Join(dir, "out", "summary.md"))).NotTo(ContainSubstring("finalizers"), "its own RBAC has that grant")
	g.Expect(os.WriteFile(filepath.Join(dir, "typo.yaml"), []byte(target+", entrypoint: [/manger]}"), 0o600)).To(Succeed())
	g.Expect(say(t, dir, "certify", "--target=typo.yaml", "--out=typo")).To(And(HavePrefix("exit status 2"), MatchRegexp(`sandbox: .*/manger`)))
	for file, change := range map[string][2]string{
		"deploy/crd.yaml": {"type: boolean", "type: string"}, "deploy/without-crd/rbac.yaml": {"delete", "deletecollection"},
		"target.yaml": {"}", ", features: [], args: [--other]}"},
	} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(string(text), change[0], change[1])), 0o600)).To(Succeed())
	}
	g.Expect(say(t, dir, "verify", "out", "--target=target.yaml", "--binary=tfjob-operator")).To(And(HavePrefix("exit status 1"),
		ContainSubstring("another binary"), ContainSubstring("another CRD"), ContainSubstring("another RBAC"), ContainSubstring("another list of arguments"),
	))
}
