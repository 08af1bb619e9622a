package explore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// findingPrefix begins the ID of each finding, and so its file's name.
const findingPrefix = "found-"

// finding is a rule that the operator broke. All the scenarios that break it count as one cause.
type finding struct {
	rule requirement.Requirement
	hits int
	// breach is what the evidence shows.
	breach   history.Breach
	evidence string
	// script is the smallest scenario so far that shows it, once there is one.
	script *script.Scenario
	// origin is the ID of the first.
	origin string
	// standing ends the sentence that describes the file. It is empty once a replay has confirmed that.
	standing string
	// sameAs is an earlier finding that shrank to the same scenario.
	sameAs *finding
}

func (f *finding) id() string {
	return strings.TrimRight((findingPrefix + f.rule.ID)[:min(50, len(findingPrefix+f.rule.ID))], "-")
}

func (e *explorer) fileOf(f *finding) string {
	if f.sameAs != nil {
		f = f.sameAs
	}
	return filepath.Join(e.run.Out, rundir.Findings, f.id()+".yaml")
}

// setFindingsAside leaves the folder to this run's. Those of an earlier one took long to find, and may have been edited.
func (e *explorer) setFindingsAside() error {
	earlier, _ := fs.Glob(os.DirFS(e.run.Out), rundir.Findings+"/"+findingPrefix+"*.yaml") // The pattern is sound.
	kept, err := rundir.SetAside(e.run.Out, earlier)
	if kept != "" {
		fmt.Fprintln(e.run.Progress, "The findings of an earlier run have been moved to", filepath.Join(kept, rundir.Findings))
	}
	return errors.Join(err, os.MkdirAll(filepath.Join(e.run.Out, rundir.Findings), 0o755))
}

// keep writes a finding each time that it gets better, so that the run may be cut short at any moment.
func (e *explorer) keep(f *finding, s script.Scenario, standing string) script.Scenario {
	e.mu.Lock()
	defer e.mu.Unlock()
	s = apply(s, func(s *script.Scenario) { s.Job["metadata"] = map[string]any{"name": "train"} })
	s.ID, s.Description = f.id(), fmt.Sprintf("%s broke %s in %s. This is %s.", e.target.Name, f.rule.ID, f.origin, standing)
	f.script, f.standing = &s, standing
	text, err := s.Marshal()
	if err == nil {
		err = os.WriteFile(e.fileOf(f), text, 0o644)
	}
	e.err = errors.Join(e.err, err)
	return s
}

// isolate narrows a fault down from the scenarios that may have caused it, to one small file that is seen to repeat it.
func (e *explorer) isolate(ctx context.Context, f *finding, suspects []script.Scenario) {
	for len(suspects) > 1 {
		suspects = e.bisect(ctx, f, suspects)
		if suspects == nil {
			e.say("%s: no one scenario repeats it, so it has no file; see %s", f.rule.ID, f.evidence)
			return
		}
	}
	e.mu.Lock()
	f.origin = suspects[0].ID
	e.mu.Unlock()
	first := e.keep(f, suspects[0], "that scenario, not yet shrunk")
	small := shrink(first, func(candidates []script.Scenario) []bool { return e.try(ctx, f, candidates) },
		func(s script.Scenario) { e.keep(f, s, "that scenario, shrunk in part") })

	// A candidate had others beside it, so each is played once more alone, as replay would.
	for _, s := range slices.CompactFunc([]script.Scenario{small, first}, func(a, b script.Scenario) bool { return sameAs(a)(b) }) {
		played := e.play(ctx, f.rule.ID, s)
		if breach := played.breach(0, f.rule.ID); breach != nil {
			e.confirm(f, s, *breach, played.history())
			return
		}
		e.discard(played)
		if ctx.Err() != nil {
			return
		}
	}
	e.keep(f, small, "what is left of that scenario, but played alone it did not repeat the fault, which may be a race")
	e.say("%s did not recur in a replay: %s", f.rule.ID, e.fileOf(f))
}

func (e *explorer) confirm(f *finding, s script.Scenario, breach history.Breach, evidence string) {
	s = e.keep(f, s, "the smallest scenario found that repeats it")
	e.mu.Lock()
	f.breach, f.evidence, f.standing = breach, evidence, ""
	for _, other := range e.findings {
		if other != f && other.script != nil && other.standing == "" && other.sameAs == nil && sameAs(s)(*other.script) {
			e.err = errors.Join(e.err, os.Remove(e.fileOf(f)))
			f.sameAs = other
			break
		}
	}
	e.mu.Unlock()
	e.say("confirmed %s in %s: %s", f.rule.ID, printable.Count(len(s.Steps), "step"), e.fileOf(f))
}

func (e *explorer) bisect(ctx context.Context, f *finding, suspects []script.Scenario) []script.Scenario {
	for half := range slices.Chunk(suspects, (len(suspects)+1)/2) {
		if e.isLate() {
			break
		}
		played := e.play(ctx, "shrink", half...)
		e.discard(played)
		breaksRule := func(b history.Breach) bool { return b.Requirement == f.rule.ID }
		if played.breach(0, f.rule.ID) != nil || slices.ContainsFunc(played.unplaced, breaksRule) {
			return half
		}
	}
	return nil
}

// try says which of the candidates break the finding's rule.
func (e *explorer) try(ctx context.Context, f *finding, candidates []script.Scenario) []bool {
	groups := map[string][]int{}
	for i, s := range candidates {
		key := s.Gang
		if !strings.HasPrefix(f.breach.Object, "TFJob ") && f.breach.Job == "" {
			key = fmt.Sprint(i) // The fault names no job, so each candidate needs an operator of its own.
		}
		groups[key] = append(groups[key], i)
	}
	shows := make([]bool, len(candidates))
	var plays sync.WaitGroup
	for _, group := range groups {
		if e.isLate() || ctx.Err() != nil {
			break
		}
		plays.Go(func() {
			var scripts []script.Scenario
			for _, i := range group {
				scripts = append(scripts, candidates[i])
			}
			played := e.play(ctx, "shrink", scripts...)
			e.discard(played)
			for k, i := range group {
				shows[i] = played.breach(k, f.rule.ID) != nil
			}
		})
	}
	plays.Wait()
	return shows
}

func (e *explorer) resultOf(f *finding) report.Result {
	result := publish.Result(f.rule, report.Failed, "")
	result.Failure, result.Command = report.FailureOf(f.breach, f.evidence), e.run.Command
	result.Message = fmt.Sprintf("in %s, %s", printable.Count(f.hits, "scenario"), result.Failure)
	if f.script != nil {
		result.Command = e.Repeat(e.fileOf(f))
		if f.standing == "" {
			result.Histories = []string{f.evidence}
		} else {
			result.Message += fmt.Sprintf("\n%s is %s", e.fileOf(f), f.standing)
		}
	}
	return result
}
