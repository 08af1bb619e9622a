package scenario

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/sitetest"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

func TestAStepThatTheOperatorOvertakesFallsOnTheSuccessor(t *testing.T) {
	child := func(job *unstructured.Unstructured) metav1.ObjectMeta {
		owner := metav1.NewControllerRef(job, job.GroupVersionKind())
		return metav1.ObjectMeta{Namespace: job.GetNamespace(), Name: job.GetName() + "-worker-0", OwnerReferences: []metav1.OwnerReference{*owner}}
	}
	creates := func(at *sitetest.Site, job *unstructured.Unstructured) {
		_ = at.API.Create(context.Background(), &corev1.Pod{ObjectMeta: child(job)}) // The spec misses what is not made.
		_ = at.API.Create(context.Background(), &corev1.Service{ObjectMeta: child(job)})
	}
	// pinning has the first patch meet what the operator did just before it.
	pinning := func(pin func(Replica) func(), meets func(at *sitetest.Site, job *Job, object client.Object) error) func(*sitetest.Site, *Scenario) {
		return func(at *sitetest.Site, s *Scenario) {
			var job *Job
			var patched []client.Object
			at.API = interceptor.NewClient(at.API, interceptor.Funcs{
				Patch: func(ctx context.Context, api client.WithWatch, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
					if patched = append(patched, object); len(patched) == 1 {
						return meets(at, job, object)
					}
					return api.Patch(ctx, object, patch)
				},
			})
			job = submit(s)

			pin(job.Replica("worker-0"))

			Expect(patched).To(HaveLen(2))
			Expect(patched[1].GetUID()).NotTo(Equal(patched[0].GetUID()))
			Expect(patched[1].GetFinalizers()).To(ConsistOf(HoldFinalizer))
		}
	}
	byHand := func(r Replica) func() {
		r.Do("hold %s", func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
			return api.Patch(ctx, pod, amongFinalizers.on)
		})
		return nil
	}
	removal := func(at *sitetest.Site, _ *Job, object client.Object) error {
		return errors.Join(at.API.Delete(context.Background(), object), errors.New("it is not there"))
	}
	replacement := func(at *sitetest.Site, job *Job, object client.Object) error {
		defer creates(at, job.Peek().Object)
		return removal(at, job, object)
	}
	outage := func(*sitetest.Site, *Job, client.Object) error { return errors.New("the server is away") }

	try(t, map[string]trial{
		"a pod that is replaced":     {operator: creates, body: pinning(Replica.Pin, replacement), outcome: report.Passed},
		"a Service that is replaced": {operator: creates, body: pinning(Replica.PinService, replacement), outcome: report.Passed},
		"a step of the spec's own":   {operator: creates, body: pinning(byHand, replacement), outcome: report.Passed},
		"a pod that never comes back": {
			operator: creates, body: pinning(Replica.Pin, removal), outcome: report.Blocked, message: "to have a pod for worker-0",
		},
		"a fault of the harness": {operator: creates, body: pinning(Replica.Pin, outage), outcome: report.Error, message: "the server is away"},
	})
}
