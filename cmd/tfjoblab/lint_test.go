//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLintsExitCodeIsThatOfItsWorstFile(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"good":    plainJob("j", "Never", map[string]int{"Worker": 1}),
		"trap":    plainJob("j", "Never", map[string]int{"worker": 1}),
		"invalid": plainJob("j", "Never", map[string]int{"Worker": -1}),
		"broken":  "kind: TFJob\nkind: TFJob\n",
		"other":   "{apiVersion: v1, kind: ConfigMap}",
	} {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"good other", 0, `1 TFJob checked: 0 errors, 0 warnings`},
		{"trap", 0, `trap:7: warning: spec.tfReplicaSpecs\[worker\]: Kueue .* \[role-name-case\]`},
		{"trap --strict", 1, `1 warning`},
		{"invalid good", 1, `invalid:7: error: spec.tfReplicaSpecs\[Worker\].replicas`},
		{"broken invalid", 2, `(?s)broken:2: .*invalid:7: error`},
		{"other", 2, `no TFJob found`},
	} {
		g := NewWithT(t)
		cmd, output := tfjoblab(t, strings.Fields("lint "+c.args)...)
		cmd.Dir = dir

		_ = cmd.Run()

		g.Expect(cmd.ProcessState.ExitCode()).To(Equal(c.code), output.String)
		g.Expect(output.String()).To(MatchRegexp(c.want))
	}
}

func TestTheExamplesAreClean(t *testing.T) {
	examples, _ := filepath.Glob(fixture(t, "fixtures/jobs/*.yaml"))
	cmd, output := tfjoblab(t, append([]string{"lint", "--strict"}, examples...)...)

	NewWithT(t).Expect(cmd.Run()).To(Succeed(), output.String)
}
