package specs

import (
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

var gangSpecs = []spec{
	podsCreatedBeforeGangAdmitted, podgroupAdmissionNotNoticed, statusRejectedWhileGangPending, podgroupUpdateCrashesOperator,
	gangSchedulerNameNotSet, podsNotLinkedToPodGroup, singleReplicaGetsNoGroup, schedulingPolicyNotPropagated, podgroupEmptyQueue,
	podgroupQueueOverwritten, jobQueueMutable, podgroupStaleAfterResize, restartDeletesPodgroup, recreatedGangLosesPodgroup,
	podgroupCleanupAfterTTL, podgroupCleanupAfterLimit, podgroupAPIMissingSilent, minresourcesOmitsGPUs, minresourcesUndercounts,
	gangWaitingTouchWrites, coschedulingGangNotFormed, coschedulingSchedulerNameNotSet, coschedulingPolicyIgnored,
	coschedulingGroupOutlivesJob, gangShortAfterFinish, coschedulingShortAfterFinish, minresourcesMissPodLimits,
	deadlineIgnoredWhileGangWaits, deletedPodGroupComesBack,
}

func cpu(quantity string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(quantity)}
}

var namingAnotherScheduler = TFJob().Named("other").Workers(1).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
	t.Spec.SchedulerName = "other"
})

const gpu = "example.com/gpu"

// requesting gives every pod a request for 10m of CPU.
func requesting(job Manifest) Manifest {
	return job.Template(EveryRole, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Resources.Requests = cpu("10m") })
}

var podsCreatedBeforeGangAdmitted = spec{id: "pods-created-before-gang-admitted", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(TFJob().PS(1).Workers(1))
	job.PodGroup()

	job.Touch()
	awaitGangWitness(s)
	job.Consistently(neverHaveHad(history.Pod))

	job.AdmitGang()
	job.NudgePastGang()
	job.Eventually(HaveRunningPods(2))
}}

var podgroupAdmissionNotNoticed = spec{id: "podgroup-admission-not-noticed", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(TFJob().PS(1).Workers(1))
	job.PodGroup()
	// Not Settle, since polling is a fair way to notice.
	job.Consistently(BeUnfinished())

	job.AdmitGang()

	job.Eventually(HaveRunningPods(2))
}}

var statusRejectedWhileGangPending = spec{id: "status-rejected-while-gang-pending", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(TFJob().Workers(2))

	job.PodGroup()

	job.Eventually(Be(history.Created))
}}

var podgroupUpdateCrashesOperator = spec{id: "podgroup-update-crashes-operator", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))

	job.PatchPodGroup(`{"status":{"running":1,"conditions":[{"type":"Scheduled","status":"True","reason":"tasks in gang are ready to be scheduled"}]}}`)

	job.Consistently(BeRunning())
	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var gangSchedulerNameNotSet = spec{id: "gang-scheduler-name-not-set", body: func(s *Scenario) {
	plain := s.Submit(TFJob().Named("plain").Workers(1))
	other := s.Submit(namingAnotherScheduler)
	plain.NudgePastGang()
	other.NudgePastGang()

	Expect(plain.Replica("worker-0").Pod().Spec.SchedulerName).To(Equal("volcano"), "a pod that names no scheduler to go to Volcano")
	Expect(other.Replica("worker-0").Pod().Spec.SchedulerName).To(Equal("other"), "a pod to keep the scheduler that its template names")
}}

var podsNotLinkedToPodGroup = childrenSpec("pods-not-linked-to-podgroup", TFJob().PS(1).Workers(1))

var singleReplicaGetsNoGroup = spec{id: "single-replica-gets-no-group", body: func(s *Scenario) {
	job := s.Submit(TFJob().Workers(1))

	job.Eventually(HaveGang(Gang{MinMember: 1}))
}}

var schedulingPolicyNotPropagated = spec{id: "scheduling-policy-not-propagated", body: func(s *Scenario) {
	s.Use(HeldGangs())

	job := s.Submit(requesting(TFJob().Workers(3)).RunPolicy(map[string]any{
		"queue": "research", "priorityClass": "urgent", "minAvailable": int64(2), "minResources": map[string]any{"cpu": "7"},
	}, "schedulingPolicy"))

	job.Eventually(HaveGang(Gang{Queue: "research", PriorityClassName: "urgent", MinMember: 2, MinResources: cpu("7")}))
}}

