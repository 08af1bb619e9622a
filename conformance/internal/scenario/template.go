package scenario

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// withRoleMarks adds to each role's template what users' have and no other role's does, so that every spec shows whether
// it reaches the pods. It keeps to what changes nothing on any cluster.
func (m Manifest) withRoleMarks() Manifest {
	m.templates = append(slices.Clip(m.templates), func(key string, t *corev1.PodTemplateSpec) {
		role := strings.ToLower(key)
		metav1.SetMetaDataLabel(&t.ObjectMeta, "example.com/"+role, "team")
		metav1.SetMetaDataAnnotation(&t.ObjectMeta, "example.com/notes", "the "+role)
		pod := &t.Spec
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: "example.com/" + role, Value: "spot", Effect: corev1.TaintEffectNoSchedule})
		pod.HostAliases = append(pod.HostAliases, corev1.HostAlias{IP: "192.0.2.1", Hostnames: []string{role + ".example.com"}})
		for i := range pod.Containers {
			pod.Containers[i].Env = append(pod.Containers[i].Env, corev1.EnvVar{Name: "NOTE_" + strings.ToUpper(role), Value: "kept"})
		}
	})
	return m
}
