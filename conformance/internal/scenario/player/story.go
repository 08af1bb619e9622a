package player

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

type state int

const (
	playing state = iota
	// awaitingOperator is at a step that stops or starts the operator.
	awaitingOperator
	// resting has no step left. Its job is still judged, and may fall into debt again.
	resting
	// ended is no longer judged, as what follows a breach may be its consequence.
	ended
)

// story is one script in play.
type story struct {
	script      script.Scenario
	outcome     *Outcome
	neighbour   *story
	isNeighbour bool

	// submitted is the newest of the jobs with these UIDs, which all have one name.
	submitted *scenario.Job
	uids      []string
	name, uid string
	// job is nil until the history shows it.
	job       *model.Job
	suspicion *history.Breach
	// waived holds the rules that it has broken and gone on.
	waived []model.Rule

	state state
	next  int
	// shown reports whether the history has the effect of the last step.
	shown func(*model.Job) bool
	// acted is the time of that step, and stepped how many versions the job's family had before it.
	acted   time.Time
	stepped int
	// since is the player's clock when the story last had nothing to wait for, and stirred when it last took a step.
	since, stirred time.Duration
	// waited is that clock when it last took a step or had something to wait for.
	waited          time.Duration
	faults, crashes []*scenario.Fault
}

// horizon is how far ahead a deadline or a TTL is waited for after the last step.
const horizon = 10 * time.Second

// advance takes the next step if its time has come, and reports whether a wait has run out.
func (s *story) advance(p *player) (overdue bool) {
	if s.state == ended {
		return false
	}
	if s.uid == "" {
		s.submit(p)
		return false
	}
	s.state = playing
	if wait := s.waitsFor(p); wait != nil {
		s.waited = p.tracker.Now
		return p.tracker.HasRunOut(s.since, wait.grace)
	}
	s.since = p.tracker.Now
	// A wrong reaction to a step gets a moment to show, before the next one might excuse it.
	calm := p.tracker.Now - s.waited
	still := p.tracker.Now - max(s.stirred, p.tracker.StirredOf(s.uid))
	if still < p.Timeouts.Quiet/8 && calm < p.Timeouts.Quiet || s.next == 0 && s.neighbour != nil && s.neighbour.state == playing {
		return false
	}
	switch step := s.step(); {
	case step == nil:
		if due, set := s.job.Timer(); !set || p.down || time.Until(due) > horizon || calm > 2*horizon {
			s.state = resting
		}
	case step.StopOperator != nil || step.StartOperator != nil:
		s.state = awaitingOperator
	case step.Wait == nil || time.Since(s.acted) >= time.Duration(*step.Wait):
		s.take(p, *step)
	}
	return false
}

func (s *story) step() *script.Step {
	if s.next < len(s.script.Steps) {
		return &s.script.Steps[s.next]
	}
	return nil
}

// wait is why a story cannot go on, and what to do if that lasts.
type wait struct {
	grace  time.Duration
	giveUp func()
}

func (s *story) waitsFor(p *player) *wait {
	if s.job == nil || s.shown != nil && !s.shown(s.job) {
		return &wait{giveUp: func() { s.abandon(p, "the cluster did not carry out the step before step %d", s.next+1) }}
	}
	s.shown = nil
	if debt := p.tracker.Owed(s.uid, time.Now()); debt != nil && !p.down {
		return &wait{debt.Backoff, func() { s.blame(p) }}
	}
	// A gang may need the stopped operator to become whole, and that of a finished job is disbanded.
	held := p.tracker.Actions(s.uid).NoRoom || s.script.Gang != "" && (p.down || s.job.Status.Finished())
	inTransit := func(pod *model.Pod) bool {
		return pod.InTransit() && (!held || pod.Phase != "Pending")
	}
	if i := slices.IndexFunc(s.job.Pods, inTransit); i >= 0 && s.outcome.Stuck == "" {
		pod := s.job.Pods[i]
		return &wait{giveUp: func() { s.outcome.Stuck = fmt.Sprintf("the pod %s stayed %s", pod.Name, pod.Phase) }}
	}
	step := s.step()
	switch {
	case step != nil && step.Expect != nil:
		return s.waitsForExpectation(p, *step.Expect)
	case step != nil && s.job.Unjudged && step.Replica() != "" && !p.down && s.obstacle(*step) != "":
		// With no model to say that the operator has caught up, the pod may be yet to come.
		return &wait{giveUp: func() { s.take(p, *step) }}
	}
	return nil
}

// giveUp acts on a wait that has run out, unless the history has since shown its end.
func (s *story) giveUp(p *player) {
	if s.state == ended || !s.advance(p) {
		return
	}
	if wait := s.waitsFor(p); wait != nil {
		wait.giveUp()
	}
	s.since = p.tracker.Now
}

// blame ends the story on a debt, unless the cluster kept the operator from paying it.
func (s *story) blame(p *player) {
	if refusal := p.refusalOfPods(s.script); refusal != nil {
		s.abandon(p, "the API server refuses the job's pods: %v", refusal)
		return
	}
	if debt := p.tracker.GiveUp(s.uid, s.since); debt != nil {
		s.fail(p, *debt)
	}
}

func (s *story) fail(p *player, breach history.Breach) {
	first := len(s.waived) == 0
	if first {
		s.record(breach)
	}
	if !p.tolerates(breach.Requirement) {
		s.outcome.CutShort = s.outcome.CutShort || !first
		s.end(p)
		return
	}
	s.outcome.Waived = cmp.Or(s.outcome.Waived, breach.Requirement)
	s.waived = append(s.waived, model.Rule(breach.Requirement))
	p.tracker.Waive(s.uid, model.Rule(breach.Requirement))
}

func (s *story) record(breach history.Breach) {
	if n := len(s.outcome.Taken); n > 0 {
		breach.Seen += fmt.Sprintf("; the last step was %q", s.outcome.Taken[n-1])
	}
	s.outcome.Breaches = append(s.outcome.Breaches, breach)
}

func (s *story) abandon(p *player, format string, args ...any) {
	s.outcome.Problem = fmt.Sprintf(format, args...)
	s.end(p)
}

func (s *story) end(p *player) {
	p.tracker.Ignore(s.uid)
	s.state, s.outcome.Over = ended, true
	s.disarmCrashes()
}

func (s *story) note(format string, args ...any) {
	s.outcome.Notes = append(s.outcome.Notes, fmt.Sprintf(format, args...))
}

func (s *story) disarmCrashes() {
	for _, crash := range s.crashes {
		crash.Fault.Lift()
	}
}

// took moves past a step. Until shown holds, the history is behind it.
func (s *story) took(p *player, shown func(*model.Job) bool) {
	step := *s.step()
	if step.Expect == nil {
		s.acted, s.stepped, s.stirred = time.Now(), len(p.tracker.Versions(s.uid)), p.tracker.Now
	}
	s.outcome.Taken = append(s.outcome.Taken, step)
	s.next, s.shown, s.since, s.waited, s.state = s.next+1, shown, p.tracker.Now, p.tracker.Now, playing
}

func (s *story) conclude() {
	if s.isNeighbour {
		return
	}
	s.outcome.Over = true
	for _, fault := range slices.Concat(s.faults, s.crashes) {
		if fault.Fired() == 0 {
			s.outcome.Unfired = fault.Name
		}
	}
	if s.job == nil {
		return
	}
	for _, condition := range script.States {
		if s.job.Status.Is(condition) || condition == script.Gone && s.job.Gone {
			s.outcome.State = condition
		}
	}
}
