package scenario

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// Unsupported ends the spec for a target that turns out to lack what it is about.
func (s *Scenario) Unsupported(reason string) {
	panic(ending{outcome: report.Unsupported, message: reason})
}

// Fail ends the spec with the operator to blame. Expected reads on from "expected", as in "no write".
func (s *Scenario) Fail(expected, seen string) {
	s.FailWith(report.Failure{Expected: expected, Seen: seen})
}

// FailWith is Fail for a failure that has an object.
func (s *Scenario) FailWith(failure report.Failure) { panic(s.failing(failure)) }

// failing returns only once everything but the operator has been ruled out.
func (s *Scenario) failing(failure report.Failure) ending {
	s.checkHarness()
	failure.Time = time.Now()
	if len(s.operators) > 0 {
		ctx, cancel := s.Context()
		defer cancel()
		s.stage.SaveLogs(ctx)
		if !s.Has(site.PromptNode) {
			s.Must(s.unreached, "reaching a running process through the API server's pod proxy")
		}
		s.checkKubelets()
		s.checkServing()
		if hindrance := s.hindrance(); hindrance != "" {
			failure.Seen += "; note that " + hindrance
		}
		if text := s.recoveredPanic(); text != "" {
			failure.Seen += "; the operator had recovered from a panic: " + s.recorder.Hide(text)
		}
	}
	if s.recorder != nil {
		failure.History, failure.Injected = path.Join(s.dir, history.FileName), injected(s.recorder.History())
	}
	if s.title != "" {
		failure.Expected += " (" + s.title + ")"
	}
	s.failed = true
	return ending{outcome: report.Failed, message: failure.String(), failure: &failure}
}

// unmetExpectation is the panic that carries Gomega's message to the scenario.
type unmetExpectation string

var catching sync.Mutex

// CatchExpectations makes a failure of Gomega's Expect end the scenario whose body it is in, until restore.
// It waits for any other caller to restore, since Gomega has one handler for the process.
func CatchExpectations() (restore func()) {
	catching.Lock()
	before := gomega.Default
	gomega.Default = gomega.NewGomega(func(message string, _ ...int) { panic(unmetExpectation(message)) })
	formatter := format.RegisterCustomFormatter(func(value any) (string, bool) { return Plain(value), true })
	return func() {
		format.UnregisterCustomFormatter(formatter)
		gomega.Default = before
		catching.Unlock()
	}
}

// failExpectation takes a failure from Gomega's Expect, whose description comes first if it has one.
func (s *Scenario) failExpectation(message string) {
	expected, seen, _ := strings.Cut(message, "\n")
	if strings.HasPrefix(expected, "Expected") {
		expected, seen = "the rule to hold", message
	}
	s.Fail(expected, plainMessage(seen))
}

func (s *Scenario) errorf(format string, args ...any) {
	panic(ending{outcome: report.Error, message: fmt.Sprintf(format, args...)})
}

// Must ends the spec as an error, unless err is nil.
func (s *Scenario) Must(err error, doing string) {
	if lacking, ok := errors.AsType[site.Ability](err); ok {
		panic(s.spec.lacking(lacking))
	}
	if err != nil {
		s.errorf("%s: %v", doing, err)
	}
}

func (s *Scenario) noteBackgroundError(err error) {
	s.backgroundMu.Lock()
	defer s.backgroundMu.Unlock()
	if s.backgroundErr == nil {
		s.backgroundErr = err
	}
}

// checkHarness ends the spec as an error if anything that a verdict would rest on has broken.
func (s *Scenario) checkHarness() {
	s.Must(s.spec.ctx.Err(), "the run")
	s.backgroundMu.Lock()
	backgroundErr := s.backgroundErr
	s.backgroundMu.Unlock()
	s.Must(backgroundErr, "the harness")
	if s.stage != nil {
		s.Must(s.stage.Err(), "the site")
	}
	if s.world != nil {
		if gaps := s.world.gaps(); len(gaps) > 0 {
			s.errorf("the harness lost its watch on %v", gaps)
		}
	}
}

// checkHealth also fails the spec if the operator has crashed: a dead operator keeps most rules by doing nothing.
func (s *Scenario) checkHealth() {
	s.checkHarness()
	for _, operator := range s.operators {
		if crash := operator.of.State().Crash; crash != "" {
			s.FailWith(report.Failure{Object: "the operator", Expected: "to keep running", Seen: "it ended: " + crash})
		}
	}
}

// Keep writes a scenario file into the evidence, and returns its path from the run's folder.
func (s *Scenario) Keep(name string, content []byte) string {
	file, err := rundir.CreateRow(s.evidence(""), name, content)
	s.Must(err, "keeping "+name)
	return path.Join(s.dir, file)
}

// Abandon ends the spec as an error.
func (s *Scenario) Abandon(why string) { s.errorf("%s", why) }

// Remark gives a spec that passes a message.
func (s *Scenario) Remark(text string) { s.spec.remark = text }

// Block ends a spec that never came to its rule, because the operator first broke the requirement with that ID.
func (s *Scenario) Block(id string, failure report.Failure) {
	failure.Precondition = true
	end := s.failing(failure)
	end.outcome, end.blockedBy = report.Blocked, id
	panic(end)
}
