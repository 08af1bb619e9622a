package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

const (
	// forgotten is how long it takes a kubelet to forget a crash.
	forgotten = 10 * time.Minute
	// oftenLost is the number of losses that makes a loop.
	oftenLost = 3
)

// looping returns a container of the pod that keeps crashing. Between two crashes it may be running.
func (e *exam) looping(p *dump.Pod) (dump.Container, bool) {
	for _, c := range p.Containers {
		exit, waiting := c.LastExit(), c.State.Waiting
		if !p.Live() || exit == nil || exit.ExitCode == 0 {
			continue
		}
		often := c.RestartCount >= oftenLost || c.RestartCount == 2 && p.Row
		if waiting != nil && waiting.Reason == "CrashLoopBackOff" || often && e.age(exit.FinishedAt.Time) < forgotten {
			return c, true
		}
	}
	return dump.Container{}, false
}

// ranAgain reports whether Always has restarted a program that had finished.
func ranAgain(p *dump.Pod) bool {
	c := p.Training()
	return p.Live() && c.RestartCount > 0 && c.LastState.Terminated != nil && c.LastState.Terminated.ExitCode == 0
}

func (e *exam) loops() {
	if p := e.pod(e.leader); p != nil && ranAgain(p) {
		e.report(restartsWhenDone, time.Time{}, e.Pods, Finding{
			Summary:    "The program has finished, but it is started again each time, so the job never succeeds.",
			Evidence:   []string{fmt.Sprintf("%s exited 0, and has been restarted %s.", p.Name, printable.Count(p.Training().RestartCount, "time"))},
			Workaround: "Set restartPolicy to OnFailure.", Next: e.logOf(p, p.Training(), "--previous"),
		})
	}
	e.crashingContainers()
	if !e.loopByAttempts() {
		e.replacements()
	}
}

func (e *exam) crashingContainers() {
	crashing := e.pods(func(p *dump.Pod) bool { _, ok := e.looping(p); return ok })
	if len(crashing) == 0 {
		e.crashesByHearsay()
		return
	}
	// The one that has crashed most often is the likeliest to have begun.
	restarts := func(p *dump.Pod) int { c, _ := e.looping(p); return c.RestartCount }
	slices.SortStableFunc(crashing, func(a, b *dump.Pod) int { return restarts(b) - restarts(a) })
	for _, p := range crashing {
		e.accounted[p] = true
	}
	first, limit := crashing[0], e.Spec.Policy.BackoffLimit
	container, _ := e.looping(first)
	c, f := crashLoop, Finding{
		Summary: "A container crashes again and again.", Next: e.logOf(first, container, "--previous"),
		// A program may get over a first crash or two, and a table does not say whether the exits were crashes.
		Certainty: certainIf(container.RestartCount >= 2 && (!first.Row || container.LastExit().Reason != "")),
		Evidence: each(crashing, func(p *dump.Pod) string {
			c, _ := e.looping(p)
			return fmt.Sprintf("has restarted %s %s, which last %s.", c.Name, printable.Count(c.RestartCount, "time"), describeExit(c.LastExit()))
		}),
	}
	f.Evidence = append(f.Evidence, e.lastWords(first, container.Name)...)
	if event := e.podEvent(first, "Unhealthy"); event != nil && !strings.HasPrefix(event.Message, "Readiness") {
		f.Evidence = append(f.Evidence, e.describeEvent(event))
	}
	if limit == nil && !e.NoSpec {
		f.Workaround = "Set backoffLimit, so that such a job fails and frees its nodes."
	} else if limit != nil && container.Init && int64(container.RestartCount) > *limit+1 {
		c = initLoopEscapes
		f.Evidence = append(f.Evidence, fmt.Sprintf("It is an init container, and the backoffLimit of %d has not ended the job.", *limit))
	}
	e.report(c, first.Created, e.idleBeside(crashing), f)
}

// crashesByHearsay is for pods that are not in the input, or of which it has only the events.
func (e *exam) crashesByHearsay() {
	for _, event := range slices.Backward(e.Events) {
		pod := dump.PodIn(event.Message)
		if event.About.Kind == "Pod" {
			pod = event.About.Name
		}
		backsOff := event.Reason == "CrashLoopBackOff" || event.Reason == "BackOff" && strings.Contains(event.Message, "restarting")
		if p := e.podNamed(pod); backsOff && !e.podsKnown() && e.age(event.Last) < forgotten && (p == nil || len(p.Containers) == 0) {
			e.report(crashLoop, event.First, nil, Finding{
				Summary: "A container crashes again and again.", Certainty: Suspected,
				Next:     e.kubectl("logs", cmp.Or(pod, dump.UnnamedPod), "--previous"),
				Evidence: append([]string{e.describeEvent(event)}, quoteAll(e.sightings(dump.Crash))...),
			})
			return
		}
	}
}

var (
	// These are the words of tfjoblab's operator for a pod that did not end by itself.
	stopWords      = regexp.MustCompile(`pod (\S+) (was deleted|was stopped|lost its node)`)
	rejectionWords = regexp.MustCompile(`UnexpectedAdmissionError|OutOf\w+|NodeAffinity|TopologyAffinityError|Pod was rejected`)
)

