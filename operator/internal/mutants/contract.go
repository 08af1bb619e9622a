package main

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var _ = mutant("retries-a-server-on-any-code", misreadingPods(func(pod *corev1.Pod) {
	for _, c := range pod.Status.ContainerStatuses {
		if ended := c.State.Terminated; ended != nil && ended.ExitCode == 1 && pod.Labels[v1.LabelRole] == "ps" {
			ended.ExitCode = 137
		}
	}
}), "table-of-endings")

var _ = mutant("drops-pull-secrets", misbuilding(func(pod *corev1.Pod) { pod.Spec.ImagePullSecrets = nil }), "table-of-shapes")

var _ = mutant("sorts-workers-as-strings",
	rewritingEnv("TF_CONFIG", `("[^"]*-worker-2\.[^"]*"),(.*),("[^"]*-worker-10\.[^"]*")`, "$3,$1,$2"), "table-of-shapes")

var _ = mutant("ttl-counts-from-the-start-time", misacting(func(in plan.Input, out *plan.Result) {
	ttl, status := in.Job.Spec.RunPolicy.TTLSecondsAfterFinished, in.Job.Status
	if ttl != nil && status.Finished() && status.StartTime != nil {
		out.DeleteJob = out.DeleteJob || in.Now.Sub(status.StartTime.Time) >= time.Duration(*ttl)*time.Second
	}
}), "table-of-limits")

// firstSeen holds, by UID, when this process first saw each job.
var firstSeen sync.Map

var _ = mutant("deadline-begins-again-at-restart", misreading(func(in *plan.Input) {
	seen, _ := firstSeen.LoadOrStore(in.Job.UID, in.Now)
	if deadline, start := in.Job.Spec.RunPolicy.ActiveDeadlineSeconds, in.Job.Status.StartTime; deadline != nil && start != nil {
		*deadline += max(0, int64(seen.(time.Time).Sub(start.Time).Seconds()))
	}
}), "table-of-limits")

// firstDeadline holds, by UID, the deadline with which each job was first seen.
var firstDeadline sync.Map

var _ = mutant("ignores-edits-of-the-deadline", misreading(func(in *plan.Input) {
	first, _ := firstDeadline.LoadOrStore(in.Job.UID, in.Job.Spec.RunPolicy.ActiveDeadlineSeconds)
	in.Job.Spec.RunPolicy.ActiveDeadlineSeconds = first.(*int64)
}), "table-of-limits")

var _ = mutant("misses-services-lost-while-away", misacting(func(in plan.Input, out *plan.Result) {
	if restarted() && in.Job.Status.Is(v1.Running) && !slices.ContainsFunc(out.Create, is[*corev1.Pod]) {
		out.Create = slices.DeleteFunc(out.Create, is[*corev1.Service])
	}
}), "table-of-shapes")

var _ = mutant("deletes-no-pending-pod", misacting(func(_ plan.Input, out *plan.Result) {
	out.Delete = slices.DeleteFunc(out.Delete, func(child plan.Object) bool {
		pod, ok := child.(*corev1.Pod)
		return ok && pod.Status.Phase == corev1.PodPending
	})
}), "table-of-suspensions", "table-of-resizes")

var _ = mutant("selects-by-the-users-labels", misacting(func(in plan.Input, out *plan.Result) {
	for _, service := range all[*corev1.Service](out.Create) {
		spec := v1.Resolve(in.Job, in.Config.Defaults)
		maps.Copy(service.Spec.Selector, spec.Role(roleOf(in, service)).Template.Labels)
	}
}), "service-selector-misses-pod")

var _ = mutant("takes-a-scheduled-pod-for-running", misreadingPods(func(pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
			{Name: v1.ContainerName, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}}
	}
}), "pending-counted-as-active")

var _ = mutant("suspends-only-once", misreading(func(in *plan.Input) {
	if resumed := in.Job.Status.Condition(v1.Suspended); resumed != nil && resumed.Status == corev1.ConditionFalse {
		in.Job.Spec.RunPolicy.Suspend = false
	}
}), "table-of-suspensions")

var _ = mutant("keeps-workers-past-the-tenth", misacting(func(_ plan.Input, out *plan.Result) {
	out.Delete = slices.DeleteFunc(out.Delete, func(child plan.Object) bool { return strings.HasSuffix(child.GetName(), "-worker-10") })
}), "table-of-resizes")

var _ = mutant("gang-members-lose-their-labels", misbuilding(func(pod *corev1.Pod) {
	if pod.Spec.SchedulerName != "" {
		delete(pod.Labels, "team")
	}
}), "table-of-volcano-gangs", "table-of-coscheduled-gangs")

