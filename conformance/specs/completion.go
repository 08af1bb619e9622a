package specs

import (
	"fmt"
	"math"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

var completionSpecs = []spec{
	chiefExitNotSuccess, worker0ExitNotSuccess, allWorkersPolicy, stragglersKilledAtFirstFinish, stragglerWaitIsBounded,
	psAndEvaluatorNeverDecide, decidingReplicaFailsJob, psFailureIgnored, chiefOnlyJobCrashesOperator,
	evaluatorKilledBeforeFinalEval, evaluatorWaitIsBounded, successBeforePodFinishes, sidecarBlocksCompletion,
	finishedWorkerRerunAfterGC, resultLostBeforeObserved, protectedResultsStrandNoPod, deadlineNeverFires,
	deadlineIgnoredWhilePending, finishedJobFailsOnDeadline, verdictWithoutCause,
	failureEndsOnlySomeJobs, hugeDeadlineFailsAtOnce, proxyHidesFailure,
}

// countSucceeded shows that the operator has seen that many replicas of a role end well, whatever it made of that.
func countSucceeded(role string, n int) Matcher {
	return To(fmt.Sprintf("count at least %d of %s as succeeded", n, role), func(s Snapshot) bool {
		return s.Status.Replicas[role].Succeeded >= n
	})
}

func countFailed(role string, n int) Matcher {
	return To(fmt.Sprintf("count %d of %s as failed", n, role), func(s Snapshot) bool { return s.Status.Replicas[role].Failed == n })
}

var chiefExitNotSuccess = spec{id: "chief-exit-not-success", body: func(s *Scenario) {
	for _, role := range []string{"Chief", "Master"} {
		name := strings.ToLower(role)
		job := s.Start(TFJob().Named("with-"+name).Role(role, 1).PS(1).Workers(1))

		job.Replica(name + "-0").Exit(0)

		job.Eventually(BeSucceeded(), Not(BeRunning()))
	}
}}

var worker0ExitNotSuccess = spec{id: "worker0-exit-not-success", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(3))

	job.Replica("worker-1").Exit(0)
	job.Given(countSucceeded("Worker", 1))
	job.Consistently(BeUnfinished())

	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var allWorkersPolicy = spec{id: "all-workers-policy", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(3).AllWorkers().Clean("Running"))

	job.Replica("worker-2").Exit(0)
	job.Replica("worker-0").Exit(0)
	job.Given(countSucceeded("Worker", 2))
	job.Consistently(BeUnfinished(), HaveRunning("worker-1"))

	job.Replica("worker-1").Exit(0)
	job.Eventually(BeSucceeded())
}}

var stragglersKilledAtFirstFinish = spec{id: "stragglers-killed-at-first-finish", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().Workers(2).AllWorkers().Clean("Running"))

	job.Replica("worker-0").Exit(0)
	job.Replica("chief-0").Exit(0)
	job.Given(countSucceeded("Chief", 1))
	job.Consistently(BeUnfinished(), HaveRunning("worker-1"))

	job.Replica("worker-1").Exit(0)
	job.Eventually(BeSucceeded())
}}

var stragglerWaitIsBounded = spec{id: "straggler-wait-is-bounded", body: func(s *Scenario) {
	const grace = 2 * time.Second
	job := s.Start(TFJob().Chief().Workers(1).AllWorkers().Clean("Running").Annotate("tfjoblab.io/straggler-grace", grace.String()))

	job.Replica("chief-0").Exit(0)

	job.EventuallyAfter(grace, BeSucceeded(), HaveNoProcesses())
}}

var psAndEvaluatorNeverDecide = spec{id: "ps-and-evaluator-never-decide", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(1).Evaluators(1))

	job.Replica("ps-0").Exit(0)
	job.Replica("evaluator-0").Exit(0)
	job.Given(countSucceeded("PS", 1), countSucceeded("Evaluator", 1))
	job.Consistently(BeUnfinished())

	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var decidingReplicaFailsJob = spec{id: "deciding-replica-fails-job", body: func(s *Scenario) {
	for replica, manifest := range inOrder(map[string]Manifest{
		"chief-0":  TFJob().Named("with-chief").Chief().Workers(1),
		"worker-1": TFJob().Named("without-chief").Workers(2),
	}) {
		job := s.Start(manifest)

		job.Replica(replica).Exit(1)

		job.Eventually(BeFailed(), Not(BeRunning()), NeverHaveBeen(history.Succeeded))
	}

	// Its pod fails, though the container tensorflow has no exit code.
	s.Submit(failingInit(loneWorker("Never"))).Eventually(BeFailed(), NeverHaveBeen(history.Succeeded))

	// The kubelet ends this one, so as after an eviction it could be tried again, but for the limit.
	const deadline = time.Second
	timed := s.Submit(loneWorker("Never").Named("timed").BackoffLimit(0).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.ActiveDeadlineSeconds = new(int64(deadline.Seconds()))
	}))
	timed.EventuallyAfter(deadline, BeFailed(), NeverHaveBeen(history.Succeeded))
}}

