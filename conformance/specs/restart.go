package specs

import (
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var restartSpecs = []spec{
	restartPolicyReachesPods, neverMeansNoRetry, retryShowsAsRestarting, exitcodeRetryFailsJob, exitcodeRangeMismatch,
	permanentExitStuckRestarting, exitcodeIgnoresBackoffLimit, evictedWithoutExitCodeRetried, inPlaceRestartsReachBackoffLimit,
	initCrashloopEscapesBackoff, evictedOnfailurePodFailsJob, restartingMasksPermanentFailure, terminatingPodCountedActive,
	gracefulPodDeleteFailsJob, failedCreateStallsRetry, deletedPodNotReplacedPromptly, defaultRestartPolicy,
	exitCodeOfAnotherContainer, podDeletedWithoutCause,
}

// loneWorker keeps a spec clear of exitcode-retry-fails-job, which takes a second replica that runs on.
func loneWorker(policy string) Manifest { return TFJob().Workers(1).Restart(EveryRole, policy) }

// stopsWithin sets how long a deleted pod's process may outlast SIGTERM.
func stopsWithin(job Manifest, seconds int64) Manifest {
	return job.Template(EveryRole, func(t *corev1.PodTemplateSpec) { t.Spec.TerminationGracePeriodSeconds = &seconds })
}

// unhurried leaves it to the spec to end a lingering process, however slow the run.
func unhurried(job Manifest) Manifest { return stopsWithin(job, 3600) }

func exiting(name string, code int) corev1.Container {
	return builder.Container(name, faketf.Script{Strategy: faketf.Idle, Faults: []faketf.Fault{{Action: faketf.Exit, Code: code}}})
}

// failingInit has the second init container fail.
func failingInit(job Manifest) Manifest {
	return job.Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = []corev1.Container{exiting("check", 0), exiting("download", 1)}
	})
}

// putAgentFirst adds a container that comes before the main one, both in the template and by name.
func putAgentFirst(t *corev1.PodTemplateSpec) {
	t.Spec.Containers = slices.Insert(t.Spec.Containers, 0, builder.Container("agent", faketf.Script{Strategy: faketf.Idle}))
}

func haveHadPods(replica string, comparator string, n int) Matcher {
	incarnations := func(s Snapshot) int { return s.Incarnations(replica) }
	return Have(fmt.Sprintf("had %s %d pods for %s", comparator, n, replica), incarnations, BeNumerically(comparator, n))
}

var restartPolicyReachesPods = childrenSpec("restart-policy-reaches-pods", TFJob().Chief().PS(1).Workers(1).Evaluators(1).
	Restart("PS", "Always").Restart("Worker", "OnFailure").Restart("Evaluator", "ExitCode").
	Template("Chief", func(t *corev1.PodTemplateSpec) { t.Spec.RestartPolicy = corev1.RestartPolicyAlways }))

var neverMeansNoRetry = spec{id: "never-means-no-retry", body: func(s *Scenario) {
	job := s.Start(loneWorker("Never"))

	job.Replica("worker-0").OOMKill()

	job.Eventually(Or(BeFailed(), haveHadPods("worker-0", ">", 1)))
	job.Consistently(BeFailed(), HaveIncarnations("worker-0", 1), HavePods("worker-0"))
}}

var retryShowsAsRestarting = spec{id: "retry-shows-as-restarting", body: func(s *Scenario) {
	job := s.Start(loneWorker("ExitCode"))
	release := s.HoldPods()
	s.Settle()

	job.Replica("worker-0").Exit(137)
	job.EventuallyUnfinished(Be(history.Restarting), Not(BeRunning()))

	release()
	job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"), BeRunning(), Not(Be(history.Restarting)))
}}

