package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Upgrade is a Site for one scenario, which has two builds. It stays in the process that started it.
type Upgrade struct {
	*Site
	earlier, later, installed *build
}

// build is a view of the one control plane with a target of its own.
type build struct {
	*Site
	plan site.Plan
}

// StartUpgrade brings up a cluster with the earlier build installed, and options.Target ready to replace it.
func StartUpgrade(ctx context.Context, options Options, earlier target.Target) (_ *Upgrade, err error) {
	later, u := options.Target, &Upgrade{earlier: &build{}, later: &build{}}
	if u.earlier.plan, err = site.NewPlan(earlier, options.BuiltIn); err != nil {
		return nil, err
	}
	if u.later.plan, err = site.NewPlan(later, options.BuiltIn); err != nil {
		return nil, err
	}
	options.Target = earlier
	options.KubernetesVersion = cmp.Or(options.KubernetesVersion, earlier.KubernetesVersion, later.KubernetesVersion)
	options.Target.Features = slices.DeleteFunc(slices.Clone(earlier.Features), func(p requirement.Profile) bool {
		return !slices.Contains(later.Features, p)
	})
	if u.Site, err = Start(ctx, options); err != nil {
		return nil, err
	}
	defer u.StopOnError(&err)
	view := *u.Site
	view.Target, view.Account, view.Cleanup, view.projected = later, u.later.plan.Account, site.Cleanup{}, site.Cleanup{}
	u.earlier.Site, u.later.Site, u.installed = u.Site, &view, u.earlier
	u.Defer(view.projected.Stop)
	if view.Temp, err = os.MkdirTemp(u.Temp, ""); err != nil {
		return nil, err
	}
	return u, view.confine(ctx, options)
}

func (u *Upgrade) Enter(_ context.Context, guest site.Guest) (site.Stage, error) {
	return upgradeStage{&stage{site: u.Site, guest: guest}, u}, nil
}

type upgradeStage struct {
	*stage
	builds *Upgrade
}

func (s upgradeStage) Switch(ctx context.Context, leg site.Leg) error {
	pick := map[bool]*build{false: s.builds.earlier, true: s.builds.later}
	wanted := pick[leg.NewCRD].plan.CRD().DeepCopy()
	stored := wanted.DeepCopy()
	if err := s.api.Get(ctx, client.ObjectKeyFromObject(wanted), stored); err != nil {
		return err
	}
	stored.Object["spec"] = wanted.Object["spec"]
	if err := s.api.Update(ctx, stored); err != nil {
		return fmt.Errorf("replacing the CRD: %w", err)
	}
	from, to := s.builds.installed, pick[leg.NewBuild]
	if from == to {
		return nil
	}
	if err := s.replace(ctx, from, to); err != nil {
		return fmt.Errorf("installing %s: %w", to.Target.Name, err)
	}
	operator := s.operators[0]
	operator.mu.Lock()
	s.builds.installed, operator.build = to, to.Site
	operator.mu.Unlock()
	return operator.Move(s.guest.Namespace)
}

// replace takes one build's rights and settings away, so that the other has only its own. Secrets and admission objects stay.
func (s upgradeStage) replace(ctx context.Context, from, to *build) error {
	for _, o := range from.plan.Objects {
		if slices.Contains([]string{"ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "ConfigMap"}, o.GetKind()) {
			o = o.DeepCopy()
			if err := cmp.Or(site.SettleNamespace(s.api, o), client.IgnoreNotFound(s.api.Delete(ctx, o))); err != nil {
				return err
			}
		}
	}
	plan := to.plan
	plan.Objects = make([]*unstructured.Unstructured, len(plan.Objects))
	for i, o := range to.plan.Objects {
		plan.Objects[i] = o.DeepCopy()
	}
	if err := cmp.Or(from.projected.Stop(), to.install(ctx, plan, false)); err != nil {
		return err
	}
	return cmp.Or(s.api.Delete(ctx, from.finalizersBinding(s.guest.Namespace)), s.api.Create(ctx, to.finalizersBinding(s.guest.Namespace)),
		to.projectSecrets(ctx, io.Discard))
}
