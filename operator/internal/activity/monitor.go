// Package activity answers the planner's questions on whether containers are at work, from the time of their
// last log line and from metrics.k8s.io. It keeps no log text, and works apart from the passes, since a kubelet may be slow.
//
// What it knows lives in memory. Losing it only starts each wait again.
package activity

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// Monitor keeps an inquiry going for each open question.
type Monitor struct {
	ctx   context.Context
	logs  *logs
	usage *usage
	// wake has a job planned again.
	wake func(types.NamespacedName)

	mu   sync.Mutex
	jobs map[types.NamespacedName]map[string]*inquiry
}

// New returns a Monitor that works until ctx ends.
func New(ctx context.Context, source Source, wake func(types.NamespacedName)) *Monitor {
	return &Monitor{
		ctx:   ctx,
		logs:  newLogs(source),
		usage: newUsage(ctx, source),
		wake:  wake,
		jobs:  map[types.NamespacedName]map[string]*inquiry{},
	}
}

// Findings returns what is known so far, by topic.
func (m *Monitor) Findings(job types.NamespacedName) map[string]plan.Finding {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.jobs[job]) == 0 {
		return nil
	}
	findings := make(map[string]plan.Finding, len(m.jobs[job]))
	for topic, in := range m.jobs[job] {
		findings[topic] = in.finding()
	}
	return findings
}

// Ask replaces a job's questions. One that is about the same containers as before keeps its evidence.
func (m *Monitor) Ask(job types.NamespacedName, questions []plan.Question) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.jobs[job]
	delete(m.jobs, job)
	if len(questions) > 0 {
		m.jobs[job] = make(map[string]*inquiry, len(questions))
	}
	for _, q := range questions {
		in := old[q.Topic]
		if in != nil && slices.Equal(in.containers, q.Containers) {
			delete(old, q.Topic)
		} else {
			in = newInquiry(m, job, q.Containers)
		}
		in.ask(q)
		m.jobs[job][q.Topic] = in
	}
	for _, in := range old {
		in.close()
	}
}
