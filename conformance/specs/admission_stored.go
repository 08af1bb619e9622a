package specs

import (
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// The specs here are the part of the admission area that is about invalid jobs which were stored even so.

var invalidJobNeedsAdmission = spec{id: "invalid-job-needs-admission", body: func(s *Scenario) {
	s.Use(Disruptive())
	var jobs []*Job
	for field, invalid := range inOrder(map[string]Manifest{"containers": misnamed, "image": noImage, "metadata.name": longName}) {
		job := s.Submit(invalid)
		job.Eventually(BeFailed(), HaveCompletionTime(),
			Have("a complaint about "+field, complaints, ContainElement(ContainSubstring(field))))
		jobs = append(jobs, job)
	}

	expectOfAll(s, jobs, "an invalid job to get no children", neverHaveHad(history.Pod), neverHaveHad(history.Service))
}}

var invalidEditHarmsJob = spec{id: "invalid-edit-harms-job", body: func(s *Scenario) {
	s.Use(Disruptive())
	job := s.Start(TFJob().PS(1).Workers(1).Clean("All"))
	original := job.Replica("worker-0").Pod().Spec.Containers

	job.Set(misnamedContainers, workerContainers...)

	job.Eventually(Have("a complaint about its containers", complaints, ContainElement(ContainSubstring("containers"))))
	job.Consistently(BeRunning(), HaveRunningPods(2), HaveServices("ps-0", "worker-0"), HaveIncarnations("worker-0", 1))

	job.Set([]corev1.Container{{Name: MainContainer, Image: original[0].Image}}, workerContainers...)
	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var storedJobCannotBeStopped = spec{id: "stored-job-cannot-be-stopped", body: func(s *Scenario) {
	s.Use(Admission())
	running := s.Start(TFJob().Workers(1))
	jobs := []*Job{running}
	s.BeforeAdmission(misnamed, func() {
		running.Set(misnamedContainers, workerContainers...)
		jobs = append(jobs, s.Submit(longName), s.Submit(noImage))
	})

	for _, job := range jobs {
		Expect(job.TrySet("yes", "metadata", "annotations", "example.com/seen")).To(Succeed(), "annotating %s to be accepted", job.Name)
		Expect(job.TrySet(true, "spec", "runPolicy", "suspend")).To(Succeed(), "suspending %s to be accepted", job.Name)
	}
	running.Eventually(BeSuspended(), HaveNoPods(), HaveActive(0))

	// This kind of deletion ends with an update, in which the garbage collector removes its finalizer.
	for _, job := range jobs {
		job.Delete(metav1.DeletePropagationForeground)
	}
	for _, job := range jobs {
		job.Eventually(BeGone())
	}
}}

var replicasUnbounded = spec{id: "replicas-unbounded", body: func(s *Scenario) {
	// No TF_CONFIG with this many addresses fits in the 128 KiB that Linux allows one variable.
	huge := TFJob().Named("huge").Workers(10_000)
	s.Use(Admission(), NoProcesses())
	s.Exempt("a job that cannot start may be failed, though each of its fields is valid", "verdict-without-cause")

	_, refusal := s.TrySubmit(huge, client.DryRunAll)
	expectRefused(s, "a job of 10,000 workers", refusal)

	var stored []*Job
	s.BeforeAdmission(misnamed, func() { stored = submitAll(s, huge) })
	for _, job := range stored {
		job.Eventually(Or(BeFailed(), Not(HaveNoPods())))
		job.Expect(BeFailed(), neverHaveHad(history.Pod))
	}
	s.Submit(TFJob().Named("valid").Workers(1)).Eventually(BeRunning())
}}
