package kind

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// Refuse has real admission refuse the writes: a policy answers 403, and a webhook that has no Service 500.
func (s *stage) Refuse(ctx context.Context, writes site.Writes, fault *proxy.Fault) (lift func(context.Context) error, err error) {
	r := refusal{name: "refusal-" + utilrand.String(10), namespace: s.Guest.Namespace, user: s.user, writes: writes}
	var objects []client.Object
	switch status := fault.Effect.Refuse; {
	case status.Code == http.StatusInternalServerError:
		objects = r.deadWebhook()
	case status.Code == http.StatusForbidden && len(status.Details.Causes) == 0:
		objects = r.policy(status.Message)
	default:
		return nil, site.ProxyFaults
	}
	// Servers that have no policies may also ignore a webhook's conditions.
	policies := admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy")
	if _, err := s.api.RESTMapper().RESTMapping(policies.GroupKind(), policies.Version); meta.IsNoMatchError(err) {
		return nil, site.ProxyFaults
	}

	remove := func(ctx context.Context) (err error) {
		for _, object := range objects {
			err = errors.Join(err, client.IgnoreNotFound(s.api.Delete(ctx, object)))
		}
		return err
	}
	s.Defer(func() error { return remove(context.WithoutCancel(ctx)) })
	s.mu.Lock()
	s.refusals = append(s.refusals, fault)
	s.mu.Unlock()
	for _, object := range objects {
		if err := s.api.Create(ctx, object); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) error {
		return errors.Join(remove(ctx), r.await(ctx, s.api, false), s.Flush(ctx))
	}, r.await(ctx, s.api, true)
}

// noteRefusal marks a request that one of the stage's refusals has answered.
func (s *stage) noteRefusal(r *history.Request) {
	for _, fault := range s.refusals {
		if r.Code == int(fault.Effect.Refuse.Code) && fault.Fire(*r, s.Guest.Record) {
			r.Injected = true
			return
		}
	}
}

// refusal applies to one user's writes in a namespace, and to a ConfigMap of its own name, by which it shows that it is in force.
type refusal struct {
	name, namespace, user string
	writes                site.Writes
}

func (r refusal) await(ctx context.Context, api client.Client, inForce bool) error {
	return await(ctx, "the API server to load its admission rules", func(ctx context.Context) error {
		err := api.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: r.name}}, client.DryRunAll)
		switch {
		case !inForce:
			return err
		case err == nil:
			return errors.New("it refuses nothing")
		case strings.Contains(err.Error(), r.metadata().Name):
			return nil
		}
		return err
	})
}

func (r refusal) metadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: r.name + ".tfjoblab.io"}
}

func (r refusal) rules() []admissionv1.RuleWithOperations {
	all := []string{"*"}
	of := func(resource string) admissionv1.Rule {
		return admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: []string{resource}, Scope: new(admissionv1.NamespacedScope)}
	}
	return []admissionv1.RuleWithOperations{
		{Operations: r.writes.Operations, Rule: of(r.writes.Resource + "/*")},
		{Operations: []admissionv1.OperationType{admissionv1.Create}, Rule: of("configmaps")},
	}
}

func (r refusal) conditions() []admissionv1.MatchCondition {
	picked := fmt.Sprintf("request.userInfo.username == %q && request.resource.resource == %q", r.user, r.writes.Resource)
	named := func(name string) string { return fmt.Sprintf("has(request.name) && request.name == %q", name) }
	if r.writes.Name != "" {
		picked += " && " + named(r.writes.Name)
	}
	return []admissionv1.MatchCondition{{Name: "writes", Expression: picked + " || " + named(r.name)}}
}

func (r refusal) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.namespace}}
}

func (r refusal) deadWebhook() []client.Object {
	return []client.Object{&admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: r.metadata(),
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: r.metadata().Name, Rules: r.rules(), MatchConditions: r.conditions(), NamespaceSelector: r.selector(),
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: r.namespace, Name: r.name}},
			SideEffects:  new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}}
}

func (r refusal) policy(message string) []client.Object {
	constraints := &admissionv1.MatchResources{NamespaceSelector: r.selector()}
	for _, rule := range r.rules() {
		constraints.ResourceRules = append(constraints.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	return []client.Object{
		&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: r.metadata(), Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: constraints, MatchConditions: r.conditions(),
			Validations: []admissionv1.Validation{{Expression: "false", Message: message, Reason: new(metav1.StatusReasonForbidden)}},
		}},
		&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: r.metadata(), Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: r.metadata().Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}},
	}
}
