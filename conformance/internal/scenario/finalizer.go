package scenario

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// HoldFinalizer is a third party's finalizer, which nothing but the spec removes.
const HoldFinalizer = site.HoldFinalizer

// Pin keeps the pod in the API after its deletion until release, so that an operator cannot miss its last state.
func (r Replica) Pin() (release func()) { return pin(r.job.s, "the pod", r.Pod, amongFinalizers) }

// PinService is Pin for the replica's Service.
func (r Replica) PinService() (release func()) {
	return pin(r.job.s, "the Service", r.service, amongFinalizers)
}

// PinPodGroup is Pin for the job's PodGroup.
func (j *Job) PinPodGroup() (release func()) {
	return pin(j.s, "the PodGroup", j.PodGroup, onlyFinalizer)
}

// holding is a pair of patches that put HoldFinalizer on and take it off.
type holding struct{ on, off client.Patch }

var (
	amongFinalizers = holding{
		on:  client.RawPatch(types.StrategicMergePatchType, []byte(`{"metadata":{"finalizers":["`+HoldFinalizer+`"]}}`)),
		off: client.RawPatch(types.StrategicMergePatchType, []byte(`{"metadata":{"$deleteFromPrimitiveList/finalizers":["`+HoldFinalizer+`"]}}`)),
	}
	// A custom resource takes no strategic merge patch.
	onlyFinalizer = holding{
		on:  client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":["`+HoldFinalizer+`"]}}`)),
		off: client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":[]}}`)),
	}
)

func pin[T client.Object](s *Scenario, what string, pick func() T, hold holding) (release func()) {
	pinned := doTo(s, "put a finalizer on "+what+" %s", pick, func(ctx context.Context, child T) error {
		return s.api.Patch(ctx, child.DeepCopyObject().(T), hold.on)
	})
	return func() {
		s.Do("take the finalizer off "+what+" "+pinned.GetName(), func(ctx context.Context, api client.Client) error {
			return api.Patch(ctx, pinned.DeepCopyObject().(T), hold.off)
		})
	}
}
