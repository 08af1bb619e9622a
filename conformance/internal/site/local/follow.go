package local

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// Follow routes a webhook only while the target's own configuration lists it. So a user who removes
// or restores one, as in a switch of operators, sees what they would on a real cluster.
func (r *Route) Follow(ctx context.Context) error {
	for _, routed := range r.installed {
		kind, err := r.api.GroupVersionKindFor(routed)
		if err != nil {
			return err
		}
		all := &unstructured.UnstructuredList{}
		all.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(routed)
		if err == nil {
			err = r.api.List(ctx, all)
		}
		if err != nil {
			return err
		}
		var current *unstructured.Unstructured
		listed := map[any]bool{}
		for i, configuration := range all.Items {
			if configuration.GetName() == routed.GetName() {
				current = &all.Items[i]
				continue
			}
			for _, hook := range site.ItemsAt(&all.Items[i], "webhooks") {
				listed[hook["name"]] = true
			}
		}
		if current == nil {
			continue // The user has deleted the copy itself.
		}
		var wanted, names, present []any
		for _, hook := range site.ItemsAt(&unstructured.Unstructured{Object: whole}, "webhooks") {
			if listed[hook["name"]] {
				wanted, names = append(wanted, hook), append(names, hook["name"])
			}
		}
		for _, hook := range site.ItemsAt(current, "webhooks") {
			present = append(present, hook["name"])
		}
		current.Object["webhooks"] = wanted
		if !slices.Equal(names, present) {
			if err := r.api.Update(ctx, current); err != nil {
				return err
			}
		}
	}
	return nil
}
