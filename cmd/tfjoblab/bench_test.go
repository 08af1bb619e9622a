//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkRun goes from nothing to Succeeded and back to nothing, with the binaries that a user has.
func BenchmarkRun(b *testing.B) {
	bin := b.TempDir()
	if output, err := exec.CommandContext(b.Context(), "go", "build", "-o", bin, ".", "../faketf").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for name, roles := range map[string]map[string]int{
		"4-replicas":  {"Chief": 1, "PS": 1, "Worker": 2},
		"200-workers": {"Worker": 200},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), filepath.Join(bin, "tfjoblab"), "run", "-")
				cmd.Stdin = strings.NewReader(plainJob("bench", "Never", roles))
				if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "gave the right value") {
					b.Fatalf("%v\n%s", err, output)
				}
			}
		})
	}
}
