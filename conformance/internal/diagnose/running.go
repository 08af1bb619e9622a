package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

var (
	crashLoop        = situation("crash-loop", "in-place-restarts-reach-backoff-limit")
	initLoopEscapes  = fault("crash-loop", "init-crashloop-escapes-backoff")
	retryLoop        = situation("crash-loop", "exitcode-ignores-backoff-limit")
	retryLoopEscapes = fault("crash-loop", "exitcode-ignores-backoff-limit")
	restartsWhenDone = situation("restarts-when-done", "stuck-running-after-training")
	sidecarLingers   = fault("sidecar", "sidecar-blocks-completion")
	chiefHangs       = fault("hung-chief", "stuck-running-after-training")
	nodeLost         = fault("lost-node", "lost-node-pod-never-replaced")
	stuckTerminating = fault("stuck-terminating", "stuck-terminating-blocks-restart")
)

// looping returns a container of the pod that keeps starting again. Between two crashes it may be running.
func (e *exam) looping(p *dump.Pod) (dump.ContainerStatus, bool) {
	for _, c := range containers(p) {
		exit, waiting := c.LastExit(), c.State.Waiting
		backsOff := waiting != nil && waiting.Reason == "CrashLoopBackOff"
		// A kubelet forgets a crash after ten minutes.
		recent := exit != nil && exit.ExitCode != 0 && c.RestartCount >= 3 && e.age(exit.FinishedAt.Time) < 10*time.Minute
		if live(p) && exit != nil && (backsOff || recent) {
			return c, true
		}
	}
	return dump.ContainerStatus{}, false
}

// ranAgain reports whether Always has restarted a program that had finished.
func ranAgain(p *dump.Pod) bool {
	c := trainer(p)
	return live(p) && c.RestartCount > 0 && c.LastState.Terminated != nil && c.LastState.Terminated.ExitCode == 0
}

func (e *exam) loops() {
	if done := e.pods(func(p *dump.Pod) bool { return e.leads(p) && ranAgain(p) }); len(done) > 0 {
		last := trainer(done[0])
		e.report(restartsWhenDone, time.Time{}, e.Pods, Finding{
			Summary:    "The program has finished, but it is started again each time, so the job never succeeds.",
			Evidence:   []string{fmt.Sprintf("%s exited 0, and has been restarted %s under restartPolicy %s.", done[0].Metadata.Name, printable.Count(last.RestartCount, "time"), e.policyOf(done[0]))},
			Workaround: "Set restartPolicy to OnFailure.", Next: e.kubectl("logs", done[0].Metadata.Name, "--previous"),
		})
	}
	crashing := e.pods(func(p *dump.Pod) bool { c, ok := e.looping(p); return ok && c.LastExit().ExitCode != 0 })
	if len(crashing) == 0 {
		e.replacements()
		return
	}
	first, limit := crashing[0], e.Spec.Policy.BackoffLimit
	container, _ := e.looping(first)
	c, f := crashLoop, Finding{
		Summary: "A container crashes again and again.", Next: e.kubectl("logs", first.Metadata.Name, "-c", container.Name, "--previous"),
		Evidence: each(crashing, func(p *dump.Pod) string {
			c, _ := e.looping(p)
			return fmt.Sprintf("has restarted the container %s %s, which last %s.", c.Name, printable.Count(c.RestartCount, "time"), describeExit(c.LastExit()))
		}),
	}
	f.Evidence = append(f.Evidence, e.lastLine(first, container.Name)...)
	if limit == nil {
		f.Workaround = "Set backoffLimit, so that such a job fails and frees its nodes."
	} else if first.Status.Phase == corev1.PodPending && int64(container.RestartCount) > *limit+1 {
		c, f.Evidence = initLoopEscapes, append(f.Evidence, fmt.Sprintf("It is an init container, and the backoffLimit of %d has not ended the job.", *limit))
	}
	e.report(c, first.Metadata.CreationTimestamp.Time, e.idleBeside(crashing), f)
	e.resized()
}

