package specs

import (
	"maps"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var adoptionSpecs = []spec{ownOrphansBlockJob, orphansAdoptedBlindly, restoredJobTrainsAgain, staleJobDeletesPods, staleJobTakesBackOrphans}

// The specs here are the part of the ownership area that is about pods which the operator has not created for the job.

// orphan deletes a job as `kubectl delete --cascade=orphan` does.
func orphan(job *Job) {
	job.Delete(metav1.DeletePropagationOrphan)
	job.Given(BeGone(), HaveNoPods(), HaveNoServices())
}

var ownOrphansBlockJob = spec{id: "own-orphans-block-job", body: func(s *Scenario) {
	s.Use(Disruptive())
	manifest := TFJob().PS(1).Workers(1)
	old := s.Start(manifest)
	old.Given(HaveServices("ps-0", "worker-0"))
	orphan(old)

	job := s.Submit(manifest)

	job.EventuallyUnfinished(BeRunning(), HaveRunningPods(2), HaveServices("ps-0", "worker-0"))
	old.Expect(HaveProcess("ps-0"), HaveProcess("worker-0"))
}}

var orphansAdoptedBlindly = spec{id: "orphans-adopted-blindly", body: func(s *Scenario) {
	same, other := loneWorker("Never").Named("same"), loneWorker("Never").Named("other")
	for _, manifest := range []Manifest{same, other} {
		old := s.Start(manifest)
		old.Replica("worker-0").Exit(0)
		old.Given(BeSucceeded())
		orphan(old)
	}

	stranger := s.Submit(other.Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Env = append(t.Spec.Containers[0].Env, corev1.EnvVar{Name: "LEARNING_RATE", Value: "0.1"})
	}))
	twin := s.Submit(same)

	twin.Eventually(BeSucceeded(), HaveIncarnations("worker-0", 0))
	stranger.Eventually(Or(haveConditionSaying("other-worker-0"), BeSucceeded()))
	stranger.Expect(BeUnfinished(), leaveAlone("pods", "other-worker-0"))
}}

var restoredJobTrainsAgain = spec{id: "restored-job-trains-again", body: func(s *Scenario) {
	const label = "velero.io/restore-name"
	manifest := loneWorker("Never").Set("nightly", "metadata", "labels", label)
	orphan(s.Start(loneWorker("Never").Named("running")))

	// Velero restores no status, and no pod that had ended.
	finished, running := s.Submit(manifest.Named("finished")), s.Submit(manifest.Named("running"))

	finished.Eventually(Or(HaveWarning(label), HavePods("worker-0")))
	finished.Consistently(HaveIncarnations("worker-0", 0))
	running.EventuallyUnfinished(BeRunning())
	finished.Set(nil, "metadata", "labels", label)
	finished.EventuallyUnfinished(BeRunning())
}}

var staleJobDeletesPods = spec{id: "stale-job-deletes-pods", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(1).DynamicWorkers())
	job.Given(HaveCounts("Worker", history.Counts{Active: 1}))
	s.Settle()
	first := job.Replica("worker-0").Pod()
	added := &corev1.Pod{Spec: *first.Spec.DeepCopy()}
	added.Name = strings.TrimSuffix(first.Name, "0") + "1"
	added.Labels, added.OwnerReferences = maps.Clone(first.Labels), first.OwnerReferences
	added.Labels["training.kubeflow.org/replica-index"], added.Spec.NodeName = "1", ""

	// So a leader finds the job after it was frozen, and another has served a resize.
	release := s.HoldWatches("tfjobs")
	job.Scale("Worker", 2)
	s.Create(added)

	job.Consistently(haveSpared("worker-1"))
	release()
	job.Eventually(HaveCounts("Worker", history.Counts{Active: 2}), haveSpared("worker-1"))
}}

var staleJobTakesBackOrphans = spec{id: "stale-job-takes-back-orphans", body: func(s *Scenario) {
	s.Use(Disruptive())
	job := s.Start(TFJob().PS(1).Workers(1))
	job.Given(HaveActive(2))
	s.Settle()

	// To an operator that has not heard of the deletion, these are a live job's pods that have lost their owner.
	release := s.HoldWatches("tfjobs")
	job.Delete(metav1.DeletePropagationOrphan)
	job.Given(BeGone())
	allowReaction(s)
	release()

	job.Consistently(HaveProcess("ps-0"), HaveProcess("worker-0"))
}}
