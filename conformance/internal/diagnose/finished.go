package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

var (
	leakedByDefault = fault("leaked-pods", "default-clean-policy-leaves-ps")
	leakedDespite   = fault("leaked-pods", "ps-outlives-job")
	keptOnRequest   = situation("leaked-pods", "ps-outlives-job")
	orphaned        = situation("orphaned-pods", "service-lacks-owner")
	groupChurn      = fault("podgroup-churn", "podgroup-churn-after-finish")
	unexpired       = fault("ttl-ignored", "ttl-not-honoured")
	unexpiredAtRest = fault("ttl-ignored", "suspended-finished-job-never-expires")
	twoVerdicts     = fault("two-verdicts", "single-verdict")
	outOfMemory     = situation("out-of-memory", "deciding-replica-fails-job")
	versionClash    = fault("elastic-clash", "elastic-version-mismatch")
)

// leftovers finds pods that run on after the verdict.
func (e *exam) leftovers() {
	left, policy, ended := e.pods(live), e.Spec.Policy.CleanPodPolicy, e.ended()
	if len(left) == 0 {
		return
	}
	// Where nothing is cleaned up, a worker or an evaluator may still end by itself. A server never does.
	asked := policy != "" && policy != "None" || policy == "" && e.ours()
	endless := e.is("Failed") != nil || slices.ContainsFunc(left, func(p *dump.Pod) bool { return roleOf(p) == model.PS || e.policyOf(p) == model.Always })
	state := "has ended, and still has " + printable.Count(len(left), "live pod")
	if asked && !e.lasted(ended, prompt, state) || !asked && !endless && !e.lasted(ended, 15*time.Minute, state) {
		return
	}
	f := Finding{
		Summary: fmt.Sprintf("The job is %s, but still has %s.", e.verdict().Type, printable.Count(len(left), "live pod")),
		Evidence: append([]string{fmt.Sprintf("The job ended %s.", e.ago(ended))},
			each(left, func(p *dump.Pod) string { return fmt.Sprintf("is %s, and is not being deleted.", p.Status.Phase) })...),
		Next: e.deletePods(left),
	}
	c := leakedDespite
	switch policy {
	case "None":
		c, f.Workaround = keptOnRequest, "Set cleanPodPolicy to Running, which keeps the pods that have ended, and their logs."
		f.Evidence = append(f.Evidence, "cleanPodPolicy is None, which asks the operator to leave them.")
	case "":
		c, f.Related, f.replay = leakedByDefault, leakedDespite.requirement, e.leakScenario()
		f.Evidence = append(f.Evidence, "The job sets no cleanPodPolicy, so the operator's default applies.")
	default:
		f.replay = e.leakScenario()
		f.Evidence = slices.Concat(f.Evidence, []string{fmt.Sprintf("cleanPodPolicy is %s, so the operator should have deleted them.", policy)}, e.operators)
	}
	if asked && e.byAge(ended) == Suspected || !asked && !endless {
		f.Certainty, f.Settle = Suspected, e.again()
	}
	e.report(c, ended, left, f)
}

// orphans finds pods whose job is gone.
func (e *exam) orphans() {
	left := e.pods(live)
	if len(left) == 0 {
		return
	}
	f := Finding{Summary: "Pods run for a job that no longer exists.", Next: e.deletePods(left)}
	if e.Metadata.UID == "" {
		f.Evidence = each(left, func(*dump.Pod) string {
			return "has a TFJob's labels and no owner, as after a deletion with --cascade=orphan."
		})
	} else {
		// The job may only be missing from the dump, as is one that was created while kubectl was listing.
		if !e.dump.Covers("TFJob", e.Metadata.Namespace) && !e.dump.Covers("Service", e.Metadata.Namespace) ||
			!e.lasted(e.lastChange(), prompt, "has pods, but is not in the dump") {
			return
		}
		f.Evidence = each(left, func(*dump.Pod) string {
			return "is owned by a TFJob with the uid " + e.Metadata.UID + ", which is not in the dump."
		})
		f.Certainty, f.Next, f.Settle = Suspected, e.kubectl("get", "tfjob", e.Metadata.Name), e.again()
	}
	e.report(orphaned, time.Time{}, left, f)
}

// churn finds a finished job that is reconciled without end. Every release repeats these events a few times as it cleans up.
func (e *exam) churn() {
	const often = 20
	events := e.events(e.Metadata.Name, "JobTerminated", "SuccessfulDeletePodGroup")
	if len(events) == 0 {
		return
	}
	times := map[string]int{}
	for _, event := range events {
		times[event.Reason] += event.Count
	}
	last, most := events[len(events)-1], slices.Max(slices.Collect(maps.Values(times)))
	late := last.Last.Sub(e.ended()) >= overdue
	// Only the releases that report as tf-operator requeue a job until its TTL, and their events are soon throttled.
	requeues := last.Source == "tf-operator" && e.Spec.Policy.TTL != nil
	if (!late || most < often) && !requeues {
		return
	}
	f := Finding{
		Summary:  "The job has ended, but the operator goes on deleting its PodGroup.",
		Evidence: []string{fmt.Sprintf("The job ended %s.", e.ago(e.ended())), e.describeEvent(last)},
		Next:     e.kubectl("delete", "tfjob", e.Metadata.Name),
		replay:   e.churnScenario(),
	}
	if !late || most < often {
		f.Certainty, f.Summary = Suspected, "The job has ended, but the operator may go on asking for its PodGroup until the TTL is over."
		f.Evidence = append(f.Evidence, "The job has a TTL, and its events come from tf-operator, whose releases are known for this.",
			"Events are throttled, so only the operator's requests can show it. They are in its log, and in the API server's audit log. A minute of either should not name this job.")
		f.Settle = "kubectl -n kubeflow logs deploy/tf-job-operator --since=1m | grep -cF -- " + printable.Command([]string{e.Metadata.Name})
	}
	e.report(groupChurn, e.ended(), nil, f)
}

