package faketf_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func build(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "faketf")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/faketf").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// BenchmarkStart times a parameter server from exec until it serves.
func BenchmarkStart(b *testing.B) {
	j := newJob(b, faketf.Script{}, "ps-0")
	j.binary = build(b)
	var kib float64
	for b.Loop() {
		ps := j.start("ps-0")
		ps.in(faketf.Serving)
		b.StopTimer()
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", ps.cmd.Process.Pid))
		must(b, err)
		_, resident, _ := strings.Cut(string(status), "VmRSS:")
		_, err = fmt.Sscan(resident, &kib)
		must(b, err)
		ps.kill()
		b.StartTimer()
	}
	b.ReportMetric(kib/1024, "idle-MiB")
}

// Benchmark200Workers times a job from the first exec to the right value.
func Benchmark200Workers(b *testing.B) {
	binary := build(b)
	var workers []string
	for i := range 200 {
		workers = append(workers, fmt.Sprint("worker-", i))
	}
	for name, c := range map[string]struct {
		strategy faketf.Strategy
		names    []string
	}{
		"MultiWorker":     {faketf.MultiWorker, workers},
		"Estimator":       {faketf.Estimator, append([]string{"chief-0", "ps-0", "ps-1"}, workers...)},
		"ParameterServer": {faketf.ParameterServer, append([]string{"chief-0", "ps-0", "ps-1"}, workers...)},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				j := newJob(b, script(c.strategy), c.names...)
				j.binary = binary
				all := j.startAll(c.names...)
				all[0].succeeds()
				for _, r := range all {
					r.kill()
				}
			}
		})
	}
}
