package specs

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

var invariantsSpecs = []spec{
	verdictNeverRevoked, singleVerdict, oneLivePodPerReplica, nothingCreatedAfterVerdict, nothingCreatedWhileSuspended,
	nothingCreatedWhileDeleting, foreignObjectsUntouched, countsMatchPods, lifecycleConditionLast, quietOnceSettled,
	operatorNeverCrashes, gracePeriodCutShort,
}

// These specs mostly provoke an operator and assert nothing: package invariant judges their histories, and every other spec's.

// allowReaction gives the operator a quiet window in which to go wrong.
func allowReaction(s *Scenario) { s.RequestsAfter(func() {}) }

// awaitReaction is allowReaction once the operator has provably seen every earlier change to a job or a pod.
func awaitReaction(s *Scenario) {
	awaitWitness(s)
	allowReaction(s)
}

// restartOperator takes away the excuse of a stale cache.
func restartOperator(s *Scenario) {
	s.Operator().Restart()
	s.AwaitRecovery()
}

var verdictNeverRevoked = spec{id: "verdict-never-revoked", body: func(s *Scenario) {
	s.Use(NoProcesses())
	won := s.Start(TFJob().Named("won").Chief().Workers(1))
	lost := s.Start(TFJob().Named("lost").Workers(2))
	won.Replica("chief-0").Exit(0)
	lost.Replica("worker-0").Exit(1)
	won.Given(BeSucceeded())
	lost.Given(BeFailed())

	won.Replica("worker-0").Exit(1)
	won.Replica("chief-0").ForceDelete()
	lost.Replica("worker-0").ForceDelete()
	lost.Replica("worker-1").Exit(0)
	restartOperator(s)
	awaitReaction(s)
}}

var singleVerdict = spec{id: "single-verdict", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Chief().Workers(1))

	s.Operator().Kill()
	job.Replica("chief-0").Exit(0)
	job.Replica("worker-0").Exit(1)
	job.Given(HaveRunningPods(0))
	s.Operator().Start()

	job.Given(Not(BeUnfinished()))
	allowReaction(s)
}}

var oneLivePodPerReplica = spec{id: "one-live-pod-per-replica", body: func(s *Scenario) {
	s.Start(TFJob().Named("first").Workers(1)) // Its caches are filled by now.
	release := s.HoldWatches("pods")
	unseen := s.Submit(pair())
	unseen.Given(Not(HaveNoPods()))
	s.RequestsAfter(unseen.Touch)
	release()
	unseen.EventuallyUnfinished(BeRunning(), HavePods("chief-0", "worker-0"))
	unseen.Expect(haveRunOnce())

	// The plainest way to have an operator delete a healthy pod and then need its name.
	if s.Claims(requirement.DynamicWorkers) {
		job := s.Start(TFJob().Named("resized").Workers(2).DynamicWorkers())
		job.Replica("worker-1").Linger()
		job.Scale("Worker", 1)
		// A step in the middle of a forced deletion would leave open who removed the pod.
		job.Given(To("have worker-1 gone, or given time to stop", func(s Snapshot) bool {
			pod := s.Pod("worker-1")
			return pod == nil || ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
		}))
		job.Scale("Worker", 2)
		awaitWitness(s)
	}
	allowReaction(s)
}}

var nothingCreatedAfterVerdict = spec{id: "nothing-created-after-verdict", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Chief().Workers(1))
	job.Replica("chief-0").Exit(0)
	job.Given(BeSucceeded())

	restartOperator(s)
	job.Replica("worker-0").ForceDelete()
	removeService(s, "train-worker-0")
	awaitReaction(s)
}}

func removeService(s *Scenario, name string) {
	s.Do("delete the Service "+name, func(ctx context.Context, _ client.Client) error {
		return client.IgnoreNotFound(s.Actions().DeleteService(ctx, name))
	})
}

var nothingCreatedWhileSuspended = spec{id: "nothing-created-while-suspended", body: func(s *Scenario) {
	s.Use(NoProcesses())
	s.Submit(TFJob().Named("queued").Workers(1).Suspended())
	job := s.Start(TFJob().Named("preempted").Workers(1))
	job.Suspend()
	job.Given(HaveNoPods())

	restartOperator(s)
	if job.TrySet(2, "spec", "tfReplicaSpecs", "Worker", "replicas") != nil {
		job.Touch()
	}
	awaitReaction(s)
}}

