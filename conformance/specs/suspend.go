package specs

import (
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var suspendSpecs = []spec{
	suspendNotSupported, suspendLeavesServices, suspendLeavesPodGroup, deadlineRunsWhileSuspended,
	quotaFreedWhilePodsTerminate, quickResumeFailsJob, suspendRerunsFinishedWorkers, suspendedFinishedJobNeverExpires,
	suspendedJobTouchWrites,
}

// staySuspended also gives the operator time to see that the pods are gone, so that a resume is not quick-resume-fails-job by chance.
func staySuspended(job *Job) { job.Consistently(BeSuspended(), HaveRunningPods(0)) }

var suspendNotSupported = spec{id: "suspend-not-supported", body: func(s *Scenario) {
	var jobs []*Job
	for _, policy := range []string{"None", "Running", "All"} {
		jobs = append(jobs, s.Submit(TFJob().Named("clean-"+strings.ToLower(policy)).Chief().PS(1).Workers(1).Clean(policy).Suspended()))
	}
	each := func(act func(*Job), then ...Matcher) {
		for _, job := range jobs {
			act(job)
		}
		for _, job := range jobs {
			job.EventuallyUnfinished(then...)
		}
	}
	back := append(beUp("chief-0", "ps-0", "worker-0"), Not(BeSuspended()))

	each(func(*Job) {}, BeSuspended())
	expectOfAll(s, jobs, "a job that was submitted suspended not to start", BeSuspended(), neverHaveHad(history.Pod))
	each((*Job).Resume, back...)

	each((*Job).Suspend, BeSuspended(), HaveNoPods(), HaveNoProcesses(), HaveActive(0))
	expectOfAll(s, jobs, "the pods that were stopped to give a suspended job no verdict", BeSuspended(), BeUnfinished(), HaveActive(0))
	each((*Job).Resume, back...)
}}

var suspendLeavesServices = spec{id: "suspend-leaves-services", body: func(s *Scenario) {
	job := s.Submit(TFJob().PS(1).Workers(1).Suspended())
	job.Given(BeSuspended())
	job.Consistently(neverHaveHad(history.Service))
	job.Resume()
	job.Given(BeRunning(), HaveServices("ps-0", "worker-0"))

	job.Suspend()

	job.Eventually(HaveNoServices())
}}

var suspendLeavesPodGroup = spec{id: "suspend-leaves-podgroup", body: func(s *Scenario) {
	job := s.Submit(TFJob().Workers(2).Suspended())
	job.Given(BeSuspended())
	job.Consistently(neverHaveHad(history.PodGroup))
	job.Resume()
	job.Eventually(HavePodGroups(1), HaveRunningPods(2))

	job.Suspend()
	job.Eventually(HavePodGroups(0), HaveNoPods(), BeSuspended())
	staySuspended(job)

	job.Resume()
	job.Eventually(HavePodGroups(1), HaveRunningPods(2))
}}

var deadlineRunsWhileSuspended = spec{id: "deadline-runs-while-suspended", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := aheadOfDeadline(s, func() *Job {
		job := s.Start(withDeadline(s, TFJob().Workers(1)))
		job.Suspend()
		job.Given(BeSuspended(), HaveNoPods())
		return job
	})
	begunAfresh := To("have a later startTime than at first", func(s Snapshot) bool {
		return s.Status.StartTime != nil && s.Status.StartTime.After(*firstStartTime(s))
	})

	cut := passDeadline(s, job)
	awaitWitness(s)
	job.Consistently(BeUnfinished())

	// A CRD may let a deadline only fall, as a pod's does. The second that is left may then run out at once.
	stillShort := cut && job.TrySet(3600, "spec", "runPolicy", "activeDeadlineSeconds") != nil
	job.Resume()
	if stillShort {
		job.Eventually(begunAfresh)
	} else {
		job.EventuallyUnfinished(BeRunning(), begunAfresh)
	}
}}

// suspendSlowly suspends a running job of one worker, whose pod then stays terminating until release.
func suspendSlowly(s *Scenario) (job *Job, release func()) {
	job = s.Start(unhurried(TFJob().Workers(1)))
	job.Given(HaveActive(1))
	release = job.Replica("worker-0").Linger()
	job.Suspend()
	job.Given(HavePods("worker-0"), HaveRunningPods(0))
	return job, release
}

var quotaFreedWhilePodsTerminate = spec{id: "quota-freed-while-pods-terminate", body: func(s *Scenario) {
	job, release := suspendSlowly(s)
	awaitWitness(s)

	job.Consistently(Or(HaveActive(1), HaveNoProcesses()))

	release()
	job.Eventually(HaveNoPods(), HaveActive(0))
}}

var quickResumeFailsJob = spec{id: "quick-resume-fails-job", body: func(s *Scenario) {
	job, release := suspendSlowly(s)

	job.Resume()
	awaitWitness(s)
	job.Consistently(BeUnfinished())

	release()
	job.Eventually(BeRunning(), BeUnfinished(), HaveRunning("worker-0"), HaveIncarnations("worker-0", 2))
}}

var suspendRerunsFinishedWorkers = spec{id: "suspend-reruns-finished-workers", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2).AllWorkers())
	job.Replica("worker-1").Exit(0)
	job.Given(HaveCounts("Worker", history.Counts{Active: 1, Succeeded: 1}))
	job.Suspend()
	job.Given(BeSuspended(), HaveNoProcesses(), Or(HaveNoPods(), HavePods("worker-1")))
	staySuspended(job)

	job.Resume()
	job.Given(HaveRunning("worker-0"))
	s.Settle()

	rerun := And(HaveRunning("worker-1"), HaveCounts("Worker", history.Counts{Active: 2}))
	kept := And(HaveIncarnations("worker-1", 1), HaveCounts("Worker", history.Counts{Active: 1, Succeeded: 1}))
	job.Eventually(BeUnfinished(), Or(rerun, kept))
	if job.Snapshot().Incarnations("worker-1") > 1 {
		job.Replica("worker-1").Exit(0)
	}
	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var suspendedFinishedJobNeverExpires = spec{id: "suspended-finished-job-never-expires", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))
	job.Replica("worker-0").Exit(0)
	job.Given(BeSucceeded())

	// One edit, so that the TTL cannot run out before suspend is set.
	if job.TrySet(map[string]any{"suspend": true, "ttlSecondsAfterFinished": 1}, "spec", "runPolicy") != nil {
		s.Unsupported("it refuses to give a finished job a TTL and suspend it")
	}

	job.EventuallyAfter(time.Second+reconcilePeriod, BeGone())
}}

var suspendedJobTouchWrites = spec{id: "suspended-job-touch-writes", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))
	job.Suspend()
	job.Given(BeSuspended(), HaveNoPods(), HaveActive(0))

	expectTouchToWriteNothing(s, job)

	serveAnotherJob(s) // Silence counts only from an operator that is listening.
}}
