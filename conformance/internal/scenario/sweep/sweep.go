// Package sweep kills an operator after its own writes, and compares the outcome with its own clean run.
// So it needs no opinion on what the outcome should be.
package sweep

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// Lifecycle is the life of one job, whose pods have no processes.
type Lifecycle struct {
	Options []scenario.Option
	Job     scenario.Manifest
	// Started holds once the submitted job is ready for the first of the Stages.
	Started []scenario.Matcher
	Stages  []Stage
}

// Stage is something that happens to the job, and what holds once the operator has dealt with it.
type Stage struct {
	Name string
	Act  func(*scenario.Job)
	Goal []scenario.Matcher
}

// Sweep is the spec: a clean run, then one run for each crash point chosen.
func (l Lifecycle) Sweep(s *scenario.Scenario) {
	var points []point
	var want string
	s.Sub("clean run", func(s *scenario.Scenario) { points, want = l.learn(s) })
	if !s.Thorough() {
		points = sample(points)
	}
	for _, p := range points {
		s.Sub(fmt.Sprintf("killed after %s, at the stage %q", p, l.stageName(p.stage)), func(s *scenario.Scenario) { l.crash(s, p, want) })
	}
}

func (l Lifecycle) stageName(stage int) string {
	if stage == 0 {
		return "start"
	}
	return l.Stages[stage-1].Name
}

func (l Lifecycle) prepare(s *scenario.Scenario) {
	s.Use(append(slices.Clip(l.Options), scenario.NoProcesses(), scenario.FaultsLater())...)
}

// play calls enter ahead of each stage, the submission being stage 0, and waits for each goal with await.
func (l Lifecycle) play(s *scenario.Scenario, enter func(stage int), await func(*scenario.Job, ...scenario.Matcher)) *scenario.Job {
	enter(0)
	job := s.Submit(l.Job)
	await(job, l.Started...)
	for i, stage := range l.Stages {
		enter(i + 1)
		stage.Act(job)
		await(job, stage.Goal...)
	}
	return job
}

func (l Lifecycle) learn(s *scenario.Scenario) ([]point, string) {
	l.prepare(s)
	var starts []int
	job := l.play(s, func(int) { starts = append(starts, len(scenario.RequestsIn(s.History()))) }, (*scenario.Job).Given)
	s.Settle()
	return pointsIn(scenario.RequestsIn(s.History()), starts), outcomeOf(job.Snapshot())
}

func (l Lifecycle) crash(s *scenario.Scenario, p point, want string) {
	l.prepare(s)
	var stage atomic.Int64
	reached := p.counter()
	crash := s.CrashAfter("", p.String(), func(r history.Request) bool { return reached(r, int(stage.Load())) })
	if !p.certain() {
		crash.Optional()
	}

	job := l.play(s, func(next int) { stage.Store(int64(next)) }, (*scenario.Job).Eventually)
	if crash.Fired() == 0 {
		s.EventuallyQuiet() // The write may be among the last.
	}
	if crash.Fired() == 0 {
		crash.Lift()
		s.Step("this run needed fewer writes, so the crash comes after its last")
		s.Operator().Restart()
	}
	s.AwaitRecovery()

	same := scenario.Have("the outcome of the clean run, "+want, outcomeOf, gomega.Equal(want))
	job.Eventually(same)
	job.Consistently(same)
}
