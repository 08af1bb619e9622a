// Package runner carries out a run: it starts the site, has the specs played, and writes the report.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfjoblab/tfjoblab/conformance/internal/judge"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/existing"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// Options configures a run.
type Options struct {
	Selection target.Selection
	// Cluster defaults to the local one.
	Cluster report.ClusterKind
	// Kind and Keep are for a kind cluster, Existing for an existing one, and KubernetesVersion for the local one.
	Kind              kind.Options
	Keep              bool
	Existing          existing.Options
	KubernetesVersion string

	// UpgradeFrom is the target file of an earlier build, which adds the profile upgrade.
	UpgradeFrom string

	Focus, Profiles []string
	// Extra holds specs from outside the catalogue.
	Extra []specs.Spec
	// Baseline lists the requirements whose failure is known.
	Baseline         []string
	Strict, Thorough bool
	Out              string
	// Inputs are the files that the run was given. If one is part of the run in Out, that stays, and this one goes below it.
	Inputs    []string
	Seed      int64
	TimeScale float64
	// Parallel is the number of specs in progress at once. Zero suits the machine.
	Parallel int

	SuiteVersion string
	// Command is the command line that repeats the run.
	Command []string
	// Etcd, Faketf and Shard are the command lines of the child processes.
	Etcd, Faketf, Shard []string
	// BuildFaketf is for a test binary; see local.Options.
	BuildFaketf bool
	// BuiltIn holds the manifests of tfjoblab's own operator, if the program carries that.
	BuiltIn  fs.FS
	Progress io.Writer
}

// Check refuses settings that no run can have.
func (o Options) Check() error {
	switch {
	case !(o.TimeScale >= 1 && o.TimeScale <= 100):
		return errors.New("--time-scale must be from 1 to 100: shorter quiet windows would let faults through")
	case o.Parallel < 0:
		return errors.New("--parallel cannot be negative")
	}
	return nil
}

// Run is a report in the making: Begin, Open, add results, and Finish.
type Run struct {
	Options
	Report *report.Report
	// Config is for scenario.Run. Its site is set by Open.
	Config scenario.Config

	target *target.Target
	// allowed is what the target's own manifests grant it.
	allowed  target.Permissions
	earlier  target.Target
	release  func() error
	progress progress
	played   []string
}

// Begin takes the output folder. Finish must follow.
func Begin(options Options) (*Run, error) {
	options.Progress = printable.Writer{Writer: options.Progress}
	if out, input := spareInputs(options.Out, options.Inputs); input != "" {
		fmt.Fprintf(options.Progress, "%s is part of the run in %s, which is kept, so this run writes to %s\n", input, options.Out, out)
		options.Out = out
	}
	dir, err := filepath.Abs(options.Out)
	if err != nil {
		return nil, err
	}
	r := &Run{
		Options: options, Report: publish.Begin(options.SuiteVersion),
		Config:   scenario.Config{Out: dir, TimeScale: options.TimeScale, Seed: options.Seed, Thorough: options.Thorough},
		progress: progress{out: options.Progress, baseline: options.Baseline, done: map[string]bool{}},
	}
	r.Report.Command, r.Report.Cluster = options.Command, cmp.Or(options.Cluster, report.LocalCluster)
	r.Report.Baseline, r.Report.Strict = options.Baseline, options.Strict
	r.Report.Seed, r.Report.Thorough, r.Report.TimeScale = options.Seed, options.Thorough, options.TimeScale
	return r, r.claimOut()
}

// Finish stops the site, and writes the report whatever else went wrong. It returns the report even if that cannot be stored.
// Trouble is what ended the run early, if anything did.
func (r *Run) Finish(ctx context.Context, trouble error) (*report.Report, error) {
	var stopErr error
	if s := r.Config.Site; s != nil {
		trouble, stopErr = errors.Join(trouble, s.Err()), s.Stop()
	}
	if ctx.Err() != nil {
		trouble = errors.New("the run was interrupted")
	}
	if trouble = errors.Join(trouble, stopErr); trouble != nil {
		r.Report.Error, r.Report.Partial = trouble.Error(), true
	}
	if err := errors.Join(publish.Finish(r.Report, r.Config.Out), r.release()); err != nil {
		trouble = errors.Join(trouble, fmt.Errorf("writing the report: %w", err))
		r.Report.Error = trouble.Error()
	}
	return r.Report, trouble
}

