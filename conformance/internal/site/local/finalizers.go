package local

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

func (s *Site) addFinalizersRole(plan *site.Plan) error {
	s.Grants = []rbacv1.PolicyRule{{
		APIGroups: []string{s.Dialect.Group}, Resources: []string{tfjob.Plural + "/finalizers"}, Verbs: []string{"update"},
	}}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: site.FinalizersRole}, Rules: s.Grants}
	return plan.Add(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), role)
}

// finalizersBinding is for one namespace, or with "" for all.
func (s *Site) finalizersBinding(namespace string) client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: site.FinalizersRole}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: site.FinalizersRole}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Account.Namespace, Name: s.Account.Name}}
	if namespace == "" {
		return &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}
	}
	return &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}
}
