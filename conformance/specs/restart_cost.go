package specs

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var restartCostSpecs = []spec{
	stoppedServerFailsJob, savingTogetherFailsJob, peerExcusesNeverEnd, sidecarRestartFailsJob, kubeletRestartsMiscounted,
	oneNodeUsesUpPromptRestarts, clockStepDelaysRestart, deletedPodCancelsRestarts, containerPolicyEscapesBackoff,
	limitFailureLostWithItsWrite, crashingPodReplacedWithoutPause,
}

// The specs here are the part of the restart area that is about what a failure costs.

// untilDisrupted holds the first run of a role halfway, at the gate "half".
func untilDisrupted(role string) faketf.Fault {
	hold := gateAt(role, steps/2, "half")
	hold.Index, hold.Attempt = new(0), new(0)
	return hold
}

var stoppedServerFailsJob = spec{id: "stopped-server-fails-job", body: func(s *Scenario) {
	manifest := TFJob().Chief().PS(1).Workers(1).BackoffLimit(0).
		Trains(faketf.Script{Strategy: faketf.ParameterServer, Steps: steps}).Faults(untilDisrupted("chief"))
	var jobs []*Job
	for _, policy := range []string{"ExitCode", "OnFailure"} {
		jobs = append(jobs, s.Start(manifest.Named(strings.ToLower(policy)).Restart(EveryRole, policy)))
	}
	for _, job := range jobs {
		job.Given(job.Replica("chief-0").AtGate("half"))
		job.Replica("ps-0").Drain()
	}

	for _, job := range jobs {
		job.EventuallyUnfinished(HaveReplaced("ps-0"))
		job.Replica("chief-0").Open("half")
		job.EventuallyAfter(backOff(1), Not(BeUnfinished()))
		job.Expect(BeSucceeded(), HaveTrained("chief-0", steps), Or(HaveIncarnations("chief-0", 2), haveRestartedInPlace("chief-0")))
	}
}}

var savingTogetherFailsJob = spec{id: "saving-together-fails-job", body: func(s *Scenario) {
	manifest := TFJob().Workers(3).AllWorkers().BackoffLimit(0).Trains(faketf.Script{Strategy: faketf.MultiWorker, Steps: steps}).
		Faults(faketf.Fault{Action: faketf.SaveTogetherOnSIGTERM}, untilDisrupted("worker"))
	var jobs []*Job
	for _, policy := range []string{"ExitCode", "OnFailure"} {
		jobs = append(jobs, s.Start(manifest.Named(strings.ToLower(policy)).Restart(EveryRole, policy)))
	}

	for _, job := range jobs {
		job.Given(job.Replica("worker-0").AtGate("half"))
		job.Replica("worker-2").Drain()
	}

	for _, job := range jobs {
		job.EventuallyAfter(backOff(1), Not(BeUnfinished()))
		job.Expect(BeSucceeded(), HaveTrained("worker-0", steps), HaveIncarnations("worker-2", 2))
	}
}}

var peerExcusesNeverEnd = spec{id: "peer-excuses-never-end", body: func(s *Scenario) {
	manifest := TFJob().Chief().PS(1)
	// A shared operator restarts when its turn comes, which may be after the usual minute.
	twice := s.Start(manifest.Named("twice").Annotate("tfjoblab.io/peer-grace", "1h"))
	late := s.Start(manifest.Named("late").Annotate("tfjoblab.io/peer-grace", "1s"))
	for _, job := range []*Job{late, twice} {
		job.Replica("ps-0").Drain()
		job.GivenPer("stopped-pod-fails-job", HaveReplaced("ps-0"))
	}

	for pods := 2; pods <= 3; pods++ {
		twice.Replica("chief-0").Exit(1)
		twice.EventuallyUnfinishedAfter(backOff(pods), HaveIncarnations("chief-0", pods), HaveRunning("chief-0"))
		s.Operator().Restart()
	}
	late.Consistently(BeUnfinished())

	for _, job := range []*Job{late, twice} {
		job.Replica("chief-0").Exit(1)
		job.Eventually(BeFailed())
	}
}}

var sidecarRestartFailsJob = spec{id: "sidecar-restart-fails-job", body: func(s *Scenario) {
	proxy := builder.Container("proxy", faketf.Script{Strategy: faketf.Idle})
	proxy.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	job := s.Start(loneWorker("Never").BackoffLimit(0).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = []corev1.Container{proxy}
	}))

	job.Replica("worker-0").Container("proxy").Exit(1)
	job.Given(Or(BeFailed(), To("have restarted its sidecar", func(s Snapshot) bool {
		pod := s.Pod("worker-0")
		return pod != nil && slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.RestartCount > 0
		})
	})))

	awaitWitness(s)
	job.Consistently(keepItsFirstPod("worker-0"))
}}

// behindGate keeps the node away from a job's pods, so that a spec can write what a kubelet shows in rare states.
func behindGate(job Manifest) Manifest {
	return job.Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/hold"}}
	})
}

// showRestarts has the pod of worker 0 say that each of its containers has been restarted, and is in a state that is given as JSON.
func showRestarts(job *Job, restarts int, state string) {
	job.Replica("worker-0").Do(fmt.Sprintf("%%s shows %d restart(s)", restarts), func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
		var statuses []string
		for _, c := range pod.Spec.Containers {
			statuses = append(statuses, fmt.Sprintf(`{"name":%q,"image":"x","imageID":"","ready":false,"restartCount":%d,"state":%s}`,
				c.Name, restarts, state))
		}
		patch := `{"status":{"phase":"Running","containerStatuses":[` + strings.Join(statuses, ",") + `]}}`
		return api.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(patch)))
	})
}

