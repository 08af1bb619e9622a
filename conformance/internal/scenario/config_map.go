package scenario

import (
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ConfigMap reads one of the scenario's namespace, and returns nil if there is none.
func (s *Scenario) ConfigMap(name string) *corev1.ConfigMap {
	ctx, cancel := s.Context()
	defer cancel()
	found := &corev1.ConfigMap{}
	err := s.api.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, found)
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.Must(err, "read ConfigMap "+name)
	return found
}
