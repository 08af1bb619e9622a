package diagnose

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// exam is the examination of one job.
type exam struct {
	*dump.Job
	dump     *dump.Dump
	operator *operator
	result   *Result
	// spec is in the model's terms. Where the input has no spec, it has the replicas that the input shows, with no restart policy.
	spec   history.JobSpec
	leader tfjob.Replica
	// supposed is the verdict that the pods call for, where the input has no conditions.
	supposed *dump.Condition

	findings []Finding
	// accounted holds the pods whose wait a finding is about.
	accounted map[*dump.Pod]bool
	// assumed says that the next finding rests on a delay which the input does not show.
	assumed, asksForDate bool
}

// mostCounted is more replicas than a cluster has pods. It bounds the work on a job that asks for billions.
const mostCounted = 1 << 18

func newExam(j *dump.Job, d *dump.Dump, o *operator, result *Result) *exam {
	e := &exam{Job: j, dump: d, operator: o, result: result, accounted: map[*dump.Pod]bool{}}
	roles := map[string]history.RoleSpec{}
	for _, key := range slices.Sorted(maps.Keys(j.Spec.Roles)) {
		role := j.Spec.Roles[key]
		roles[strings.ToLower(key)] = history.RoleSpec{
			Replicas: max(0, ptr.Deref(role.Replicas, 1)), RestartPolicy: cmp.Or(role.RestartPolicy, tfjob.Never),
		}
	}
	if j.NoSpec {
		for key, counts := range j.Status.ReplicaStatuses {
			roles[strings.ToLower(key)] = history.RoleSpec{Replicas: max(1, counts.Active+counts.Succeeded+counts.Failed)}
		}
		for _, p := range j.Pods {
			roles[p.Role] = history.RoleSpec{Replicas: max(roles[p.Role].Replicas, p.Index+1)}
		}
	}
	for name, role := range roles {
		role.Replicas = min(role.Replicas, mostCounted)
		roles[name] = role
	}
	e.spec = history.JobSpec{Roles: roles, AllWorkers: j.Spec.SuccessPolicy != "", DynamicWorkers: j.Spec.EnableDynamicWorker}
	// With no spec, the job may wait for all its workers.
	cautious := e.spec
	cautious.AllWorkers = e.spec.AllWorkers || j.NoSpec && model.Leader(e.spec).Role == tfjob.Worker
	e.leader = model.Leader(e.spec)
	if j.NoStatus && e.succeeded(e.leader) && model.MustSucceed(cautious, e.succeeded) {
		e.supposed = &dump.Condition{Type: "Succeeded"}
	}
	return e
}

func (e *exam) is(condition string) *dump.Condition { return e.Status.Conditions.True(condition) }

func (e *exam) verdict() *dump.Condition {
	return cmp.Or(e.is("Succeeded"), e.is("Failed"), e.supposed)
}

// ended is zero if the input does not say when.
func (e *exam) ended() time.Time {
	at := cmp.Or(e.Status.CompletionTime, e.verdict().LastTransitionTime, e.verdict().LastUpdateTime).Time
	if p := e.pod(e.leader); at.IsZero() && p != nil && !p.Unfinished() && !p.Row {
		return p.Changed
	}
	return at
}

// suspended goes by the status and by Kueue's events where the input has no spec.
func (e *exam) suspended() bool {
	if !e.NoSpec {
		return e.Spec.Policy.Suspend
	}
	// Events of one second keep their order, and Kueue's comes first.
	last := e.lastEvent(e.Metadata.Name, "Stopped", "Started", "TFJobSuspended", "TFJobResumed")
	return e.is("Suspended") != nil || last != nil && (last.Reason == "Stopped" || last.Reason == "TFJobSuspended")
}

var headline = regexp.MustCompile(`\b(Ledger|Invalid|Blocked|Stalled|Waiting|Attempts) \((\w*)\): (.*)`)

// said returns one of the conditions that tfjoblab's operator adds, which may be a line in the message of another.
func (e *exam) said(kind string) *dump.Condition {
	if c := e.is(kind); c != nil {
		return c
	}
	// Only the last condition's message is kept up to date.
	if n := len(e.Status.Conditions); n > 0 && strings.Contains(e.Status.Conditions[n-1].Message, kind+" (") {
		last := e.Status.Conditions[n-1]
		for _, m := range headline.FindAllStringSubmatch(last.Message, -1) {
			if m[1] == kind {
				return &dump.Condition{Type: kind, Reason: m[2], Message: m[3], LastTransitionTime: last.LastTransitionTime}
			}
		}
	}
	return nil
}

func (e *exam) size(role string) int { return e.spec.Roles[role].Replicas }

func (e *exam) total() (n int) {
	for _, role := range e.spec.Roles {
		n += role.Replicas
	}
	return n
}

func (e *exam) leads(p *dump.Pod) bool { return p.Replica == e.leader }

// policyOf is "" where the input has no spec.
func (e *exam) policyOf(p *dump.Pod) string { return e.spec.Roles[p.Role].RestartPolicy }

// counted sums the status over one role, or over all if role is empty.
func (e *exam) counted(role string) (sum dump.Counts) {
	for key, counts := range e.Status.ReplicaStatuses {
		if role == "" || strings.EqualFold(key, role) {
			sum.Active, sum.Succeeded, sum.Failed = sum.Active+counts.Active, sum.Succeeded+counts.Succeeded, sum.Failed+counts.Failed
			sum.Selector = cmp.Or(sum.Selector, counts.Selector)
		}
	}
	return sum
}

