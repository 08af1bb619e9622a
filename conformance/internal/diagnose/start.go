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
)

// A pod's status, its events, the operator's events and the operator's conditions all use Kubernetes' reasons. So one table serves them.
var obstacleKinds = []struct {
	cause
	summary string
	reasons []string
}{
	{gated, "A scheduling gate holds a pod back.", []string{"SchedulingGated"}},
	{claimMissing, "A pod's resource claim cannot be met.", []string{"FailedResourceClaimCreation", "FailedPrepareDynamicResources"}},
	{unschedulable, "No node can take a pod.", []string{"Unschedulable", "FailedScheduling"}},
	{noScheduler, "No scheduler seems to serve the job's pods.", []string{"NotScheduled"}},
	{imagePull, "An image cannot be pulled.", []string{
		"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError", "RegistryUnavailable",
	}},
	{cannotRun, "A container cannot be created as it is configured.", []string{
		"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
	}},
	{stuckCreating, "A pod's volumes or network cannot be set up.", []string{
		"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "FailedMapVolume", "NetworkNotReady", "ContainerCreating",
	}},
}

// passingReasons are those for which a container waits with no obstacle.
var passingReasons = []string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff", "RestartingAllContainers"}

func reasonsOf(c cause) []string {
	for _, kind := range obstacleKinds {
		if kind.cause == c {
			return kind.reasons
		}
	}
	return nil
}

// causeOf is zero for a reason that is no known obstacle. The kubelet's events have the reason only in their message.
func causeOf(reason, message string) cause {
	if reason == "Failed" || reason == "BackOff" || reason == "InspectFailed" {
		if strings.Contains(strings.ToLower(message), "pull") || reason == "InspectFailed" {
			return imagePull
		} else if reason == "Failed" {
			return cannotRun
		}
	}
	for _, kind := range obstacleKinds {
		if slices.Contains(kind.reasons, reason) {
			return kind.cause
		}
	}
	return cause{}
}

// obstacle is what keeps a pod from starting. The cause is zero if nothing is known to.
type obstacle struct {
	cause
	certainty Certainty
	why       string
	since     time.Time
	pod       string
}

func (e *exam) obstacles() {
	var all []obstacle
	stuck := map[cause][]*dump.Pod{}
	for _, p := range e.pods(live) {
		if o := e.obstacleOf(p); o.name != "" {
			o.pod, o.since, o.why = p.Name, p.Created, p.Name+" "+o.why
			all, stuck[o.cause] = append(all, o), append(stuck[o.cause], p)
			e.accounted[p] = true
		}
	}
	all = append(all, e.reportedObstacles()...)
	for _, kind := range obstacleKinds {
		these := slices.DeleteFunc(slices.Clone(all), func(o obstacle) bool { return o.cause != kind.cause })
		if len(these) == 0 {
			continue
		}
		f := Finding{Summary: kind.summary, Certainty: these[0].certainty, Next: e.describePod(cmp.Or(these[0].pod, dump.UnnamedPod))}
		for _, o := range these {
			f.Evidence = append(f.Evidence, o.why)
		}
		f.Evidence = few(f.Evidence)
		if kind.cause == gated && e.Metadata.Labels.Queue != "" {
			f.Next = e.kubectl("get", "workloads", "-o", "wide")
		}
		e.report(kind.cause, these[0].since, e.idleBeside(stuck[kind.cause]), f)
	}
}

// blockedReason is what follows the first sentence in the message of a missed start-deadline.
var blockedReason = regexp.MustCompile(`\. (\w+): `)

// lateStart is for a job that tfjoblab's operator has given up on, and whose pods are gone or stopped.
func (e *exam) lateStart(failed *dump.Condition) {
	c, reason := standstill, ""
	if m := blockedReason.FindStringSubmatch(failed.Message); m != nil {
		reason = m[1]
	}
	switch {
	case reason == "PodGroupPending":
		c = gangWaits
	case reason == "NameTaken":
		c = nameTaken
	case strings.HasPrefix(reason, "FailedCreate") && strings.Contains(strings.ToLower(failed.Message), "quota"):
		c = overQuota
	case reason == "FailedCreatePod":
		c = podRefused
	}
	e.report(cmp.Or(causeOf(reason, ""), c), e.ended(), nil, Finding{
		Summary: "The job failed because its pods had not started by its start-deadline.", Evidence: []string{quote(failed)},
		Next: e.kubectl("describe", "tfjob", e.Metadata.Name),
	})
}

// reportedObstacles is what the operator and the events say of pods that are not in the input.
func (e *exam) reportedObstacles() (all []obstacle) {
	if c := e.said("Blocked"); c != nil && e.podNamed(dump.PodIn(c.Message)) == nil {
		all = append(all, obstacle{causeOf(c.Reason, c.Message), Confirmed, quote(c), c.LastTransitionTime.Time, dump.PodIn(c.Message)})
	}
	if e.podsKnown() || !e.mayLackPods() && e.is("Running") != nil {
		return all
	}
	told := map[string]bool{}
	for _, event := range slices.Backward(e.Events) {
		pod, c := dump.PodIn(event.Message), causeOf(event.Reason, event.Message)
		if event.About.Kind == "Pod" {
			pod = event.About.Name
		}
		if event.Type == "Warning" && event.About.Kind != "PodGroup" && c.name != "" && !told[pod] && e.podNamed(pod) == nil &&
			pod != dump.UnnamedPod {
			told[pod] = true
			all = append(all, obstacle{c, Suspected, e.describeEvent(event), event.First, pod})
		}
	}
	return all
}

