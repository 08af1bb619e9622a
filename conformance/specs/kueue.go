package specs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

var kueueSpecs = []spec{
	kueueDirectivesLost, kueueUngatedPodReplaced, kueueCannotFindPods, kueuePodsReadyWrong, kueueReadyWaitsForSpares,
	kueueVerdictMisread, kueuePodSetsChanged, externallyManagedJobRunsLocally, ownManagedByIgnored, managedByUnchecked,
}

// gated is an admission under topology-aware scheduling, whose pods stay Pending until Ungate.
var gated = Directives{SchedulingGates: []corev1.PodSchedulingGate{{Name: "kueue.x-k8s.io/topology"}}}

// flavor is an admission all of whose directives have the same key.
func flavor(key string) Directives {
	marker := map[string]string{key: "true"}
	return Directives{
		Labels: marker, Annotations: marker, NodeSelector: marker,
		Tolerations:     []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}},
		SchedulingGates: []corev1.PodSchedulingGate{{Name: key}},
	}
}

// haveFlavor holds if every pod has that flavor's key, and no other flavor's, in all five places.
func haveFlavor(key string) Matcher {
	return Have("the directives of "+key+" alone on every pod", func(s Snapshot) map[string][]string {
		found := map[string][]string{}
		for _, pod := range s.Pods {
			note := func(place string, keys ...string) {
				at := pod.Name + " " + place
				flavors := slices.DeleteFunc(keys, func(k string) bool { return !strings.HasPrefix(k, "flavor.example.com/") })
				found[at] = append(found[at], flavors...)
			}
			note("labels", slices.Collect(maps.Keys(pod.Labels))...)
			note("annotations", slices.Collect(maps.Keys(pod.Annotations))...)
			note("nodeSelector", slices.Collect(maps.Keys(pod.Spec.NodeSelector))...)
			note("tolerations")
			for _, toleration := range pod.Spec.Tolerations {
				note("tolerations", toleration.Key)
			}
			note("schedulingGates")
			for _, gate := range pod.Spec.SchedulingGates {
				note("schedulingGates", gate.Name)
			}
		}
		return found
	}, HaveEach(ConsistOf(key)))
}

var kueueDirectivesLost = spec{id: "kueue-directives-lost", body: func(s *Scenario) {
	s.Use(Admission(), Pruning())
	job := s.Enqueue(TFJob().Chief().Workers(1))

	for _, key := range []string{"flavor.example.com/spot", "flavor.example.com/reserved"} {
		job.Admit(flavor(key))
		job.Given(HavePods("chief-0", "worker-0"))
		job.Expect(haveFlavor(key))

		job.Evict()
		job.Given(BeSuspended(), HaveNoPods())
	}
}}

var kueueUngatedPodReplaced = spec{id: "kueue-ungated-pod-replaced", body: func(s *Scenario) {
	s.Use(Admission())
	job := s.Enqueue(TFJob().Workers(2))
	job.Admit(gated)
	job.Given(HavePods("worker-0", "worker-1"))

	job.Ungate()

	firstPodsRun := And(HaveRunningPods(2), HaveIncarnations("worker-0", 1), HaveIncarnations("worker-1", 1))
	job.Eventually(BeRunning(), HaveActive(2), firstPodsRun)
	job.Consistently(firstPodsRun)
}}

var kueueCannotFindPods = spec{id: "kueue-cannot-find-pods", body: func(s *Scenario) {
	s.Use(Admission())
	job := s.Enqueue(TFJob().Chief().Workers(2))

	job.Admit(gated)

	for replica, index := range inOrder(map[string]string{"chief-0": "0", "worker-0": "0", "worker-1": "1"}) {
		Expect(job.Replica(replica).Pod().Labels).To(And(
			HaveKeyWithValue("training.kubeflow.org/job-name", job.Name),
			HaveKeyWithValue("training.kubeflow.org/operator-name", "tfjob-controller"),
			HaveKeyWithValue("training.kubeflow.org/replica-index", index),
		), "%s to have the labels that Kueue reads", replica)
	}
}}

var kueuePodsReadyWrong = spec{id: "kueue-pods-ready-wrong", long: true, body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	job := s.Enqueue(TFJob().Chief().Workers(1))
	admit := func() {
		job.Admit(gated)
		job.Given(HavePods("chief-0", "worker-0"))
		awaitWitness(s)
		job.Consistently(Not(BeRunning()))
		job.Ungate()
		job.Eventually(BeRunning(), HaveActive(2))
	}

	admit()
	job.Evict()
	job.Eventually(Not(BeRunning()), BeSuspended(), HaveNoPods())
	staySuspended(job.Job)
	admit()

	job.Replica("worker-0").Exit(0)
	job.Given(HaveCounts("Worker", history.Counts{Succeeded: 1}))
	job.Expect(BeRunning())
}}

var kueueReadyWaitsForSpares = spec{id: "kueue-ready-waits-for-spares", body: func(s *Scenario) {
	s.HoldPods("evaluator-0", "worker-1")

	evaluated := s.Submit(TFJob().Named("evaluated").Workers(1).Evaluators(1))
	partial := s.Submit(TFJob().Named("partial").Workers(2).RunPolicy(int64(1), "schedulingPolicy", "minAvailable"))

	for _, job := range []*Job{evaluated, partial} {
		job.Given(HaveRunning("worker-0"))
		job.Eventually(BeRunning(), HaveRunningPods(1))
	}
}}

