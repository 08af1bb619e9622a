package specs

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var foundingSpecs = []spec{
	psOutlivesJob, stuckRunningAfterTraining, hungChiefIsNoSuccess, elasticVersionMismatch, scalingSparesSurvivors,
	suspendWithTTL, podgroupChurnAfterFinish,
}

const steps = 20

// gateAt holds a role's processes once that many steps are done.
func gateAt(role string, step int, gate string) faketf.Fault {
	return faketf.Fault{Role: role, Step: ptr.To(step), Action: faketf.Gate, Gate: gate}
}

// estimator really trains, and waits halfway for its leader's gate "half" to open.
func estimator(job Manifest, leader string) Manifest {
	return job.Trains(faketf.Script{Strategy: faketf.Estimator, Steps: steps}).Faults(gateAt(leader, steps/2, "half"))
}

var psOutlivesJob = spec{id: "ps-outlives-job", body: func(s *Scenario) {
	asReported := TFJob().GenerateName("trainer-").Role("MASTER", 1).Restart(EveryRole, "OnFailure").Clean("All")
	plain := s.Submit(estimator(TFJob().Chief().PS(2).Workers(2).Clean("Running"), "chief"))
	reported := s.Submit(estimator(asReported.PS(1).Workers(1), "master"))

	for leader, job := range inOrder(map[string]*Job{"chief-0": plain, "master-0": reported}) {
		job.Given(job.Replica(leader).AtGate("half"), HaveProcess("ps-0"))
		job.Replica(leader).Open("half")
	}

	plain.Eventually(BeSucceeded(), HaveNoProcesses(), HaveTrained("chief-0", steps))
	reported.Eventually(BeSucceeded(), HaveNoProcesses())
}}

// hang plays the report: with no device filters the workers leave first, and the chief can never close its session.
func hang(s *Scenario, manifest Manifest) *Job {
	script := faketf.Script{Strategy: faketf.Estimator, Steps: steps, NoDeviceFilters: true}
	job := s.Submit(manifest.Chief().PS(1).Workers(2).Evaluators(1).Restart("Evaluator", "Always").Clean("Running").
		Trains(script).Faults(gateAt("chief", faketf.AtEnd, "end")))
	chief := job.Replica("chief-0")
	job.Given(chief.AtGate("end"), HaveCounts("Worker", history.Counts{Succeeded: 2}))
	chief.Open("end")
	job.Given(chief.Reach("hung", func(state faketf.State) bool { return state.Phase == faketf.Hung && state.Checkpoint == steps }))
	return job
}

func haveRestartedInPlace(replica string) Matcher {
	return To("have restarted "+replica+" in place", func(s Snapshot) bool {
		pod := s.Pod(replica)
		restarted := func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }
		return pod != nil && slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), restarted)
	})
}

var stuckRunningAfterTraining = spec{id: "stuck-running-after-training", long: true, body: func(s *Scenario) {
	const grace, action = "tfjoblab.io/stall-grace", "tfjoblab.io/stall-action"
	job := hang(s, TFJob().Annotate(grace, "1h"))
	job.Given(haveRestartedInPlace("evaluator-0"))
	job.Expect(NeverHaveBeen("Stalled"))

	job.Set("1s", "metadata", "annotations", grace)
	job.Eventually(Be("Stalled"), HaveWarning("TFJobStalled"))
	job.Consistently(BeUnfinished(), HaveProcess("chief-0"))

	for name, verdict := range inOrder(map[string]Matcher{"Succeed": BeSucceeded(), "Fail": BeFailed()}) {
		job := hang(s, TFJob().GenerateName("ends-").Annotate(grace, "1h").Annotate(action, name))
		job.Set("2s", "metadata", "annotations", grace)
		job.Eventually(verdict, HaveNoProcesses(), HaveActive(0))
	}
}}

var hungChiefIsNoSuccess = spec{id: "hung-chief-is-no-success", body: func(s *Scenario) {
	job := aheadOfDeadline(s, func() *Job {
		job := hang(s, withDeadline(s, TFJob()))
		job.Given(haveRestartedInPlace("evaluator-0"))
		// An operator that gives up on a chief first watches it for a while.
		job.ConsistentlyPast(2*s.Timeouts.Quiet, BeUnfinished(), HaveProcess("chief-0"))
		return job
	})

	passDeadline(s, job)
	job.Eventually(BeFailed(), HaveNoProcesses(), NeverHaveBeen(history.Succeeded))
}}

