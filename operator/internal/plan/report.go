package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// count gives every role of the job an entry, even with nothing to count.
func count(v *view, all replicas, countsAsFailed func(replica) bool) map[v1.Role]v1.ReplicaStatus {
	statuses := make(map[v1.Role]v1.ReplicaStatus, len(v.spec.Roles))
	for _, role := range v.spec.Roles {
		statuses[role.Role] = v1.ReplicaStatus{}
	}
	for _, r := range all {
		counts := statuses[r.role]
		switch {
		case r.state == running:
			counts.Active++
		case r.state == succeeded:
			counts.Succeeded++
		case countsAsFailed(r):
			counts.Failed++
		}
		statuses[r.role] = counts
	}
	if counts, ok := statuses[v1.Worker]; ok {
		// An autoscaler finds the pods through the scale subresource.
		counts.Selector = fmt.Sprintf("%s=%s,%s=%s,%s=worker", v1.LabelJob, v.Job.Name, v1.LabelOperator, v1.ControllerName, v1.LabelRole)
		statuses[v1.Worker] = counts
	}
	return statuses
}

// reportRunning sets Running once the job has the replicas that it needs to train. Kueue takes
// that for "the pods are ready", and evicts a job that does not get there.
func reportRunning(v *view, d *draft, all replicas) {
	if d.ledger.Draining != drainNone || len(d.ledger.Counted) > 0 || !all.some(inState(running)) {
		return
	}
	up := func(r replica) bool { return r.state == running || ended(r) }
	enough := all.every(func(r replica) bool { return up(r) || r.role == v1.Evaluator })
	if policy := v.spec.SchedulingPolicy; policy != nil && policy.MinAvailable != nil {
		enough = enough || len(all.where(up)) >= int(*policy.MinAvailable)
	}
	if enough {
		d.remove(v1.Restarting)
		d.enter(v1.Running, corev1.ConditionTrue, Cause{reasonRunning, v.title() + " is running."})
	}
}

func reportInvalid(v *view, d *draft) {
	if v.valid() {
		d.remove(v1.Invalid)
		return
	}
	if why := (Cause{reasonInvalid, "No pod is created or replaced until this is mended: " + v.problems()}); d.note(v1.Invalid, why) {
		d.warn(why)
	}
}

// reportBlocked shows why a pod does not start.
func reportBlocked(v *view, d *draft, all replicas) {
	cause := d.obstacle
	if v.Refusal != nil && len(d.Create) > 0 {
		d.note(v1.Blocked, *v.Refusal) // the failed request has had its own event
		return
	}
	if cause != nil && cause.Reason == reasonGangPending {
		if all.some(inState(absent)) {
			d.note(v1.Blocked, *cause)
			return
		}
		cause = nil
	}

	old := d.status.Condition(v1.Blocked)
	for _, r := range all.where(inState(pending, running)) {
		trouble := podTrouble(r.pod)
		if trouble == nil {
			continue
		}
		// The wording changes with every attempt, which is no news.
		if old != nil && sameTrouble(old.Reason, trouble.Reason) && strings.HasPrefix(old.Message, "Error pod "+r.pod.Name+":") {
			return
		}
		if cause == nil {
			cause = trouble
		}
	}
	if cause == nil {
		d.remove(v1.Blocked)
	} else if d.note(v1.Blocked, *cause) {
		d.warn(*cause)
	}
}

func podTrouble(pod *corev1.Pod) *Cause {
	if c := podCondition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
		return &Cause{c.Reason, fmt.Sprintf("Error pod %s: %s: %s", pod.Name, c.Reason, c.Message)}
	}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			if w := statuses[i].State.Waiting; w != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, w.Reason) {
				return &Cause{reasonWord(w.Reason), fmt.Sprintf("Error pod %s: container %s: %s: %s", pod.Name, statuses[i].Name, w.Reason, w.Message)}
			}
		}
	}
	return nil
}

// reasonWord guards against runtimes that put a sentence where a reason belongs.
func reasonWord(reason string) string {
	if len(reason) > 64 || strings.ContainsFunc(reason, func(c rune) bool { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') }) {
		return "ContainerWaiting"
	}
	return reason
}

func sameTrouble(a, b string) bool {
	pulling := []string{"ErrImagePull", "ImagePullBackOff"}
	return a == b || slices.Contains(pulling, a) && slices.Contains(pulling, b)
}
