package explore

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// shrunk also returns how many rounds that took.
func shrunk(s script.Scenario, fails func(script.Scenario) bool) (small script.Scenario, rounds int) {
	small = shrink(s, func(candidates []script.Scenario) (shows []bool) {
		rounds++
		for _, candidate := range candidates {
			shows = append(shows, fails(candidate))
		}
		return shows
	}, func(script.Scenario) {})
	return small, rounds
}

func TestAFaultOfOneStepShrinksToIt(t *testing.T) {
	g := NewWithT(t)
	drainsAServer := func(s script.Scenario) bool {
		return slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Drain != nil && step.Replica() == "ps-0" })
	}
	tried := 0
	for number := 0; tried < 8; number++ {
		if s := generate.Random(1, number, requirement.Profiles); drainsAServer(s) {
			small, rounds := shrunk(s, drainsAServer)

			g.Expect(small.Steps).To(HaveLen(1), s.ID)
			g.Expect(small.Gang).To(BeEmpty())
			g.Expect(small.Manifest().Spec.Roles).To(And(HaveLen(2), HaveEach(HaveField("Replicas", HaveValue(BeEquivalentTo(1))))))
			g.Expect(rounds).To(BeNumerically("<=", 5), "a round takes seconds")
			tried++
		}
	}
}

func TestShrinkingKeepsWhatTheFaultNeeds(t *testing.T) {
	g := NewWithT(t)
	s := generate.Row(generate.Rich(builder.New().Chief().Workers(12)).Clean("All").Deadline(time.Minute), "large", slices.Concat(
		[]script.Step{generate.Exit("worker-3", 0)}, generate.Away(generate.Exit("worker-1", 0), generate.Exit("worker-2", 1)), []script.Step{generate.Exit("chief-0", 0)})...)
	failsUnseen := func(s script.Scenario) bool {
		i := slices.IndexFunc(s.Steps, func(step script.Step) bool { return step.Replica() == "worker-2" })
		return i > 0 && s.Steps[0].StopOperator != nil && s.Manifest().Spec.Run.Deadline != nil || i > 1 && s.Steps[1].StopOperator != nil && s.Manifest().Spec.Run.Deadline != nil
	}

	small, _ := shrunk(s, failsUnseen)

	g.Expect(small).To(Equal(generate.Row(builder.New().Workers(3).Deadline(time.Minute), "large", generate.Away(generate.Exit("worker-2", 1))...)))
}
