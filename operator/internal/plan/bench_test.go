package plan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// BenchmarkRunningJob is a pass that finds nothing to do.
func BenchmarkRunningJob(b *testing.B) {
	for _, size := range []int{4, 400, 4000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			w := newWorld(b, chief, ps, workers(size-2, "ExitCode"), dynamic)
			w.settle()
			in := w.current()
			// A cache keeps no order.
			random := rand.New(rand.NewPCG(1, 1))
			random.Shuffle(size, func(i, j int) { in.Pods[i], in.Pods[j] = in.Pods[j], in.Pods[i] })
			random.Shuffle(size, func(i, j int) { in.Services[i], in.Services[j] = in.Services[j], in.Services[i] })
			b.ReportAllocs()
			for b.Loop() {
				plan.Plan(in)
			}
		})
	}
}
