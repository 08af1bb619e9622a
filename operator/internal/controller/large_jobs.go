package controller

import (
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// A pass costs as much as its job has pods, so a large job gets fewer: its news is gathered for a time that grows with it too.
const (
	largeJob                            = 100
	gatherPerReplica, routinePerReplica = 200 * time.Microsecond, 2 * time.Millisecond
)

func sizeOf(job *v1.TFJob) (size int) {
	for _, role := range job.Spec.ReplicaSpecs {
		size += int(ptr.Deref(role.Replicas, 1))
	}
	return min(size, v1.MaxReplicas)
}

func large(job *v1.TFJob) bool { return sizeOf(job) > largeJob }

// gatherTime takes the place of countsDelay for the routine news of a large job.
func gatherTime(job *v1.TFJob, routine bool) time.Duration {
	switch {
	case !large(job):
		return 0
	case routine:
		return max(time.Duration(sizeOf(job))*routinePerReplica, countsDelay)
	}
	return time.Duration(sizeOf(job)-largeJob) * gatherPerReplica
}

// comingUp reports the routine news of a pod on its way to Running, which calls for no more than a new status.
func comingUp(before, after *corev1.Pod) bool {
	unended := after.Status.Phase == corev1.PodPending || after.Status.Phase == corev1.PodRunning
	return before.Status.Phase == corev1.PodPending && unended && after.DeletionTimestamp == nil
}

// echoes spares a large job the pass that would follow our own write of its counts.
type echoes struct {
	// counts holds the latest that were written, by job UID.
	counts *cache.Expiring
}

// expect comes before the write, since the watch may be faster than the reply.
func (e echoes) expect(job *v1.TFJob, status *v1.Status) {
	e.counts.Set(job.UID, status.ReplicaStatuses, time.Minute)
}

func (e echoes) filter() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(u event.UpdateEvent) bool {
		written, expected := e.counts.Get(u.ObjectNew.GetUID())
		if !expected {
			return true
		}
		e.counts.Delete(u.ObjectNew.GetUID())
		echo := *u.ObjectOld.(*v1.TFJob)
		echo.ResourceVersion, echo.Status.ReplicaStatuses = u.ObjectNew.GetResourceVersion(), written.(map[v1.Role]v1.ReplicaStatus)
		return !reflect.DeepEqual(&echo, u.ObjectNew)
	}}
}