var exitcodeRetryFailsJob = spec{id: "exitcode-retry-fails-job", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().Workers(1).Evaluators(1).Restart(EveryRole, "ExitCode"))

	for i, replica := range []string{"worker-0", "evaluator-0"} {
		job.Replica(replica).OOMKill()
		job.EventuallyUnfinishedAfter(backOff(i+1), HaveReplaced(replica), BeRunning())
	}

	job.Expect(HaveIncarnations("chief-0", 1))
}}

var exitcodeRangeMismatch = spec{id: "exitcode-range-mismatch", body: func(s *Scenario) {
	s.Use(NoProcesses())
	exit := func(codes ...int) (jobs []*Job) {
		for _, code := range codes {
			job := s.Start(loneWorker("ExitCode").Named(fmt.Sprintf("exits-%d", code)))
			job.Replica("worker-0").Exit(code)
			jobs = append(jobs, job)
		}
		return jobs
	}
	// Kubeflow's guide calls 139 permanent and 255 undefined, and its API promises to retry both.
	permanent, retryable, disputed := exit(1, 2, 126, 127), exit(130, 137, 143), exit(139, 255)

	for _, job := range slices.Concat(permanent, disputed) {
		job.EventuallyAfter(backOff(1), Or(BeFailed(), haveHadPods("worker-0", ">", 1)))
	}
	for _, job := range permanent {
		job.Expect(BeFailed(), HaveIncarnations("worker-0", 1))
	}
	for _, job := range retryable {
		job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"))
	}
}}

var permanentExitStuckRestarting = spec{id: "permanent-exit-stuck-restarting", body: func(s *Scenario) {
	job := s.Start(loneWorker("ExitCode"))
	release := s.HoldPods()
	s.Settle()
	job.Replica("worker-0").Exit(137)
	job.GivenPerAfter("", backOff(1), HaveIncarnations("worker-0", 2))
	job.GivenPer("retry-shows-as-restarting", Be(history.Restarting))

	// The operator must not see the replacement run, which would clear Restarting.
	unwatched(s, func() {
		release()
		job.Replica("worker-0").Exit(1)
	})

	job.Eventually(BeFailed())
}}

// slack is how many pods a replica may have beyond its backoffLimit.
// Operators differ by one on what a limit counts, and a stale cache may cost one more.
const slack = 2

var exitcodeIgnoresBackoffLimit = spec{id: "exitcode-ignores-backoff-limit", body: func(s *Scenario) {
	const limit = 2
	job := s.Start(loneWorker("ExitCode").BackoffLimit(limit))

	// Each pod dies only once the job is Running. An operator that counts its own failed passes
	// towards the limit could otherwise reach it by chance, on a run of write conflicts.
	for pods := 1; pods <= limit+slack && job.Check(BeFailed()) != nil; pods++ {
		job.Replica("worker-0").OOMKill()
		job.EventuallyAfter(backOff(pods), Or(BeFailed(), And(haveHadPods("worker-0", ">", pods), HaveRunning("worker-0"), BeRunning())))
		// A count that is kept only in memory never reaches the limit.
		if s.Has(site.Restarts) && job.Check(BeUnfinished()) == nil {
			restartOperator(s)
		}
	}

	job.Expect(haveHadPods("worker-0", "<=", limit+slack), BeFailed(), haveHadPods("worker-0", ">=", limit))
}}

var evictedWithoutExitCodeRetried = spec{id: "evicted-without-exit-code-retried", body: func(s *Scenario) {
	// As after an eviction at admission, the pod fails and its main container never ran.
	const limit = 2
	job := s.Submit(failingInit(loneWorker("ExitCode")).BackoffLimit(limit))

	for n := range limit + slack + 1 {
		job.EventuallyAfter(backOff(max(n, 1)), Or(BeFailed(), haveHadPods("worker-0", ">", n)))
	}
	job.Expect(haveHadPods("worker-0", "<=", limit+slack), BeFailed())
}}

const crashLimit = 2

