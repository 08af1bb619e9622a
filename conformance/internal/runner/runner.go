// Package runner carries out a certification: it owns the cluster, the shards, the report and the exit code.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/cluster"
	"github.com/tfjoblab/tfjoblab/conformance/internal/invariant"
	"github.com/tfjoblab/tfjoblab/conformance/internal/report"
	"github.com/tfjoblab/tfjoblab/conformance/internal/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// Options configures a run.
type Options struct {
	Selection         target.Selection
	KubernetesVersion string
	Focus, Profiles   []string
	// Baseline lists the requirements whose failure is known.
	Baseline  []string
	Thorough  bool
	Out       string
	Seed      int64
	TimeScale float64
	// Parallel is the number of specs in progress at once. Zero suits the machine.
	Parallel int

	SuiteVersion string
	// Command is the command line that repeats the run.
	Command []string
	// Etcd, Faketf and Shard are the command lines of the child processes.
	Etcd, Faketf, Shard []string
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn  fs.FS
	Progress io.Writer
}

type run struct {
	Options
	dir      string
	report   *report.Report
	progress progress
}

// Certify runs the suite. Once it has an output folder it returns a report, and has written it, whatever else went wrong.
func Certify(ctx context.Context, options Options) (*report.Report, error) {
	chosen, err := choose(options.Focus, options.Profiles)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(options.Out)
	if err != nil {
		return nil, err
	}
	release, err := claimOut(dir)
	if err != nil {
		return nil, err
	}
	r := &run{Options: options, dir: dir, progress: progress{out: options.Progress, baseline: options.Baseline}, report: &report.Report{
		SchemaVersion: report.SchemaVersion, SuiteVersion: options.SuiteVersion, Command: options.Command,
		Seed: options.Seed, Thorough: options.Thorough, TimeScale: options.TimeScale, Started: time.Now(),
		Catalogue: report.FingerprintOf(requirement.All()), Baseline: options.Baseline, Results: []report.Result{},
	}}
	for _, requirement := range chosen {
		r.report.Results = append(r.report.Results, report.NewResult(requirement, report.Skipped, "the run ended before this spec"))
	}

	err = r.play(ctx, chosen)
	if ctx.Err() != nil {
		err = errors.New("the run was interrupted")
	}
	if err != nil {
		r.report.Error = err.Error()
	}
	r.report.Partial = err != nil || len(options.Focus)+len(options.Profiles) > 0
	r.report.Finished = time.Now()
	r.report.Judge()
	if err := errors.Join(r.report.Write(dir), release()); err != nil {
		return nil, fmt.Errorf("writing the report: %w", err)
	}
	if r.progress.done > 0 {
		summarize(options.Progress, r.report, options.Out)
	}
	return r.report, err
}

func (r *run) play(ctx context.Context, chosen []requirement.Requirement) (err error) {
	t, err := target.Resolve(r.Selection)
	if err != nil {
		return err
	}
	r.report.Target = report.Target{Name: t.Name, Features: t.Features}
	if r.report.Target.Digest, err = t.Digest(); err != nil {
		return err
	}
	ids, err := r.runnable(chosen, t)
	if err != nil {
		return err
	}

	c, err := cluster.Start(ctx, cluster.Options{
		Target: t, BuiltIn: r.BuiltIn, KubernetesVersion: cmp.Or(r.KubernetesVersion, t.KubernetesVersion),
		Etcd: r.Etcd, LogDir: filepath.Join(r.dir, logsDir), Progress: r.Progress,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Err(), c.Stop()) }()
	r.report.KubernetesVersion = c.Version()
	temp, removeTemp, err := emulator.TempDir("certify")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeTemp()) }()

	config := scenario.Config{
		Access: c.Access, Target: t, Faketf: r.Faketf, Out: r.dir, Temp: temp,
		TimeScale: r.TimeScale, Seed: r.Seed, Thorough: r.Thorough,
	}
	if err := scenario.Preflight(ctx, config); err != nil {
		return err
	}
	// Specs mostly wait, so several share a core.
	shards := min(len(ids), cmp.Or(r.Parallel, min(7*runtime.GOMAXPROCS(0), 24)))
	if t.Exclusive {
		shards = 1
	}
	fmt.Fprintf(r.Progress, "Running %d specs against %s, %d at a time, with seed %d\n", len(ids), t.Name, shards, r.Seed)
	r.progress.total = len(ids)
	err = runShards(ctx, r.Shard, shards, assignment{Config: config, IDs: ids, Claims: temp}, r.record)
	r.applyInvariants(ids)
	if err == nil && r.progress.done < len(ids) {
		return fmt.Errorf("%d specs gave no result; see %s", len(ids)-r.progress.done, filepath.Join(r.dir, logsDir))
	}
	return err
}

// runnable settles the requirements that need no run, and returns the IDs of the rest.
func (r *run) runnable(chosen []requirement.Requirement, t target.Target) ([]string, error) {
	var ids []string
	for i, requirement := range chosen {
		result := &r.report.Results[i]
		switch unclaimed := requirement.Unclaimed(t.Features); {
		case len(unclaimed) > 0:
			result.Outcome, result.Message = report.Unsupported, fmt.Sprintf("%s does not claim %v", t.Name, unclaimed)
		case requirement.NoSpec != "":
			result.Outcome, result.Message = report.Unsupported, "no black-box spec is possible: "+requirement.NoSpec
		default:
			ids = append(ids, requirement.ID)
		}
	}
	switch {
	case len(chosen) == 0:
		return nil, errors.New("no requirement is both in --focus and in --profile")
	case len(ids) == 0:
		return nil, fmt.Errorf("nothing that was chosen can run; for %s, %s", chosen[0].ID, r.report.Results[0].Message)
	}
	return ids, nil
}

func (r *run) record(result report.Result) {
	i := slices.IndexFunc(r.report.Results, func(other report.Result) bool { return other.ID == result.ID })
	r.report.Results[i] = result
	if !invariant.Is(result.ID) {
		r.progress.show(result)
	}
}

func (r *run) applyInvariants(ids []string) {
	invariant.Apply(r.report.Results, r.dir)
	for _, result := range r.report.Results {
		if invariant.Is(result.ID) && slices.Contains(ids, result.ID) && result.Outcome != report.Skipped {
			r.progress.show(result)
		}
	}
}
