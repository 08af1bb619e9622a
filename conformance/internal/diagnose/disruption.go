package diagnose

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

var (
	shutdownSucceeds = fault("stopped-pod-decided", "node-shutdown-taken-as-success")
	stopSucceeds     = fault("stopped-pod-decided", "stopped-pod-taken-as-success")
	stopFails        = fault("stopped-pod-decided", "stopped-pod-fails-job")
	evicted          = situation("evicted", "evicted-without-exit-code-retried")
)

// stoppedVerdict finds a verdict that rests on a pod which the cluster stopped before it. A pod that was also deleted leaves no trace.
func (e *exam) stoppedVerdict() {
	for _, p := range e.Pods {
		mark, exit := p.Status.Conditions.True("DisruptionTarget"), trainer(p).LastExit()
		if mark == nil && p.Status.Reason == "Evicted" {
			mark = &dump.Condition{Reason: p.Status.Reason, Message: p.Status.Message}
		}
		if mark == nil || mark.LastTransitionTime.After(e.ended()) || exit != nil && exit.FinishedAt.Before(mark.LastTransitionTime.Add(-time.Second)) {
			continue
		}
		f := Finding{
			Evidence: []string{fmt.Sprintf("%s was stopped by the cluster (%s): %s", p.Metadata.Name, mark.Reason, clip(cmp.Or(p.Status.Message, mark.Message)))},
			Next:     e.kubectl("logs", p.Metadata.Name, "--tail=20"),
		}
		switch failed := e.is("Failed") != nil && p.Status.Phase == corev1.PodFailed; {
		case e.is("Succeeded") != nil && e.leads(p) && p.Status.Phase == corev1.PodSucceeded:
			c, step := stopSucceeds, script.Step{Drain: exitOf(p, 0)}
			if mark.Reason == corev1.PodReasonTerminationByKubelet {
				c, step = shutdownSucceeds, script.Step{ShutDown: exitOf(p, 0)}
			}
			f.Summary, f.Certainty, f.Settle = "The job is Succeeded, but its model may be half trained.", Suspected, e.logs()
			f.Evidence, f.replay = append(f.Evidence, "It then exited 0, as a program does that saves a checkpoint on SIGTERM."), e.stopScenario(step)
			e.report(c, e.ended(), nil, f)
		case failed && p.Status.Reason == "Evicted":
			f.Summary, f.Next = "The job failed because the kubelet evicted a pod.", describeNode(p)
			e.report(evicted, e.ended(), nil, f)
		case failed && e.policyOf(p) != model.Always:
			f.Summary, f.replay = "The job failed because the cluster stopped a pod, and not for anything that its program did.", e.stopScenario(script.Step{ShutDown: exitOf(p, 143)})
			e.report(stopFails, e.ended(), nil, f)
		default:
			continue
		}
		return
	}
}