var podgroupEmptyQueue = spec{id: "podgroup-empty-queue", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(TFJob().Workers(2))

	job.PodGroup()

	// Volcano's CRD fills in a queue that is left out, but not one that is blank.
	if queue, set, _ := unstructured.NestedString(job.PodGroup().Object, "spec", "queue"); set {
		Expect(queue).To(Equal("default"), "the PodGroup to be in the default queue")
	}
}}

var podgroupQueueOverwritten = spec{id: "podgroup-queue-overwritten", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2))

	job.PatchPodGroup(`{"spec":{"queue":"site"}}`)

	// The new count shows that the operator has been over the job since.
	job.Replica("worker-1").Exit(0)
	job.Given(HaveCounts("Worker", history.Counts{Active: 1, Succeeded: 1}))
	job.Consistently(HaveGang(Gang{Queue: "site"}))
}}

var jobQueueMutable = spec{id: "job-queue-mutable", body: func(s *Scenario) {
	s.Use(Admission(), HeldGangs())
	job := s.Submit(TFJob().Workers(2).RunPolicy("research", "schedulingPolicy", "queue"))
	job.PodGroup()

	expectRefused(s, "changing the queue", job.TrySet("production", "spec", "runPolicy", "schedulingPolicy", "queue"))
}}

var podgroupStaleAfterResize = spec{id: "podgroup-stale-after-resize", body: func(s *Scenario) {
	job := s.Start(requesting(TFJob().Workers(2).DynamicWorkers()))
	job.Given(HaveGang(Gang{MinMember: 2}))

	job.Scale("Worker", 3)
	job.Eventually(HaveGang(Gang{MinMember: 3, MinResources: cpu("30m")}))

	job.Set(1, "spec", "runPolicy", "schedulingPolicy", "minAvailable")
	job.Eventually(HaveGang(Gang{MinMember: 1, MinResources: cpu("10m")}))

	// One at a time, since an operator may write the whole group for a change that it does notice.
	if job.TrySet("urgent", "spec", "runPolicy", "schedulingPolicy", "priorityClass") == nil {
		job.Eventually(HaveGang(Gang{PriorityClassName: "urgent"}))
	}
	if job.TrySet(map[string]any{"cpu": "15m"}, "spec", "runPolicy", "schedulingPolicy", "minResources") == nil {
		job.Eventually(HaveGang(Gang{MinResources: cpu("15m")}))
	}
}}

var restartDeletesPodgroup = spec{id: "restart-deletes-podgroup", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2).Restart(EveryRole, "ExitCode"))
	group := job.PodGroup().GetUID()

	job.Replica("worker-1").Exit(137)

	job.EventuallyAfter(backOff(1), haveHadPods("worker-1", ">", 1))
	job.Consistently(To("have kept its first PodGroup", func(s Snapshot) bool {
		return len(s.PodGroups) == 1 && s.PodGroups[0].GetUID() == group
	}))
}}

var recreatedGangLosesPodgroup = spec{id: "recreated-gang-loses-podgroup", body: func(s *Scenario) {
	s.Use(HeldGangs())
	old := s.Submit(TFJob().Workers(2))
	release := old.PinPodGroup()
	s.Settle() // A job that is deleted during a pass leaves stale expectations, which is another fault.
	old.Delete(metav1.DeletePropagationBackground)
	old.Given(BeGone())

	job := s.Submit(TFJob().Workers(2))
	awaitGangWitness(s)
	// Its own status writes may wake an operator for a while, which would hide that nothing else does.
	writes, since := 0, time.Now()
	job.ComesTo(0, To("rest, unless the operator polls", func(now Snapshot) bool {
		if n := len(now.Changes(history.TFJob, history.Modified)); n != writes {
			writes, since = n, time.Now()
		}
		return time.Since(since) > s.Timeouts.Quiet
	}))
	job.Expect(BeUnfinished())
	release()

	job.EventuallyUnfinished(HavePodGroups(1))
	job.AdmitGang()
	job.NudgePastGang()
	job.EventuallyUnfinished(HaveRunningPods(2))
}}