var _ = mutant("gang-leaves-out-a-tenth", misbuilding(func(group *podgroup.PodGroup) {
	group.Spec.MinMember = min(group.Spec.MinMember, 10)
}), "table-of-volcano-gangs", "table-of-coscheduled-gangs")

var _ = mutant("labels-every-pod-as-the-first", misbuilding(func(pod *corev1.Pod) {
	pod.Labels["tf-replica-index"] = "0"
}), "labels-name-the-replica")

var _ = mutant("worker-0-is-always-master", misbuilding(func(pod *corev1.Pod) {
	if strings.HasSuffix(pod.Name, "-worker-0") {
		pod.Labels[v1.LabelJobRole] = "master"
	}
}), "master-label-misplaced")

var _ = mutant("defaults-to-onfailure", mistakingPolicy("", v1.RestartOnFailure), "default-restart-policy")

var _ = mutant("configures-every-container", misbuilding(func(pod *corev1.Pod) {
	env := v1.MainContainer(&pod.Spec).Env
	if i := slices.IndexFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == "TF_CONFIG" }); i >= 0 {
		last := &pod.Spec.Containers[len(pod.Spec.Containers)-1]
		last.Env = append(last.Env, env[i])
	}
}), "tfconfig-in-other-containers")

// concluding stores a verdict whenever a job that has none is as when says.
func concluding(verdict v1.ConditionType, when func(plan.Input) bool) app.Hooks {
	return misacting(func(in plan.Input, out *plan.Result) {
		if !in.Job.Status.Finished() && when(in) {
			status := in.Job.Status
			status.Conditions, status.CompletionTime = append(status.Conditions, trueNow(in, verdict)), new(metav1.NewTime(in.Now))
			*out = plan.Result{Status: &status}
		}
	})
}

var _ = mutant("fails-for-a-lost-service", concluding(v1.Failed, func(in plan.Input) bool {
	return in.Job.Status.Is(v1.Running) && len(in.Services) < len(in.Pods)
}), "verdict-without-cause")

var _ = mutant("removes-finished-workers", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if pod.Status.Phase == corev1.PodSucceeded && !in.Job.Status.Finished() && out.Status == nil {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "pod-deleted-without-cause")

var _ = mutant("overlooks-a-failed-evaluator", misreadingPods(func(pod *corev1.Pod) {
	if pod.Labels[v1.LabelRole] == "evaluator" && pod.Status.Phase == corev1.PodFailed {
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning}
	}
}), "failure-ends-only-some-jobs")

var _ = mutant("cleans-up-no-service", misacting(func(_ plan.Input, out *plan.Result) {
	out.Delete = slices.DeleteFunc(out.Delete, is[*corev1.Service])
}), "service-outlives-cleaned-pod")

var _ = mutant("reads-the-first-exit-code", misreadingPods(func(pod *corev1.Pod) {
	if statuses := pod.Status.ContainerStatuses; pod.Status.Phase == corev1.PodFailed && len(statuses) > 1 {
		statuses[1].State = statuses[0].State
	}
}), "exit-code-of-another-container")

var _ = mutant("deadline-overflows", concluding(v1.Failed, func(in plan.Input) bool {
	return in.Job.Status.Is(v1.Running) && time.Duration(ptr.Deref(in.Job.Spec.RunPolicy.ActiveDeadlineSeconds, 0))*time.Second < 0
}), "huge-deadline-fails-at-once")

var _ = mutant("counts-removed-workers", concluding(v1.Succeeded, func(in plan.Input) bool {
	return in.Job.Status.ReplicaStatuses[v1.Worker].Succeeded == ptr.Deref(in.Job.Spec.ReplicaSpecs["Worker"].Replicas, 1)
}), "removed-worker-counts-as-succeeded")

// verdictsByName holds the names of the jobs that have succeeded, in whatever namespace.
var verdictsByName sync.Map

var _ = mutant("remembers-verdicts-by-name", concluding(v1.Succeeded, func(in plan.Input) bool {
	if somePodIs(in, corev1.PodSucceeded) {
		verdictsByName.Store(in.Job.Name, in.Job.Namespace)
	}
	namespace, known := verdictsByName.Load(in.Job.Name)
	return known && namespace != in.Job.Namespace
}), "namesakes-in-two-namespaces")

