package model

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func (c *Children) podsByLabel() map[[2]string][]*corev1.Pod {
	index := map[[2]string][]*corev1.Pod{}
	for _, pod := range c.Pods {
		index[[2]string{"", pod.Owner + pod.Name}] = append(index[[2]string{"", pod.Owner + pod.Name}], pod.Whole)
		for key, value := range pod.Whole.Labels {
			index[[2]string{key, value}] = append(index[[2]string{key, value}], pod.Whole)
		}
	}
	return index
}

func checkSelector(service Child[*corev1.Service], pods map[[2]string][]*corev1.Pod) fault {
	spec := service.Whole.Spec
	if spec.ClusterIP != corev1.ClusterIPNone {
		return fault{"service-selector-misses-pod", "to be headless", "it has a cluster IP"}
	}
	if len(spec.Selector) == 0 {
		return fault{"service-selector-misses-pod", "to select its pod", "it has no selector"}
	}
	selects := func(pod *corev1.Pod) bool {
		return labels.SelectorFromValidatedSet(spec.Selector).Matches(labels.Set(pod.Labels))
	}
	if own := pods[[2]string{"", service.Owner + service.Name}]; len(own) > 0 && !slices.ContainsFunc(own, selects) {
		return fault{"service-selector-misses-pod", "to select its pod", "that lacks a label of " + labels.FormatLabels(spec.Selector)}
	}
	var fewest []*corev1.Pod
	for i, key := range slices.Sorted(maps.Keys(spec.Selector)) {
		if some := pods[[2]string{key, spec.Selector[key]}]; i == 0 || len(some) < len(fewest) {
			fewest = some
		}
	}
	if i := slices.IndexFunc(fewest, func(pod *corev1.Pod) bool { return pod.Name != service.Name && selects(pod) }); i >= 0 {
		return fault{"service-selector-misses-pod", "to select no pod but its own", "it also selects " + fewest[i].Name}
	}
	return fault{}
}

func (j *Job) everyPodHasAService() fault {
	for _, p := range j.current(func(p *Pod) bool { return p.End == Unended && j.has(p.Replica) }) {
		if j.Services[p.Replica] == "" {
			return owe("deleted-service-comes-back", "to have a Service for %s", p.Replica)
		}
	}
	return fault{}
}