// Certify runs the suite. Once it has an output folder it returns a report.
func Certify(ctx context.Context, options Options) (*report.Report, error) {
	chosen, err := choose(options)
	if err != nil {
		return nil, err
	}
	r, err := Begin(options)
	if err != nil {
		return nil, err
	}
	r.Report.Partial = len(options.Focus)+len(options.Profiles) > 0
	for _, extra := range options.Extra {
		if id := extra.Requirement.ID; !has(chosen, id) {
			fmt.Fprintf(r.Progress, "The extra spec %s does not run, because Focus or Profiles leaves it out\n", id)
		}
	}
	for _, spec := range chosen {
		r.Report.Results = append(r.Report.Results, publish.Result(spec.Requirement, report.Skipped, "the run ended before this spec"))
	}
	finished, err := r.Finish(ctx, r.play(ctx, chosen))
	if len(r.played) > 0 {
		for _, id := range r.played {
			if !r.progress.done[id] {
				r.progress.show(*r.resultOf(id))
			}
		}
		publish.Summarize(r.Progress, finished, r.Out)
	}
	return finished, err
}

func (r *Run) play(ctx context.Context, chosen []specs.Spec) error {
	t, err := r.Target()
	if err != nil {
		return err
	}
	var ids []string
	var extra, upgrades []specs.Spec
	for i, spec := range chosen {
		if result, settled := unplayable(spec, t); settled {
			r.Report.Results[i] = result
		} else if r.Report.Results[i].External {
			extra = append(extra, spec)
		} else if spec.Requirement.Profile == requirement.Upgrade {
			upgrades = append(upgrades, spec)
		} else {
			ids = append(ids, spec.Requirement.ID)
		}
	}
	r.progress.total = len(ids) + len(extra) + len(upgrades)
	if r.progress.total == 0 {
		return nothingCanRun(r.Report.Results[0])
	}
	if err := r.Open(ctx); err != nil {
		return err
	}
	fmt.Fprintf(r.Progress, "Running %d specs against %s, %d at a time, with seed %d\n",
		r.progress.total, t.Name, min(r.progress.total, r.parallel()), r.Seed)
	if shared, ok := r.Config.Site.(site.Shared); ok && !r.Config.Site.About().Has(site.Undivided) {
		err = r.playSharing(ctx, shared, ids)
	} else {
		err = r.runShards(ctx, r.parallel(), ids, r.record)
	}
	r.playHere(ctx, extra)
	r.applyInvariants() // The histories of an upgrade come later, since they hold an earlier build's faults too.
	err = errors.Join(err, r.playUpgrades(ctx, upgrades))
	if missing := r.progress.total - len(r.played); err == nil && missing > 0 {
		return fmt.Errorf("%d specs gave no result; see %s", missing, filepath.Join(r.Config.Out, rundir.Logs))
	}
	return err
}

// playHere plays the specs that exist only in this process, where Ginkgo may have run already and cannot again.
func (r *Run) playHere(ctx context.Context, extra []specs.Spec) {
	if len(extra) == 0 {
		return
	}
	defer scenario.CatchExpectations()()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(r.parallel())
	for _, spec := range extra {
		group.Go(func() error {
			result := play(ctx, r.Config, spec)
			mu.Lock()
			defer mu.Unlock()
			r.record(result)
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
}

func (r *Run) resultOf(id string) *report.Result {
	return &r.Report.Results[slices.IndexFunc(r.Report.Results, func(result report.Result) bool { return result.ID == id })]
}

// record holds back what may yet change: a blocked result, and the pass of an invariant.
func (r *Run) record(result report.Result) {
	*r.resultOf(result.ID) = result
	if !slices.Contains(r.played, result.ID) { // A spec whose result was void is played again.
		r.played = append(r.played, result.ID)
	}
	if result.Outcome != report.Blocked && (result.Outcome != report.Passed || !judge.Is(result.ID)) {
		r.progress.show(result)
	}
}

// applyInvariants leaves out the histories of extra specs, which must not bear on a certificate.
func (r *Run) applyInvariants() {
	own := r.Report.Results
	if first := slices.IndexFunc(own, func(result report.Result) bool { return result.External }); first >= 0 {
		own = own[:first]
	}
	judgeHistories(own, r.Config.Out)
}
