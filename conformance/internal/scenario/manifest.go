package scenario

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	// Image is the image of every container, until the site puts Scenario.Image in its place.
	Image = builder.Image
	// MainContainer is the container that decides a replica's fate.
	MainContainer = tfjob.MainContainer
	// EveryRole, as a role, means them all.
	EveryRole = builder.EveryRole
)

// Manifest is a job that is yet to be submitted.
type Manifest = builder.Job

// TFJob starts a job named "train", whose processes idle until the spec tells them to exit.
func TFJob() Manifest {
	return builder.New().Named("train").Plays(faketf.Script{Strategy: faketf.Idle})
}

// withRoleMarks adds to each role's template what users' have and no other role's does, so that every spec shows whether
// it reaches the pods. It keeps to what changes nothing on any cluster.
func withRoleMarks(m Manifest) Manifest {
	for key := range m.Replicas() {
		role := strings.ToLower(key)
		m = m.Template(key, func(t *corev1.PodTemplateSpec) {
			metav1.SetMetaDataLabel(&t.ObjectMeta, "example.com/"+role, "team")
			metav1.SetMetaDataAnnotation(&t.ObjectMeta, "example.com/notes", "the "+role)
			pod := &t.Spec
			spot := corev1.Toleration{Key: "example.com/" + role, Value: "spot", Effect: corev1.TaintEffectNoSchedule}
			pod.Tolerations = append(pod.Tolerations, spot)
			pod.HostAliases = append(pod.HostAliases, corev1.HostAlias{IP: "192.0.2.1", Hostnames: []string{role + ".example.com"}})
			for i := range pod.Containers {
				pod.Containers[i].Env = append(pod.Containers[i].Env, corev1.EnvVar{Name: "NOTE_" + strings.ToUpper(role), Value: "kept"})
			}
		})
	}
	return m
}
