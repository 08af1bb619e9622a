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
	// backoffReset is how long it takes a kubelet to forget a crash.
	backoffReset = 10 * time.Minute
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
		if waiting != nil && waiting.Reason == "CrashLoopBackOff" || often && e.age(exit.FinishedAt.Time) < backoffReset {
			return c, true
		}
	}
	return dump.Container{}, false
}

// worksAgain holds for a pod that is seen to train, and so may have got over its loop.
func (e *exam) worksAgain(p *dump.Pod) bool {
	return p != nil && running(p) && e.training(p).level == working
}

// ranAgain reports whether Always has restarted a program that had finished.
func ranAgain(p *dump.Pod) bool {
	c := p.Training()
	return p.Live() && c.RestartCount > 0 && c.LastState.Terminated != nil && c.LastState.Terminated.ExitCode == 0
}

func (e *exam) loops() {
	if p := e.pod(e.leader); p != nil && ranAgain(p) {
		e.report(restartsWhenDone, time.Time{}, e.Pods, Finding{
			Summary: "The program has finished, but it is started again each time, so the job never succeeds.",
			Evidence: []string{fmt.Sprintf("%s exited 0, and has been restarted %s.", p.Name,
				printable.Count(p.Training().RestartCount, "time"))},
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
		e.reportedCrashes()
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
		Certainty: certainIf(container.RestartCount >= 2 && (!first.Row || container.LastExit().Reason != "") &&
			(container.Name != first.Trainer || !e.worksAgain(first))),
		Evidence: each(crashing, func(p *dump.Pod) string { c, _ := e.looping(p); return describeRestarts(c) }),
	}
	f.Evidence = append(f.Evidence, e.logExcerpt(first, container.Name)...)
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

func describeRestarts(c dump.Container) string {
	return fmt.Sprintf("has restarted %s %s, which last %s.", c.Name, printable.Count(c.RestartCount, "time"), describeExit(c.LastExit()))
}

// reportedCrashes is for pods that are not in the input, or of which it has only the events.
func (e *exam) reportedCrashes() {
	for _, event := range slices.Backward(e.Events) {
		pod := dump.PodIn(event.Message)
		if event.About.Kind == "Pod" {
			pod = event.About.Name
		}
		backsOff := event.Reason == "CrashLoopBackOff" || event.Reason == "BackOff" && strings.Contains(event.Message, "restarting")
		if p := e.podNamed(pod); backsOff && !e.podsKnown() && e.age(event.Last) < backoffReset && (p == nil || len(p.Containers) == 0) {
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
	stoppedEnd     = regexp.MustCompile(`\(Evicted\)|had stopped a peer|code 143$`)
	rejectionWords = regexp.MustCompile(`UnexpectedAdmissionError|OutOf\w+|NodeAffinity|TopologyAffinityError|Pod was rejected`)
)

// loop is a way to lose a replica's pod again and again.
type loop struct {
	cause               cause
	summary, workaround string
}

var (
	failingLoop  = loop{retryLoop, "A replica's pod fails and is replaced again and again.", ""}
	oomLoop      = loop{outOfMemory, "A replica runs out of memory again and again.", moreMemory + " " + ceilingAdvice}
	stoppedLoop  = loop{evicted, "The cluster stops a replica's pod again and again.", ""}
	rejectedLoop = loop{
		rejected, "A kubelet rejects each new pod of a replica.", "Cordon the node that rejects them, so that the next pod goes elsewhere.",
	}
)

// replacements finds a replica whose pod is made again and again, which only the events and the status show.
func (e *exam) replacements() {
	made, pod := map[string]int{}, ""
	for _, event := range e.events(e.Metadata.Name, "SuccessfulCreatePod") {
		for _, name := range createdPods(event) {
			made[name] += event.Count
			if made[name] > made[pod] {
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
	// A loop soon has its events throttled, so the status too may show that it goes on.
	goesOn := ending != nil && retries >= oftenLost && (e.age(ending.Last) < backoffReset || e.is("Restarting") != nil)
	if !backsOff && (resumed || !escapes && !goesOn) {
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
	why := ""
	if n := len(f.Evidence); n > 0 {
		why = f.Evidence[n-1]
	}
	f.Next = e.kubectl("logs", "-f", cmp.Or(dump.PodIn(why), pod, dump.UnnamedPod))
	switch warnings := e.kubectl("get", "events", "--field-selector", "type=Warning", "-o", "wide"); {
	case rejectionWords.MatchString(why):
		kind, f.Next = rejectedLoop, warnings
	case stopWords.MatchString(why) || stoppedEnd.MatchString(why):
		kind, f.Next = stoppedLoop, warnings
	case !backsOff && !e.ours() && ending.Reason == "TFJobRestarting":
		kind, f.Next, f.Certainty, f.Settle = rejectedLoop, warnings, Suspected, warnings
		f.Evidence = append(f.Evidence, "No event gives an exit code, so its containers seem never to have started.")
	case escapes:
		kind.cause, f.replay = retryLoopEscapes, e.retryScenario(replica.Role)
		f.Evidence = append(f.Evidence, fmt.Sprintf("The backoffLimit of %d has not ended the job.", *limit))
	}
	if e.worksAgain(e.podNamed(pod)) {
		f.Certainty = Suspected
	}
	f.Summary, f.Workaround = kind.summary, kind.workaround
	e.report(kind.cause, e.Status.StartTime.Time, e.Pods, f)
}

// failedInLoop reports whether the crashes of one replica have used up the job's backoffLimit.
func (e *exam) failedInLoop(failed *dump.Condition) bool {
	if !strings.Contains(failed.Message, "backoff limit") {
		return false
	}
	f := Finding{Summary: "The job failed because a replica crashed again and again.", Evidence: []string{quote(failed)}, Next: e.logs()}
	again := e.pods(func(p *dump.Pod) bool { c, ok := failedContainer(p); return ok && c.RestartCount > 1 })
	switch streak, event := e.streak(e.ended()), e.lastEvent(e.Metadata.Name, "CrashLoopBackOff"); {
	case len(streak) > 1 && streak[0].Cause == "Failed":
		f.Evidence = append(f.Evidence, e.describeStreak(streak)...)
	case len(again) > 0:
		c, _ := failedContainer(again[0])
		f.Evidence, f.Next = append(f.Evidence, again[0].Name+" "+describeRestarts(c)), e.logOf(again[0], c)
		f.Evidence = append(f.Evidence, e.logExcerpt(again[0], c.Name)...)
	case event != nil:
		f.Evidence, f.Certainty = append(f.Evidence, e.describeEvent(event)), Suspected
	default:
		return false
	}
	e.report(crashLoop, e.ended(), nil, f)
	return true
}

// exits says why pods have ended in a job that has not. An operator makes up for most such ends, so they count only in a job
// that is in trouble, or whose status the input lacks.
func (e *exam) exits() {
	troubled := len(e.findings) > 0 || e.NoStatus
	if (troubled || e.is("Restarting") != nil) && !e.found(outOfMemory) {
		e.memory(time.Time{}, "A replica runs out of memory.")
	}
	if troubled && !e.found(rejected) && !e.found(evicted) {
		e.stoppedPods(time.Time{}, "The cluster has stopped a pod of the job.")
	}
	if e.NoStatus && len(e.findings) == 0 {
		e.noteCrash("has a replica that failed", time.Time{})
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
				return fmt.Sprintf("was marked as not ready %s, and not by the kubelet of %s.",
					e.ago(p.Changed), cmp.Or(p.Node, "its node"))
			}),
		})
	}
	// A pod's deletionTimestamp is the end of its grace period.
	held := e.pods(func(p *dump.Pod) bool {
		return p.Terminating && !slices.Contains(lost, p) &&
			(e.age(p.Deleted) >= time.Minute || p.Row && e.age(p.Created) >= time.Minute)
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
	c := stuckTerminating
	if e.verdict() != nil { // It is then no cause, and ranks after whatever ended the job.
		c, f.Summary = stuckAfterEnd, "The job has ended, but a deleted pod does not go away."
	}
	e.report(c, held[0].Deleted, e.idleBeside(held), f)
}

func (e *exam) describeHeld(p *dump.Pod) string {
	text := "was due to go " + e.ago(p.Deleted)
	if len(p.Finalizers) > 0 {
		return text + ", and has the finalizers " + strings.Join(p.Finalizers, ", ") + "."
	}
	return text + ", and is still there."
}
