package plan

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// allowance is the memory that a role's new pods get, since one of them has run out. The others are likely to need as much.
type allowance struct {
	Size resource.Quantity `json:"size"`
	// Given holds the replicas that were run again for the sake of that size, so that none is twice.
	Given indexSet `json:"given,omitempty"`
}

// RanOutOfMemory reports a pod whose tensorflow container last ended so.
func RanOutOfMemory(pod *corev1.Pod) bool {
	main := mainStatus(pod)
	killed := func(exit *corev1.ContainerStateTerminated) bool { return exit != nil && exit.Reason == "OOMKilled" }
	return main != nil && (killed(main.State.Terminated) || killed(main.LastTerminationState.Terminated))
}

// nextSize returns what a replica that has just run out of memory comes back with, if that is more.
func (l ledger) nextSize(v *view, r replica) (size resource.Quantity, grows bool) {
	if exit := exitOf(r); exit == nil || exit.Reason != "OOMKilled" || v.spec.MemoryCeiling.IsZero() || queued(v) {
		return size, false
	}
	had, now := v1.MemoryOf(&r.pod.Spec), l.Memory[r.role]
	size = had.DeepCopy()
	size.Mul(2)
	if size.Cmp(v.spec.MemoryCeiling) > 0 {
		size = v.spec.MemoryCeiling
	}
	return size, size.Cmp(had) > 0 && (size.Cmp(now.Size) > 0 || !now.Given[r.index])
}

func (l ledger) grown(v *view, r replica) ledger {
	size, grows := l.nextSize(v, r)
	if !grows {
		return l
	}
	next := l.Memory[r.role]
	if size.Cmp(next.Size) > 0 {
		next = allowance{Size: size}
	}
	next.Given = with(maps.Clone(next.Given), r.index, true)
	l.Memory = with(maps.Clone(l.Memory), r.role, next)
	return l
}

// enlarge adds as much to each request as to each limit, which keeps the pod's class of service.
func enlarge(v *view, pod *corev1.PodSpec, size resource.Quantity) {
	if size.Cmp(v.spec.MemoryCeiling) > 0 {
		size = v.spec.MemoryCeiling
	}
	had := v1.MemoryOf(pod)
	if size.Cmp(had) <= 0 || queued(v) {
		return
	}
	if main := v1.MainContainer(pod); had.IsZero() { // A LimitRange gave the old pod its limit.
		main.Resources.Limits = with(main.Resources.Limits, corev1.ResourceMemory, size)
		return
	}
	more := size.DeepCopy()
	more.Sub(had)
	for _, list := range v1.MemoryLists(pod) {
		if figure, set := list[corev1.ResourceMemory]; set {
			figure.Add(more)
			list[corev1.ResourceMemory] = figure
		}
	}
}
