// Package existing is the site on somebody's cluster, in which an operator is installed already.
package existing

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/remote"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// Options configures Join.
type Options struct {
	// Context defaults to the kubeconfig's current one.
	Kubeconfig, Context string
	// Image holds faketf.
	Image   string
	Tenancy remote.Tenancy
}

// Others use the cluster and the operator, and the run controls neither.
var lacks = slices.Concat(remote.Lacks, []site.Ability{
	site.Restarts, site.Reconfiguring, site.RequestLog, site.Scheduling, site.NoAdmission,
	site.Disturbance, site.SharedVolume, site.NoOtherKueue, site.PromptRefresh, site.AbsentImage,
})

// Join prepares a run. It changes nothing in the cluster, and Stop removes the namespaces that the run has made since.
func Join(ctx context.Context, t target.Target, options Options, progress io.Writer) (*remote.Site, error) {
	// The context is settled here, so that switching to another in mid-run moves nothing.
	config, current, err := site.ReadKubeconfig(options.Kubeconfig, options.Context)
	if err != nil {
		return nil, err
	}
	c := &remote.Site{
		Facts:      site.Facts{Name: "an existing cluster", Target: t, Image: options.Image, Lacks: lacks},
		Kubeconfig: options.Kubeconfig, Context: current, Tenancy: options.Tenancy,
	}
	c.Tenancy.Run = utilrand.String(10)
	fmt.Fprintf(progress, "Using the cluster at %s, by the context %q of %s\nThe run makes namespaces labelled %s=%s, and removes them\n",
		config.Host, c.Context, options.Kubeconfig, remote.RunLabel, c.Tenancy.Run)

	config.Timeout = 30 * time.Second
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("the cluster does not answer: %w", err)
	}
	c.Version = strings.TrimPrefix(version.GitVersion, "v")
	api, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	if c.Dialect, err = dialectOf(ctx, api, t); err != nil {
		return nil, fmt.Errorf("the cluster does not serve TFJobs; install an operator there first: %w", err)
	}
	for _, secret := range c.Tenancy.PullSecrets {
		if err := api.Get(ctx, secret, &corev1.Secret{}); err != nil {
			return nil, fmt.Errorf("the pull secret %s: %w", secret, err)
		}
	}
	c.Defer(func() error {
		fmt.Fprintln(progress, "Removing the run's namespaces")
		return c.RemoveNamespaces(context.WithoutCancel(ctx), api, 3*time.Minute)
	})
	return c, c.ProbeUsage()
}

// dialectOf reads the installed CRD. For a user who may not, the jobs are Kubeflow's.
func dialectOf(ctx context.Context, api client.Client, t target.Target) (dialect.Dialect, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: site.CRDKind + "List"})
	if err := api.List(ctx, &list); apierrors.IsForbidden(err) {
		standard := dialect.Standard()
		_, err := api.RESTMapper().RESTMapping(standard.Kind().GroupKind(), standard.Version)
		return standard, err
	} else if err != nil {
		return dialect.Dialect{}, err
	}
	var crds []*unstructured.Unstructured
	for _, crd := range list.Items {
		if len(t.CRDs) == 0 || slices.Contains(t.CRDs, crd.GetName()) {
			crds = append(crds, &crd)
		}
	}
	return dialect.Find(crds)
}
