package specs

import (
	"errors"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var workSpecs = []spec{
	independentWorkersKilled, workingWorkerKilled, workingEvaluatorKilled, workingSidecarKilled, proxyDelaysVerdict,
	resultUndoneBesideSidecar, workingStragglerTakenAsDone, stoppedWorkUnannounced, failedJobLosesLogs, refusedStopLeavesPodRunning,
	hangGoesUnnoticed, hungChiefNeverEnds, stalledJobNotRestarted, unseenWorkTakenForIdle,
}

// A spec here that expects work to be spared also has an idle twin. Its end shows that the operator has had time to judge.

const idleGrace = "tfjoblab.io/idle-grace"

// unconfigured is a job that leaves its clean-up to the operator.
func unconfigured() Manifest { return TFJob().Without("spec", "runPolicy", "cleanPodPolicy") }

// observed is unconfigured with a short idle-grace, and known is how long the operator may take to find a container idle.
func observed(s *Scenario) (_ Manifest, known time.Duration) {
	grace, known := s.IdleGrace()
	return unconfigured().Annotate(idleGrace, grace.String()), known
}

// works has a replica be busy or chatty from its start.
func works(role string, index int, how faketf.Action) faketf.Fault {
	return faketf.Fault{Role: role, Index: &index, Action: how}
}

var quiet = faketf.Fault{Action: faketf.Quiet}

func withSidecar(job Manifest, name string, faults ...faketf.Fault) Manifest {
	return job.Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers = append(t.Spec.Containers, builder.Container(name, faketf.Script{Strategy: faketf.Idle, Faults: faults}))
	})
}

// runOn holds while these replicas run in their first pods.
func runOn(replicas ...string) Matcher {
	matchers := []Matcher{haveSpared(replicas...)}
	for _, replica := range replicas {
		matchers = append(matchers, HaveProcess(replica))
	}
	return And(matchers...)
}

var independentWorkersKilled = spec{id: "independent-workers-killed", body: func(s *Scenario) {
	job := s.Start(unconfigured().Workers(2).Faults(works("worker", 1, faketf.Chatty)))

	job.Replica("worker-0").Exit(0)
	job.Given(countSucceeded("Worker", 1))

	job.Consistently(runOn("worker-1"))
	job.Replica("worker-1").Exit(0)
	job.Eventually(BeSucceeded(), HaveCounts("Worker", history.Counts{Succeeded: 2}))
}}

var workingWorkerKilled = spec{id: "working-worker-killed", body: func(s *Scenario) {
	manifest, known := observed(s)
	manifest = manifest.PS(1).Workers(4).Faults(works("worker", 1, faketf.Busy), works("worker", 2, faketf.Chatty))
	jobs := []*Job{s.Start(manifest.Named("led").Chief()), s.Start(manifest.Named("unled"))}

	jobs[0].Replica("chief-0").Exit(0)
	jobs[1].Replica("worker-0").Exit(0)

	for _, job := range jobs {
		job.EventuallyAfter(known, BeSucceeded(), Not(HaveProcess("worker-3")))
	}
	expectOfAll(s, jobs, "working workers and their server to be kept", runOn("worker-1", "worker-2", "ps-0"))
	for _, job := range jobs {
		job.Eventually(HaveCounts("Worker", history.Counts{Active: 2, Succeeded: 2}))
		job.Replica("worker-1").Exit(0)
		job.Replica("worker-2").Inject(quiet)
	}
	for _, job := range jobs {
		job.EventuallyAfter(known, HaveNoProcesses(), HaveCounts("Worker", history.Counts{Succeeded: 4}), HaveActive(0))
	}
}}

var workingEvaluatorKilled = spec{id: "working-evaluator-killed", body: func(s *Scenario) {
	manifest, known := observed(s)
	job := s.Start(manifest.Chief().PS(1).Evaluators(3).Faults(works("evaluator", 0, faketf.Busy), works("evaluator", 1, faketf.Chatty)))

	job.Replica("chief-0").Exit(0)

	job.EventuallyAfter(known, BeSucceeded(), Not(HaveProcess("ps-0")), Not(HaveProcess("evaluator-2")))
	job.Consistently(runOn("evaluator-0", "evaluator-1"))
	job.Eventually(HaveCounts("Evaluator", history.Counts{Active: 2, Succeeded: 1}))
}}

