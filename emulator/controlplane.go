package emulator

import (
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/emulator/internal/binaries"
	"github.com/tfjoblab/tfjoblab/emulator/internal/controlplane"
)

// ControlPlaneOptions configures StartControlPlane. Only Etcd is required.
type ControlPlaneOptions struct {
	// KubernetesVersion is "1.30.3", or "1.30" for the newest patch release at hand.
	KubernetesVersion string
	// Etcd is the command line of a program that calls RunEtcd.
	Etcd []string
	// LogDir keeps the components' logs after Stop.
	LogDir string
	// Progress receives a line for each step, and for downloads.
	Progress io.Writer
	// CRDs are installed before the garbage collector starts, so that it knows them at once.
	// The PodGroup CRDs of Volcano and scheduler-plugins are added unless they are among them.
	CRDs []*unstructured.Unstructured
	// EnforceOwnerPermissions turns on the admission plugin OwnerReferencesPermissionEnforcement, as OpenShift does.
	// A client may then set blockOwnerDeletion only if it may update the owner's finalizers.
	EnforceOwnerPermissions bool
}

// ControlPlane is etcd, an API server with RBAC, and the controllers for garbage collection,
// namespaces, service accounts, quotas and role aggregation. It serves the usage of its nodes' pods as metrics.k8s.io.
type ControlPlane struct {
	plane    *controlplane.ControlPlane
	binaries binaries.Set
}

// StartControlPlane installs the binaries if need be, and returns once the cluster works.
// ctx bounds only the start: the cluster lives until Stop, or until this process ends.
func StartControlPlane(ctx context.Context, opts ControlPlaneOptions) (*ControlPlane, error) {
	if err := requireLinux(); err != nil {
		return nil, err
	}
	if len(opts.Etcd) == 0 {
		return nil, errors.New("ControlPlaneOptions.Etcd is empty: it must name a program that calls RunEtcd")
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	store, err := binaries.FromEnvironment()
	if err != nil {
		return nil, err
	}
	set, err := store.Ensure(ctx, opts.KubernetesVersion, opts.Progress)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(opts.Progress, "Starting Kubernetes %s\n", set.Version)
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Binaries: set, Etcd: opts.Etcd, LogDir: opts.LogDir, CRDs: opts.CRDs, EnforceOwnerPermissions: opts.EnforceOwnerPermissions,
	})
	if err != nil {
		return nil, fmt.Errorf("start the control plane: %w", err)
	}
	return &ControlPlane{plane: plane, binaries: set}, nil
}

// Config returns a copy of the administrator's configuration: a bearer token, and no rate limit.
func (c *ControlPlane) Config() *rest.Config { return c.plane.Config() }

// Version returns the Kubernetes version, such as "1.34.3".
func (c *ControlPlane) Version() string { return c.binaries.Version }

// RestartAPIServer kills the API server, and returns once another serves the same address and data.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	return c.plane.RestartAPIServer(ctx)
}

// Err is non-nil once a component has ended by itself. It holds the end of that component's log.
func (c *ControlPlane) Err() error { return c.plane.Err() }

// Stop ends the cluster and removes its data. Further calls do nothing.
func (c *ControlPlane) Stop() error { return c.plane.Stop() }

// Binaries says which Kubernetes programs this machine has.
type Binaries struct {
	Version string
	// The paths are empty for missing programs. A control plane does not need kubectl.
	APIServer, ControllerManager, Kubectl string
	// Cache is where missing programs would be installed, and Source where they would come from.
	Cache, Source string
}

// FindBinaries reports what StartControlPlane would use for a version, and installs nothing.
func FindBinaries(ctx context.Context, kubernetesVersion string) (Binaries, error) {
	if err := requireLinux(); err != nil {
		return Binaries{}, err
	}
	store, err := binaries.FromEnvironment()
	if err != nil {
		return Binaries{}, err
	}
	set, err := store.Find(ctx, kubernetesVersion)
	if err != nil {
		return Binaries{}, err
	}
	source := store.ReleaseURL
	if store.Micromamba != "" {
		source = "conda-forge"
	}
	return Binaries{
		Version: set.Version, APIServer: set.APIServer, ControllerManager: set.ControllerManager, Kubectl: set.Kubectl,
		Cache: store.Cache, Source: source,
	}, nil
}