// crashLoop waits after its first restart, and stays up for good after the first that is past crashLimit.
// Operators differ on whether the restart that reaches the limit is one too many.
var crashLoop = faketf.Script{Strategy: faketf.Idle, Faults: []faketf.Fault{
	{Attempt: ptr.To(1), Action: faketf.Gate, Gate: "again"},
	{Attempt: ptr.To(crashLimit + 1), Action: faketf.Gate, Gate: "spent"},
	{Action: faketf.Exit, Code: 1},
}}

func expectLimitToHold(s *Scenario, job *Job, replica, container string) {
	looping := job.Replica(replica).Container(container)
	job.EventuallyUnfinishedAfter(backOff(1), looping.AtGate("again"), haveRestartedInPlace(replica))
	awaitWitness(s)
	job.Consistently(BeUnfinished(), HaveIncarnations(replica, 1))

	looping.Open("again")
	// The kubelet has a back-off of its own.
	job.EventuallyAfter(backOff(1)+backOff(2), Or(BeFailed(), looping.AtGate("spent")))
	job.Eventually(BeFailed())
}

var inPlaceRestartsReachBackoffLimit = spec{id: "in-place-restarts-reach-backoff-limit", body: func(s *Scenario) {
	s.ForgetLastStates()
	job := s.Submit(loneWorker("OnFailure").BackoffLimit(crashLimit).Trains(crashLoop).Template(EveryRole, putAgentFirst))

	expectLimitToHold(s, job, "worker-0", MainContainer)
}}

// loopingInit gives a role two init containers, of which "download" has that index and crashes in a loop.
func loopingInit(job Manifest, role string, index int) Manifest {
	return job.BackoffLimit(crashLimit).Trains(faketf.Script{Strategy: faketf.Idle}).Template(role, func(t *corev1.PodTemplateSpec) {
		// It counts its attempts on the volume.
		script, mounts := crashLoop, t.Spec.Containers[0].VolumeMounts
		script.ModelDir = mounts[0].MountPath
		download := builder.Container("download", script)
		download.VolumeMounts = mounts
		t.Spec.InitContainers = slices.Insert([]corev1.Container{exiting("check", 0)}, index, download)
	})
}

var initCrashloopEscapesBackoff = spec{id: "init-crashloop-escapes-backoff", body: func(s *Scenario) {
	inWorker := s.Submit(loopingInit(loneWorker("OnFailure").Named("last-of-two"), "Worker", 1))
	inServer := s.Submit(loopingInit(TFJob().Named("first-of-two").PS(1).Workers(1).Restart("PS", "Always"), "PS", 0))

	expectLimitToHold(s, inWorker, "worker-0", "download")
	expectLimitToHold(s, inServer, "ps-0", "download")
}}

var evictedOnfailurePodFailsJob = spec{id: "evicted-onfailure-pod-fails-job", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().PS(1).Workers(1).Restart("PS", "Always").Restart("Worker", "OnFailure"))

	for i, replica := range []string{"worker-0", "ps-0"} {
		job.Replica(replica).Evict()
		job.EventuallyUnfinishedAfter(backOff(i+1), HaveReplaced(replica), BeRunning())
		s.FailEarly() // the kubelet's other way, for the second pod
	}

	job.Expect(HaveIncarnations("chief-0", 1))
}}

var restartingMasksPermanentFailure = spec{id: "restarting-masks-permanent-failure", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(1).Restart("Worker", "ExitCode"))
	s.HoldPods("worker-0")
	s.Settle()
	job.Replica("worker-0").Exit(137)
	job.GivenPerAfter("", backOff(1), HaveIncarnations("worker-0", 2))
	job.GivenPer("retry-shows-as-restarting", Be(history.Restarting))

	job.Replica("ps-0").Exit(1)

	job.Eventually(BeFailed())
}}

