package scenario

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// queuesBehindOthers reports whether the operator is up, and may have work from outside the scenario.
func (s *Scenario) queuesBehindOthers() bool {
	state := s.stage.Operator().State()
	return !s.Has(site.Undivided) && state.Crash == "" && !state.Down
}

// awaitQueue returns once the operator has got to all that has happened so far, and calls meanwhile as it waits.
// A backlog of other work would otherwise pass for silence.
func (s *Scenario) awaitQueue(meanwhile func()) {
	if s.queuesBehindOthers() {
		s.awaitMarker(s.Timeouts.Start, meanwhile)
	}
}

// checkServing comes before any failure under an operator that serves others too. They may have wedged it or
// swamped it, so the failure stands only if it promptly takes up a plain job now.
func (s *Scenario) checkServing() {
	if s.queuesBehindOthers() {
		s.Step("see whether the operator still serves jobs")
		s.awaitMarker(s.Timeouts.Act/2, func() {})
	}
}

// awaitMarker puts a plain job at the end of the operator's queue, and gives up on the spec unless it is taken up in time.
func (s *Scenario) awaitMarker(patience time.Duration, meanwhile func()) {
	marker := s.build(TFJob().GenerateName("marker-").Workers(1).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "tfjoblab.io/marker"}}
	}))
	if s.markers == "" { // That keeps them out of the scenario's history, and clear of its quotas.
		s.markers = s.newNamespace("markers-")
	}
	marker.SetNamespace(s.markers)
	ctx, cancel := context.WithTimeout(s.spec.ctx, patience+s.Timeouts.Start)
	defer cancel()
	if s.api.Create(ctx, marker) == nil {
		defer func() { _ = s.api.Delete(ctx, marker) }() // Its namespace is emptied in any case.
		for watch := s.spec.pace.stopwatch(); watch.elapsed() < patience && ctx.Err() == nil; time.Sleep(3 * pollInterval) {
			if s.takenUp(ctx, marker) {
				return
			}
			meanwhile()
		}
	}
	s.Must(s.stage.Operator().ReportStall(s.spec.ctx), "reporting a stalled operator")
	s.errorf("the operator did not take up a plain job, and it serves others, so the cause may lie outside this spec")
}

func (s *Scenario) newNamespace(prefix string) string {
	name := prefix + utilrand.String(10)
	ctx, cancel := s.Context()
	defer cancel()
	s.Must(s.stage.MakeNamespace(ctx, name), "creating a further namespace")
	return name
}

// takenUp reports whether the job has a condition, a pod or a PodGroup. A read that fails counts as not yet.
func (s *Scenario) takenUp(ctx context.Context, job *unstructured.Unstructured) bool {
	now := job.DeepCopy()
	if s.api.Get(ctx, client.ObjectKeyFromObject(job), now) == nil {
		if conditions, _, _ := unstructured.NestedSlice(now.Object, "status", "conditions"); len(conditions) > 0 {
			return true
		}
	}
	kinds := []schema.GroupVersionKind{corev1.SchemeGroupVersion.WithKind("Pod"), s.podGroupKind()}
	return slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool {
		list := listOf(kind)
		return s.api.List(ctx, list, client.InNamespace(job.GetNamespace())) == nil &&
			slices.ContainsFunc(list.Items, func(child unstructured.Unstructured) bool { return metav1.IsControlledBy(&child, job) })
	})
}
