package controller

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
		mapper.Add(kind.GroupVersion().WithKind(kind.Kind+"List"), meta.RESTScopeNamespace) // A cache of one namespace asks for it.
	}
	core := corev1.SchemeGroupVersion
	add(core.WithKind("Pod"), &corev1.Pod{}, &corev1.PodList{})
	add(core.WithKind("Service"), &corev1.Service{}, &corev1.ServiceList{})
	add(core.WithKind("ConfigMap"), &corev1.ConfigMap{}, &corev1.ConfigMapList{})
	scheme.AddKnownTypes(core, &corev1.Namespace{}, &corev1.NamespaceList{})
	mapper.Add(core.WithKind("Namespace"), meta.RESTScopeRoot)
	add(core.WithKind("Event"), &corev1.Event{}, &corev1.EventList{})
	add(v1.Kind, &v1.TFJob{}, &v1.TFJobList{})
	if kind, on := config.PodGroupKind(); on {
		add(kind, &podgroup.PodGroup{}, &podgroup.PodGroupList{})
	}
	return scheme, mapper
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
func JobsOf(o client.Object) []client.ObjectKey {
	named := o.GetLabels()[v1.LabelJob]
	if _, ok := o.(*podgroup.PodGroup); ok {
		named = o.GetName()
	}
	var keys []client.ObjectKey
	if named != "" {
		keys = append(keys, client.ObjectKey{Namespace: o.GetNamespace(), Name: named})
	}
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil && owner.Kind == v1.Kind.Kind && owner.Name != named {
		keys = append(keys, client.ObjectKey{Namespace: o.GetNamespace(), Name: owner.Name})
	}
	return keys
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
			if job != nil && child.Name == job.Name {
				in.PodGroup = child
			}
		case *corev1.ConfigMap:
			if job != nil && child.Name == plan.MembershipName(job.Name) {
				in.Membership = child
			} else if job != nil && child.Name == plan.AttemptsName(job.Name) {
				in.Attempts = child
			}
		}
	}
	return in
}