var psFailureIgnored = spec{id: "ps-failure-ignored", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(1))

	job.Replica("ps-0").Exit(1)

	job.Eventually(BeFailed(), countFailed("PS", 1))
}}

var chiefOnlyJobCrashesOperator = spec{id: "chief-only-job-crashes-operator", body: func(s *Scenario) {
	s.Use(Disruptive())
	job := s.Submit(TFJob().Chief())
	job.Eventually(HaveRunning("chief-0"))

	job.Replica("chief-0").Exit(0)

	job.Eventually(BeSucceeded())
	serveAnotherJob(s)
}}

var evaluatorKilledBeforeFinalEval = spec{id: "evaluator-killed-before-final-eval", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().Evaluators(1).Clean("Running"))

	job.Replica("chief-0").Exit(0)
	job.Given(countSucceeded("Chief", 1))
	job.Consistently(HaveRunning("evaluator-0"), HaveProcess("evaluator-0"))

	job.Replica("evaluator-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var evaluatorWaitIsBounded = spec{id: "evaluator-wait-is-bounded", body: func(s *Scenario) {
	const grace = 2 * time.Second
	job := s.Start(TFJob().Chief().Evaluators(1).Clean("Running").Annotate("tfjoblab.io/evaluator-grace", grace.String()))

	job.Replica("chief-0").Exit(0)

	job.EventuallyAfter(grace, BeSucceeded(), HaveNoProcesses())
}}

var successBeforePodFinishes = spec{id: "success-before-pod-finishes", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1).Sidecar("Worker", "uploader").Clean("All"))

	job.Replica("worker-0").Exit(0)
	awaitWitness(s)
	job.Consistently(BeUnfinished(), HaveRunning("worker-0"))

	job.Replica("worker-0").Container("uploader").Exit(0)
	job.Eventually(BeSucceeded())
}}

var sidecarBlocksCompletion = spec{id: "sidecar-blocks-completion", body: func(s *Scenario) {
	const grace = 2 * time.Second
	manifest := TFJob().Workers(1).Sidecar("Worker", "proxy").Clean("Running").Annotate("tfjoblab.io/sidecar-grace", grace.String())
	succeeding, failing := s.Start(manifest.Named("succeeds")), s.Start(manifest.Named("fails"))

	succeeding.Replica("worker-0").Exit(0)
	failing.Replica("worker-0").Exit(1)

	succeeding.EventuallyAfter(grace, BeSucceeded(), HaveNoProcesses())
	failing.EventuallyAfter(grace, BeFailed(), HaveNoProcesses())

	// The sidecar of a mesh is in no template, and needs no annotation.
	if s.Has(site.ProxyFaults) {
		s.InjectSidecars("meshed")
		meshed := s.Start(TFJob().Named("meshed").Workers(1).Clean("Running"))
		meshed.Replica("worker-0").Exit(0)
		meshed.Eventually(BeSucceeded(), HaveNoProcesses())
	}
}}

// An operator may first give the proxy time to end.
var proxyHidesFailure = spec{id: "proxy-hides-failure", long: true, body: func(s *Scenario) {
	var jobs []*Job
	for _, policy := range tfjob.CleanPolicies {
		jobs = append(jobs, s.Start(TFJob().Named(strings.ToLower(policy)).Workers(1).Sidecar("Worker", "istio-proxy").Clean(policy)))
	}

	for _, job := range jobs {
		job.Replica("worker-0").Exit(1)
	}

	for _, job := range jobs {
		job.EventuallyAfter(s.LongWait()-s.Timeouts.Act, BeFailed())
	}
}}

var finishedWorkerRerunAfterGC = spec{id: "finished-worker-rerun-after-gc", body: func(s *Scenario) {
	s.Use(NoProcesses())
	led := s.Start(TFJob().Named("led").Chief().Workers(4).Evaluators(1).Restart(EveryRole, "OnFailure"))
	equals := s.Start(TFJob().Named("equals").Workers(2).AllWorkers())
	for _, replica := range []string{"worker-1", "worker-3", "evaluator-0"} {
		led.Replica(replica).Exit(0)
	}
	equals.Replica("worker-0").Exit(0)
	counted := And(countSucceeded("Worker", 2), countSucceeded("Evaluator", 1))
	ranOnce := And(HaveIncarnations("worker-1", 1), HaveIncarnations("worker-3", 1), HaveIncarnations("evaluator-0", 1))
	led.Given(counted)
	equals.Given(countSucceeded("Worker", 1))

	led.Replica("worker-1").ForceDelete()
	led.Replica("evaluator-0").ForceDelete()
	equals.Replica("worker-0").ForceDelete()
	awaitWitness(s)
	led.Consistently(ranOnce, counted, BeUnfinished())

	if s.Has(site.Restarts) {
		// With unfinished workers gone too, on either side of a finished one, no count can tell which to run again.
		deleteUnwatched(s, led.Replica("worker-0"), led.Replica("worker-2"), led.Replica("worker-3"))
		led.EventuallyAfter(backOff(2), Or(And(HaveReplaced("worker-0"), HaveReplaced("worker-2")), BeFailed(), Not(ranOnce)))
		led.Consistently(ranOnce, counted)
	}

	equals.Expect(HaveIncarnations("worker-0", 1), BeUnfinished())
	equals.Replica("worker-1").Exit(0)
	equals.Eventually(BeSucceeded(), HaveIncarnations("worker-0", 1))
}}

