package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"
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
	attempts = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "tfjoblab_attempts_total", Help: "Runs of a replica that ended without success, by the cause.",
	}, []string{"job_namespace", "cause"})
	timeLost = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "tfjoblab_lost_seconds_total",
		Help: "Time for which jobs lacked a training pod, by the cause. It is added once they have it again.",
	}, []string{"job_namespace", "cause"})
	timeToStart = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "tfjoblab_job_start_duration_seconds", Help: "Time from a job's startTime until it is first Running.",
		Buckets: []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400},
	})
	foreignWrites = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "tfjoblab_foreign_status_writes_total",
		Help: "Repeated writes by another operator to the status of jobs that this one serves.",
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
	begun := sets.New[string]()
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool {
			if namespace := e.Object.GetNamespace(); !begun.Has(namespace) {
				begun.Insert(namespace)
				beginSeries(namespace)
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

// beginSeries starts the counters of a namespace at 0, since one that is born at 1 hides its first rise from increase().
func beginSeries(namespace string) {
	for _, cause := range plan.RestartCauses {
		restarts.WithLabelValues(namespace, string(cause))
	}
	for _, loss := range v1.Losses {
		attempts.WithLabelValues(namespace, string(loss))
		timeLost.WithLabelValues(namespace, string(loss))
	}
}

func countChange(before, after *v1.TFJob) {
	if !after.ManagedHere() {
		return
	}
	counters := map[v1.ConditionType]*prometheus.CounterVec{v1.Created: jobsCreated, v1.Succeeded: jobsSuccessful, v1.Failed: jobsFailed}
	for condition, counter := range counters {
		if after.Status.Is(condition) && !before.Status.Is(condition) {
			counter.WithLabelValues(after.Namespace).Inc()
		}
	}
	if was, is := &before.Status, &after.Status; is.Is(v1.Running) && !was.Is(v1.Running) && !was.Is(v1.Restarting) && is.StartTime != nil {
		timeToStart.Observe(is.Condition(v1.Running).LastTransitionTime.Sub(is.StartTime.Time).Seconds())
	}
	was, is := plan.CostOf(&before.Status), plan.CostOf(&after.Status)
	if n := is.Restarts - was.Restarts; n > 0 {
		jobsRestarted.WithLabelValues(after.Namespace).Add(float64(n))
	}
	for loss, total := range is.Totals {
		attempts.WithLabelValues(after.Namespace, string(loss)).Add(float64(max(total.Count-was.Totals[loss].Count, 0)))
		timeLost.WithLabelValues(after.Namespace, string(loss)).Add(max(total.Down.Duration-was.Totals[loss].Down.Duration, 0).Seconds())
	}
}

func countDeletion(job *v1.TFJob) {
	if job.ManagedHere() {
		jobsDeleted.WithLabelValues(job.Namespace).Inc()
	}
}
