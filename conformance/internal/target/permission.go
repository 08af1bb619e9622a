package target

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// RBAC holds roles and bindings. Those of the whole cluster have no namespace.
type RBAC struct {
	roles    []rbacv1.ClusterRole
	bindings []rbacv1.RoleBinding
}

// ReadRBAC picks them out of objects. One that cannot be read is for the API server to refuse.
func ReadRBAC(objects []*unstructured.Unstructured) (r RBAC) {
	for _, o := range objects {
		var role rbacv1.ClusterRole
		var binding rbacv1.RoleBinding
		namespace := ""
		if o.GetKind() == "Role" || o.GetKind() == "RoleBinding" {
			namespace = cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
		}
		switch o.GetKind() {
		case "Role", "ClusterRole":
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &role)
			role.Namespace = namespace
			r.roles = append(r.roles, role)
		case "RoleBinding", "ClusterRoleBinding":
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &binding)
			binding.Namespace = namespace
			r.bindings = append(r.bindings, binding)
		}
	}
	return r
}

// Permission is a binding with the rules of its role, which are none if that is not among the objects.
type Permission struct {
	rbacv1.RoleBinding
	Rules []rbacv1.PolicyRule
}

// Permissions are those of one account.
type Permissions []Permission

// Of returns what is bound to an account, by its name or as one of the service accounts.
func (r RBAC) Of(account types.NamespacedName) (permissions Permissions) {
	names := append(serviceaccount.MakeGroupNames(account.Namespace), serviceaccount.MakeUsername(account.Namespace, account.Name))
	for _, binding := range r.bindings {
		bound := slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
			if s.Kind != rbacv1.ServiceAccountKind {
				return slices.Contains(names, s.Name)
			}
			return s.Name == account.Name && cmp.Or(s.Namespace, binding.Namespace, metav1.NamespaceDefault) == account.Namespace
		})
		if bound && binding.Labels["kubernetes.io/bootstrapping"] == "" { // Every cluster has those.
			permissions = append(permissions, Permission{binding, r.rulesOf(binding)})
		}
	}
	return permissions
}

func (r RBAC) rulesOf(binding rbacv1.RoleBinding) []rbacv1.PolicyRule {
	i := slices.IndexFunc(r.roles, func(role rbacv1.ClusterRole) bool {
		inScope := role.Namespace == "" || role.Namespace == binding.Namespace
		return role.Name == binding.RoleRef.Name && role.Kind == binding.RoleRef.Kind && inScope
	})
	if i < 0 {
		return nil
	}
	rules := r.roles[i].Rules
	if aggregate := r.roles[i].AggregationRule; aggregate != nil {
		for _, wanted := range aggregate.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&wanted)
			for _, part := range r.roles {
				if err == nil && part.Namespace == "" && selector.Matches(labels.Set(part.Labels)) {
					rules = slices.Concat(rules, part.Rules)
				}
			}
		}
	}
	return rules
}

// Rules returns those that hold in some namespace.
func (ps Permissions) Rules() (rules []rbacv1.PolicyRule) {
	for _, p := range ps {
		rules = append(rules, p.Rules...)
	}
	return rules
}

// Allow reports whether a request is allowed in some namespace.
func (ps Permissions) Allow(verb, group, resource string) bool {
	request := rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}}
	allowed, _ := validation.Covers(ps.Rules(), []rbacv1.PolicyRule{request})
	return allowed
}

// Beyond returns those of the cluster-wide grants that add something.
func (ps Permissions) Beyond(grants []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	everywhere := slices.DeleteFunc(slices.Clone(ps), func(p Permission) bool { return p.Namespace != "" }).Rules()
	return slices.DeleteFunc(slices.Clone(grants), func(grant rbacv1.PolicyRule) bool {
		covered, _ := validation.Covers(everywhere, []rbacv1.PolicyRule{grant})
		return covered
	})
}