// replacements finds a replica whose pod is made again and again, which only events show.
func (e *exam) replacements() {
	made, pod := map[string]int{}, ""
	for _, event := range e.events(e.Metadata.Name, "SuccessfulCreatePod") {
		name := event.Message[strings.LastIndex(event.Message, " ")+1:]
		if made[name] += event.Count; made[name] > made[pod] {
			pod = name
		}
	}
	var exit *dump.Event
	for _, event := range e.events(e.Metadata.Name, "ExitedWithCode") {
		if pod != "" && strings.Contains(event.Message, pod+" ") && !strings.HasSuffix(event.Message, "code 0") {
			exit = event
		}
	}
	retries, limit := int64(made[pod]-1), e.Spec.Policy.BackoffLimit
	_, role, _ := dump.Replica(pod)
	spec, _ := e.role(role)
	escapes := limit != nil && retries > *limit && spec.RestartPolicy == model.ExitCode && !e.ours()
	if exit == nil || !escapes && (retries < 3 || e.age(exit.Last) >= 10*time.Minute) || e.lastEvent(e.Metadata.Name, "TFJobResumed") != nil && retries < 5 {
		return
	}
	c, f := retryLoop, Finding{
		Summary:  "A replica's pod fails and is replaced again and again.",
		Evidence: []string{fmt.Sprintf("%s has been created %s.", pod, printable.Count(made[pod], "time")), e.describeEvent(exit)},
		Next:     e.kubectl("logs", "-f", pod),
	}
	if escapes {
		c, f.replay = retryLoopEscapes, e.retryScenario(pod)
		f.Evidence = append(f.Evidence, fmt.Sprintf("The backoffLimit of %d has not ended the job.", *limit))
	}
	e.report(c, e.Status.StartTime.Time, e.Pods, f)
}

func (e *exam) sidecars() {
	lingering := func(p *dump.Pod) (names []string) {
		for _, c := range p.Status.ContainerStatuses {
			if exit := trainer(p).State.Terminated; live(p) && exit != nil && c.State.Running != nil && (exit.ExitCode == 0 || !e.restartsInPlace(p)) {
				names = append(names, c.Name)
			}
		}
		return names
	}
	held := e.pods(func(p *dump.Pod) bool { return len(lingering(p)) > 0 && e.policyOf(p) != model.Always })
	if len(held) == 0 {
		return
	}
	exit := trainer(held[0]).State.Terminated
	// Katib's collector ends once it has reported, and tfjoblab's operator ends the others after its grace period.
	patient := e.ours() || strings.HasPrefix(lingering(held[0])[0], "metrics-")
	if patient && !e.lasted(exit.FinishedAt.Time, overdue+time.Minute, "has a sidecar that runs on after training") {
		return
	}
	f := Finding{
		Summary: "Training has ended in a pod, but a sidecar keeps that pod running.", Certainty: e.byAge(exit.FinishedAt.Time),
		Evidence: each(held, func(p *dump.Pod) string {
			c := trainer(p)
			return fmt.Sprintf("runs %s, though %s %s, %s.", strings.Join(lingering(p), " and "), c.Name, describeExit(c.State.Terminated), e.ago(c.State.Terminated.FinishedAt.Time))
		}),
		Next: e.kubectl("logs", held[0].Metadata.Name, "-c", lingering(held[0])[0]),
	}
	if f.Certainty == Suspected {
		f.Settle = e.again()
	}
	if slices.ContainsFunc(held, e.leads) {
		held = e.Pods
	}
	e.report(sidecarLingers, exit.FinishedAt.Time, held, f)
}

func (e *exam) restartsInPlace(p *dump.Pod) bool {
	return e.policyOf(p) == model.OnFailure || e.policyOf(p) == model.Always
}

