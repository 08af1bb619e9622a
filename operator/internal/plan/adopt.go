package plan

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// adoptions gives a job back the children that a restore from a backup, or a deletion with --cascade=orphan, has left with no owner.
// They must bear its labels and one of its names, and a pod must run its program.
func adoptions(v *view) (updates []Update) {
	if !v.valid() {
		return nil
	}
	orphan := func(child Object) bool {
		labels := child.GetLabels()
		return metav1.GetControllerOfNoCopy(child) == nil && !deleting(child) && !v.Unchangeable.Has(child.GetUID()) &&
			labels[v1.LabelOperator] == v1.ControllerName && labels[v1.LabelJob] == v.Job.Name
	}
	adopt := func(child Object) {
		if len(updates) < batchSize {
			adopted := child.DeepCopyObject().(Object)
			adopted.SetOwnerReferences(append(adopted.GetOwnerReferences(), *metav1.NewControllerRef(v.Job, v1.Kind)))
			updates = append(updates, Update{child, adopted})
		}
	}
	roleOf := func(child Object) (v1.Role, bool) {
		at, isReplica := v.slotOf(child)
		return at.role, isReplica && at.index < v.spec.Role(at.role).Replicas
	}

	strangers := map[string]bool{}
	for _, pod := range v.foreignPods {
		if role, wanted := roleOf(pod); wanted && orphan(pod) && runsProgramOf(v, pod, role) {
			adopt(pod)
		} else {
			strangers[pod.Name] = true
		}
	}
	for _, service := range v.foreignServices {
		if orphan(service) && !strangers[service.Name] {
			if _, wanted := roleOf(service); wanted {
				adopt(service)
			}
		}
	}
	if len(strangers) == 0 && v.PodGroup != nil && orphan(v.PodGroup) {
		adopt(v.PodGroup)
	}
	for _, m := range []*corev1.ConfigMap{v.Membership, v.Attempts} {
		if len(strangers) == 0 && m != nil && orphan(m) {
			adopt(m)
		}
	}
	return updates
}

// restoreLabel is on each object that Velero restores.
const restoreLabel = "velero.io/restore-name"

// mayHaveFinished reports a job that came from a backup without its status and without the pod that decides it.
// Velero leaves out both for a job that had finished, and to train again would overwrite the model.
func mayHaveFinished(v *view) bool {
	status := &v.Job.Status
	if v.Job.Labels[restoreLabel] == "" || v.spec.Suspend || status.StartTime != nil || status.Condition(v1.Suspended) != nil {
		return false
	}
	for at := range v.podAt {
		if at.role.Leads() || at.role == v1.Worker && !v.spec.HasLeader() && (at.index == 0 || v.spec.AllWorkers) {
			return false
		}
	}
	return true
}

func holdRestored(d *draft) {
	d.setCreated()
	d.alert(v1.Blocked, Cause{"RestoredWithoutStatus", "This job was restored without its status or the pod that decides it, " +
		"so it may have finished. Restore its status too, or remove its label " + restoreLabel + " to run it."})
}