// loop is a way to lose a replica's pod again and again.
type loop struct {
	cause               cause
	summary, workaround string
}

var (
	failingLoop  = loop{retryLoop, "A replica's pod fails and is replaced again and again.", ""}
	starvingLoop = loop{outOfMemory, "A replica runs out of memory again and again.", moreMemory + " " + ceilingAdvice}
	stoppedLoop  = loop{evicted, "The cluster stops a replica's pod again and again.", ""}
	rejectedLoop = loop{
		rejected, "A kubelet rejects each new pod of a replica.", "Cordon the node that rejects them, so that the next pod goes elsewhere.",
	}
)

// replacements finds a replica whose pod is made again and again, which only the events and the status show.
func (e *exam) replacements() {
	made, pod := map[string]int{}, ""
	for _, event := range e.events(e.Metadata.Name, "SuccessfulCreatePod") {
		names, _, _ := strings.Cut(strings.TrimPrefix(event.Message, "Created pod: "), ". ")
		for name := range strings.SplitSeq(names, ", ") {
			if made[name] += event.Count; made[name] > made[pod] {
				pod = name
			}
		}
	}
	var ending *dump.Event
	for _, event := range e.events(e.Metadata.Name, "ExitedWithCode", "TFJobRestarting") {
		own := event.Reason == "ExitedWithCode" && strings.Contains(event.Message, pod+" ") && !strings.HasSuffix(event.Message, "code 0")
		if own || event.Reason == "TFJobRestarting" && (ending == nil || e.ours()) {
			ending = event
		}
	}
	_, replica := dump.ReplicaOf(pod)
	retries, limit := int64(made[pod]-1), e.Spec.Policy.BackoffLimit
	backsOff := e.said("Waiting") != nil && e.said("Waiting").Reason == "RestartBackoff"
	escapes := ending != nil && limit != nil && retries > *limit && e.spec.Roles[replica.Role].RestartPolicy == tfjob.ExitCode && !e.ours()
	resumed := e.lastEvent(e.Metadata.Name, "TFJobResumed") != nil && retries < 5
	if !backsOff && (ending == nil || resumed || !escapes && (retries < oftenLost || e.age(ending.Last) >= forgotten)) {
		return
	}
	kind, f := failingLoop, Finding{}
	if retries > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has been created %s.", pod, printable.Count(made[pod], "time")))
	}
	if restarting := e.is("Restarting"); backsOff && restarting != nil {
		f.Evidence = append(f.Evidence, quote(restarting))
	} else if ending != nil {
		f.Evidence = append(f.Evidence, e.describeEvent(ending))
	}
	why := strings.Join(f.Evidence[max(0, len(f.Evidence)-1):], "")
	f.Next = e.kubectl("logs", "-f", cmp.Or(dump.PodIn(why), pod, dump.UnnamedPod))
	switch warnings := e.kubectl("get", "events", "--field-selector", "type=Warning", "-o", "wide"); {
	case rejectionWords.MatchString(why):
		kind, f.Next = rejectedLoop, warnings
	case stopWords.MatchString(why) || strings.Contains(why, "(Evicted)"):
		kind, f.Next = stoppedLoop, warnings
	case escapes:
		kind.cause, f.replay = retryLoopEscapes, e.retryScenario(replica.Role)
		f.Evidence = append(f.Evidence, fmt.Sprintf("The backoffLimit of %d has not ended the job.", *limit))
	}
	f.Summary, f.Workaround = kind.summary, kind.workaround
	e.report(kind.cause, e.Status.StartTime.Time, e.Pods, f)
}

// exits is for programs that have ended in a job that has not.
func (e *exam) exits() {
	if (len(e.findings) > 0 || e.NoStatus || e.is("Restarting") != nil) && !e.found(outOfMemory) {
		e.memory(time.Time{}, "A replica runs out of memory.")
	}
	e.sidecars()
	if !e.NoStatus {
		return
	}
	// With no status, the input cannot say what the operator made of a failure.
	if !e.stoppedPods(time.Time{}, "The cluster has stopped a pod of the job.") && len(e.findings) == 0 {
		e.noteCrash("has a replica that failed", time.Time{})
	}
}

