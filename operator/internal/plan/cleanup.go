package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// cleanUp plans for a job that has its verdict.
func cleanUp(v *view, d *draft) {
	if d.status.CompletionTime == nil {
		d.status.CompletionTime = d.stamp() // Kubeflow leaves it out after some failures
	}
	deletePodGroup(v, d)
	if c := d.status.Condition(v1.Failed); c != nil && c.Reason == reasonLateStart && v.spec.CleanPodPolicy == v1.CleanNone {
		v.spec.CleanPodPolicy = v1.CleanIdle // That deadline is there to free the pods, and their logs stay.
	}

	policy := v.spec.CleanPodPolicy
	waits := waitsAfterVerdict(v, &d.status)
	var staying, spared []*corev1.Pod
	for _, pod := range v.pods {
		switch w := waits[pod.Name]; {
		case deleting(pod):
		case w.goesOn:
			staying, spared = append(staying, pod), append(spared, pod)
		case policy == v1.CleanNone, policy != v1.CleanAll && over(pod):
			staying = append(staying, pod)
		case policy == v1.CleanIdle && keepsLog(v, &d.status, pod):
			d.stop(pod)
			d.interrupt(v, pod, w.doubt)
		default:
			d.delete(pod)
			d.interrupt(v, pod, w.doubt)
		}
	}
	for _, service := range v.services {
		if policy != v1.CleanNone && !waits[service.Name].goesOn {
			d.delete(service)
		}
	}
	if d.status.Is(v1.Succeeded) {
		countSuccesses(v, d, staying, spared)
		d.waiting = describeSpared(spared, waits)
	} else {
		countAfterFailure(v, d, staying, waits)
	}
	expire(v, d, spared, waits)
}

// waitsAfterVerdict says, by name, how the wait stands for each pod that has not ended.
func waitsAfterVerdict(v *view, status *v1.Status) map[string]wait {
	waits := map[string]wait{}
	if v.spec.CleanPodPolicy == v1.CleanNone {
		return waits
	}
	var servers []*corev1.Pod
	served := false
	for _, pod := range v.pods {
		at, _ := v.slotOf(pod)
		switch exit := mainExit(pod); {
		case over(pod) || deleting(pod) || halted(pod):
		case exit != nil && len(sidecarsOf(pod)) > 0:
			waits[pod.Name] = waitForSidecars(v, pod, status.Is(v1.Succeeded) && exit.ExitCode == 0, untilIdle(v, finishedAt(v, exit)))
		case exit != nil:
			waits[pod.Name] = wait{goesOn: !silent(v, pod) && !v.graceOver(finishedAt(v, exit), latestEnd)} // Its last phase is on its way.
		case !status.Is(v1.Succeeded):
			waits[pod.Name] = waitAfterFailure(v, pod, at.role, status.CompletionTime.Time)
		case at.role == v1.PS:
			servers = append(servers, pod)
		default:
			waits[pod.Name] = waitAfterSuccess(v, pod, at.role, status.CompletionTime.Time)
			served = served || at.role == v1.Worker && waits[pod.Name].goesOn
		}
	}
	for _, pod := range servers {
		waits[pod.Name] = wait{goesOn: served}
	}
	return waits
}

// waitAfterSuccess is for a chief, a worker or an evaluator whose program has not ended.
func waitAfterSuccess(v *view, pod *corev1.Pod, role v1.Role, end time.Time) wait {
	main, byDefault := mainStatus(pod), v.spec.CleanPodPolicy == v1.CleanIdle
	last := lastExit(main)
	switch {
	case role.Leads():
		return wait{doubt: "the job has succeeded without it"}
	case last != nil && last.ExitCode == 0:
		return wait{doubt: "it had exited 0 and was started again"}
	case role == v1.Evaluator:
		return waitForEvaluator(v, pod, end)
	case !byDefault:
		return wait{doubt: "cleanPodPolicy is " + string(v.spec.CleanPodPolicy)}
	case v.spec.Role(v1.PS).Replicas > 0 && v.spec.HasLeader():
		return whileAtWork(v, end).with(v, pod, main)
	case v.spec.Role(v1.PS).Replicas > 0:
		return untilSilent(v, end).with(v, pod, main)
	case last != nil && !last.FinishedAt.Time.Before(end):
		// It may have died of its peers' end, and would then wait for them for ever.
		return untilIdle(v, finishedAt(v, last)).with(v, pod, main)
	}
	// It may have work of its own for any time, so only proof of a hang ends the wait.
	runs, running := runsOf(pod, main)
	if !running || !v.graceOver(end, day) {
		return wait{goesOn: true}
	}
	return wait{goesOn: !v.ask(Question{Topic: pod.Name, Containers: runs, Span: v.spec.IdleGrace}).idleFor(v.spec.IdleGrace)}
}

