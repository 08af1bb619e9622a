package podenv

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestExpand(t *testing.T) {
	vars := map[string]string{"A": "1", "B": "$(A)"}
	for text, want := range map[string]string{
		"$(A)-$(A)": "1-1", "$(B)": "$(A)", "$(C)": "$(C)", "$$(A)": "$(A)", "$$$(A)": "$1", "$A ${A} $(A": "$A ${A} $(A", "$": "$",
	} {
		if got := Expand(text, vars); got != want {
			t.Errorf("Expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func variables(t *testing.T, container string, standIn func(MissingError)) (map[string]string, error) {
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: p, labels: {a: b}}, spec: {containers: [{name: c, "+container+"}]}}"), &pod); err != nil {
		t.Fatal(err)
	}
	source := Source{StandIn: standIn, Get: func(_ context.Context, ref Ref) (map[string]string, bool, error) {
		if ref.Name != "there" {
			return nil, false, nil
		}
		return map[string]string{"kind": ref.Kind}, true, nil
	}}
	return Variables(t.Context(), source, Pod{Pod: &pod}, &pod.Spec.Containers[0])
}

func TestVariables(t *testing.T) {
	NewWithT(t).Expect(variables(t, `
  resources: {requests: {cpu: 1500m}, limits: {memory: 1Gi}},
  envFrom: [{configMapRef: {name: there}}, {prefix: s_, secretRef: {name: there}}, {secretRef: {name: absent, optional: true}}],
  env: [
    {name: kind, value: "$(kind) $(label)"},
    {name: label, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}},
    {name: cpu, valueFrom: {resourceFieldRef: {resource: requests.cpu}}},
    {name: memory, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}},
    {name: unset, valueFrom: {secretKeyRef: {name: there, key: absent, optional: true}}}]`, nil),
	).To(Equal(map[string]string{"kind": "ConfigMap $(label)", "s_kind": "Secret", "label": "b", "cpu": "2", "memory": "1024"}))
}

func TestMissingKey(t *testing.T) {
	g := NewWithT(t)
	const container = "env: [{name: a, valueFrom: {secretKeyRef: {name: there, key: absent}}}]"
	want := MissingError{Ref: Ref{Secret, "there"}, Key: "absent"}
	g.Expect(variables(t, container, nil)).Error().To(Equal(want))

	var got MissingError
	g.Expect(variables(t, container, func(missing MissingError) { got = missing })).To(Equal(map[string]string{"a": ""}))
	g.Expect(got).To(Equal(want))
}
