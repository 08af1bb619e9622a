package model

import (
	"math"
	"testing"
)

func TestItLearnsTheWeights(t *testing.T) {
	for i, p := range Train(200).Params {
		if got := float64(p.Weight) / one; math.Abs(got-float64(i+1)) > 0.05 {
			t.Errorf("weight %d is %v", i, got)
		}
	}
}

func TestTheSplitOfABatchDoesNotMatter(t *testing.T) {
	m := Train(3)
	for _, parts := range []int{2, 7, 200, batch + 1} {
		var sum Gradient
		for part := range parts {
			sum.Add(m.Gradient(part, parts))
		}
		if sum != m.Gradient(0, 1) {
			t.Errorf("%d parts give another gradient", parts)
		}
	}
}

func TestALostOrDoubledUpdateShowsAfterConvergence(t *testing.T) {
	const steps = 300
	want := Train(steps).Value()
	for _, at := range []int{0, 10, 150, steps - 1} {
		for _, times := range []int{0, 2} {
			m := Train(at)
			g := m.Gradient(0, 1)
			for range times - 1 {
				g.Add(m.Gradient(7, 200))
			}
			if times == 0 {
				g = Gradient{}
			}
			for m.Apply(g); m.Step < steps; {
				m.Apply(m.Gradient(0, 1))
			}
			if m.Value() == want {
				t.Errorf("an update applied %d times at step %d leaves no trace", times, at)
			}
		}
	}
}
