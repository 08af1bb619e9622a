package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// lastWork is how long a worker or an evaluator of which nothing is known is taken to work on after a success.
const lastWork = 15 * time.Minute

// unneededPods returns the live pods of a finished job that are known to have nothing left to do, and those that may have nothing.
func (e *exam) unneededPods() (known, likely []*dump.Pod) {
	failed, patience := e.verdict().Type == "Failed", lastWork
	if e.ours() {
		patience = 24 * time.Hour // It looks at them itself, and stops those that idle.
	}
	// A server is of use for as long as a worker or the chief may train.
	served := false
	for _, p := range e.pods(func(p *dump.Pod) bool { return p.Live() && p.Role != tfjob.PS }) {
		does := e.training(p)
		switch done := p.Training().State.Terminated != nil || ranAgain(p); {
		// An evaluator that has yet to start still has the last checkpoint to evaluate.
		case does.level == idle, p.Phase == corev1.PodPending && p.Role != tfjob.Evaluator:
			known = append(known, p)
			continue
		case does.level == working && !failed && !ranAgain(p):
			served = served || p.Role != tfjob.Evaluator
			continue
		case failed, done && !e.ours(), ranAgain(p), e.ended().IsZero() && e.mayHaveLasted(patience), e.age(e.ended()) >= patience:
			likely = append(likely, p)
		}
		served = served || p.Role != tfjob.Evaluator && p.Training().State.Terminated == nil
	}
	servers := e.pods(func(p *dump.Pod) bool { return p.Live() && p.Role == tfjob.PS })
	// A worker that the input leaves out may still train.
	allSeen := e.podsKnown() || !e.NoSpec && len(e.Pods) >= e.total()
	switch {
	case !served && allSeen:
		known = append(known, servers...)
	case !served, len(likely) > 0:
		likely = append(likely, servers...)
	}
	return known, likely
}

// leftovers finds pods that run on after the verdict with nothing to do.
func (e *exam) leftovers() {
	known, likely := e.unneededPods()
	left, policy, ended, verdict := slices.Concat(known, likely), e.Spec.Policy.CleanPodPolicy, e.ended(), e.verdict().Type
	// Kubeflow's operator freezes the counts of a failed job, so only those of a success say anything.
	unseen := 0
	if len(e.Pods) == 0 && !e.podsKnown() && verdict == "Succeeded" {
		unseen = e.counted("").Active
	}
	count := printable.Count(max(len(left), unseen), "live pod")
	cleans, normal := policy != "" && policy != "None" || policy == "" && e.ours(), prompt
	if e.ours() {
		normal = overdue // It samples a pod before it stops it.
	}
	if len(left)+unseen == 0 || (cleans || unseen > 0) && !e.lasted(ended, normal, "has ended, and still has "+count) {
		return
	}
	f := Finding{
		Summary: fmt.Sprintf("The job is %s, but still has %s.", verdict, count), Next: e.logs(),
		Certainty: certainIf((len(known) > 0 || verdict == "Failed") && e.supposed == nil && (!cleans || e.byAge(ended) == Confirmed)),
		Evidence: append([]string{fmt.Sprintf("The job ended %s.", e.ago(ended))}, each(left, func(p *dump.Pod) string {
			if does := e.training(p); does.level != unknown {
				return fmt.Sprintf("is %s, %s.", p.Phase, does.text)
			}
			return fmt.Sprintf("is %s, and is not being deleted.", p.Phase)
		})...),
	}
	switch {
	case e.supposed != nil:
		f.Summary, f.Next = fmt.Sprintf("Training is over, but the job still has %s.", count), e.getJob()
		f.Evidence[0] = e.nameOf(e.leader) + " has succeeded, and that decides the job."
	case unseen > 0:
		f.Evidence, f.Next = append(f.Evidence, "Its status still counts them as active."), e.kubectl("get", "pods", "-o", "wide")
	// The logs of a job that failed, or whose success is in doubt, are still needed. So may be a sidecar's upload.
	case verdict == "Succeeded" && len(e.findings) == 0 && !slices.ContainsFunc(known, e.mayHaveSidecarAtWork) && len(known) > 0:
		f.Next = e.deletePods(known)
	case f.Certainty == Suspected && len(known) == 0:
		f.Settle = e.activityCommand()
	}
	c := leakedDespite
	switch {
	case e.NoSpec:
		f.Related, f.Workaround = leakedByDefault.requirement, "Set cleanPodPolicy to Running, if the job has none."
	case policy == "None":
		c, f.Workaround = keptOnRequest, "Set cleanPodPolicy to Running, which keeps the pods that have ended, and their logs."
		f.Evidence = append(f.Evidence, "cleanPodPolicy is None, which asks the operator to leave them.")
	case policy == "" && e.ours() && e.size(tfjob.PS)+e.size(tfjob.Evaluator) == 0 && verdict == "Succeeded":
		c, f.Evidence = keptOnRequest, append(f.Evidence, "By default the operator leaves workers with no server to end by themselves.")
	case policy == "":
		c, f.Related, f.replay = leakedByDefault, leakedDespite.requirement, e.leakScenario()
		f.Evidence = append(f.Evidence, "The job sets no cleanPodPolicy, so the operator's default applies.")
	default:
		f.replay = e.leakScenario()
		f.Evidence = append(f.Evidence, fmt.Sprintf("cleanPodPolicy is %s, so the operator should have deleted them.", policy))
	}
	if cleans {
		f.Evidence = append(f.Evidence, e.operator.troubles...)
	}
	e.report(c, ended, left, f)
}

