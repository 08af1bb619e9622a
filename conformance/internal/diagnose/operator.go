package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// These are steps that the operator or the queue should have taken.

func (e *exam) missingService() {
	// Some builds make no Services, or none for some roles.
	served, named := map[string]bool{}, map[string]bool{}
	for _, name := range e.Services {
		_, replica := dump.ReplicaOf(name)
		served[replica.Role], named[name] = true, true
	}
	unreachable := e.pods(func(p *dump.Pod) bool { return p.Live() && served[p.Role] && !named[p.Name] })
	if len(unreachable) == 0 || e.refusal("Service") != "" || !e.lasted(e.lastChange(), prompt, "has a pod with no Service") {
		return
	}
	evidence := each(unreachable, func(*dump.Pod) string { return "has no Service of its name, though others of its role have." })
	e.report(serviceMissing, time.Time{}, e.idleBeside(unreachable), Finding{
		Summary: "A replica has no Service, so its peers cannot resolve its name.", Certainty: Suspected,
		Settle: findOperator, Next: e.wake(),
		Evidence: append(evidence, e.operator.troubles...),
	})
}

func (e *exam) deadline() {
	seconds, start := e.Spec.Policy.Deadline, e.Status.StartTime.Time
	if seconds == nil || *seconds < 0 || *seconds > int64(e.age(start).Seconds()) || start.IsZero() || e.said("Waiting") != nil {
		return
	}
	due := start.Add(time.Duration(*seconds) * time.Second)
	if !e.lasted(due, prompt, "is past its deadline") {
		return
	}
	why := fmt.Sprintf("It started %s, with a deadline of %d seconds.", e.ago(start), *seconds)
	// Waking the operator would end the job, which may still be training.
	f := Finding{
		Summary: "The job is past its activeDeadlineSeconds, and has not been failed.", Next: e.logs(), replay: e.deadlineScenario(),
		Evidence: append([]string{why}, e.operator.troubles...),
	}
	if e.ours() || len(e.operator.troubles) > 0 {
		f.Certainty, f.Settle = Suspected, findOperator
	}
	e.report(deadlineMissed, due, e.Pods, f)
}

func (e *exam) suspension() {
	active, ttl := e.counted("").Active, e.Spec.Policy.TTL != nil
	if e.is("Suspended") != nil && active == 0 && len(e.pods(live)) == 0 || slices.ContainsFunc(e.Pods, terminating) {
		return
	}
	deleted := e.lastEvent(e.Metadata.Name, "SuccessfulDeletePod")
	switch since := e.lastChange(); {
	case (ttl || deleted != nil) && e.is("Suspended") == nil && len(e.Pods) == 0 && !e.ours() && (active > 0 || e.is("Running") != nil):
		f := Finding{
			Summary:  "The job is to be suspended, but its status still counts active replicas, so a queue keeps its quota.",
			Evidence: []string{fmt.Sprintf("The status has %s and no Suspended condition.", printable.Count(active, "active replica"))},
			Next:     e.getJob(), replay: e.suspendScenario(),
		}
		if stop := e.lastEvent(e.Metadata.Name, "Stopped"); stop != nil {
			f.Evidence = append(f.Evidence, "Kueue has stopped it. "+e.describeEvent(stop))
		}
		if deleted != nil {
			since, f.Evidence = deleted.Last, append(f.Evidence, "The operator has deleted the pods. "+e.describeEvent(deleted))
		}
		if ttl {
			f.Evidence, f.Next = append(f.Evidence, "suspend is true and ttlSecondsAfterFinished is set."), e.dropTTL()
		} else {
			f.Evidence, f.Settle = append(f.Evidence, "That is known of jobs with a ttlSecondsAfterFinished."), e.getJob()
		}
		f.Certainty = certainIf(ttl && e.age(since) >= prompt && (deleted != nil || e.podsKnown()))
		if ttl || e.lasted(since, prompt, "is being suspended") {
			e.report(suspendBroken, since, nil, f)
		}
	case len(e.pods(live)) > 0 && !e.NoSpec:
		e.absent(suspendUnseen, since, e.Pods, "is to be suspended, but its pods are not being deleted")
	case len(e.Status.Conditions) > 0 || e.NoStatus:
	case ttl && len(e.operator.troubles) == 0:
		if e.lasted(since, prompt, "is to be suspended, and has no status") {
			e.report(suspendBroken, since, nil, Finding{
				Summary: "The job was submitted suspended, and has been given no status.", Certainty: Suspected,
				Settle: findOperator, Next: findOperator,
				Evidence: []string{
					"suspend is true and ttlSecondsAfterFinished is set. An operator that is not running would leave it so too.",
				},
			})
		}
	default:
		e.absent(neverSeen, since, nil, "has no status")
	}
}

