package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// These causes are steps that the operator should have taken.
var (
	neverSeen       = situation("absent-operator", "created-condition-missing")
	notFollowed     = situation("absent-operator", "status-follows-pods")
	suspendUnseen   = situation("absent-operator", "suspend-not-supported")
	serviceMissing  = fault("missing-service", "deleted-service-comes-back")
	suspendBroken   = fault("suspension-stuck", "suspend-with-ttl")
	deadlineMissed  = fault("deadline-ignored", "deadline-never-fires")
	failureMasked   = fault("failure-masked", "restarting-masks-permanent-failure")
	stuckRestarting = fault("failure-masked", "permanent-exit-stuck-restarting")
	jobHeld         = situation("stuck-deleting", "missing-child-wedges-deletion")
)

// describeOperators says what the dump shows to be wrong with the operators themselves.
func describeOperators(d *dump.Dump, at time.Time) (evidence []string) {
	for _, p := range d.Operators {
		state := string(p.Status.Phase)
		for _, c := range p.Status.ContainerStatuses {
			if c.State.Waiting != nil {
				state = "in " + c.State.Waiting.Reason
			}
		}
		if state != string(corev1.PodRunning) && p.Status.Phase != corev1.PodSucceeded {
			evidence = append(evidence, fmt.Sprintf("The operator's pod %s/%s is %s.", p.Metadata.Namespace, p.Metadata.Name, state))
		}
	}
	for _, l := range d.Leases {
		if renewed := l.Spec.RenewTime; !renewed.IsZero() && at.Sub(renewed.Time) >= time.Minute {
			evidence = append(evidence, fmt.Sprintf("The operator's lease %s/%s was last renewed %s before the dump.",
				l.Metadata.Namespace, l.Metadata.Name, duration.HumanDuration(at.Sub(renewed.Time))))
		}
	}
	for _, j := range d.Jobs {
		if j.Unreadable != "" {
			evidence = append(evidence, fmt.Sprintf("In the TFJob %s/%s, %s. Such a job keeps some releases from listing any.", j.Metadata.Namespace, j.Metadata.Name, j.Unreadable))
		}
	}
	return evidence[:min(len(evidence), mostNamed)]
}

// absent reports a state that any working operator would have ended.
func (e *exam) absent(c cause, since time.Time, idle []*dump.Pod, state string) {
	if !e.lasted(since, prompt, state) {
		return
	}
	f := Finding{
		Summary: "No operator seems to serve the job.", Certainty: Suspected, Next: findOperator,
		Settle:   "kubectl get pods,leases -A -o yaml",
		Evidence: append([]string{fmt.Sprintf("The job %s. That began %s.", state, e.ago(since))}, e.operators...),
	}
	if e.age(since) >= overdue && (c == neverSeen || len(e.operators) > 0) {
		f.Summary, f.Certainty, f.Settle = "No operator serves the job.", Confirmed, ""
	}
	if len(e.dump.Operators) > 0 {
		operator := e.dump.Operators[0].Metadata
		if f.Next = kubectl(operator.Namespace, "logs", operator.Name, "--tail=50"); f.Certainty == Suspected {
			f.Settle = e.again()
		}
	}
	e.report(c, since, idle, f)
}

func (e *exam) unattended() {
	active, _, _ := e.counted("")
	switch {
	case len(e.Status.Conditions) == 0 && len(e.Pods) == 0 && active == 0:
		e.absent(neverSeen, e.Metadata.CreationTimestamp.Time, nil, "has no status and no pods")
	case e.is("Suspended") != nil && len(e.Pods) == 0:
		// Nothing dates an edit, so this may be the moment after it.
		if e.age(e.lastChange()) >= overdue {
			e.note("is no longer to be suspended, but still says Suspended. If that lasts, look for the operator: `%s`.", findOperator)
		}
	case e.holdsPods() && len(e.Pods) == 0 || e.missing() <= 0 || e.is("Restarting") != nil && e.ours():
	case !e.podsKnown() && active == 0 && e.age(e.lastChange()) >= time.Minute:
		e.note("counts no active replica, and the dump has no pods to tell why. Take it with `%s`.", dump.Command)
	case e.podsKnown() && !slices.ContainsFunc(e.Pods, deleted):
		e.absent(notFollowed, e.lastChange(), e.Pods, fmt.Sprintf("lacks %d of %s, and no event says that one was refused", e.missing(), printable.Count(e.total(), "pod")))
	}
}

// overdueVerdict finds a job whose pods have decided it, while its status says nothing.
func (e *exam) overdueVerdict() {
	for _, p := range e.Pods {
		if deleted(p) || p.Status.Conditions.True("DisruptionTarget") != nil {
			continue
		}
		exit, policy, since := trainer(p).State.Terminated, e.policyOf(p), p.LastChange()
		// Under tfjoblab's operator a success waits for evaluators and stragglers, and a group's failure for its other members.
		waits := e.ours() && len(e.pods(live)) > len(e.pods(func(p *dump.Pod) bool { return live(p) && roleOf(p) == model.PS }))
		final := exit != nil && (policy == model.Never || policy == model.ExitCode && exit.ExitCode < 128) && (roleOf(p) != model.Worker || !e.Spec.EnableDynamicWorker)
		switch {
		case waits:
		case p.Status.Phase == corev1.PodSucceeded && e.leads(p) && (e.Spec.SuccessPolicy == "" || len(e.pods(func(p *dump.Pod) bool { return roleOf(p) == model.Worker && unfinished(p) })) == 0):
			e.absent(notFollowed, since, e.Pods, "has no verdict, though "+p.Metadata.Name+" has succeeded")
			return
		case p.Status.Phase == corev1.PodFailed && final && e.is("Restarting") != nil:
			if e.lasted(since, prompt, "is Restarting, though a replica has failed for good") {
				e.report(map[string]cause{model.Never: failureMasked, model.ExitCode: stuckRestarting}[policy], since, e.Pods, Finding{
					Summary:  "A replica has failed for good, but the job stays Restarting.",
					Evidence: []string{fmt.Sprintf("%s %s %s, which restartPolicy %s does not retry.", p.Metadata.Name, describeExit(exit), e.ago(since), policy)},
					Next:     e.kubectl("logs", p.Metadata.Name),
				})
			}
			return
		case p.Status.Phase == corev1.PodFailed && final:
			e.absent(notFollowed, since, e.Pods, "has no verdict, though "+p.Metadata.Name+" has failed")
			return
		}
	}
}

