package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Container is one run of a container.
type Container struct {
	Pod      string
	PodUID   types.UID
	Name     string
	Restarts int32
}

// Question asks the caller to find out whether some containers, taken together, are at work.
type Question struct {
	// Topic names the question among those of its job.
	Topic      string
	Containers []Container
	// Span is how long a calm the planner waits for. It wants to be run again once that has passed.
	Span time.Duration
	// Routine marks a question about a job that is probably healthy, which must cost next to nothing.
	Routine bool
}

// Finding is the answer so far to a Question.
type Finding struct {
	Containers []Container
	// Calm is how long each source that can be read has shown no sign of work.
	Calm time.Duration
	// Worked says that there has been a sign of work, and no whole Span of calm since.
	Worked bool
	// NoLog and NoUsage say why a source cannot be read, and are empty if it can.
	NoLog, NoUsage string
}

func (f Finding) calmFor(span time.Duration) bool { return f.Calm > 0 && f.Calm >= span }

// idleFor needs both sources, since a program may compute in silence, or report while it waits for its data.
func (f Finding) idleFor(span time.Duration) bool {
	return f.calmFor(span) && f.NoLog == "" && f.NoUsage == ""
}

// blindSpots says what could not be read, or is empty.
func (f Finding) blindSpots() string {
	var spots []string
	if f.NoLog != "" {
		spots = append(spots, "logs cannot be read ("+f.NoLog+")")
	}
	if f.NoUsage != "" {
		spots = append(spots, "CPU usage cannot be read ("+f.NoUsage+")")
	}
	return strings.Join(spots, ", and ")
}

func describeIdleness(span time.Duration) string {
	return fmt.Sprintf("written no log line and used next to no CPU for %s", span)
}

// ask puts a question, in place of an earlier one on its topic, and returns what is known of just those containers.
func (v *view) ask(q Question) Finding {
	v.questions = with(v.questions, q.Topic, q)
	if f := v.Findings[q.Topic]; slices.Equal(f.Containers, q.Containers) {
		return f
	}
	return Finding{}
}

func (v *view) asked() []Question {
	return slices.SortedFunc(maps.Values(v.questions), func(a, b Question) int { return cmp.Compare(a.Topic, b.Topic) })
}

func runOf(pod *corev1.Pod, c *corev1.ContainerStatus) Container {
	return Container{pod.Name, pod.UID, c.Name, c.RestartCount}
}

// runsOf reports false unless each of the containers runs now.
func runsOf(pod *corev1.Pod, statuses ...*corev1.ContainerStatus) (runs []Container, ok bool) {
	for _, c := range statuses {
		if c == nil || c.State.Running == nil {
			return nil, false
		}
		runs = append(runs, runOf(pod, c))
	}
	return runs, len(runs) > 0
}

// mainRuns is runsOf for the tensorflow containers of replicas that have pods.
func mainRuns(rs replicas) (runs []Container, ok bool) {
	runs = make([]Container, 0, len(rs))
	for _, r := range rs {
		main := mainStatus(r.pod)
		if main == nil || main.State.Running == nil {
			return nil, false
		}
		runs = append(runs, runOf(r.pod, main))
	}
	return runs, len(runs) > 0
}
