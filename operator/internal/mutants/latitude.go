package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// These harmless variants take the liberties that the requirements' sources leave, as builds of other vendors do.

// together gives one variant several traits. A job that asks for an extension of ours is served without them.
func together(traits ...app.Hooks) app.Hooks {
	return app.Hooks{Planner: func(real plan.Func) plan.Func {
		changed := real
		for _, trait := range traits {
			changed = trait.Planner(changed)
		}
		return func(in plan.Input) plan.Result {
			if in.Job != nil && slices.ContainsFunc(slices.Collect(maps.Keys(in.Job.Annotations)), isOption) {
				return real(in)
			}
			return changed(in)
		}
	}}
}

func isOption(annotation string) bool { return strings.HasPrefix(annotation, v1.AnnotationPrefix) }

var refusesOddTimes = inCRD("add", statusSchema+"/startTime/pattern", func(string) any { return "^[-0-9]+T[:0-9]+Z$" })

var _ = harmless(amending("another-reading", refusesOddTimes), together(
	retriesTheGuidesCodes, letsTheChiefDecide, startsServersFirst, stampsEachPass, needsItsOwnLabel, warnsOfNoScheduler, listsOnePort,
	forgivesEvictions,
	rewritingEnv("TF_CONFIG", `\.[a-z0-9-]+\.svc[a-z.]*:`, ":"),
	rewritingEnv("TF_CONFIG", `,"environment":"cloud"`, ""),
	misbuilding(func(group *podgroup.PodGroup) { group.Spec.Queue = strings.TrimPrefix(group.Spec.Queue, "default") }),
), "tfconfig-environment-missing", "service-omits-ports")

var retriesTheGuidesCodes = rereadingExits(func(code int32) int32 {
	if code < 128 || slices.Contains([]int32{130, 137, 138, 143}, code) {
		return code
	}
	return 1
})

// A pod that is evicted under pressure is replaced even under Never.
var forgivesEvictions = misreading(func(in *plan.Input) {
	spec := v1.Resolve(in.Job, in.Config.Defaults)
	in.Pods = misseeing(in.Pods, func(pod *corev1.Pod) {
		marked := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
		if marked >= 0 && spec.Role(roleOf(*in, pod)).RestartPolicy == v1.RestartNever {
			pod.Status.Reason, pod.Status.Conditions[marked].Message = "", ""
		}
	})
})

// excused holds the failed worker pods that the planner takes for succeeded, by job UID and pod name.
var excused sync.Map

// The counts that the planner reads and writes are converted too, so that the stored ones are true.
var letsTheChiefDecide = planning(func(in plan.Input, real plan.Func) plan.Result {
	spec := v1.Resolve(in.Job, in.Config.Defaults)
	retried := spec.Role(v1.Worker).RestartPolicy != v1.RestartNever
	if spec.Role(v1.Chief).Replicas == 0 || retried || spec.Dynamic || in.Job.Status.Finished() {
		return real(in)
	}
	stored, _ := excused.LoadOrStore(in.Job.UID, map[string]types.UID{})
	failed := stored.(map[string]types.UID)
	in.Pods = misseeing(in.Pods, func(pod *corev1.Pod) {
		switch {
		case roleOf(in, pod) != v1.Worker:
		case failed[pod.Name] == pod.UID, failedByItself(pod):
			failed[pod.Name], pod.Status = pod.UID, corev1.PodStatus{Phase: corev1.PodSucceeded}
		default:
			delete(failed, pod.Name)
		}
	})
	recount := func(status *v1.Status, failures int32) {
		if counts, ok := status.ReplicaStatuses[v1.Worker]; ok {
			moved := max(min(failures, counts.Succeeded), -counts.Failed)
			counts.Succeeded, counts.Failed = counts.Succeeded-moved, counts.Failed+moved
			status.ReplicaStatuses[v1.Worker] = counts
		}
	}
	recount(&in.Job.Status, -int32(len(failed)))
	out := real(in)
	if out.Status != nil {
		recount(out.Status, int32(len(failed)))
	}
	return out
})

