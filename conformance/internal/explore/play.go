// Package explore plays scenario files: those that a user wrote, and those that it generates from a seed.
package explore

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/player"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// batch is scripts that shared a namespace and an operator, and what became of them.
type batch struct {
	scripts  []script.Scenario
	outcomes []player.Outcome
	// result is that of the batch as a whole.
	result report.Result
	// unplaced holds the breaches that name no job, such as a crash.
	unplaced []history.Breach
}

// playBatch has the model judge each script, and the invariants the whole history. ID names the namespace and the evidence.
func playBatch(ctx context.Context, config scenario.Config, features []requirement.Profile, id string, scripts ...script.Scenario) batch {
	b := batch{scripts: scripts, outcomes: make([]player.Outcome, len(scripts))}
	rule := requirement.Requirement{ID: id, Level: requirement.Core, Profile: requirement.Base}
	b.result = scenario.Run(ctx, config, rule, func(s *scenario.Scenario) {
		player.Play(s, scripts, b.outcomes, func(string) bool { return false })
	})
	if b.result.Outcome != report.Skipped && b.history() != "" {
		b.holdAgainstInvariants(config.Out)
	}
	unclaimed := func(breach history.Breach) bool {
		r, err := requirement.Find(breach.Requirement)
		return err == nil && len(r.Unclaimed(features)) > 0
	}
	b.unplaced = slices.DeleteFunc(b.unplaced, unclaimed)
	for i := range b.outcomes {
		breaches := slices.DeleteFunc(b.outcomes[i].Breaches, unclaimed)
		for k := range breaches {
			breaches[k].Requirement = requirement.Current(breaches[k].Requirement)
		}
		b.outcomes[i].Breaches = breaches
	}
	return b
}

func (b batch) history() string {
	if len(b.result.Histories) == 0 {
		return ""
	}
	return b.result.Histories[0]
}

func (b *batch) holdAgainstInvariants(dir string) {
	h, err := history.Read(filepath.Join(dir, b.history()))
	var breaches []history.Breach
	if err == nil {
		breaches, err = judge.BrokenInvariants(h)
	}
	if err != nil && b.result.Outcome == report.Passed {
		b.result.Outcome, b.result.Message = report.Error, "the invariants cannot be checked against "+b.history()+": "+err.Error()
	}
	for _, breach := range breaches {
		job, isJob := strings.CutPrefix(breach.Object, "TFJob ")
		i := slices.IndexFunc(b.outcomes, func(o player.Outcome) bool {
			return len(b.outcomes) == 1 || isJob && slices.Contains(o.Jobs, job)
		})
		if i >= 0 {
			b.outcomes[i].Breaches = append(b.outcomes[i].Breaches, breach)
		} else {
			b.unplaced = append(b.unplaced, breach)
		}
	}
}

// breach returns how a script broke a rule, or nil.
func (b batch) breach(i int, rule string) *history.Breach {
	if k := slices.IndexFunc(b.outcomes[i].Breaches, func(breach history.Breach) bool { return breach.Requirement == rule }); k >= 0 {
		return &b.outcomes[i].Breaches[k]
	}
	return nil
}

// trouble says why a script that broke no rule has not passed, or is "".
func (b batch) trouble(i int) string {
	if b.result.Outcome != report.Passed {
		return b.result.Message
	}
	return cmp.Or(b.outcomes[i].Problem, b.outcomes[i].Stuck)
}
