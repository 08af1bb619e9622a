package scenario

import (
	"context"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// BeforeUpgrade runs the part of a spec that the earlier build serves. What goes wrong there says nothing about the target.
func (s *Scenario) BeforeUpgrade(prepare func()) {
	defer func() {
		switch end := recover().(type) {
		case nil:
		case ending:
			if end.failure != nil {
				message := "the earlier build did not bring the jobs to where the upgrade starts: " + end.message
				end = ending{outcome: report.Error, message: message}
			}
			panic(end)
		default:
			panic(end)
		}
	}()
	prepare()
	s.waitQuietWindow()
}

// Switch stops the operator, takes one leg of the upgrade, runs meanwhile if that is set, and starts that leg's build.
// A failure from then on names the leg.
func (s *Scenario) Switch(leg site.Leg, meanwhile func()) {
	operator := s.Operator()
	stage, ok := s.stage.(site.Upgrading)
	if !ok {
		panic(s.spec.lacking("an earlier build"))
	}
	operator.Kill()
	s.title = "after " + leg.Name
	s.Step("begin %s", leg.Name)
	s.whileJobsRest(func(ctx context.Context) { s.Must(stage.Switch(ctx, leg), leg.Name) })
	if meanwhile != nil {
		meanwhile()
	}
	operator.Start()
}

// whileJobsRest takes our watch of jobs across a change of their CRD, after which the server cannot resume it.
// The operator is down, so there is no event to miss.
func (s *Scenario) whileJobsRest(change func(context.Context)) {
	s.sync()
	s.checkHarness()
	jobs := s.world.streams[history.TFJob]
	jobs.end()
	ctx, cancel := s.Context()
	defer cancel()
	change(ctx)
	time.Sleep(s.Timeouts.Quiet) // The server gives no sign of having taken up the CRD and the RBAC.
	_, version, err := s.world.list(ctx, listOf(s.JobKind()))
	s.Must(err, "listing the jobs")
	s.world.mu.Lock()
	jobs.broken = false
	s.world.mu.Unlock()
	s.Must(s.world.watch(s.spec.ctx, history.TFJob, version), "watching the jobs")
	s.stops = append(s.stops, jobs.end)
}
