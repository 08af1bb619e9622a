package controller

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

const (
	// A pass costs as much as its job has pods, so a large job's news is gathered for a time that grows with it too.
	largeJob         = 100
	gatherPerReplica = 200 * time.Microsecond
)

// watch has a pass follow each change to a job or a child.
func (r *reconciler) watch(ctx context.Context, mgr manager.Manager, b *builder.Builder) error {
	noteJobs := predicate.NewPredicateFuncs(func(job client.Object) bool {
		r.memories.sawCached(client.ObjectKeyFromObject(job), job)
		return true
	})
	b.For(&v1.TFJob{}, builder.WithPredicates(countTransitions(), r.rivals.watch(), noteJobs))
	b.Watches(&v1.TFJob{}, handler.Funcs{CreateFunc: hastenUnstarted})

	kinds := []client.Object{&corev1.Pod{}, &corev1.Service{}, &corev1.ConfigMap{}}
	if _, on := r.Config.PodGroupKind(); on {
		kinds = append(kinds, &podgroup.PodGroup{})
	}
	for _, kind := range kinds {
		b.Watches(kind, handler.Funcs{CreateFunc: r.childCreated, UpdateFunc: r.childUpdated, DeleteFunc: r.childDeleted})
	}
	// Asked for now, so that a standby has its caches filled too.
	for _, kind := range append(kinds, &v1.TFJob{}) {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return fmt.Errorf("watching %ss: %w", KindOf(kind), err)
		}
	}
	return nil
}

// hastenUnstarted puts the jobs that have waited for a leader before the many that probably need nothing.
func hastenUnstarted(_ context.Context, e event.CreateEvent, q requestQueue) {
	job := e.Object.(*v1.TFJob)
	if e.IsInInitialList && job.ManagedHere() && (len(job.Status.Conditions) == 0 || job.Status.Is(v1.Suspended) != job.Spec.RunPolicy.Suspend) {
		q.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(priorityqueue.AddOpts{Priority: new(0)},
			reconcile.Request{NamespacedName: client.ObjectKeyFromObject(job)})
	}
}

// childCreated skips the first list, since every job has a pass then. Only a finalizer needs one for a job that has gone.
func (r *reconciler) childCreated(ctx context.Context, e event.CreateEvent, q requestQueue) {
	if !e.IsInInitialList || slices.Contains(e.Object.GetFinalizers(), v1.ResultFinalizer) {
		r.childChanged(ctx, e.Object, q)
	}
}

func (r *reconciler) childUpdated(ctx context.Context, e event.UpdateEvent, q requestQueue) {
	if !slices.Equal(JobsOf(e.ObjectOld), JobsOf(e.ObjectNew)) {
		r.enqueue(ctx, e.ObjectOld, q)
	}
	if before, isPod := e.ObjectOld.(*corev1.Pod); isPod && samePod(before, e.ObjectNew.(*corev1.Pod)) {
		r.note(e.ObjectNew)
		return
	}
	r.childChanged(ctx, e.ObjectNew, q)
}

// samePod reports a change to nothing that the cache keeps, such as an annotation or an address.
func samePod(before, after *corev1.Pod) bool {
	other := *after
	other.ResourceVersion = before.ResourceVersion
	return reflect.DeepEqual(before, &other)
}

func (r *reconciler) childChanged(ctx context.Context, child client.Object, q requestQueue) {
	r.note(child)
	r.enqueue(ctx, child, q)
}

func (r *reconciler) note(child client.Object) {
	for _, key := range JobsOf(child) {
		r.memories.sawCached(key, child)
	}
}

func (r *reconciler) childDeleted(ctx context.Context, e event.DeleteEvent, q requestQueue) {
	for _, key := range JobsOf(e.Object) {
		r.memories.sawDeletion(key, e.Object)
	}
	r.enqueue(ctx, e.Object, q)
}

func (r *reconciler) enqueue(ctx context.Context, child client.Object, q requestQueue) {
	for _, key := range JobsOf(child) {
		var job v1.TFJob
		size := 0
		if r.client.Get(ctx, key, &job) == nil {
			for _, role := range job.Spec.ReplicaSpecs {
				size += int(ptr.Deref(role.Replicas, 1))
			}
		}
		q.AddAfter(reconcile.Request{NamespacedName: key}, time.Duration(min(size, v1.MaxReplicas)-largeJob)*gatherPerReplica)
	}
}
