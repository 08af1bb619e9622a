// Package action does things to jobs and their pods, and records them for the model.
// Go specs, scenario files and `run --fault` all act through it. Nothing here waits for the operator.
package action

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Cluster is one namespace, as its administrator and its nodes can act on it.
type Cluster struct {
	Namespace string
	API       client.Client
	Dialect   dialect.Dialect
	// Node is nil under real kubelets, and Scheduler where the cluster's own places the pods.
	Node      *emulator.Node
	Scheduler site.Scheduler
	// Control reaches a pod's main process. It is nil if the node runs none.
	Control func(*corev1.Pod) (faketf.Control, error)
	Record  func(history.Record)

	// holds picks the pods that find no room, by the name of their job or by "".
	holds map[string]func(*corev1.Pod) bool
}

func (c *Cluster) record(a history.Action) { c.Record(history.Record{Action: &a}) }

// IsRefusal reports whether the API server turned a write down for what it holds.
func IsRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// Job returns a reference to the job of that name.
func (c *Cluster) Job(name string) *unstructured.Unstructured {
	job := &unstructured.Unstructured{}
	job.SetGroupVersionKind(c.Dialect.Kind())
	job.SetNamespace(c.Namespace)
	job.SetName(name)
	return job
}

// PatchJob applies a merge patch in Kubeflow's spelling, to the status if it has one.
// It returns the job's new revision, and the fields that the server did not store.
func (c *Cluster) PatchJob(ctx context.Context, name string, patch map[string]any) (revision int64, dropped []string, err error) {
	spelt := c.Dialect.Spell(patch)
	data, err := json.Marshal(spelt)
	if err != nil {
		return 0, nil, err
	}
	job, merge := c.Job(name), client.RawPatch(types.MergePatchType, data)
	if patch["status"] != nil {
		err = c.API.Status().Patch(ctx, job, merge)
	} else {
		err = c.API.Patch(ctx, job, merge)
	}
	return record.Revision(job.GetResourceVersion()), dialect.Dropped(spelt, job.Object), err
}

// Suspension is the patch that suspends a job, or resumes it.
func Suspension(on bool) map[string]any {
	return map[string]any{"spec": map[string]any{"runPolicy": map[string]any{"suspend": on}}}
}

// DeleteJob deletes a job as its user.
func (c *Cluster) DeleteJob(ctx context.Context, name, uid string, propagation metav1.DeletionPropagation) error {
	c.record(history.Action{Kind: history.DeleteJob, UID: uid})
	return c.API.Delete(ctx, c.Job(name), client.PropagationPolicy(propagation))
}

// Elapse shows a stopped operator a job that is so much older. Kubernetes' own controllers keep their timers nowhere else.
// It returns the job's new revision, or 0 if its status has no time yet.
func (c *Cluster) Elapse(ctx context.Context, name string, by time.Duration) (revision int64, err error) {
	job := c.Job(name)
	if err := c.API.Get(ctx, client.ObjectKeyFromObject(job), job); err != nil {
		return 0, err
	}
	status, _, _ := unstructured.NestedMap(job.Object, "status")
	conditions, _ := status["conditions"].([]any)
	moved := false
	for _, part := range append(conditions, status) {
		fields, _ := part.(map[string]any)
		for key, value := range fields {
			text, _ := value.(string)
			if at, err := time.Parse(time.RFC3339, text); err == nil && strings.HasSuffix(key, "Time") {
				fields[key], moved = at.Add(-by).UTC().Format(time.RFC3339), true
			}
		}
	}
	if !moved {
		return 0, nil
	}
	revision, _, err = c.PatchJob(ctx, name, map[string]any{"status": status})
	if err == nil {
		c.record(history.Action{Kind: history.Elapse, UID: string(job.GetUID()), Revision: revision, Seconds: by.Seconds()})
	}
	return revision, err
}

// DeleteService deletes the Service of that name.
func (c *Cluster) DeleteService(ctx context.Context, name string) error {
	return c.API.Delete(ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}})
}

// Hold leaves no room for the new pods that match, of the job of that name or with "" of any. A nil match makes room.
func (c *Cluster) Hold(job string, match func(*corev1.Pod) bool) {
	holds := map[string]func(*corev1.Pod) bool{} // The scheduler still reads the last one.
	maps.Copy(holds, c.holds)
	holds[job] = match
	kind := history.FillCluster
	if match == nil {
		kind = history.MakeRoom
	}
	c.holds = holds
	c.record(history.Action{Kind: kind, Job: job})
	c.Scheduler.Hold(func(pod *corev1.Pod) bool {
		holding := holds[""]
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && holds[owner.Name] != nil {
			holding = holds[owner.Name]
		}
		return holding != nil && holding(pod)
	})
}
