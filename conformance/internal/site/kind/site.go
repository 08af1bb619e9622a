package kind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	corev1 "k8s.io/api/core/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind/broker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/remote"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// SiteOptions configures Start.
type SiteOptions struct {
	Options
	// Keep leaves a cluster that the run has created. One that it found is always left.
	Keep   bool
	Target target.Target
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn fs.FS
	// Faketf is the command line of a container's process.
	Faketf []string
	Broker broker.Options
	// Log takes the operator's output.
	Log string
}

// Site is a kind cluster whose installed operator the scenarios share, by way of a broker at Socket.
type Site struct {
	remote.Site
	Socket, Log string
	// User is the name by which the API server knows the operator.
	User string

	broker *broker.Broker
}

func (s *Site) Disturbed(id string) bool { return s.broker.Disturbed(id) }

func (s *Site) Isolate() {
	s.broker.Isolate()
	s.Lacks = slices.DeleteFunc(slices.Clone(s.Lacks), func(a site.Ability) bool { return a == site.Undivided })
}

// Start creates or reuses a kind cluster, installs the target from its own manifests, and hands the operator to a broker.
func Start(ctx context.Context, options SiteOptions) (_ *Site, err error) {
	install := Install{Target: options.Target, BuiltIn: options.BuiltIn}
	planned, err := install.plan()
	if err != nil {
		return nil, err
	}
	k, err := Up(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	c := &Site{Log: options.Log, broker: broker.New(options.Broker), Site: remote.Site{
		Facts:      site.Facts{Name: "kind", Version: k.Version, Nodes: k.Nodes, Target: options.Target, Dialect: planned.Dialect, Lacks: remote.Lacks},
		Kubeconfig: k.Kubeconfig, Tenancy: remote.Tenancy{Run: utilrand.String(10), PullPolicy: corev1.PullNever},
	}}
	defer c.StopOnError(&err)
	if options.Broker.Slots == 1 {
		c.Isolate()
	}
	// Two runs would restart each other's operator.
	lock := flock.New(filepath.Join(filepath.Dir(k.Kubeconfig), "certify.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another run is using the kind cluster %q; --name makes a second cluster", k.Name)
	}
	c.Defer(lock.Close)
	afterwards := context.WithoutCancel(ctx)
	stays := k.Reused || options.Keep
	if !stays {
		c.Defer(func() error {
			_, err := Down(afterwards, k.Name)
			return err
		})
	}

	if err := c.ProbeUsage(); err != nil {
		return nil, err
	}
	d := &deployment{Cluster: k, install: install}
	if d.log, err = os.Create(options.Log); err != nil {
		return nil, err
	}
	c.Defer(d.log.Close)
	fmt.Fprintf(options.Progress, "Installing %s in the kind cluster %q\n", options.Target.Name, k.Name)
	if c.Image, err = equip(ctx, k, options); err != nil {
		return nil, err
	}
	// The first installation says who the operator is, and the broker's first start then shows in the audit log from its beginning.
	if err := d.Start(ctx, broker.Setup{}); err != nil {
		return nil, err
	}
	c.Defer(func() error {
		ctx, cancel := context.WithTimeout(afterwards, 5*time.Minute)
		defer cancel()
		if !stays {
			return d.saveLog(ctx)
		}
		fmt.Fprintf(options.Progress, "Leaving the kind cluster with %s as its manifests have it; `%s` deletes it\n", options.Target.Name, Command("down", k.Name))
		err := errors.Join(d.saveLog(ctx), d.scale(ctx, 1))
		_, restoring := k.Install(ctx, install)
		return errors.Join(err, restoring, c.RemoveNamespaces(ctx, d.api, 0))
	})
	if err := d.Stop(ctx); err != nil {
		return nil, err
	}
	log, err := k.tailAudit(ctx)
	if err != nil {
		return nil, err
	}
	c.Defer(log.Close)
	c.User = serviceaccount.MakeUsername(d.at.Account.Namespace, d.at.Account.Name)
	d.audit = followAudit(log, d.api, c.User, c.broker.Note)
	temp, remove, err := scratch.TempDir("site")
	if err != nil {
		return nil, err
	}
	c.Defer(remove)
	c.Socket = filepath.Join(temp, "broker")
	stop, err := c.broker.Serve(ctx, c.Socket, d)
	if err != nil {
		return nil, err
	}
	c.Defer(func() error { stop(); return nil })
	return c, nil
}

// equip adds what the specs need beside the operator, and returns the image of faketf.
func equip(ctx context.Context, k *Cluster, options SiteOptions) (string, error) {
	crds, err := emulator.PodGroupCRDs()
	if err != nil {
		return "", err
	}
	image, err := k.LoadCommand(ctx, "faketf", options.Faketf)
	if err != nil {
		return "", err
	}
	return image, errors.Join(k.Tag(ctx, image, site.Image), k.Apply(ctx, crds...))
}
