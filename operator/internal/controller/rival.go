package controller

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// FieldManager is the name that the API server takes from the operator's user agent.
const FieldManager = "tfjob-operator"

const (
	// That many writes by another, each within rivalMemory of the last, are no person's edit.
	rivalWrites, rivalMemory = 3, 5 * time.Minute
	// contestedDelay takes the place of countsDelay, so that two operators do not correct each other without pause.
	contestedDelay = time.Minute
)

// rivals notices another operator by its writes to the status of our jobs.
type rivals struct {
	recorder record.EventRecorder
	// writes holds a count by job UID.
	writes *cache.Expiring
}

// foreignWriters keeps of a job's managed fields only who else has written its status, and when.
func foreignWriters(entries []metav1.ManagedFieldsEntry) (foreign []metav1.ManagedFieldsEntry) {
	for _, e := range entries {
		if e.Subresource == "status" && e.Manager != FieldManager {
			foreign = append(foreign, metav1.ManagedFieldsEntry{Manager: e.Manager, Subresource: e.Subresource, Time: e.Time})
		}
	}
	return foreign
}

// watch filters nothing.
func (r *rivals) watch() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		job := e.ObjectNew.(*v1.TFJob)
		for _, now := range job.ManagedFields {
			known := func(old metav1.ManagedFieldsEntry) bool {
				return old.Manager == now.Manager && old.Time.Equal(now.Time)
			}
			if job.ManagedHere() && !slices.ContainsFunc(e.ObjectOld.GetManagedFields(), known) {
				r.note(job, now.Manager)
			}
		}
		return true
	}}
}

func (r *rivals) note(job *v1.TFJob, manager string) {
	n := r.count(job) + 1
	r.writes.Set(job.UID, n, rivalMemory)
	if n >= rivalWrites {
		foreignWrites.Inc()
	}
	if n == rivalWrites {
		message := fmt.Sprintf("The field manager %q keeps writing the status of this job. "+
			"Two operators must not serve the same TFJobs: stop one of them.", manager)
		log.Log.Error(nil, message, "namespace", job.Namespace, "name", job.Name)
		r.recorder.Event(job, corev1.EventTypeWarning, "AnotherOperator", message)
	}
}

func (r *rivals) count(job *v1.TFJob) int {
	if n, found := r.writes.Get(job.UID); found {
		return n.(int)
	}
	return 0
}

// delay is how long a change of counts alone may wait.
func (r *rivals) delay(job *v1.TFJob) time.Duration {
	switch {
	case r.count(job) >= rivalWrites:
		return contestedDelay
	case large(job):
		return 0 // Its news has been gathered already.
	}
	return countsDelay
}
