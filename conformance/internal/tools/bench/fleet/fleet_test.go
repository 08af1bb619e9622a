package fleet

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func TestASeedChangesOnlyWhatMeetsWhat(t *testing.T) {
	g := NewWithT(t)
	g.Expect(newMix(1)).To(And(Equal(newMix(1)), Not(Equal(newMix(2)))))
	for seed := range uint64(20) {
		byShape, byTrouble := map[shape]int{}, map[trouble]int{}
		for _, p := range newMix(seed).plans {
			byShape[p.shape]++
			byTrouble[p.trouble]++
			g.Expect(p.script().Validate()).To(Succeed())
			g.Expect(p.trouble != hangAtEnd || p.shape == estimator).To(BeTrue(), p.String())
		}
		for _, c := range shapes {
			g.Expect(byShape[c.face]).To(Equal(c.count))
		}
		for _, c := range troubles {
			g.Expect(byTrouble[c.face]).To(Equal(c.count))
		}
	}
}

// story tells a job of what its processes do, a millisecond apart.
type story struct {
	*job
	now time.Time
}

func newStory(t trouble, policy string) *story {
	p := plan{name: "j", shape: estimator, servers: 1, workers: 1, steps: 40, restartPolicy: policy, trouble: t, incidents: []incident{{}}}
	return &story{job: newJob(p, "ns"), now: time.Now()}
}

func (s *story) event(kind emulator.ProcessEventKind, code int, replicas ...string) {
	for _, name := range replicas {
		s.now = s.now.Add(time.Millisecond)
		s.see(emulator.ProcessEvent{Time: s.now, Pod: "j-" + name, PodUID: types.UID(name), Container: trainer, Kind: kind, ExitCode: code})
	}
}

func (s *story) start(replicas ...string) { s.event(emulator.ProcessStarted, 0, replicas...) }

func (s *story) stop(replicas ...string) {
	s.event(emulator.ProcessSignalled, 0, replicas...)
	s.event(emulator.ProcessExited, 0, replicas...)
}

func (s *story) log(replica, format string, args ...any) {
	s.read(emulator.LogLine{Time: s.now, PodUID: types.UID(replica), Container: trainer, Text: fmt.Sprintf(format, args...)})
}

func (s *story) publish(value float64) {
	s.log("chief-0", `faketf result: {"version":1,"steps":40,"value":%v}`, value)
}

var succeeded, failed = verdict{Succeeded: true}, verdict{Failed: true}

func TestSuccessNeedsTheRightValueAndTheEvaluation(t *testing.T) {
	g, s := NewWithT(t), newStory(untroubled, "Never")
	s.evaluator = true
	s.start("chief-0", "evaluator-0")
	g.Expect(s.outcome(succeeded)).To(Equal(wrongSuccess))
	s.publish(faketf.ExpectedValue(39))
	g.Expect(s.outcome(succeeded)).To(Equal(wrongSuccess))
	s.publish(faketf.ExpectedValue(40))
	s.log("evaluator-0", "evaluated step 30: value 1")
	g.Expect(s.outcome(succeeded)).To(Equal(afterworkLost))
	g.Expect(s.needs("evaluator-0", s.now)).To(BeTrue())
	g.Expect(s.needs("chief-0", s.now)).To(BeFalse())
	s.log("evaluator-0", "evaluated step 40: value 1")
	g.Expect(s.outcome(succeeded)).To(Equal(Right))
	g.Expect(s.outcome(verdict{})).To(Equal(neverEnds))
	g.Expect(s.outcome(failed)).To(Equal(wrongFailure))
}

func TestFailureIsRightOnlyForABugOrWhereNoRetryIsWanted(t *testing.T) {
	for _, tc := range []struct {
		trouble trouble
		policy  string
		want    Outcome
	}{{bug, "OnFailure", Right}, {memoryKill, "Never", Right}, {memoryKill, "ExitCode", wrongFailure}, {drain, "Never", wrongFailure}} {
		g, s := NewWithT(t), newStory(tc.trouble, tc.policy)
		g.Expect(s.outcome(failed)).To(Equal(wrongFailure), "before the trouble")
		s.strike("chief-0")
		g.Expect(s.outcome(failed)).To(Equal(tc.want), "%v", tc)
	}
}

func TestAStopAtWorkIsExcusedByAFailureOrARestartOfAll(t *testing.T) {
	g, s := NewWithT(t), newStory(drain, "Never")
	s.start("chief-0", "worker-0", "ps-0")
	s.log("chief-0", "training at step 3")
	s.log("worker-0", "training at step 3")
	s.strike("worker-0")
	s.stop("worker-0", "chief-0", "ps-0")
	g.Expect(s.stoppedAtWork(succeeded)).To(HaveExactElements(s.processes[0]))
	g.Expect(s.stoppedAtWork(failed)).To(BeEmpty())
	s.start("chief-0", "worker-0")
	g.Expect(s.stoppedAtWork(succeeded)).To(HaveLen(1))
	s.start("ps-0")
	g.Expect(s.stoppedAtWork(succeeded)).To(BeEmpty())
}

func TestRepeatedStepsAreCounted(t *testing.T) {
	s := newStory(drain, "Never")
	s.start("chief-0", "ps-0")
	for _, step := range []int{8, 7, 17, 12, 38} {
		s.log("ps-0", "training at step %d", step)
	}
	s.publish(faketf.ExpectedValue(40))
	NewWithT(t).Expect(s.taken).To(Equal(47))
}

func TestStretchKeepsEachFormOfTime(t *testing.T) {
	origin := time.Date(2030, 1, 1, 0, 0, 0, 5, time.UTC)
	NewWithT(t).Expect(string(stretch([]byte("a: 2030-01-01T00:00:03Z, 2030-01-01T00:00:01.500000Z b"), origin))).
		To(Equal("a: 2030-01-01T00:01:30Z, 2030-01-01T00:00:45.000000Z b"))
}
