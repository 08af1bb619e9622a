package specs

import (
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/emulator"
)

var disruptionSpecs = []spec{
	stoppedPodTakenAsSuccess, stoppedPodFailsJob, stoppedPodSpendsBackoffLimit, preemptedPodDecidesJob, nodeClockDecidesResult,
	nodeShutdownTakenAsSuccess, nodeShutdownStrandsReplica, pressureEvictionTakenAsSuccess, pressureEvictionIsAFailure,
	rejectedPodFailsJob, recordedResultRevoked, resultBesideSidecarLost, protectedStopTakenAsResult, finalizerFailsStoppedPod,
	runningWhileReplacementsWait, unreadyPodTakenForLost, lostNodeGraceCutShort,
}

// sigterm is the exit code of a process that does not handle the signal.
const sigterm = 143

// stopping is one way to take the pod of a replica away.
type stopping struct {
	job     *Job
	replica string
	code    int
	how     func(Replica)
}

func by(how emulator.Disruption) func(Replica) { return func(r Replica) { r.Disrupt(how) } }

// expectToRunAgain holds each pod with a finalizer, so that no operator can pass by missing its last state.
func expectToRunAgain(s *Scenario, stops ...stopping) {
	var jobs []*Job
	var releases []func()
	for _, stop := range stops {
		replica := stop.job.Replica(stop.replica)
		replica.ExitsOnSIGTERM(stop.code)
		jobs, releases = append(jobs, stop.job), append(releases, replica.Pin())
		stop.how(replica)
	}
	for _, stop := range stops {
		stop.job.Replica(stop.replica).AwaitConfirmation()
	}
	awaitWitness(s)
	for i, job := range jobs {
		job.Expect(BeUnfinished())
		releases[i]()
	}
	for _, stop := range stops {
		stop.job.EventuallyUnfinishedAfter(backOff(len(stops)), HaveReplaced(stop.replica), BeRunning())
	}
}

func startUnder(s *Scenario, policy string) *Job {
	return s.Start(loneWorker(policy).Named(strings.ToLower(policy)))
}

var stoppedPodTakenAsSuccess = spec{id: "stopped-pod-taken-as-success", body: func(s *Scenario) {
	s.ConfirmLate()
	led := s.Start(TFJob().Chief().Workers(1).Restart(EveryRole, "OnFailure"))

	expectToRunAgain(s, stopping{led, "chief-0", 0, Replica.Drain}, stopping{startUnder(s, "Never"), "worker-0", 0, Replica.Delete})

	led.Replica("chief-0").Exit(0)
	led.Eventually(BeSucceeded(), HaveIncarnations("worker-0", 1))
}}

var stoppedPodFailsJob = spec{id: "stopped-pod-fails-job", body: func(s *Scenario) {
	s.ConfirmLate()

	expectToRunAgain(s,
		stopping{startUnder(s, "Never"), "worker-0", sigterm, Replica.Drain},
		stopping{startUnder(s, "ExitCode"), "worker-0", 1, Replica.Delete})
}}

var stoppedPodSpendsBackoffLimit = spec{id: "stopped-pod-spends-backoff-limit", body: func(s *Scenario) {
	s.ConfirmLate()
	job := s.Start(TFJob().PS(1).Workers(2).Restart("PS", "Always").Restart("Worker", "ExitCode").BackoffLimit(1))

	expectToRunAgain(s,
		stopping{job, "ps-0", sigterm, Replica.Drain},
		stopping{job, "worker-0", sigterm, Replica.Drain},
		stopping{job, "worker-1", sigterm, Replica.Delete})

	// With no peer whose stop could excuse the exit.
	lone := s.Start(loneWorker("ExitCode").Named("lone").BackoffLimit(0))
	expectToRunAgain(s, stopping{lone, "worker-0", sigterm, Replica.Drain})
}}

