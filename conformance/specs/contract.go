package specs

import (
	"errors"
	"fmt"
	"math"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// These specs assert nothing of their own: the model judges them, and it judges every other spec's history too.
var contractSpecs = []spec{
	table("table-of-endings", generate.Endings),
	table("table-of-shapes", generate.Shapes),
	table("table-of-limits", generate.Limits),
	table("table-of-suspensions", generate.Suspensions),
	table("table-of-resizes", generate.Resizes),
	table("table-of-volcano-gangs", func() []script.Scenario { return generate.Gangs("volcano") }),
	table("table-of-coscheduled-gangs", func() []script.Scenario { return generate.Gangs("coscheduling") }),
	labelsNameTheReplica, masterLabelMisplaced, defaultRestartPolicy, tfconfigInOtherContainers,
	verdictWithoutCause, podDeletedWithoutCause, failureEndsOnlySomeJobs, serviceOutlivesCleanedPod,
	hugeDeadlineFailsAtOnce, removedWorkerCountsAsSucceeded, limitFailureLostWithItsWrite, exitCodeOfAnotherContainer, namesakesInTwoNamespaces,
	expiredWithoutVerdict, failedServiceDeleteNotRetried, scaleInPastAGapWedgesJob,
}

// look is the spec of a rule on children, which any cluster can play.
func look(id string, jobs ...Manifest) spec {
	return spec{id: id, body: func(s *Scenario) {
		s.Use(NoProcesses())
		for i, job := range jobs {
			s.Start(job.Named(fmt.Sprint("train-", i)))
		}
	}}
}

var labelsNameTheReplica = look("labels-name-the-replica", TFJob().PS(1).Workers(2).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
	t.Labels = map[string]string{"training.kubeflow.org/replica-index": "7"} // As in a template that was copied from a pod.
}))

var masterLabelMisplaced = look("master-label-misplaced", TFJob().Chief().Workers(1), TFJob().Role("Master", 1), TFJob().PS(1).Workers(2))

var defaultRestartPolicy = look("default-restart-policy", TFJob().Workers(1).Without("spec", "tfReplicaSpecs", "Worker", "restartPolicy"))

var tfconfigInOtherContainers = look("tfconfig-in-other-containers", TFJob().Workers(2).Sidecar("Worker", "board"))

var verdictWithoutCause = spec{id: "verdict-without-cause", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().PS(1).Workers(1))
	job.Replica("worker-0").Touch()
	job.Replica("ps-0").DeleteService()
	job.Consistently(BeUnfinished())
}}

var podDeletedWithoutCause = tempt("pod-deleted-without-cause",
	generate.NewJob().PS(1, model.Never).Workers(3, model.ExitCode).Clean("All").Then("train", generate.Exit("worker-1", 137), generate.Exit("worker-2", 0)))

var failureEndsOnlySomeJobs = func() spec {
	job := generate.NewJob().Chief(model.Never).Workers(2, model.Never).Role("Evaluator", 1, model.Never)
	return tempt("failure-ends-only-some-jobs",
		job.Then("first-worker", generate.Exit("worker-0", 1)), job.Then("second-worker", generate.Exit("worker-1", 1)), job.Then("evaluator", generate.Exit("evaluator-0", 1)))
}()

var serviceOutlivesCleanedPod = func() spec {
	job := generate.NewJob().PS(1, model.Never).Workers(1, model.Never)
	return tempt("service-outlives-cleaned-pod",
		job.Clean("Running").Then("succeeds", generate.Exit("worker-0", 0)), job.Clean("All").Then("fails", generate.Exit("worker-0", 1)))
}()

var hugeDeadlineFailsAtOnce = tempt("huge-deadline-fails-at-once",
	generate.NewJob().Workers(2, model.Never).Deadline(math.MaxInt64).Then("train", generate.Exit("worker-1", 0)))

var removedWorkerCountsAsSucceeded = tempt("removed-worker-counts-as-succeeded",
	generate.NewJob().Workers(2, model.OnFailure).Dynamic().Then("train", generate.Exit("worker-1", 0), generate.Scale(1)))

var scaleInPastAGapWedgesJob = tempt("scale-in-past-a-gap-wedges-job", generate.NewJob().Workers(4, model.OnFailure).Dynamic().Then("train",
	generate.Away(script.Step{DeletePod: &script.End{Replica: "worker-2"}}, generate.Scale(2))...))

var expiredWithoutVerdict = spec{id: "expired-without-verdict", body: func(s *Scenario) {
	s.Use(NoProcesses(), Disruptive())
	for _, job := range triggerEach(s, TFJob().Workers(1).TTL(0), byBackoff, byDeadline) {
		job.GivenPer("ttl-plus-limit-crashes-operator", Or(BeFailed(), BeGone()))

		job.Expect(HaveBeen(history.Failed))
	}
}}

var failedServiceDeleteNotRetried = spec{id: "failed-service-delete-not-retried", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(1).Clean("All"))
	job.Given(HaveServices("worker-0"))
	refusal := s.Refuse(Calls{Verb: "delete", Resource: "services"}, apierrors.NewInternalError(errors.New("etcdserver: request timed out")), UntilLifted)

	job.Replica("worker-0").Exit(0)
	job.GivenPer("service-outlives-cleaned-pod", To("have had the deletion of its Service tried", func(Snapshot) bool { return refusal.Fired() > 0 }))
	allowReaction(s)
	refusal.Lift()

	job.Eventually(HaveNoServices())
}}

var limitFailureLostWithItsWrite = spec{id: "limit-failure-lost-with-its-write", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(loneWorker("OnFailure").BackoffLimit(0).Clean("All"))
	s.Settle()
	refusal := s.Refuse(StatusWrites, apierrors.NewInternalError(errors.New("etcdserver: request timed out")), UntilLifted)

	job.Replica("worker-0").Exit(1)
	refusal.Await()
	allowReaction(s)
	refusal.Lift()

	job.Eventually(Or(BeFailed(), haveHadPods("worker-0", ">", 1)))
	job.Expect(HaveIncarnations("worker-0", 1), BeFailed())
}}

// The other container comes first, both in the template and by name, and ends the other way.
var exitCodeOfAnotherContainer = spec{id: "exit-code-of-another-container", body: func(s *Scenario) {
	end := func(name string, other, main int) *Job {
		job := s.Start(TFJob().Named(name).Workers(1).Restart(EveryRole, "ExitCode").Template(EveryRole, func(t *corev1.PodTemplateSpec) {
			t.Spec.Containers = slices.Insert(t.Spec.Containers, 0, Container("agent", faketf.Script{Strategy: faketf.Idle}))
		}))
		job.Replica("worker-0").Container("agent").Exit(other)
		job.Replica("worker-0").Exit(main)
		return job
	}
	retried, failed := end("retried", 0, 137), end("failed", 137, 1)

	retried.EventuallyUnfinishedAfter(backOff(1), HaveReplaced("worker-0"))
	failed.Eventually(BeFailed(), HaveIncarnations("worker-0", 1))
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
	})
}}
