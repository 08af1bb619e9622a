package site

import (
	"cmp"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ReadKubeconfig returns the cluster of a context, which defaults to the file's current one, and that context's name.
func ReadKubeconfig(path, context string) (*rest.Config, string, error) {
	// Not the deferred loader, which falls back on the cluster that we may be running in.
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}
	file, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	context = cmp.Or(context, file.CurrentContext)
	if context == "" {
		return nil, "", fmt.Errorf("%s has no current context; name one with --context", path)
	}
	if file.Contexts[context] == nil {
		return nil, "", fmt.Errorf("%s has no context %q; name one with --context", path, context)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("reading %s: %w", path, err)
	}
	config.WarningHandler = rest.NoWarnings{}
	return config, context, nil
}