func (e *exam) sidecars() {
	lingering := func(p *dump.Pod) (all []dump.Container) {
		exit, policy := p.Training().State.Terminated, e.policyOf(p)
		if !p.Live() || exit == nil || policy == tfjob.Always ||
			exit.ExitCode != 0 && (policy == tfjob.OnFailure || p.Training().RestartCount > 0) {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(p.Containers), func(c dump.Container) bool { return c.Init || c.State.Running == nil })
	}
	held := e.pods(func(p *dump.Pod) bool { return len(lingering(p)) > 0 })
	if len(held) == 0 {
		e.partlyReady()
		return
	}
	exitOf := func(p *dump.Pod) *dump.Exit { return p.Training().State.Terminated }
	first := held[max(0, slices.IndexFunc(held, func(p *dump.Pod) bool { return exitOf(p).ExitCode != 0 }))]
	exit, sidecar := exitOf(first), lingering(first)[0]
	does := e.activity(first, sidecar)
	// A proxy never ends by itself. Any other sidecar may still upload, and tfjoblab's operator sees to those that do not.
	endless := isProxy(sidecar) || does.level == idle
	f := Finding{
		Summary: "Training has ended in a pod, but a sidecar keeps that pod running.", Next: e.logOf(first, sidecar),
		Certainty: certainIf(e.age(exit.FinishedAt.Time) >= overdue && (endless || exit.ExitCode != 0)),
		Evidence: each(held, func(p *dump.Pod) string {
			return fmt.Sprintf("runs %s, though %s %s, %s.", lingering(p)[0].Name, p.Trainer, describeExit(exitOf(p)),
				e.ago(exitOf(p).FinishedAt.Time))
		}),
	}
	normal := time.Duration(0)
	switch {
	case e.ours() && exit.ExitCode == 0 && !endless:
		normal = 3 * e.idleGrace() // It waits for as long as the sidecar may be at work.
	case e.ours(), strings.HasPrefix(sidecar.Name, "metrics-"): // Katib's collector ends once it has reported.
		normal = overdue + time.Minute
	}
	if exit.ExitCode != 0 {
		f.Summary, f.Next = "A replica has crashed, but a sidecar keeps its pod running.", e.logOf(first, first.Training())
		f.Evidence = append(f.Evidence, e.lastWords(first, first.Trainer)...)
		if !exit.FinishedAt.IsZero() && e.age(exit.FinishedAt.Time) < normal {
			e.note("has a replica that crashed: in %s, %s %s, and %s keeps the pod running. See `%s`.",
				first.Name, first.Trainer, describeExit(exit), sidecar.Name, f.Next)
			return
		}
	} else if !endless && does.level == working || !e.lasted(exit.FinishedAt.Time, normal, "has a sidecar that runs on after training") {
		return
	}
	if f.Certainty == Suspected && !endless {
		f.Settle = e.activityCommand() + later
	}
	if exit.ExitCode != 0 || slices.ContainsFunc(held, e.leads) {
		held = e.idleBeside(held)
	}
	e.report(sidecarLingers, exit.FinishedAt.Time, held, f)
}

// partlyReady is all that a table shows of a program that has ended beside a sidecar.
func (e *exam) partlyReady() {
	pods := e.pods(func(p *dump.Pod) bool { return p.PartlyReady && !e.accounted[p] && e.age(p.Created) >= overdue })
	if len(pods) > 0 {
		e.report(sidecarLingers, time.Time{}, pods, Finding{
			Summary: "One container of a pod seems to have ended, while another keeps that pod running.", Certainty: Suspected,
			Evidence: each(pods, func(*dump.Pod) string { return "is Running with only some of its containers ready." }),
			Next:     e.describePod(pods[0].Name),
		})
	}
}

// stuckPods finds those that their node no longer reports on, or that do not go away.
func (e *exam) stuckPods() {
	lost := e.pods(func(p *dump.Pod) bool {
		return p.Unfinished() && (e.age(p.Unreported) >= time.Minute || p.Phase == corev1.PodUnknown || p.Reason == "NodeLost")
	})
	if len(lost) > 0 {
		node := e.describeNode(lost[0])
		e.report(nodeLost, lost[0].Changed, e.idleBeside(lost), Finding{
			Summary: "A pod's node seems to be lost, and the pod has not been replaced.", Certainty: Suspected, Settle: node, Next: node,
			Evidence: each(lost, func(p *dump.Pod) string {
				return fmt.Sprintf("was marked as not ready %s, and not by the kubelet of %s.", e.ago(p.Changed), cmp.Or(p.Node, "its node"))
			}),
		})
	}
	// A pod's deletionTimestamp is the end of its grace period.
	held := e.pods(func(p *dump.Pod) bool {
		return p.Terminating && !slices.Contains(lost, p) && (e.age(p.Deleted) >= time.Minute || p.Row && e.age(p.Created) >= time.Minute)
	})
	if len(held) == 0 {
		return
	}
	f := Finding{
		Summary: "A deleted pod does not go away, and keeps its name from any replacement.", Next: e.describeNode(held[0]),
		Evidence: each(held, e.describeHeld), Certainty: certainIf(!held[0].Row),
	}
	if len(held[0].Finalizers) > 0 {
		f.Next = e.kubectl("get", "pod", held[0].Name, "-o", "yaml")
		f.Workaround = "Find out why the finalizer's controller does not remove it. A forced deletion does not get past a finalizer."
	}
	e.report(stuckTerminating, held[0].Deleted, e.idleBeside(held), f)
}

func (e *exam) describeHeld(p *dump.Pod) string {
	text := "was due to go " + e.ago(p.Deleted)
	if len(p.Finalizers) > 0 {
		return text + ", and has the finalizers " + strings.Join(p.Finalizers, ", ") + "."
	}
	return text + ", and is still there."
}
