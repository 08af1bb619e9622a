package plan

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// maxQuoted bounds a termination message, of which the end says most.
const maxQuoted = 300

// describe says how a replica ended.
func describe(v *view, r replica) string {
	name := "pod " + v.nameOf(r.slot)
	switch {
	case r.loss == v1.LossStalled:
		return name + " had stalled"
	case r.crash != nil && r.state == failed:
		return name + " " + describeExit(v1.ContainerName, r.crash)
	case r.state != failed, r.loss != "" && !r.loss.Own() && r.loss != v1.LossPeerStopped:
		return name + " " + describeStop(r.pod)
	case r.pod == nil && r.exitCode == nil:
		return name + " failed"
	case r.pod == nil:
		return fmt.Sprintf("%s exited with code %d", name, *r.exitCode)
	case r.exitCode == nil && (stopOf(r.pod).own || r.pod.Status.Reason != ""):
		return fmt.Sprintf("%s failed (%s)%s", name, cmp.Or(r.pod.Status.Reason, "Evicted"),
			quote(cmp.Or(r.pod.Status.Message, disruptionTarget(r.pod).Message)))
	}
	if container, exit := failedContainer(r); exit != nil && exit.ExitCode != 0 {
		return name + " " + describeExit(container, exit)
	}
	return name + " failed before its " + v1.ContainerName + " container ended"
}

// failedContainer returns the container that a replica's pod failed by, or else tensorflow.
func failedContainer(r replica) (container string, exit *corev1.ContainerStateTerminated) {
	if exit = exitOf(r); exit == nil || exit.ExitCode == 0 || vanished(exit) {
		for c := range containerStatuses(r.pod) {
			if other := c.State.Terminated; other != nil && other.ExitCode != 0 {
				return c.Name, other
			}
		}
	}
	return v1.ContainerName, exit
}

func describeExit(container string, exit *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with code %d in container %s", exit.ExitCode, container)
	if exit.Reason == "OOMKilled" {
		text = "ran out of memory and " + text
	}
	return text + quote(exit.Message)
}

func describeStop(pod *corev1.Pod) string {
	if pod == nil {
		return "was deleted"
	}
	mark := disruptionTarget(pod)
	switch reason := cmp.Or(pod.Status.Reason, mark.Reason); {
	case Silent(pod), reason == "" && !over(pod) && !deleting(pod):
		return "lost its node"
	case reason != "":
		return "was stopped (" + reason + ")" + quote(cmp.Or(pod.Status.Message, mark.Message))
	case deleting(pod):
		return "was deleted"
	}
	return "was stopped by its node"
}

// describeCrashLoop names the container that has been restarted most.
func describeCrashLoop(v *view) (text string) {
	var most int32
	for _, pod := range v.pods {
		for c := range containerStatuses(pod) {
			if exit := cmp.Or(c.LastTerminationState.Terminated, c.State.Terminated); exit != nil && c.RestartCount > most {
				most, text = c.RestartCount, "; pod "+pod.Name+" last "+describeExit(c.Name, exit)
			}
		}
	}
	return text
}

func quote(message string) string {
	if message = strings.TrimRight(strings.TrimSpace(message), "."); message == "" {
		return ""
	}
	if len(message) > maxQuoted {
		message = "..." + message[len(message)-maxQuoted:]
	}
	return ": " + message
}
