package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// world is the harness's own view of a namespace, from watches that do not pass the proxy.
type world struct {
	api       client.WithWatch
	namespace string
	recorder  *record.Recorder
	dialect   dialect.Dialect
	stop      context.CancelFunc

	mu      sync.Mutex
	streams map[history.Kind]*stream
	// kubelets is nil if the node is prompt.
	kubelets *kubelets
}

type stream struct {
	empty   client.ObjectList
	objects map[types.UID]entry
	// revision is that of the last event.
	revision int64
	broken   bool
	// end stops the watch, and returns once the stream is broken.
	end func()
}

type entry struct {
	object  client.Object
	summary history.Object
}

func listOf(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

func (s *Scenario) podGroupKind() schema.GroupVersionKind {
	if slices.Contains(s.setup.modes, requirement.Coscheduling) {
		return tfjob.CoschedulingKind
	}
	return tfjob.VolcanoKind
}

func (s *Scenario) watchWorld() (*world, error) {
	podGroups := s.podGroupKind()
	w := &world{api: s.api, namespace: s.Namespace, recorder: s.recorder, dialect: s.site.Dialect, streams: map[history.Kind]*stream{
		history.TFJob: {empty: listOf(s.JobKind())}, history.PodGroup: {empty: listOf(podGroups)},
		history.Pod: {empty: &corev1.PodList{}}, history.Service: {empty: &corev1.ServiceList{}},
		history.ConfigMap: {empty: &corev1.ConfigMapList{}}, history.Event: {empty: &corev1.EventList{}},
	}}
	if !s.Has(site.PromptNode) {
		w.kubelets = &kubelets{schedules: !s.Has(site.Scheduling), lingering: map[types.UID]bool{}, since: map[types.UID]time.Time{}}
	}
	_, err := s.api.RESTMapper().RESTMapping(podGroups.GroupKind(), podGroups.Version)
	if meta.IsNoMatchError(err) && !s.Has(site.Scheduling) {
		delete(w.streams, history.PodGroup)
	}
	ctx, stop := context.WithCancel(s.spec.ctx)
	w.stop = stop
	for kind := range w.streams {
		if err := w.follow(ctx, kind); err != nil {
			w.stop()
			return nil, fmt.Errorf("%s: %w", kind, err)
		}
	}
	return w, nil
}

func (w *world) follow(ctx context.Context, kind history.Kind) error {
	s := w.streams[kind]
	s.objects = map[types.UID]entry{}
	objects, version, err := w.list(ctx, s.empty.DeepCopyObject().(client.ObjectList))
	if err != nil {
		return err
	}
	for _, object := range objects {
		w.apply(kind, history.Added, object)
	}
	return w.watch(ctx, kind, version)
}

func (w *world) watch(ctx context.Context, kind history.Kind, version string) error {
	s := w.streams[kind]
	// Unlike an informer, this never papers over lost events with a new list.
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return w.api.Watch(ctx, s.empty, &client.ListOptions{Namespace: w.namespace, Raw: &options})
		},
	})
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	s.end = func() { watcher.Stop(); <-ended }
	go func() {
		defer close(ended)
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(client.Object); ok && event.Type != watch.Error {
				w.apply(kind, history.Change(event.Type), object)
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		s.broken = true
	}()
	return nil
}

func (w *world) list(ctx context.Context, list client.ObjectList) (objects []client.Object, version string, err error) {
	if err := w.api.List(ctx, list, client.InNamespace(w.namespace)); err != nil {
		return nil, "", err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects, list.GetResourceVersion(), err
}

func (w *world) apply(kind history.Kind, change history.Change, object client.Object) {
	if kind == history.TFJob {
		standard := &unstructured.Unstructured{Object: w.dialect.Standardize(object.(*unstructured.Unstructured).Object)}
		standard.SetAPIVersion(w.dialect.APIVersion()) // So a spec can address the job by what it has seen.
		object = standard
	}
	summary := record.Summarize(kind, change, object)
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.streams[kind]
	s.revision = max(s.revision, summary.Revision)
	if change == history.Deleted {
		delete(s.objects, object.GetUID())
	} else {
		s.objects[object.GetUID()] = entry{object, summary}
	}
	if pod, ok := object.(*corev1.Pod); ok && w.kubelets != nil {
		w.kubelets.note(change, pod, w.recorder)
	} else if kind == history.ConfigMap && change == history.Modified && w.kubelets != nil {
		w.kubelets.noteConfigMap()
	}
	w.recorder.Observe(object, summary)
}

// sync returns once every stream has caught up with what the server held at the call.
func (w *world) sync(ctx context.Context) error {
	var group errgroup.Group
	for _, s := range w.streams {
		group.Go(func() error { return w.catchUp(ctx, s) })
	}
	return group.Wait()
}

func (w *world) catchUp(ctx context.Context, s *stream) error {
	kind, err := w.api.GroupVersionKindFor(s.empty)
	if err != nil {
		return err
	}
	metadata := &metav1.PartialObjectMetadataList{}
	metadata.SetGroupVersionKind(kind)
	objects, version, err := w.list(ctx, metadata)
	if err == nil {
		listed, newest := map[types.UID]bool{}, int64(0)
		for _, object := range objects {
			listed[object.GetUID()], newest = true, max(newest, record.Revision(object.GetResourceVersion()))
		}
		err = wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(context.Context) (bool, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			for uid, e := range s.objects {
				if !listed[uid] && e.summary.Revision <= record.Revision(version) {
					return s.broken, nil // Its deletion is still to come.
				}
			}
			return s.broken || s.revision >= newest, nil
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s.broken = s.broken || err != nil
	return err
}

func (w *world) gaps() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var gaps []string
	for kind, s := range w.streams {
		if s.broken {
			gaps = append(gaps, string(kind))
		}
	}
	slices.Sort(gaps)
	return gaps
}

// owned returns, by name, the objects of a kind that a job controls. The caller holds the lock.
func owned[T client.Object](w *world, kind history.Kind, owner types.UID) []T {
	if w.streams[kind] == nil {
		return nil
	}
	var objects []T
	for _, e := range w.streams[kind].objects {
		if e.summary.Owner == string(owner) {
			objects = append(objects, e.object.(T))
		}
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}
