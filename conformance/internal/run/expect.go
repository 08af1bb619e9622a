package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// stuck is the state of a job on which the run gave up.
const stuck = "Stuck"

// States are those that can be expected.
var States = []string{history.Succeeded, history.Failed, stuck, history.Running, history.Restarting, history.Suspended}

// passing reports whether the expected state is one that a job passes through.
func (p *player) passing() bool {
	return p.Expect != "" && !slices.Contains([]string{history.Succeeded, history.Failed, stuck}, p.Expect)
}

// meets reports whether a job is as expected. A state that it passes through counts only from the last fault on.
func (p *player) meets(j job) bool {
	state := p.observer.state(j)
	switch status := state.Job.Status; p.Expect {
	case "", history.Succeeded:
		return status.Is(history.Succeeded) && !status.Is(history.Failed)
	case history.Failed:
		return status.Is(history.Failed) && !status.Is(history.Succeeded)
	case stuck:
		return !status.Finished() && state.Change != history.Deleted
	}
	return p.observer.reached(state.UID, p.Expect)
}

// judge prints each job's outcome, and reports whether all is as expected.
func (p *player) judge() (good bool) {
	good = true
	for _, f := range p.injector.unplayed() {
		fmt.Fprintf(p.Out, "The fault %q was never played: no replica that it names got that far.\n", f.text)
		good = false // That a job survives what never happened proves nothing.
	}
	for _, j := range p.jobs {
		state := p.observer.state(j)
		result, trained := p.observer.resultOf(j)
		text := describeVerdict(state.Job.Status, result, trained)
		if p.Exec != nil && strings.HasPrefix(text, history.Succeeded) {
			text = history.Succeeded // Only faketf reports a model.
		}
		met := p.meets(j)
		good = good && met
		if p.Expect != "" && met {
			text += fmt.Sprintf(" (%s, as expected)", p.Expect)
		} else if p.Expect != "" {
			text += fmt.Sprintf(" (%s was expected)", p.Expect)
		}
		fmt.Fprintln(p.Out, printable.Line("TFJob "+state.label+" "+text))
	}
	return good
}