var kubeletRestartsMiscounted = spec{id: "kubelet-restarts-miscounted", body: func(s *Scenario) {
	lost := s.Submit(behindGate(loneWorker("OnFailure").Named("lost").BackoffLimit(1)))
	together := s.Submit(behindGate(loneWorker("Never").Named("together").Sidecar(EveryRole, "watcher").BackoffLimit(2)))

	showRestarts(lost, 1, `{"terminated":{"exitCode":137,"reason":"ContainerStatusUnknown"}}`)
	showRestarts(together, 1, `{"waiting":{"reason":"RestartingAllContainers"}}`)

	awaitWitness(s)
	expectOfAll(s, []*Job{lost, together}, "neither job to be at its limit, or blocked",
		BeUnfinished(), Not(haveConditionSaying("Blocked")))
}}

const promptRestarts, restartBackoff = "tfjoblab.io/prompt-restarts", "tfjoblab.io/restart-backoff"

var oneNodeUsesUpPromptRestarts = spec{id: "one-node-uses-up-prompt-restarts", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(3).DynamicWorkers().Annotate(promptRestarts, "1").Annotate(restartBackoff, "5m"))

	for _, replica := range []string{"worker-0", "worker-1", "worker-2"} {
		endByNode(job, replica, sigterm, emulator.NodeShutdown)
		job.EventuallyUnfinished(HaveReplaced(replica))
	}

	endByNode(job, "worker-2", sigterm, emulator.NodeShutdown)
	job.EventuallyUnfinished(HavePods("worker-0", "worker-1"))
	job.Scale("Worker", 4)
	job.EventuallyUnfinished(HaveRunning("worker-3"), HaveIncarnations("worker-2", 2))
}}

var ledgerTime = regexp.MustCompile(`"retryAt":\d+`)

var clockStepDelaysRestart = spec{id: "clock-step-delays-restart", body: func(s *Scenario) {
	job := s.Start(loneWorker("ExitCode").Annotate(promptRestarts, "0").Annotate(restartBackoff, "5m"))
	job.Replica("worker-0").OOMKill()
	job.Given(HaveNoPods(), haveConditionSaying("retryAt"))

	// To an operator whose clock has stepped back, each time that it has stored lies ahead.
	unwatched(s, func() {
		conditions := job.Snapshot().Status.Conditions
		at := slices.IndexFunc(conditions, func(c history.Condition) bool { return c.Type == tfjob.Ledger })
		ahead := ledgerTime.ReplaceAllString(conditions[at].Message, fmt.Sprint(`"retryAt":`, time.Now().Add(time.Hour).UnixMilli()))
		job.PatchStatus("the clock steps back an hour", `[{"op":"replace","path":"/status/conditions/%d/message","value":%q}]`, at, ahead)
		job.Set("1s", "metadata", "annotations", restartBackoff)
	})

	job.EventuallyUnfinished(HaveReplaced("worker-0"))
}}

var deletedPodCancelsRestarts = spec{id: "deleted-pod-cancels-restarts", body: func(s *Scenario) {
	// The pod that goes is an evaluator's, since the loss of a member would excuse the worker's crash.
	job := s.Start(TFJob().Workers(1).Evaluators(1).Restart(EveryRole, "OnFailure").BackoffLimit(2))
	job.Replica("evaluator-0").Exit(1)
	job.Given(haveRestartedInPlace("evaluator-0"))
	awaitWitness(s)
	s.Settle()

	unwatched(s, func() {
		job.Replica("evaluator-0").ForceDelete()
		job.Replica("worker-0").Exit(1)
		job.Given(haveRestartedInPlace("worker-0"))
	})

	job.Eventually(BeFailed())
}}

var containerPolicyEscapesBackoff = spec{id: "container-policy-escapes-backoff", body: func(s *Scenario) {
	job := s.Submit(behindGate(loneWorker("Never").BackoffLimit(1)))

	showRestarts(job, 2, `{"running":{}}`) // Few clusters let that container have a policy of its own yet.

	job.Eventually(BeFailed())
}}

var limitFailureLostWithItsWrite = spec{id: "limit-failure-lost-with-its-write", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(loneWorker("OnFailure").BackoffLimit(0).Clean("All"))
	s.Settle()
	refusal := s.Refuse(StatusWrites, etcdTimeout, UntilLifted)

	job.Replica("worker-0").Exit(1)
	refusal.Await()
	allowReaction(s)
	refusal.Lift()

	job.Eventually(Or(BeFailed(), haveHadPods("worker-0", ">", 1)))
	job.Expect(HaveIncarnations("worker-0", 1), BeFailed())
}}

var crashingPodReplacedWithoutPause = spec{id: "crashing-pod-replaced-without-pause", body: func(s *Scenario) {
	const most = 20
	s.Use(Disruptive())
	job := s.Submit(loneWorker("ExitCode").Faults(faketf.Fault{Action: faketf.OOMKill}))
	job.GivenPerAfter("exitcode-range-mismatch", backOff(1), haveHadPods("worker-0", ">", 1))

	// It goes on for as long as each new pod brings another within two quiet windows.
	for pods := 0; job.Snapshot().Incarnations("worker-0") > pods; {
		pods = job.Snapshot().Incarnations("worker-0")
		job.ConsistentlyPast(s.Timeouts.Quiet, haveHadPods("worker-0", "<=", most))
	}
	job.Delete(metav1.DeletePropagationBackground)
}}
