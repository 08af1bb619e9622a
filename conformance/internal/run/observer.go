package run

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// observer hears of all that happens, tells the user, and keeps the history and the latest state.
type observer struct {
	out      io.Writer
	recorder *record.Recorder
	started  time.Time
	showLogs bool
	// qualify puts the namespace before names, where the file has several.
	qualify bool
	// width is that of the column of names.
	width int

	mu     sync.Mutex
	closed bool
	// jobs, pods and results are by UID, and keep what has been deleted.
	jobs, pods map[string]seen
	results    map[string]faketf.Result
	// told holds what the user was last told of each subject.
	told map[string]string
	// milestones holds what has happened at least once. Only a new one is progress, so a loop of restarts is none.
	milestones map[string]bool
	// advances counts the progress that has no name, such as a program's output.
	advances int
	changed  time.Time
	// entered holds the conditions that jobs have entered since the last fault that the injector played.
	entered   map[string]bool
	faultedAt time.Time
	// refusals holds, by a job's UID, why the API server found a child of it invalid, which no retry mends.
	refusals map[string]string
	// traces are what may show that a fault was played.
	traces map[trace]bool
}

// seen is the latest version of an object.
type seen struct {
	history.Object
	namespace, label string
}

func newObserver(out io.Writer, recorder *record.Recorder, jobs []job, showLogs bool) *observer {
	s := &observer{
		out: out, recorder: recorder, started: time.Now(), showLogs: showLogs, width: len("no progress"),
		jobs: map[string]seen{}, pods: map[string]seen{}, results: map[string]faketf.Result{}, told: map[string]string{},
		milestones: map[string]bool{}, traces: map[trace]bool{}, entered: map[string]bool{}, refusals: map[string]string{},
		qualify: slices.ContainsFunc(jobs, func(j job) bool { return j.GetNamespace() != jobs[0].GetNamespace() }),
	}
	for _, j := range jobs {
		name := j.GetName()
		if name == "" {
			name = j.GetGenerateName() + "xxxxx"
		}
		for _, r := range j.roles {
			s.width = max(s.width, len(s.label(j.GetNamespace(), fmt.Sprintf("%s-%s-%d", name, r.name, r.replicas-1))))
		}
	}
	return s
}

func (s *observer) label(namespace, name string) string {
	if s.qualify {
		return namespace + "/" + name
	}
	return name
}

// say needs the lock.
func (s *observer) say(subject, text string) {
	s.print(subject, printable.Line(text))
}

func (s *observer) print(subject, safe string) {
	if !s.closed {
		fmt.Fprintf(s.out, "%6.2fs  %-*s  %s\n", time.Since(s.started).Seconds(), s.width, printable.Line(subject), safe)
	}
}

// update says text unless it is what was last said under key. It needs the lock.
func (s *observer) update(key, subject, text string) (said bool) {
	if s.told[key] == text {
		return false
	}
	s.told[key] = text
	s.say(subject, text)
	return true
}

func (s *observer) note(subject, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.say(subject, text)
}

// standIn names a stand-in once.
func (s *observer) standIn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update(text, "stand-in", text)
}

