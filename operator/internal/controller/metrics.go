package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var (
	jobsCreated    = jobCounter("created", "Jobs that were accepted.")
	jobsDeleted    = jobCounter("deleted", "Jobs that were deleted, by anyone.")
	jobsSuccessful = jobCounter("successful", "Jobs that succeeded.")
	jobsFailed     = jobCounter("failed", "Jobs that failed.")
	jobsRestarted  = jobCounter("restarted", "Replacements of a pod or a group after a failure.")

	restarts = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "tfjoblab_restarts_total", Help: "Rounds in which pods of a job were replaced, by the cause.",
	}, []string{"job_namespace", "cause"})
	timeToStart = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "tfjoblab_job_start_duration_seconds", Help: "Time from a job's startTime until it is first Running.",
		Buckets: []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400},
	})
	foreignWrites = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "tfjoblab_foreign_status_writes_total", Help: "Repeated writes by another operator to the status of jobs that this one serves.",
	})
)

func jobCounter(what, help string) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name:        "training_operator_jobs_" + what + "_total",
		Help:        help,
		ConstLabels: prometheus.Labels{"framework": "tensorflow"},
	}, []string{"job_namespace"})
}

// countTransitions counts what the watch shows and not what we write, so that neither a retry nor
// a lost reply skews a counter. It filters nothing.
func countTransitions() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool {
			// A series that is born at 1 hides its first rise from increase().
			for _, cause := range []plan.RestartCause{plan.CauseFailed, plan.CauseStopped, plan.CauseStalled, plan.CauseResized, plan.CauseJoinTimeout} {
				restarts.WithLabelValues(e.Object.GetNamespace(), string(cause))
			}
			if !e.IsInInitialList {
				countChange(&v1.TFJob{}, e.Object.(*v1.TFJob))
			}
			return true
		},
		UpdateFunc: func(e event.UpdateEvent) bool {
			before, after := e.ObjectOld.(*v1.TFJob), e.ObjectNew.(*v1.TFJob)
			if before.UID != after.UID { // deleted and made again while the watch was down
				countDeletion(before)
				before = &v1.TFJob{}
			}
			countChange(before, after)
			return true
		},
		DeleteFunc: func(e event.DeleteEvent) bool {
			countDeletion(e.Object.(*v1.TFJob))
			return true
		},
	}
}

func countChange(before, after *v1.TFJob) {
	if !after.ManagedHere() {
		return
	}
	for condition, counter := range map[v1.ConditionType]*prometheus.CounterVec{v1.Created: jobsCreated, v1.Succeeded: jobsSuccessful, v1.Failed: jobsFailed} {
		if after.Status.Is(condition) && !before.Status.Is(condition) {
			counter.WithLabelValues(after.Namespace).Inc()
		}
	}
	if was, is := &before.Status, &after.Status; is.Is(v1.Running) && !was.Is(v1.Running) && !was.Is(v1.Restarting) && is.StartTime != nil {
		timeToStart.Observe(is.Condition(v1.Running).LastTransitionTime.Sub(is.StartTime.Time).Seconds())
	}
	if n := plan.Restarts(&after.Status) - plan.Restarts(&before.Status); n > 0 {
		jobsRestarted.WithLabelValues(after.Namespace).Add(float64(n))
	}
}

func countDeletion(job *v1.TFJob) {
	if job.ManagedHere() {
		jobsDeleted.WithLabelValues(job.Namespace).Inc()
	}
}
