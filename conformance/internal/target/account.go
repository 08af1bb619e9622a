package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// defaultAccount is in every namespace, and a pod that names no other runs as it.
const defaultAccount = "default"

// Account picks the operator's identity: the one that the target names, else the one that its
// workload runs as, else the only one that the manifests know of. The manifests need not declare it.
func (f File) Account(objects []*unstructured.Unstructured) (types.NamespacedName, error) {
	var named, implied, declared, bound accounts
	for _, o := range objects {
		namespace := cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
		switch o.GetKind() {
		case rbacv1.ServiceAccountKind:
			declared.add(namespace, o.GetName())
		case "Deployment", "StatefulSet":
			pod := func(key string) string {
				value, _, _ := unstructured.NestedString(o.Object, "spec", "template", "spec", key)
				return value
			}
			if name := cmp.Or(pod("serviceAccountName"), pod("serviceAccount")); name != "" {
				named.add(namespace, name)
			} else {
				implied.add(namespace, defaultAccount)
			}
		case "RoleBinding", "ClusterRoleBinding":
			var binding rbacv1.RoleBinding
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &binding); err != nil {
				return types.NamespacedName{}, fmt.Errorf("%s %s: %w", o.GetKind(), o.GetName(), err)
			}
			for _, subject := range binding.Subjects {
				if subject.Kind == rbacv1.ServiceAccountKind {
					bound.add(cmp.Or(subject.Namespace, namespace), subject.Name)
				}
			}
		}
	}

	if f.ServiceAccount != "" {
		known := slices.Concat(named, implied, declared, bound)
		if i := slices.IndexFunc(known, func(a types.NamespacedName) bool { return a.Name == f.ServiceAccount }); i >= 0 {
			return known[i], nil
		}
		return types.NamespacedName{}, fmt.Errorf("there is no ServiceAccount %s, only %v", f.ServiceAccount, declared)
	}
	// Raw files that a kustomization would put in one namespace may disagree on it, and then the account's own counts.
	if len(named) == 1 && len(declared) == 1 && named[0].Name == declared[0].Name {
		return declared[0], nil
	}
	for _, candidates := range []accounts{named, implied, declared, bound} {
		if len(candidates) == 1 {
			return candidates[0], nil
		}
		if len(candidates) > 1 {
			const format = "the operator could be any of %v; name one as serviceAccount in the target file"
			return types.NamespacedName{}, fmt.Errorf(format, candidates)
		}
	}
	if len(f.Grants) == 0 {
		return types.NamespacedName{}, errors.New("there is no ServiceAccount and no role binding; " +
			"the operator runs under its own RBAC, so add that with another --manifests")
	}
	return types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: defaultAccount}, nil
}

type accounts []types.NamespacedName

func (a *accounts) add(namespace, name string) {
	if account := (types.NamespacedName{Namespace: namespace, Name: name}); !slices.Contains(*a, account) {
		*a = append(*a, account)
	}
}

// AllGrants lists the cluster-wide permissions that the operator is given beyond its manifests.
func (f File) AllGrants() []rbacv1.PolicyRule {
	grants := slices.Clone(f.Grants)
	for _, name := range slices.Sorted(maps.Keys(f.Modes)) {
		grants = append(grants, f.Modes[name].Grants...)
	}
	return grants
}
