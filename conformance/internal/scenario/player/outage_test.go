package player

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

func TestTheStepsTakenRepeatWhatTheBatchDid(t *testing.T) {
	stop, hold := script.Step{StopOperator: &script.Empty{}}, script.Step{HoldWatch: &script.Hold{Resource: "pods"}}
	s := &story{uid: "uid", outcome: &Outcome{}}

	s.addOutage(stop)
	s.addOutage(stop)
	s.outcome.Taken = append(s.outcome.Taken, generate.Exit("worker-0", 1))
	s.addOutage(stop)
	s.outcome.Taken = append(s.outcome.Taken, hold)
	s.closeOutage()
	s.closeOutage()

	var verbs []string
	for _, step := range s.outcome.Taken {
		verbs = append(verbs, step.Verb())
	}
	NewWithT(t).Expect(verbs).To(HaveExactElements("stopOperator", "startOperator", "exit", "stopOperator", "startOperator", "holdWatch", "releaseWatch"))
}
