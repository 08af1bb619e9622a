package explore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Options says how far to explore. The run ends at the first bound that it reaches; zero is no bound.
type Options struct {
	Duration time.Duration
	// Count numbers the scenarios of all the shards together. Of those, the run plays every Shards-th, from the Shard-th on.
	Count, Shard, Shards int
	// Repeat returns the command that replays a file.
	Repeat func(file string) []string
}

const (
	// BatchesPerCore is how many are in progress at once, by default.
	BatchesPerCore = 3
	batchSize      = 40
	// clusterLife is the number of scenarios after which the cluster is replaced. That costs less than to empty it, and keeps memory flat.
	clusterLife = 1000
	// overtime is how long past the duration findings are still shrunk.
	overtime = time.Minute
	// maxErrorsInARow is how many batches in a row may end in an error.
	maxErrorsInARow = 3
)

type explorer struct {
	Options
	run     *runner.Run
	target  target.Target
	started time.Time
	// operators holds a token for each that runs.
	operators chan struct{}

	mu       sync.Mutex
	findings []*finding
	coverage coverage
	// kept holds the histories of the first batch, and of those that showed something new.
	kept []string
	// plays counts the batches of any kind, and sinceOpen their scenarios on this cluster.
	plays, sinceOpen int
	errorsInARow     int
	err              error
}

// Explore plays generated scenarios, and writes each fault that they show as a scenario file.
func Explore(ctx context.Context, options runner.Options, bounds Options) (*report.Report, error) {
	run, err := begin(options)
	if err != nil {
		return nil, err
	}
	e := &explorer{Options: bounds, run: run}
	trouble := e.explore(ctx)
	if e.coverage.played > 0 || len(e.findings) > 0 {
		fmt.Fprintf(run.Progress, "\n%s\n%s", e.status(), e.coverage.table())
		whole := publish.Result(requirement.Requirement{
			ID: "explore", Level: requirement.Core, Profile: requirement.Base, Sources: []string{},
			Rule: "Generated scenarios were played and judged. Each rule that one broke has a result of its own.",
		}, report.Passed, e.status())
		whole.Histories = e.kept
		whole.External, whole.Command, whole.Seconds = true, run.Command, time.Since(e.started).Round(time.Second).Seconds()
		run.Report.Results = append(run.Report.Results, whole)
	}
	for _, f := range e.findings {
		run.Report.Results = append(run.Report.Results, e.resultOf(f))
	}
	if trouble == nil && e.coverage.played == 0 && !slices.ContainsFunc(run.Report.Results, run.Report.FailsRun) {
		trouble = errors.New("no scenario was judged")
	}
	finished, err := run.Finish(ctx, trouble)
	if len(finished.Results) > 0 {
		publish.Summarize(run.Progress, finished, run.Out)
	}
	return finished, err
}

func (e *explorer) explore(ctx context.Context) (err error) {
	if e.target, err = e.run.Target(); err != nil {
		return err
	}
	if err := e.setFindingsAside(); err != nil {
		return err
	}
	e.started = time.Now()
	if err := e.run.Open(ctx); err != nil {
		return err
	}
	fmt.Fprintf(e.run.Progress, "Exploring %s with seed %d\n", e.target.Name, e.run.Seed)
	defer e.showProgress()()

	atOnce := operatorsAtOnce(e.run, e.target, BatchesPerCore)
	e.operators = make(chan struct{}, operatorsAtOnce(e.run, e.target, 6))
	slots := make(chan struct{}, atOnce)
	var work sync.WaitGroup
	begun := false
	for scripts := range e.batches() {
		slots <- struct{}{}
		if ctx.Err() != nil || e.trouble() != nil || e.Duration > 0 && time.Since(e.started) >= e.Duration && begun {
			break
		}
		if e.needsNewCluster() {
			work.Wait()
			if err := e.replaceCluster(ctx); err != nil {
				return err
			}
		}
		begun = true
		work.Go(func() {
			defer func() { <-slots }()
			// The slot is kept meanwhile, so that new scenarios give way to the shrinking of what has been found.
			var isolations sync.WaitGroup
			for f, suspects := range e.tally(e.play(ctx, "explore", scripts...)) {
				isolations.Go(func() { e.isolate(ctx, f, suspects) })
			}
			isolations.Wait()
		})
	}
	work.Wait()
	return e.trouble()
}

// batches sorts the shard's scenarios by gang scheduler, since those of one batch share an operator.
func (e *explorer) batches() iter.Seq[[]script.Scenario] {
	return func(yield func([]script.Scenario) bool) {
		waiting := map[string][]script.Scenario{}
		for number := e.Shard; e.Count == 0 || number <= e.Count; number += e.Shards {
			s := generate.Random(e.run.Seed, number, e.target.Features)
			waiting[s.Gang] = append(waiting[s.Gang], s)
			if len(waiting[s.Gang]) == batchSize {
				if !yield(waiting[s.Gang]) {
					return
				}
				delete(waiting, s.Gang)
			}
		}
		for _, gang := range slices.Sorted(maps.Keys(waiting)) {
			if !yield(waiting[gang]) {
				return
			}
		}
	}
}

func (e *explorer) isLate() bool {
	return e.Duration > 0 && time.Since(e.started) > e.Duration+overtime
}

func (e *explorer) needsNewCluster() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sinceOpen >= clusterLife
}

