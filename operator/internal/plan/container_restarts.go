package plan

import (
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// withContainerRestarts counts pod by pod, so that one pod's deletion cannot hide another's restart.
func (l ledger) withContainerRestarts(v *view) ledger {
	if v.spec.BackoffLimit == nil {
		return l
	}
	// Pods that had no room for a share of their own were counted together.
	unlisted := l.InPlace
	for _, n := range l.InPlaceOf {
		unlisted -= n
	}
	shares, before := map[string]int{}, l.InPlace
	l.InPlace = 0
	for _, pod := range v.pods {
		n := containerRestarts(pod)
		counted, listed := l.InPlaceOf[shortUID(pod)]
		if !listed {
			counted = max(min(n, unlisted), 0)
			unlisted -= counted
		}
		n = max(n, counted)
		before, l.InPlace = before-counted, l.InPlace+n
		if n > 0 && len(shares) < maxListed {
			shares[shortUID(pod)] = n
		}
		if n > counted {
			l = l.excusingRestarts(v, pod, n-counted, shares[shortUID(pod)] > 0)
		}
	}
	l.InPlaceOf, l.Carried = shares, l.Carried+before
	return l
}

// excusingRestarts takes off those of a pod's latest restarts that were the cluster's doing.
// It cannot hold a pod to its number of excuses unless the restarts are known to be that pod's.
func (l ledger) excusingRestarts(v *view, pod *corev1.Pod, n int, known bool) ledger {
	for c := range containerStatuses(pod) {
		// A kubelet books a restart for a container that it removed on an eviction, or lost in a reboot.
		if n > 0 && counts(pod, c) && c.RestartCount > 0 && vanished(lastExit(c)) {
			n, l.Carried = n-1, l.Carried-1
		}
	}
	main, crashedAt := mainStatus(pod), v.Now
	if main == nil || restartsOf(main) == 0 {
		return l
	}
	if crash := lastExit(main); crash != nil {
		crashedAt = finishedAt(v, crash)
	}
	for at, _ := v.slotOf(pod); n > 0 && l.Disruption.excuses(v, at, crashedAt); n-- {
		l.Carried--
		if known {
			l.Disruption = l.Disruption.excusing(at)
		}
	}
	return l
}

// containerRestarts counts the restart of all a pod's containers together as one.
func containerRestarts(pod *corev1.Pod) (n int) {
	together := restartsAll(&pod.Spec)
	for c := range containerStatuses(pod) {
		switch {
		case !counts(pod, c):
		case together:
			n = max(n, restartsOf(c))
		default:
			n += restartsOf(c)
		}
	}
	return n
}

// counts leaves out the sidecars of a pod that restarts nothing by default. Their restarts do the training no harm.
func counts(pod *corev1.Pod, c *corev1.ContainerStatus) bool {
	return c.Name == v1.ContainerName || pod.Spec.RestartPolicy != corev1.RestartPolicyNever
}

// restartsOf includes the restart that a container waits for, so that a job can fail while the log still shows the crash.
func restartsOf(c *corev1.ContainerStatus) int {
	if c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff" {
		return int(c.RestartCount) + 1
	}
	return int(c.RestartCount)
}

func restartsAll(pod *corev1.PodSpec) bool {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			for _, rule := range containers[i].RestartPolicyRules {
				if rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers {
					return true
				}
			}
		}
	}
	return false
}