func (e *exam) missingService() {
	unreachable := e.pods(func(p *dump.Pod) bool { return live(p) && !slices.Contains(e.Services, p.Metadata.Name) })
	// Some builds make no Services, or none for some roles.
	if len(unreachable) == 0 || !slices.ContainsFunc(e.Services, func(name string) bool { _, role, _ := dump.Replica(name); return role == roleOf(unreachable[0]) }) ||
		!e.lasted(e.lastChange(), prompt, "has a pod with no Service") {
		return
	}
	e.report(serviceMissing, time.Time{}, e.idleBeside(unreachable), Finding{
		Summary: "A replica has no Service, so its peers cannot resolve its name.", Certainty: Suspected, Settle: findOperator, Next: e.wake(),
		Evidence: append(each(unreachable, func(*dump.Pod) string { return "has no Service of its name, though others of its role have." }), e.operators...),
	})
}

func (e *exam) deadline() {
	seconds, start := e.Spec.Policy.Deadline, e.Status.StartTime.Time
	if seconds == nil || *seconds < 0 || *seconds > int64(e.age(start).Seconds()) || start.IsZero() {
		return
	}
	due := start.Add(time.Duration(*seconds) * time.Second)
	if !e.lasted(due, prompt, "is past its deadline") {
		return
	}
	f := Finding{
		Summary: "The job is past its activeDeadlineSeconds, and has not been failed.", Next: e.wake(), replay: e.deadlineScenario(),
		Evidence: append([]string{fmt.Sprintf("It started %s, with a deadline of %d seconds.", e.ago(start), *seconds)}, e.operators...),
	}
	if e.ours() || len(e.operators) > 0 {
		f.Certainty, f.Settle = Suspected, findOperator
	}
	e.report(deadlineMissed, due, e.Pods, f)
}

func (e *exam) suspension() {
	active, _, _ := e.counted("")
	if e.is("Suspended") != nil && active == 0 && len(e.pods(live)) == 0 || slices.ContainsFunc(e.Pods, deleted) {
		return
	}
	stopped := e.lastEvent(e.Metadata.Name, "SuccessfulDeletePod")
	switch since := e.lastChange(); {
	case e.Spec.Policy.TTL != nil && e.is("Suspended") == nil && len(e.Pods) == 0 && !e.ours() && (active > 0 || e.is("Running") != nil):
		f := Finding{
			Summary: "The job is to be suspended, but its status still counts active replicas, so a queue keeps its quota.",
			Evidence: []string{
				fmt.Sprintf("suspend is true and ttlSecondsAfterFinished is set. The status has %s and no Suspended condition.", printable.Count(active, "active replica")),
			},
			Next:   e.kubectl("patch", "tfjob", e.Metadata.Name, "--type=merge", "-p", `{"spec":{"runPolicy":{"ttlSecondsAfterFinished":null}}}`),
			replay: e.suspendScenario(),
		}
		if stopped != nil {
			since, f.Evidence = stopped.Last, append(f.Evidence, "The operator has deleted the pods. "+e.describeEvent(stopped))
		}
		if e.age(since) < prompt || stopped == nil && !e.podsKnown() {
			f.Certainty, f.Settle = Suspected, e.again()
		}
		e.report(suspendBroken, since, nil, f)
	case len(e.pods(live)) > 0:
		e.absent(suspendUnseen, since, e.Pods, "is to be suspended, but its pods are not being deleted")
	case len(e.Status.Conditions) == 0 && e.Spec.Policy.TTL != nil && len(e.operators) == 0:
		if e.lasted(since, prompt, "is to be suspended, and has no status") {
			e.report(suspendBroken, since, nil, Finding{
				Summary: "The job was submitted suspended, and has been given no status.", Certainty: Suspected, Settle: findOperator, Next: findOperator,
				Evidence: []string{"suspend is true and ttlSecondsAfterFinished is set. An operator that is not running would leave it so too."},
			})
		}
	case len(e.Status.Conditions) == 0:
		e.absent(neverSeen, since, nil, "has no status")
	}
}

func (e *exam) heldJob() {
	// The garbage collector's own finalizers go once the pods have.
	others := slices.DeleteFunc(slices.Clone(e.Metadata.Finalizers), func(f string) bool { return f == "foregroundDeletion" || f == "orphan" })
	since := e.Metadata.DeletionTimestamp.Time
	if len(others) == 0 || !e.lasted(since, prompt, "is being deleted") {
		return
	}
	f := Finding{
		Summary: "The job has been deleted, but a finalizer holds it.", Certainty: e.byAge(since), Next: e.kubectl("edit", "tfjob", e.Metadata.Name),
		Evidence: []string{fmt.Sprintf("It was deleted %s, and waits for the controller of %s.", e.ago(since), strings.Join(others, ", "))},
	}
	if f.Certainty == Suspected {
		f.Settle = e.again()
	}
	e.report(jobHeld, since, e.Pods, f)
}
