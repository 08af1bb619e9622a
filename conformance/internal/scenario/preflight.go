package scenario

import (
	"context"
	"errors"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/report"
	"github.com/tfjoblab/tfjoblab/conformance/internal/requirement"
)

// Preflight checks that the operator starts and acts at all. One that does not would pass some specs
// by doing nothing and fail the rest, and neither would say anything about its faults.
func Preflight(ctx context.Context, config Config) error {
	result := Run(ctx, config, requirement.Requirement{ID: "preflight", Profile: requirement.Base}, func(s *Scenario) {
		job := s.Submit(TFJob().Chief().Workers(1))
		for watch := s.spec.pace.stopwatch(); len(job.peek().Pods) == 0; s.pause(watch) {
			if watch.elapsed() > s.Timeouts.Act {
				s.errorf("the operator never acted: it made no pod for a plain job in %s%s\n%s",
					s.Timeouts.Act.Round(time.Second), s.forbidden(), s.Operator().instance.LogTail())
			}
		}
	})
	if result.Outcome != report.Passed {
		return errors.New(result.Message)
	}
	return nil
}
