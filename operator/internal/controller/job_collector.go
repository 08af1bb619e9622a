package controller

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var (
	jobsByState = prometheus.NewDesc("tfjoblab_jobs", "Jobs by lifecycle state.", []string{"job_namespace", "state"}, nil)
	jobsBlocked = prometheus.NewDesc("tfjoblab_jobs_blocked", "Jobs that lack a running pod, by the reason.",
		[]string{"job_namespace", "reason"}, nil)
	jobsStalled = prometheus.NewDesc("tfjoblab_jobs_stalled", "Jobs that run and do not end, by the reason.",
		[]string{"job_namespace", "reason"}, nil)
)

// jobCollector counts the cached jobs at each scrape, so a series goes with its last job.
type jobCollector struct{ cached client.Reader }

// Start runs on the leader only, so that a standby's figures are not added to its own.
func (c jobCollector) Start(context.Context) error { return metrics.Registry.Register(c) }

func (jobCollector) Describe(out chan<- *prometheus.Desc) {
	out <- jobsByState
	out <- jobsBlocked
	out <- jobsStalled
}

func (c jobCollector) Collect(out chan<- prometheus.Metric) {
	var jobs v1.TFJobList
	if err := c.cached.List(context.Background(), &jobs); err != nil {
		out <- prometheus.NewInvalidMetric(jobsByState, err)
		return
	}
	type series struct {
		metric           *prometheus.Desc
		namespace, label string
	}
	counts := map[series]float64{}
	for i := range jobs.Items {
		if job := &jobs.Items[i]; job.ManagedHere() {
			s := plan.Summarize(&job.Status)
			counts[series{jobsByState, job.Namespace, string(s.State)}]++
			counts[series{jobsBlocked, job.Namespace, s.Blocked}]++
			counts[series{jobsStalled, job.Namespace, s.Stalled}]++
		}
	}
	for s, n := range counts {
		if s.label != "" {
			out <- prometheus.MustNewConstMetric(s.metric, prometheus.GaugeValue, n, s.namespace, s.label)
		}
	}
}