// The player must come to an end although this operator never rests.
var _ = mutant("writes-in-circles-and-keeps-services", misacting(func(in plan.Input, out *plan.Result) {
	if status := in.Job.Status; status.Finished() && out.Status == nil {
		status.Conditions[0].Message = in.Now.String()
		out.Status = &status
	}
	out.Delete = slices.DeleteFunc(out.Delete, is[*corev1.Service])
}), "service-outlives-cleaned-pod")

var _ = mutant("expires-ahead-of-the-verdict", misacting(func(in plan.Input, out *plan.Result) {
	if ptr.Deref(in.Job.Spec.RunPolicy.TTLSecondsAfterFinished, 1) == 0 && out.Status != nil && out.Status.Is(v1.Failed) {
		out.Status, out.Events, out.DeleteJob = nil, nil, true
	}
}), "expired-without-verdict")

var _ = mutant("deletes-services-only-with-their-pods", misacting(func(in plan.Input, out *plan.Result) {
	if len(in.Pods) == 0 {
		out.Delete = slices.DeleteFunc(out.Delete, is[*corev1.Service])
	}
}), "failed-service-delete-not-retried")

var _ = mutant("stops-at-the-first-missing-worker", misacting(func(in plan.Input, out *plan.Result) {
	if !slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return strings.HasSuffix(pod.Name, "-worker-2") }) {
		out.Delete = slices.DeleteFunc(out.Delete, is[*corev1.Pod])
	}
}), "scale-in-past-a-gap-wedges-job")

// startedBefore holds, by UID, whether each job had started before this process first saw it.
var startedBefore sync.Map

// It sees a deadline that has passed, but waits for a distant one only in the process that started the job.
var _ = mutant("forgets-its-timers-at-restart", misacting(func(in plan.Input, out *plan.Result) {
	old, _ := startedBefore.LoadOrStore(in.Job.UID, in.Job.Status.StartTime != nil)
	if deadline := in.Job.Spec.RunPolicy.ActiveDeadlineSeconds; old.(bool) && deadline != nil && *deadline > 60 {
		out.WakeAt = time.Time{}
	}
}), "table-of-limits")

var _ = mutant("creates-nothing-while-the-gang-is-unknown", misacting(func(in plan.Input, out *plan.Result) {
	if in.PodGroup != nil && in.PodGroup.Status.Phase == "Unknown" {
		out.Create = nil
	}
}), "table-of-volcano-gangs")

var _ = mutant("fails-a-job-that-is-scaled-in", concluding(v1.Failed, func(in plan.Input) bool {
	return slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}), "table-of-resizes")

var _ = mutant("no-workers-is-all-done", concluding(v1.Succeeded, func(in plan.Input) bool {
	return ptr.Deref(in.Job.Spec.ReplicaSpecs["Worker"].Replicas, 1) == 0
}), "table-of-resizes")

var _ = mutant("drops-the-volumes-of-gpu-pods", misbuilding(func(pod *corev1.Pod) {
	if main := v1.MainContainer(&pod.Spec); !main.Resources.Limits.Name("nvidia.com/gpu", "").IsZero() {
		main.VolumeMounts = nil
	}
}), "table-of-shapes")

var _ = mutant("panics-and-recovers", misacting(func(in plan.Input, _ *plan.Result) {
	if in.Job.GenerateName != "" {
		var counts map[string]int
		counts[in.Job.Name]++ //nolint:staticcheck // It is the fault.
	}
}), "operator-never-crashes")

var _ = mutant("makes-a-podgroup-only-once", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Status.Is(v1.Running) {
		out.Create = slices.DeleteFunc(out.Create, is[*podgroup.PodGroup])
	}
}), "deleted-podgroup-comes-back")

var _ = mutant("scales-in-past-failed-pods", misacting(func(in plan.Input, out *plan.Result) {
	out.Delete = slices.DeleteFunc(out.Delete, func(child plan.Object) bool {
		pod, ok := child.(*corev1.Pod)
		return ok && pod.Status.Phase == corev1.PodFailed && in.Job.Spec.ReplicaSpecs["Worker"].RestartPolicy == v1.RestartNever
	})
}), "table-of-resizes")

// finishedIndexes holds, by job UID and pod name, the pods that have been seen to succeed.
var finishedIndexes sync.Map

var _ = mutant("remembers-results-past-a-scale-in", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if pod.Status.Phase == corev1.PodSucceeded {
			finishedIndexes.Store(string(in.Job.UID)+pod.Name, true)
		}
	}
	out.Create = slices.DeleteFunc(out.Create, func(child plan.Object) bool {
		_, finished := finishedIndexes.Load(string(in.Job.UID) + child.GetName())
		return finished && is[*corev1.Pod](child)
	})
}), "table-of-resizes")
