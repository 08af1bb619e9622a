package specs

import (
	"context"
	"errors"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var memorySpecs = []spec{
	groupRestartAwaitsPeers, groupRestartAfterLostNode, unlabelledPodRestartsGroup, deletedPodCancelsRestarts,
	containerPolicyEscapesBackoff, resizeRerunsFinishedJob, laterLedgerOverwritten, unreadableStatusStopsOperator,
	wipedStatusResetsGeneration, growthPastQuotaEndsTraining,
}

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
	pod := job.Replica("worker-1").Pod().DeepCopy()

	s.Do("take "+label+" off "+pod.Name, func(ctx context.Context, api client.Client) error {
		return api.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+label+`":null}}}`)))
	})

	awaitWitness(s)
	job.Consistently(BeRunning(), HaveIncarnations("worker-0", 1), HaveIncarnations("worker-1", 1))
}}

var deletedPodCancelsRestarts = spec{id: "deleted-pod-cancels-restarts", body: func(s *Scenario) {
	// The pod that goes is an evaluator's, since the loss of a member would excuse the worker's crash.
	job := s.Start(TFJob().Workers(1).Evaluators(1).Restart(EveryRole, "OnFailure").BackoffLimit(2))
	job.Replica("evaluator-0").Exit(1)
	job.Given(haveRestartedInPlace("evaluator-0"))
	awaitWitness(s)
	s.Settle()

	unwatched(s, func() {
		job.Replica("evaluator-0").ForceDelete()
		job.Replica("worker-0").Exit(1)
		job.Given(haveRestartedInPlace("worker-0"))
	})

	job.Eventually(BeFailed())
}}

var containerPolicyEscapesBackoff = spec{id: "container-policy-escapes-backoff", body: func(s *Scenario) {
	job := s.Submit(behindGate(loneWorker("Never").BackoffLimit(1)))

	showRestarts(s, job, 2, `{"running":{}}`) // Few clusters let that container have a policy of its own yet.

	job.Eventually(BeFailed())
}}

var resizeRerunsFinishedJob = spec{id: "resize-reruns-finished-job", body: func(s *Scenario) {
	job := s.Start(TFJob().Chief().Workers(1))

	unwatched(s, func() {
		job.Replica("chief-0").Exit(0)
		job.Scale("Worker", 2)
	})

	job.Eventually(Or(BeSucceeded(), haveHadPods("chief-0", ">", 1)))
	job.Expect(BeSucceeded(), HaveIncarnations("chief-0", 1))
}}

var laterLedgerOverwritten = spec{id: "later-ledger-overwritten", body: func(s *Scenario) {
	const later = `{"version":999,"finished":["worker-0"]}`
	job := s.Start(TFJob().Chief().Workers(1))
	job.Replica("worker-0").Exit(0)
	job.Given(countSucceeded("Worker", 1), Be("Ledger"))
	warned := haveWarningUnlike(job)

	unwatched(s, func() {
		at := slices.IndexFunc(job.Snapshot().Status.Conditions, func(c history.Condition) bool { return c.Type == "Ledger" })
		job.PatchStatus("a later release writes the ledger", `[{"op":"replace","path":"/status/conditions/%d/message","value":%q}]`, at, later)
		job.Replica("worker-0").ForceDelete()
	})

	job.Eventually(Or(warned, Not(haveConditionSaying(later))))
	job.Consistently(haveConditionSaying(later), HaveIncarnations("worker-0", 1), BeUnfinished())
}}

var unreadableStatusStopsOperator = spec{id: "unreadable-status-stops-operator", body: func(s *Scenario) {
	s.Use(Disruptive())
	job := s.Start(TFJob().Workers(1))

	job.PatchStatus("write a time in lower case", `[{"op":"add","path":"/status/startTime","value":"2026-01-01t00:00:00z"}]`)

	serveAnotherJob(s)
}}

var wipedStatusResetsGeneration = spec{id: "wiped-status-resets-generation", body: func(s *Scenario) {
	job := startGroup(s, elastic(1), 1)
	job.Scale("Worker", 2)
	job.Given(haveMembers(job, 2), HaveActive(2))
	before := published(job.Snapshot()).Generation

	job.PatchStatus("wipe the status", `[{"op":"replace","path":"/status","value":{}}]`)

	job.EventuallyUnfinished(BeRunning())
	job.Consistently(publishGeneration(">=", before), HaveIncarnations("worker-0", 1))
	finishTraining(job)
}}

var growthPastQuotaEndsTraining = spec{id: "growth-past-quota-ends-training", body: func(s *Scenario) {
	job := startGroup(s, elastic(1).Annotate(joinGrace, "0s"), 1)
	overQuota := apierrors.NewForbidden(corev1.Resource("pods"), "train-worker-1", errors.New("exceeded quota"))
	refusal := s.Refuse(Calls{Verb: "create", Resource: "pods"}, overQuota, UntilLifted)

	job.Scale("Worker", 2)

	refusal.Await()
	job.Consistently(keepItsFirstPod("worker-0"), publishMembers(0))
	job.Set("1h", "metadata", "annotations", joinGrace)
	refusal.Lift()
	job.EventuallyUnfinished(haveMembers(job, 2), HaveIncarnations("worker-0", 1))
	finishTraining(job)
}}
