package local

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// takeAdmission notes one of the target's admission objects before it is installed. Its webhooks are routed later.
func (s *Site) takeAdmission(object *unstructured.Unstructured) error {
	switch object.GetKind() {
	case "ValidatingAdmissionPolicyBinding":
		s.HasPolicies = true
		return nil
	case "ValidatingWebhookConfiguration":
		var typed admissionv1.ValidatingWebhookConfiguration
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
			return err
		}
		ignoresJobs := func(w admissionv1.ValidatingWebhook) bool { return !coversJobs(w.Rules) }
		s.Webhooks = append(s.Webhooks, slices.DeleteFunc(typed.Webhooks, ignoresJobs)...)
	case "MutatingWebhookConfiguration":
		var typed admissionv1.MutatingWebhookConfiguration
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
			return err
		}
		ignoresJobs := func(w admissionv1.MutatingWebhook) bool { return !coversJobs(w.Rules) }
		s.MutatingWebhooks = append(s.MutatingWebhooks, slices.DeleteFunc(typed.Webhooks, ignoresJobs)...)
	default:
		return nil
	}
	// The configuration must exist, as operators write their CA into it, but with no rules it is never called.
	for _, hook := range site.ItemsAt(object, "webhooks") {
		delete(hook, "rules")
	}
	return nil
}

func coversJobs(rules []admissionv1.RuleWithOperations) bool {
	return slices.ContainsFunc(rules, func(r admissionv1.RuleWithOperations) bool {
		return slices.Contains(r.Resources, "tfjobs") || slices.Contains(r.Resources, "*")
	})
}

const sentinel = "tfjoblab-admission-sentinel"

// installSentinel adds a policy after the target's. Policies take effect late and in order, so once it denies, theirs do.
func installSentinel(ctx context.Context, api client.Client) error {
	meta := metav1.ObjectMeta{Name: sentinel}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			ResourceNames: []string{sentinel}, RuleWithOperations: creationOf("configmaps"),
		}}},
		Validations: []admissionv1.Validation{{Expression: "false"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: sentinel, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	return errors.Join(api.Create(ctx, policy), api.Create(ctx, binding))
}

func creationOf(resource string) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}
}

// Route is the target's admission at work.
type Route struct {
	api       client.Client
	relay     *http.Server
	installed []client.Object
}

// RouteAllAdmission returns once the target's admission rules apply wherever its manifests say, on a cluster
// with AdmitEverywhere. It does not wait for the operator to serve its webhooks at address.
func (s *Site) RouteAllAdmission(ctx context.Context, api client.Client, address string) (*Route, error) {
	return s.route(ctx, api, scope{probed: metav1.NamespacePublic}, address)
}

// HasWebhooks reports whether the target brought a webhook for TFJobs.
func (s *Site) HasWebhooks() bool { return len(s.Webhooks)+len(s.MutatingWebhooks) > 0 }

// AwaitWebhook returns once the operator listens at address, or at once if it has no webhook.
func (s *Site) AwaitWebhook(ctx context.Context, address string) error {
	if !s.HasWebhooks() {
		return nil
	}
	return site.Poll(ctx, "the operator's webhook to be served", func(context.Context) bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
}

// scope is where webhooks are routed.
type scope struct {
	// probed is the namespace in which sentinels show that they are live.
	probed string
	// only, if set, replaces the webhooks' own choice of namespaces.
	only *metav1.LabelSelector
}

func selectNamespaces(label, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{label: value}}
}

