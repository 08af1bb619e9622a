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
func (r Replica) Pin() (release func()) { return pin(r.job.s, "the pod", r.Pod) }

// PinService is Pin for the replica's Service.
func (r Replica) PinService() (release func()) { return pin(r.job.s, "the Service", r.service) }

func pin[T client.Object](s *Scenario, what string, pick func() T) (release func()) {
	patch := func(ctx context.Context, child T, key string) error {
		body := fmt.Appendf(nil, `{"metadata":{%q:[%q]}}`, key, HoldFinalizer)
		return s.api.Patch(ctx, child.DeepCopyObject().(T), client.RawPatch(types.StrategicMergePatchType, body))
	}
	pinned := doTo(s, "put a finalizer on "+what+" %s", pick, func(ctx context.Context, child T) error {
		return patch(ctx, child, "finalizers")
	})
	return func() {
		s.Do("take the finalizer off "+what+" "+pinned.GetName(), func(ctx context.Context, _ client.Client) error {
			return patch(ctx, pinned, "$deleteFromPrimitiveList/finalizers")
		})
	}
}