// expectPodGroupToGoFirst ends a job that has a TTL of 0. The operator may not delete the job,
// or the garbage collector would remove the PodGroup for it. It need not have tried by the time that the PodGroup goes.
func expectPodGroupToGoFirst(s *Scenario, e ending) {
	job := s.Start(e.prepare(s, TFJob().Workers(1).TTL(0)))
	job.PodGroup()
	s.Refuse(Calls{Verb: "delete", Resource: "tfjobs"}, webhookDown, UntilLifted).Optional()

	e.trigger(s, job)

	job.Eventually(HavePodGroups(0))
	job.Expect(Exist())
}

var podgroupCleanupAfterTTL = spec{id: "podgroup-cleanup-after-ttl", body: func(s *Scenario) {
	expectPodGroupToGoFirst(s, byFailure)
}}

var podgroupCleanupAfterLimit = spec{id: "podgroup-cleanup-after-limit", body: func(s *Scenario) {
	expectPodGroupToGoFirst(s, byDeadline)
}}

var podgroupAPIMissingSilent = spec{id: "podgroup-api-missing-silent", body: func(s *Scenario) {
	missing := apierrors.NewNotFound(schema.GroupResource{Group: tfjob.VolcanoKind.Group, Resource: "podgroups"}, "")
	refusal := s.Refuse(Calls{Verb: Write, Resource: "podgroups"}, missing, UntilLifted)
	job := s.Submit(TFJob().Workers(1))
	refusal.Await()

	// Not any Warning, since some releases warn of other things on every gang, or pass on what the scheduler says of a pod.
	job.Eventually(Have("a Warning event or a condition about its PodGroup", func(now Snapshot) []string {
		said := complaints(now)
		for _, c := range now.Status.Conditions {
			said = append(said, c.Reason+" "+c.Message)
		}
		// The namespace is named after this spec, and messages quote it.
		for i := range said {
			said[i] = strings.ReplaceAll(said[i], s.Namespace, "NAMESPACE")
		}
		return said
	}, ContainElement(MatchRegexp(`(?i)podgroup|creat.*pod group|pod group.*creat`))))

	refusal.Lift()
	job.Eventually(HavePodGroups(1))
}}

var minresourcesOmitsGPUs = spec{id: "minresources-omits-gpus", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(requesting(TFJob().PS(1).Workers(2)).Template("Worker", func(t *corev1.PodTemplateSpec) {
		resources := &t.Spec.Containers[0].Resources
		resources.Requests[gpu], resources.Limits = resource.MustParse("2"), corev1.ResourceList{gpu: resource.MustParse("2")}
	}))

	job.PodGroup()

	want := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("30m"), gpu: resource.MustParse("4")}
	job.Expect(HaveGang(Gang{MinResources: want}))
}}

var minresourcesUndercounts = spec{id: "minresources-undercounts", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(requesting(TFJob().Workers(2)).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
		t.Spec.InitContainers = []corev1.Container{
			{Name: "fetch", Image: Image, Resources: corev1.ResourceRequirements{Requests: cpu("50m")}},
		}
	}))

	job.PodGroup()

	want := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), gpu: resource.MustParse("2")}
	job.Expect(HaveGang(Gang{MinResources: want}))
}}

var gangWaitingTouchWrites = spec{id: "gang-waiting-touch-writes", body: func(s *Scenario) {
	s.Use(HeldGangs())
	job := s.Submit(TFJob().Workers(1))
	job.PodGroup()

	expectTouchToWriteNothing(s, job)

	awaitGangWitness(s) // Silence counts only from an operator that is listening.
}}

