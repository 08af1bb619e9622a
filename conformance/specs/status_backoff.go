package specs

import (
	"time"

	. "github.com/onsi/gomega"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// Operators differ on when they begin to back off, so a replica is killed until its replacement is late.
var countsWipedDuringBackOff = spec{id: "counts-wiped-during-back-off", long: true, body: func(s *Scenario) {
	const mostKills = 10
	s.Use(NoProcesses())
	job := s.Start(TFJob().Chief().Workers(2).Restart(EveryRole, "ExitCode"))
	job.Given(HaveActive(3))
	since := len(job.Snapshot().Statuses()) - 1

	for kills, took := 1, time.Duration(0); kills <= mostKills && took < 2*s.Timeouts.Quiet; kills++ {
		job.Replica("worker-1").Exit(137)
		killed, replaced := time.Now(), And(HaveIncarnations("worker-1", kills+1), HaveRunning("worker-1"))
		job.GivenPerAfter("exitcode-retry-fails-job", backOff(min(kills, 4)), BeUnfinished(), replaced)
		took = time.Since(killed)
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
