package scheduler

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var (
	volcano = schema.GroupVersionResource{Group: "scheduling.volcano.sh", Version: "v1beta1", Resource: "podgroups"}
	plugins = schema.GroupVersionResource{Group: "scheduling.x-k8s.io", Version: "v1alpha1", Resource: "podgroups"}
)

const (
	volcanoAnnotation = "scheduling.k8s.io/group-name"
	pluginsLabel      = "scheduling.x-k8s.io/pod-group"
)

// Phases of a Volcano PodGroup.
const (
	phasePending = "Pending"
	phaseInqueue = "Inqueue"
	phaseRunning = "Running"
	phaseUnknown = "Unknown" // some members run, but too few
)

type gangKey struct {
	api             schema.GroupVersionResource
	namespace, name string
}

type gang struct {
	minMember    int
	minResources amounts
	admitted     bool
}

// counts reports whether a bound pod counts towards minMember.
func (k gangKey) counts(pod *corev1.Pod) bool {
	if k.api == plugins {
		return !finished(pod) // kube-scheduler does not watch finished pods, and does watch terminating ones
	}
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		return true
	case corev1.PodFailed, corev1.PodUnknown:
		return false
	}
	return pod.DeletionTimestamp == nil
}

func gangOf(pod *corev1.Pod) (gangKey, bool) {
	if name := pod.Annotations[volcanoAnnotation]; name != "" {
		return gangKey{volcano, pod.Namespace, name}, true
	}
	name := pod.Labels[pluginsLabel]
	return gangKey{plugins, pod.Namespace, name}, name != ""
}

func (s *Scheduler) gang(key gangKey) (gang, bool) {
	group, found := s.groups[key.api].Get(key.namespace, key.name)
	if !found {
		return gang{}, false
	}
	if key.api == volcano {
		phase := phaseOf(group)
		return gang{minMember(group), minResources(group), phase != "" && phase != phasePending}, true
	}
	return gang{minMember(group), minResources(group), s.released(group)}, true
}

// AdmitGang lets the PodGroup of that name through, whichever of the two APIs it belongs to.
func (s *Scheduler) AdmitGang(ctx context.Context, namespace, name string) error {
	for _, api := range []schema.GroupVersionResource{volcano, plugins} {
		group, err := s.dynamic.Resource(api).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		s.mu.Lock()
		s.admitted[group.GetUID()] = true
		s.mu.Unlock()
		s.Wake()
		return nil
	}
	return fmt.Errorf("there is no PodGroup %s/%s", namespace, name)
}

func (s *Scheduler) released(group *unstructured.Unstructured) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.opts.HoldGangs || s.admitted[group.GetUID()]
}

// nextPhase returns the phase that a Volcano group moves to at once, or "" if it stays. binding says that members are being bound.
func (s *Scheduler) nextPhase(group *unstructured.Unstructured, placed int, binding bool, free room) string {
	whole := placed >= max(1, minMember(group))
	switch phase := phaseOf(group); {
	case group.GetDeletionTimestamp() != nil:
	case (phase == "" || phase == phasePending && !whole) && s.released(group) && free.lacks(minResources(group)) == "":
		return phaseInqueue
	case phase == "":
		return phasePending
	case (phase == phaseRunning || phase == phaseUnknown) && !whole && binding:
		return phasePending // Volcano does not count a pod in the cycle that binds it.
	case (phase == phaseInqueue || phase == phaseUnknown) && whole:
		return phaseRunning
	}
	return ""
}

// laterPhase returns the phase that a Volcano group has after a cycle in which nothing changes, or "" if it stays.
func laterPhase(group *unstructured.Unstructured, placed int, runs bool) string {
	switch phase := phaseOf(group); {
	case group.GetDeletionTimestamp() != nil:
	case phase == phasePending && placed >= max(1, minMember(group)):
		return phaseRunning
	case placed >= minMember(group):
	case runs && (phase == phaseRunning || phase == phasePending):
		return phaseUnknown
	case !runs && (phase == phaseRunning || phase == phaseUnknown):
		return phasePending // It must be admitted again.
	}
	return ""
}

func (s *Scheduler) setPhase(ctx context.Context, group *unstructured.Unstructured, phase string) error {
	api := s.dynamic.Resource(volcano).Namespace(group.GetNamespace())
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"phase":%q}}`, group.GetResourceVersion(), phase)
	stored, err := api.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	if err == nil && phaseOf(stored) != phase {
		// The CRD is not ours, and has a status subresource.
		_, err = api.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}

// The CRDs' schemas vouch for the types that these read.

func phaseOf(group *unstructured.Unstructured) string {
	phase, _, _ := unstructured.NestedString(group.Object, "status", "phase")
	return phase
}

func minMember(group *unstructured.Unstructured) int {
	n, _, _ := unstructured.NestedInt64(group.Object, "spec", "minMember")
	return int(n)
}

func minResources(group *unstructured.Unstructured) amounts {
	list, _, _ := unstructured.NestedMap(group.Object, "spec", "minResources")
	wanted := amounts{}
	for name, value := range list {
		if quantity, err := resource.ParseQuantity(fmt.Sprint(value)); err == nil {
			wanted[corev1.ResourceName(name)] = quantity.MilliValue()
		}
	}
	return wanted
}
