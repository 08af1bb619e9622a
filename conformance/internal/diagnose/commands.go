package diagnose

import (
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// These are the commands that a finding suggests.

const (
	findOperator = "kubectl get pods -A | grep -E 'training-operator|tf-?job-operator|kubedl'"
	later        = "  # again in a few minutes"
)

func kubectl(namespace string, args ...string) string {
	return printable.Command(slices.Concat([]string{"kubectl", "-n", namespace}, args))
}

func (e *exam) kubectl(args ...string) string { return kubectl(e.Metadata.Namespace, args...) }

func (e *exam) lint() string {
	return e.kubectl("get", "tfjob", e.Metadata.Name, "-o", "yaml") + " | tfjoblab lint -"
}

func (e *exam) deletePods(pods []*dump.Pod) string {
	if len(pods) > mostNamed && pods[0].Metadata.Labels.Job != "" && len(pods) == len(e.pods(live)) {
		return e.kubectl("delete", "pods", "-l", "training.kubeflow.org/job-name="+e.Metadata.Name, "--field-selector", "status.phase!=Succeeded,status.phase!=Failed")
	}
	args := []string{"delete", "pod"}
	for _, p := range pods {
		args = append(args, p.Metadata.Name)
	}
	return e.kubectl(args...)
}

// logs is the command whose output diagnose reads.
func (e *exam) logs(more ...string) string {
	selector := "training.kubeflow.org/job-name="
	if len(e.Pods) > 0 && e.Pods[0].Metadata.Labels.Job == "" {
		selector = "job-name="
	}
	return e.kubectl(append([]string{"logs", "-l", selector + e.Metadata.Name, "--prefix", "--timestamps", "--tail=200"}, more...)...)
}

// again is the command for a later dump, which shows whether a state lasts.
func (e *exam) again() string {
	return e.kubectl("get", "tfjobs,pods,services,events", "-o", "yaml") + later
}

func describeNode(p *dump.Pod) string {
	return printable.Command([]string{"kubectl", "describe", "node", p.Spec.NodeName})
}

// wake is a harmless edit, on which an operator looks at the job again.
func (e *exam) wake() string {
	return e.kubectl("annotate", "--overwrite", "tfjob", e.Metadata.Name, "example.com/woken="+e.result.At.UTC().Format("20060102T150405Z"))
}
