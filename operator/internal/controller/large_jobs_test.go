package controller

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/event"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func TestOnlyOurOwnCountsAreAnEcho(t *testing.T) {
	active := func(n int32) map[v1.Role]v1.ReplicaStatus {
		return map[v1.Role]v1.ReplicaStatus{v1.Worker: {Active: n}}
	}
	for name, tc := range map[string]struct {
		edit func(*v1.TFJob)
		news bool
	}{
		"ours":               {func(*v1.TFJob) {}, false},
		"another's":          {func(job *v1.TFJob) { job.Status.ReplicaStatuses = active(9) }, true},
		"with an annotation": {func(job *v1.TFJob) { job.Annotations = map[string]string{"a": "b"} }, true},
		"with a suspension":  {func(job *v1.TFJob) { job.Spec.RunPolicy.Suspend = true }, true},
	} {
		before, e := &v1.TFJob{Status: v1.Status{ReplicaStatuses: active(1)}}, echoes{cache.NewExpiring()}
		after := before.DeepCopy()
		after.ResourceVersion, after.Status.ReplicaStatuses = "2", active(2)
		e.expect(before, after.Status.DeepCopy())
		tc.edit(after)
		if got := e.filter().Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after}); got != tc.news {
			t.Errorf("%s: news is %t", name, got)
		}
	}
}

func TestOnlyAStartIsRoutine(t *testing.T) {
	for phases, want := range map[[2]corev1.PodPhase]bool{
		{"Pending", "Pending"}: true, {"Pending", "Running"}: true, {"Pending", "Failed"}: false, {"Running", "Running"}: false,
	} {
		before, after := &corev1.Pod{Status: corev1.PodStatus{Phase: phases[0]}}, &corev1.Pod{Status: corev1.PodStatus{Phase: phases[1]}}
		if got := comingUp(before, after); got != want {
			t.Errorf("%v: routine is %t", phases, got)
		}
	}
}
