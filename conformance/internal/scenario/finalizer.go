package scenario

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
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
