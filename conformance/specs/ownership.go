package specs

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

var ownershipSpecs = []spec{
	serviceLacksOwner, finalizersPermissionMissing, deletedServiceComesBack, jobDeletionCrashesOperator,
	recreatedJobInheritsOldState, recreatedJobWaitsMinutes, sameNameOtherKindConfusion, changedControllerNotNoticed,
	orphanAdoptionCrashesOperator, foreignPodGroupRewritten, upgradeLosesOldPods, namesakesInTwoNamespaces,
}

// leaveAlone holds until the operator changes or deletes the object of that name.
func leaveAlone(resource, name string) Matcher {
	return Showing("have left "+resource+"/"+name+" alone", func(s Snapshot) (bool, string) {
		writes := Calls{Verb: Write, Resource: resource, Name: name}.Among(RequestsIn(s.History))
		changes := slices.DeleteFunc(writes, func(r history.Request) bool { return r.Verb == "create" || !r.Succeeded() })
		if len(changes) > 0 {
			return false, Tally(changes)
		}
		// A deletion by label names no object.
		return !slices.ContainsFunc(s.History, func(r history.Record) bool {
			o := r.Object
			return o != nil && o.Foreign && o.Name == name && (o.Deleting || o.Change == history.Deleted)
		}), "it was deleted"
	})
}

func haveHadServices(n int) Matcher {
	created := func(s Snapshot) int { return len(s.Changes(history.Service, history.Added)) }
	return Have("had the right number of Services", created, Equal(n))
}

var serviceLacksOwner = spec{id: "service-lacks-owner", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(1))
	// Children are found by their controller's UID, so this is already about ownership.
	job.Eventually(HaveServices("ps-0", "worker-0"))

	job.Delete(metav1.DeletePropagationBackground)

	job.Eventually(BeGone(), HaveNoPods(), HaveNoServices(), HaveNoProcesses())
}}

var finalizersPermissionMissing = spec{id: "finalizers-permission-missing", body: func(s *Scenario) {
	s.KeepToShippedRBAC()

	job := s.Submit(TFJob().Workers(1))

	refused := func(s Snapshot) []history.Request {
		writes := Calls{Verb: Write}.Among(RequestsIn(s.History))
		return slices.DeleteFunc(writes, func(r history.Request) bool { return r.Code != http.StatusForbidden })
	}
	job.Given(Or(And(HavePods("worker-0"), HaveServices("worker-0")), Have("a child refused", refused, Not(BeEmpty()))))
	if requests := refused(job.Snapshot()); len(requests) > 0 {
		s.Fail("no child to be refused where setting blockOwnerDeletion takes the right to update tfjobs/finalizers",
			"403 for "+Tally(requests))
	}
}}

var deletedServiceComesBack = spec{id: "deleted-service-comes-back", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(1))
	job.Given(HaveServices("ps-0", "worker-0"))
	s.Settle()

	job.Replica("ps-0").DeleteService()

	job.EventuallyUnfinished(HaveServices("ps-0", "worker-0"), HaveIncarnations("ps-0", 1))
}}

var jobDeletionCrashesOperator = spec{id: "job-deletion-crashes-operator", body: func(s *Scenario) {
	s.Use(Disruptive())
	first := s.Start(TFJob().Workers(2))
	first.Delete(metav1.DeletePropagationBackground)
	first.Given(BeGone(), HaveNoPods(), HaveNoServices())

	serveAnotherJob(s)
}}

var recreatedJobInheritsOldState = spec{id: "recreated-job-inherits-old-state", body: func(s *Scenario) {
	old := s.Start(loneWorker("Never"))
	release := old.Replica("worker-0").Pin()
	old.Replica("worker-0").Exit(0)
	old.Given(BeSucceeded())
	old.Delete(metav1.DeletePropagationBackground)
	old.Given(BeGone(), HaveNoServices())

	job := s.Submit(loneWorker("Never"))
	awaitWitness(s)
	job.Consistently(BeUnfinished(), HaveCounts("Worker", history.Counts{}))

	release()
	job.EventuallyUnfinished(HaveRunningPods(1), HaveCounts("Worker", history.Counts{Active: 1}))
}}

