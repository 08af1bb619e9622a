package scenario

import (
	"errors"
	"slices"
	"sync"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Mode turns on a feature that the requirement can do without. The target must claim it.
func Mode(feature requirement.Profile) Option {
	return func(s *setup) { s.modes = append(slices.Clip(s.modes), feature) }
}

// Stall keeps the first of the calls from the server until release, as a slow webhook would.
func (s *Scenario) Stall(calls Calls) (fault *Fault, release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	fault = s.Inject("", "stall "+calls.String(), calls.Match, 1, proxy.Effect{Before: func(history.Request) { <-released }})
	s.stops = append(s.stops, release)
	return fault, release
}

// AwaitRecovery waits until a killed operator has been started again and watches jobs and pods.
func (s *Scenario) AwaitRecovery() {
	s.eventually(s.Timeouts.Start, false, probeOf("the operator to come back", func() error {
		var watched map[string]bool
		for _, r := range s.recorder.History() {
			if r.Operator != nil && r.Operator.Change == history.OperatorKilled {
				watched = map[string]bool{}
			}
			if q := r.Request; q != nil && q.Verb == "watch" && q.Succeeded() && watched != nil {
				watched[q.Resource] = true
			}
		}
		if !watched["tfjobs"] || !watched["pods"] {
			return errors.New("it does not watch both TFJobs and pods")
		}
		return nil
	}))
}

// RestartElsewhere starts the operator again with another, empty namespace as its ${namespace}.
// What it asks of the whole cluster is still answered from the scenario's.
func (o *Operator) RestartElsewhere() {
	s, process := o.s, o.process()
	o.Kill()
	elsewhere := s.newNamespace(s.spec.requirement.ID + "-")
	s.Must(process.Move(elsewhere), "preparing the operator")
	s.Step("give the operator the namespace %s", elsewhere)
	s.obstacles["namespace"] = "the operator serves another namespace"
	o.Start()
	s.AwaitRecovery()
}
