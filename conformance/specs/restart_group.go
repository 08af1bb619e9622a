package specs

import (
	"cmp"
	"context"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var restartGroupSpecs = []spec{
	loneRestartHangsPeers, groupRestartCountsOnce, groupRestartIsWhole, lostNodePodNeverReplaced, stuckTerminatingBlocksRestart,
	restartsBackOff, groupRestartAwaitsPeers, groupRestartAfterLostNode, unlabelledPodRestartsGroup,
}

// The specs here are the part of the restart area that needs our annotations.

func restartsAsGroup(job Manifest) Manifest {
	return job.Annotate("tfjoblab.io/restart-scope", "Group")
}

// synchronous is MultiWorkerMirroredStrategy, whose worker 0 holds the group halfway at the gate "0".
// Its processes outlast SIGTERM, as the real ones do.
func synchronous() Manifest {
	hold := gateAt("worker", steps/2, "0")
	hold.Index = new(0)
	return stopsWithin(TFJob().AllWorkers().Trains(faketf.Script{Strategy: faketf.MultiWorker, Steps: steps}).Faults(hold), 1)
}

var loneRestartHangsPeers = spec{id: "lone-restart-hangs-peers", body: func(s *Scenario) {
	job := startGroup(s, restartsAsGroup(synchronous()).Restart(EveryRole, "OnFailure"), 3)

	job.Replica("worker-1").OOMKill()

	job.EventuallyUnfinished(HaveReplaced("worker-0"), HaveReplaced("worker-1"), HaveReplaced("worker-2"))
	job.EventuallyUnfinished(haveMembers(job, 3), resumeFrom(job, steps/2))
	finishTraining(job)
}}

var groupRestartCountsOnce = spec{id: "group-restart-counts-once", body: func(s *Scenario) {
	job := startGroup(s, restartsAsGroup(synchronous()).Restart(EveryRole, "ExitCode").BackoffLimit(1), 2)

	// One dies of a retryable cause, and its peer with 1. First the operator finds both dead, and then it watches.
	unwatched(s, func() {
		job.Replica("worker-1").OOMKill()
		job.Given(HaveRunningPods(0))
	})
	job.EventuallyUnfinished(HaveReplaced("worker-0"), HaveReplaced("worker-1"), haveMembers(job, 2))

	job.Replica("worker-1").OOMKill()
	job.Eventually(Or(BeFailed(), haveHadPods("worker-0", ">", 2)))
	job.Expect(BeFailed())
}}

var groupRestartIsWhole = spec{id: "group-restart-is-whole", body: func(s *Scenario) {
	job := s.Start(unhurried(restartsAsGroup(TFJob().Chief().Workers(2).Restart(EveryRole, "OnFailure"))))
	job.Replica("worker-1").Exit(0)
	job.Given(HaveCounts("Worker", history.Counts{Active: 1, Succeeded: 1}))
	release := job.Replica("chief-0").Linger()

	job.Replica("worker-0").Delete()

	// A new worker would meet the old chief, which cannot take it back.
	job.EventuallyUnfinished(HaveTerminating("chief-0"))
	job.Consistently(HaveIncarnations("worker-0", 1), HaveIncarnations("worker-1", 1))
	release()
	job.EventuallyUnfinished(HaveReplaced("chief-0"), HaveReplaced("worker-0"), HaveReplaced("worker-1"))
}}

var lostNodePodNeverReplaced = spec{id: "lost-node-pod-never-replaced", body: func(s *Scenario) {
	patient := s.Start(loneWorker("OnFailure").Named("patient").Annotate(lostNodeGrace, "1h"))
	strict := s.Start(loneWorker("Never").Named("strict").BackoffLimit(0).Annotate(lostNodeGrace, "1s"))

	patient.Replica("worker-0").LoseNode()
	strict.Replica("worker-0").MarkUnknown()

	strict.EventuallyUnfinished(HaveReplaced("worker-0"))
	patient.Consistently(keepItsFirstPod("worker-0"))
	patient.Set("1s", "metadata", "annotations", lostNodeGrace)
	patient.EventuallyUnfinished(HaveReplaced("worker-0"))
}}

var stuckTerminatingBlocksRestart = spec{id: "stuck-terminating-blocks-restart", body: func(s *Scenario) {
	manifest := stopsWithin(loneWorker("OnFailure"), 1).Annotate("tfjoblab.io/terminating-grace", "1s")
	unconfirmed, pinned := s.Start(manifest.Named("no-kubelet")), s.Start(manifest.Named("finalizer"))

	unconfirmed.Replica("worker-0").LoseNode()
	unconfirmed.Replica("worker-0").Delete()
	pinned.Replica("worker-0").Pin()
	pinned.Replica("worker-0").Evict()

	unconfirmed.EventuallyUnfinished(HaveReplaced("worker-0"))
	// Somebody else's finalizer is not the operator's to remove, so the name never comes free.
	pinned.Eventually(BeFailed(), HaveTerminating("worker-0"))
}}

// restartGaps gives the time from each start of a job's only process to the request for the next pod.
// The one precedes the operator's decision and the other follows it, so no slow machine can shorten a gap.
func restartGaps(s Snapshot) (gaps []time.Duration) {
	var started time.Time
	pod := s.Changes(history.Pod, history.Added)[0].Name
	creates := Calls{Verb: "create", Resource: "pods", Name: pod}
	for _, record := range s.History {
		if p := record.Process; p != nil && p.Pod == pod && !p.Exited {
			started = cmp.Or(p.Began, record.Time)
		} else if r := record.Request; r != nil && creates.Match(*r) && r.Succeeded() && r.Sent.After(started) && !started.IsZero() {
			gaps = append(gaps, r.Sent.Sub(started))
		}
	}
	return gaps
}

var restartsBackOff = spec{id: "restarts-back-off", body: func(s *Scenario) {
	crashing := loneWorker("ExitCode").Faults(faketf.Fault{Action: faketf.OOMKill})
	waits := s.Submit(crashing.Named("waits").Annotate(promptRestarts, "1").Annotate(restartBackoff, "5m"))
	waits.EventuallyUnfinished(haveHadPods("worker-0", ">=", 2))
	waits.EventuallyUnfinished(Or(HaveNoPods(), haveHadPods("worker-0", ">", 2)))

	s.Operator().Restart()
	doubles := s.Submit(crashing.Named("doubles").Annotate(promptRestarts, "0").Annotate(restartBackoff, "1s"))

	doubles.EventuallyUnfinished(haveHadPods("worker-0", ">=", 3))
	doubles.Eventually(Have("waited 1s and then 2s", func(s Snapshot) []time.Duration {
		gaps := restartGaps(s)
		return gaps[:min(2, len(gaps))]
	}, HaveExactElements(BeNumerically(">=", time.Second), BeNumerically(">=", 2*time.Second))))
	waits.Expect(HaveIncarnations("worker-0", 2), Be(history.Restarting))
}}

func idleGroup(policy string) Manifest {
	return restartsAsGroup(TFJob().Workers(2).Restart(EveryRole, policy))
}

var groupRestartAwaitsPeers = spec{id: "group-restart-awaits-peers", body: func(s *Scenario) {
	echoed := s.Start(idleGroup("ExitCode"))
	alone := s.Start(idleGroup("ExitCode").Named("alone").Annotate("tfjoblab.io/peer-grace", "1s"))

	echoed.Replica("worker-0").Exit(1)
	alone.Replica("worker-0").Exit(1)
	alone.EventuallyAfter(time.Second, BeFailed())
	echoed.Expect(BeUnfinished())
	echoed.Replica("worker-1").OOMKill()

	echoed.EventuallyUnfinished(HaveReplaced("worker-0"), HaveReplaced("worker-1"))
}}

var groupRestartAfterLostNode = spec{id: "group-restart-after-lost-node", body: func(s *Scenario) {
	job := s.Start(idleGroup("ExitCode").BackoffLimit(0).Annotate(lostNodeGrace, "1s"))

	job.Replica("worker-0").Exit(1)
	awaitWitness(s)
	job.Expect(BeUnfinished())
	job.Replica("worker-1").LoseNode()

	job.EventuallyUnfinished(HaveReplaced("worker-0"), HaveReplaced("worker-1"))
}}

var unlabelledPodRestartsGroup = spec{id: "unlabelled-pod-restarts-group", body: func(s *Scenario) {
	const label = "training.kubeflow.org/operator-name"
	job := s.Start(idleGroup("OnFailure"))

	job.Replica("worker-1").Do("take "+label+" off %s", func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
		return api.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+label+`":null}}}`)))
	})

	awaitWitness(s)
	job.Consistently(BeRunning(), HaveIncarnations("worker-0", 1), HaveIncarnations("worker-1", 1))
}}
