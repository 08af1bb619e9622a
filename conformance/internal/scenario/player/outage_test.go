package player

import (
	"testing"
	"time"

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

func TestATimerIsNotRestartedBehindABacklog(t *testing.T) {
	g := NewWithT(t)
	stop, start := script.Step{StopOperator: &script.Empty{}}, script.Step{StartOperator: &script.Start{}}
	timed := script.Step{StartOperator: &script.Start{TimeLeft: new(script.Duration(time.Second))}}
	wanted := func(steps ...script.Step) outageKind {
		return (&story{script: script.Scenario{Steps: steps}}).wantedOutage()
	}
	backlog := wanted(stop, generate.Exit("worker-0", 1), start)

	g.Expect(wanted(stop, timed)).NotTo(Equal(backlog))
	g.Expect(wanted(stop, start, stop, timed)).To(Equal(backlog))
}
