package scenario

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// BeforeAdmission stores what an installation with no admission would have let through, in a scenario that uses Admission.
// Admission alone must be what refuses the canary, by which this tells when it is off and on again.
func (s *Scenario) BeforeAdmission(canary Manifest, store func()) {
	s.Need(site.NoAdmission)
	s.awaitAdmission(canary, true)
	s.labelNamespace("take admission away", "null")
	s.awaitAdmission(canary, false)
	store()
	s.labelNamespace("put admission in place", fmt.Sprintf("%q", s.Namespace))
	s.awaitAdmission(canary, true)
}

func (s *Scenario) labelNamespace(step, jsonValue string) {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, site.AdmissionLabel, jsonValue)
	s.Do(step, func(ctx context.Context, api client.Client) error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
		return api.Patch(ctx, namespace, client.RawPatch(types.MergePatchType, patch))
	})
}

func (s *Scenario) awaitAdmission(canary Manifest, on bool) {
	s.Given(fmt.Sprintf("admission to be on: %t", on), func() error {
		if _, refusal := s.TrySubmit(canary.GenerateName("canary-"), client.DryRunAll); (refusal != nil) != on {
			return fmt.Errorf("an invalid job met the refusal %v", refusal) //nolint:errorlint // It may be nil.
		}
		return nil
	})
}

// InjectSidecars has a service mesh's webhook add its containers to the new pods of the jobs with those names.
func (s *Scenario) InjectSidecars(jobs ...string) {
	s.Need(site.ProxyFaults)
	s.Do("install a service mesh's webhook", func(ctx context.Context, _ client.Client) error {
		return s.stage.(site.Mesh).InjectSidecars(ctx, jobs)
	})
}
