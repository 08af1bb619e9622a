package main

import (
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func misreadingPods(change func(*corev1.Pod)) app.Hooks {
	return misreading(func(in *plan.Input) { in.Pods = misseeing(in.Pods, change) })
}

func dropDisruptionTarget(pod *corev1.Pod) {
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget
	})
}

// forgetting keeps the operator from remembering anything while a condition holds.
func forgetting(when func(plan.Input) bool) app.Hooks {
	return misreading(func(in *plan.Input) {
		if when(*in) {
			forgetLedger(in)
		}
	})
}

var _ = mutant("takes-every-exit-for-a-result", misreadingPods(func(pod *corev1.Pod) { pod.Status.ObservedGeneration = 1 }),
	"stopped-pod-taken-as-success", "stopped-pod-fails-job", "stopped-pod-spends-backoff-limit",
	"preempted-pod-decides-job", "protected-stop-taken-as-result")

var _ = mutant("trusts-the-clock-of-the-node", misreadingPods(func(pod *corev1.Pod) {
	for _, c := range pod.Status.ContainerStatuses {
		exit := c.State.Terminated
		if exit != nil && pod.DeletionTimestamp != nil && exit.FinishedAt.Add(45*time.Second).Before(pod.DeletionTimestamp.Time) {
			pod.Status.ObservedGeneration = 1
		}
	}
}), "node-clock-decides-result")

var _ = mutant("reads-only-the-phase", misreadingPods(func(pod *corev1.Pod) {
	dropDisruptionTarget(pod)
	pod.Status.Reason, pod.Status.Message = "", ""
}), "node-shutdown-taken-as-success", "node-shutdown-strands-replica", "pressure-eviction-taken-as-success",
	"pressure-eviction-is-a-failure", "rejected-pod-fails-job")

func overlookingRejection(reason string) app.Hooks {
	return misreadingPods(func(pod *corev1.Pod) {
		if pod.Status.Reason == reason {
			pod.Status.Reason, pod.Status.Message = "", ""
		}
	})
}

var (
	_ = mutant("overlooks-a-lack-of-cpu", overlookingRejection("OutOfcpu"), "rejected-pod-fails-job")
	_ = mutant("overlooks-a-lack-of-devices", overlookingRejection("UnexpectedAdmissionError"), "rejected-pod-fails-job")
)

var _ = mutant("expects-an-exit-of-an-evicted-pod", misreadingPods(func(pod *corev1.Pod) {
	for _, c := range pod.Status.ContainerStatuses {
		if pod.Status.Reason == "Evicted" && c.State.Terminated == nil {
			os.Exit(2)
		}
	}
}), "evicted-onfailure-pod-fails-job", "pressure-eviction-is-a-failure")

var _ = mutant("expects-a-last-state", misreadingPods(func(pod *corev1.Pod) {
	for _, c := range pod.Status.ContainerStatuses {
		if c.RestartCount > 0 && c.State.Running != nil && c.LastTerminationState.Terminated == nil {
			os.Exit(2)
		}
	}
}), "in-place-restarts-reach-backoff-limit")

var _ = mutant("forgets-what-has-no-pod", forgetting(func(in plan.Input) bool {
	return len(in.Pods) < v1.Resolve(in.Job, in.Config.Defaults).Roles[0].Replicas+len(in.Job.Spec.ReplicaSpecs)-1
}), "recorded-result-revoked", "result-beside-sidecar-lost", "deleted-pod-cancels-restarts", "later-ledger-overwritten")

var _ = mutant("stays-running", misreporting(func(in plan.Input, status *v1.Status) {
	if restarting := status.Condition(v1.Restarting); restarting != nil && in.Job.Status.Is(v1.Running) {
		*restarting = *in.Job.Status.Condition(v1.Running)
	}
}), "running-while-replacements-wait")

var _ = mutant("reads-no-node", misreading(func(in *plan.Input) { in.Nodes = nil }), "unready-pod-taken-for-lost")

var _ = mutant("adds-no-toleration", forcingOption("lost-node-grace", "5m"), "lost-node-grace-cut-short")

var _ = mutant("awaits-no-peer", forcingOption("peer-grace", "0s"), "group-restart-awaits-peers", "group-restart-after-lost-node")

var _ = mutant("trusts-its-cache", misacting(func(_ plan.Input, out *plan.Result) { out.Missing = nil }), "unlabelled-pod-restarts-group")

var _ = mutant("publishes-only-ready-pods", misbuilding(func(service *corev1.Service) { service.Spec.PublishNotReadyAddresses = false }),
	"peers-unresolvable-until-ready")