// hungChief finds a chief that outlives all its workers. A dump cannot tell that from a long export, but its log can.
func (e *exam) hungChief() {
	chiefs := e.pods(func(p *dump.Pod) bool { return e.leads(p) && live(p) && trainer(p).State.Running != nil })
	workers := e.pods(func(p *dump.Pod) bool { return roleOf(p) == model.Worker && p.Status.Phase == corev1.PodSucceeded })
	_, counted, _ := e.counted(model.Worker)
	active, _, _ := e.counted(e.leader())
	up := len(chiefs) > 0 || !e.podsKnown() && active > 0
	if size := e.size(model.Worker); e.leader() == model.Worker || !up || size == 0 || max(counted, len(workers)) < size {
		return
	}
	chief, since := e.Metadata.Name+"-"+e.leader()+"-0", time.Time{}
	for _, p := range workers {
		since = slices.MaxFunc([]time.Time{since, p.LastChange()}, time.Time.Compare)
	}
	f := Finding{
		Summary: "Every worker has finished, but the chief does not exit.", Certainty: Suspected, Settle: e.logs(),
		Evidence: []string{fmt.Sprintf("The last worker succeeded %s, and %s still runs.", e.ago(since), chief)},
		Next:     e.kubectl("logs", chief, "--tail=20"),
	}
	signs := len(f.Evidence)
	for _, p := range e.pods(func(p *dump.Pod) bool { return roleOf(p) == model.Evaluator && ranAgain(p) }) {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s exits 0, as it does once it has seen the last checkpoint, and has been restarted %s.",
			p.Metadata.Name, printable.Count(trainer(p).RestartCount, "time")))
	}
	if note := e.operatorNote("Stalled"); note != "" {
		f.Evidence = append(f.Evidence, "The operator says: "+clip(note))
	}
	signed := len(f.Evidence) > signs
	if log := e.Logs[chief]; log != nil {
		last := log.Last[model.MainContainer]
		silence := e.age(last.Time)
		if !last.Time.IsZero() && silence < 2*time.Minute && last.Time.Sub(since) > time.Minute {
			return // It is still at work.
		}
		if log.Trained != "" {
			signed, f.Evidence = true, append(f.Evidence, "The chief has logged the end of training: "+log.Trained)
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("The chief last wrote %s: %s", e.ago(last.Time), last.Text))
		if f.Certainty = certainIf(signed && silence >= overdue); f.Certainty == Confirmed {
			f.Settle = ""
		} else {
			f.Settle += later
		}
	}
	if signed || e.lasted(cmp.Or(since, e.LastChange()), 2*time.Minute, "has a chief that runs on after all its workers") {
		e.report(chiefHangs, since, e.Pods, f)
	}
}

// stuckPods finds those that their node no longer reports on, or that do not go away.
func (e *exam) stuckPods() {
	lost := e.pods(func(p *dump.Pod) bool {
		// The node controller turns only Ready False, and leaves the containers as the kubelet last showed them.
		ready := p.Status.Conditions.Find("Ready", "False")
		marked := ready != nil && p.Status.Conditions.True("ContainersReady") != nil && ready.Reason != "ReadinessGatesNotReady" &&
			e.age(ready.LastTransitionTime.Time) >= time.Minute
		return unfinished(p) && (marked || p.Status.Phase == corev1.PodUnknown || p.Status.Reason == "NodeLost")
	})
	if len(lost) > 0 {
		node := describeNode(lost[0])
		e.report(nodeLost, lost[0].LastChange(), e.idleBeside(lost), Finding{
			Summary: "A pod's node seems to be lost, and the pod has not been replaced.", Certainty: Suspected, Settle: node, Next: node,
			Evidence: each(lost, func(p *dump.Pod) string {
				return fmt.Sprintf("on %s was marked as not ready %s, and not by its kubelet.", p.Spec.NodeName, e.ago(p.LastChange()))
			}),
		})
		return
	}
	// A pod's deletionTimestamp is the end of its grace period.
	held := e.pods(func(p *dump.Pod) bool { return e.age(p.Metadata.DeletionTimestamp.Time) >= time.Minute })
	if len(held) == 0 {
		return
	}
	f := Finding{
		Summary: "A deleted pod does not go away, and keeps its name from any replacement.", Next: describeNode(held[0]),
		Evidence: each(held, func(p *dump.Pod) string {
			text := fmt.Sprintf("was due to go %s", e.ago(p.Metadata.DeletionTimestamp.Time))
			if len(p.Metadata.Finalizers) > 0 {
				return text + ", and has the finalizers " + strings.Join(p.Metadata.Finalizers, ", ") + "."
			}
			return text + ", but its node has not confirmed that."
		}),
	}
	if len(held[0].Metadata.Finalizers) > 0 {
		f.Next = e.kubectl("get", "pod", held[0].Metadata.Name, "-o", "yaml")
	}
	e.report(stuckTerminating, held[0].Metadata.DeletionTimestamp.Time, e.idleBeside(held), f)
}
