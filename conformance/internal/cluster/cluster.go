// Package cluster prepares a cluster for a target: its CRDs, its identity, its Secrets and its admission rules.
// The cluster is a local one, one on kind, or one that exists and has the operator already.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// Options configures Start.
type Options struct {
	Target target.Target
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn           fs.FS
	KubernetesVersion string
	// Etcd is the command line that runs the linked-in etcd.
	Etcd     []string
	LogDir   string
	Progress io.Writer
	// AdmitEverywhere leaves the target's admission policies as they are, instead of confining them to AdmissionLabel.
	AdmitEverywhere bool
}

// Access is all that another process needs to run scenarios. It holds credentials, so it is never stored.
type Access struct {
	// Kubeconfig and Context reach a real cluster, and then no other field is set.
	Kubeconfig, Context string

	Host       string
	CA         []byte
	AdminToken string
	// OperatorToken is that of the target's service account, which lives in Home.
	OperatorToken, Home string
	// Namespaced holds the namespaced resources, each as "resource.group".
	Namespaced  map[string]bool
	Certificate proxy.Certificate
	// Webhooks and MutatingWebhooks are those of the target that concern TFJobs.
	Webhooks         []admissionv1.ValidatingWebhook
	MutatingWebhooks []admissionv1.MutatingWebhook
	// HasPolicies says that the target brought admission policies.
	HasPolicies bool
	// Secrets holds a folder for each Secret that the target's image mounts.
	Secrets string
}

// Connect returns the harness's client configuration, on any kind of cluster.
func (a Access) Connect() (*rest.Config, error) {
	if a.Kubeconfig == "" {
		return a.Config(), nil
	}
	// Not the deferred loader, which falls back on the cluster that we may be running in.
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: a.Kubeconfig}
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, a.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, nil
}

// Config returns the client configuration of a local cluster's administrator.
func (a Access) Config() *rest.Config {
	return &rest.Config{
		Host: a.Host, BearerToken: a.AdminToken, TLSClientConfig: rest.TLSClientConfig{CAData: a.CA},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
}

// Cluster has a target's manifests installed.
type Cluster struct {
	Access
	Tenancy Tenancy
	// Nodes are those of a kind cluster.
	Nodes []string

	version string
	// plane is nil on a real cluster.
	plane *emulator.ControlPlane
	stops []func() error
}

// Start brings up a local cluster. It does not run the operator.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	plan, err := readPlan(options.Target, options.BuiltIn)
	if err != nil {
		return nil, err
	}

	c := &Cluster{}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()
	c.plane, err = emulator.StartControlPlane(ctx, emulator.ControlPlaneOptions{
		KubernetesVersion: options.KubernetesVersion, Etcd: options.Etcd,
		LogDir: options.LogDir, Progress: options.Progress, CRDs: plan.crds,
	})
	if err != nil {
		return nil, err
	}
	c.stops, c.version = append(c.stops, c.plane.Stop), c.plane.Version()
	admin := c.plane.Config()
	if err := rest.LoadTLSFiles(admin); err != nil {
		return nil, err
	}
	c.Access = Access{Host: admin.Host, CA: admin.CAData, AdminToken: admin.BearerToken, Home: plan.account.Namespace}
	if c.Certificate, err = proxy.NewCertificate(); err != nil {
		return nil, err
	}
	if err := c.install(ctx, plan, options.AdmitEverywhere); err != nil {
		return nil, fmt.Errorf("installing the manifests of %s: %w", options.Target.Name, err)
	}
	if options.Target.Image != nil {
		var remove func() error
		if c.Secrets, remove, err = emulator.TempDir("secrets"); err != nil {
			return nil, err
		}
		c.stops = append(c.stops, remove)
	}
	for _, secret := range options.Target.Secrets {
		stop, err := c.project(ctx, secret, options.Progress)
		if err != nil {
			return nil, fmt.Errorf("presenting Secret %s as files in %s: %w", secret.Name, secret.Folder, err)
		}
		c.stops = append(c.stops, stop)
	}
	return c, nil
}

// Version returns the Kubernetes version.
func (c *Cluster) Version() string { return c.version }

// Err is non-nil once a local control plane has broken.
func (c *Cluster) Err() error {
	if c.plane == nil {
		return nil
	}
	return c.plane.Err()
}

// Stop ends a cluster that was made for the run, and puts back whatever was moved.
func (c *Cluster) Stop() error {
	var err error
	for _, stop := range slices.Backward(c.stops) {
		err = errors.Join(err, stop())
	}
	c.stops = nil
	return err
}
