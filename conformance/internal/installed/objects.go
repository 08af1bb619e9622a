package installed

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// keep copies an object without its status, annotations and CA bundles, which come from a Secret.
func (r *reading) keep(o object) {
	kept := o.DeepCopy()
	delete(kept.Object, "status")
	delete(kept.Object, "metadata")
	kept.SetName(o.GetName())
	kept.SetNamespace(o.GetNamespace())
	kept.SetLabels(o.GetLabels())
	unstructured.RemoveNestedField(kept.Object, "spec", "conversion", "webhook", "clientConfig", "caBundle")
	for _, hook := range site.ItemsAt(kept, "webhooks") {
		unstructured.RemoveNestedField(hook, "clientConfig", "caBundle")
	}
	if !slices.ContainsFunc(r.Objects, func(earlier object) bool {
		return earlier.GetKind() == o.GetKind() && client.ObjectKeyFromObject(earlier) == client.ObjectKeyFromObject(o)
	}) {
		r.Objects = append(r.Objects, kept)
	}
}

func (r *reading) keepTyped(kind schema.GroupVersionKind, typed runtime.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err == nil {
		o := &unstructured.Unstructured{Object: fields}
		o.SetGroupVersionKind(kind)
		r.keep(o)
	}
	return err
}

func (r *reading) has(kinds ...string) bool {
	return slices.ContainsFunc(r.Objects, func(o object) bool { return slices.Contains(kinds, o.GetKind()) })
}

// names reports whether a rule spells out a resource or a group, as opposed to covering it with a wildcard.
func names(rules []rbacv1.PolicyRule, name string) bool {
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.Resources, name) || slices.Contains(rule.APIGroups, name)
	})
}

// copyRBAC leaves out the other subjects of a binding, who are the cluster's users.
func (r *reading) copyRBAC() error {
	account := r.operator.account()
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	err := r.keepTyped(corev1.SchemeGroupVersion.WithKind(rbacv1.ServiceAccountKind),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}})
	for _, p := range r.operator.allowed {
		role, bindingKind := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: p.RoleRef.Name}, Rules: p.Rules}, "RoleBinding"
		if p.RoleRef.Kind == "Role" {
			role.Namespace = p.Namespace
		} else if p.Namespace == "" {
			bindingKind = "ClusterRoleBinding"
		}
		binding := &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}, RoleRef: p.RoleRef, Subjects: subjects,
		}
		err = cmp.Or(err, r.keepTyped(rbacv1.SchemeGroupVersion.WithKind(p.RoleRef.Kind), role),
			r.keepTyped(rbacv1.SchemeGroupVersion.WithKind(bindingKind), binding))
	}
	return err
}

// copyAdmission takes the webhooks that the operator itself serves, and the policies that name TFJobs.
func (r *reading) copyAdmission() error {
	var services corev1.ServiceList
	if err := r.api.List(r.ctx, &services, client.InNamespace(r.operator.Namespace)); err != nil {
		return fmt.Errorf("listing the Services in %s: %w", r.operator.Namespace, err)
	}
	podLabels := labels.Set(r.operator.Spec.Template.Labels)
	served := func(hook map[string]any) bool {
		to, _, _ := unstructured.NestedMap(hook, "clientConfig", "service")
		return slices.ContainsFunc(services.Items, func(s corev1.Service) bool {
			selects := len(s.Spec.Selector) > 0 && labels.SelectorFromSet(s.Spec.Selector).Matches(podLabels)
			return selects && to["namespace"] == s.Namespace && to["name"] == s.Name
		})
	}
	namesJobs := func(rule map[string]any) bool {
		resources, _, _ := unstructured.NestedStringSlice(rule, "resources")
		return slices.Contains(resources, tfjob.Plural)
	}
	objects, err := r.list(admissionv1.GroupName,
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
	var policies []string
	for _, o := range objects {
		hooks := site.ItemsAt(o, "webhooks")
		forJobs := slices.ContainsFunc(site.ItemsAt(o, "spec", "matchConstraints", "resourceRules"), namesJobs)
		bound, _, _ := unstructured.NestedString(o.Object, "spec", "policyName")
		_, hasParameters, _ := unstructured.NestedMap(o.Object, "spec", "paramKind")
		switch {
		case slices.ContainsFunc(hooks, served), slices.Contains(policies, bound):
			r.keep(o)
		case forJobs && !hasParameters:
			policies = append(policies, o.GetName())
			r.keep(o)
		case forJobs || slices.ContainsFunc(hooks, func(hook map[string]any) bool {
			return slices.ContainsFunc(site.ItemsAt(&unstructured.Unstructured{Object: hook}, "rules"), namesJobs)
		}):
			r.note("The %s %s also checks TFJobs, but needs more than the operator, so it is left out.", o.GetKind(), o.GetName())
		}
	}
	return err
}