var workingSidecarKilled = spec{id: "working-sidecar-killed", body: func(s *Scenario) {
	manifest, known := observed(s)
	start := func(name string, faults ...faketf.Fault) *Job {
		return s.Start(withSidecar(manifest.Named(name).Workers(1), "uploader", faults...))
	}
	working := []*Job{start("busy", faketf.Fault{Action: faketf.Busy}), start("chatty", faketf.Fault{Action: faketf.Chatty})}
	idle := start("idle")

	for _, job := range append(working, idle) {
		job.Replica("worker-0").Exit(0)
	}

	idle.EventuallyAfter(known, BeSucceeded(), HaveNoProcesses(), haveSpared("worker-0"))
	expectOfAll(s, working, "a working sidecar to be waited for", BeUnfinished(), runOn("worker-0"))
	for _, job := range working {
		job.Replica("worker-0").Container("uploader").Exit(0)
		job.Eventually(BeSucceeded())
	}
}}

var proxyDelaysVerdict = spec{id: "proxy-delays-verdict", body: func(s *Scenario) {
	chatty := faketf.Fault{Action: faketf.Chatty}
	manifest := unconfigured().Workers(1).Restart(EveryRole, "ExitCode")
	meshed := s.Start(withSidecar(manifest.Named("meshed"), "istio-proxy", chatty))
	named := s.Start(withSidecar(manifest.Named("named").Annotate("tfjoblab.io/ignore-sidecars", "agent"), "agent", chatty))
	crashing := s.Start(withSidecar(manifest.Named("crashing"), "uploader", chatty))

	meshed.Replica("worker-0").Exit(0)
	named.Replica("worker-0").Exit(0)
	crashing.Replica("worker-0").OOMKill()

	meshed.Eventually(BeSucceeded(), HaveNoProcesses(), haveSpared("worker-0"))
	named.Eventually(BeSucceeded(), HaveNoProcesses())
	crashing.EventuallyUnfinished(HaveReplaced("worker-0"))
	crashing.Replica("worker-0").Exit(1)
	crashing.Eventually(BeFailed(), HaveNoProcesses())
}}

var resultUndoneBesideSidecar = spec{id: "result-undone-beside-sidecar", body: func(s *Scenario) {
	manifest := withSidecar(unconfigured().Workers(1), "uploader", faketf.Fault{Action: faketf.Chatty})
	requeued, late := s.Start(manifest.Named("requeued")), s.Start(withDeadline(s, manifest.Named("late")))
	requeued.Replica("worker-0").Exit(0)
	late.Replica("worker-0").Exit(0)
	awaitWitness(s)

	requeued.Suspend()
	requeued.Eventually(Or(BeSucceeded(), BeSuspended()))
	requeued.Resume()
	// The deadline falls after the exit, and has passed.
	limit := time.Since(*late.Snapshot().Status.StartTime).Truncate(time.Second) + time.Second
	if late.TrySet(int64(limit.Seconds()), "spec", "runPolicy", "activeDeadlineSeconds") != nil {
		limit = farDeadline(s) + time.Second // The CRD forbids the edit.
	}
	late.EventuallyAfter(limit, haveRunFor(limit))

	late.Consistently(NeverHaveBeen(history.Failed), runOn("worker-0"))
	requeued.Expect(BeSucceeded(), HaveIncarnations("worker-0", 1))
	late.Replica("worker-0").Container("uploader").Exit(0)
	late.Eventually(BeSucceeded())
}}

