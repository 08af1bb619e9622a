package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// remedy is what follows from a replica's failure.
type remedy int

const (
	failJob remedy = iota + 1
	tolerate
	replaceReplica
	replaceGroup
)

const (
	// Codes from here up mean death by a signal.
	firstRetryableCode = 128
	// maxCounted bounds the ledger; further failed pods wait their turn.
	maxCounted = 64

	maxBackoff = 5 * time.Minute
	// A job that has gone this long without a restart gets prompt ones again.
	streakReset = 10 * time.Minute
)

func remedyFor(v *view, d *draft, r replica) remedy {
	if r.role == v1.Worker && len(d.ledger.Elastic.Since) > 0 {
		return replaceGroup
	}
	policy := v.spec.Role(r.role).RestartPolicy
	retry := policy != v1.RestartNever
	if policy == v1.RestartExitCode {
		retry = r.exitCode == nil || *r.exitCode >= firstRetryableCode
	}
	switch {
	case retry && v.spec.RestartScope == v1.ScopeGroup && r.role != v1.Evaluator:
		return replaceGroup
	case retry:
		return replaceReplica
	case r.role == v1.Worker && v.spec.Dynamic:
		return tolerate
	}
	return failJob
}

// permanent reports a failure that is not retried. Only those are counted in a live job's status,
// since clients take any count of failures for a failed job.
func permanent(r replica) bool { return r.remedy == failJob || r.remedy == tolerate }

func needsReplacing(r replica) bool { return r.remedy == replaceReplica }

func breaksGroup(r replica) bool { return r.remedy == replaceGroup }

// backoffExceeded keeps count of container restarts, and applies backoffLimit to them and to replacements.
func backoffExceeded(v *view, d *draft, all replicas) (because string, exceeded bool) {
	if v.spec.BackoffLimit == nil {
		return "", false
	}
	l, limit := &d.ledger, int(*v.spec.BackoffLimit)
	inPlace := containerRestarts(v)
	rose := inPlace > l.InPlace
	l.Carried += max(l.InPlace-inPlace, 0)
	l.InPlace = inPlace
	used := l.Restarts + l.Carried + l.InPlace

	due := all.where(needsReplacing)
	if broken := all.where(breaksGroup); len(broken) > 0 {
		due = broken[:1]
	}
	if len(due) > 0 && used+len(due) > limit {
		return fmt.Sprintf("%s after %d restart(s)", describeFailure(due[0]), used), true
	}
	return fmt.Sprintf("%d restart(s)", used), rose && used >= limit
}

func containerRestarts(v *view) int {
	sum := 0
	for at, pod := range v.podAt {
		if v.spec.Role(at.role).RestartPolicy == v1.RestartNever {
			continue
		}
		for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				sum += restartsOf(pod, &statuses[i])
			}
		}
	}
	return sum
}

// restartsOf leaves out the restart that a kubelet books for a container that it removed on evicting the pod.
func restartsOf(pod *corev1.Pod, c *corev1.ContainerStatus) int {
	if last := c.LastTerminationState.Terminated; over(pod) && last != nil && last.Reason == "ContainerStatusUnknown" {
		return max(int(c.RestartCount)-1, 0)
	}
	return int(c.RestartCount)
}

// restart books the replacement of failed pods. They are deleted only once that is stored, so a
// crash can neither lose a restart nor count it twice.
func restart(v *view, d *draft, all replicas) {
	l := &d.ledger
	l.Counted = slices.DeleteFunc(l.Counted, func(uid string) bool {
		return !slices.ContainsFunc(v.pods, func(pod *corev1.Pod) bool { return shortUID(pod) == uid })
	})
	if restartGroup(v, d, all) {
		return
	}
	due := all.where(needsReplacing)
	due = due[:min(len(due), max(maxCounted-len(l.Counted), 0))]
	if len(due) == 0 {
		return
	}
	for _, r := range due {
		l.Counted = append(l.Counted, shortUID(r.pod))
	}
	l.Restarts += len(due)
	backOff(v, d)
	reportExits(d, due)
	reportRestarting(v, d, fmt.Sprintf("%s replica(s) failed: %s", due[0].role, describeFailure(due[0])))
}

// backOff delays the next creation of pods once restarts have come in quick succession.
func backOff(v *view, d *draft) {
	l := &d.ledger
	if v.Now.Before(l.RetryAt.plus(0)) {
		return // failures during a wait belong to the same round
	}
	if v.Now.After(l.RetryAt.plus(streakReset)) {
		l.Streak = 0
	}
	l.Streak++
	var delay time.Duration
	if late := l.Streak - v.spec.PromptRestarts; late > 0 {
		delay = v.spec.RestartBackoff
		if delay < maxBackoff {
			delay = min(delay<<min(late-1, 20), maxBackoff)
		}
	}
	l.RetryAt = instantOf(v.Now.Add(delay))
}

func reportRestarting(v *view, d *draft, because string) {
	why := Cause{reasonRestarting, v.title() + " is restarting because " + because + "."}
	d.remove(v1.Running)
	d.enter(v1.Restarting, corev1.ConditionTrue, why)
	d.warn(why)
}