// elastic trains by all-reduce, and worker 0 holds the group at the gates "0", "1" and so on.
func elastic(gates int) Manifest {
	job := TFJob().Workers(1).DynamicWorkers().Annotate("tfjoblab.io/elastic", "true").
		Trains(faketf.Script{Strategy: faketf.Elastic, Steps: steps}).
		Template("Worker", func(t *corev1.PodTemplateSpec) {
			ready := corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(faketf.DefaultControlPort)}
			t.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &ready}, PeriodSeconds: 1}
		})
	for i := range gates {
		hold := gateAt("worker", (i+1)*steps/(gates+1), fmt.Sprint(i))
		hold.Index = ptr.To(0)
		job = job.Faults(hold)
	}
	return job
}

func haveMembers(job *Job, n int) Matcher {
	return job.Replica("worker-0").Reach(fmt.Sprintf("in a group of %d", n), func(state faketf.State) bool {
		return len(state.Members) == n
	})
}

var elasticVersionMismatch = spec{id: "elastic-version-mismatch", long: true, body: func(s *Scenario) {
	// A kubelet's minute is slow to wait out, and any lag beyond the operator's reaction tells the same.
	lag := 3 * time.Second
	if s.Thorough() {
		lag = time.Minute
	}
	s.Use(VolumeLag(lag))
	job := s.Start(elastic(3))
	leader := job.Replica("worker-0")

	for i, size := range []int{2, 1, 2} {
		job.Given(leader.AtGate(fmt.Sprint(i)))
		job.Scale("Worker", size)
		job.EventuallyAfter(lag, haveMembers(job, size), HavePods([]string{"worker-0", "worker-1"}[:size]...))
		leader.Open(fmt.Sprint(i))
	}

	job.Eventually(BeSucceeded(), HaveTrained("worker-0", steps), HaveIncarnations("worker-0", 1), HaveIncarnations("worker-1", 2))
	for _, record := range s.History() {
		if p := record.Process; p != nil && p.Exited {
			Expect(p.ExitCode).To(BeZero(), "%s to leave by itself", p.Pod)
		}
	}
}}

var scalingSparesSurvivors = spec{id: "scaling-spares-survivors", body: func(s *Scenario) {
	// With no grace period the leaver is never seen failed, which is for dynamic-worker-loss-fails-job to judge.
	job := s.Start(stopsWithin(TFJob().PS(1).Workers(1).DynamicWorkers().Restart(EveryRole, "OnFailure"), 0))

	for _, size := range []int{2, 1, 2} {
		job.Scale("Worker", size)
		replicas := []string{"ps-0", "worker-0", "worker-1"}[:1+size]
		job.Eventually(HavePods(replicas...), HaveServices(replicas...), HaveRunningPods(1+size), HaveActive(1+size))
	}

	job.Expect(BeUnfinished(), HaveIncarnations("ps-0", 1), HaveIncarnations("worker-0", 1), Not(haveRestartedInPlace("worker-0")))
}}

var suspendWithTTL = spec{id: "suspend-with-ttl", body: func(s *Scenario) {
	const ttl = time.Second
	job := s.Start(estimator(TFJob().Chief().PS(1).Workers(1).TTL(ttl), "chief").Faults(gateAt("worker", steps/2, "half")))

	job.Suspend()
	job.Eventually(BeSuspended(), HaveNoPods(), HaveNoProcesses(), HaveActive(0))
	job.ConsistentlyPast(ttl, Exist(), BeSuspended(), HaveNoPods())

	job.Resume()
	job.Eventually(HaveRunningPods(3), Not(BeSuspended()))
	job.Replica("worker-0").Open("half")
	job.Replica("chief-0").Open("half")
	job.Eventually(BeSucceeded())
}}

var podgroupChurnAfterFinish = spec{id: "podgroup-churn-after-finish", body: func(s *Scenario) {
	s.Use(NoProcesses())
	succeeding := s.Start(TFJob().Named("succeeds").Workers(1).Clean("Running").TTL(72 * time.Hour))
	failing := s.Start(TFJob().Named("fails").Workers(1).Clean("Running").TTL(72 * time.Hour))

	succeeding.Replica("worker-0").Exit(0)
	failing.Replica("worker-0").Exit(1)
	succeeding.Given(BeSucceeded())
	failing.Given(BeFailed())

	jobs := []*Job{succeeding, failing}
	for _, job := range jobs {
		job.Eventually(HavePodGroups(0))
	}
	s.EventuallyQuiet()

	for _, job := range jobs {
		job.Touch()
		job.Replica("worker-0").Touch()
	}
	awaitWitness(s)
	expectOfAll(s, jobs, "a finished job never to get its PodGroup back", Exist(), haveHadOnePodGroup())
}}

// haveHadOnePodGroup holds if exactly one was ever created, and it is gone.
func haveHadOnePodGroup() Matcher {
	created := func(s Snapshot) int { return len(s.Changes(history.PodGroup, history.Added)) }
	return And(Have("had one PodGroup", created, Equal(1)), HavePodGroups(0))
}
