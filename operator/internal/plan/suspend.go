package plan

import (
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// suspend takes away everything that the job occupies, whatever its clean-up policy.
func suspend(v *view, d *draft, l ledger) {
	why := Cause{reasonSuspended, "TFJob " + v.Job.Name + " is suspended."}
	d.remove(v1.Restarting, v1.Blocked)
	d.leave(v1.Running, why)
	if d.enter(v1.Suspended, corev1.ConditionTrue, why) {
		d.inform(why)
	}

	// Kueue hands the quota on once nothing is active, so a pod counts here until it has stopped.
	d.status.ReplicaStatuses = count(v, nil, permanent)
	for at, pod := range v.podAt {
		if pod.Status.Phase == corev1.PodRunning {
			counts := d.status.ReplicaStatuses[at.role]
			counts.Active++
			d.status.ReplicaStatuses[at.role] = counts
		}
	}

	deletePodGroup(v, d)
	for _, pod := range v.pods {
		evict(v, d, l, pod)
	}
	for _, service := range v.services {
		d.delete(service)
	}
}

// start sets the clock going for a new job, and anew for a resumed one.
func start(v *view, d *draft) {
	if d.status.Is(v1.Suspended) {
		why := Cause{reasonResumed, "TFJob " + v.Job.Name + " is resumed."}
		d.enter(v1.Suspended, corev1.ConditionFalse, why)
		d.inform(why)
		d.status.StartTime = nil
	}
	if !d.status.Is(v1.Running) {
		d.remove(v1.Running) // As the last condition, it would show the job as running.
	}
	if d.status.StartTime == nil {
		d.status.StartTime = d.stamp()
		warnOfSettings(v, d)
	}
}
