package lint

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
)

// Each line of the file is part of a pod's template. It starts with + if the pod is sound, and with - if it is not.
func TestPodsAreRefusedExactlyWhenTheAPIServerRefusesThem(t *testing.T) {
	g := NewWithT(t)
	plane, err := emulator.StartControlPlane(t.Context(), emulator.ControlPlaneOptions{
		Etcd: emulatortest.Etcd(), KubernetesVersion: os.Getenv("TEST_KUBERNETES_VERSION"),
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(plane.Stop()).To(Succeed()) })
	api, err := client.New(plane.Config(), client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "lint", Name: "default"}}
	g.Expect(api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "lint"}})).To(Succeed())
	g.Expect(client.IgnoreAlreadyExists(api.Create(t.Context(), account))).To(Succeed())
	cases, err := os.ReadFile("testdata/pods.txt")
	g.Expect(err).NotTo(HaveOccurred())

	for line := range strings.Lines(string(cases)) {
		template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "tensorflow", Image: "train"}}}}
		verdict, rest, _ := strings.Cut(line, " ")
		part, text, _ := strings.Cut(rest, " ")
		into := map[string]any{"metadata": &template.ObjectMeta, "pod": &template.Spec, "container": &template.Spec.Containers[0]}[part]
		g.Expect(yaml.UnmarshalStrict([]byte(text), into)).To(Succeed(), line)
		if part == "container" {
			template.Spec.Volumes = []corev1.Volume{{Name: "data"}}
		}
		var job tfjob.Manifest
		job.Spec.Roles = map[string]tfjob.Role{"Worker": {Template: template}}
		ours := refusals(&job)

		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: *template.Spec.DeepCopy()}
		pod.Namespace, pod.Name = "lint", "pod"
		theirs := api.Create(t.Context(), pod, client.DryRunAll)

		// Before 1.35, the server drops a container's own restart policy and rules unread.
		if kept := pod.Spec.Containers[0]; theirs == nil && strings.Contains(line, "restartPolicy") && part == "container" &&
			kept.RestartPolicy == nil {
			g.Expect(len(ours) == 0).To(Equal(verdict == "+"), line)
		} else if sound := verdict == "+"; sound != (theirs == nil) || sound != (len(ours) == 0) || !sound && !apierrors.IsInvalid(theirs) {
			t.Errorf("%sthe API server says %v, and lint %v", line, theirs, ours)
		}
	}
}
