package controller

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func TestAJobThatGaveWayCanExpire(t *testing.T) {
	r, m, cached := &reconciler{line: newQuota().line}, newMemory(), &v1.TFJob{}
	cached.UID = "job"
	m.gaveWay, m.deletedJob = true, cached.UID

	r.holdCreations(t.Context(), client.ObjectKey{}, plan.Input{Job: m.newestJob(cached)}, &plan.Result{}, &m)

	NewWithT(t).Expect(m.gaveWay).To(BeFalse())
}