func failedByItself(pod *corev1.Pod) bool {
	disrupted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
	return pod.Status.Phase == corev1.PodFailed && pod.Status.Reason == "" && pod.DeletionTimestamp == nil && !disrupted
}

// A gang needs all its pods at once.
var startsServersFirst = misacting(func(in plan.Input, out *plan.Result) {
	spec := v1.Resolve(in.Job, in.Config.Defaults)
	awaited := spec.Role(v1.PS).Replicas
	for _, pod := range in.Pods {
		if roleOf(in, pod) != v1.PS {
			return
		}
		if pod.Status.Phase != "" && pod.Status.Phase != corev1.PodPending {
			awaited--
		}
	}
	if awaited > 0 && in.Config.GangScheduler == "" {
		out.Create = slices.DeleteFunc(out.Create, func(child plan.Object) bool {
			return is[*corev1.Pod](child) && roleOf(in, child) != v1.PS
		})
	}
})

// podVersions holds the resourceVersions of the pods that have been seen.
var podVersions sync.Map

var stampsEachPass = misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if _, seen := podVersions.LoadOrStore(pod.ResourceVersion, true); !seen && in.Job.DeletionTimestamp == nil {
			out.Status = cmp.Or(out.Status, &in.Job.Status)
			out.Status.LastReconcileTime = &metav1.Time{Time: in.Now}
		}
	}
})

var needsItsOwnLabel = planning(func(in plan.Input, real plan.Func) plan.Result {
	const label = "vendor.example.com/job"
	in.Pods = slices.DeleteFunc(slices.Clone(in.Pods), func(pod *corev1.Pod) bool {
		return metav1.IsControlledBy(pod, in.Job) && pod.Labels[label] == ""
	})
	out := real(in)
	for _, pod := range all[*corev1.Pod](out.Create) {
		pod.Labels[label] = string(in.Job.UID)
	}
	return out
})

var warnsOfNoScheduler = misacting(func(_ plan.Input, out *plan.Result) {
	out.Events = slices.DeleteFunc(out.Events, func(event plan.Event) bool { return strings.Contains(event.Reason, "SchedulerName") })
})

var listsOnePort = misbuilding(func(service *corev1.Service) {
	service.Spec.Ports = slices.DeleteFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name != "tfjob-port" })
})

var fixesTheDeadline = inCRD("add", specSchema+"/runPolicy/x-kubernetes-validations", func(string) any {
	return []map[string]string{{
		"rule": "self.?activeDeadlineSeconds == oldSelf.?activeDeadlineSeconds", "message": "the deadline is immutable",
	}}
})

// It backs off from the first failure as batch/v1 does, and sees to a TTL on a pass that starts one reconcile period late.
var _ = harmless(amending("unhurried", fixesTheDeadline), together(
	forcingOption("prompt-restarts", "0"), storesAFailureFirst,
	misreading(func(in *plan.Input) {
		const late = 17 // seconds
		if ttl := in.Job.Spec.RunPolicy.TTLSecondsAfterFinished; ttl != nil {
			*ttl = min(*ttl, math.MaxInt32-late) + late
		}
	}),
))

// The verdict waits for the pass that the write of the count sets off.
var storesAFailureFirst = misacting(func(in plan.Input, out *plan.Result) {
	stored := &in.Job.Status
	if out.Status == nil || !out.Status.Is(v1.Failed) || !stored.Is(v1.Running) || !slices.ContainsFunc(in.Pods, failedByItself) {
		return
	}
	for role, counts := range stored.ReplicaStatuses {
		if failed := out.Status.ReplicaStatuses[role].Failed; failed > counts.Failed {
			counts.Active, counts.Failed = max(counts.Active-(failed-counts.Failed), 0), failed
			stored.ReplicaStatuses[role] = counts
			*out = plan.Result{Status: stored}
			return
		}
	}
})
