package site

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Need is an object that a pod's own cluster had.
type Need struct {
	Kind   string
	Object client.Object
}

// NeedsOf returns stand-ins for the objects without which the API server refuses a pod. They agree with what the pod says of them.
func NeedsOf(namespace string, pod corev1.PodSpec) (needs []Need) {
	if name := cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount); name != "" {
		needs = append(needs, Need{"ServiceAccount", &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}})
	}
	if name := pod.PriorityClassName; name != "" {
		needs = append(needs, Need{"PriorityClass", &schedulingv1.PriorityClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Value: ptr.Deref(pod.Priority, 0), PreemptionPolicy: pod.PreemptionPolicy,
		}})
	}
	if name := ptr.Deref(pod.RuntimeClassName, ""); name != "" {
		runtime := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: "faketf"}
		if pod.Overhead != nil {
			runtime.Overhead = &nodev1.Overhead{PodFixed: pod.Overhead}
		}
		needs = append(needs, Need{"RuntimeClass", runtime})
	}
	return needs
}
