package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// explainVerdict tells why a job failed, or why its success is in doubt.
// A program's own error is no fault of the cluster, so it is a note.
func (e *exam) explainVerdict() {
	failed, ended := e.is("Failed"), e.ended()
	switch {
	case failed == nil:
		e.doubtSuccess()
		return
	case e.is("Succeeded") != nil:
		e.report(twoVerdicts, ended, nil, Finding{
			Summary: "The job is both Succeeded and Failed, so clients disagree on its outcome.", Next: e.logs(),
			Evidence: []string{quote(e.is("Succeeded")), quote(failed)},
		})
	case slices.Contains(invalidReasons, failed.Reason):
		e.reportInvalid(Confirmed, quote(failed))
		return
	case failed.Reason == "TFJobStartDeadlineExceeded":
		e.lateStart(failed)
		return
	}
	oomKilled := e.memory(ended, "The job failed because a replica ran out of memory.")
	stopped := e.stoppedPods(ended, "The job failed because the cluster stopped a pod, and not for anything that its program did.")
	switch {
	case oomKilled || stopped || e.failedForStall(failed):
	case stopWords.MatchString(failed.Message) || strings.Contains(strings.ToLower(failed.Message), "deadline"):
		e.note("failed %s: %s", e.ago(ended), message(failed)) // The operator knows what came first.
	case e.takenPod(), e.failedInLoop(failed):
	case e.ours() && e.podNamed(dump.PodIn(failed.Message)) != nil:
		first := e.podNamed(dump.PodIn(failed.Message))
		c, _ := failedContainer(first)
		c.Name = cmp.Or(c.Name, first.Trainer)
		e.note("failed %s: %s See `%s`. %s",
			e.ago(ended), message(failed), e.logOf(first, c), strings.Join(e.logExcerpt(first, c.Name), " "))
	case !e.noteCrash("failed "+e.ago(ended), ended):
		more := append(e.attemptLogExcerpt(dump.PodIn(failed.Message)), e.describeFailedCounts())
		e.note("failed %s: %s %s See `%s`.", e.ago(ended), cmp.Or(message(failed), failed.Reason), strings.Join(more, " "), e.logs())
	}
}