// queue is for a job that names one of Kueue's queues. To wait there for quota is no trouble, so that is a note.
func (e *exam) queue() {
	name, since := e.Metadata.Labels.Queue, e.lastChange()
	workloads := e.kubectl("get", "workloads", "-o", "wide")
	heard := slices.ContainsFunc(e.Events, func(event *dump.Event) bool { return strings.Contains(event.Source, "kueue") })
	unheard := e.Workload == nil && !heard && e.dump.Covers("Workload", e.Metadata.Namespace)
	const integration = "Add kubeflow.org/tfjob to integrations.frameworks in Kueue's configuration, and restart Kueue once the CRD exists."
	switch {
	case name == "" && e.Workload == nil || e.age(since) < time.Minute && e.dump.Dated:
	case !e.suspended():
		if unheard {
			e.note("names the queue %s, but has no Workload, so it runs outside any quota. %s", name, integration)
		}
	case unheard:
		e.report(notQueued, since, nil, Finding{
			Summary: "The job waits for Kueue, which does not know of it.", Certainty: e.byAge(since), Workaround: integration,
			Evidence: []string{fmt.Sprintf("It is suspended and names the queue %s, but has no Workload.", name)},
			Next:     "kubectl -n kueue-system get configmap kueue-manager-config -o yaml",
		})
	case e.Workload == nil:
		e.note("waits for the queue %s, with no change since %s. `%s` says why. If it has no Workload, Kueue does not have TFJob enabled.",
			name, e.ago(since), workloads)
	default:
		e.workload(since)
	}
}

func (e *exam) workload(since time.Time) {
	w := e.Workload
	f := Finding{Next: e.kubectl("describe", "workload", w.Name)}
	switch pending, admitted := w.Conditions.Find("QuotaReserved", "False"), w.Conditions.True("Admitted"); {
	case pending != nil && isInadmissible(pending):
		f.Summary, f.Evidence = "Kueue can never admit the job as things stand.", []string{"Its Workload says: " + clip(pending.Message)}
		e.report(notQueued, since, nil, f)
	case admitted != nil && w.Conditions.True("Evicted") == nil && e.age(admitted.LastTransitionTime.Time) >= time.Minute:
		f.Summary, f.Certainty = "Kueue has admitted the job, but has not resumed it.", Suspected
		f.Evidence = []string{fmt.Sprintf("Its Workload %s was admitted %s.", w.Name, e.ago(admitted.LastTransitionTime.Time))}
		e.report(notQueued, since, nil, f)
	case pending != nil:
		e.note("waits for quota in the queue %s: %s. See `%s`.",
			e.Metadata.Labels.Queue, strings.TrimSuffix(clip(pending.Message), "."), f.Next)
	default:
		e.note("waits in the queue %s, with no change since %s. See `%s`.", e.Metadata.Labels.Queue, e.ago(since), f.Next)
	}
}

// isInadmissible holds for a queue that is missing or stopped, and for a job that is too large for every flavour.
func isInadmissible(pending *dump.Condition) bool {
	tooLarge := strings.Contains(pending.Message, "maximum capacity") && !strings.Contains(pending.Message, "unused quota")
	return pending.Reason == "Inadmissible" || pending.Reason == "Misconfigured" || tooLarge
}

func (e *exam) heldJob() {
	// The garbage collector's own finalizers go once the pods have.
	others := slices.DeleteFunc(slices.Clone(e.Metadata.Finalizers),
		func(f string) bool { return f == "foregroundDeletion" || f == "orphan" })
	since := e.Metadata.DeletionTimestamp.Time
	if len(others) == 0 || !e.lasted(since, prompt, "is being deleted") {
		return
	}
	e.report(jobHeld, since, e.Pods, Finding{
		Summary: "The job has been deleted, but a finalizer holds it.", Certainty: e.byAge(since), Next: e.getJob(),
		Evidence: []string{fmt.Sprintf("It was deleted %s, and waits for the controller of %s.", e.ago(since), strings.Join(others, ", "))},
	})
}