// waitForEvaluator gives it time for the last checkpoint. A policy that asks for a clean-up needs less proof that it is done.
func waitForEvaluator(v *view, pod *corev1.Pod, end time.Time) wait {
	p := untilIdle(v, end).unless("evaluator-grace", v.spec.EvaluatorGrace)
	if v.spec.CleanPodPolicy != v1.CleanIdle {
		if pod.Spec.NodeName == "" {
			return wait{}
		}
		p.unseen, p.dormant = p.idle*3/2, p.idle*3/2
	}
	return p.with(v, pod, mainStatus(pod))
}

// maxRepeatedRun bounds the runs that waitAfterFailure lets repeat.
const maxRepeatedRun = time.Minute

// waitAfterFailure lets a container that has just been restarted after a quick crash come to that crash again.
// A kubelet keeps the log of only one dead run, so stopping this one sooner would take the error away.
func waitAfterFailure(v *view, pod *corev1.Pod, role v1.Role, end time.Time) wait {
	for c := range containerStatuses(pod) {
		last := c.LastTerminationState.Terminated
		if v.spec.CleanPodPolicy != v1.CleanIdle || c.State.Running == nil || last == nil || last.ExitCode == 0 || silent(v, pod) {
			continue
		}
		ran := last.FinishedAt.Sub(last.StartedAt.Time) + time.Second // Both times are rounded down.
		allowed := ran * 3 / 2
		if ran <= maxRepeatedRun && end.Sub(c.State.Running.StartedAt.Time) <= allowed && !v.graceOver(end, allowed) {
			return wait{goesOn: true}
		}
	}
	if role == v1.PS {
		return wait{}
	}
	return wait{doubt: "the job has failed"}
}

// keepsLog reports a pod that is stopped and not deleted, since its log tells of a failure or of a whole run.
func keepsLog(v *view, status *v1.Status, pod *corev1.Pod) bool {
	at, _ := v.slotOf(pod)
	wanted := !status.Is(v1.Succeeded) || mainExit(pod) != nil || at.role.Leads()
	return wanted && begun(pod) && !silent(v, pod) && !v.Unchangeable.Has(pod.UID)
}

// interrupt notes the containers of a pod that is being ended although they may be at work.
func (d *draft) interrupt(v *view, pod *corev1.Pod, doubt string) {
	containers := awaitedSidecars(v, pod)
	if main := mainStatus(pod); main != nil {
		containers = append(containers, main)
	}
	containers = slices.DeleteFunc(containers, func(c *corev1.ContainerStatus) bool { return c.State.Running == nil })
	if doubt == "" || len(containers) == 0 {
		return
	}
	d.AtWork = with(d.AtWork, pod.Name, fmt.Sprintf("%s in pod %s (%s)", strings.Join(namesOf(containers), " and "), pod.Name, doubt))
}

// expire carries out the TTL, which ends every wait but one that the user has set.
func expire(v *view, d *draft, spared []*corev1.Pod, waits map[string]wait) {
	ttl := v.spec.TTLSecondsAfterFinished
	if ttl == nil || !v.reached(d.status.CompletionTime.Add(time.Duration(*ttl)*time.Second)) || len(d.Delete) == batchSize {
		return
	}
	d.DeleteJob = !slices.ContainsFunc(spared, func(pod *corev1.Pod) bool { return waits[pod.Name].timed })
	if d.DeleteJob {
		for _, pod := range spared {
			if at, _ := v.slotOf(pod); at.role != v1.PS {
				d.interrupt(v, pod, "ttlSecondsAfterFinished is over")
			}
		}
	}
}

// describeSpared names one pod, and prefers one that nothing is known of.
func describeSpared(spared []*corev1.Pod, waits map[string]wait) *Cause {
	if len(spared) == 0 {
		return nil
	}
	pod := slices.MaxFunc(spared, func(a, b *corev1.Pod) int { return cmp.Compare(waits[a.Name].blindSpots, waits[b.Name].blindSpots) })
	text := fmt.Sprintf("%d pod(s) are left to finish, such as %s.", len(spared), pod.Name)
	return &Cause{"PodsLeftRunning", waits[pod.Name].explained(text)}
}