var coschedulingGangNotFormed = spec{id: "coscheduling-gang-not-formed", body: func(s *Scenario) {
	// That scheduler looks at a PodGroup only once its pods exist.
	s.Use(HeldGangs())

	job := s.Submit(requesting(TFJob().PS(1).Workers(1)).RunPolicy(int64(45), "schedulingPolicy", "scheduleTimeoutSeconds"))

	job.Eventually(HaveGang(Gang{MinMember: 2, MinResources: cpu("20m"), ScheduleTimeoutSeconds: 45}), HavePods("ps-0", "worker-0"))
	for _, pod := range job.Snapshot().Pods {
		Expect(pod.Labels).To(HaveKeyWithValue(tfjob.CoschedulingLabel, job.PodGroup().GetName()),
			"%s to name its PodGroup", pod.Name)
	}
	Expect(s.Submit(namingAnotherScheduler).Replica("worker-0").Pod().Spec.SchedulerName).
		To(Equal("other"), "a pod to keep the scheduler that its template names")
}}

var coschedulingSchedulerNameNotSet = spec{id: "coscheduling-scheduler-name-not-set", body: func(s *Scenario) {
	pod := s.Submit(TFJob().Workers(1)).Replica("worker-0").Pod()

	Expect(pod.Spec.SchedulerName).NotTo(Equal(corev1.DefaultSchedulerName), "a pod that names no scheduler to go to the gang scheduler")
}}

var coschedulingPolicyIgnored = spec{id: "coscheduling-policy-ignored", body: func(s *Scenario) {
	policy := func(members int64, cpus string) map[string]any {
		return map[string]any{"minAvailable": members, "minResources": map[string]any{"cpu": cpus}}
	}
	job := s.Submit(requesting(TFJob().Workers(3)).RunPolicy(policy(2, "70m"), "schedulingPolicy"))
	job.Eventually(HaveGang(Gang{MinMember: 2, MinResources: cpu("70m")}))

	job.Set(policy(1, "50m"), "spec", "runPolicy", "schedulingPolicy")

	job.Eventually(HaveGang(Gang{MinMember: 1, MinResources: cpu("50m")}))

	if job.TrySet(45, "spec", "runPolicy", "schedulingPolicy", "scheduleTimeoutSeconds") == nil {
		job.Eventually(HaveGang(Gang{ScheduleTimeoutSeconds: 45}))
	}
}}

var coschedulingGroupOutlivesJob = spec{id: "coscheduling-group-outlives-job", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))
	job.PodGroup()

	if s.Claims(requirement.Suspend) {
		job.Suspend()
		job.Eventually(HavePodGroups(0), HaveNoPods(), BeSuspended())
		staySuspended(job)
		job.Resume()
		job.Eventually(HavePodGroups(1), BeRunning())
	}

	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded(), HavePodGroups(0))
}}

// expectChiefToReturn replaces the chief of a gang one of whose workers has finished.
func expectChiefToReturn(s *Scenario, meanwhile func(finished Replica)) {
	job := s.Start(TFJob().Chief().Workers(2).Restart(EveryRole, "OnFailure"))
	job.Replica("worker-1").Exit(0)
	job.Given(countSucceeded("Worker", 1))
	meanwhile(job.Replica("worker-1"))

	deleteUnwatched(s, job.Replica("chief-0"))

	job.EventuallyUnfinished(HaveReplaced("chief-0"))
}

var gangShortAfterFinish = spec{id: "gang-short-after-finish", body: func(s *Scenario) { expectChiefToReturn(s, Replica.ForceDelete) }}

var coschedulingShortAfterFinish = spec{id: "coscheduling-short-after-finish", body: func(s *Scenario) {
	expectChiefToReturn(s, func(Replica) {})
}}

var minresourcesMissPodLimits = spec{id: "minresources-miss-pod-limits", body: func(s *Scenario) {
	s.Use(HeldGangs())

	job := s.Submit(TFJob().Workers(2).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers, t.Spec.Containers[0].Resources = nil, corev1.ResourceRequirements{}
		t.Spec.Resources = &corev1.ResourceRequirements{Limits: cpu("100m")}
	}))

	job.PodGroup()
	job.Eventually(HaveGang(Gang{MinResources: cpu("200m")}))
}}

var deadlineIgnoredWhileGangWaits = spec{id: "deadline-ignored-while-gang-waits", body: func(s *Scenario) {
	s.Use(HeldGangs())
	expectDeadlineToCoverTheWait(s)
}}

var deletedPodGroupComesBack = provoke("deleted-podgroup-comes-back", generate.LostGang())
