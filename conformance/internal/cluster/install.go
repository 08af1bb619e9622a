package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c *Cluster) install(ctx context.Context, plan installPlan, admitEverywhere bool) error {
	api, err := client.New(c.Config(), client.Options{})
	if err != nil {
		return err
	}
	for _, object := range plan.objects {
		if err := c.confineAdmission(object, admitEverywhere); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
		if err := create(ctx, api, object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	if c.HasPolicies {
		if err := installSentinel(ctx, api); err != nil {
			return err
		}
	}
	if err := grant(ctx, api, plan); err != nil {
		return err
	}

	week := int64((7 * 24 * time.Hour).Seconds())
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &week}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: plan.account.Namespace, Name: plan.account.Name}}
	if err := api.SubResource("token").Create(ctx, account, request); err != nil {
		return fmt.Errorf("a token for %s: %w", plan.account, err)
	}
	c.OperatorToken = request.Status.Token
	return c.discover()
}

// create makes the object, and its namespace if the manifests leave that to the user.
func create(ctx context.Context, api client.Client, object *unstructured.Unstructured) error {
	namespaced, err := api.IsObjectNamespaced(object)
	if err != nil {
		return fmt.Errorf("this Kubernetes does not serve %s; --kubernetes-version chooses another: %w", object.GetAPIVersion(), err)
	}
	namespace := ""
	if namespaced {
		namespace = cmp.Or(object.GetNamespace(), "default")
		if err := api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	object.SetNamespace(namespace)
	object.SetResourceVersion("")
	return client.IgnoreAlreadyExists(api.Create(ctx, object))
}

func grant(ctx context.Context, api client.Client, plan installPlan) error {
	if len(plan.grants) == 0 {
		return nil
	}
	meta := metav1.ObjectMeta{Name: "tfjoblab-mode-grants"}
	if err := api.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: plan.grants}); err != nil {
		return fmt.Errorf("the grants of its modes: %w", err)
	}
	return api.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: plan.account.Namespace, Name: plan.account.Name}},
	})
}

func (c *Cluster) discover() error {
	api, err := discovery.NewDiscoveryClientForConfig(c.Config())
	if err != nil {
		return err
	}
	_, lists, err := api.ServerGroupsAndResources()
	if err != nil {
		return err
	}
	c.Namespaced = map[string]bool{}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return err
		}
		for _, resource := range list.APIResources {
			if resource.Namespaced {
				c.Namespaced[version.WithResource(resource.Name).GroupResource().String()] = true
			}
		}
	}
	return nil
}
