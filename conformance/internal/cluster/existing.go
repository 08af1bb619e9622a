package cluster

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// JoinOptions configures Join.
type JoinOptions struct {
	// Context defaults to the kubeconfig's current one.
	Kubeconfig, Context string
	Tenancy             Tenancy
	Progress            io.Writer
}

// Join prepares a run on somebody's cluster, in which an operator is installed. It changes nothing there,
// and Stop removes the namespaces that the run has made since.
func Join(ctx context.Context, options JoinOptions) (*Cluster, error) {
	file, err := clientcmd.LoadFromFile(options.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// The context is settled here, so that switching to another in mid-run moves nothing.
	c := &Cluster{Access: Access{Kubeconfig: options.Kubeconfig, Context: options.Context}, Tenancy: options.Tenancy}
	if c.Context == "" {
		c.Context = file.CurrentContext
	}
	if file.Contexts[c.Context] == nil {
		return nil, fmt.Errorf("%s has no context %q; --context names one", options.Kubeconfig, c.Context)
	}
	config, err := c.Connect()
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", options.Kubeconfig, err)
	}
	c.Tenancy.Run = utilrand.String(10)
	fmt.Fprintf(options.Progress, "Using the cluster at %s, by the context %q of %s\nThe run makes namespaces labelled %s=%s, and removes them\n",
		config.Host, c.Context, options.Kubeconfig, RunLabel, c.Tenancy.Run)

	config.Timeout = 30 * time.Second
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("the cluster does not answer: %w", err)
	}
	c.version = strings.TrimPrefix(version.GitVersion, "v")
	api, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	if _, err := api.RESTMapper().RESTMapping(tfJobKind.GroupKind(), tfJobKind.Version); meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster does not serve TFJobs of %s; install an operator there first", tfJobKind.GroupVersion())
	}
	for _, secret := range c.Tenancy.PullSecrets {
		if err := api.Get(ctx, secret, &corev1.Secret{}); err != nil {
			return nil, fmt.Errorf("the pull secret %s: %w", secret, err)
		}
	}
	c.stops = append(c.stops, func() error {
		fmt.Fprintln(options.Progress, "Removing the run's namespaces")
		return c.Tenancy.removeNamespaces(context.WithoutCancel(ctx), api, 3*time.Minute)
	})
	return c, nil
}
