package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// kindFlag is --cluster: false for local, true for kind.
type kindFlag bool

func (k *kindFlag) bind(cmd *cobra.Command) {
	cmd.Flags().Var(k, "cluster", "`type` of cluster: local or kind")
	complete(cmd, "cluster", "local", "kind")
}

func (k *kindFlag) Type() string { return "string" }

func (k *kindFlag) String() string {
	if *k {
		return "kind"
	}
	return "local"
}

func (k *kindFlag) Set(value string) error {
	if value != "local" && value != "kind" {
		return errors.New("it is neither local nor kind")
	}
	*k = value == "kind"
	return nil
}

// bindNodes adds the flags that shape a new kind cluster.
func bindNodes(cmd *cobra.Command, cluster *kind.Options) {
	cmd.Flags().IntVar(&cluster.Nodes, "nodes", 0, "`count` of nodes in a new kind cluster (default 1)")
	cmd.Flags().StringVar(&cluster.NodeImage, "node-image", "",
		"`image` of a new kind cluster, which sets its Kubernetes version (default: $"+kind.NodeImageVariable+", or kind's own)")
}

func checkNodes(cmd *cobra.Command, cluster kind.Options) error {
	if cmd.Flags().Changed("nodes") && cluster.Nodes < 1 {
		return errors.New("--nodes must be above 0")
	}
	return nil
}

// siteFlags say which cluster certify runs on.
type siteFlags struct {
	isKind                                  kindFlag
	namespaceLabels, podLabels, pullSecrets []string
}

// The flags that only one kind of cluster takes.
var (
	kindFlags     = []string{"name", "nodes", "node-image", "keep"}
	existingFlags = []string{"faketf-image", "namespace-label", "pod-label", "pull-secret"}
)

func (f *siteFlags) bind(cmd *cobra.Command, options *runner.Options) {
	f.isKind.bind(cmd)
	bindNodes(cmd, &options.Kind)
	flags := cmd.Flags()
	flags.StringVar(&options.Kind.Name, "name", kind.DefaultName, "`name` of the kind cluster to reuse or create")
	flags.BoolVar(&options.Keep, "keep", false, "leave a new kind cluster for the next run")
	flags.StringVar(&options.Existing.Kubeconfig, "kubeconfig", "", "test the operator that is installed in the cluster of this `file`")
	flags.StringVar(&options.Existing.Context, "context", "",
		"`name` of the context in --kubeconfig or --installed-in (default: its current one)")
	flags.StringVar(&options.Existing.Image, "faketf-image", "", "`name` by which the cluster of --kubeconfig finds faketf's image")
	flags.StringSliceVar(&f.namespaceLabels, "namespace-label", nil,
		"with --kubeconfig, give the run's namespaces these `KEY=VALUE` labels")
	flags.StringSliceVar(&f.podLabels, "pod-label", nil, "with --kubeconfig, give the run's pods these `KEY=VALUE` labels")
	flags.StringSliceVar(&f.pullSecrets, "pull-secret", nil,
		"with --kubeconfig, copy these `NAMESPACE/NAME` Secrets for the run's pods to pull with")
}

func (f *siteFlags) settle(cmd *cobra.Command, options *runner.Options) error {
	notKind, notExisting := refuse(cmd, "needs --cluster kind", kindFlags...), refuse(cmd, "needs --kubeconfig", existingFlags...)
	if !cmd.Flags().Changed("installed-in") {
		notExisting = cmp.Or(notExisting, refuse(cmd, "needs --kubeconfig or --installed-in", "context"))
	}
	switch {
	case cmd.Flags().Changed("kubeconfig"):
		options.Cluster = report.ExistingCluster
		const why = "does not go with --kubeconfig, which tests an operator as it is installed"
		ofBuild := refuse(cmd, why, "cluster", "binary", "image", "pull", "manifests", "kubernetes-version")
		return cmp.Or(ofBuild, notKind, f.settleExisting(options))
	case bool(f.isKind):
		options.Cluster = report.KindCluster
		notLocal := refuse(cmd, "is for the local cluster; on kind, --node-image sets the version", "kubernetes-version")
		return cmp.Or(checkNodes(cmd, options.Kind), notLocal, notExisting)
	}
	options.Cluster = report.LocalCluster
	return cmp.Or(notKind, notExisting)
}

func (f *siteFlags) settleExisting(options *runner.Options) (err error) {
	tenancy := &options.Existing.Tenancy
	switch {
	case options.Existing.Kubeconfig == "":
		return errors.New("--kubeconfig names no file")
	case options.Existing.Image == "":
		return errors.New("--kubeconfig needs --faketf-image, an image of faketf that the cluster can run; " +
			"`make images` writes one as an archive")
	}
	if tenancy.NamespaceLabels, err = labels.ConvertSelectorToLabelsMap(strings.Join(f.namespaceLabels, ",")); err != nil {
		return fmt.Errorf("--namespace-label takes KEY=VALUE: %w", err)
	}
	if tenancy.PodLabels, err = labels.ConvertSelectorToLabelsMap(strings.Join(f.podLabels, ",")); err != nil {
		return fmt.Errorf("--pod-label takes KEY=VALUE: %w", err)
	}
	for _, secret := range f.pullSecrets {
		namespace, name, _ := strings.Cut(secret, "/")
		if namespace == "" || name == "" {
			return fmt.Errorf("--pull-secret takes NAMESPACE/NAME, not %q", secret)
		}
		tenancy.PullSecrets = append(tenancy.PullSecrets, types.NamespacedName{Namespace: namespace, Name: name})
	}
	return nil
}
