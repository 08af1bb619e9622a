package record

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func TestProcessesFromPodStatus(t *testing.T) {
	type state = corev1.ContainerState
	none, waiting, running := state{}, state{Waiting: &corev1.ContainerStateWaiting{}}, state{Running: &corev1.ContainerStateRunning{}}
	exited := func(code int32) state { return state{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}} }
	type version struct {
		restarts  int32
		now, last state
	}
	for name, c := range map[string]struct {
		versions []version
		deleted  bool
		want     string
	}{
		"never started":           {[]version{{0, waiting, none}}, true, ""},
		"each change told once":   {[]version{{0, running, none}, {0, running, none}, {0, exited(3), none}, {0, exited(3), none}}, true, "start 3"},
		"too quick to see":        {[]version{{0, waiting, none}, {0, exited(0), none}}, false, "start 0"},
		"restarted unseen":        {[]version{{0, running, none}, {1, running, exited(1)}}, false, "start 1 start"},
		"backing off":             {[]version{{0, running, none}, {0, waiting, exited(1)}, {1, waiting, exited(2)}}, false, "start 1 start 2"},
		"removed while it runs":   {[]version{{0, running, none}, {0, running, none}}, true, "start -1"},
		"removed as it is ending": {[]version{{0, running, none}, {0, exited(143), none}}, true, "start 143"},
	} {
		var processes Processes
		var got []string
		for i, v := range c.versions {
			change := history.Modified
			if c.deleted && i == len(c.versions)-1 {
				change = history.Deleted
			}
			status := corev1.ContainerStatus{Name: "c", RestartCount: v.restarts, State: v.now, LastTerminationState: v.last}
			for _, p := range processes.Note(change, &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}}}) {
				if p.Exited {
					got = append(got, fmt.Sprint(p.ExitCode))
				} else {
					got = append(got, "start")
				}
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
