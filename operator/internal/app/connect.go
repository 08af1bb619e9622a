package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
)

// connect returns the cluster to serve and the operator's own namespace in it.
// It never falls back on ~/.kube/config, nor from a kubeconfig that was given on anything else.
func connect(s *settings) (config *rest.Config, home string, err error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: s.kubeconfig, Precedence: filepath.SplitList(os.Getenv("KUBECONFIG"))}
	if given := cmp.Or(s.kubeconfig, os.Getenv("KUBECONFIG")); given == "" {
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, "", fmt.Errorf("no cluster to serve: give --kubeconfig or $KUBECONFIG (%w)", err)
		}
	} else if config, home, err = loadKubeconfig(rules); err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig %s: %w", given, err)
	}

	config.UserAgent = controller.FieldManager + "/" + currentVersion()
	config.QPS = -1
	return config, cmp.Or(os.Getenv("MY_POD_NAMESPACE"), os.Getenv("POD_NAMESPACE"), home), nil
}

func loadKubeconfig(rules *clientcmd.ClientConfigLoadingRules) (*rest.Config, string, error) {
	file, err := rules.Load()
	if err != nil {
		return nil, "", err
	}
	loaded := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, rules)
	config, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("it is missing or names no cluster")
	} else if err != nil {
		return nil, "", err
	}
	namespace, _, err := loaded.Namespace()
	return config, namespace, err
}

const startTimeout = 20 * time.Second

// checkAPIs fails at once, and by name, where a watch would retry for ever.
func checkAPIs(ctx context.Context, reader client.Reader, s *settings) error {
	kinds := []schema.GroupVersionKind{v1.Kind}
	if kind, on := s.plan.PodGroupKind(); on {
		kinds = append(kinds, kind)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, kind := range kinds {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		switch err := reader.List(ctx, list, client.InNamespace(s.namespace), client.Limit(1)); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("the cluster has no %s in %s: install its CustomResourceDefinition first", kind.Kind, kind.GroupVersion())
		case apierrors.IsInternalError(err), apierrors.IsTooManyRequests(err), apierrors.IsServiceUnavailable(err):
			// The watches will wait that out.
		case err != nil:
			return fmt.Errorf("listing %ss: %w", kind.Kind, err)
		}
	}
	return nil
}