var preemptedPodDecidesJob = spec{id: "preempted-pod-decides-job", body: func(s *Scenario) {
	s.ConfirmLate()

	expectToRunAgain(s,
		stopping{startUnder(s, "OnFailure"), "worker-0", 0, by(emulator.Preemption)},
		stopping{startUnder(s, "ExitCode"), "worker-0", 1, by(emulator.TaintEviction)},
		stopping{startUnder(s, "Never"), "worker-0", 0, by(emulator.NodeDeletion)})
}}

var nodeClockDecidesResult = spec{id: "node-clock-decides-result", body: func(s *Scenario) {
	s.SkewNodeClock(-time.Minute)
	expectToRunAgain(s, stopping{startUnder(s, "Never"), "worker-0", 0, Replica.Delete})

	s.SkewNodeClock(time.Hour)
	job := s.Start(TFJob().Workers(1).Deadline(30 * time.Minute))
	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

// endByNode has the kubelet stop a replica's pod, which nobody deletes.
func endByNode(job *Job, name string, code int, how emulator.Disruption) {
	replica := job.Replica(name)
	replica.ExitsOnSIGTERM(code)
	pod := replica.Pod()
	replica.Disrupt(how)
	replica.AwaitLastPhase(pod)
}

var nodeShutdownTakenAsSuccess = spec{id: "node-shutdown-taken-as-success", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().Workers(1).Restart(EveryRole, "OnFailure"))

	endByNode(job, "chief-0", 0, emulator.NodeShutdown)

	job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("chief-0"), HaveIncarnations("worker-0", 1))
}}

var nodeShutdownStrandsReplica = spec{id: "node-shutdown-strands-replica", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(1).Restart("PS", "Always").BackoffLimit(1))

	endByNode(job, "ps-0", 0, emulator.NodeShutdown)
	job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("ps-0"))

	// In a job of its own, since the server's stop could excuse the exit.
	lone := s.Start(loneWorker("Never").Named("lone").BackoffLimit(1))
	endByNode(lone, "worker-0", sigterm, emulator.NodeShutdown)
	lone.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"), BeRunning())
}}

var pressureEvictionTakenAsSuccess = spec{id: "pressure-eviction-taken-as-success", body: func(s *Scenario) {
	job := startUnder(s, "OnFailure")

	endByNode(job, "worker-0", 0, emulator.NodePressure)

	job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"))
}}

var pressureEvictionIsAFailure = spec{id: "pressure-eviction-is-a-failure", body: func(s *Scenario) {
	// The annotation marks the job as one that relies on our reading. The contract allows another.
	never := s.Start(loneWorker("Never").Named("never").Annotate("tfjoblab.io/restart-scope", "Replica"))
	limited := s.Start(loneWorker("ExitCode").BackoffLimit(1))

	endByNode(never, "worker-0", 0, emulator.NodePressure)
	endByNode(limited, "worker-0", 1, emulator.StorageLimit)

	never.Eventually(Or(Not(BeUnfinished()), haveHadPods("worker-0", ">", 1)))
	never.Expect(BeFailed())
	limited.EventuallyUnfinished(HaveReplaced("worker-0"))
	endByNode(limited, "worker-0", 0, emulator.NodePressure)
	limited.Eventually(BeFailed())

	// The restart that a kubelet books for a lost exit must not count as a second failure.
	early := s.Start(loneWorker("ExitCode").BackoffLimit(1).Named("early"))
	s.FailEarly()
	early.Replica("worker-0").Evict()
	early.EventuallyUnfinished(HaveReplaced("worker-0"))
}}

var rejectedPodFailsJob = spec{id: "rejected-pod-fails-job", body: func(s *Scenario) {
	once := loneWorker("Never").BackoffLimit(0)
	for _, manifest := range []Manifest{once, requesting(once).Named("out-of-cpu")} {
		s.RejectPods(1)

		job := s.Submit(manifest)

		job.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"))
	}
}}

var recordedResultRevoked = spec{id: "recorded-result-revoked", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().Workers(1))
	worker := job.Replica("worker-0")
	unpin := worker.Pin()
	worker.Exit(0)
	job.Given(countSucceeded("Worker", 1))

	worker.Drain()
	awaitWitness(s)
	job.Expect(countSucceeded("Worker", 1))
	unpin()
	awaitWitness(s)

	job.Consistently(HaveIncarnations("worker-0", 1), countSucceeded("Worker", 1), BeUnfinished())
}}

