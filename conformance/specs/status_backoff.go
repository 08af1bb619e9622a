package specs

import (
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// Operators differ on when they begin to back off, so a replica is killed until its replacement is late.
var countsWipedDuringBackOff = spec{id: "counts-wiped-during-back-off", long: true, body: func(s *Scenario) {
	const mostKills = 10
	s.Use(NoProcesses())
	job := s.Start(TFJob().Chief().Workers(2).Restart(EveryRole, "ExitCode"))
	job.Given(HaveActive(3))
	since := len(job.Snapshot().Statuses()) - 1

	for kills := 1; kills <= mostKills && longestRest(job.Snapshot().History, job.Name+"-worker-1") < 2*s.Timeouts.Quiet; kills++ {
		job.Replica("worker-1").Exit(137)
		replaced := And(HaveIncarnations("worker-1", kills+1), HaveRunning("worker-1"))
		job.GivenPerAfter("exitcode-retry-fails-job", backOff(min(kills, 4)), BeUnfinished(), replaced)
	}

	job.Expect(Have("counted the chief and worker 0 as active throughout", func(now Snapshot) (lapses int) {
		for _, status := range now.Statuses()[since:] {
			if status.Replicas["Chief"].Active < 1 || status.Replicas["Worker"].Active < 1 {
				lapses++
			}
		}
		return lapses
	}, BeZero()))
}}

// longestRest is the longest time for which nothing became of a failed pod. That shows a back-off,
// whereas the time for a whole replacement is also long on a busy machine.
func longestRest(h history.History, pod string) (longest time.Duration) {
	var failed time.Time
	for _, r := range h {
		if r.Object == nil || r.Object.Kind != history.Pod || r.Object.Name != pod {
			continue
		}
		if !failed.IsZero() {
			longest = max(longest, r.Time.Sub(failed))
		}
		failed = time.Time{}
		if r.Object.Pod.Phase == "Failed" {
			failed = r.Time
		}
	}
	return longest
}
