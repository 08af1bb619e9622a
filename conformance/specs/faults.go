package specs

import (
	"errors"
	"slices"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var faultsSpecs = []spec{
	delayedJobWatch, cutWatch, expiredWatch, throttledRequests, serverErrors, lostReplies, statusConflicts, apiServerRestart,
	missedPodDeletion,
}

// pair is a chief, which decides, and a worker, which is left to clean up.
func pair() Manifest { return TFJob().Chief().Workers(1).Clean("Running") }

func haveRunOnce() Matcher {
	return And(HaveIncarnations("chief-0", 1), HaveIncarnations("worker-0", 1), NeverHaveBeen(history.Failed))
}

var delayedJobWatch = spec{id: "delayed-job-watch", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(2))
	job.Given(HaveActive(2))
	allowReaction(s) // It has its own last write back by now.

	release := s.HoldWatches("tfjobs")
	job.Replica("worker-0").Exit(1)
	if !job.ComesTo(0, BeFailed()) {
		// An operator may store the failure first, and give its verdict once it has that write back.
		release()
		job.Given(BeFailed())
		release = s.HoldWatches("tfjobs")
	}
	// To an operator that has not heard of the verdict, this is a live job with a pod missing.
	s.RequestsAfter(job.Replica("worker-0").ForceDelete)
	release()

	job.Consistently(To("have stayed Failed", func(s Snapshot) bool {
		statuses := s.Statuses()
		since := statuses[slices.IndexFunc(statuses, history.JobStatus.Finished):]
		return !slices.ContainsFunc(since, func(status history.JobStatus) bool { return !status.Is(history.Failed) })
	}))
}}

var cutWatch = spec{id: "cut-watch", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(pair())

	s.CutWatches("pods")
	s.CutWatches("tfjobs")
	job.Replica("chief-0").Exit(0)
	next := s.Submit(TFJob().Named("next").Workers(1))

	job.Eventually(BeSucceeded(), HavePods("chief-0"), haveRunOnce())
	next.Eventually(BeRunning())
}}

var expiredWatch = spec{id: "expired-watch", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(pair())

	releasePods, releaseJobs := s.HoldWatches("pods"), s.HoldWatches("tfjobs")
	job.Replica("chief-0").Exit(0)
	next := s.Submit(TFJob().Named("next").Workers(1))
	s.ExpireWatches("pods")
	s.ExpireWatches("tfjobs")
	releasePods()
	releaseJobs()

	job.Eventually(BeSucceeded(), HavePods("chief-0"), NeverHaveBeen(history.Failed))
	next.Eventually(BeRunning())
}}

// outlast takes a job from start to end, with a fault ahead of each kind of write on the way.
func outlast(s *Scenario, inject func(Calls)) {
	s.Use(NoProcesses())
	pods, services := Calls{Verb: Write, Resource: "pods"}, Calls{Verb: Write, Resource: "services"}

	for _, calls := range []Calls{pods, services, StatusWrites} {
		inject(calls)
	}
	job := s.Submit(pair())
	job.Eventually(BeRunning(), HaveActive(2), HaveServices("chief-0", "worker-0"))

	inject(StatusWrites)
	inject(pods)
	job.Replica("chief-0").Exit(0)
	job.Eventually(BeSucceeded(), HavePods("chief-0"))
	job.Expect(haveRunOnce())
}

var throttledRequests = spec{id: "throttled-requests", body: func(s *Scenario) {
	outlast(s, func(calls Calls) { s.Refuse(calls, apierrors.NewTooManyRequests("the queue is full", 1), 1) })
}}

var serverErrors = spec{id: "server-errors", body: func(s *Scenario) {
	outlast(s, func(calls Calls) { s.Refuse(calls, apierrors.NewInternalError(errors.New("etcd has no leader")), 2) })
}}

var lostReplies = spec{id: "lost-replies", body: func(s *Scenario) {
	outlast(s, func(calls Calls) { s.LoseReplies(calls, 1) })
}}

var statusConflicts = spec{id: "status-conflicts", body: func(s *Scenario) {
	s.Use(NoProcesses())
	s.Conflict(2)
	job := s.Submit(pair().Clean("All"))
	job.Eventually(BeRunning(), HaveActive(2))

	// An operator that cleans up before the verdict is stored has nothing left to tell it from.
	s.Conflict(2)
	job.Replica("chief-0").Exit(0)

	job.Eventually(BeSucceeded(), HaveNoPods())
	job.Expect(haveRunOnce())
}}

var apiServerRestart = spec{id: "api-server-restart", body: func(s *Scenario) {
	s.Use(NoProcesses())
	ending, staying := s.Start(pair().Named("ending")), s.Start(pair().Named("staying"))

	var next *Job
	s.RestartAPIServer(func() {
		ending.Replica("chief-0").Exit(0)
		next = s.Submit(TFJob().Named("next").Workers(1))
	})

	// Clients back off while the server is away, for longer than an operator needs to act.
	ending.EventuallyAfter(s.Timeouts.Act, BeSucceeded(), HavePods("chief-0"))
	next.EventuallyAfter(s.Timeouts.Act, BeRunning())
	staying.Expect(BeRunning(), HaveRunningPods(2), haveRunOnce())
}}

var missedPodDeletion = spec{id: "missed-pod-deletion", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(pair().Restart(EveryRole, "OnFailure"))
	job.Given(HaveActive(2))

	release := s.HoldWatches("pods")
	job.Replica("worker-0").ForceDelete()
	s.ExpireWatches("pods")
	release()
	job.EventuallyAfter(backOff(1), Or(HaveIncarnations("worker-0", 2), BeFailed()))

	other := s.Start(pair().Named("other").Restart(EveryRole, "OnFailure"))
	s.Operator().Kill()
	other.Replica("worker-0").ForceDelete()
	s.Operator().Start()
	other.EventuallyAfter(backOff(1), Or(HaveIncarnations("worker-0", 2), BeFailed()))
}}
