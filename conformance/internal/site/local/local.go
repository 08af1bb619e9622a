// Package local is the site that needs no containers: a control plane of the run's own,
// on which each scenario has a node, a proxy and a process of the operator to itself.
package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// Options configures Start.
type Options struct {
	Target target.Target
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn fs.FS
	// KubernetesVersion defaults to the target's.
	KubernetesVersion string
	// Etcd and Faketf are the command lines of the linked-in etcd, and of a container's process.
	Etcd, Faketf []string
	// BuildFaketf prefers a faketf that the go command builds, if it can. That starts ten times as fast as a test binary.
	BuildFaketf bool
	LogDir      string
	Progress    io.Writer
	// AdmitEverywhere leaves the target's admission rules as they are, instead of confining them to site.AdmissionLabel.
	AdmitEverywhere bool
	// Bare says that the operator will be a Bare one, which finds its Secrets in this machine's own folders.
	Bare bool
}

// Site is a control plane with a target's manifests installed.
type Site struct {
	site.Facts
	site.Cleanup

	Host       string
	CA         []byte
	AdminToken string
	// OperatorToken is that of the target's Account.
	OperatorToken string
	Account       types.NamespacedName
	// Namespaced holds the namespaced resources, each as "resource.group".
	Namespaced  map[string]bool
	Certificate proxy.Certificate
	// Webhooks and MutatingWebhooks are those of the target that concern TFJobs.
	Webhooks         []admissionv1.ValidatingWebhook
	MutatingWebhooks []admissionv1.MutatingWebhook
	// HasPolicies says that the target brought admission policies.
	HasPolicies bool
	Faketf      []string
	// Temp holds what is thrown away, such as a folder for each Secret that the target's image mounts.
	Temp string
	// Sandboxed says that the operator runs in a guard.Sandbox.
	Sandboxed bool

	plane     *emulator.ControlPlane
	projected site.Cleanup
}

// Workloads are left out, since the harness runs the operator itself.
var installedKinds = []string{
	"Namespace", "ServiceAccount", "Secret", "ConfigMap", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding",
	"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
}

// Start brings up the cluster. It does not run the operator.
func Start(ctx context.Context, options Options) (_ *Site, err error) {
	t := options.Target
	plan, err := site.NewPlan(t, options.BuiltIn)
	if err != nil {
		return nil, err
	}
	s := &Site{
		Facts:  site.Facts{Name: "the local cluster", Target: t, Dialect: plan.Dialect, Image: site.Image},
		Faketf: options.Faketf, Account: plan.Account,
	}
	defer s.StopOnError(&err)
	temp, remove, err := scratch.TempDir("site")
	if err != nil {
		return nil, err
	}
	s.Temp = temp
	s.Defer(remove)
	if err := s.confine(ctx, options); err != nil {
		return nil, err
	}
	if options.BuildFaketf {
		small := filepath.Join(temp, "faketf")
		build := exec.CommandContext(ctx, "go", "build", "-o", small, "github.com/tfjoblab/tfjoblab/cmd/faketf")
		build.Env = append(build.Environ(), "GOPROXY=off")
		if build.Run() == nil {
			s.Faketf = []string{small}
		}
	}
	certificate := sync.OnceValues(proxy.NewCertificate)
	go certificate() //nolint:errcheck // It is made while the servers start, and the error is read below.
	s.plane, err = emulator.StartControlPlane(ctx, emulator.ControlPlaneOptions{
		KubernetesVersion: cmp.Or(options.KubernetesVersion, t.KubernetesVersion),
		Etcd:              options.Etcd, LogDir: options.LogDir, Progress: options.Progress,
		CRDs: slices.DeleteFunc(slices.Clone(plan.Objects), func(o *unstructured.Unstructured) bool { return o.GetKind() != site.CRDKind }),

		EnforceOwnerPermissions: true,
	})
	if err != nil {
		return nil, err
	}
	s.Defer(s.plane.Stop)
	admin := s.plane.Config()
	if err := rest.LoadTLSFiles(admin); err != nil {
		return nil, err
	}
	s.Version, s.Host, s.CA, s.AdminToken = s.plane.Version(), admin.Host, admin.CAData, admin.BearerToken
	if s.Certificate, err = certificate(); err != nil {
		return nil, err
	}
	if err := s.install(ctx, plan, options.AdmitEverywhere); err != nil {
		return nil, fmt.Errorf("installing the manifests of %s on Kubernetes %s: %w", t.Name, s.Version, err)
	}
	s.Defer(s.projected.Stop)
	if err := s.projectSecrets(ctx, options.Progress); err != nil {
		return nil, err
	}
	return s, s.discover()
}

func (s *Site) install(ctx context.Context, plan site.Plan, admitEverywhere bool) error {
	_, api, err := s.Connect(nil)
	err = cmp.Or(err, s.addFinalizersRole(&plan))
	if err == nil && !admitEverywhere {
		err = plan.ConfineAdmission()
	}
	if err != nil {
		return err
	}
	objects := slices.DeleteFunc(plan.Objects, func(o *unstructured.Unstructured) bool {
		return !slices.Contains(installedKinds, o.GetKind())
	})
	err = site.Install(ctx, api, func(ctx context.Context, object *unstructured.Unstructured) error {
		return cmp.Or(s.takeAdmission(object), client.IgnoreAlreadyExists(api.Create(ctx, object)))
	}, objects)
	if err == nil && s.HasPolicies {
		err = client.IgnoreAlreadyExists(installSentinel(ctx, api))
	}
	if err != nil {
		return err
	}
	s.OperatorToken, err = issueToken(ctx, api, plan.Account, week)
	return err
}

const week = 7 * 24 * time.Hour

func issueToken(ctx context.Context, api client.Client, account types.NamespacedName, life time.Duration) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(life.Seconds()))}}
	holder := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
	if err := api.SubResource("token").Create(ctx, holder, request); err != nil {
		return "", fmt.Errorf("a token for %s: %w", account, err)
	}
	return request.Status.Token, nil
}

func (s *Site) discover() error {
	api, err := discovery.NewDiscoveryClientForConfig(s.Config())
	if err != nil {
		return err
	}
	_, lists, err := api.ServerGroupsAndResources()
	s.Namespaced = map[string]bool{}
	for _, list := range lists {
		group := schema.FromAPIVersionAndKind(list.GroupVersion, "").Group
		for _, resource := range list.APIResources {
			if resource.Namespaced {
				s.Namespaced[schema.GroupResource{Group: group, Resource: resource.Name}.String()] = true
			}
		}
	}
	return err
}

// Config returns the administrator's client configuration.
func (s *Site) Config() *rest.Config {
	return &rest.Config{
		Host: s.Host, BearerToken: s.AdminToken, TLSClientConfig: rest.TLSClientConfig{CAData: s.CA},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
}

func (s *Site) Connect(wrap transport.WrapperFunc) (*rest.Config, client.WithWatch, error) {
	return site.Connect(s.Config(), wrap)
}

// Fit has nothing to do: the node runs faketf whatever a pod says.
func (s *Site) Fit(*corev1.PodTemplateSpec, []requirement.Profile) error { return nil }

func (s *Site) Err() error {
	if s.plane == nil {
		return nil
	}
	return s.plane.Err()
}