// mayHaveSidecarAtWork holds unless each other container that runs is known to be a proxy or idle.
func (e *exam) mayHaveSidecarAtWork(p *dump.Pod) bool {
	return p.Row || slices.ContainsFunc(p.Containers, func(c dump.Container) bool {
		return c.Name != p.Trainer && c.State.Running != nil && !isProxy(c) && e.activity(p, c).level != idle
	})
}

// orphans finds pods whose job is gone. They may have been left to train on, so only their owner can say whether to delete them.
func (e *exam) orphans() {
	left := e.pods(live)
	if len(left) == 0 {
		return
	}
	f := Finding{Summary: "Pods run for a job that no longer exists.", Next: e.activityCommand()}
	if e.Metadata.UID == "" {
		f.Evidence = each(left, func(*dump.Pod) string {
			return "has a TFJob's labels and no owner, as after a deletion with --cascade=orphan."
		})
	} else {
		// The job may only be missing from the dump, as is one that was created while kubectl was listing.
		if !e.lasted(e.lastChange(), prompt, "has pods, but is not in the dump") {
			return
		}
		f.Evidence = each(left, func(*dump.Pod) string {
			return "is owned by a TFJob with the uid " + e.Metadata.UID + ", which is not in the dump."
		})
		f.Certainty, f.Next = Suspected, e.kubectl("get", "tfjob", e.Metadata.Name)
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
	latest, most := last(events), slices.MaxFunc(events, func(a, b *dump.Event) int { return a.Count - b.Count })
	proved := !e.ended().IsZero() && latest.Last.Sub(e.ended()) >= overdue && slices.Max(slices.Collect(maps.Values(times))) >= often
	// Only the releases that report as tf-operator requeue a job until its TTL, and their events are soon throttled.
	requeues := latest.Source == "tf-operator" && e.Spec.Policy.TTL != nil
	if !proved && !requeues {
		return
	}
	f := Finding{
		Summary:  "The job has ended, but the operator goes on deleting its PodGroup.",
		Evidence: []string{fmt.Sprintf("The job ended %s.", e.ago(e.ended())), e.describeEvent(most)},
		Next:     e.dropTTL(), replay: e.churnScenario(),
	}
	if e.Spec.Policy.TTL == nil {
		f.Next = findOperator
	}
	if !proved {
		f.Certainty, f.Summary = Suspected, "The job has ended, but the operator may go on asking for its PodGroup until the TTL is over."
		f.Evidence = append(f.Evidence, "The job has a TTL, and its events come from tf-operator, whose releases are known for this.",
			"Events are throttled, so only the operator's log or the audit log can show it. A minute of either should not name this job.")
		f.Settle = "kubectl -n kubeflow logs deploy/tf-job-operator --since=1m | grep -cF -- " +
			printable.Command([]string{e.Metadata.Name})
	}
	e.report(groupChurn, e.ended(), nil, f)
}

func (e *exam) expiry() {
	ttl := e.Spec.Policy.TTL
	if ttl == nil || *ttl < 0 || e.ended().IsZero() || *ttl > int64(e.age(e.ended()).Seconds()) ||
		slices.ContainsFunc(e.Pods, terminating) {
		return
	}
	due := e.ended().Add(time.Duration(*ttl) * time.Second)
	if e.ours() && len(e.pods(live)) > 0 && e.age(due) < lastWork+overdue || !e.lasted(due, prompt, "is past its TTL") {
		return
	}
	c := unexpired
	if e.Spec.Policy.Suspend {
		c = unexpiredAtRest
	}
	why := fmt.Sprintf("It ended %s, with a TTL of %d seconds. An operator that is not running would leave it too.", e.ago(e.ended()), *ttl)
	e.report(c, due, nil, Finding{
		Summary: "The job is past its ttlSecondsAfterFinished, and has not been deleted.", Certainty: Suspected,
		Evidence: append([]string{why}, e.operator.troubles...), Settle: findOperator, Next: findOperator,
	})
}
