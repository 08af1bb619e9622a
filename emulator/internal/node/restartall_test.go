package node

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// The API server of 1.34 refuses the action, so this drives a worker directly.
func TestRestartAllContainers(t *testing.T) {
	g := NewWithT(t)
	on := func(action corev1.ContainerRestartRuleAction, code int32) corev1.ContainerRestartRule {
		return corev1.ContainerRestartRule{Action: action, ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: "In", Values: []int32{code}}}
	}
	n := &Node{opts: Options{NoProcesses: true, RestartBackoff: time.Nanosecond}}
	t.Cleanup(func() { g.Expect(n.addresses.Close()).To(Succeed()) })
	w := newWorker(n, &corev1.Pod{Spec: corev1.PodSpec{
		RestartPolicy:  corev1.RestartPolicyNever,
		InitContainers: []corev1.Container{{Name: "init"}},
		Containers: []corev1.Container{
			{Name: "main", RestartPolicyRules: []corev1.ContainerRestartRule{on("Restart", 1), on("RestartAllContainers", 42)}},
			{Name: "other"},
		},
	}})
	play := func() (story []string) {
		for w.step(t.Context()) {
			status := w.status()
			restarting := findCondition(&status, corev1.AllContainersRestarting)
			line := fmt.Sprintf("%s %s", status.Phase, restarting.Status)
			for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
				state := "running"
				if c.State.Waiting != nil {
					state = c.State.Waiting.Reason
				} else if c.State.Terminated != nil {
					state = fmt.Sprint(c.State.Terminated.ExitCode)
				}
				line += fmt.Sprintf(" %s+%d", state, c.RestartCount)
			}
			story = append(story, line)
		}
		return slices.Compact(story)
	}
	exitMain := func(code int) []string {
		w.containers[1].run.end(code, "")
		return play()
	}
	play()
	g.Expect(exitMain(1)).To(HaveExactElements("Running False 0+0 1+0 running+0", "Running False 0+0 running+1 running+0"))
	g.Expect(exitMain(42)).To(HaveExactElements(
		"Running True 0+0 42+1 running+0",
		"Running False RestartingAllContainers+1 RestartingAllContainers+2 RestartingAllContainers+1",
		"Pending False running+1 RestartingAllContainers+2 RestartingAllContainers+1",
		"Running False 0+1 RestartingAllContainers+2 RestartingAllContainers+1",
		"Running False 0+1 running+2 running+1",
	))
	g.Expect(w.status().ContainerStatuses).To(HaveEach(HaveField("LastTerminationState.Terminated", &removedForRestart)))
	w.containers[2].run.end(0, "")
	g.Expect(exitMain(2)).To(ContainElement("Failed False 0+1 2+2 0+1"))
}