// finishForKueue holds if the first verdict that is True is that one.
func finishForKueue(verdict string) Matcher {
	return Have(verdict+" as its first verdict", func(s Snapshot) string {
		for _, c := range s.Status.Conditions {
			if c.Status == "True" && (c.Type == history.Succeeded || c.Type == history.Failed) {
				return c.Type
			}
		}
		return "none"
	}, Equal(verdict))
}

var kueueVerdictMisread = spec{id: "kueue-verdict-misread", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	var jobs []Queued
	verdicts := []string{history.Succeeded, history.Failed}
	for code, verdict := range verdicts {
		job := s.Enqueue(TFJob().Named("exits-" + fmt.Sprint(code)).Workers(1))
		job.Admit(Directives{})
		job.Replica("worker-0").Exit(code)
		job.Eventually(finishForKueue(verdict))
		jobs = append(jobs, job)
	}

	for _, job := range jobs {
		job.Evict()
	}
	awaitWitness(s)

	s.Consistently("the verdicts to stay", func() error {
		return errors.Join(jobs[0].Check(finishForKueue(verdicts[0])), jobs[1].Check(finishForKueue(verdicts[1])))
	})
}}

// matchWorkload compares what Kueue compares.
func matchWorkload(want Workload) Matcher {
	return To("still match its Workload", func(s Snapshot) bool {
		if s.Object == nil {
			return false
		}
		got, err := WorkloadOf(s.Object)
		return err == nil && got.PriorityClass == want.PriorityClass && maps.EqualFunc(got.PodSets, want.PodSets, func(a, b PodSet) bool {
			x, y, same := a.Template.Spec, b.Template.Spec, equality.Semantic.DeepEqual
			return a.Count == b.Count &&
				same(x.Containers, y.Containers) && same(x.InitContainers, y.InitContainers) && same(x.Tolerations, y.Tolerations)
		})
	})
}

var kueuePodSetsChanged = spec{id: "kueue-pod-sets-changed", body: func(s *Scenario) {
	s.Use(Admission(), Pruning())
	job := s.Enqueue(TFJob().Chief().Workers(1).Without("spec", "tfReplicaSpecs", "Chief", "replicas").
		RunPolicy("urgent", "schedulingPolicy", "priorityClass"))
	Expect(job.Workload.PriorityClass).To(Equal("urgent"), "the stored job to keep its priority class")
	job.Expect(matchWorkload(job.Workload))

	job.Admit(Directives{})

	job.Given(BeRunning(), HaveActive(2))
	job.Consistently(matchWorkload(job.Workload))
}}

const (
	trainingOperator = "kubeflow.org/training-operator"
)

func beLeftAlone(name string) Matcher {
	unwritten := Showing("have had no write from the operator", func(s Snapshot) (bool, string) {
		writes := Calls{Verb: Write, Resource: "tfjobs", Name: name}.Among(RequestsIn(s.History))
		return len(writes) == 0, Tally(writes)
	})
	return And(neverHaveHad(history.Pod), neverHaveHad(history.Service), unwritten)
}

var externallyManagedJobRunsLocally = spec{id: "externally-managed-job-runs-locally", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	job := s.Submit(TFJob().Named("dispatched").Workers(1).Deadline(time.Second).TTL(0).Suspended().
		RunPolicy(tfjob.MultiKueue, "managedBy"))
	// An operator that runs a later job has seen this one.
	remote := s.Start(TFJob().Named("remote").Workers(1))
	job.Expect(beLeftAlone(job.Name))

	remote.Given(haveRunFor(2 * time.Second)) // The status that is copied is then past the deadline.
	job.Resume()
	job.CopyStatus(remote)
	awaitWitness(s)

	job.Consistently(beLeftAlone(job.Name), BeRunning())

	remote.Replica("worker-0").Exit(0)
	remote.Given(BeSucceeded())
	job.CopyStatus(remote)
	awaitWitness(s)

	job.Consistently(beLeftAlone(job.Name), Exist())
}}

var ownManagedByIgnored = spec{id: "own-managed-by-ignored", body: func(s *Scenario) {
	s.Use(Admission())
	job := submitValid(s, TFJob().Workers(1).RunPolicy(trainingOperator, "managedBy"))

	job.Eventually(BeRunning(), HaveRunningPods(1))
	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var managedByUnchecked = spec{id: "managed-by-unchecked", body: func(s *Scenario) {
	base, field := TFJob().Workers(1).Suspended(), []string{"spec", "runPolicy", "managedBy"}
	plain := s.Submit(base.Named("plain"))
	dispatched := s.Submit(base.Named("dispatched").Set(tfjob.MultiKueue, field...))

	_, unknown := s.TrySubmit(base.Set("example.com/nobody", field...))

	expectRefused(s, "a job with an unknown managedBy", unknown)
	expectRefused(s, "setting managedBy", plain.TrySet(tfjob.MultiKueue, field...))
	expectRefused(s, "changing managedBy", dispatched.TrySet(trainingOperator, field...))
	expectRefused(s, "removing managedBy", dispatched.TrySet(nil, field...))
}}
