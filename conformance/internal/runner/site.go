package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/identity"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/existing"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind/broker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/local"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/remote"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const maxShards = 24

// Target finds the build under test, and notes it in the report.
func (r *Run) Target() (t target.Target, err error) {
	if r.target != nil {
		return *r.target, nil
	}
	if r.Cluster == report.ExistingCluster {
		t, err = target.Load(r.Selection)
	} else if t, err = target.Resolve(r.Selection); err == nil {
		t.BuiltIn = t.BuiltIn && r.BuiltIn != nil
		if !t.BuiltIn && (len(t.Sources) == 0 || len(t.Command) == 0 && t.Image == nil) {
			return t, errors.New("a test carries no operator of its own: name a Binary or an Image, and its Manifests")
		}
		if r.UpgradeFrom != "" {
			t.Features = append(slices.Clip(t.Features), requirement.Upgrade)
			if err = r.findEarlier(t); err != nil {
				err = fmt.Errorf("--upgrade-from: %w", err)
			}
		}
	}
	r.Report.Target.Name, r.Report.Target.Features = t.Name, t.Features
	if err == nil {
		r.target = &t
	}
	return t, err
}

// parallel returns how many specs are at work at once.
func (r *Run) parallel() int {
	switch cores := runtime.GOMAXPROCS(0); {
	case r.Cluster == report.ExistingCluster:
		return cmp.Or(r.Parallel, 4)
	case r.Cluster == report.KindCluster:
		return cmp.Or(r.Parallel, min(4*cores, 12))
	case r.target.Exclusive:
		return 1
	default:
		return cmp.Or(r.Parallel, min(7*cores, maxShards)) // Specs mostly wait, so several share a core.
	}
}

// Open starts the site, and makes sure that the operator can be tested on it.
func (r *Run) Open(ctx context.Context) error {
	t, err := r.Target()
	if err != nil {
		return err
	}
	if r.Cluster != report.ExistingCluster {
		if r.Report.Target, r.allowed, err = identity.Of(t, r.BuiltIn); err != nil {
			return err
		}
	}
	started, err := r.startSite(ctx, t)
	if err != nil {
		return err
	}
	r.use(started)
	warnings, err := scenario.Preflight(ctx, r.Config)
	for _, warning := range warnings {
		fmt.Fprintln(r.Progress, printable.Text(warning))
	}
	return err
}

// use notes a site in the report. It may replace another like it.
func (r *Run) use(started site.Site) {
	facts := started.About()
	r.Config.Site, r.Report.Target.Grants = started, r.allowed.Beyond(slices.Concat(facts.Target.AllGrants(), facts.Grants))
	r.Report.KubernetesVersion, r.Report.Nodes, r.Report.Target.Dialect = facts.Version, len(facts.Nodes), publish.Dialect(facts.Dialect)
}

func (r *Run) startSite(ctx context.Context, t target.Target) (site.Site, error) {
	logs := filepath.Join(r.Config.Out, rundir.Logs)
	switch r.Cluster {
	case report.ExistingCluster:
		return existing.Join(ctx, t, r.Existing, r.Progress)
	case report.KindCluster:
		r.Kind.Progress = r.Progress
		return kind.Start(ctx, kind.SiteOptions{
			Options: r.Kind, Keep: r.Keep, Target: t, BuiltIn: r.BuiltIn, Faketf: r.Faketf, Log: filepath.Join(logs, "operator.log"),
			Broker: broker.Options{
				Slots: r.parallel(), Patience: 90 * time.Second, StartTimeout: 4 * scenario.NewTimeouts(r.TimeScale).Start,
			},
		})
	}
	return local.Start(ctx, r.localOptions(t))
}

func (r *Run) localOptions(t target.Target) local.Options {
	return local.Options{
		Target: t, BuiltIn: r.BuiltIn, KubernetesVersion: r.KubernetesVersion, Etcd: r.Etcd, Faketf: r.Faketf, BuildFaketf: r.BuildFaketf,
		LogDir: filepath.Join(r.Config.Out, rundir.Logs), Progress: r.Progress,
	}
}

// packed is a scenario.Config on its way to another process. One of the sites is set.
type packed struct {
	Config scenario.Config
	Local  *local.Site
	Kind   *kind.Site
	Remote *remote.Site
}

func pack(config scenario.Config) packed {
	p := packed{Config: config}
	p.Local, _ = config.Site.(*local.Site)
	p.Kind, _ = config.Site.(*kind.Site)
	p.Remote, _ = config.Site.(*remote.Site)
	return p
}

func (p packed) unpack() scenario.Config {
	switch {
	case p.Local != nil:
		p.Config.Site = p.Local
	case p.Kind != nil:
		p.Config.Site = p.Kind
	case p.Remote != nil:
		p.Config.Site = p.Remote
	}
	return p.Config
}

// playSharing runs specs that share an installed operator. If it crashes or stalls, any of those
// that were using it may be the cause, so their results are void, and each is played again with the operator to itself.
func (r *Run) playSharing(ctx context.Context, shared site.Shared, ids []string) error {
	void := map[string][]string{}
	setAside := func(result report.Result) bool {
		if result.Outcome == report.Skipped || !shared.Disturbed(result.ID) {
			return false
		}
		void[result.ID] = result.Histories
		result.Outcome = report.Skipped
		result.Message = "the operator crashed or stalled while others shared it, and the run ended before this spec had it alone"
		result.Failure, result.BlockedBy = nil, ""
		*r.resultOf(result.ID) = result
		return true
	}
	// A spec that waits for the operator to change holds a shard and no slot.
	err := r.runShards(ctx, max(r.parallel(), min(3*r.parallel(), maxShards)), ids, func(result report.Result) {
		if !setAside(result) {
			r.record(result)
		}
	})
	for _, id := range ids {
		setAside(*r.resultOf(id))
	}
	if err != nil || ctx.Err() != nil || len(void) == 0 {
		return err
	}

	shared.Isolate()
	r.Config.Round = "alone-"
	fmt.Fprintf(r.Progress, "The operator crashed or stalled while %d specs shared it, so each of them runs again alone\n", len(void))
	return r.runShards(ctx, 1, slices.Collect(maps.Keys(void)), func(result report.Result) {
		// The invariants still read the first histories, so a crash that does not recur is not forgotten.
		result.Histories = append(result.Histories, void[result.ID]...)
		r.record(result)
	})
}