// succeeded goes by the replica's pod, or else by a status in which all of its role have.
func (e *exam) succeeded(r tfjob.Replica) bool {
	if p := e.pod(r); p != nil {
		return p.Phase == corev1.PodSucceeded && !stopped(p)
	}
	return r.Index < e.size(r.Role) && e.counted(r.Role).Succeeded >= e.size(r.Role)
}

// podsKnown reports whether a pod that the input lacks is known not to exist.
func (e *exam) podsKnown() bool { return e.Podless || e.dump.Covers("Pod", e.Metadata.Namespace) }

// missing counts the replicas that have not ended, and have no pod as far as the input shows.
func (e *exam) missing() int {
	counts := e.counted("")
	if e.is("Restarting") != nil && e.podsKnown() {
		counts.Failed = 0 // Those are to be replaced.
	}
	done := len(e.pods(func(p *dump.Pod) bool { return !p.Unfinished() }))
	present := len(e.Pods) + max(0, counts.Succeeded+counts.Failed-done)
	if !e.podsKnown() {
		present = max(present, counts.Active+counts.Succeeded+counts.Failed)
	}
	return e.total() - present
}

// mayLackPods holds unless the input shows that every replica has got its pod.
func (e *exam) mayLackPods() bool { return e.missing() > 0 || e.NoSpec && e.is("Running") == nil }

func (e *exam) pods(match func(*dump.Pod) bool) (pods []*dump.Pod) {
	for _, p := range e.Pods {
		if match(p) {
			pods = append(pods, p)
		}
	}
	return pods
}

func (e *exam) pod(r tfjob.Replica) *dump.Pod {
	if i := slices.IndexFunc(e.Pods, func(p *dump.Pod) bool { return p.Replica == r }); i >= 0 {
		return e.Pods[i]
	}
	return nil
}

func (e *exam) podNamed(name string) *dump.Pod {
	if job, replica := dump.ReplicaOf(name); job != "" {
		return e.pod(replica)
	}
	return nil
}

func (e *exam) nameOf(r tfjob.Replica) string { return e.Metadata.Name + "-" + r.String() }

func live(p *dump.Pod) bool { return p.Live() }

func terminating(p *dump.Pod) bool { return p.Terminating }

func running(p *dump.Pod) bool { return p.Live() && p.Training().State.Running != nil }

func isProxy(c dump.Container) bool { return strings.HasSuffix(c.Name, "-proxy") }

// stopped holds for a pod whose exit code may not be its program's own.
func stopped(p *dump.Pod) bool { return p.Terminating || p.Disrupted != nil || p.Reason != "" }

// idleBeside returns the pods that do no work while those do none.
// Dynamic workers train without each other, and all do without an evaluator.
func (e *exam) idleBeside(stuck []*dump.Pod) []*dump.Pod {
	needed := func(p *dump.Pod) bool {
		return p.Role != tfjob.Evaluator && (p.Role != tfjob.Worker || !e.spec.DynamicWorkers)
	}
	if slices.ContainsFunc(stuck, needed) {
		return e.pods(func(p *dump.Pod) bool { return slices.Contains(stuck, p) || !busy(p, p.Trainer) })
	}
	return stuck
}

// events returns those about an object that have one of the reasons, oldest first.
func (e *exam) events(about string, reasons ...string) (events []*dump.Event) {
	for _, event := range e.Events {
		if event.About.Name == about && slices.Contains(reasons, event.Reason) {
			events = append(events, event)
		}
	}
	return events
}

func (e *exam) lastEvent(about string, reasons ...string) *dump.Event {
	return last(e.events(about, reasons...))
}

// podEvent is lastEvent for this very pod, and not for an earlier one of its name.
func (e *exam) podEvent(p *dump.Pod, reasons ...string) *dump.Event {
	return last(slices.DeleteFunc(e.events(p.Name, reasons...), func(event *dump.Event) bool {
		return event.About.UID != "" && p.UID != "" && event.About.UID != p.UID
	}))
}

func last(events []*dump.Event) *dump.Event {
	if len(events) == 0 {
		return nil
	}
	return events[len(events)-1]
}

// lastChange is the latest time in the job, its pods and the events that show a step.
func (e *exam) lastChange() time.Time {
	at := e.LastChange()
	for _, p := range e.Pods {
		at = dump.Latest(at, p.Changed)
	}
	for _, event := range e.Events {
		if event.Type != "Warning" {
			at = dump.Latest(at, event.Last)
		}
	}
	return at
}

// noteGaps says what a paste cannot show.
func (e *exam) noteGaps() {
	var gaps []string
	for _, part := range []struct {
		lacking bool
		name    string
	}{
		{e.NoSpec, "its spec"}, {e.NoStatus, "its conditions"},
		{len(e.Pods) == 0 && !e.podsKnown(), "its pods"},
		{slices.ContainsFunc(e.Pods, func(p *dump.Pod) bool { return p.Row }), "its pods' times, exit codes and resources"},
	} {
		if part.lacking {
			gaps = append(gaps, part.name)
		}
	}
	// A job that has ended or is held has no need of pods.
	if len(gaps) > 0 && (e.Pasted || len(e.Pods) > 0 || len(e.findings) > 0 || e.counted("").Active > 0) {
		e.note("is only partly in the input, which does not show %s. `%s` shows it all.", strings.Join(gaps, ", or "), e.dumpCommand())
	}
}
