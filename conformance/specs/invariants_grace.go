package specs

import (
	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func deletedPods(s Snapshot) []history.Object { return s.Changes(history.Pod, history.Deleted) }

// It has an operator delete a pod at work for each reason that there is. The invariant judges what those requests ask for.
var gracePeriodCutShort = spec{id: "grace-period-cut-short", body: func(s *Scenario) {
	s.Use(NoProcesses())
	s.Need(site.RequestLog)
	start := func(name string, m Manifest) *Job { return s.Start(unhurried(m.Named(name))) }

	succeeded, failed := start("succeeded", pair()), start("failed", pair().Clean("All"))
	succeeded.Replica("chief-0").Exit(0)
	failed.Replica("chief-0").Exit(1)
	jobs := []*Job{succeeded, failed}
	if s.Claims(requirement.Suspend) {
		jobs = append(jobs, start("suspended", loneWorker("Never")))
		jobs[2].Suspend()
	}
	if s.Claims(requirement.DynamicWorkers) {
		resized := start("resized", TFJob().Workers(2).DynamicWorkers())
		resized.Scale("Worker", 1)
		jobs = append(jobs, resized)
	}

	for _, job := range jobs {
		job.Given(Have("had a pod deleted", deletedPods, Not(BeEmpty())))
	}
}}
