// Package controlplane runs etcd, kube-apiserver and kube-controller-manager as child processes.
//
// It takes the same binaries as envtest but starts them itself, because envtest's children
// outlive a killed parent and its API server cannot be restarted in place.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/emulator/internal/binaries"
	"github.com/tfjoblab/tfjoblab/emulator/internal/etcd"
	"github.com/tfjoblab/tfjoblab/emulator/internal/scratch"
)

// Options says what to start.
type Options struct {
	Binaries binaries.Set
	Etcd     []string
	LogDir   string
	CRDs     []*unstructured.Unstructured
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	binaries binaries.Set
	dir      *scratch.Dir
	logDir   string
	port     int
	config   *rest.Config
	client   kubernetes.Interface

	etcd, apiServer, controllers atomic.Pointer[component]

	lifecycle sync.Mutex // keeps a restart and Stop apart
	stopped   bool
}

// Start returns once the CRDs are served and the controllers work. ctx bounds only the start.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	dir, err := scratch.New("cluster")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{binaries: opts.Binaries, dir: dir, logDir: opts.LogDir}
	if c.logDir == "" {
		c.logDir = dir.Path
	}
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start(ctx context.Context, opts Options) error {
	if err := os.MkdirAll(c.logDir, 0o755); err != nil {
		return err
	}
	if err := c.startEtcd(ctx, opts.Etcd); err != nil {
		return err
	}
	if err := c.startFirstAPIServer(ctx); err != nil {
		return err
	}
	// CRDs come first: the garbage collector looks for new kinds only twice a minute.
	if err := c.installCRDs(ctx, opts.CRDs); err != nil {
		return err
	}
	return c.startControllers(ctx)
}

func (c *ControlPlane) startEtcd(ctx context.Context, argv []string) error {
	p, err := c.launch("etcd", argv...)
	if err != nil {
		return err
	}
	c.etcd.Store(p)
	// An API server that dials too early backs off for a second.
	return c.await(ctx, p, "etcd", func(context.Context) error {
		_, err := os.Stat(filepath.Join(c.dir.Path, etcd.Socket))
		return err
	})
}

// Config returns an administrator's client configuration, with no rate limit.
func (c *ControlPlane) Config() *rest.Config { return rest.CopyConfig(c.config) }

// RestartAPIServer kills the API server and starts another on the same address and data.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	if c.stopped {
		return errors.New("restart the API server: the control plane is stopped")
	}
	c.apiServer.Load().stop()
	if err := c.startAPIServer(ctx); err != nil {
		return fmt.Errorf("restart the API server: %w", err)
	}
	return nil
}

// Err reports the components that ended by themselves.
func (c *ControlPlane) Err() error {
	return errors.Join(c.etcd.Load().err(), c.apiServer.Load().err(), c.controllers.Load().err())
}

// Stop ends all components and removes their data. Further calls do nothing.
func (c *ControlPlane) Stop() error {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	if c.stopped {
		return nil
	}
	c.stopped = true
	c.controllers.Load().stop()
	c.apiServer.Load().stop()
	c.etcd.Load().stop()
	return c.dir.Remove()
}
