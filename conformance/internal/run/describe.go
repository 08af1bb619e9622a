package run

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func describeCondition(c history.Condition) string {
	lines := slices.DeleteFunc(strings.Split(c.Message, "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, tfjob.Ledger+" ")
	})
	if len(lines) == 0 {
		return c.Type
	}
	return c.Type + ": " + strings.Join(lines, " ")
}

func describePod(o history.Object) string {
	switch {
	case o.Change == history.Deleted:
		return "pod deleted"
	case o.Deleting:
		return "pod Terminating"
	}
	facts := []string{strings.TrimSpace("pod " + o.Pod.Phase + " " + o.Pod.Reason)}
	for _, c := range o.Pod.Containers {
		switch {
		case c.ExitCode != nil && c.Reason == "OOMKilled":
			facts = append(facts, fmt.Sprintf("%s exited %d (%s)", c.Name, *c.ExitCode, c.Reason))
		case c.ExitCode != nil:
			facts = append(facts, fmt.Sprintf("%s exited %d", c.Name, *c.ExitCode))
		case !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.Reason):
			facts = append(facts, c.Name+" in "+c.Reason)
		}
		if c.Restarts > 0 {
			facts = append(facts, fmt.Sprintf("restart %d of %s", c.Restarts, c.Name))
		}
	}
	return strings.Join(facts, ", ")
}

func describeProcess(state faketf.State) string {
	switch {
	case state.Gate != "":
		return fmt.Sprintf("waits at the gate %q, which nothing here opens", state.Gate)
	case state.Phase == faketf.Waiting:
		return "waits for " + state.WaitingFor
	case state.Phase == faketf.Hung:
		return fmt.Sprintf("hangs at step %d", state.Step)
	case state.Phase == faketf.Serving:
		return "serves, and never exits by itself"
	}
	return fmt.Sprintf("%s, at step %d", strings.ToLower(string(state.Phase)), state.Step)
}

// lingering says which containers keep a pod up after its training has ended, if any do.
func lingering(pod *history.PodState) string {
	var running []string
	ended := false
	for _, c := range pod.Containers {
		ended = ended || c.Name == tfjob.MainContainer && c.ExitCode != nil
		if c.Running {
			running = append(running, c.Name)
		}
	}
	if !ended || len(running) == 0 || pod.Phase != string(corev1.PodRunning) {
		return ""
	}
	return strings.Join(running, " and ") +
		" runs on, as a sidecar would; one under initContainers with restartPolicy Always ends with the pod"
}

func describeVerdict(status history.JobStatus, result faketf.Result, trained bool) string {
	switch {
	case status.Is(history.Failed):
		return describeCondition(status.Condition(history.Failed))
	case !status.Is(history.Succeeded):
		return "has not ended"
	case !trained:
		return "Succeeded, though no replica reported a trained model"
	case result.Value != faketf.ExpectedValue(result.Steps):
		return fmt.Sprintf("Succeeded, but %d steps gave the value %v and not %v: an update was lost or doubled",
			result.Steps, result.Value, faketf.ExpectedValue(result.Steps))
	}
	return fmt.Sprintf("Succeeded: %d steps gave the right value, %v", result.Steps, result.Value)
}
