package scenario

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// InjectSidecars has a service mesh's webhook add its containers to the new pods of the jobs with those names.
func (s *Scenario) InjectSidecars(jobs ...string) {
	s.Need(site.ProxyFaults)
	s.Do("install a service mesh's webhook", func(ctx context.Context, _ client.Client) error {
		return s.stage.(site.Mesh).InjectSidecars(ctx, jobs)
	})
}

// LongWait is how much real time the specs of patience let pass: over a minute, and in a thorough run a quarter of an hour.
// The result of a spec that asks states it.
func (s *Scenario) LongWait() time.Duration {
	s.spec.longWait = 70 * time.Second
	if s.Thorough() {
		s.spec.longWait = 15 * time.Minute
	}
	return s.spec.longWait
}
