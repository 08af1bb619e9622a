package controller

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// watch has a pass follow each change to a job or a child.
func (r *reconciler) watch(ctx context.Context, mgr manager.Manager, b *builder.Builder) error {
	noteJobs := predicate.NewPredicateFuncs(func(job client.Object) bool {
		r.memories.sawCached(client.ObjectKeyFromObject(job), job)
		return true
	})
	type watch struct {
		kind    client.Object
		handler handler.EventHandler
		filters []predicate.Predicate
	}
	jobFilters := []predicate.Predicate{countTransitions(), r.rivals.watch(), noteJobs, r.echoes.filter()}
	children := handler.Funcs{CreateFunc: r.childCreated, UpdateFunc: r.childUpdated, DeleteFunc: r.childDeleted}
	watches := []watch{
		{&v1.TFJob{}, &handler.EnqueueRequestForObject{}, jobFilters},
		{&v1.TFJob{}, handler.Funcs{CreateFunc: prioritizeUnstarted}, nil},
		{&corev1.Pod{}, children, nil}, {&corev1.Service{}, children, nil}, {&corev1.ConfigMap{}, children, nil},
	}
	if _, on := r.Config.PodGroupKind(); on {
		watches = append(watches, watch{&podgroup.PodGroup{}, children, nil})
	}
	// The manager fills the informers that are asked for now before any pass, and in a standby too. source.Kind would poll for that again.
	for _, w := range watches {
		informer, err := mgr.GetCache().GetInformer(ctx, w.kind)
		if err != nil {
			return fmt.Errorf("watching %ss: %w", KindOf(w.kind), err)
		}
		b.WatchesRawSource(&source.Informer{Informer: informer, Handler: w.handler, Predicates: w.filters})
	}
	return nil
}

// prioritizeUnstarted puts the jobs that have waited for a leader before the many that probably need nothing.
func prioritizeUnstarted(_ context.Context, e event.CreateEvent, q requestQueue) {
	job := e.Object.(*v1.TFJob)
	if e.IsInInitialList && job.ManagedHere() &&
		(len(job.Status.Conditions) == 0 || job.Status.Is(v1.Suspended) != job.Spec.RunPolicy.Suspend) {
		q.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(priorityqueue.AddOpts{Priority: new(0)},
			reconcile.Request{NamespacedName: client.ObjectKeyFromObject(job)})
	}
}

// childCreated skips the first list, since every job has a pass then. Only a finalizer needs one for a job that has gone.
func (r *reconciler) childCreated(ctx context.Context, e event.CreateEvent, q requestQueue) {
	if !e.IsInInitialList || slices.Contains(e.Object.GetFinalizers(), v1.ResultFinalizer) {
		r.note(e.Object)
		r.enqueue(ctx, e.Object, false, q)
	}
}

func (r *reconciler) childUpdated(ctx context.Context, e event.UpdateEvent, q requestQueue) {
	if !slices.Equal(JobsOf(e.ObjectOld), JobsOf(e.ObjectNew)) {
		r.enqueue(ctx, e.ObjectOld, false, q)
	}
	r.note(e.ObjectNew)
	if before, isPod := e.ObjectOld.(*corev1.Pod); !isPod {
		r.enqueue(ctx, e.ObjectNew, false, q)
	} else if after := e.ObjectNew.(*corev1.Pod); !samePod(before, after) {
		r.enqueue(ctx, after, comingUp(before, after), q)
	}
}

// samePod reports a change to nothing that the cache keeps, such as an annotation or an address.
func samePod(before, after *corev1.Pod) bool {
	other := *after
	other.ResourceVersion = before.ResourceVersion
	return reflect.DeepEqual(before, &other)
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
	r.enqueue(ctx, e.Object, false, q)
}

func (r *reconciler) enqueue(ctx context.Context, child client.Object, routine bool, q requestQueue) {
	for _, key := range JobsOf(child) {
		var job v1.TFJob
		_ = r.client.Get(ctx, key, &job) // One that is gone has no replicas.
		q.AddAfter(reconcile.Request{NamespacedName: key}, gatherTime(&job, routine))
	}
}
