package scenario

import (
	"context"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// KeepToShippedRBAC takes away the right to update a job's finalizers, which the local site lends every operator.
// It returns once the API server goes by the operator's own manifests.
func (s *Scenario) KeepToShippedRBAC() {
	s.Need(site.OwnOperator)
	s.Do("take back the lent right to update finalizers", func(ctx context.Context, api client.Client) error {
		var lent rbacv1.RoleBinding
		if err := api.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: site.FinalizersRole}, &lent); err != nil {
			return err
		}
		if err := api.Delete(ctx, &lent); err != nil {
			return err
		}
		account := lent.Subjects[0]
		return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: serviceaccount.MakeUsername(account.Namespace, account.Name),
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: s.Namespace, Verb: "update",
					Group: s.Dialect().Group, Resource: tfjob.Plural, Subresource: "finalizers",
				},
			}}
			// The reason names the binding that allows the request.
			err := api.Create(ctx, review)
			return !strings.Contains(review.Status.Reason, site.FinalizersRole), err
		})
	})
}
