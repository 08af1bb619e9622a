package main

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// misreadingRoles changes every role that the planner is shown.
func misreadingRoles(change func(*v1.ReplicaSpec)) app.Hooks {
	return misreading(func(in *plan.Input) {
		for key, role := range in.Job.Spec.ReplicaSpecs {
			change(&role)
			in.Job.Spec.ReplicaSpecs[key] = role
		}
	})
}

// misbuilding changes each child of one type before it is created.
func misbuilding[T plan.Object](change func(T)) app.Hooks {
	return misacting(func(_ plan.Input, out *plan.Result) {
		for _, child := range all[T](out.Create) {
			change(child)
		}
	})
}

// stallingAfter creates no more pods for a job once that has upset it, like an operator that awaits an event that will never come.
func stallingAfter(upset func(plan.Input) bool) app.Hooks {
	var stalled sync.Map
	return misacting(func(in plan.Input, out *plan.Result) {
		if upset(in) {
			stalled.Store(in.Job.UID, true)
		}
		if _, upset := stalled.Load(in.Job.UID); upset {
			out.Create = slices.DeleteFunc(out.Create, is[*corev1.Pod])
		}
	})
}

func mistakingPolicy(policy, taken v1.RestartPolicy) app.Hooks {
	return misreadingRoles(func(role *v1.ReplicaSpec) {
		if role.RestartPolicy == policy {
			role.RestartPolicy = taken
		}
	})
}

var _ = mutant("takes-exitcode-for-onfailure", mistakingPolicy(v1.RestartExitCode, v1.RestartOnFailure), "restart-policy-reaches-pods")

var _ = mutant("takes-exitcode-for-never", mistakingPolicy(v1.RestartExitCode, v1.RestartNever),
	"exitcode-retry-fails-job", "exitcode-range-mismatch")

var _ = mutant("takes-never-for-exitcode", mistakingPolicy(v1.RestartNever, v1.RestartExitCode), "never-means-no-retry")

var _ = mutant("says-running-between-attempts", misreporting(func(_ plan.Input, status *v1.Status) {
	if restarting := status.Condition(v1.Restarting); restarting != nil {
		restarting.Type = v1.Running
	}
}), "retry-shows-as-restarting")

var _ = mutant("restarting-outranks-failure", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Status.Is(v1.Restarting) && out.Status != nil && out.Status.Is(v1.Failed) {
		*out = plan.Result{}
	}
}), "permanent-exit-stuck-restarting", "restarting-masks-permanent-failure")

var _ = mutant("has-no-backoff-limit", misreading(func(in *plan.Input) {
	in.Job.Spec.RunPolicy.BackoffLimit = nil
}), "in-place-restarts-reach-backoff-limit", "exitcode-ignores-backoff-limit",
	"evicted-without-exit-code-retried", "init-crashloop-escapes-backoff")

var _ = mutant("stalls-after-a-refusal", stallingAfter(func(in plan.Input) bool { return in.Refusal != nil }), "failed-create-stalls-retry")

// podsSeen holds UIDs.
var podsSeen sync.Map

var _ = mutant("loses-count-of-replacements", stallingAfter(func(in plan.Input) bool {
	for _, pod := range in.Pods {
		podsSeen.Store(pod.UID, true)
	}
	seen := 0
	for range podsSeen.Range {
		seen++
	}
	return seen >= 2
}), "deleted-pod-not-replaced-promptly")

var _ = mutant("restarts-replicas-alone", forcingOption("restart-scope", "Replica"),
	"lone-restart-hangs-peers", "group-restart-counts-once", "group-restart-is-whole")

var _ = mutant("awaits-lost-nodes-for-ever", forcingOption("lost-node-grace", "1000h"), "lost-node-pod-never-replaced")

var _ = mutant("awaits-termination-for-ever", forcingOption("terminating-grace", "1000h"), "stuck-terminating-blocks-restart")

var _ = mutant("never-backs-off", forcingOption("restart-backoff", "0s"), "restarts-back-off", "crashing-pod-replaced-without-pause")

var _ = mutant("takes-onfailure-for-never", mistakingPolicy(v1.RestartOnFailure, v1.RestartNever), "evicted-onfailure-pod-fails-job")

func misreadingLimit(limit func(int32) int32) app.Hooks {
	return misreading(func(in *plan.Input) {
		if given := in.Job.Spec.RunPolicy.BackoffLimit; given != nil {
			*given = limit(*given)
		}
	})
}

var (
	_ = mutant("doubles-the-backoff-limit", misreadingLimit(func(n int32) int32 { return 2 * n }),
		"in-place-restarts-reach-backoff-limit", "init-crashloop-escapes-backoff")
	_ = mutant("allows-no-restart", misreadingLimit(func(int32) int32 { return 0 }),
		"in-place-restarts-reach-backoff-limit", "init-crashloop-escapes-backoff")
)

var _ = mutant("overlooks-deleted-pods", misreadingPods(func(pod *corev1.Pod) { pod.DeletionTimestamp = nil }),
	"terminating-pod-counted-active")

// rereadingExits changes the exit code of every container that has failed.
func rereadingExits(code func(int32) int32) app.Hooks {
	return misreadingPods(func(pod *corev1.Pod) {
		for _, container := range pod.Status.ContainerStatuses {
			if exit := container.State.Terminated; exit != nil && exit.ExitCode != 0 {
				exit.ExitCode = code(exit.ExitCode)
			}
		}
	})
}

var _ = mutant("takes-every-exit-for-a-kill", rereadingExits(func(int32) int32 { return 137 }),
	"exitcode-range-mismatch", "exit-code-not-shown")

var _ = mutant("retries-exit-126", rereadingExits(func(code int32) int32 {
	if code == 126 {
		return 137
	}
	return code
}), "exitcode-range-mismatch")

var _ = mutant("reads-the-last-container", misreadingPods(func(pod *corev1.Pod) {
	statuses := pod.Status.ContainerStatuses
	main := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == v1.ContainerName })
	if main >= 0 && pod.Status.Phase == corev1.PodFailed {
		statuses[main].State = statuses[len(statuses)-1].State
	}
}), "exit-code-of-another-container")

var _ = mutant("keeps-retries-in-memory", forgettingAtRestart("restarts"), "exitcode-ignores-backoff-limit")

// overlookingRestarts hides those of the containers that pick returns.
func overlookingRestarts(pick func(*corev1.Pod) []corev1.ContainerStatus) app.Hooks {
	return misreadingPods(func(pod *corev1.Pod) {
		statuses := pick(pod)
		for i := range statuses {
			statuses[i].RestartCount, statuses[i].State.Waiting = 0, nil
		}
	})
}

func afterFirst(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	return statuses[min(1, len(statuses)):]
}

var _ = mutant("counts-only-the-first-container", overlookingRestarts(func(pod *corev1.Pod) []corev1.ContainerStatus {
	return afterFirst(pod.Status.ContainerStatuses)
}), "in-place-restarts-reach-backoff-limit")

var _ = mutant("counts-only-the-first-init-container", overlookingRestarts(func(pod *corev1.Pod) []corev1.ContainerStatus {
	return afterFirst(pod.Status.InitContainerStatuses)
}), "init-crashloop-escapes-backoff")

var _ = mutant("counts-no-init-container-under-always", overlookingRestarts(func(pod *corev1.Pod) []corev1.ContainerStatus {
	if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return nil
	}
	return pod.Status.InitContainerStatuses
}), "init-crashloop-escapes-backoff")