var terminatingPodCountedActive = spec{id: "terminating-pod-counted-active", body: func(s *Scenario) {
	job := s.Start(unhurried(TFJob().Chief().Workers(1).Restart(EveryRole, "OnFailure")))
	job.Given(HaveActive(2))
	job.Replica("worker-0").Linger()

	job.Replica("worker-0").Delete()

	active := func(s Snapshot) int { return s.Status.Replicas["Worker"].Active }
	job.Eventually(Have("no active worker", active, BeZero()))
}}

// stopSlowly arranges for a replica's pod to pass through its last two states at the spec's pace.
// Once the pod has been deleted, outlive shows each to the operator, and the job must not end.
func stopSlowly(job *Job, replica string) (outlive func()) {
	stop, unpin := job.Replica(replica).Linger(), job.Replica(replica).Pin()
	return func() {
		job.Consistently(BeUnfinished())
		stop()
		job.Consistently(BeUnfinished())
		unpin()
	}
}

var gracefulPodDeleteFailsJob = spec{id: "graceful-pod-delete-fails-job", body: func(s *Scenario) {
	job := s.Start(unhurried(TFJob().Chief().Workers(1).Restart(EveryRole, "OnFailure")))
	outlive := stopSlowly(job, "worker-0")

	job.Replica("worker-0").Delete()
	outlive()

	job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"), HaveActive(2), HaveIncarnations("chief-0", 1))
}}

var failedCreateStallsRetry = spec{id: "failed-create-stalls-retry", body: func(s *Scenario) {
	writes := Calls{Verb: Write, Resource: "pods"}
	refusal := s.Refuse(writes, overQuota("pods", "train-worker-0"), UntilLifted)
	job := s.Submit(loneWorker("Never"))
	refusal.Await()
	// By the end of this, the operator's own writes have stopped waking it, and only a retry can.
	job.Consistently(BeUnfinished())

	refusal.Lift()

	job.EventuallyUnfinishedAfter(s.RetryDelay(writes), HaveRunningPods(1))
}}

var deletedPodNotReplacedPromptly = spec{id: "deleted-pod-not-replaced-promptly", body: func(s *Scenario) {
	job := s.Start(loneWorker("ExitCode"))
	worker := job.Replica("worker-0")

	// Only a Pending pod is deleted, as a Running one would bring in graceful-pod-delete-fails-job.
	release := s.HoldPods()
	worker.Exit(137)
	job.EventuallyUnfinishedAfter(backOff(1), HaveIncarnations("worker-0", 2))
	worker.ForceDelete()
	job.EventuallyUnfinishedAfter(backOff(2), HaveIncarnations("worker-0", 3))
	release()
	worker.Exit(137)

	job.EventuallyUnfinishedAfter(backOff(3), HaveIncarnations("worker-0", 4), HaveRunning("worker-0"))
}}

var defaultRestartPolicy = childrenSpec("default-restart-policy",
	TFJob().Workers(1).Without("spec", "tfReplicaSpecs", "Worker", "restartPolicy"))

// The other containers come first and last, both in the template and by name, and end the other way.
var exitCodeOfAnotherContainer = spec{id: "exit-code-of-another-container", body: func(s *Scenario) {
	end := func(name string, other, main int) *Job {
		job := s.Start(loneWorker("ExitCode").Named(name).Template(EveryRole, putAgentFirst).Sidecar(EveryRole, "uploader"))
		job.Replica("worker-0").Container("agent").Exit(other)
		job.Replica("worker-0").Container("uploader").Exit(other)
		job.Replica("worker-0").Exit(main)
		return job
	}
	retried, failed := end("retried", 0, 137), end("failed", 137, 1)

	retried.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"))
	failed.Eventually(BeFailed(), HaveIncarnations("worker-0", 1))
}}

var podDeletedWithoutCause = provoke("pod-deleted-without-cause",
	generate.Row(builder.New().PS(1).Workers(3).Under(tfjob.ExitCode).Clean("All"), "train",
		generate.Exit("worker-1", 137), generate.Exit("worker-2", 0)))
