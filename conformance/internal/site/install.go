package site

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// CRDKind is the kind of a CustomResourceDefinition.
const CRDKind = "CustomResourceDefinition"

// GrantsRole names the role and the binding that hold a target's grants.
const GrantsRole = "tfjoblab-mode-grants"

// AdmissionLabel marks a namespace in which the target's admission rules apply. Its value is the namespace's name.
// Elsewhere they are off, since a webhook fails closed whenever a spec kills the operator.
const AdmissionLabel = "tfjoblab.io/admission"

// Plan is what installing a target takes, on any cluster: its manifests, its account and its grants.
type Plan struct {
	Objects []*unstructured.Unstructured
	// Account is the operator's identity.
	Account types.NamespacedName
	Dialect dialect.Dialect
}

// NewPlan reads a target's manifests. BuiltIn holds those of tfjoblab's own operator.
func NewPlan(t target.Target, builtIn fs.FS) (p Plan, err error) {
	if p.Objects, err = t.Objects(builtIn); err != nil {
		return p, err
	}
	p.Objects = slices.DeleteFunc(p.Objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == CRDKind && len(t.CRDs) > 0 && !slices.Contains(t.CRDs, o.GetName())
	})
	if p.Dialect, err = dialect.Find(p.Objects); err == nil {
		p.Account, err = t.Account(p.Objects)
	}
	if err != nil {
		return p, fmt.Errorf("the manifests of %s: %w", t.Name, err)
	}
	if !slices.ContainsFunc(p.Objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == rbacv1.ServiceAccountKind && o.GetName() == p.Account.Name && cmp.Or(o.GetNamespace(), metav1.NamespaceDefault) == p.Account.Namespace
	}) {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.Account.Namespace, Name: p.Account.Name}}
		err = p.Add(corev1.SchemeGroupVersion.WithKind(rbacv1.ServiceAccountKind), account)
	}
	if grants := t.AllGrants(); len(grants) > 0 {
		meta := metav1.ObjectMeta{Name: GrantsRole}
		err = cmp.Or(err, p.Add(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: grants}),
			p.Add(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), &rbacv1.ClusterRoleBinding{
				ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: p.Account.Namespace, Name: p.Account.Name}},
			}))
	}
	return p, err
}

// CRD returns the one that defines TFJobs.
func (p Plan) CRD() *unstructured.Unstructured {
	return p.Objects[slices.IndexFunc(p.Objects, func(o *unstructured.Unstructured) bool {
		name := func(path ...string) string {
			text, _, _ := unstructured.NestedString(o.Object, path...)
			return text
		}
		return o.GetKind() == CRDKind && name("spec", "names", "plural")+"."+name("spec", "group") == p.Dialect.CRD()
	})]
}

// OperatorContainer picks the operator out of its pod.
func OperatorContainer(template *corev1.PodTemplateSpec) (*corev1.Container, error) {
	const defaultContainer = "kubectl.kubernetes.io/default-container"
	var candidates []*corev1.Container
	for i, c := range template.Spec.Containers {
		// kubebuilder puts kube-rbac-proxy beside an operator.
		if named := template.Annotations[defaultContainer]; c.Name == named || named == "" && !strings.HasSuffix(c.Name, "-proxy") {
			candidates = append(candidates, &template.Spec.Containers[i])
		}
	}
	if len(candidates) != 1 {
		return nil, fmt.Errorf("it is not clear which container is the operator; name it in the pod annotation %s", defaultContainer)
	}
	return candidates[0], nil
}

// Add puts a typed object in the plan.
func (p *Plan) Add(kind schema.GroupVersionKind, typed runtime.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(kind)
	p.Objects = append(p.Objects, object)
	return err
}

// ConfineAdmission narrows the target's webhooks and policies to the namespaces that have AdmissionLabel.
func (p Plan) ConfineAdmission() (err error) {
	selector := map[string]any{"matchExpressions": []any{map[string]any{"key": AdmissionLabel, "operator": "Exists"}}}
	for _, object := range p.Objects {
		switch object.GetKind() {
		case "ValidatingAdmissionPolicyBinding":
			err = cmp.Or(err, unstructured.SetNestedMap(object.Object, selector, "spec", "matchResources", "namespaceSelector"))
		case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
			for _, hook := range ItemsAt(object, "webhooks") {
				hook["namespaceSelector"] = selector
			}
		}
	}
	return err
}

// ItemsAt returns the objects of a list, to be changed in place.
func ItemsAt(object *unstructured.Unstructured, path ...string) (items []map[string]any) {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	list, _ := field.([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}

// Write stores one object. A new cluster creates it, and one that outlasts the run applies it.
type Write func(context.Context, *unstructured.Unstructured) error

// Install writes objects, and the namespaces that they name. It returns once their CRDs are served.
func Install(ctx context.Context, api client.Client, write Write, objects []*unstructured.Unstructured) error {
	// A webhook comes last, since it may refuse other objects until its server runs.
	rank := map[string]int{"Namespace": -2, CRDKind: -1, "Deployment": 1, "ValidatingWebhookConfiguration": 2, "MutatingWebhookConfiguration": 2}
	byRank := func(a, b *unstructured.Unstructured) int { return rank[a.GetKind()] - rank[b.GetKind()] }
	for _, object := range slices.SortedStableFunc(slices.Values(objects), byRank) {
		if err := install(ctx, api, write, object.DeepCopy()); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func install(ctx context.Context, api client.Client, write Write, object *unstructured.Unstructured) error {
	if err := SettleNamespace(api, object); err != nil {
		return fmt.Errorf("this version of Kubernetes does not serve %s: %w", object.GetAPIVersion(), err)
	}
	if name := object.GetNamespace(); name != "" {
		if err := api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	delete(object.Object, "status")
	if err := write(ctx, object); err != nil || object.GetKind() != CRDKind {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	return Poll(ctx, "it to be served", func(ctx context.Context) bool {
		return api.Get(ctx, client.ObjectKeyFromObject(object), object) == nil &&
			slices.ContainsFunc(ItemsAt(object, "status", "conditions"), func(c map[string]any) bool { return c["type"] == "Established" && c["status"] == "True" })
	})
}

// SettleNamespace gives an object the namespace that kubectl would: none if its kind has none, and by default "default".
func SettleNamespace(api client.Client, object *unstructured.Unstructured) error {
	namespaced, err := api.IsObjectNamespaced(object)
	if namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	} else {
		object.SetNamespace("")
	}
	return err
}

// MakeNamespace creates a namespace for a guest, ready for pods.
func (g Guest) MakeNamespace(ctx context.Context, api client.Client, name string, labels map[string]string) error {
	meta := *(&metav1.ObjectMeta{Name: name, Labels: labels}).DeepCopy()
	if g.Admission && name == g.Namespace {
		metav1.SetMetaDataLabel(&meta, AdmissionLabel, name)
	}
	if err := api.Create(ctx, &corev1.Namespace{ObjectMeta: meta}); err != nil {
		return err
	}
	// Pods are refused until this exists, so do not leave it to the controller.
	return client.IgnoreAlreadyExists(api.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}}))
}

// Poll waits until something is done, or ctx ends.
func Poll(ctx context.Context, what string, done func(context.Context) bool) error {
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) { return done(ctx), nil })
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
