package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// activity is what a running container is known to do. A sign of work outweighs the other source, and a missing source tells nothing.
type activity struct {
	level level
	// since is when it last wrote or was started, if its log was read.
	since time.Time
	text  string
}

type level int

const (
	unknown level = iota
	working
	// quiet is by one source, where the other was not read. Idle is by both.
	quiet
	idle
)

// idleGrace is how long a container must be silent before that counts.
func (e *exam) idleGrace() time.Duration {
	if grace, err := time.ParseDuration(e.Metadata.Annotations.IdleGrace); err == nil && grace > 0 {
		return grace
	}
	return 10 * time.Minute
}

// usage falls back on that of the whole pod, which is no less.
func usage(p *dump.Pod, container string) (millicores int64, known bool) {
	if millicores, known = p.Millicores[container]; !known {
		millicores, known = p.Millicores[""]
	}
	return millicores, known
}

func busy(p *dump.Pod, container string) bool {
	millicores, _ := usage(p, container)
	return millicores >= dump.BusyMillicores
}

func (e *exam) activity(p *dump.Pod, c dump.Container) (a activity) {
	var signs []string
	var started time.Time
	if c.State.Running != nil {
		started = c.State.Running.StartedAt.Time
	}
	// A log with lines and no times does not show silence.
	if log := e.logOfContainer(p, c.Name); log != nil && (!log.Last.Time.IsZero() || log.Last.Text == "") {
		if a.since = dump.Latest(log.Last.Time, started); !a.since.IsZero() {
			signs = append(signs, "has logged nothing for "+duration.HumanDuration(e.age(a.since)))
		}
	}
	if millicores, known := usage(p, c.Name); known {
		signs = append(signs, fmt.Sprintf("uses %dm of CPU", millicores))
	}
	if c.State.Running == nil && c.Name == p.Trainer && len(p.Containers) > 0 {
		return activity{} // What a container did before says nothing of its next run.
	}
	recent := cmp.Or(a.since, started)
	a.text = strings.Join(signs, ", and ")
	switch {
	case len(signs) == 0:
	case busy(p, c.Name), !recent.IsZero() && e.age(recent) < e.idleGrace():
		a.level = working
	case len(signs) == 1:
		a.level = quiet
	default:
		a.level = idle
	}
	return a
}

func (e *exam) training(p *dump.Pod) activity { return e.activity(p, p.Training()) }

// hungChief finds a chief that outlives all its workers. Only its log and usage together can tell that from a long export.
func (e *exam) hungChief() {
	chief, workers := e.pod(e.leader), e.size(tfjob.Worker)
	done := e.pods(func(p *dump.Pod) bool { return p.Role == tfjob.Worker && exitedZero(p) })
	up := chief != nil && running(chief) || chief == nil && !e.podsKnown() && e.counted(e.leader.Role).Active > 0
	if e.leader.Role == tfjob.Worker || !up || workers == 0 || max(e.counted(tfjob.Worker).Succeeded, len(done)) < workers {
		return
	}
	var since time.Time
	for _, p := range done {
		since = dump.Latest(since, p.Changed)
	}
	name := e.nameOf(e.leader)
	chief = cmp.Or(chief, &dump.Pod{Identity: dump.Identity{Name: name}, Trainer: tfjob.MainContainer})
	does, log := e.training(chief), e.logOfContainer(chief, chief.Trainer)
	if busy(chief, chief.Trainer) || does.level == working && does.since.Sub(since) > time.Minute {
		return
	}
	signs := each(e.pods(func(p *dump.Pod) bool { return p.Role == tfjob.Evaluator && ranAgain(p) }), func(*dump.Pod) string {
		return "exits 0, as it does once it has seen the last checkpoint, and is started again."
	})
	if c := e.said("Stalled"); c != nil {
		signs = append(signs, quote(c))
	}
	if trained := e.sightings(dump.Trained); slices.ContainsFunc(trained, func(s sighting) bool { return s.pod == name || s.pod == "" }) {
		signs = append(signs, quoteAll(trained)...)
	}
	if len(signs) == 0 && does.level != idle && !e.lasted(since, 2*time.Minute, "has a chief that runs on after all its workers") {
		return
	}
	f := Finding{
		Summary:   "Every worker has finished, but the chief does not exit.",
		Certainty: certainIf(does.level == idle || sawIdleness(e.said("Stalled"))),
		Evidence:  append([]string{fmt.Sprintf("The last worker succeeded %s, and %s still runs.", e.ago(since), name)}, signs...),
		Next:      e.logOf(chief, chief.Training(), "--tail=20"),
	}
	if does.level != unknown {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s %s.", name, does.text))
	}
	if log != nil && log.Signs[dump.Trained].Text == "" && !does.since.IsZero() && since.Sub(does.since) > time.Minute {
		f.Evidence = append(f.Evidence, "It fell silent while the workers still trained, so it may not have saved their last steps.")
	}
	if log != nil && log.Last.Text != "" {
		f.Evidence = append(f.Evidence, "Its last line is: "+log.Last.Text)
	}
	if f.Certainty == Suspected {
		f.Settle = e.activityCommand()
	}
	e.report(chiefHangs, since, e.Pods, f)
}

// sawIdleness reports whether a condition of tfjoblab's operator rests on the logs and the usage, and not on a timer.
func sawIdleness(c *dump.Condition) bool {
	return c != nil && (strings.Contains(c.Message, "training pod(s) have") || strings.Contains(c.Message, "and its chief has"))
}

