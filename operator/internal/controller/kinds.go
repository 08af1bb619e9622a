package controller

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// Kinds returns the scheme and the mapper for all that the operator touches. Both are fixed, so
// start-up needs no discovery.
func Kinds(config plan.Config) (*runtime.Scheme, meta.RESTMapper) {
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	add := func(kind schema.GroupVersionKind, object, list runtime.Object) {
		scheme.AddKnownTypes(kind.GroupVersion(), object, list)
		metav1.AddToGroupVersion(scheme, kind.GroupVersion())
		mapper.Add(kind, meta.RESTScopeNamespace)
	}
	core := corev1.SchemeGroupVersion
	add(core.WithKind("Pod"), &corev1.Pod{}, &corev1.PodList{})
	add(core.WithKind("Service"), &corev1.Service{}, &corev1.ServiceList{})
	add(core.WithKind("ConfigMap"), &corev1.ConfigMap{}, &corev1.ConfigMapList{})
	add(core.WithKind("Event"), &corev1.Event{}, &corev1.EventList{})
	add(v1.Kind, &v1.TFJob{}, &v1.TFJobList{})
	if kind, on := config.PodGroupKind(); on {
		add(kind, &podgroup.PodGroup{}, &podgroup.PodGroupList{})
	}
	return scheme, mapper
}

// CacheOptions keeps unrelated pods out of memory, and of the others all but what the planner reads.
func CacheOptions(namespace string) cache.Options {
	ours := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{v1.LabelOperator: v1.ControllerName})}
	options := cache.Options{
		ByObject:                     map[client.Object]cache.ByObject{&corev1.Pod{}: ours, &corev1.Service{}: ours, &corev1.ConfigMap{}: ours},
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform: func(item any) (any, error) {
			if o, ok := item.(client.Object); ok {
				trim(o)
			}
			return item, nil
		},
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}

func trim(o client.Object) {
	o.SetManagedFields(nil)
	if job, ok := o.(*v1.TFJob); ok {
		delete(job.Annotations, corev1.LastAppliedConfigAnnotation)
		return
	}
	o.SetAnnotations(nil)
	switch o := o.(type) {
	case *corev1.Service:
		o.Spec, o.Status = corev1.ServiceSpec{}, corev1.ServiceStatus{}
	case *corev1.Pod:
		o.Spec = corev1.PodSpec{NodeName: o.Spec.NodeName, RestartPolicy: o.Spec.RestartPolicy, ReadinessGates: o.Spec.ReadinessGates}
		o.Status = corev1.PodStatus{
			Phase:                 o.Status.Phase,
			Reason:                o.Status.Reason,
			Conditions:            o.Status.Conditions,
			InitContainerStatuses: trimContainers(o.Status.InitContainerStatuses),
			ContainerStatuses:     trimContainers(o.Status.ContainerStatuses),
		}
	}
}

func trimContainers(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: s.Name, State: s.State, LastTerminationState: s.LastTerminationState, RestartCount: s.RestartCount}
	}
	return statuses
}

// KindOf names the kind of a child.
func KindOf(o plan.Object) string {
	switch o.(type) {
	case *corev1.Pod:
		return "Pod"
	case *corev1.Service:
		return "Service"
	case *corev1.ConfigMap:
		return "ConfigMap"
	case *podgroup.PodGroup:
		return "PodGroup"
	}
	return v1.Kind.Kind
}

// JobsOf names the jobs that an object concerns: its owner, and the one whose name it may hold.
func JobsOf(o client.Object) []string {
	if _, ok := o.(*podgroup.PodGroup); ok {
		return []string{o.GetName()}
	}
	var names []string
	labelled := o.GetLabels()[v1.LabelJob]
	if labelled != "" {
		names = append(names, labelled)
	}
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil && owner.Kind == v1.Kind.Kind && owner.Name != labelled {
		names = append(names, owner.Name)
	}
	return names
}

// NewInput sorts a job's children by kind.
func NewInput(config plan.Config, job *v1.TFJob, children []client.Object) plan.Input {
	in := plan.Input{Config: config, Job: job}
	for _, child := range children {
		switch child := child.(type) {
		case *corev1.Pod:
			in.Pods = append(in.Pods, child)
		case *corev1.Service:
			in.Services = append(in.Services, child)
		case *podgroup.PodGroup:
			in.PodGroup = child
		case *corev1.ConfigMap:
			if job != nil && child.Name == plan.MembershipName(job.Name) {
				in.Membership = child
			}
		}
	}
	return in
}