var recreatedJobWaitsMinutes = spec{id: "recreated-job-waits-minutes", body: func(s *Scenario) {
	old := s.Start(unhurried(loneWorker("Never")))
	releasePod, releaseService := old.Replica("worker-0").Linger(), old.Replica("worker-0").PinService()
	old.Delete(metav1.DeletePropagationBackground)
	old.Given(BeGone(), HaveTerminating("worker-0"))
	job := s.Submit(loneWorker("Never"))
	awaitWitness(s)

	// The garbage collector keeps no order, so the operator meets each name still taken.
	for _, release := range []func(){releasePod, releaseService} {
		job.Consistently(BeUnfinished())
		release()
	}

	delay := s.RetryDelay(Calls{Verb: "create", Resource: "pods"}, Calls{Verb: "create", Resource: "services"})
	job.EventuallyUnfinishedAfter(delay, HaveRunningPods(1), HaveServices("worker-0"), BeRunning())

	expectNamesakeToStartAfresh(s)
}}

// expectNamesakeToStartAfresh deletes a job that has earned a back-off of 40 s, which is not its successor's to sit out.
func expectNamesakeToStartAfresh(s *Scenario) {
	manifest := loneWorker("ExitCode").Named("retried")
	old := s.Start(manifest)
	for n := 1; n <= 2; n++ {
		old.Replica("worker-0").Exit(137)
		if !old.ComesTo(backOff(n), Or(BeFailed(), And(HaveIncarnations("worker-0", n+1), BeRunning()))) || old.Check(BeFailed()) == nil {
			s.Remark("A job was not retried, so no successor of one that was is tried.")
			return
		}
	}
	old.Replica("worker-0").Exit(137)
	awaitWitness(s)
	old.Delete(metav1.DeletePropagationBackground)
	old.Given(BeGone(), HaveNoPods(), HaveNoServices())

	s.Submit(manifest).EventuallyUnfinishedAfter(s.RetryDelay(Calls{Verb: "create"}), HaveRunningPods(1))
}

var sameNameOtherKindConfusion = spec{id: "same-name-other-kind-confusion", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(loneWorker("Never").Clean("All"))
	job.Given(HaveActive(1))
	// Any kind will do as the rival controller. The labels are copied, since they differ between releases.
	rival := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: job.Name}}
	s.Create(rival)
	stranger := &corev1.Pod{Spec: plainPodSpec()}
	stranger.Name, stranger.Labels = job.Name+"-launcher", job.Replica("worker-0").Pod().Labels
	stranger.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(rival, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}

	s.Create(stranger)
	job.Replica("worker-0").Touch()
	awaitWitness(s)
	job.Consistently(HaveCounts("Worker", history.Counts{Active: 1}), leaveAlone("pods", stranger.Name))

	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded(), HaveNoPods())
	job.Consistently(leaveAlone("pods", stranger.Name))
}}

var changedControllerNotNoticed = spec{id: "changed-controller-not-noticed", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(loneWorker("OnFailure"))
	rival := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "rival"}}
	s.Create(rival)
	allowReaction(s)

	taken := job.Replica("worker-0").Do("hand %s to another controller", func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
		patch := client.MergeFrom(pod.DeepCopy())
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(rival, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
		return api.Patch(ctx, pod, patch)
	})
	allowReaction(s)
	// By now the pod names no job, so its deletion wakes none.
	s.Do("delete "+taken.Name, func(ctx context.Context, api client.Client) error {
		return client.IgnoreNotFound(api.Delete(ctx, taken, client.GracePeriodSeconds(0)))
	})

	job.EventuallyAfter(backOff(1), Or(haveHadPods("worker-0", ">", 1), BeFailed()))
}}

var orphanAdoptionCrashesOperator = spec{id: "orphan-adoption-crashes-operator", body: func(s *Scenario) {
	s.Use(Disruptive())
	old := s.Start(loneWorker("Never"))
	old.Delete(metav1.DeletePropagationOrphan)
	old.Given(BeGone(), HaveNoPods(), HaveProcess("worker-0"))

	s.Submit(loneWorker("Never"))

	serveAnotherJob(s)
	old.Consistently(HaveProcess("worker-0"))
}}