// failedForStall reports whether tfjoblab's operator has failed the job because it hung.
func (e *exam) failedForStall(failed *dump.Condition) bool {
	c := stalled
	if strings.Contains(failed.Message, "its chief") && strings.Contains(failed.Message, "every worker") {
		c = chiefHangs
	} else if !sawIdleness(failed) {
		return false
	}
	e.report(c, e.ended(), nil, Finding{
		Summary: "The operator has failed the job because it hung.", Certainty: certainIf(sawIdleness(failed)),
		Evidence:   []string{quote(failed)},
		Workaround: "Look at where the logs end. The annotation tfjoblab.io/stall-action: Report leaves such a job running.",
		Next:       e.logs(),
	})
	return true
}

func exitedZero(p *dump.Pod) bool {
	exit := p.Training().State.Terminated
	return !stopped(p) && (p.Phase == corev1.PodSucceeded || exit != nil && exit.ExitCode == 0)
}

// unreachablePeer finds a replica whose log ends in waiting for another.
func (e *exam) unreachablePeer() {
	waiting := slices.DeleteFunc(slices.Concat(e.sightings(dump.AwaitsPeer), e.sightings(dump.Connecting)), func(s sighting) bool {
		p, peer := e.podNamed(s.pod), e.podNamed(dump.PodIn(s.Text))
		// Only a log with times is known to end where its program does, and not in somebody's prose.
		goneOn := !s.Time.IsZero() && s.Line != s.log.Last && !dump.Shows(s.log.Last.Text, dump.AwaitsPeer)
		// A peer that computes may not have opened its port yet.
		return goneOn || p != nil && (!running(p) || busy(p, p.Trainer)) || peer != nil && busy(peer, peer.Trainer)
	})
	if len(waiting) == 0 || !e.lasted(waiting[0].Time, min(overdue, e.idleGrace()), "has a replica that waits for a peer") {
		return
	}
	f := Finding{
		Summary: "A replica waits for a peer that it cannot reach.", Certainty: Suspected, Evidence: quoteAll(waiting),
		Settle: e.activityCommand(), Next: e.kubectl("get", "pods,endpoints,networkpolicies", "-o", "wide"),
	}
	if strings.Contains(waiting[0].Text, "incarnation") {
		f.Summary = "A replica has been restarted alone, and cannot rejoin its group."
		f.Workaround = "Such replicas must restart together. " +
			"With tfjoblab's operator, set the annotation tfjoblab.io/restart-scope to Group."
	} else if slices.ContainsFunc(e.Pods, func(p *dump.Pod) bool { return slices.ContainsFunc(p.Containers, isProxy) }) {
		f.Workaround = "The pods have a mesh's proxy, which often breaks the replicas' connections. Turn it off in each role's template."
	}
	e.report(peerMissing, waiting[0].Time, e.Pods, f)
}

// stall finds a job whose pods run and do nothing.
func (e *exam) stall() {
	pods, said := e.pods(running), cmp.Or(e.said("Stalled"), e.Status.Conditions.Find("Stalled", "Unknown"))
	levels, since := map[level]int{}, time.Time{}
	telling := false
	for _, p := range pods {
		a := e.training(p)
		levels[a.level]++
		since = dump.Latest(since, a.since)
		// A server or an evaluator is often quiet in a healthy job.
		telling = telling || a.level != unknown && (p.Role != tfjob.PS && p.Role != tfjob.Evaluator)
	}
	switch {
	case levels[working] > 0, slices.ContainsFunc(e.Pods, e.mayBeStarting):
		return
	case said != nil:
	case !telling:
		if len(pods) > 0 && len(e.findings) == 0 {
			e.result.unwatched = append(e.result.unwatched, e)
		}
		return
	case levels[idle] < len(pods) && !since.IsZero() && e.age(since) < 3*e.idleGrace(): // An epoch may be silent for long.
		return
	}
	f := Finding{
		Summary: "The job's pods run, but do nothing.", Next: e.logs(),
		Certainty: certainIf(sawIdleness(said) || levels[idle] == len(pods) && len(pods) > 0),
		Evidence: each(slices.DeleteFunc(pods, func(p *dump.Pod) bool { return e.training(p).level == unknown }), func(p *dump.Pod) string {
			return e.training(p).text + "."
		}),
	}
	if said != nil {
		f.Evidence, since = append([]string{quote(said)}, f.Evidence...), cmp.Or(since, said.LastTransitionTime.Time)
	}
	if p := e.pod(e.leader); p != nil {
		f.Evidence = append(f.Evidence, e.logExcerpt(p, p.Trainer)...)
	}
	if f.Certainty == Suspected {
		f.Summary, f.Settle = "The job's pods run, but show no sign of work.", e.activityCommand()
	}
	e.report(stalled, since, e.Pods, f)
}

// mayBeStarting holds for a new pod, for which the others rightly wait.
func (e *exam) mayBeStarting(p *dump.Pod) bool {
	return p.Live() && p.Phase == corev1.PodPending && !p.Created.IsZero() && e.age(p.Created) < e.idleGrace()
}

// clash reads the logs for elastic workers that disagree on their group.
func (e *exam) clash() {
	seen := e.sightings(dump.Clash)
	switch {
	case e.verdict() != nil && e.verdict().Type == "Succeeded":
	case len(seen) > 0:
		f := Finding{
			Summary: "After a resize, the workers disagree on the version of their group.", Evidence: quoteAll(seen),
			Next: "tfjoblab explain " + versionClash.requirement,
		}
		if seen[len(seen)-1].pod == "" {
			f.Certainty, f.Settle = Suspected, e.logs()
		}
		e.report(versionClash, seen[0].Time, e.pods(func(p *dump.Pod) bool { return running(p) && e.verdict() == nil }), f)
	case e.spec.DynamicWorkers && e.Metadata.Generation > 1 && e.Logs == nil:
		e.note("has dynamic workers, and has been edited. Only its logs can show whether they agree on their group, "+
			"so if it hangs or fails, add the output of `%s`.", e.logs())
	}
}
