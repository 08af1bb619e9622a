package record

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Processes reads the starts and ends of processes from pod status, where no node tells of them.
// A pod that leaves the API takes its processes with it, though after a forced deletion they may last a moment longer.
type Processes struct{ runs map[containerKey]run }

type containerKey struct {
	pod  types.UID
	name string
}

// run is the latest start of a container that was reported.
type run struct {
	restarts int32
	alive    bool
}

// Note returns what a version of a pod adds to those before it.
func (p *Processes) Note(change history.Change, pod *corev1.Pod) (news []history.Process) {
	if p.runs == nil {
		p.runs = map[containerKey]run{}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		key := containerKey{pod.UID, status.Name}
		last, known := p.runs[key]
		process := history.Process{Pod: pod.Name, PodUID: string(pod.UID), Container: status.Name}
		end := func(how *corev1.ContainerStateTerminated) {
			ended := process
			ended.Exited, ended.ExitCode = true, history.UnknownExit
			if how != nil {
				ended.ExitCode = int(how.ExitCode)
			}
			news, last.alive = append(news, ended), false
		}

		// While a container waits to start again, its last state is that of the run with this count.
		running, ending := status.State.Running, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if (running != nil || ending != nil) && (!known || status.RestartCount > last.restarts) {
			if last.alive {
				end(status.LastTerminationState.Terminated)
			}
			started := process
			if running != nil {
				started.Began = running.StartedAt.Time
			} else {
				started.Began = ending.StartedAt.Time
			}
			news, last, known = append(news, started), run{status.RestartCount, true}, true
		}
		switch {
		case last.alive && running == nil && ending != nil:
			end(ending)
		case last.alive && change == history.Deleted:
			end(nil)
		}
		if known {
			p.runs[key] = last
		}
	}
	return news
}
