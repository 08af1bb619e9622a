// Package controlplane has envtest start etcd and kube-apiserver, and runs kube-controller-manager beside them.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/tfjoblab/tfjoblab/emulator/internal/binaries"
	_ "github.com/tfjoblab/tfjoblab/emulator/internal/readonly" // for envtest's sake
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

const startTimeout = 3 * time.Minute // generous: only a starved machine comes near it

// Options says what to start.
type Options struct {
	Binaries binaries.Set
	Etcd     []string
	LogDir   string
	CRDs     []*unstructured.Unstructured

	EnforceOwnerPermissions bool
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	version string
	dir     *scratch.Dir
	// plane is used without an envtest.Environment, which allows a starved machine only 5 s
	// to make the default namespace, and cannot install the v1beta1 CRDs of old operators.
	plane  envtest.ControlPlane
	config *rest.Config
	client kubernetes.Interface

	etcd, apiServer, controllers component

	life     context.Context
	cancel   context.CancelFunc
	lifeline *flock.Flock
	running  sync.WaitGroup
	busy     sync.Mutex // envtest does one thing at a time
	stopOnce sync.Once
}

// Start returns once the CRDs are served and the controllers work. ctx bounds only the start.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	dir, err := scratch.New("cluster")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{version: opts.Binaries.Version, dir: dir, lifeline: flock.New(filepath.Join(dir.Path, "lifeline"))}
	c.life, c.cancel = context.WithCancel(context.Background())
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start(ctx context.Context, opts Options) error {
	logs, err := filepath.Abs(cmp.Or(opts.LogDir, c.dir.Path))
	if err := errors.Join(err, os.MkdirAll(logs, 0o755), c.lifeline.Lock()); err != nil {
		return err
	}
	named := func(name string, args ...string) component {
		return component{Name: name, Args: args, Dir: c.dir.Path, Log: filepath.Join(logs, name+".log"), Lifeline: c.lifeline.Path()}
	}
	c.etcd = named("etcd", opts.Etcd...)
	c.apiServer = named("kube-apiserver", opts.Binaries.APIServer)
	c.controllers = named("kube-controller-manager", opts.Binaries.ControllerManager)
	if opts.EnforceOwnerPermissions {
		c.plane.GetAPIServer().Configure().Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	}
	if err := c.serve(ctx, c.startServers); err != nil {
		return err
	}
	// CRDs come first: the garbage collector looks for new kinds only twice a minute.
	apis, apiCtx := errgroup.WithContext(ctx)
	apis.Go(func() error { return c.installCRDs(apiCtx, opts.CRDs) })
	apis.Go(func() error { return c.serveMetrics(apiCtx) })
	if err := apis.Wait(); err != nil {
		return err
	}
	return c.startControllers(ctx)
}

// serve calls envtest, which takes no context, and then waits until the API server is ready.
func (c *ControlPlane) serve(ctx context.Context, start func() error) error {
	done := make(chan error, 1)
	go func() {
		c.busy.Lock()
		defer c.busy.Unlock()
		if c.life.Err() != nil {
			done <- errors.New("the control plane is stopped")
		} else {
			done <- start()
		}
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return cmp.Or(c.Err(), err) // envtest calls every end a timeout
		}
	}
	return c.await(ctx, c.apiServer, "the API server", func(ctx context.Context) error {
		return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// await polls until ready returns nil. It gives up at once if any component has died.
func (c *ControlPlane) await(ctx context.Context, on component, what string, ready func(context.Context) error) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(25 * time.Millisecond) {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		last := ready(attempt)
		cancel()
		if last == nil {
			return nil
		}
		if err := errors.Join(c.Err(), ctx.Err(), c.life.Err()); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s: %w; %s", startTimeout, what, last, on.logTail())
		}
	}
}

// Config returns an administrator's client configuration, with no rate limit.
func (c *ControlPlane) Config() *rest.Config { return rest.CopyConfig(c.config) }

// RestartAPIServer kills the API server and starts another on the same address and data.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	err := c.serve(ctx, func() error {
		// If it had ended by itself, that no longer counts.
		return errors.Join(c.plane.APIServer.Stop(), os.RemoveAll(c.apiServer.exitFile()), c.plane.APIServer.Start())
	})
	if err == nil {
		err = c.awaitMetrics(ctx)
	}
	if err != nil {
		return fmt.Errorf("restart the API server: %w", err)
	}
	return nil
}

// Err reports the components that ended by themselves.
func (c *ControlPlane) Err() error {
	return errors.Join(c.etcd.err(), c.apiServer.err(), c.controllers.err())
}

// Stop ends all components and removes their data. Further calls do nothing.
func (c *ControlPlane) Stop() (err error) {
	c.stopOnce.Do(func() {
		c.cancel()
		c.running.Wait()
		if !c.busy.TryLock() {
			err = c.lifeline.Close() // cuts a start short
			c.busy.Lock()
		}
		defer c.busy.Unlock()
		err = errors.Join(err, c.plane.Stop(), c.lifeline.Close(), c.dir.Remove())
	})
	return err
}