func (s *Site) route(ctx context.Context, api client.Client, where scope, address string) (*Route, error) {
	r := &Route{api: api}
	probe := func(ctx context.Context, name string) error {
		return api.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: where.probed, Name: name}}, client.DryRunAll)
	}
	if s.HasPolicies {
		err := site.Poll(ctx, "the admission policies to take effect", func(ctx context.Context) bool {
			err := probe(ctx, sentinel)
			return err != nil && strings.Contains(err.Error(), "denied")
		})
		if err != nil {
			return r, err
		}
	}
	if !s.HasWebhooks() {
		return r, nil
	}
	if address == "" {
		return r, errors.New("the manifests hold a webhook for TFJobs, but the target passes the operator no ${port:webhook}")
	}

	// The operator's certificate is for its Service, which does not exist here; the relay bridges that.
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: address})
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	forward.ErrorLog = log.New(io.Discard, "", 0)
	var validating, mutating atomic.Bool
	mux := http.NewServeMux()
	mux.Handle("/", forward)
	mux.HandleFunc("/sentinel/validating", func(http.ResponseWriter, *http.Request) { validating.Store(true) })
	mux.HandleFunc("/sentinel/mutating", func(http.ResponseWriter, *http.Request) { mutating.Store(true) })
	relay, relayURL, err := s.Certificate.Serve(mux)
	if err != nil {
		return r, err
	}
	r.relay = relay
	for _, configuration := range s.webhooksFor(where, relayURL) {
		if err := api.Create(ctx, configuration); err != nil {
			return r, err
		}
		r.installed = append(r.installed, configuration)
	}
	return r, site.Poll(ctx, "the operator's webhook to be routed", func(ctx context.Context) bool {
		return probe(ctx, "probe") == nil && validating.Load() && mutating.Load()
	})
}

// webhooksFor copies the target's webhooks. Each copy has a sentinel, whose first call shows it is live.
func (s *Site) webhooksFor(where scope, relayURL string) []client.Object {
	meta := metav1.ObjectMeta{Name: "tfjoblab-" + where.probed}
	selector := selectNamespaces(corev1.LabelMetadataName, where.probed)
	at := func(path string) admissionv1.WebhookClientConfig {
		return admissionv1.WebhookClientConfig{URL: ptr.To(relayURL + path), CABundle: s.Certificate.Cert}
	}
	relayed := func(original admissionv1.WebhookClientConfig) admissionv1.WebhookClientConfig {
		if original.Service != nil {
			return at(ptr.Deref(original.Service.Path, "/"))
		}
		parsed, err := url.Parse(ptr.Deref(original.URL, ""))
		if err != nil {
			return at("/")
		}
		return at(parsed.Path)
	}
	rules, ignore := []admissionv1.RuleWithOperations{creationOf("configmaps")}, ptr.To(admissionv1.Ignore)
	none, v1 := ptr.To(admissionv1.SideEffectClassNone), []string{"v1"}

	validating := []admissionv1.ValidatingWebhook{{
		Name: "sentinel.tfjoblab.io", ClientConfig: at("/sentinel/validating"), NamespaceSelector: selector,
		Rules: rules, FailurePolicy: ignore, SideEffects: none, AdmissionReviewVersions: v1,
	}}
	for _, hook := range s.Webhooks {
		hook.ClientConfig, hook.NamespaceSelector = relayed(hook.ClientConfig), cmp.Or(where.only, hook.NamespaceSelector)
		validating = append(validating, *hook.DeepCopy())
	}
	mutating := []admissionv1.MutatingWebhook{{
		Name: "sentinel.tfjoblab.io", ClientConfig: at("/sentinel/mutating"), NamespaceSelector: selector,
		Rules: rules, FailurePolicy: ignore, SideEffects: none, AdmissionReviewVersions: v1,
	}}
	for _, hook := range s.MutatingWebhooks {
		hook.ClientConfig, hook.NamespaceSelector = relayed(hook.ClientConfig), cmp.Or(where.only, hook.NamespaceSelector)
		mutating = append(mutating, *hook.DeepCopy())
	}
	return []client.Object{
		&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: validating},
		&admissionv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: mutating},
	}
}

// Close stops routing.
func (r *Route) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var err error
	for _, configuration := range r.installed {
		err = errors.Join(err, r.api.Delete(ctx, configuration))
	}
	if r.relay != nil {
		err = errors.Join(err, r.relay.Close())
	}
	return err
}
