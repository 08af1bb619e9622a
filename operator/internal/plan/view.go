package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// view is the Input, sorted out. Policies only read it, ask its clock, and put questions to it.
type view struct {
	Input
	clock
	spec v1.Resolved
	// pods and services are those that this job controls, the pods in order of name.
	pods     []*corev1.Pod
	services []*corev1.Service
	podAt    map[slot]*corev1.Pod
	// The foreign ones have no controller, or another.
	foreignPods     []*corev1.Pod
	foreignServices []*corev1.Service
	// summary is that of the stored attempts.
	summary summaryPage

	questions map[string]Question
	hashes    map[v1.Role]string
}

// slot is the place of a replica.
type slot struct {
	role  v1.Role
	index int
}

func newView(in Input) *view {
	v := &view{Input: in, clock: clock{now: in.Now}, spec: v1.Resolve(in.Job, in.Config.Defaults)}
	v.pods, v.foreignPods = byOwner(v, in.Pods)
	v.services, v.foreignServices = byOwner(v, in.Services)
	slices.SortFunc(v.pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for i, pod := range v.pods {
		if killedAt, killed := in.Killed[pod.UID]; killed {
			v.pods[i] = withKill(pod, killedAt)
		}
	}
	v.podAt, v.summary = bySlot(v, v.pods), storedPage[summaryPage](v, summaryKey)
	return v
}

func byOwner[T Object](v *view, objects []T) (own, foreign []T) {
	own = make([]T, 0, len(objects))
	for _, o := range objects {
		if v.owns(o) {
			own = append(own, o)
		} else {
			foreign = append(foreign, o)
		}
	}
	return own, foreign
}

func bySlot[T Object](v *view, objects []T) map[slot]T {
	placed := make(map[slot]T, len(objects))
	for _, o := range objects {
		if at, ok := v.slotOf(o); ok {
			placed[at] = o
		}
	}
	return placed
}

func (v *view) slotOf(child Object) (slot, bool) {
	role, index, ok := v1.ParseReplicaName(v.Job.Name, child.GetName())
	return slot{role, index}, ok
}

func (v *view) nameOf(at slot) string { return v1.ReplicaName(v.Job.Name, at.role, at.index) }

func (v *view) owns(child Object) bool { return metav1.IsControlledBy(child, v.Job) }

func (v *view) valid() bool { return len(v.spec.Problems) == 0 }

// started reports whether any operator has accepted the job. Kubeflow's can leave pods and no status.
func (v *view) started() bool {
	status := &v.Job.Status
	return len(v.pods) > 0 || status.StartTime != nil || status.Condition(v1.Suspended) != nil
}

func (v *view) title() string { return "TFJob " + v.Job.Namespace + "/" + v.Job.Name }

func (v *view) problems() string {
	messages := make([]string, len(v.spec.Problems))
	for i, problem := range v.spec.Problems {
		messages[i] = problem.Error()
	}
	return strings.Join(messages, "; ")
}

func deleting(o Object) bool { return o.GetDeletionTimestamp() != nil }

// with sets a key of a map that nobody else holds, and that may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