func (e *explorer) trouble() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

func (e *explorer) replaceCluster(ctx context.Context) error {
	old := e.run.Config.Site
	e.run.Config.Site, e.sinceOpen = nil, 0
	if err := errors.Join(old.Err(), old.Stop()); err != nil {
		return err
	}
	return e.run.Open(ctx)
}

// play gives each batch an evidence folder of its own below the ID's.
func (e *explorer) play(ctx context.Context, id string, scripts ...script.Scenario) batch {
	e.operators <- struct{}{}
	defer func() { <-e.operators }()
	e.mu.Lock()
	e.plays, e.sinceOpen = e.plays+1, e.sinceOpen+len(scripts)
	config := e.run.Config
	config.Round = fmt.Sprint(e.plays, "-")
	e.mu.Unlock()
	return playBatch(ctx, config, e.target.Features, id, scripts...)
}

// discard removes evidence that shows nothing new.
func (e *explorer) discard(b batch) {
	if b.history() != "" {
		rundir.Discard(e.run.Config.Out, b.history())
	}
}

// tally counts what a batch covered and found. It returns each new finding, with the scenarios that may have caused it.
func (e *explorer) tally(b batch) map[*finding][]script.Scenario {
	e.mu.Lock()
	defer e.mu.Unlock()
	news, wanted := map[*finding][]script.Scenario{}, len(e.kept) == 0
	hit := func(breach history.Breach, suspects ...script.Scenario) {
		f, isNew := e.findingOf(breach, b.history())
		wanted = wanted || isNew
		smaller := len(suspects) == 1 && len(news[f]) == 1 && size(suspects[0]) < size(news[f][0])
		if isNew && !slices.Contains(e.run.Baseline, f.rule.ID) || smaller {
			news[f] = suspects
		}
	}
	for i, outcome := range b.outcomes {
		// The steps after a breach, and those that were left out, had no part in it.
		s := b.scripts[i]
		s.Steps = outcome.Taken
		for _, breach := range outcome.Breaches {
			hit(breach, s)
		}
		switch trouble := b.trouble(i); {
		case trouble == "" || len(outcome.Breaches) > 0:
			e.coverage.note(s, outcome.State)
		case b.result.Outcome == report.Passed:
			wanted, e.coverage.unjudged = true, e.coverage.unjudged+1
			e.sayLocked("%s was not judged: %s; see %s", s.ID, trouble, b.history())
		case b.result.Outcome != report.Skipped:
			e.coverage.unjudged++
		}
	}
	for _, breach := range b.unplaced {
		hit(breach, b.scripts...)
	}
	if outcome := b.result.Outcome; outcome == report.Passed || outcome == report.Skipped || len(b.unplaced) > 0 {
		e.errorsInARow = 0
	} else {
		wanted = true
		e.errorsInARow++
		if e.errorsInARow < maxErrorsInARow {
			e.sayLocked("a batch was not judged: %s", b.result.Message)
		} else if e.err == nil {
			e.err = fmt.Errorf("%d batches in a row were not judged; the last: %s", maxErrorsInARow, b.result.Message)
		}
	}
	if wanted {
		e.kept = append(e.kept, b.result.Histories...)
	} else {
		e.discard(b)
	}
	return news
}

func (e *explorer) findingOf(breach history.Breach, evidence string) (f *finding, isNew bool) {
	i := slices.IndexFunc(e.findings, func(f *finding) bool { return f.rule.ID == breach.Requirement })
	isNew = i < 0
	if isNew {
		rule, err := requirement.Find(breach.Requirement)
		e.err = errors.Join(e.err, err)
		rule.ID = breach.Requirement
		i, e.findings = len(e.findings), append(e.findings, &finding{rule: rule, breach: breach, evidence: evidence})
		if !slices.Contains(e.run.Baseline, rule.ID) {
			e.sayLocked("found %s (%s): expected %s %s", rule.ID, rule.Level, breach.Object, breach.Expected)
		}
	}
	e.findings[i].hits++
	return e.findings[i], isNew
}

func (e *explorer) say(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sayLocked(format, args...)
}

func (e *explorer) sayLocked(format string, args ...any) {
	seconds := int(time.Since(e.started).Seconds())
	fmt.Fprintf(e.run.Progress, "[%d:%02d] %s\n", seconds/60, seconds%60, printable.Line(fmt.Sprintf(format, args...)))
}

func (e *explorer) status() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	known := 0
	for _, f := range e.findings {
		if slices.Contains(e.run.Baseline, f.rule.ID) {
			known++
		}
	}
	text := fmt.Sprintf("%s (%.0f a minute), %s covered, %s", printable.Count(e.coverage.played, "scenario"),
		float64(e.coverage.played)/time.Since(e.started).Minutes(), &e.coverage, printable.Count(len(e.findings)-known, "finding"))
	if known > 0 {
		text += fmt.Sprintf(" and %d in the baseline", known)
	}
	if e.coverage.unjudged > 0 {
		text += fmt.Sprintf("; %d more were not judged", e.coverage.unjudged)
	}
	return text
}

func (e *explorer) showProgress() (stop func()) {
	ticker, done := time.NewTicker(15*time.Second), make(chan struct{})
	var printer sync.WaitGroup
	printer.Go(func() {
		for {
			select {
			case <-ticker.C:
				e.say("%s", e.status())
			case <-done:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		printer.Wait()
	}
}
