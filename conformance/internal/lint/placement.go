package lint

import (
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// placement covers what the scheduler reads.
func (r *rules) placement(at *field.Path, pod *corev1.PodSpec) {
	r.labels(at.Child("nodeSelector"), pod.NodeSelector)
	gates := map[string]bool{}
	for i, gate := range pod.SchedulingGates {
		r.required(at.Child("schedulingGates").Index(i).Child("name"), gate.Name, validation.IsQualifiedName)
		r.unique(at.Child("schedulingGates").Index(i).Child("name"), gate.Name, gates)
	}
	if len(gates) > 0 && pod.NodeName != "" {
		r.add(field.Forbidden(at.Child("nodeName"), "cannot be set beside schedulingGates"))
	}
	for i, t := range pod.Tolerations {
		at := at.Child("tolerations").Index(i)
		r.optional(at.Child("key"), t.Key, validation.IsQualifiedName)
		r.optional(at.Child("value"), t.Value, validation.IsValidLabelValue)
		// Lt and Gt are behind a feature gate, which a cluster may have on.
		oneOf(r, at.Child("operator"), t.Operator,
			corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt)
		oneOf(r, at.Child("effect"), t.Effect,
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
		switch exists := t.Operator == corev1.TolerationOpExists; {
		case exists && t.Value != "":
			r.add(field.Invalid(at.Child("value"), t.Value, "must be empty with the operator Exists"))
		case !exists && t.Key == "":
			r.add(field.Invalid(at.Child("operator"), t.Operator, "must be Exists when there is no key"))
		case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
			r.add(field.Invalid(at.Child("effect"), t.Effect, "must be NoExecute when tolerationSeconds is set"))
		}
	}
	for i, c := range pod.TopologySpreadConstraints {
		at := at.Child("topologySpreadConstraints").Index(i)
		r.required(at.Child("topologyKey"), c.TopologyKey)
		r.required(at.Child("whenUnsatisfiable"), string(c.WhenUnsatisfiable))
		oneOf(r, at.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		if c.MaxSkew < 1 {
			r.add(field.Invalid(at.Child("maxSkew"), c.MaxSkew, "must be at least 1"))
		}
	}
	if pod.Affinity == nil {
		return
	}
	at = at.Child("affinity")
	if a := pod.Affinity.NodeAffinity; a != nil {
		r.nodeAffinity(at.Child("nodeAffinity"), a)
	}
	if a := pod.Affinity.PodAffinity; a != nil {
		r.podAffinity(at.Child("podAffinity"),
			a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := pod.Affinity.PodAntiAffinity; a != nil {
		r.podAffinity(at.Child("podAntiAffinity"),
			a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

const requiredKey, preferredKey = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"

func (r *rules) nodeAffinity(at *field.Path, a *corev1.NodeAffinity) {
	if selector := a.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		if len(selector.NodeSelectorTerms) == 0 {
			r.add(field.Required(at.Child(requiredKey, "nodeSelectorTerms"), ""))
		}
		for i, term := range selector.NodeSelectorTerms {
			r.nodeTerm(at.Child(requiredKey, "nodeSelectorTerms").Index(i), term)
		}
	}
	for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		r.weight(at.Child(preferredKey).Index(i), term.Weight)
		r.nodeTerm(at.Child(preferredKey).Index(i).Child("preference"), term.Preference)
	}
}

func (r *rules) nodeTerm(at *field.Path, term corev1.NodeSelectorTerm) {
	for i, e := range term.MatchExpressions {
		at := at.Child("matchExpressions").Index(i)
		r.required(at.Child("key"), e.Key, validation.IsQualifiedName)
		r.required(at.Child("operator"), string(e.Operator))
		switch e.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			if len(e.Values) == 0 {
				r.add(field.Required(at.Child("values"), "the operator "+string(e.Operator)+" needs some"))
			}
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			if len(e.Values) > 0 {
				r.add(field.Forbidden(at.Child("values"), "the operator "+string(e.Operator)+" takes none"))
			}
		default:
			oneOf(r, at.Child("operator"), e.Operator, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
		}
	}
}

func (r *rules) podAffinity(at *field.Path, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	check := func(at *field.Path, term corev1.PodAffinityTerm) {
		r.required(at.Child("topologyKey"), term.TopologyKey, validation.IsQualifiedName)
		r.add(metavalidation.ValidateLabelSelector(term.LabelSelector, metavalidation.LabelSelectorValidationOptions{},
			at.Child("labelSelector"))...)
	}
	for i, term := range required {
		check(at.Child(requiredKey).Index(i), term)
	}
	for i, term := range preferred {
		r.weight(at.Child(preferredKey).Index(i), term.Weight)
		check(at.Child(preferredKey).Index(i).Child("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func (r *rules) weight(at *field.Path, weight int32) {
	if weight < 1 || weight > 100 {
		r.add(field.Invalid(at.Child("weight"), weight, "must be from 1 to 100"))
	}
}