var workingStragglerTakenAsDone = spec{id: "working-straggler-taken-as-done", body: func(s *Scenario) {
	manifest, known := observed(s)
	manifest = manifest.Chief().PS(1).Workers(1).AllWorkers()
	working, idle := s.Start(manifest.Named("working").Faults(works("worker", 0, faketf.Busy))), s.Start(manifest.Named("idle"))

	working.Replica("chief-0").Exit(0)
	idle.Replica("chief-0").Exit(0)

	idle.EventuallyAfter(known, BeSucceeded(), HaveNoProcesses())
	working.Consistently(BeUnfinished(), runOn("worker-0", "ps-0"))
}}

var stoppedWorkUnannounced = spec{id: "stopped-work-unannounced", body: func(s *Scenario) {
	manifest := unconfigured().Workers(2).Faults(works("worker", 1, faketf.Chatty))
	for _, job := range slices.Concat(
		triggerEach(s, manifest.Clean("Running"), bySuccess),
		triggerEach(s, manifest, byFailure),
		triggerEach(s, manifest, byExit("expiry", "worker-0", 0, func(m Manifest) Manifest { return m.TTL(0) })),
	) {
		job.EventuallyAfter(reconcilePeriod, HaveNoProcesses(), HaveWarning(job.Name+"-worker-1"))
	}
}}

var failedJobLosesLogs = spec{id: "failed-job-loses-logs", body: func(s *Scenario) {
	const code = 17 // faketf logs the code with which it exits.
	s.Use(RealBackoff())
	job := s.Submit(unconfigured().PS(1).Workers(1).Restart(EveryRole, "OnFailure").BackoffLimit(1).
		Faults(faketf.Fault{Role: "worker", Action: faketf.SlowStart, Delay: faketf.Duration(time.Second)},
			faketf.Fault{Role: "worker", Action: faketf.Exit, Code: code}))
	job.GivenPer("in-place-restarts-reach-backoff-limit", Or(BeFailed(), haveRestartedInPlace("worker-0")))
	job.EventuallyAfter(backOff(1), BeFailed())

	job.Consistently(haveSpared("worker-0"))

	worker := job.Replica("worker-0")
	job.EventuallyAfter(backOff(2), haveSpared("worker-0"), To("show the crash in the log of worker-0", func(now Snapshot) bool {
		return now.Pod("worker-0") != nil && strings.Contains(worker.Log(), "code 17")
	}))
}}

var refusedStopLeavesPodRunning = spec{id: "refused-stop-leaves-pod-running", body: func(s *Scenario) {
	job := s.Start(unconfigured().PS(2).Workers(1))
	// A quota for the scope Terminating refuses a pod that gets a deadline.
	s.Refuse(Calls{Verb: Modify, Resource: "pods", Name: job.Name + "-ps-1"}, overQuota("pods", job.Name+"-ps-1"), UntilLifted).Optional()

	job.Replica("worker-0").Exit(1)

	job.Eventually(BeFailed(), HaveNoProcesses(), HavePods("ps-0", "worker-0"), HaveRunningPods(0))
	job.Consistently(haveSpared("ps-0"), HaveCounts("PS", history.Counts{}), countFailed("Worker", 1))
}}

var hangGoesUnnoticed = spec{id: "hang-goes-unnoticed", body: func(s *Scenario) {
	manifest, known := observed(s)
	manifest = manifest.Restart(EveryRole, "OnFailure")
	working := []*Job{
		s.Start(manifest.Named("busy").Workers(2).Faults(works("worker", 1, faketf.Busy))),
		s.Start(manifest.Named("chatty").Workers(2).Faults(works("worker", 1, faketf.Chatty))),
	}
	coordinated, unled := s.Start(manifest.Named("coordinated").Chief().PS(1).Workers(1)), s.Start(manifest.Named("unled").Workers(2))
	unled.Replica("worker-1").Exit(0)

	for _, job := range []*Job{coordinated, unled} {
		job.EventuallyUnfinishedAfter(known, Be("Stalled"), HaveWarning("TFJobStalled"))
	}
	coordinated.Replica("worker-0").Inject(faketf.Fault{Action: faketf.Chatty})
	coordinated.EventuallyUnfinishedAfter(known, Not(Be("Stalled")))

	expectOfAll(s, append(working, coordinated, unled), "no pod to be stopped", BeUnfinished(), runOn("worker-0"))
	for _, job := range working {
		job.Expect(NeverHaveBeen("Stalled"))
	}
}}

