package scenario

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// HoldFinalizer is a third party's finalizer, which nothing but the spec removes.
const HoldFinalizer = site.HoldFinalizer

// Pin keeps the pod in the API after its deletion until release, so that an operator cannot miss its last state.
func (r Replica) Pin() (release func()) { return r.job.s.pin("the pod", r.Pod().DeepCopy()) }

// PinService is Pin for the replica's Service.
func (r Replica) PinService() (release func()) { return r.job.s.pin("the Service", r.service()) }

func (s *Scenario) pin(what string, object client.Object) (release func()) {
	patch := func(step, key string) {
		s.Do(step+" "+what+" "+object.GetName(), func(ctx context.Context, api client.Client) error {
			body := fmt.Appendf(nil, `{"metadata":{%q:[%q]}}`, key, HoldFinalizer)
			return api.Patch(ctx, object, client.RawPatch(types.StrategicMergePatchType, body))
		})
	}
	patch("put a finalizer on", "finalizers")
	return func() { patch("take the finalizer off", "$deleteFromPrimitiveList/finalizers") }
}

// service waits for the replica's Service, and returns a copy.
func (r Replica) service() (service *corev1.Service) {
	r.job.Given(To("have a Service for "+r.name, func(s Snapshot) bool {
		service = s.Service(r.name)
		return service != nil
	}))
	return service.DeepCopy()
}

// DeleteService deletes the replica's Service, once it has one.
func (r Replica) DeleteService() {
	service := r.service()
	r.job.s.Do("delete the Service "+service.Name, func(ctx context.Context, _ client.Client) error {
		return r.job.s.actions.DeleteService(ctx, service.Name)
	})
}

// MarkUnknown is LoseNode as older clusters showed it, with the phase Unknown.
func (r Replica) MarkUnknown() { r.stop("mark as unknown", action.UnknownNode) }

// EventuallyUnfinished is Eventually for a job that must not end on the way. A verdict cuts the wait short.
func (j *Job) EventuallyUnfinished(matchers ...Matcher) { j.EventuallyUnfinishedAfter(0, matchers...) }

// EventuallyUnfinishedAfter is EventuallyUnfinished for what may first have a timer to wait out.
func (j *Job) EventuallyUnfinishedAfter(timer time.Duration, matchers ...Matcher) {
	look := j.probe(matchers)
	j.s.eventually(timer+j.s.Timeouts.Act, false, func() *report.Failure {
		if j.Peek().Status.Finished() {
			return nil
		}
		return look()
	})
	j.Expect(BeUnfinished())
}

// HaveTerminating holds while a replica's pod has been deleted and has not gone.
func HaveTerminating(replica string) Matcher {
	return To("have "+replica+" terminating", func(s Snapshot) bool {
		pod := s.Pod(replica)
		return pod != nil && pod.DeletionTimestamp != nil
	})
}

// HaveReplaced holds while a replica runs in its second pod.
func HaveReplaced(replica string) Matcher {
	return gomega.And(HaveRunning(replica), HaveIncarnations(replica, 2))
}
