package diagnose

import (
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// These are the commands that a finding suggests. Only deletePods destroys anything.

const (
	findOperator = "kubectl get pods -A | grep -E 'training-operator|tf-?job-operator|kubedl'"
	later        = "  # again in a few minutes"
)

func kubectl(namespace string, args ...string) string {
	if namespace != "" {
		args = slices.Concat([]string{"-n", namespace}, args)
	}
	return printable.Command(slices.Concat([]string{"kubectl"}, args))
}

func (e *exam) kubectl(args ...string) string { return kubectl(e.Metadata.Namespace, args...) }

func (e *exam) getJob() string { return e.kubectl("get", "tfjob", e.Metadata.Name, "-o", "yaml") }

func (e *exam) lint() string { return e.getJob() + " | tfjoblab lint -" }

func (e *exam) describePod(name string) string { return e.kubectl("describe", "pod", name) }

// deletePods names each pod, since a selector may match more by the time that it is run.
func (e *exam) deletePods(pods []*dump.Pod) string {
	args := []string{"delete", "pod"}
	for _, p := range pods {
		args = append(args, p.Name)
	}
	return e.kubectl(args...)
}

// logs is the command whose output diagnose reads.
func (e *exam) logs() string {
	selector := "training.kubeflow.org/job-name="
	if len(e.Pods) > 0 && e.Pods[0].OldLabels {
		selector = "job-name="
	}
	return e.kubectl("logs", "-l", selector+e.Metadata.Name, "--prefix", "--timestamps", "--tail=200")
}

// logOf is for one container. A row of a table does not give an init container's name.
func (e *exam) logOf(p *dump.Pod, c dump.Container, more ...string) string {
	if p.Row && c.Name != p.Trainer {
		return e.describePod(p.Name)
	}
	return e.kubectl(append([]string{"logs", p.Name, "-c", c.Name}, more...)...)
}

// activityCommand shows whether the pods work.
func (e *exam) activityCommand() string {
	return e.logs() + "; " + e.kubectl("top", "pods", "--containers")
}

func (e *exam) dumpCommand() string {
	return e.kubectl("get", "tfjobs,pods,services,events", "-o", "yaml")
}

// again is the command for a later dump, which shows whether a state lasts.
func (e *exam) again() string {
	if e.Pasted {
		return e.dumpCommand()
	}
	return e.dumpCommand() + later
}

func (e *exam) describeNode(p *dump.Pod) string {
	if p.Node == "" {
		return e.describePod(p.Name)
	}
	return kubectl("", "describe", "node", p.Node)
}

// wake is a harmless edit, on which an operator looks at the job again.
func (e *exam) wake() string {
	return e.kubectl("annotate", "--overwrite", "tfjob", e.Metadata.Name, "example.com/woken="+e.Now.UTC().Format("20060102T150405Z"))
}

func (e *exam) dropTTL() string {
	return e.kubectl("patch", "tfjob", e.Metadata.Name, "--type=merge", "-p", `{"spec":{"runPolicy":{"ttlSecondsAfterFinished":null}}}`)
}