var foreignPodGroupRewritten = spec{id: "foreign-podgroup-rewritten", body: func(s *Scenario) {
	namesake := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"minMember": int64(7)}}}
	namesake.SetGroupVersionKind(tfjob.VolcanoKind)
	namesake.SetName("train")
	s.Create(namesake)

	job := s.Submit(loneWorker("Never"))
	job.Given(Or(Be(history.Created), HaveWarning(""))) // Any sign that it has looked at the job will do.

	job.Consistently(leaveAlone("podgroups", job.Name))

	// This ends the job, unless the edit is refused or the operator has not started its clock for want of a gang.
	if job.TrySet(1, "spec", "runPolicy", "activeDeadlineSeconds") != nil || job.Snapshot().Status.StartTime == nil {
		s.Remark("The job could not be ended beside the foreign PodGroup.")
		return
	}
	job.ComesTo(time.Second, BeFailed())
	job.Consistently(leaveAlone("podgroups", job.Name))
}}

var upgradeLosesOldPods = spec{id: "upgrade-loses-old-pods", body: func(s *Scenario) {
	const kubeflowLabel = "training.kubeflow.org/"
	job := s.Start(loneWorker("Never"))
	job.Given(HaveServices("worker-0"))
	s.Operator().Kill()
	now := job.Snapshot()
	pod, service := now.Pod("worker-0").DeepCopy(), now.Service("worker-0").DeepCopy()
	if pod.Labels[kubeflowLabel+"job-name"] == "" {
		s.Unsupported("its pods lack the labels that Kubeflow brought in after v1.3, so it has not made that change")
	}
	// A fork's own labels stay.
	maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return strings.HasPrefix(key, kubeflowLabel) })
	maps.Copy(pod.Labels, map[string]string{
		"group-name": "kubeflow.org", "job-name": job.Name, "replica-type": "worker", "replica-index": "0",
	})
	service.Labels, service.Spec.Selector = pod.Labels, pod.Labels
	pod.ResourceVersion = "" // The node may yet report on it.
	s.Do("label the children as v1.3 did", func(ctx context.Context, api client.Client) error {
		return errors.Join(api.Update(ctx, pod), api.Update(ctx, service))
	})

	s.Operator().Start()
	job.Consistently(BeUnfinished(), HaveRunning("worker-0"))
	job.Replica("worker-0").Exit(0)

	job.Eventually(BeSucceeded(), HaveIncarnations("worker-0", 1))
}}

// It starts early, while the cluster holds little for the proxy to sift.
var namesakesInTwoNamespaces = spec{id: "namesakes-in-two-namespaces", long: true, body: func(s *Scenario) {
	s.Use(NoProcesses())
	s.Beside(func(other *Scenario) {
		manifest := TFJob().Restart(EveryRole, "ExitCode").BackoffLimit(2).Clean("All")
		here := s.Start(manifest.Workers(2))
		there := other.Submit(manifest.Workers(3).PS(1))
		whole := []string{"ps-0", "worker-0", "worker-1", "worker-2"}
		untouched := []Matcher{BeRunning(), HaveRunningPods(4), HaveServices(whole...), HaveActive(4), HaveIncarnations("worker-1", 1)}
		there.Eventually(untouched...)

		retry := func(job *Job, replica string) {
			job.Replica(replica).Exit(137)
			job.EventuallyAfter(backOff(1), Or(BeFailed(), HaveReplaced(replica)))
			job.GivenPer("exitcode-retry-fails-job", BeUnfinished())
		}
		retry(here, "worker-1")
		retry(there, "ps-0")
		here.Replica("worker-1").Exit(0)
		here.Replica("worker-0").Exit(0)
		here.Eventually(BeSucceeded(), HaveNoPods())
		here.Delete(metav1.DeletePropagationBackground)
		there.Eventually(untouched...)
		there.Consistently(untouched...)

		there.Replica("worker-1").Exit(1)
		there.Eventually(BeFailed(), HaveNoPods())

		// These two differ in nothing but their namespace.
		twin := manifest.Named("twin").Workers(2)
		here, there = s.Start(twin), other.Submit(twin)
		there.Eventually(BeRunning(), HaveRunningPods(2), HaveServices("worker-0", "worker-1"))
		here.Replica("worker-0").Exit(0)
		here.Eventually(BeSucceeded(), HaveNoPods())
		there.Expect(BeRunning(), HaveRunningPods(2))
	})
}}
