package specs

import (
	"errors"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var faultsSpecs = []spec{
	delayedJobWatch, cutWatch, expiredWatch, throttledRequests, serverErrors, lostReplies, statusConflicts, apiServerRestart,
	missedPodDeletion, refusedCreateGivenUp, staleTTLDeletesSuccessor,
}

// webhookDown is how the API server answers when it cannot call a webhook.
var webhookDown = apierrors.NewInternalError(errors.New("failed calling webhook"))

// etcdTimeout is how it answers when its storage is slow.
var etcdTimeout = apierrors.NewInternalError(errors.New("etcdserver: request timed out"))

// overQuota is how it refuses an object that a ResourceQuota has no room for.
func overQuota(resource, name string) *apierrors.StatusError {
	return apierrors.NewForbidden(corev1.Resource(resource), name, errors.New("exceeded quota"))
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

// runDespite takes a job from start to end, with a fault ahead of each kind of write on the way.
func runDespite(s *Scenario, inject func(Calls)) {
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
	runDespite(s, func(calls Calls) { s.Refuse(calls, apierrors.NewTooManyRequests("the queue is full", 1), 1) })
}}

var serverErrors = spec{id: "server-errors", body: func(s *Scenario) {
	runDespite(s, func(calls Calls) { s.Refuse(calls, apierrors.NewInternalError(errors.New("etcd has no leader")), 2) })
}}

var lostReplies = spec{id: "lost-replies", body: func(s *Scenario) {
	runDespite(s, func(calls Calls) { s.LoseReplies(calls, 1) })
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
	deleteUnwatched(s, other.Replica("worker-0"))
	other.EventuallyAfter(backOff(1), Or(HaveIncarnations("worker-0", 2), BeFailed()))
}}

// One job is woken until it has been refused very often, and once more afterwards. Nothing wakes the others.
var refusedCreateGivenUp = spec{id: "refused-create-given-up", long: true, body: func(s *Scenario) {
	const often = 40
	s.Use(NoProcesses())
	forbidden := func(why string) *apierrors.StatusError {
		return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New(why))
	}
	var jobs []*Job
	var refusals []*Fault
	for name, refusal := range inOrder(map[string]*apierrors.StatusError{
		"a-woken": forbidden("the admission webhook denied the request"),
		"denied":  forbidden("the admission webhook denied the request"),
		"down":    webhookDown,
		"quota":   forbidden("exceeded quota: team, requested: pods=1, used: pods=8, limited: pods=8"),
	}) {
		refusals = append(refusals, s.Refuse(Calls{Verb: Write, Resource: "pods", Name: name + "-worker-0"}, refusal, UntilLifted))
		jobs = append(jobs, s.Submit(loneWorker("Never").Named(name)))
	}
	began, woken := time.Now(), jobs[0]
	for i, job := range jobs {
		job.GivenPer("failed-create-stalls-retry", To("have its pod tried again", func(Snapshot) bool { return refusals[i].Fired() > 1 }))
	}
	for refusals[0].Fired() < often && time.Since(began) < s.LongWait()-s.Timeouts.Act {
		tries, touched := refusals[0].Fired(), time.Now()
		woken.Touch()
		woken.ComesTo(0, To("be tried again, unless the operator overlooks that", func(Snapshot) bool {
			return refusals[0].Fired() > tries || time.Since(touched) > s.Timeouts.Quiet
		}))
	}
	woken.ConsistentlyPast(s.LongWait()-time.Since(began), BeUnfinished())

	for _, refusal := range refusals {
		refusal.Lift()
	}
	woken.Touch()

	// A back-off that doubles may sleep for twice as long as it has lasted.
	due := time.Now().Add(2 * time.Since(began))
	for _, job := range jobs {
		job.EventuallyUnfinishedAfter(max(0, time.Until(due)), HaveRunningPods(1), BeRunning())
	}
}}

var staleTTLDeletesSuccessor = spec{id: "stale-ttl-deletes-successor", body: func(s *Scenario) {
	s.Use(NoProcesses())
	s.Exempt("a deletion that was meant for the earlier job is this spec's own matter", "ttl-not-honoured")
	deletions := Calls{Verb: "delete", Resource: "tfjobs"}
	old := s.Start(loneWorker("Never").TTL(0))
	refusal := s.Refuse(deletions, webhookDown, UntilLifted)
	old.Replica("worker-0").Exit(0)
	old.GivenPerAfter("ttl-not-honoured", reconcilePeriod, To("expire", func(Snapshot) bool { return refusal.Fired() > 0 }))

	release := s.HoldWatches("tfjobs")
	old.Delete(metav1.DeletePropagationBackground)
	old.Given(BeGone())
	job := s.Submit(loneWorker("Never"))
	refusal.Lift()
	// It tries again with the job in its cache, or asks the server first, or has seen the pod go and lets the matter rest.
	asked := func(s Snapshot) int { return len(Calls{Resource: "tfjobs"}.Among(RequestsIn(s.History))) }
	job.ComesTo(0, Have("been asked about", asked, BeNumerically(">", asked(job.Snapshot()))))

	job.Consistently(Exist())
	release()
	job.EventuallyAfter(s.RetryDelay(Calls{Verb: Write}), Exist(), BeRunning())
}}
