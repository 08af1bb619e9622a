// Package controller is the shell around the planner: it reads, plans and applies.
package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tfjoblab/tfjoblab/operator/internal/activity"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// countsDelay lets the counts of pods that start together be stored together.
	countsDelay = 500 * time.Millisecond
	// Nothing tells us when a webhook recovers, so retries stay frequent.
	minRetry, maxRetry = 50 * time.Millisecond, 5 * time.Second
	// passTimeout frees a worker from a request that is never answered.
	passTimeout = 2 * time.Minute
)

// Options configure the controller.
type Options struct {
	Config   plan.Config
	Planner  plan.Func
	Cache    *Cache
	Core     typedcorev1.CoreV1Interface
	Metadata metadata.Interface
	// Namespace is the only one served, if set. Such an operator reads neither Nodes nor Namespaces.
	Namespace string
	// Workers is the number of jobs handled at once.
	Workers  int
	Recorder record.EventRecorder
}

type reconciler struct {
	Options
	// client reads from the cache, and live from the API server.
	client     client.Client
	live       client.Reader
	memories   memories
	nodes      *nodes
	namespaces *namespaceInfo
	kills      kills
	activity   *activity.Monitor
	line       *line
	turns      turnstiles
	rivals     *rivals
	echoes     echoes
	// queue is set before the first pass, and so never in a standby.
	queue   atomic.Pointer[requestQueue]
	retries workqueue.TypedRateLimiter[client.ObjectKey]
	// smallPasses counts the passes under way that are not bulk.
	smallPasses atomic.Int32
}

// Add registers the controller with a manager that was made with Kinds and the options of that Cache.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	r := &reconciler{
		Options: options,
		client:  mgr.GetClient(),
		live:    mgr.GetAPIReader(),
		nodes:   newNodes(options),
		rivals:  &rivals{options.Recorder, cache.NewExpiring()},
		echoes:  echoes{cache.NewExpiring()},
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](minRetry, maxRetry),
	}
	r.line = newLine(
		func(ctx context.Context, child client.Object) error {
			return r.client.Create(ctx, child, client.DryRunAll)
		},
		r.call,
	)
	r.activity = activity.New(ctx, activity.API{Core: options.Core}, r.call)
	var err error
	r.namespaces, err = newNamespaceInfo(ctx, options, func(namespace string) { r.callAllIn(ctx, namespace) })
	if err != nil {
		return err
	}
	if r.kills, err = newKills(ctx, options); err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr).
		Named(v1.ControllerName).
		WatchesRawSource(source.Func(func(_ context.Context, queue requestQueue) error {
			r.queue.Store(&queue)
			return nil
		})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.Workers,
			ReconciliationTimeout:   passTimeout,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minRetry, maxRetry),
		})

	if err := r.watch(ctx, mgr, b); err != nil {
		return err
	}
	return errors.Join(mgr.Add(jobCollector{mgr.GetCache()}), b.Complete(r))
}

// call has a job handled soon.
func (r *reconciler) call(key client.ObjectKey) { r.callAfter(key, 0) }

func (r *reconciler) callAfter(key client.ObjectKey, d time.Duration) {
	if queue := r.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{NamespacedName: key}, d)
	}
}

func (r *reconciler) callAllIn(ctx context.Context, namespace string) {
	var jobs v1.TFJobList
	if r.queue.Load() != nil && r.client.List(ctx, &jobs, client.InNamespace(namespace)) == nil {
		for i := range jobs.Items {
			r.call(client.ObjectKeyFromObject(&jobs.Items[i]))
		}
	}
}

// Reconcile returns only the errors that somebody should hear of, since they are logged and counted.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	m := r.memories.open(key)
	defer r.memories.close(key, m)

	wake, err := r.pass(ctx, key, m)
	switch {
	case err == nil || namespaceTerminating(err): // That namespace takes the job with it, so there is nothing to try again.
		r.retries.Forget(key)
		wake = earliest(wake, m.nextCheck())
	case routine(err):
		log.FromContext(ctx).V(1).Info("Will try again", "cause", err.Error())
		wake = earliest(wake, time.Now().Add(r.retries.When(key)))
	default:
		if !wake.IsZero() {
			r.callAfter(key, time.Until(wake)) // A Result that comes with an error is ignored.
		}
		return reconcile.Result{}, err
	}
	if wake.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(wake), time.Nanosecond)}, nil
}

func (r *reconciler) pass(ctx context.Context, key client.ObjectKey, m *memory) (wake time.Time, err error) {
	in, err := r.read(ctx, key, m)
	if err != nil {
		return time.Time{}, err
	}
	result := r.Planner(in)
	if result.RollCall != nil {
		if in.MuteNode = r.activity.MuteNode(ctx, *result.RollCall); in.MuteNode != "" {
			in.Now = time.Now()
			result = r.Planner(in)
		}
	}
	r.activity.Ask(key, result.Questions)
	if result.Status != nil && !result.CanWait {
		if found, err := m.findAny(ctx, r.live, in.Job, result.Missing); err != nil {
			return result.WakeAt, err
		} else if found || len(result.Missing) > 0 && len(in.Gone) == 0 && r.memories.hasDeletions(key) {
			return in.Now, nil // The cache drops a pod a moment before it tells how that ended.
		}
	}

	if result.CanWait {
		m.countsDue = earliest(m.countsDue, in.Now.Add(r.rivals.delay(in.Job)))
		if in.Now.Before(m.countsDue) {
			return earliest(result.WakeAt, m.countsDue), nil
		}
		if large(in.Job) {
			r.echoes.expect(in.Job, result.Status)
		}
	} else {
		m.countsDue = time.Time{}
	}
	wake, err = r.apply(ctx, key, in, result, m)
	if namespaceTerminating(err) {
		m.terminatingJob = in.Job.UID
	}
	if err == nil {
		clear(m.lastSeen)
	}
	return earliest(result.WakeAt, wake), err
}

func (r *reconciler) read(ctx context.Context, key client.ObjectKey, m *memory) (plan.Input, error) {
	job := &v1.TFJob{}
	if err := r.client.Get(ctx, key, job); apierrors.IsNotFound(err) {
		job = nil
	} else if err != nil {
		return plan.Input{}, err
	}
	job = m.newestJob(job)

	m.forgetDeleted(r.memories.takeDeletions(key))
	cached, err := r.Cache.childrenOf(key)
	if err != nil {
		return plan.Input{}, err
	}
	children, err := m.correct(ctx, r.live, cached)
	if err != nil {
		return plan.Input{}, err
	}
	in := NewInput(r.Config, job, children)
	if job != nil {
		if in.Config.NamespaceAnnotations, err = r.namespaces.annotations(ctx, key.Namespace); err != nil {
			return plan.Input{}, err
		}
	}
	in.Nodes, in.Findings = r.nodes.of(ctx, in.Pods), r.activity.Findings(key)
	in.Unchangeable, in.BehindHolder = m.stillUnchangeable(children), r.line.behindHolder(key)
	in.Gone, in.Killed = m.lastSeen, r.kills.of(in.Pods)
	in.Now = time.Now()
	if m.refusal != nil {
		in.Refusal = &m.refusal.Cause
	}
	return in, nil
}

var errStale = errors.New("the job has changed since it was read")

func namespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
