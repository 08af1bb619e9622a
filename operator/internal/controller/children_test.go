package controller

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// heldClient answers no creation until release is closed.
type heldClient struct {
	client.Client
	begun   atomic.Int32
	release chan struct{}
}

func (c *heldClient) Create(context.Context, client.Object, ...client.CreateOption) error {
	c.begun.Add(1)
	<-c.release
	return nil
}

func TestBulkGivesWayToSmallPasses(t *testing.T) {
	for name, tc := range map[string]struct {
		writes                int
		smallPasses, inFlight int32
	}{
		"bulk, alone":        {bulkWrites + 1, 0, parallelWrites},
		"bulk, beside small": {bulkWrites + 1, 1, 1},
		"small beside small": {bulkWrites, 2, parallelWrites},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &heldClient{release: make(chan struct{})}
				r := &reconciler{client: api}
				r.smallPasses.Store(tc.smallPasses)
				var result plan.Result
				for range tc.writes {
					result.Create = append(result.Create, pod("", ""))
				}
				go r.writeChildren(t.Context(), result)

				synctest.Wait()
				if got := api.begun.Load(); got != tc.inFlight {
					t.Errorf("%d requests are in flight, want %d", got, tc.inFlight)
				}
				close(api.release)
				synctest.Wait()
				if got := int(api.begun.Load()); got != tc.writes {
					t.Errorf("%d of %d writes were sent", got, tc.writes)
				}
			})
		})
	}
}