var hungChiefNeverEnds = spec{id: "hung-chief-never-ends", long: true, body: func(s *Scenario) {
	manifest, known := observed(s)
	manifest = manifest.Restart(EveryRole, "OnFailure")
	relapsing := s.Start(manifest.Named("relapsing").Chief().PS(1).Workers(1))
	exporting := s.Start(manifest.Named("exporting").Chief().PS(1).Workers(1).Faults(works("chief", 0, faketf.Busy)))
	relapsing.Replica("worker-0").Exit(0)
	exporting.Replica("worker-0").Exit(0)

	script := faketf.Script{Strategy: faketf.Estimator, Steps: steps, NoDeviceFilters: true}
	end := gateAt("chief", faketf.AtEnd, "end")
	end.Attempt = new(0)
	// The chief reports while it waits for the spec, and falls silent as it hangs.
	reported := s.Submit(manifest.Named("reported").Chief().PS(1).Workers(2).Trains(script).Faults(works("chief", 0, faketf.Chatty), end))
	chief := reported.Replica("chief-0")
	reported.Given(chief.AtGate("end"), HaveCounts("Worker", history.Counts{Succeeded: 2}))
	chief.Open("end")
	chief.Inject(quiet)

	reported.EventuallyAfter(known, BeSucceeded(), HaveIncarnations("chief-0", 2), HaveTrained("chief-0", steps), HaveNoProcesses())
	reported.Expect(HaveIncarnations("worker-0", 1))
	relapsing.EventuallyAfter(2*known, BeFailed(), HaveIncarnations("chief-0", 2), HaveNoProcesses())
	exporting.Expect(BeUnfinished(), NeverHaveBeen("Stalled"), runOn("chief-0", "ps-0"))
}}

var stalledJobNotRestarted = spec{id: "stalled-job-not-restarted", long: true, body: func(s *Scenario) {
	manifest, known := observed(s)

	job := s.Submit(manifest.Workers(2).BackoffLimit(0).Annotate("tfjoblab.io/stall-action", "Restart"))

	job.EventuallyUnfinishedAfter(known, HaveIncarnations("worker-0", 2), HaveIncarnations("worker-1", 2))
	job.EventuallyAfter(known, BeFailed(), HaveNoProcesses(), HaveIncarnations("worker-0", 2))
}}

var unseenWorkTakenForIdle = spec{id: "unseen-work-taken-for-idle", body: func(s *Scenario) {
	manifest, known := observed(s)
	forbidden := apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("the operator has no such right"))
	s.Refuse(Calls{Resource: UsageResource}, forbidden, UntilLifted).Optional()
	manifest = manifest.Restart(EveryRole, "OnFailure")
	hung, running := s.Start(manifest.Named("hung").Chief().PS(1).Workers(1)), s.Start(manifest.Named("running").Workers(1))
	uploading := s.Start(withSidecar(manifest.Named("uploading").Workers(1), "uploader"))
	evaluating := s.Start(manifest.Named("evaluating").Chief().Evaluators(1))

	hung.Replica("worker-0").Exit(0)
	uploading.Replica("worker-0").Exit(0)
	evaluating.Replica("chief-0").Exit(0)

	for _, job := range []*Job{hung, running, uploading, evaluating} {
		job.EventuallyAfter(known, haveConditionSaying("CPU usage cannot be read"))
	}
	s.Consistently("silence alone to stop nothing", func() error {
		return errors.Join(
			hung.Check(BeUnfinished(), runOn("chief-0", "ps-0")), running.Check(NeverHaveBeen("Stalled"), runOn("worker-0")),
			uploading.Check(BeUnfinished(), runOn("worker-0")), evaluating.Check(runOn("evaluator-0")))
	})
}}
