package specs

import (
	"fmt"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

var elasticSpecs = []spec{
	dynamicWorkerLossFailsJob, dynamicWorkerPermanentExit, scaleInFailsJob, staleTFConfigAfterResize, kubectlScale,
	kubectlScaleAddsNoRole, resizeRerunsFinishedJob, removedWorkerCountsAsSucceeded, scaleInPastAGapWedgesJob,
}

var dynamicWorkerLossFailsJob = spec{id: "dynamic-worker-loss-fails-job", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().PS(1).Workers(3).DynamicWorkers())
	goOn := And(BeUnfinished(), HaveRunning("ps-0"), HaveRunning("worker-0"))

	// The operator sees the failure alone, since a stop beside it would excuse it.
	job.Replica("worker-1").Exit(1)
	awaitWitness(s)
	job.Consistently(goOn)

	last := job.Replica("worker-2")
	pod := last.Pod()
	last.Delete()
	last.AwaitLastPhase(pod)
	awaitWitness(s)
	job.Consistently(goOn)

	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded(), HaveIncarnations("ps-0", 1), HaveIncarnations("worker-0", 1))
}}

var dynamicWorkerPermanentExit = spec{id: "dynamic-worker-permanent-exit", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2).DynamicWorkers().Restart(EveryRole, "ExitCode"))

	job.Replica("worker-1").Exit(1)

	job.EventuallyUnfinished(HaveActive(1))
	job.Consistently(BeUnfinished(), HaveRunning("worker-0"))
}}

var scaleInFailsJob = spec{id: "scale-in-fails-job", body: func(s *Scenario) {
	s.Use(Admission())
	job := s.Start(unhurried(TFJob().Chief().PS(2)))
	outlive, warned := stopSlowly(job, "ps-1"), haveWarningUnlike(job)

	if job.TrySet(1, "spec", "tfReplicaSpecs", "PS", "replicas") == nil {
		awaitWitness(s)
		allowReaction(s)
		// With no admission, a Warning is the only way to turn the edit down.
		if job.Check(Or(HaveTerminating("ps-1"), warned)) != nil {
			s.Unsupported("it ignores a lowered number of parameter servers")
		}
	}
	outlive()

	job.EventuallyUnfinished(HaveRunning("chief-0"), HaveRunning("ps-0"), Not(HaveTerminating("ps-1")))
}}

// agreeOnWorkers holds if exactly n workers run, and each was told of n.
func agreeOnWorkers(n int) Matcher {
	return And(HaveRunningPods(n), To(fmt.Sprintf("have told each worker of %d", n), func(s Snapshot) bool {
		for i := range n {
			if len(s.TFConfig(fmt.Sprint("worker-", i)).Addresses("worker")) != n {
				return false
			}
		}
		return true
	}))
}

var staleTFConfigAfterResize = spec{id: "stale-tfconfig-after-resize", body: func(s *Scenario) {
	s.Use(Admission())
	job := s.Start(TFJob().Workers(2).Restart(EveryRole, "OnFailure"))
	outcome, warned := agreeOnWorkers(2), haveWarningUnlike(job)

	if job.TrySet(3, "spec", "tfReplicaSpecs", "Worker", "replicas") == nil {
		outcome = Or(agreeOnWorkers(3), And(agreeOnWorkers(2), warned))
	}

	s.Settle() // An operator that warns and then restarts the group looks at first like one that only warns.
	job.EventuallyUnfinished(outcome)
}}

var kubectlScale = spec{id: "kubectl-scale", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	job := s.Start(TFJob().PS(1).Workers(1).DynamicWorkers())

	Expect(job.TryScaleSubresource(3)).To(Succeed(), "kubectl scale to be accepted")

	job.EventuallyUnfinished(HavePods("ps-0", "worker-0", "worker-1", "worker-2"), HaveActive(4))
	// An autoscaler reads the size back, and finds the pods to measure through the selector.
	status := job.ScaleSubresource().Status
	Expect(status.Replicas).To(BeEquivalentTo(3), "the scale subresource to count the workers")
	selector, err := labels.Parse(status.Selector)
	Expect(err).NotTo(HaveOccurred(), "a selector that parses")
	for _, pod := range job.Snapshot().Pods {
		role, _, _ := history.ReplicaOf(pod.Name)
		Expect(selector.Matches(labels.Set(pod.Labels))).To(Equal(role == "worker"),
			"%q to select the workers only, as seen on %s", selector, pod.Name)
	}
}}

var kubectlScaleAddsNoRole = spec{id: "kubectl-scale-adds-no-role", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	job := s.Start(TFJob().PS(1).Role("worker", 1).DynamicWorkers())

	Expect(job.TryScaleSubresource(3)).NotTo(Succeed(), "kubectl scale to be refused unless the key is Worker")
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

var removedWorkerCountsAsSucceeded = provoke("removed-worker-counts-as-succeeded",
	generate.Row(builder.New().Workers(2).Under(tfjob.OnFailure).DynamicWorkers(), "train",
		generate.Exit("worker-1", 0), generate.Scale(1)))

var scaleInPastAGapWedgesJob = provoke("scale-in-past-a-gap-wedges-job",
	generate.Row(builder.New().Workers(4).Under(tfjob.OnFailure).DynamicWorkers(), "train",
		generate.Away(script.Step{DeletePod: &script.End{Replica: "worker-2"}}, generate.Scale(2))...))
