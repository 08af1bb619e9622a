package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

func (e *exam) gang() {
	unbound := e.pods(func(p *dump.Pod) bool {
		return p.Live() && p.Phase == corev1.PodPending && p.Node == "" && len(p.Gates) == 0 &&
			(!p.Row || p.Training().State.Waiting == nil)
	})
	if len(unbound) == 0 && (len(e.Pods) > 0 || !e.mayLackPods() || e.Group != nil && !e.holdsPods()) {
		return
	}
	// A gang that lacks a member because its pod is refused is not waiting for room.
	before, incomplete := len(e.findings), e.refusal("Pod") != "" && e.mayLackPods()
	switch {
	case incomplete:
	case e.Group == nil:
		e.unseenGang(unbound)
	default:
		e.seenGang(unbound)
	}
	for _, p := range unbound {
		e.accounted[p] = len(e.findings) > before || incomplete && p.Group != ""
	}
}

func (e *exam) seenGang(unbound []*dump.Pod) {
	group, since := e.Group, e.Group.Created
	f := Finding{Next: e.kubectl("describe", strings.TrimSuffix("podgroups."+group.API, "."), group.Name)}
	f.Evidence = []string{fmt.Sprintf("The PodGroup %s needs %s.", group.Name, printable.Count(group.MinMember, "member"))}
	if group.Phase != "" {
		f.Evidence[0] += " Its phase is " + group.Phase + "."
	}
	// Volcano leaves its condition True after it has admitted the group.
	refusal := cmp.Or(group.Conditions.True("Unschedulable"), group.Conditions.Find("PodGroupInitiallyScheduled", "False"))
	if refusal != nil {
		f.Evidence = append(f.Evidence, "The scheduler says: "+clip(refusal.Message))
	} else if event := e.lastEvent(group.Name, "Unschedulable"); event != nil && event.About.Kind == "PodGroup" {
		f.Evidence = append(f.Evidence, e.describeEvent(event))
	}
	f.Evidence = append(f.Evidence, each(unbound, e.describeUnbound)...)
	if len(unbound) > 0 {
		since = unbound[0].Created
	}
	refused := refusal != nil || slices.ContainsFunc(unbound, refusedByScheduler)

	switch waiting := group.Phase == "" || group.Phase == "Pending"; {
	case group.MinMember > e.total() && group.Name == e.Metadata.Name && !e.NoSpec:
		f.Summary, f.Workaround = "The gang can never form.", "Lower schedulingPolicy.minAvailable, or leave it out."
		f.Evidence = append(f.Evidence, fmt.Sprintf("The job has only %s.", printable.Count(e.total(), "replica")))
		e.report(gangTooLarge, since, e.Pods, f)
	case e.counted("").Succeeded > 0 && len(unbound) > 0 && e.members() < group.MinMember && e.missing() <= 0:
		e.shortGang(since, f)
	case len(e.Pods) == 0 && !waiting:
		since = dump.Latest(since, e.lastChange())
		if e.podsKnown() && e.lasted(since, time.Minute, "has been admitted by the scheduler, and has no pods") {
			f.Summary, f.Certainty = "The scheduler has admitted the gang, but the operator has made no pods.", Suspected
			f.Evidence, f.Settle, f.Next = append(f.Evidence, e.operator.troubles...), findOperator, e.wake()
			e.report(gangUnnoticed, since, nil, f)
		}
	case refused && (refusal != nil || e.missing() <= 0) || e.lasted(since, prompt, "waits for its gang"):
		f.Summary = "The gang waits for room for all of its members at once."
		if !refused || e.dump.Dated && e.age(since) < prompt {
			f.Certainty, f.Settle = Suspected, e.kubectl("get", "podgroups,events", "-o", "yaml")+later
		}
		if !refused {
			f.Evidence = append(f.Evidence, "The input has no reason from the scheduler, so it may also be down.")
		}
		if group.Queue != "" {
			f.Evidence = append(f.Evidence, "Its queue is "+group.Queue+".")
		}
		e.report(gangWaits, since, e.Pods, f)
	}
}

func (e *exam) shortGang(since time.Time, f Finding) {
	c := pluginsShort
	if e.Group.API == dump.Volcano {
		c = volcanoShort
	}
	if e.lasted(since, prompt, "has a pod that waits for its gang") {
		f.Summary = "The gang can never form again, because it still counts replicas that have ended."
		f.Evidence = append(f.Evidence, fmt.Sprintf("The scheduler counts %s.", printable.Count(e.members(), "member")))
		e.report(c, since, e.Pods, f)
	}
}

// holdsPods reports a PodGroup of Volcano's, whose admission an operator awaits before it makes pods.
func (e *exam) holdsPods() bool { return e.Group != nil && e.Group.API == dump.Volcano }

// members counts the pods that the scheduler counts. Only Volcano counts those that have succeeded.
func (e *exam) members() int {
	return len(e.pods(func(p *dump.Pod) bool { return p.Unfinished() || e.holdsPods() && p.Phase == corev1.PodSucceeded }))
}

func refusedByScheduler(p *dump.Pod) bool { return p.Unscheduled != nil }

func (e *exam) describeUnbound(p *dump.Pod) string {
	if c := p.Unscheduled; c != nil && c.Message != "" {
		return "has no node: " + clip(c.Message)
	} else if event := e.podEvent(p, "FailedScheduling"); event != nil {
		return "has no node: " + clip(event.Message)
	}
	return "has no node."
}

// unseenGang is for a job that shows signs of a gang whose PodGroup is not in the input.
func (e *exam) unseenGang(unbound []*dump.Pod) {
	since, said := e.Metadata.CreationTimestamp.Time, e.said("Blocked")
	f := Finding{
		Summary: "The job seems to wait for a gang scheduler.", Certainty: Suspected,
		Settle: e.kubectl("get", "podgroups", "-o", "yaml"), Next: e.kubectl("describe", "podgroup", e.Metadata.Name),
	}
	inGang := func(p *dump.Pod) bool {
		why := strings.ToLower(e.describeUnbound(p))
		return p.Group != "" || strings.Contains(why, "gang") || strings.Contains(why, "pod group") || strings.Contains(why, "podgroup")
	}
	switch {
	case e.refusal("PodGroup") != "":
		return
	case len(unbound) > 0 && inGang(unbound[0]):
		since, f.Evidence = unbound[0].Created, each(unbound, e.describeUnbound)
	case len(e.Pods) == 0 && said != nil && said.Reason == "PodGroupPending":
		f.Certainty, f.Summary, f.Evidence = certainIf(e.age(since) >= prompt), "The job waits for a gang scheduler.", []string{quote(said)}
	case len(e.Pods) == 0 && !e.Status.LastReconcileTime.IsZero() && e.Status.StartTime.IsZero():
		f.Evidence = []string{"It has a lastReconcileTime but no startTime, as Kubeflow's operator leaves a job whose PodGroup is Pending."}
	default:
		return
	}
	if said != nil || slices.ContainsFunc(unbound, refusedByScheduler) || e.lasted(since, prompt, "waits for its gang") {
		f.Evidence = append(f.Evidence, "Its PodGroup is not in the input.")
		e.report(gangWaits, since, e.Pods, f)
	}
}