func (e *exam) obstacleOf(p *dump.Pod) obstacle {
	// A first pull may fail, and room may be a moment away.
	young := e.dump.Dated && !p.Created.IsZero() && e.age(p.Created) < prompt
	for _, c := range p.Containers {
		w := c.State.Waiting
		if w == nil || slices.Contains(passingReasons, w.Reason) {
			continue
		}
		why := fmt.Sprintf("has the container %s in %s: %s", c.Name, w.Reason, clip(w.Message))
		if event := e.podEvent(p, "Failed", "InspectFailed"); w.Message == "" && event != nil {
			why += clip(e.longestMessage(p, event.Reason))
		}
		return obstacle{cause: cmp.Or(causeOf(w.Reason, ""), cannotRun), certainty: certainIf(!young), why: strings.TrimSuffix(why, ": ")}
	}
	begun := slices.ContainsFunc(p.Containers, func(c dump.Container) bool { return c.State.Running != nil || c.LastExit() != nil })
	switch {
	case p.Phase != corev1.PodPending || begun:
		return obstacle{}
	case p.Node == "" && !slices.ContainsFunc(p.Containers, func(c dump.Container) bool { return c.State.Waiting != nil }):
		if o := e.unplaced(p, young); o.name != "" || !e.Pasted {
			return o
		}
	}
	// A first mount often fails once.
	event := e.podEvent(p, slices.Concat(reasonsOf(stuckCreating), reasonsOf(claimMissing), []string{"Failed"})...)
	if event != nil && (event.Count > 2 || !young && event.Count > 1 || strings.Contains(event.Message, "not found") || e.Pasted) {
		return obstacle{cause: causeOf(event.Reason, event.Message), certainty: certainIf(!young),
			why: "has no container yet. " + e.describeEvent(event)}
	}
	creating := p.Node != "" || slices.ContainsFunc(p.Containers, func(c dump.Container) bool { return c.State.Waiting != nil })
	if creating && (e.age(p.Changed) >= slowStart || e.Pasted && (e.Undated || e.age(p.Created) >= overdue)) {
		return obstacle{cause: stuckCreating, certainty: Suspected, why: "has a node, but no container yet, and no event says why."}
	}
	return obstacle{}
}

// longestMessage picks the one of a kubelet's events that has more than the reason.
func (e *exam) longestMessage(p *dump.Pod, reason string) string {
	return slices.MaxFunc(e.events(p.Name, reason), func(a, b *dump.Event) int { return len(a.Message) - len(b.Message) }).Message
}

// reportOf returns the operator's last word on what holds a pod up.
func (e *exam) reportOf(p *dump.Pod) *dump.Event {
	for _, event := range slices.Backward(e.Events) {
		if event.About.Kind == "TFJob" && causeOf(event.Reason, event.Message).name != "" && dump.PodIn(event.Message) == p.Name {
			return event
		}
	}
	return nil
}

// unplaced is for a pod that has no node.
func (e *exam) unplaced(p *dump.Pod, young bool) obstacle {
	refusal := ""
	if c := p.Unscheduled; c != nil && c.Message != "" {
		refusal = fmt.Sprintf("is %s: %s", c.Reason, clip(c.Message))
	} else if event := e.podEvent(p, "FailedScheduling"); event != nil {
		refusal = "has no node. " + e.describeEvent(event)
	} else if event := e.reportOf(p); event != nil && p.Unscheduled != nil {
		return obstacle{cause: causeOf(event.Reason, event.Message), certainty: Suspected, why: "has no node. " + e.describeEvent(event)}
	}
	claim, growing := e.podEvent(p, "FailedResourceClaimCreation"), e.podEvent(p, "TriggeredScaleUp", "Nominated")
	switch {
	case len(p.Gates) > 0:
		if e.lasted(p.Created, time.Minute, "has a pod with a scheduling gate") {
			return obstacle{cause: gated, certainty: e.unlessAssumed(e.byAge(p.Created)),
				why: "still has the scheduling gate " + strings.Join(p.Gates, " and ") + "."}
		}
	case claim != nil:
		return obstacle{cause: claimMissing, certainty: certainIf(!young), why: "has no claim. " + e.describeEvent(claim)}
	case e.accounted[p] || p.Group != "" && young:
	case growing != nil && e.age(growing.Last) < slowStart && e.age(growing.First) < 3*slowStart: // A node is on its way.
	case strings.Contains(strings.ToLower(refusal), "resourceclaim"), strings.Contains(refusal, "allocate all claims"):
		return obstacle{cause: claimMissing, certainty: certainIf(!young), why: refusal}
	case refusal != "":
		return obstacle{cause: unschedulable, certainty: certainIf(!young), why: refusal}
	case p.Unscheduled != nil, p.Row && e.age(p.Created) >= time.Minute:
		return obstacle{cause: unschedulable, certainty: Suspected, why: "has no node, and the input does not say why."}
	case e.age(p.Created) >= time.Minute && p.Node == "":
		return obstacle{cause: noScheduler, certainty: Suspected, why: fmt.Sprintf(
			"was created %s for the scheduler %s, which has not said a word on it.", e.ago(p.Created),
			cmp.Or(p.Scheduler, corev1.DefaultSchedulerName))}
	}
	return obstacle{}
}
