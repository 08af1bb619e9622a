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

var (
	gangTooLarge  = situation("gang-too-large", "scheduling-policy-not-propagated")
	gangWaits     = situation("gang-waits", "pods-created-before-gang-admitted")
	gangUnnoticed = fault("gang-admission-unnoticed", "podgroup-admission-not-noticed")
	volcanoShort  = fault("gang-short", "gang-short-after-finish")
	pluginsShort  = fault("gang-short", "coscheduling-short-after-finish")
	gangRefused   = situation("admission", "podgroup-api-missing-silent")
)

func (e *exam) gang() {
	unbound := e.pods(func(p *dump.Pod) bool { return live(p) && p.Spec.NodeName == "" && len(p.Spec.SchedulingGates) == 0 })
	if len(unbound) == 0 && (len(e.Pods) > 0 || e.missing() <= 0 || e.Group != nil && !e.holdsPods()) {
		return
	}
	if e.Group == nil {
		e.unseenGang(unbound)
		return
	}
	group, name := e.Group, e.Group.Metadata.Name
	since := group.Metadata.CreationTimestamp.Time
	api, _, _ := strings.Cut(group.APIVersion, "/")
	f := Finding{Next: e.kubectl("describe", strings.TrimSuffix("podgroups."+api, "."), name)}
	f.Evidence = []string{fmt.Sprintf("The PodGroup %s has minMember %d, and the phase %s.", name, group.Spec.MinMember, cmp.Or(group.Status.Phase, "(none)"))}
	// Volcano leaves this condition True after it has admitted the group.
	refusal := group.Status.Conditions.True("Unschedulable")
	if event := e.lastEvent(name, "Unschedulable"); refusal != nil {
		f.Evidence = append(f.Evidence, "The scheduler says: "+clip(refusal.Message))
	} else if event != nil && event.About.Kind == "PodGroup" {
		f.Evidence = append(f.Evidence, e.describeEvent(event))
	}
	f.Evidence = append(f.Evidence, each(unbound, describeUnbound)...)
	if len(unbound) > 0 {
		since = unbound[0].Metadata.CreationTimestamp.Time
	}
	_, succeeded, _ := e.counted("")

	switch waiting := group.Status.Phase == "" || group.Status.Phase == "Pending"; {
	case group.Spec.MinMember > e.total() && name == e.Metadata.Name:
		f.Summary, f.Workaround = "The gang can never form.", "Lower schedulingPolicy.minAvailable, or leave it out."
		f.Evidence = append(f.Evidence, fmt.Sprintf("The job has only %s.", printable.Count(e.total(), "replica")))
		e.report(gangTooLarge, since, e.Pods, f)
	case succeeded > 0 && len(unbound) > 0 && e.members(api) < group.Spec.MinMember && e.missing() <= 0:
		if e.lasted(since, prompt, "has a pod that waits for its gang") {
			f.Summary = "The gang can never form again, because minMember still counts replicas that have ended."
			e.shortGang(api, since, f)
		}
	case len(e.Pods) == 0 && !waiting:
		if since = slices.MaxFunc([]time.Time{since, e.lastChange()}, time.Time.Compare); e.podsKnown() || e.dump.Covers("Event", e.Metadata.Namespace) {
			if e.lasted(since, time.Minute, "has been admitted by the scheduler, and has no pods") {
				f.Summary, f.Certainty, f.Settle = "The scheduler has admitted the gang, but the operator has made no pods.", Suspected, findOperator
				f.Evidence = append(f.Evidence, e.operators...)
				f.Next = e.wake()
				e.report(gangUnnoticed, since, nil, f)
			}
		}
	case refusal != nil || slices.ContainsFunc(unbound, refusedByScheduler) && e.missing() <= 0 || e.lasted(since, prompt, "waits for its gang"):
		f.Summary = "The gang waits for room for all of its members at once."
		if refusal == nil && !slices.ContainsFunc(unbound, refusedByScheduler) {
			f.Certainty, f.Settle = Suspected, e.kubectl("get", "podgroups,events", "-o", "yaml")+later
			f.Evidence = append(f.Evidence, "The scheduler has given no reason, so it may also be down.")
		}
		if group.Spec.Queue != "" {
			f.Evidence = append(f.Evidence, "Its queue is "+group.Spec.Queue+".")
		}
		e.report(gangWaits, since, e.Pods, f)
	}
}

func (e *exam) shortGang(api string, since time.Time, f Finding) {
	c := pluginsShort
	if api == volcano {
		c = volcanoShort
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("The scheduler counts %s.", printable.Count(e.members(api), "member")))
	e.report(c, since, e.Pods, f)
}

const volcano = "scheduling.volcano.sh"

// holdsPods reports a PodGroup of Volcano's, whose admission an operator awaits before it makes pods.
func (e *exam) holdsPods() bool {
	return e.Group != nil && strings.HasPrefix(e.Group.APIVersion, volcano)
}

// members counts the pods that the scheduler counts. Only Volcano counts those that have succeeded.
func (e *exam) members(api string) int {
	return len(e.pods(func(p *dump.Pod) bool {
		return unfinished(p) || api == volcano && p.Status.Phase == corev1.PodSucceeded
	}))
}

func inGang(p *dump.Pod) bool {
	return p.Metadata.Annotations.PodGroup+p.Metadata.Labels.PodGroup != ""
}

func refusedByScheduler(p *dump.Pod) bool {
	return p.Status.Conditions.Find("PodScheduled", "False") != nil
}

func describeUnbound(p *dump.Pod) string {
	if c := p.Status.Conditions.Find("PodScheduled", "False"); c != nil {
		return "has no node: " + clip(c.Message)
	}
	return "has no node."
}

// unseenGang is for a job that shows signs of a gang whose PodGroup is not in the dump.
func (e *exam) unseenGang(unbound []*dump.Pod) {
	since, note := e.Metadata.CreationTimestamp.Time, e.operatorNote("Blocked")
	f := Finding{
		Summary: "The job seems to wait for a gang scheduler.", Certainty: Suspected,
		Settle: e.kubectl("get", "podgroups", "-o", "yaml"), Next: e.kubectl("describe", "podgroup", e.Metadata.Name),
	}
	switch {
	case e.refusal("PodGroup") != "":
		e.report(gangRefused, since, e.Pods, Finding{
			Summary: "The job's PodGroup cannot be created.", Evidence: []string{e.refusal("PodGroup")}, Next: "kubectl api-resources | grep podgroups",
		})
		return
	case len(unbound) > 0 && inGang(unbound[0]):
		since, f.Evidence = unbound[0].Metadata.CreationTimestamp.Time, each(unbound, describeUnbound)
	case len(e.Pods) == 0 && strings.Contains(note, "PodGroup"):
		f.Certainty, f.Summary, f.Evidence = Confirmed, "The job waits for a gang scheduler.", []string{"The operator says: " + clip(note)}
	case len(e.Pods) == 0 && !e.Status.LastReconcileTime.IsZero() && e.Status.StartTime.IsZero():
		f.Evidence = []string{"It has no pods, and a lastReconcileTime but no startTime, as Kubeflow's operator leaves a job whose PodGroup is Pending."}
	default:
		return
	}
	if slices.ContainsFunc(unbound, refusedByScheduler) || e.lasted(since, prompt, "waits for its gang") {
		f.Evidence = append(f.Evidence, "Its PodGroup is not in the dump.")
		e.report(gangWaits, since, e.Pods, f)
	}
}
