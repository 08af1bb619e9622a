package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// These checks run between the timed phases. They watch and never list, since watches are not counted as requests.

// verifyPods checks what the census cannot see.
func (r *rig) verifyPods(ctx context.Context, jobs []job) error {
	due := map[string]replica{}
	for _, replica := range replicasOf(jobs...) {
		due[replica.name()] = replica
	}
	return awaitEach(ctx, r.core.Pods(jobs[0].namespace).Watch, due, "pods to be shown", func(pod *corev1.Pod, of replica) (bool, error) {
		return true, of.checkPod(pod)
	})
}

// awaitCondition returns once each job has had the condition.
func (r *rig) awaitCondition(ctx context.Context, jobs []job, condition string) error {
	due := map[string]job{}
	for _, j := range jobs {
		due[j.name] = j
	}
	stored := r.dynamic.Resource(tfJobs).Namespace(jobs[0].namespace)
	return awaitEach(ctx, stored.Watch, due, "jobs to be "+condition, func(o *unstructured.Unstructured, _ job) (bool, error) {
		if condition != "Failed" && hasCondition(o, "Failed") {
			return false, fmt.Errorf("job %s has failed", o.GetName())
		}
		return hasCondition(o, condition), nil
	})
}

func hasCondition(job *unstructured.Unstructured, kind string) bool {
	conditions, _, _ := unstructured.NestedSlice(job.Object, "status", "conditions") // A malformed list holds no condition.
	return slices.ContainsFunc(conditions, func(item any) bool {
		c, _ := item.(map[string]any)
		return c["type"] == kind && c["status"] == "True"
	})
}

type object interface {
	runtime.Object
	metav1.Object
}

// awaitEach empties due of the names whose objects satisfy done.
func awaitEach[O object, T any](ctx context.Context, open func(context.Context, metav1.ListOptions) (watch.Interface, error),
	due map[string]T, what string, done func(O, T) (bool, error),
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := time.AfterFunc(patience, func() { cancel(errNoProgress) })
	defer idle.Stop()
	// A watch from no version begins with the present state, so one that ends can simply be opened again.
	for ctx.Err() == nil {
		watcher, err := open(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			o, ok := event.Object.(O)
			if !ok {
				cancel(apierrors.FromObject(event.Object))
				break
			}
			item, awaited := due[o.GetName()]
			if !awaited {
				continue
			}
			if reached, err := done(o, item); err != nil {
				return err
			} else if reached {
				delete(due, o.GetName())
				idle.Reset(patience)
			}
			if len(due) == 0 {
				return nil
			}
		}
	}
	return fmt.Errorf("waiting for %d %s, such as %s: %w", len(due), what, slices.Min(slices.Collect(maps.Keys(due))), context.Cause(ctx))
}
