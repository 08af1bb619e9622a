package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
)

func (e *exam) is(condition string) *dump.Condition { return e.Status.Conditions.True(condition) }

func (e *exam) verdict() *dump.Condition { return cmp.Or(e.is("Succeeded"), e.is("Failed")) }

func (e *exam) ended() time.Time {
	return cmp.Or(e.Status.CompletionTime, e.verdict().LastTransitionTime, e.verdict().LastUpdateTime).Time
}

// ours reports whether tfjoblab's operator has the job, which keeps a ledger in a condition or in a line of Created.
func (e *exam) ours() bool { return e.operatorNote("Ledger") != "" }

// operatorNote returns the message of one of the conditions that tfjoblab's operator adds.
func (e *exam) operatorNote(kind string) string {
	if c := e.is(kind); c != nil {
		return c.Reason + ": " + c.Message
	}
	if created := e.is("Created"); created != nil {
		for line := range strings.Lines(created.Message) {
			if rest, ok := strings.CutPrefix(line, kind+" ("); ok {
				return strings.TrimSpace(strings.Replace(rest, "):", ":", 1))
			}
		}
	}
	return ""
}

func (e *exam) role(name string) (role dump.Role, size int) {
	for _, key := range slices.Sorted(maps.Keys(e.Spec.Roles)) {
		if strings.EqualFold(key, name) {
			return e.Spec.Roles[key], max(0, ptr.Deref(e.Spec.Roles[key].Replicas, 1))
		}
	}
	return dump.Role{}, 0
}

func (e *exam) size(role string) int {
	_, size := e.role(role)
	return size
}

func (e *exam) total() (n int) {
	for _, role := range e.Spec.Roles {
		n += max(0, ptr.Deref(role.Replicas, 1))
	}
	return n
}

// leader is the role whose replica 0 decides the job.
func (e *exam) leader() string {
	for _, role := range []string{model.Chief, model.Master} {
		if e.size(role) > 0 {
			return role
		}
	}
	return model.Worker
}

func (e *exam) leads(p *dump.Pod) bool {
	_, role, index := dump.Replica(p.Metadata.Name)
	return role == e.leader() && index == 0
}

func roleOf(p *dump.Pod) string {
	_, role, _ := dump.Replica(p.Metadata.Name)
	return role
}

func (e *exam) policyOf(p *dump.Pod) string {
	role, _ := e.role(roleOf(p))
	return cmp.Or(role.RestartPolicy, model.Never)
}

// counted sums the status over one role, or over all if role is empty.
func (e *exam) counted(role string) (active, succeeded, failed int) {
	for key, counts := range e.Status.ReplicaStatuses {
		if role == "" || strings.EqualFold(key, role) {
			active, succeeded, failed = active+counts.Active, succeeded+counts.Succeeded, failed+counts.Failed
		}
	}
	return active, succeeded, failed
}

// podsKnown reports whether a pod that the dump lacks is known not to exist. Who asks for Services asks for pods too.
func (e *exam) podsKnown() bool {
	return e.dump.Covers("Pod", e.Metadata.Namespace) || e.dump.Covers("Service", e.Metadata.Namespace)
}

func (e *exam) pods(match func(*dump.Pod) bool) []*dump.Pod {
	return slices.DeleteFunc(slices.Clone(e.Pods), func(p *dump.Pod) bool { return !match(p) })
}

func unfinished(p *dump.Pod) bool {
	return p.Status.Phase != corev1.PodSucceeded && p.Status.Phase != corev1.PodFailed
}

func deleted(p *dump.Pod) bool { return !p.Metadata.DeletionTimestamp.IsZero() }

func live(p *dump.Pod) bool { return unfinished(p) && !deleted(p) }

// trainer returns the status of the container that trains: tensorflow, or else the first.
func trainer(p *dump.Pod) dump.ContainerStatus {
	name := model.MainContainer
	if len(p.Spec.Containers) > 0 && !slices.ContainsFunc(p.Spec.Containers, func(c dump.Container) bool { return c.Name == name }) {
		name = p.Spec.Containers[0].Name
	}
	for _, c := range p.Status.ContainerStatuses {
		if c.Name == name {
			return c
		}
	}
	return dump.ContainerStatus{Name: name}
}

func containers(p *dump.Pod) []dump.ContainerStatus {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

// events returns those about an object that have one of the reasons, oldest first.
func (e *exam) events(about string, reasons ...string) []*dump.Event {
	return slices.DeleteFunc(slices.Clone(e.Events), func(event *dump.Event) bool {
		return event.About.Name != about || !slices.Contains(reasons, event.Reason)
	})
}

func (e *exam) lastEvent(about string, reasons ...string) *dump.Event {
	if events := e.events(about, reasons...); len(events) > 0 {
		return events[len(events)-1]
	}
	return nil
}

// lastChange is the latest time in the job, its pods and its events.
func (e *exam) lastChange() time.Time {
	times := []time.Time{e.LastChange()}
	for _, p := range e.Pods {
		times = append(times, p.LastChange())
	}
	for _, event := range e.Events {
		times = append(times, event.Last)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
