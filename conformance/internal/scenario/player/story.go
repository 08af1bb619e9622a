package player

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

type state int

const (
	playing state = iota
	// awaitingOutage is at a step that begins or ends one.
	awaitingOutage
	// resting has no step left. Its job is still judged, and may fall into debt again.
	resting
	// ended is no longer judged, as what follows a breach may be its consequence.
	ended
)

// story is one script in play.
type story struct {
	script      script.Scenario
	outcome     *Outcome
	neighbours  []*story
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
	last  *script.Step
	// shown reports whether the history has the effect of the last step.
	shown func(*model.Job) bool
	// acted is the time of that step, and versionsBefore how many versions the job's family had before it.
	acted          time.Time
	versionsBefore int
	// since is the player's clock when the story last had nothing to wait for, and steppedAt when it last took a step.
	since, steppedAt time.Duration
	// waited is that clock when it last took a step or had something to wait for, and settled when the job was last calm.
	waited, settled time.Duration
	faults, crashes []*scenario.Fault
	deletedForChurn bool
	crashesShared   int
	// horizon is how far ahead a deadline or a TTL is waited for after the last step.
	horizon time.Duration
	// patience is how much longer the operator may take, for the faults that last and the back-off that they earn.
	patience time.Duration
}

const horizon = 10 * time.Second

// advance takes the next step if its time has come, and reports whether a wait has run out.
func (s *story) advance(p *player) (overdue bool) {
	if s.state == ended {
		s.stopChurn(p)
		return false
	}
	if s.uid == "" {
		s.submit(p)
		return false
	}
	s.state = playing
	if wait := s.waitsFor(p); wait != nil {
		s.waited = p.tracker.Now
		if p.tracker.IsEndless(s.settled, wait.grace) {
			s.since = s.settled // An operator that goes in circles pays each debt, and runs up the next.
		}
		return p.tracker.HasRunOut(s.since, wait.grace)
	}
	s.since = p.tracker.Now
	// A wrong reaction to a step gets a moment to show, before the next one might excuse it.
	calm := p.tracker.Now - s.waited
	still := p.tracker.Now - max(s.steppedAt, p.tracker.ChangedAt(s.uid))
	starting := s.next == 0 && slices.ContainsFunc(s.neighbours, func(n *story) bool { return n.state == playing })
	if still < p.Timeouts.Quiet/8 && calm < p.Timeouts.Quiet || starting {
		return false
	}
	s.settled = p.tracker.Now
	switch step := s.step(); {
	case step == nil:
		if due, set := s.job.Timer(); !set || p.outage != nil || time.Until(due) > s.horizon || calm > 2*s.horizon {
			s.state = resting
		}
	case step.Closer() != nil || step.Closes():
		s.state = awaitingOutage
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
	if debt := p.tracker.Owed(s.uid, time.Now()); debt != nil && p.outage == nil {
		return &wait{debt.Backoff + s.patience, func() { s.blame(p) }}
	}
	// A gang may need the stopped operator to become whole, and that of a finished job is disbanded.
	held := p.tracker.Actions(s.uid).NoRoom || s.script.Gang != "" && (p.outage != nil || s.job.Status.Finished())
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
	case step != nil && step.AwaitGang != nil && s.obstacle(*step) == "" && (s.job.Gang == nil || s.job.Gang.Phase != step.AwaitGang.Phase):
		return &wait{giveUp: func() { s.abandon(p, "the PodGroup never had the phase %s", step.AwaitGang.Phase) }}
	case step != nil && s.job.Unjudged && step.Replica() != "" && p.outage == nil && s.obstacle(*step) != "":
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
	s.since, s.settled = p.tracker.Now, p.tracker.Now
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
	if s.last != nil {
		breach.Seen += fmt.Sprintf("; the last step was %q", s.last)
	}
	s.outcome.Breaches = append(s.outcome.Breaches, breach)
}

func (s *story) abandon(p *player, format string, args ...any) {
	s.outcome.Problem = fmt.Sprintf(format, args...)
	s.end(p)
}

func (s *story) end(p *player) {
	p.tracker.Ignore(s.uid)
	s.state, s.outcome.Over, s.versionsBefore = ended, true, len(p.tracker.Versions(s.uid))
	s.disarmCrashes()
}

// stopChurn deletes a job that is no longer judged if the operator keeps making and removing its children, which starves the others.
func (s *story) stopChurn(p *player) {
	const mostChanges = 60
	if s.deletedForChurn || s.job == nil || len(p.tracker.Versions(s.uid))-s.versionsBefore < mostChanges*max(1, len(s.job.Replicas())) {
		return
	}
	s.deletedForChurn = true
	p.Step("%s: delete the job, since its children never come to rest", s.name)
	ctx, cancel := p.Context()
	defer cancel()
	p.Must(client.IgnoreNotFound(p.actions.DeleteJob(ctx, s.name, s.uid, metav1.DeletePropagationBackground)), "deleting "+s.name)
}

// leaveOut notes why the next step, or a part of it, is not played. Chosen says that the operator was free to bring that about.
func (s *story) leaveOut(why string, chosen bool) {
	note := fmt.Sprintf("step %d (%s) was left out: %s", s.next+1, s.step(), why)
	s.outcome.Notes = append(s.outcome.Notes, note)
	if !chosen && s.outcome.UnexplainedSkip == "" && len(s.outcome.Notes) == 1 {
		s.outcome.UnexplainedSkip = note
	}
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
		s.acted, s.versionsBefore, s.steppedAt = time.Now(), len(p.tracker.Versions(s.uid)), p.tracker.Now
	}
	s.outcome.Taken, s.last = append(s.outcome.Taken, step), &step
	s.next, s.shown, s.since, s.waited, s.state = s.next+1, shown, p.tracker.Now, p.tracker.Now, playing
}

func (s *story) conclude() {
	if s.isNeighbour {
		return
	}
	s.outcome.Over = true
	s.closeOutage()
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
