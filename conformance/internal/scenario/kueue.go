package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Queued is a job for which the spec plays Kueue, with the writes that Kueue's TFJob adapter makes.
type Queued struct {
	*Job
	// Workload is what Kueue noted of the job when it was created.
	Workload Workload
}

// Workload is what Kueue reads of a job's spec.
type Workload struct {
	PriorityClass string
	PodSets       map[string]PodSet
}

// PodSet is one role.
type PodSet struct {
	Count    int32
	Template corev1.PodTemplateSpec
}

// Directives are what an admission adds to every template.
type Directives struct {
	Labels, Annotations, NodeSelector map[string]string
	Tolerations                       []corev1.Toleration
	SchedulingGates                   []corev1.PodSchedulingGate
}

// Enqueue submits a job as Kueue's webhook leaves it, and waits until it says Suspended.
func (s *Scenario) Enqueue(manifest Manifest) Queued {
	s.Need(site.NoOtherKueue)
	// The Workload is made from the server's answer, which no operator has had the chance to change.
	object, refusal := s.create("enqueue", manifest.Suspended().Set("team", "metadata", "labels", tfjob.QueueLabel))
	s.accepted("the job", refusal)
	workload, err := WorkloadOf(object)
	s.Must(err, "reading the job as Kueue does")
	job := &Job{Name: object.GetName(), UID: object.GetUID(), s: s}
	job.Given(BeSuspended())
	return Queued{job, workload}
}

// WorkloadOf reads a job as Kueue does, to which a role in any other spelling is invisible.
func WorkloadOf(job *unstructured.Unstructured) (Workload, error) {
	typed, err := tfjob.Read(job.Object)
	if err != nil {
		return Workload{}, err
	}
	workload := Workload{PriorityClass: typed.Spec.Run.Gang.PriorityClass, PodSets: map[string]PodSet{}}
	for _, key := range []string{"Chief", "Master", "PS", "Worker", "Evaluator"} {
		if role, ok := typed.Spec.Roles[key]; ok {
			workload.PodSets[key] = PodSet{ptr.Deref(role.Replicas, 1), role.Template}
		}
	}
	return workload, nil
}

// Admit adds the directives to the templates in the same patch that resumes the job.
func (q Queued) Admit(d Directives) { q.turn("admits", false, d) }

// Evict restores the templates in the same patch that suspends the job.
func (q Queued) Evict() { q.turn("evicts", true, Directives{}) }

func (q Queued) turn(verb string, suspend bool, d Directives) {
	stored := q.Snapshot().Object
	if stored == nil {
		q.Expect(Exist())
	}
	step := "Kueue " + verb + " " + q.Name
	changed := stored.DeepCopy()
	q.s.Must(unstructured.SetNestedField(changed.Object, suspend, "spec", "runPolicy", "suspend"), step)
	for key, set := range q.Workload.PodSets {
		template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d.addedTo(set.Template))
		q.s.Must(err, step)
		q.s.Must(unstructured.SetNestedField(changed.Object, template, "spec", "tfReplicaSpecs", key, "template"), step)
	}
	patch, err := client.MergeFrom(stored).Data(changed)
	q.s.Must(err, step)
	if refusal := q.patch(step, patch); refusal != nil {
		q.s.Fail(fmt.Sprintf("the update with which %s to be accepted", step), refusal.Error())
	}
}

func (d Directives) addedTo(original corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	t := original.DeepCopy()
	t.Labels, t.Annotations = labels.Merge(t.Labels, d.Labels), labels.Merge(t.Annotations, d.Annotations)
	t.Spec.NodeSelector = labels.Merge(t.Spec.NodeSelector, d.NodeSelector)
	t.Spec.Tolerations = slices.Concat(t.Spec.Tolerations, d.Tolerations)
	t.Spec.SchedulingGates = slices.Concat(t.Spec.SchedulingGates, d.SchedulingGates)
	return t
}

// Ungate lifts the scheduling gates of every pod and narrows its choice of nodes, as topology-aware scheduling does.
func (q Queued) Ungate() {
	patch := fmt.Appendf(nil, `{"spec":{"schedulingGates":null,"nodeSelector":{%q:"linux"}}}`, corev1.LabelOSStable)
	for _, pod := range q.Snapshot().Pods {
		q.s.Do("Kueue ungates "+pod.Name, func(ctx context.Context, api client.Client) error {
			return client.IgnoreNotFound(api.Patch(ctx, pod.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
		})
	}
}

// CopyStatus gives the job the status of another, as MultiKueue does with that of the remote one.
func (j *Job) CopyStatus(remote *Job) {
	step := "MultiKueue copies the status of " + remote.Name + " to " + j.Name
	remote.Given(Exist())
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/status", "value": remote.Snapshot().Object.Object["status"]}})
	j.s.Must(err, step)
	refusal := j.s.try(step, func(ctx context.Context) error {
		return j.s.api.Status().Patch(ctx, j.reference(), client.RawPatch(types.JSONPatchType, patch))
	})
	if refusal != nil {
		j.s.Fail("the status that MultiKueue copies to be accepted", refusal.Error())
	}
}
