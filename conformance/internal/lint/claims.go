package lint

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	resourcehelper "k8s.io/component-helpers/resource"
)

// podResources covers what a pod asks for as a whole: its resource claims, and resources that its containers share.
func (r *rules) podResources(at *field.Path, pod *corev1.PodSpec) {
	names := map[string]bool{}
	for i, claim := range pod.ResourceClaims {
		at := at.Child("resourceClaims").Index(i)
		r.required(at.Child("name"), claim.Name, validation.IsDNS1123Label)
		r.unique(at.Child("name"), claim.Name, names)
		if choices(claim) != 1 {
			r.add(field.Forbidden(at, "must have either resourceClaimName or resourceClaimTemplateName"))
		}
	}
	if pod.Resources == nil {
		return
	}
	at = at.Child("resources")
	r.resources(at, *pod.Resources)
	if len(pod.Resources.Claims) > 0 {
		r.add(field.Forbidden(at.Child("claims"), "belong to a container"))
	}
	sum := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *pod}, resourcehelper.PodResourcesOptions{})
	for _, part := range []struct {
		key  string
		list corev1.ResourceList
	}{{"limits", pod.Resources.Limits}, {"requests", pod.Resources.Requests}} {
		for _, name := range slices.Sorted(maps.Keys(part.list)) {
			at, quantity, needed := at.Child(part.key).Key(string(name)), part.list[name], sum[name]
			above := func(c corev1.Container) bool { limit := c.Resources.Limits[name]; return limit.Cmp(quantity) > 0 }
			hugePages := strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
			switch {
			case name != corev1.ResourceCPU && name != corev1.ResourceMemory && !hugePages:
				r.add(field.Forbidden(at, "a pod as a whole has only cpu, memory and huge pages, so move it to a container"))
			case quantity.Cmp(needed) < 0:
				r.add(field.Invalid(at, quantity.String(), "must not be below the containers' requests of "+needed.String()))
			case part.key == "limits" && slices.ContainsFunc(pod.Containers, above):
				r.add(field.Invalid(at, quantity.String(), "must not be below a container's limit"))
			}
		}
	}
}

func (r *rules) claims(at *field.Path, pod *corev1.PodSpec, c *corev1.Container) {
	for i, claim := range c.Resources.Claims {
		r.required(at.Child("resources", "claims").Index(i).Child("name"), claim.Name, func(name string) []string {
			declared := slices.ContainsFunc(pod.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == name })
			return unless(declared, "the pod has no entry of this name in resourceClaims")
		})
	}
}
