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
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// advance asks of each stage whether the job is held up there for a reason that no finding gives.
func (e *exam) advance() {
	if !e.explained(creating) {
		e.awaitPods()
	}
	e.awaitStart()
	if c := e.said("Blocked"); c != nil && !e.explained(starting) {
		e.blocked(c)
	}
	if !e.explained(training) {
		e.awaitEnd()
	}
	e.unreachablePeer()
	namesJob := func(line string) bool { return strings.Contains(line, e.Metadata.Name) }
	if e.Pasted && len(e.findings) == 0 && slices.ContainsFunc(e.dump.OperatorErrors, namesJob) {
		e.standstill("may be held up by an error of its operator", time.Time{}, Suspected, findOperator)
	}
	// A chief that hangs is the same stall under a better name.
	if !e.found(chiefHangs) {
		e.stall()
	}
}

// blocked is for a reason of the operator's that no finding has borne out. The pod that it names may have moved on since.
func (e *exam) blocked(c *dump.Condition) {
	since, p := c.LastTransitionTime.Time, e.podNamed(dump.PodIn(c.Message))
	fresh := !since.IsZero() && e.age(since) < time.Minute
	if p == nil || !running(p) && !fresh {
		e.standstill("is held up, as its operator says", since, certainIf(!fresh), e.kubectl("describe", "tfjob", e.Metadata.Name))
	}
}

// standstill is the finding for a job that should have moved, where no cause is known. It hands on all that the input says.
func (e *exam) standstill(state string, since time.Time, certainty Certainty, next string, evidence ...string) {
	phases := map[string]int{}
	for _, p := range e.Pods {
		phases[string(p.Phase)]++
	}
	var counts []string
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		counts = append(counts, fmt.Sprint(phases[phase], " ", phase))
	}
	if len(counts) > 0 {
		evidence = append(evidence, "Of its pods, "+strings.Join(counts, " and ")+".")
	}
	evidence = append(evidence, e.began(since))
	if n := len(e.Status.Conditions); n > 0 {
		evidence = append(evidence, quote(cmp.Or(e.said("Blocked"), &e.Status.Conditions[n-1])))
	}
	var reasons []string
	for _, event := range slices.Backward(e.Events) {
		if event.Type == "Warning" && len(reasons) < mostNamed && !slices.Contains(reasons, event.Reason) {
			reasons, evidence = append(reasons, event.Reason), append(evidence, e.describeEvent(event))
		}
	}
	if len(reasons) == 0 {
		evidence = append(evidence, "The input has no Warning event of it.")
	}
	e.report(standstill, since, e.idleBeside(e.Pods), Finding{
		Summary: "The job " + state + ".", Certainty: certainty, Evidence: append(evidence, e.operator.troubles...), Next: next,
	})
}

// absent reports a state that any working operator would have ended.
func (e *exam) absent(c cause, since time.Time, idle []*dump.Pod, state string) {
	if !e.lasted(since, prompt, state) {
		return
	}
	f := Finding{
		Summary: "No operator seems to serve the job.", Certainty: Suspected,
		Next: findOperator, Settle: "kubectl get pods,leases -A -o yaml",
		Evidence: append([]string{fmt.Sprintf("The job %s. %s", state, e.began(since))}, e.operator.troubles...),
	}
	if e.NoStatus && c == neverSeen {
		f.Evidence = f.Evidence[1:] // The input does not show the status.
	}
	// Kubeflow's operator writes no status while it cannot create a pod, so only a list of pods with none of the job's completes the proof.
	if e.age(since) >= overdue && (len(e.operator.troubles) > 0 ||
		c == neverSeen && e.podsKnown() && e.dump.Covers("Event", e.Metadata.Namespace)) {
		f.Summary, f.Certainty, f.Settle = "No operator serves the job.", Confirmed, ""
	}
	if len(e.dump.Operators) > 0 {
		operator := e.dump.Operators[0]
		f.Next = kubectl(operator.Namespace, "logs", operator.Name, "--tail=50")
		if f.Certainty == Suspected {
			f.Settle = e.again()
		}
	}
	e.report(c, since, idle, f)
}