func (e *exam) expiry() {
	ttl := e.Spec.Policy.TTL
	if ttl == nil || *ttl < 0 || *ttl > int64(e.age(e.ended()).Seconds()) {
		return
	}
	due := e.ended().Add(time.Duration(*ttl) * time.Second)
	if !e.lasted(due, prompt, "is past its TTL") {
		return
	}
	c := unexpired
	if e.Spec.Policy.Suspend {
		c = unexpiredAtRest
	}
	e.report(c, due, nil, Finding{
		Summary: "The job is past its ttlSecondsAfterFinished, and has not been deleted.", Certainty: Suspected, Settle: findOperator,
		Evidence: append([]string{fmt.Sprintf("It ended %s, with a TTL of %d seconds. An operator that is not running would leave it too.", e.ago(e.ended()), *ttl)}, e.operators...),
		Next:     e.kubectl("delete", "tfjob", e.Metadata.Name),
	})
}

func (e *exam) wrongVerdict() {
	if failed := e.is("Failed"); failed != nil && e.is("Succeeded") != nil {
		e.report(twoVerdicts, e.ended(), nil, Finding{
			Summary: "The job is both Succeeded and Failed, so clients disagree on its outcome.", Next: e.logs(),
			Evidence: []string{"Succeeded: " + clip(e.is("Succeeded").Message), "Failed: " + clip(failed.Message)},
		})
		return
	}
	e.stoppedVerdict()
}

// failure tells why a job failed. A program's own error is no fault of the cluster, so it is only a note.
func (e *exam) failure() {
	failed := e.is("Failed")
	if failed == nil {
		return
	}
	if failed.Reason == "TFJobFailedValidation" || failed.Reason == "InvalidTFJobSpec" {
		e.reportInvalid(failed.Message)
		return
	}
	crashed := e.pods(func(p *dump.Pod) bool { exit := trainer(p).LastExit(); return exit != nil && exit.ExitCode != 0 })
	slices.SortStableFunc(crashed, func(a, b *dump.Pod) int {
		return trainer(a).LastExit().FinishedAt.Compare(trainer(b).LastExit().FinishedAt.Time)
	})
	starved := slices.DeleteFunc(slices.Clone(crashed), func(p *dump.Pod) bool { return trainer(p).LastExit().Reason != "OOMKilled" })
	switch {
	case len(starved) > 0:
		e.report(outOfMemory, e.ended(), nil, Finding{
			Summary: "The job failed because a replica ran out of memory.", Workaround: "Raise the container's memory limit, or train with smaller batches.",
			Evidence: each(starved, func(p *dump.Pod) string { return describeExit(trainer(p).LastExit()) + "." }),
			Next:     e.kubectl("describe", "pod", starved[0].Metadata.Name),
		})
	case len(crashed) > 0:
		first := crashed[0]
		e.note("failed %s: first %s %s. See `%s`.", e.ago(e.ended()), first.Metadata.Name, describeExit(trainer(first).LastExit()), e.kubectl("logs", first.Metadata.Name))
	default:
		e.note("failed %s: %s", e.ago(e.ended()), clip(cmp.Or(failed.Message, failed.Reason)))
	}
	e.resized()
}

// clash reads the logs for elastic workers that disagree on their group.
func (e *exam) clash() {
	var evidence []string
	for _, pod := range slices.Sorted(maps.Keys(e.Logs)) {
		if line := e.Logs[pod].Clash; line != "" && len(evidence) < mostNamed {
			evidence = append(evidence, fmt.Sprintf("The log of %s has: %s", pod, line))
		}
	}
	if len(evidence) == 0 || e.is("Succeeded") != nil {
		return
	}
	e.report(versionClash, time.Time{}, e.pods(func(p *dump.Pod) bool { return p.Status.Phase == corev1.PodRunning && e.verdict() == nil }), Finding{
		Summary: "After a resize, the workers disagree on the version of their group.", Evidence: evidence,
		Next: "tfjoblab explain " + versionClash.requirement,
	})
}

// resized names the input that is missing, where a dump cannot tell a clash from training or from a crash.
func (e *exam) resized() {
	if e.Spec.EnableDynamicWorker && e.Metadata.Generation > 1 && e.Logs == nil {
		e.note("has dynamic workers, and has been edited. Only its logs can show whether they agree on their group, so if it hangs or fails, add the output of `%s`.", e.logs())
	}
}
