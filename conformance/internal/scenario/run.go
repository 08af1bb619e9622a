// Package scenario is the vocabulary that specs are written in.
//
// A scenario has a namespace on a site. Its methods return only on success. They end the spec as failed if the
// operator is to blame, as an error if the harness is, and as skipped if the site cannot do what they ask.
package scenario

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Config is what all the scenarios of a run share.
type Config struct {
	Site site.Site `json:"-"`
	// Out takes the evidence, and Round begins the names of its folders.
	Out, Round string
	TimeScale  float64
	Seed       int64
	Thorough   bool
}

// Timeouts holds every wait of the suite.
type Timeouts struct {
	// Start is for an operator to begin watching.
	Start time.Duration
	// Act is for it to react. Passing specs never wait this out, so it can be generous.
	Act time.Duration
	// Quiet is how long something must stay so to count as lasting.
	Quiet time.Duration
}

// NewTimeouts returns the timeouts, stretched by scale.
func NewTimeouts(scale float64) Timeouts {
	scaled := func(d time.Duration) time.Duration { return time.Duration(float64(d) * scale) }
	return Timeouts{Start: scaled(30 * time.Second), Act: scaled(15 * time.Second), Quiet: scaled(2 * time.Second)}
}

// spec is one requirement being checked, in one scenario or several.
type spec struct {
	ctx         context.Context
	config      Config
	requirement requirement.Requirement
	pace        *pace
	histories   []string
	remark      string
	longWait    time.Duration
	// waited is the time spent in the queue for a shared operator.
	waited time.Duration
}

func (sp *spec) queued(since time.Time) { sp.waited += time.Since(since) }

// ending is the panic that ends a spec early.
type ending struct {
	outcome   report.Outcome
	message   string
	failure   *report.Failure
	dropped   []string
	blockedBy string
}

// Run plays a spec. Several can be played at once. One that uses Gomega's Expect needs CatchExpectations.
func Run(ctx context.Context, config Config, r requirement.Requirement, body func(*Scenario)) (result report.Result) {
	sp := &spec{ctx: ctx, config: config, requirement: r, pace: startPace()}
	defer sp.pace.stop()

	started := time.Now()
	defer func() {
		end := ending{outcome: report.Passed, message: sp.remark}
		switch recovered := recover().(type) {
		case nil:
		case ending:
			end = recovered
		case site.Ability:
			end = sp.lacking(recovered)
		default:
			end = ending{outcome: report.Error, message: fmt.Sprintf("the spec panicked: %v\n%s", recovered, debug.Stack())}
		}
		if ctx.Err() != nil {
			end = ending{outcome: report.Skipped, message: "the run was interrupted"}
		}
		result = publish.Result(r, end.outcome, end.message)
		result.Failure, result.Dropped, result.BlockedBy, result.Histories = end.failure, end.dropped, end.blockedBy, sp.histories
		result.WaitSeconds = sp.longWait.Seconds()
		result.Seconds = (time.Since(started) - sp.waited).Round(10 * time.Millisecond).Seconds()
	}()
	sp.play("", body)
	return result
}

func (sp *spec) play(title string, body func(*Scenario)) {
	s := newScenario(sp, title)
	defer s.close()
	defer func() {
		// It is judged while the scenario is still there, since the harness may be to blame.
		switch recovered := recover().(type) {
		case nil:
		case unmetExpectation:
			s.failExpectation(string(recovered))
		default:
			panic(recovered)
		}
	}()
	body(s)
	s.conclude()
}
