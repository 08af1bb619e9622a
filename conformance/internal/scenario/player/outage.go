package player

import (
	"reflect"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

// outage is a time in which the operator is stopped, or a watch of it is held. Every story meets it.
type outage struct {
	// members are the stories that asked for it.
	members []*story
	end     func()
}

// outageKind is what stories must agree in to share an outage.
type outageKind struct {
	step script.Step
	// timed says that a timer is run down before the start. An operator that had other stories' backlog to work off
	// might first look at the job when that timer is already due, and so pass although it had lost the timer.
	timed bool
}

func (s *story) wantedOutage() outageKind {
	ahead := s.script.Steps[s.next:]
	end := slices.IndexFunc(ahead, script.Step.Closes)
	return outageKind{ahead[0], end >= 0 && ahead[end].StartOperator != nil && ahead[end].StartOperator.TimeLeft != nil}
}

// beginOutage begins the one that the first waiting story asks for. Those that ask for another wait on.
func (p *player) beginOutage() {
	first := p.stories[slices.IndexFunc(p.stories, func(s *story) bool { return s.state == awaitingOutage })]
	wanted := first.wantedOutage()
	p.outage = &outage{}
	for _, story := range p.stories {
		story.disarmCrashes()
		if story.state == awaitingOutage && reflect.DeepEqual(story.wantedOutage(), wanted) {
			p.outage.members = append(p.outage.members, story)
			story.took(p, nil)
		} else {
			story.addOutage(wanted.step)
		}
	}
	if hold := wanted.step.HoldWatch; hold != nil {
		p.outage.end = p.DelayEvents(hold.Resource, hold.Lost)
	} else {
		p.Operator().Kill()
		p.outage.end = p.Operator().Start
	}
	p.restartClocks()
}

func (p *player) endOutage() {
	timers := map[*story]time.Time{}
	for _, story := range p.outage.members {
		if story.state == awaitingOutage {
			shown, due := story.runDownTimer(p)
			timers[story] = due
			story.took(p, shown)
		}
	}
	p.outage.end()
	p.outage = nil
	for story, due := range timers {
		if !due.IsZero() && time.Until(due) < p.Timeouts.Quiet {
			story.abandon(p, "the operator took so long to start that the job's timer was no longer ahead")
		}
	}
	p.restartClocks()
}

func (p *player) restartClocks() {
	p.tracker.Update() // An operator that is shared has made us wait our turn.
	for _, story := range p.stories {
		story.since, story.settled = p.tracker.Now, p.tracker.Now
	}
}

// runDownTimer comes just before the operator starts, so the timer is still ahead then, however long the other stories took.
// It returns when that is now due, or the zero time if the step asks for none.
func (s *story) runDownTimer(p *player) (shown func(*model.Job) bool, due time.Time) {
	start := s.step().StartOperator
	stored, set := s.job.Timer()
	if start == nil || start.TimeLeft == nil {
		return nil, due
	}
	if !set {
		s.leaveOut("the job has no deadline or TTL running", s.job.Status.Finished() || s.job.Leaving || s.job.Unjudged)
		return nil, due
	}
	left := time.Duration(*start.TimeLeft) + 2*p.Operator().StartUp() + p.Timeouts.Quiet
	if time.Duration(*start.TimeLeft) <= time.Minute {
		s.horizon += left
	}
	by := (time.Until(stored) - left).Truncate(time.Second)
	if by <= 0 {
		return nil, stored
	}
	ctx, cancel := p.Context()
	defer cancel()
	revision, err := p.actions.Elapse(ctx, s.name, by)
	p.Must(err, s.name+": running down its timer")
	return reaches(revision), stored.Add(-by)
}

// shareCrashes tells each story of the crashes that others have caused since the last call.
func (p *player) shareCrashes() {
	for _, cause := range p.stories {
		fired := 0
		for _, crash := range cause.crashes {
			fired += crash.Fired()
		}
		for _, other := range p.stories {
			if fired > cause.crashesShared && other != cause {
				other.addOutage(script.Step{StopOperator: &script.Empty{}})
			}
		}
		cause.crashesShared = fired
	}
}

// addOutage adds another story's outage to the steps taken, so that those repeat alone what this one met in the batch.
func (s *story) addOutage(step script.Step) {
	if s.uid == "" || s.isNeighbour || s.state == ended {
		return
	}
	both, taken := []script.Step{step, *step.Closer()}, s.outcome.Taken
	if !reflect.DeepEqual(taken[max(0, len(taken)-2):], both) {
		s.outcome.Taken = append(taken, both...)
	}
}

// closeOutage ends the one in which a story was cut short, so that its steps are a valid scenario.
func (s *story) closeOutage() {
	for _, step := range slices.Backward(s.outcome.Taken) {
		if closer := step.Closer(); closer != nil {
			s.outcome.Taken = append(s.outcome.Taken, *closer)
			return
		} else if step.Closes() {
			return
		}
	}
}