var nothingCreatedWhileDeleting = spec{id: "nothing-created-while-deleting", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(loneWorker("OnFailure").Set([]any{HoldFinalizer}, "metadata", "finalizers"))
	job.Given(HaveServices("worker-0"))
	job.Delete(metav1.DeletePropagationBackground)
	// Until it has seen the deletion, an operator may lawfully replace a child.
	awaitWitness(s)

	// It is free to have removed them itself.
	child := metav1.ObjectMeta{Namespace: s.Namespace, Name: job.Name + "-worker-0"}
	s.Do("force the deletion of "+child.Name, func(ctx context.Context, api client.Client) error {
		return client.IgnoreNotFound(api.Delete(ctx, &corev1.Pod{ObjectMeta: child}, client.GracePeriodSeconds(0)))
	})
	removeService(s, child.Name)
	awaitWitness(s)

	job.Consistently(Exist(), HaveIncarnations("worker-0", 1), haveHadServices(1))
}}

func plainPodSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: MainContainer, Image: Image}}}
}

var foreignObjectsUntouched = spec{id: "foreign-objects-untouched", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(1).Clean("All"))
	pod := job.Replica("worker-0").Pod()
	other := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "someone-else"}}
	s.Create(other)
	lookAlike := func(name string) metav1.ObjectMeta {
		owner := metav1.NewControllerRef(other, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		return metav1.ObjectMeta{Name: name, Labels: pod.DeepCopy().Labels, OwnerReferences: []metav1.OwnerReference{*owner}}
	}
	s.Create(&corev1.Pod{ObjectMeta: lookAlike("bystander"), Spec: plainPodSpec()})

	// The clean-up is held back while a Service of someone else's takes the replica's name.
	refusal := s.Refuse(Calls{Verb: "delete", Resource: "pods"}, apierrors.NewInternalError(errors.New("not yet")), UntilLifted)
	job.Replica("worker-0").Exit(0)
	refusal.Await()
	s.Operator().Kill()
	removeService(s, pod.Name)
	s.Create(&corev1.Service{ObjectMeta: lookAlike(pod.Name), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}})
	refusal.Lift()
	s.Operator().Start()

	job.Given(HaveNoPods())
	allowReaction(s)
}}

var countsMatchPods = spec{id: "counts-match-pods", body: func(s *Scenario) {
	s.Use(NoProcesses())
	release := s.HoldPods("worker-2")
	job := s.Submit(TFJob().PS(1).Workers(3).AllWorkers())
	job.Given(HaveRunningPods(3))

	job.Replica("worker-1").Exit(0)
	release()
	job.Given(HaveRunning("worker-2"))

	job.Eventually(HaveCounts("PS", history.Counts{Active: 1}), HaveCounts("Worker", history.Counts{Active: 2, Succeeded: 1}))
	allowReaction(s)
}}

var lifecycleConditionLast = spec{id: "lifecycle-condition-last", body: func(s *Scenario) {
	s.Use(NoProcesses())
	// An operator that keeps Created in memory loses it to this conflict, and adds it again when it restarts.
	s.Conflict(1)
	job := s.Start(TFJob().Workers(2))
	restartOperator(s)
	awaitReaction(s)
	job.Replica("worker-1").Exit(0)
	job.Given(HaveCounts("Worker", history.Counts{Active: 1, Succeeded: 1}))

	job.Replica("worker-0").Exit(0)
	job.Given(BeSucceeded())
}}

var quietOnceSettled = spec{id: "quiet-once-settled", body: func(s *Scenario) {
	s.Use(NoProcesses())
	if s.Claims(requirement.Volcano) {
		s.Use(Mode(requirement.Volcano)) // A busy loop shows only if each round makes a request.
	}
	s.Start(TFJob().Named("runs").Workers(1))
	ended := s.Start(TFJob().Named("ended").Workers(1).TTL(time.Hour))
	ended.Replica("worker-0").Exit(0)
	ended.Given(BeSucceeded())

	s.EventuallyQuiet()
}}

var operatorNeverCrashes = spec{id: "operator-never-crashes", body: func(s *Scenario) {
	s.Use(NoProcesses(), Admission())
	s.Start(TFJob().Named("before").Workers(1))

	for _, odd := range []Manifest{
		TFJob().Chief(),
		TFJob().Chief().Workers(2).Role("ps", -1),
		TFJob().Workers(1).Template(EveryRole, dropContainers),
		TFJob().Workers(1).Role("Unheard", 1),
		TFJob().Workers(1).Without("spec", "runPolicy"),
	} {
		_, _ = s.TrySubmit(odd.GenerateName("odd-")) // To refuse one is as good.
	}

	// Every wait fails once the operator has died.
	after := s.Submit(TFJob().Named("after").Workers(1))
	after.Eventually(BeRunning())
	allowReaction(s)
}}
