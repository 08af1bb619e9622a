package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func podsIn(v *view, role v1.Role, pods []*corev1.Pod, phase corev1.PodPhase) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		at, _ := v.slotOf(pod)
		return at.role != role || pod.Status.Phase != phase
	})
}

// countSuccesses moves each replica from active to succeeded when it ends or is cleaned up, however it ended.
// Workflow engines wait for succeeded to reach the number of replicas, and take any count of failures for a failed job.
func countSuccesses(v *view, d *draft, staying, spared []*corev1.Pod) {
	for role, counts := range d.status.ReplicaStatuses {
		active := int32(len(podsIn(v, role, spared, corev1.PodRunning)))
		if counts.Active > active {
			counts.Succeeded += counts.Active - active
			warnOfLateFailures(v, d, podsIn(v, role, staying, corev1.PodFailed))
		}
		room := max(int32(v.spec.Role(role).Replicas)-counts.Failed, counts.Succeeded)
		counts.Succeeded = max(counts.Succeeded, min(int32(len(podsIn(v, role, staying, corev1.PodSucceeded))), room))
		counts.Active = min(active, room-counts.Succeeded)
		d.status.ReplicaStatuses[role] = counts
	}
}

func warnOfLateFailures(v *view, d *draft, pods []*corev1.Pod) {
	if pods = slices.DeleteFunc(pods, halted); len(pods) > 0 && v.Job.Status.Is(v1.Succeeded) {
		at, _ := v.slotOf(pods[0])
		how := describe(v, replica{slot: at, pod: pods[0], podState: podState{state: failed}})
		d.warn(Cause{"FailedAfterSuccess",
			"The job had succeeded when " + how + ". Set successPolicy to AllWorkers if every worker must succeed."})
	}
}

// countAfterFailure follows the pods, but for those whose phase is no true word on their program.
func countAfterFailure(v *view, d *draft, staying []*corev1.Pod, waits map[string]wait) {
	staying = slices.DeleteFunc(slices.Clone(staying), func(pod *corev1.Pod) bool {
		if over(pod) {
			return disrupted(pod) || halted(pod)
		}
		return silent(v, pod) || mainExit(pod) != nil && !waits[pod.Name].timed
	})
	for role, counts := range d.status.ReplicaStatuses {
		counts.Active = int32(len(podsIn(v, role, staying, corev1.PodRunning)))
		counts.Succeeded = max(counts.Succeeded, int32(len(podsIn(v, role, staying, corev1.PodSucceeded))))
		counts.Failed = max(counts.Failed, int32(len(podsIn(v, role, staying, corev1.PodFailed))))
		d.status.ReplicaStatuses[role] = counts
	}
}
