package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// parallelWrites bounds the requests that one job has in flight.
	parallelWrites = 8
	// A pass with more writes than bulkWrites gives way to those with fewer.
	bulkWrites = 32
	// assumedGrace stands for a pod's own grace period until the cache shows it.
	assumedGrace = 30
)

type verb string

const (
	verbCreate verb = "Create"
	verbUpdate verb = "Update"
	verbDelete verb = "Delete"
	verbStop   verb = "Stop"
)

// write is one request for a child, and how it went.
type write struct {
	verb   verb
	object client.Object
	// before is the old version in an update.
	before client.Object
	force  bool

	sent bool
	err  error
}

type writeClass struct {
	verb verb
	kind string
}

func (w *write) class() writeClass { return writeClass{w.verb, KindOf(w.object)} }

// overtaken reports a request that found the object in another state than we knew, which is no fault.
func (w *write) overtaken() bool {
	if w.verb == verbCreate {
		return apierrors.IsAlreadyExists(w.err)
	}
	return apierrors.IsNotFound(w.err) || apierrors.IsConflict(w.err)
}

// failed reports a request whose error somebody should hear of.
func (w *write) failed() bool {
	return w.err != nil && !w.overtaken() && !namespaceTerminating(w.err) && !errors.Is(w.err, context.Canceled)
}

func bulk(result plan.Result) bool { return result.Writes() > bulkWrites }

// writeChildren returns the writes that it sent. After one fails, the rest of its class wait for the next pass.
func (r *reconciler) writeChildren(ctx context.Context, result plan.Result) []*write {
	var writes []*write
	for _, o := range result.Delete {
		writes = append(writes, &write{verb: verbDelete, object: o})
	}
	for _, o := range result.ForceDelete {
		writes = append(writes, &write{verb: verbDelete, object: o, force: true})
	}
	for _, u := range result.Update {
		writes = append(writes, &write{verb: verbUpdate, object: u.New, before: u.Old})
	}
	for _, u := range result.Stop {
		writes = append(writes, &write{verb: verbStop, object: u.New, before: u.Old})
	}
	for _, o := range result.Create {
		writes = append(writes, &write{verb: verbCreate, object: o})
	}

	var (
		group  errgroup.Group
		mu     sync.Mutex
		halted = map[writeClass]bool{}
		// singleFile leaves the API server to small jobs, and still lets a huge one advance.
		singleFile = make(chan struct{}, 1)
	)
	group.SetLimit(parallelWrites)
	for _, w := range writes {
		group.Go(func() error {
			if bulk(result) && r.smallPasses.Load() > 0 {
				singleFile <- struct{}{}
				defer func() { <-singleFile }()
			}
			mu.Lock()
			w.sent = !halted[w.class()]
			mu.Unlock()
			if w.sent {
				w.err = r.send(ctx, w)
			}
			if w.err != nil && !w.overtaken() {
				mu.Lock()
				defer mu.Unlock()
				halted[w.class()] = true
			}
			return nil
		})
	}
	_ = group.Wait() // each write keeps its own error
	return slices.DeleteFunc(writes, func(w *write) bool { return !w.sent })
}

// send makes every change conditional, so that it can hit neither another object of the same name, nor a pod that has moved on.
func (r *reconciler) send(ctx context.Context, w *write) error {
	switch w.verb {
	case verbCreate:
		return r.client.Create(ctx, w.object)
	case verbUpdate, verbStop:
		return r.client.Patch(ctx, w.object, client.MergeFromWithOptions(w.before, client.MergeFromWithOptimisticLock{}))
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(w.object.GetUID())}}
	if w.force {
		options.GracePeriodSeconds = new(int64(0))
	}
	// The generic client decodes the reply three times over, which costs more than the request.
	switch o := w.object.(type) {
	case *corev1.Pod:
		options.Preconditions.ResourceVersion = &o.ResourceVersion
		return r.Core.Pods(o.Namespace).Delete(ctx, o.Name, options)
	case *corev1.Service:
		return r.Core.Services(o.Namespace).Delete(ctx, o.Name, options)
	}
	return r.client.Delete(ctx, blank(w.object), &client.DeleteOptions{
		Preconditions: options.Preconditions, GracePeriodSeconds: options.GracePeriodSeconds,
	})
}

// remember notes what the replies have taught us.
func remember(m *memory, writes []*write) (progressed bool, err error) {
	for _, w := range writes {
		switch {
		case w.verb == verbDelete && (w.err == nil || apierrors.IsNotFound(w.err)):
			m.deleted[w.object.GetUID()] = assumedGrace
			if w.force {
				m.deleted[w.object.GetUID()] = 0
			}
			if w.force && len(w.object.GetFinalizers()) == 0 {
				m.sawGo(w.object)
			}
			progressed = true
		case w.err == nil:
			m.saw(w.object)
			progressed = progressed || w.before == nil || w.before.GetResourceVersion() != w.object.GetResourceVersion()
		default:
			switch {
			case w.verb == verbCreate && !refused(w.err):
				m.doubt(w.object) // it exists, or the reply was lost and it may
			case apierrors.IsConflict(w.err):
				m.outdated(cmp.Or(w.before, w.object))
			case w.before != nil && (apierrors.IsForbidden(w.err) || apierrors.IsInvalid(w.err) || apierrors.IsBadRequest(w.err)):
				m.unchangeable[w.object.GetUID()] = time.Now().Add(unchangeableFor)
			}
			if w.overtaken() && err == nil {
				err = errStale
			} else if !w.overtaken() && (err == nil || errors.Is(err, errStale)) {
				err = fmt.Errorf("%s %s %s: %w", strings.ToLower(string(w.verb)), KindOf(w.object), w.object.GetName(), w.err)
			}
		}
	}
	return progressed, err
}

// refused reports an answer that says for certain that nothing was stored and the name is free.
func refused(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	code := status.Status().Code
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError && code != http.StatusConflict
}