// attended reports whether any operator has ever acted on the job.
func (e *exam) attended() bool {
	acted := func(event *dump.Event) bool {
		return event.About.Kind != "TFJob" || !strings.Contains(event.Source, "kueue")
	}
	return len(e.Status.Conditions)+len(e.Status.ReplicaStatuses)+len(e.Pods)+len(e.Services) > 0 || slices.ContainsFunc(e.Events, acted)
}

// awaitPods is for replicas that have no pod.
func (e *exam) awaitPods() {
	since, waits := e.lastChange(), cmp.Or(e.said("Waiting"), e.said("Blocked"))
	switch {
	case !e.attended() && (!e.NoStatus || len(e.operator.troubles) > 0):
		e.absent(neverSeen, e.Metadata.CreationTimestamp.Time, nil, "has no status")
	case e.is("Suspended") != nil && len(e.Pods) == 0:
		// Nothing dates an edit, so this may be the moment after it.
		if e.age(since) >= overdue {
			e.note("is no longer to be suspended, but still says Suspended. If that lasts, look for the operator: `%s`.", findOperator)
		}
	case e.NoSpec && e.podsKnown() && len(e.Pods) == 0 && e.is("Running") != nil:
		e.standstill("says that it runs, but has no pods", since, Suspected, findOperator)
	case !e.mayLackPods(), e.said("Blocked") != nil, slices.ContainsFunc(e.Pods, terminating):
	case waits != nil || e.holdsPods() && len(e.Pods) == 0:
		// The longest back-off is over by then.
		if e.age(since) >= 2*overdue {
			e.standstill("still waits to get its pods", since, Suspected, findOperator)
		}
	case e.podsKnown() && !e.NoSpec:
		e.absent(notFollowed, since, e.Pods, fmt.Sprintf("lacks %d of %s, and no event says that one was refused", e.missing(),
			printable.Count(e.total(), "pod")))
	case e.explained(starting):
	case len(e.Pods) == 0 && e.is("Running") == nil && (!e.NoStatus || e.hasWarnings()) && e.counted("").Active == 0:
		if e.hasWarnings() || e.lasted(since, overdue, "has not started") {
			e.standstill("does not run, and the input has no pods to tell why", since, Suspected, e.dumpCommand())
		}
	}
}

func (e *exam) hasWarnings() bool {
	return slices.ContainsFunc(e.Events, func(event *dump.Event) bool { return event.Type == "Warning" })
}

// awaitStart is for pods that have not started to train, and whose wait no finding is about.
func (e *exam) awaitStart() {
	slow := e.pods(func(p *dump.Pod) bool {
		if !p.Live() || p.Phase != corev1.PodPending || e.accounted[p] || p.Node == "" && e.explained(creating) {
			return false
		}
		atWork := func(c dump.Container) bool { return c.State.Running != nil && e.activity(p, c).level == working }
		return !slices.ContainsFunc(p.Containers, atWork) && e.lastedInPod(p, slowStart, "has a pod that has not started")
	})
	if len(slow) == 0 {
		return
	}
	next := e.describePod(slow[0].Name)
	evidence := each(slow, func(p *dump.Pod) string {
		if i := slices.IndexFunc(p.Containers, func(c dump.Container) bool { return c.Init && c.State.Running != nil }); i >= 0 {
			init := p.Containers[i]
			if p == slow[0] {
				next = e.logOf(p, init)
			}
			return strings.Join(append([]string{"still waits for " + initName(p, init) + "."}, e.logExcerpt(p, init.Name)...), " ")
		}
		return "is Pending."
	})
	e.standstill("has pods that do not start", slow[0].Created, Suspected, next, evidence...)
}

func initName(p *dump.Pod, c dump.Container) string {
	if p.Row {
		return c.Name
	}
	return "its init container " + c.Name
}

// lastedInPod is lasted for a state that began with the pod. Whoever pastes a pod's row or description does so because it is stuck.
func (e *exam) lastedInPod(p *dump.Pod, normal time.Duration, state string) bool {
	if e.Pasted {
		normal = min(normal, overdue)
	}
	return e.lasted(p.Created, normal, state)
}

