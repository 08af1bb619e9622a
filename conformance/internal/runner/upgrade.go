package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfjoblab/tfjoblab/conformance/internal/identity"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/local"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// findEarlier settles the build that an upgrade starts from, and notes it in the report.
func (r *Run) findEarlier(later target.Target) error {
	selection := target.Selection{Target: r.UpgradeFrom, Pull: r.Selection.Pull, Stdin: r.Selection.Stdin, BuiltIn: r.Selection.BuiltIn}
	described, err := target.Load(selection)
	if err == nil && !described.BuiltIn && (described.Binary+described.ImageName == "" || described.Manifests == "") {
		return errors.New("it takes a target file that names the earlier build, such as " +
			"{version: 1, name: earlier, preset: kubeflow-v1.8, binary: ./manager, manifests: ./manifests}")
	}
	if r.earlier, err = target.Resolve(selection); err != nil {
		return err
	}
	id, _, err := identity.Of(r.earlier, r.BuiltIn)
	if err != nil {
		return err
	}
	from, _ := r.earlier.Dialect(r.BuiltIn) // It has just been read.
	id.Dialect, r.Report.UpgradeFrom = publish.Dialect(from), &id
	to, err := later.Dialect(r.BuiltIn)
	if err == nil && from.Kind() != to.Kind() {
		return fmt.Errorf("%s serves %s and %s serves %s, so neither sees the other's jobs",
			r.earlier.Name, from.APIVersion(), later.Name, to.APIVersion())
	}
	return err
}

// playUpgrades stops the run's site, and gives each spec a cluster to itself, since it replaces the CRD.
func (r *Run) playUpgrades(ctx context.Context, upgrades []specs.Spec) error {
	if len(upgrades) == 0 || ctx.Err() != nil {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(r.parallel())
	// With no sandbox, only one cluster at a time can have a Secret's folder.
	main, isLocal := r.Config.Site.(*local.Site)
	if r.earlier.Exclusive || isLocal && !main.Sandboxed && len(r.target.Secrets)+len(r.earlier.Secrets) > 0 {
		group.SetLimit(1)
	}
	if err := errors.Join(r.Config.Site.Err(), r.Config.Site.Stop()); err != nil {
		return err
	}
	r.Config.Site = nil
	fmt.Fprintf(r.Progress, "Upgrading from %s to %s, and back\n", r.earlier.Name, r.target.Name)
	defer scenario.CatchExpectations()()
	var mu sync.Mutex
	for _, spec := range upgrades {
		group.Go(func() error {
			result, err := r.playUpgrade(ctx, spec)
			mu.Lock()
			defer mu.Unlock()
			if result.ID != "" {
				r.record(result)
			}
			return err
		})
	}
	return group.Wait()
}

func (r *Run) playUpgrade(ctx context.Context, spec specs.Spec) (report.Result, error) {
	options := r.localOptions(*r.target)
	options.LogDir, options.Progress = filepath.Join(r.Config.Out, rundir.Logs, spec.Requirement.ID), io.Discard
	if err := os.MkdirAll(options.LogDir, 0o755); err != nil {
		return report.Result{}, err
	}
	cluster, err := local.StartUpgrade(ctx, options, r.earlier)
	if err != nil {
		return report.Result{}, fmt.Errorf("starting %s: %w", r.earlier.Name, err)
	}
	config := r.Config
	config.Site = cluster
	result := play(ctx, config, spec)
	if result.Outcome == report.Blocked { // No other requirement is about a job that has been through an upgrade.
		result.Outcome, result.BlockedBy = report.Failed, ""
	}
	return result, errors.Join(cluster.Err(), cluster.Stop())
}