func (e *exam) describeFailedCounts() string {
	var counts []string
	for _, role := range slices.Sorted(maps.Keys(e.Status.ReplicaStatuses)) {
		if n := e.Status.ReplicaStatuses[role].Failed; n > 0 {
			counts = append(counts, fmt.Sprint(n, " failed ", role))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return "The status counts " + strings.Join(counts, " and ") + "."
}

// before reports whether something can have led to a verdict. What came later, such as the operator's stopping a pod, is no cause.
func before(t, verdict time.Time) bool { return verdict.IsZero() || !t.After(verdict.Add(time.Second)) }

// ledUpTo is before, for what is known to have happened shortly before.
func ledUpTo(t, verdict time.Time) bool {
	return !verdict.IsZero() && before(t, verdict) && verdict.Sub(t) < backoffReset
}

// crashed returns the pods in which a container failed by itself, the first one first.
func (e *exam) crashed(verdict time.Time) []*dump.Pod {
	pods := e.pods(func(p *dump.Pod) bool {
		c, ok := failedContainer(p)
		// A pod may be stopped after its program has crashed, which then did not end by a signal.
		own := ok && (!stopped(p) || p.Reason == "DeadlineExceeded" && (c.LastExit().ExitCode < 128 || c.LastExit().Reason == "OOMKilled"))
		return own && before(c.LastExit().FinishedAt.Time, verdict)
	})
	finished := func(p *dump.Pod) time.Time { c, _ := failedContainer(p); return c.LastExit().FinishedAt.Time }
	slices.SortStableFunc(pods, func(a, b *dump.Pod) int { return finished(a).Compare(finished(b)) })
	return pods
}

// failedContainer prefers the one that trains.
func failedContainer(p *dump.Pod) (dump.Container, bool) {
	for _, c := range append([]dump.Container{p.Training()}, p.Containers...) {
		if exit := c.LastExit(); exit != nil && exit.ExitCode != 0 && (c.Name == p.Trainer || c.Init || p.Phase == corev1.PodFailed) {
			return c, true
		}
	}
	return dump.Container{}, false
}

// noteCrash reports whether the input shows one.
func (e *exam) noteCrash(lead string, verdict time.Time) bool {
	crashed := slices.DeleteFunc(e.crashed(verdict), func(p *dump.Pod) bool { return verdict.IsZero() && running(p) })
	exits := slices.DeleteFunc(e.events(e.Metadata.Name, "ExitedWithCode"), func(v *dump.Event) bool {
		return strings.HasSuffix(v.Message, "code 0")
	})
	switch logged := e.sightings(dump.Crash); {
	case len(crashed) > 0:
		first := crashed[0]
		c, _ := failedContainer(first)
		where := ""
		if c.Name != first.Trainer {
			where = " in " + c.Name
		}
		e.note("%s: first %s %s%s. See `%s`. %s", lead, first.Name, describeExit(c.LastExit()), where, e.logOf(first, c),
			strings.Join(e.logExcerpt(first, c.Name), " "))
	case len(logged) > 0:
		e.note("%s. %s", lead, logged[0])
	case len(exits) > 0:
		e.note("%s. %s", lead, e.describeEvent(exits[0]))
	default:
		return false
	}
	return true
}

const (
	moreMemory    = "Raise the container's memory limit, or train with smaller batches."
	ceilingAdvice = "The annotation tfjoblab.io/memory-ceiling lets the operator raise it."
)

// memory reports whether a replica ran out of it, by any source.
func (e *exam) memory(verdict time.Time, summary string) bool {
	exitOf := func(p *dump.Pod) *dump.Exit { c, _ := failedContainer(p); return c.LastExit() }
	oomKilled := slices.DeleteFunc(e.crashed(verdict), func(p *dump.Pod) bool {
		return exitOf(p).Reason != "OOMKilled" || verdict.IsZero() && e.age(exitOf(p).FinishedAt.Time) >= backoffReset && running(p)
	})
	f := Finding{
		Summary: summary, Workaround: moreMemory, Next: e.logs(),
		Evidence: each(oomKilled, func(p *dump.Pod) string { return describeExit(exitOf(p)) + "." }),
	}
	if e.ours() {
		f.Workaround += " " + ceilingAdvice
	}
	state, event := cmp.Or(e.is("Failed"), e.is("Restarting")), e.lastEvent(e.Metadata.Name, "OOMKilled")
	killed := slices.DeleteFunc(e.attempts(), func(a dump.Attempt) bool { return a.Cause != "OOMKilled" || !ledUpTo(a.At.Time, verdict) })
	switch logged := e.sightings(dump.OutOfMemory); {
	case len(oomKilled) > 0:
		f.Next = e.describePod(oomKilled[0].Name)
		// A container that has been started again once is only likely to run out again.
		f.Certainty = certainIf(e.verdict() != nil || slices.ContainsFunc(oomKilled, func(p *dump.Pod) bool {
			return !running(p) || e.accounted[p]
		}))
	case state != nil && strings.Contains(state.Message, "ran out of memory"):
		f.Evidence, f.Certainty = []string{quote(state)}, certainIf(e.verdict() != nil || len(e.findings) > 0)
	case event != nil && e.age(event.Last)-e.age(verdict) < backoffReset:
		f.Evidence, f.Certainty = []string{e.describeEvent(event)}, certainIf(e.verdict() != nil || len(e.findings) > 0)
	case len(killed) > 0: // The replica that failed the job may have died of it.
		f.Evidence, f.Certainty = []string{fmt.Sprintf("%s ran out of memory %s.", killed[0].Pod, e.ago(killed[0].At.Time))}, Suspected
		f.Settle = e.kubectl("get", "configmap", e.Attempts.Name, "-o", "yaml")
	case len(logged) > 0:
		f.Evidence, f.Certainty, f.Settle = quoteAll(logged), Suspected, e.logs()
		f.Workaround = "Train with smaller batches, or give the replica more memory. " +
			"If it is a GPU's, see that no other process uses that GPU."
	default:
		return false
	}
	e.report(outOfMemory, verdict, nil, f)
	return true
}

// stop is the cluster's ending of a pod, by the pod's own status or by an event of one that is gone.
type stop struct {
	tfjob.Replica
	pod, reason, message string
	// next is the command that tells more.
	next string
}

func (s stop) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s was stopped by the cluster (%s): %s", s.pod, s.reason, clip(s.message)), ": ")
}

// stops returns those that came before a verdict, and before the program's own exit.
func (e *exam) stops(verdict time.Time) (all []stop) {
	for _, p := range e.Pods {
		mark, exit := p.Disrupted, p.Training().LastExit()
		switch {
		case mark != nil:
		// tfjoblab's operator stops the pods of a failed job by their deadline.
		case p.Reason != "" && p.Reason != "DeadlineExceeded" && p.Reason != "NodeLost":
			mark = &dump.Condition{Reason: p.Reason}
		case p.Terminating && exit != nil && !p.Unfinished() && !e.ours() && !e.cleanedUp(p.Name) && !verdict.IsZero() &&
			exit.ExitCode%128 != 1:
			mark = &dump.Condition{Reason: "deleted", LastTransitionTime: exit.FinishedAt}
		default:
			continue
		}
		if at := mark.LastTransitionTime.Time; before(at, verdict) && (exit == nil || !exit.FinishedAt.Before(at.Add(-time.Second))) {
			all = append(all, stop{p.Replica, p.Name, cmp.Or(p.Reason, mark.Reason), cmp.Or(p.Message, mark.Message), e.describeNode(p)})
		}
	}
	for _, event := range e.Events {
		_, replica := dump.ReplicaOf(event.About.Name)
		stops := slices.Contains([]string{"Evicted", "Preempted", "TaintManagerEviction", "Shutdown"}, event.Reason) &&
			!strings.HasPrefix(event.Message, "Cancelling") || rejectionWords.MatchString(event.Reason)
		p := e.podNamed(event.About.Name)
		if event.About.Kind == "Pod" && stops && (p == nil || p.Row) && before(event.Last, verdict) &&
			e.age(event.Last)-e.age(verdict) < backoffReset {
			all = append(all, stop{replica, event.About.Name, event.Reason, event.Message, e.kubectl("get", "events", "-o", "wide")})
		}
	}
	return all
}

// unmarkedStops returns those of which only the kubelet's event tells, as after a failed probe or a storage limit.
func (e *exam) unmarkedStops() (all []stop) {
	for _, p := range e.pods(exitedZero) {
		killing, program := e.podEvent(p, "Killing"), p.Training()
		exit := program.LastExit()
		if killing != nil && exit != nil && !p.Terminating && program.RestartCount == 0 && before(killing.Last, exit.FinishedAt.Time) {
			all = append(all, stop{p.Replica, p.Name, killing.Reason, killing.Message, e.describePod(p.Name)})
		}
	}
	return all
}

// cleanedUp reports whether it may have been the operator that deleted a pod.
func (e *exam) cleanedUp(pod string) bool {
	deletions := e.events(e.Metadata.Name, "SuccessfulDeletePod")
	if slices.ContainsFunc(deletions, func(event *dump.Event) bool { return strings.HasSuffix(event.Message, " "+pod) }) {
		return true
	}
	// Events are throttled, so they show what a clean-up of all pods has passed over only if they name every other.
	return e.NoSpec || e.Spec.Policy.CleanPodPolicy == "All" && (len(deletions) != e.total()-1 || len(deletions) == 0)
}

// stoppedPods reports whether the cluster stopped a pod, and the operator did not make up for it.
func (e *exam) stoppedPods(verdict time.Time, summary string) bool {
	all, goesOn := e.stops(verdict), e.verdict() == nil && !e.NoStatus
	if goesOn { // Only a pod that has not been replaced can be what holds it up.
		all = slices.DeleteFunc(all, func(s stop) bool {
			p := e.podNamed(s.pod)
			return p == nil || p.Unfinished() || e.age(p.Changed) < time.Minute
		})
	}
	if len(all) == 0 {
		return false
	}
	first := all[0]
	c, f := stopFails, Finding{Summary: summary, Certainty: certainIf(!goesOn), Next: first.next}
	for _, s := range all {
		f.Evidence = append(f.Evidence, s.String())
	}
	f.Evidence = few(f.Evidence)
	switch {
	case rejectionWords.MatchString(first.reason):
		c, f.Summary = rejected, "A kubelet has rejected a pod of the job."
	case first.reason == "Evicted" && !strings.HasPrefix(first.message, "Evicted pod"): // The latter are Karpenter's words for a drain.
		c, f.Summary = evicted, "The kubelet has evicted a pod of the job."
	case e.ours(): // It replaces such a pod, so the job has failed for something else.
		return false
	case e.verdict() == nil:
		c = evicted
	default:
		f.replay = e.stopScenario(script.Step{ShutDown: exitOf(first.Role, 143)})
	}
	e.report(c, verdict, nil, f)
	return true
}

// doubtSuccess finds one that rests on a pod which the cluster stopped.
func (e *exam) doubtSuccess() {
	name := e.nameOf(e.leader)
	all := slices.DeleteFunc(append(e.stops(e.ended()), e.unmarkedStops()...), func(s stop) bool { return s.Replica != e.leader })
	c, step := stopSucceeds, script.Step{Drain: exitOf(e.leader.Role, 0)}
	f := Finding{
		Summary: "The job is Succeeded, but its model may be half trained.", Certainty: Suspected, Settle: e.logs(), Next: e.logs(),
	}
	early := e.age(e.ended()) < backoffReset && e.lastEvent(e.Metadata.Name, "TFJobSucceeded") != nil
	// Workers that share a model on servers reach its last step together.
	late := e.pods(func(p *dump.Pod) bool {
		return p.Role == tfjob.Worker && exitedZero(p) && e.size(tfjob.PS) > 0 && !before(p.Changed.Add(-time.Minute), e.ended())
	})
	switch p := e.pod(e.leader); {
	case e.ours() || e.supposed != nil:
		return
	case len(all) > 0:
		f.Evidence = []string{all[0].String(), "It then exited 0, as a program does that saves a checkpoint on SIGTERM."}
		if p != nil && p.Disrupted != nil && p.Disrupted.Reason == corev1.PodReasonTerminationByKubelet {
			c, step = shutdownSucceeds, script.Step{ShutDown: exitOf(e.leader.Role, 0)}
		}
	// Later on, the pod may have gone with an idle node.
	case p == nil && e.podsKnown() && !e.cleanedUp(name) && (early || len(late) > 0):
		f.Evidence = append([]string{name + " decided the job, and is gone already, though the operator did not delete it.",
			"If it was drained, it may have exited 0 as a program does that saves a checkpoint on SIGTERM."},
			each(late, func(p *dump.Pod) string { return "trained on, and ended only " + e.ago(p.Changed) + "." })...)
	default:
		return
	}
	f.replay = e.stopScenario(step)
	e.report(c, e.ended(), nil, f)
}