const protectResults = "tfjoblab.io/protect-results"

var resultLostBeforeObserved = spec{id: "result-lost-before-observed", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1).Annotate(protectResults, "true"))
	outcome := And(BeSucceeded(), HaveNoPods(), HaveIncarnations("worker-0", 1))

	unwatched(s, func() {
		job.Replica("worker-0").Exit(0)
		// An older kubelet leaves no proof that the exit came before the deletion, and in doubt a replica may run again.
		if job.Replica("worker-0").Pod().Status.ObservedGeneration != 1 {
			outcome = Or(outcome, HaveReplaced("worker-0"))
		}
		job.Replica("worker-0").ForceDelete()
	})

	job.Eventually(outcome)
}}

var protectedResultsStrandNoPod = spec{id: "protected-results-strand-no-pod", body: func(s *Scenario) {
	protecting := TFJob().Workers(1).Annotate(protectResults, "true")
	plain := s.Start(TFJob().Named("plain").Workers(1))
	protected, swept := s.Start(protecting.Named("protected")), s.Start(protecting.Named("swept"))

	unwatched(s, func() {
		// The deletion of a namespace may reach a pod before its job, and the job's then brings no news of that pod.
		swept.Replica("worker-0").Delete()
		swept.Given(HaveTerminating("worker-0"), HaveNoProcesses())
		for _, job := range []*Job{plain, protected, swept} {
			job.Delete(metav1.DeletePropagationBackground)
		}
		plain.Eventually(HaveNoPods())
	})

	protected.Eventually(BeGone(), HaveNoPods())
	swept.Eventually(BeGone(), HaveNoPods())
}}

var deadlineNeverFires = spec{id: "deadline-never-fires", body: func(s *Scenario) {
	job, due := leaveToTimer(s, startTime, func(deadline time.Duration) *Job {
		job := s.Submit(TFJob().GenerateName("train-").Workers(1).Deadline(deadline))
		job.Given(Or(BeRunning(), BeFailed()))
		return job
	})

	job.EventuallyAfter(time.Until(due).Round(time.Second), BeFailed())

	job.Expect(notBefore(due, "fail", func(o history.Object) bool { return o.Job.Status.Finished() }))
}}

// expectDeadlineToCoverTheWait submits a job into a scenario in which it cannot start.
func expectDeadlineToCoverTheWait(s *Scenario) {
	const deadline = 2 * time.Second
	job := s.Submit(TFJob().Workers(1).Deadline(deadline))

	job.EventuallyAfter(deadline, bePast("a startTime", startTime, deadline))
	job.Touch() // The timer is for deadline-never-fires to ask for.

	job.Eventually(BeFailed())
}

var deadlineIgnoredWhilePending = spec{id: "deadline-ignored-while-pending", body: func(s *Scenario) {
	s.HoldPods()
	expectDeadlineToCoverTheWait(s)
}}

var finishedJobFailsOnDeadline = spec{id: "finished-job-fails-on-deadline", body: func(s *Scenario) {
	job := aheadOfDeadline(s, func() *Job { return endEach(s, withDeadline(s, TFJob().Workers(1)), bySuccess)[0] })

	passDeadline(s, job)
	awaitWitness(s)

	job.Consistently(BeSucceeded(), NeverHaveBeen(history.Failed))
}}

var verdictWithoutCause = spec{id: "verdict-without-cause", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().PS(1).Workers(1))
	job.Replica("worker-0").Touch()
	job.Replica("ps-0").DeleteService()
	awaitWitness(s)
	job.Consistently(BeUnfinished())
}}

var failureEndsOnlySomeJobs = func() spec {
	job := builder.New().Chief().Workers(2).Evaluators(1)
	return provoke("failure-ends-only-some-jobs",
		generate.Row(job, "first-worker", generate.Exit("worker-0", 1)),
		generate.Row(job, "second-worker", generate.Exit("worker-1", 1)),
		generate.Row(job, "evaluator", generate.Exit("evaluator-0", 1)))
}()

var hugeDeadlineFailsAtOnce = provoke("huge-deadline-fails-at-once",
	generate.Row(builder.New().Workers(2).RunPolicy(int64(math.MaxInt64), "activeDeadlineSeconds"), "train", generate.Exit("worker-1", 0)))