var resultBesideSidecarLost = spec{id: "result-beside-sidecar-lost", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1).Sidecar("Worker", "uploader"))
	job.Replica("worker-0").Exit(0)
	awaitWitness(s)
	s.Settle()

	unwatched(s, job.Replica("worker-0").ForceDelete)

	job.Eventually(Or(BeSucceeded(), haveHadPods("worker-0", ">", 1)))
	job.Expect(BeSucceeded(), HaveIncarnations("worker-0", 1))
}}

var protectedStopTakenAsResult = spec{id: "protected-stop-taken-as-result", body: func(s *Scenario) {
	s.ConfirmLate()
	job := s.Start(TFJob().Workers(1).Annotate(protectResults, "true"))
	worker := job.Replica("worker-0")
	worker.ExitsOnSIGTERM(0)
	unpin := worker.Pin()

	unwatched(s, func() {
		worker.Delete()
		worker.AwaitConfirmation()
		unpin()
	})

	job.EventuallyUnfinished(HaveReplaced("worker-0"))
}}

var finalizerFailsStoppedPod = spec{id: "finalizer-fails-stopped-pod", body: func(s *Scenario) {
	job := s.Start(loneWorker("OnFailure").Annotate("tfjoblab.io/terminating-grace", "0s"))
	unpin := job.Replica("worker-0").Pin()

	job.Replica("worker-0").Drain()

	job.EventuallyUnfinished(haveConditionSaying(HoldFinalizer))
	unpin()
	job.EventuallyUnfinished(HaveReplaced("worker-0"), Not(haveConditionSaying(HoldFinalizer)))
}}

var runningWhileReplacementsWait = spec{id: "running-while-replacements-wait", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2).Restart(EveryRole, "OnFailure"))
	release := s.HoldPods()

	deleteUnwatched(s, job.Replica("worker-0"), job.Replica("worker-1"))
	job.GivenPerAfter("graceful-pod-delete-fails-job", backOff(2), HaveIncarnations("worker-0", 2), HaveIncarnations("worker-1", 2))

	job.EventuallyUnfinished(Not(BeRunning()))
	release()
	job.EventuallyUnfinished(BeRunning(), HaveCounts("Worker", history.Counts{Active: 2}))
}}

// deleteUnwatched removes pods while the operator is down. Even a forced deletion shows a terminating pod for a moment,
// and whether an operator that takes it for a failure looks just then is chance.
func deleteUnwatched(s *Scenario, replicas ...Replica) {
	unwatched(s, func() {
		for _, replica := range replicas {
			replica.ForceDelete()
		}
	})
}

const lostNodeGrace = "tfjoblab.io/lost-node-grace"

func keepItsFirstPod(replica string) Matcher {
	return And(BeUnfinished(), Not(HaveTerminating(replica)), HavePods(replica), HaveIncarnations(replica, 1))
}

var unreadyPodTakenForLost = spec{id: "unready-pod-taken-for-lost", body: func(s *Scenario) {
	job := s.Start(loneWorker("OnFailure").Annotate(lostNodeGrace, "0s"))

	job.Replica("worker-0").LeaveUnready()

	awaitWitness(s)
	job.Consistently(keepItsFirstPod("worker-0"))
}}

var lostNodeGraceCutShort = spec{id: "lost-node-grace-cut-short", body: func(s *Scenario) {
	s.HastenTaints(300 * time.Millisecond)
	patient := s.Start(loneWorker("OnFailure").Annotate(lostNodeGrace, "240h"))
	usual := s.Start(loneWorker("OnFailure").Named("usual"))

	patient.Replica("worker-0").LoseNode()
	usual.Replica("worker-0").LoseNode()

	usual.Given(Not(keepItsFirstPod("worker-0")))
	patient.Consistently(keepItsFirstPod("worker-0"))
}}