// close keeps the taking down of the cluster out of the output.
func (s *observer) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (s *observer) object(namespace string, o history.Object) {
	if o.Kind != history.TFJob && o.Owner == "" {
		return // The cluster's own, or the file's.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := seen{Object: o, namespace: namespace, label: s.label(namespace, o.Name)}
	o.Name = now.label
	s.changed = time.Now()
	s.recorder.Add(history.Record{Object: &o})
	switch {
	case o.Job != nil:
		s.job(now)
	case o.Pod != nil:
		s.pods[o.UID] = now
		s.milestones[now.label+" "+o.Pod.Phase] = true
		s.update(o.UID, now.label, describePod(now.Object))
	case o.Event != nil && o.Event.Type == corev1.EventTypeWarning:
		if strings.HasPrefix(o.Event.Reason, "FailedCreate") && strings.Contains(o.Event.Message, " is invalid: ") {
			s.refusals[o.Owner] = o.Event.Message
		}
		if strings.HasSuffix(s.told[o.Owner+" latest"], o.Event.Message) {
			return // A condition has said it.
		}
		// An event's name is that of its object, a dot and a number.
		subject := now.label[:max(0, strings.LastIndex(now.label, "."))]
		s.update("event "+o.Owner+o.Event.Reason, subject, "warning "+o.Event.Reason+": "+o.Event.Message)
	}
}

func (s *observer) job(now seen) {
	// The first verdict stands, as it does for a client that waits for one.
	if was := s.jobs[now.UID]; was.Job == nil || !was.Job.Status.Finished() {
		s.jobs[now.UID] = now
	}
	for _, c := range now.Job.Status.Conditions {
		key := now.UID + c.Type
		if c.Status != "True" || c.Type == tfjob.Ledger {
			delete(s.told, key)
			continue
		}
		s.milestones[key], s.entered[key] = true, s.entered[key] || s.told[key] == ""
		if text := "job " + describeCondition(c); s.update(key, now.label, text) {
			s.told[now.UID+" latest"] = text
		}
	}
	for _, c := range []string{history.Running, history.Restarting} { // These two remove each other.
		if !now.Job.Status.Is(c) {
			delete(s.told, now.UID+c)
		}
	}
	if now.Change == history.Deleted {
		s.say(now.label, "job deleted")
	}
}

func (s *observer) process(e emulator.ProcessEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Kind == emulator.ProcessExited {
		s.traces[trace{e.Pod, exitTrace(e.ExitCode)}] = true
	}
	if e.Kind != emulator.ProcessSignalled {
		s.recorder.Add(history.Record{Process: &history.Process{
			Pod: s.label(e.Namespace, e.Pod), PodUID: string(e.PodUID), Container: e.Container, PID: e.PID,
			Exited: e.Kind == emulator.ProcessExited, ExitCode: e.ExitCode,
		}})
	}
}

func (s *observer) log(line emulator.LogLine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result, err := faketf.ReadResult([]byte(line.Text)); err == nil {
		s.results[string(line.PodUID)] = result
	}
	if strings.HasPrefix(line.Text, faultLine) {
		s.traces[trace{line.Pod, line.Text}] = true
	}
	if !s.showLogs {
		return
	}
	prefix := "| "
	if line.Container != tfjob.MainContainer {
		prefix += "[" + line.Container + "] "
	}
	// A progress bar redraws its line, and a traceback needs its indentation.
	text := strings.TrimRight(line.Text, "\r")
	s.print(s.label(line.Namespace, line.Pod), printable.Text(prefix+text[strings.LastIndexByte(text, '\r')+1:]))
}

func (s *observer) reach(milestone string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.milestones[milestone] = true
}

func (s *observer) advance() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advances++
}

func (s *observer) faulted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.entered)
	s.faultedAt = time.Now()
}

// reached reports whether a job has entered a condition since the last fault, or has stayed in it.
func (s *observer) reached(uid, condition string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stayed := s.told[uid+condition] != "" && time.Since(s.faultedAt) > probeAfter && time.Since(s.changed) > probeAfter
	return s.entered[uid+condition] || stayed
}

func (s *observer) refusal(j job) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals[string(j.GetUID())]
}

// activity returns a number that rises with progress, and the time of the last change of any kind.
func (s *observer) activity() (progress int, changed time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.milestones) + s.advances, s.changed
}

// state has a Job even before the watch has delivered one.
func (s *observer) state(j job) seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state, ok := s.jobs[string(j.GetUID())]; ok {
		return state
	}
	return seen{Object: history.Object{Job: &history.JobState{}}, label: s.label(j.GetNamespace(), j.GetName())}
}

// podsOf returns a job's pods that exist, by name.
func (s *observer) podsOf(j job) []seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	pods := slices.DeleteFunc(slices.Collect(maps.Values(s.pods)), func(pod seen) bool {
		return pod.Owner != string(j.GetUID()) || pod.Change == history.Deleted
	})
	slices.SortFunc(pods, func(a, b seen) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

func (s *observer) played(f Fault) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f.playedIn(slices.Collect(maps.Keys(s.traces)))
}

func (s *observer) resultOf(j job) (faketf.Result, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for uid, result := range s.results {
		if s.pods[uid].Owner == string(j.GetUID()) {
			return result, true
		}
	}
	return faketf.Result{}, false
}