// awaitEnd is for pods that have ended, while the operator has neither ended the job nor replaced them.
func (e *exam) awaitEnd() {
	e.awaitNeeded()
	if e.NoStatus {
		return
	}
	if p := e.pod(e.leader); p != nil && p.Phase == corev1.PodSucceeded && !stopped(p) {
		e.awaitSuccess(p)
		return
	}
	for _, p := range e.pods(func(p *dump.Pod) bool { return p.Phase == corev1.PodFailed && !p.Terminating }) {
		exit, since := p.Training().State.Terminated, p.Changed
		switch final := exit != nil && !stopped(p) && model.MustFail(e.spec, p.Replica, int32(exit.ExitCode)); {
		case e.said("Waiting") != nil && e.age(since) < 2*overdue:
		case final && e.is("Restarting") != nil && !e.ours():
			if e.lasted(since, prompt, "is Restarting") {
				byPolicy := map[string]cause{tfjob.Never: failureMasked, tfjob.ExitCode: stuckRestarting}
				e.report(byPolicy[e.policyOf(p)], since, e.Pods, Finding{
					Summary: "A replica has failed for good, but the job stays Restarting.", Next: e.logOf(p, p.Training()),
					Evidence: []string{
						fmt.Sprintf("%s %s %s, which restartPolicy %s does not retry.",
							p.Name, describeExit(exit), e.ago(since), e.policyOf(p)),
					},
				})
			}
			return
		case final:
			e.absent(notFollowed, since, e.Pods, "has no verdict, though "+p.Name+" has failed")
			return
		case e.leads(p) || p.Role == tfjob.PS || e.is("Restarting") != nil:
			if e.lasted(since, time.Minute, "has a failed pod") {
				e.standstill("has neither ended nor replaced a failed pod", since, Suspected, e.describePod(p.Name),
					p.Name+" "+describeEnd(p)+".")
			}
			return
		default:
			e.note("goes on without %s, which %s. See `%s`.", p.Name, describeEnd(p), e.logOf(p, p.Training()))
		}
	}
}

// awaitNeeded is for a replica without which nobody can train, and that has ended in a way which the pods' check does not see.
func (e *exam) awaitNeeded() {
	ended := e.pods(func(p *dump.Pod) bool { return p.Role == tfjob.PS && exitedZero(p) })
	leader := e.pod(e.leader)
	switch counts := e.counted(e.leader.Role); {
	case len(ended) > 0 && leader != nil && running(leader) && e.training(leader).level != working:
		if e.lasted(ended[0].Changed, overdue, "has a parameter server that has exited") {
			e.standstill("runs on without a parameter server", ended[0].Changed, Suspected, e.logOf(ended[0], ended[0].Training()),
				each(ended, func(*dump.Pod) string {
					return "has exited 0, though a server should run for as long as anybody trains."
				})...)
		}
	case len(e.Pods) > 0 || e.podsKnown() || e.NoStatus || e.is("Restarting") != nil:
	case e.counted(tfjob.PS).Failed > 0 || counts.Failed > 0 && counts.Active == 0:
		if e.lasted(e.lastChange(), time.Minute, "counts a failed replica") {
			e.standstill("has not ended, though a replica that it needs has failed", e.lastChange(), Suspected, e.logs(),
				e.describeFailedCounts())
		}
	}
}

func (e *exam) awaitSuccess(leader *dump.Pod) {
	switch since := e.lastChange(); {
	case model.MustSucceed(e.spec, e.succeeded) && !e.NoSpec && e.said("Waiting") == nil:
		e.absent(notFollowed, since, e.Pods, "has no verdict, though "+leader.Name+" has succeeded")
	case len(e.pods(func(p *dump.Pod) bool { return p.Live() && p.Role == tfjob.Worker })) == 0 &&
		e.lasted(since, slowStart, "has no verdict"):
		e.standstill("has no verdict, though "+leader.Name+" has succeeded", since, Suspected, e.getJob())
	}
}

func describeEnd(p *dump.Pod) string {
	exit := p.Training().State.Terminated
	switch {
	case p.Reason != "":
		return strings.TrimRight(fmt.Sprintf("was stopped (%s): %s", p.Reason, clip(p.Message)), ":. ")
	case exit != nil:
		return describeExit(exit)
	}
	for _, c := range p.Containers {
		if exit := c.State.Terminated; c.Init && exit != nil && exit.ExitCode != 0 {
			return describeExit(exit) + " in " + initName(p, c)
		}
	}
	return "failed"
}
