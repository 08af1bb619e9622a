package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Prefer returns the first of the nodes that a pod's preferred node affinity scores highest. There must be one.
func Prefer(pod *corev1.Pod, nodes []*corev1.Node) *corev1.Node {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return nodes[0]
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return nodes[0] // terms that cannot be read prefer nothing
	}
	return slices.MaxFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(terms.Score(a), terms.Score(b)) })
}
