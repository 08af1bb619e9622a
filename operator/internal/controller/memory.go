package controller

import (
	"context"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// recheckAfter is how long an object is believed that the cache does not show. It may be somebody
// else's and lack our label, or have come and gone while the watch was down.
const recheckAfter = 5 * time.Second

// unchangeableFor is how long the planner must do without a change that was refused.
const unchangeableFor = time.Minute

// memory holds what the API server has told us about one job and the cache has not yet.
// Losing it is safe, since a new process starts from a fresh list.
type memory struct {
	// job is the result of our last status write.
	job *v1.TFJob
	// deletedJob is the job whose TTL we have carried out.
	deletedJob types.UID
	// terminatingJob is the job whose namespace is being deleted, and takes no more children.
	terminatingJob types.UID

	known map[childKey]sighting
	// deleted holds the grace period of each deletion that we asked for.
	deleted map[types.UID]int64
	// gone holds objects that no longer exist, which a late watch may yet replay.
	gone sets.Set[types.UID]
	// unchangeable holds the objects for which a change was refused, and until when that is believed.
	unchangeable map[types.UID]time.Time

	refusal *refusal
	// gaveWay keeps a job that has given up its part of a quota from taking it again.
	gaveWay   bool
	countsDue time.Time
	filing    filingPause
	// lastSeen holds, by name, the last state of pods that have gone, until a pass that knew of them has been carried out.
	lastSeen map[string]*corev1.Pod
}

type childKey struct{ kind, name string }

func keyOf(o client.Object) childKey { return childKey{KindOf(o), o.GetName()} }

// sighting is an object as the API server last showed it. With no UID it is only a name to look up.
type sighting struct {
	object  client.Object
	checkAt time.Time
	// outdated says that the server has a later version than object.
	outdated bool
}

// newerThan reports whether we know more than the cache.
func (s sighting) newerThan(cached client.Object) bool {
	return older(cached, s.object) || s.outdated && !older(s.object, cached)
}

func (m *memory) saw(o client.Object) {
	trim(o)
	m.known[keyOf(o)] = sighting{object: o, checkAt: time.Now().Add(recheckAfter)}
}

// doubt has the object looked up before the next plan.
func (m *memory) doubt(o client.Object) {
	m.known[keyOf(o)] = sighting{object: blank(o)}
}

// outdated has an object looked up before the next plan, unless the cache has a later version by then.
func (m *memory) outdated(o client.Object) { m.known[keyOf(o)] = sighting{object: o, outdated: true} }

func (m *memory) sawGo(o client.Object) {
	m.gone.Insert(o.GetUID())
	delete(m.known, keyOf(o))
}

// stillUnchangeable forgets the refusals that are old, or whose object has gone.
func (m *memory) stillUnchangeable(children []client.Object) sets.Set[types.UID] {
	if len(m.unchangeable) == 0 {
		return nil
	}
	still := map[types.UID]time.Time{}
	for _, o := range children {
		if until := m.unchangeable[o.GetUID()]; time.Now().Before(until) {
			still[o.GetUID()] = until
		}
	}
	m.unchangeable = still
	return sets.KeySet(still)
}

// blank returns an empty object of the same kind and name.
func blank(o client.Object) client.Object {
	empty := reflect.New(reflect.TypeOf(o).Elem()).Interface().(client.Object)
	empty.SetNamespace(o.GetNamespace())
	empty.SetName(o.GetName())
	return empty
}

func (m *memory) newestJob(cached *v1.TFJob) *v1.TFJob {
	if cached != nil && cached.UID == m.deletedJob {
		return nil
	}
	m.deletedJob = ""
	if cached != nil && m.job != nil && cached.UID == m.job.UID && older(cached, m.job) {
		return m.job
	}
	m.job = nil
	if cached == nil {
		m.refusal, m.gaveWay, m.terminatingJob = nil, false, ""
		clear(m.known)
		clear(m.gone)
	}
	return cached
}

func older(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}

// forgetCached drops our copy of a job or child once the cache has caught up with it.
func (m *memory) forgetCached(cached client.Object) {
	caughtUp := func(ours client.Object) bool { return ours.GetUID() == cached.GetUID() && !older(cached, ours) }
	if m.job != nil && caughtUp(m.job) {
		m.job = nil
	} else if s, ok := m.known[keyOf(cached)]; ok && caughtUp(s.object) && !s.newerThan(cached) {
		delete(m.known, keyOf(cached))
	}
}

// forgetDeleted drops what we know of objects whose deletion the cache has seen.
func (m *memory) forgetDeleted(objects []client.Object) {
	for _, o := range objects {
		if s, ok := m.known[keyOf(o)]; ok && s.object.GetUID() == o.GetUID() {
			delete(m.known, keyOf(o))
		}
		m.gone.Delete(o.GetUID())
		if pod, ok := o.(*corev1.Pod); ok {
			m.lastSeen[pod.Name] = pod
		}
	}
}

// correct lays what we know over the cached children.
func (m *memory) correct(ctx context.Context, live client.Reader, cached []client.Object) ([]client.Object, error) {
	if len(m.known)+len(m.gone)+len(m.deleted) == 0 {
		return cached, nil
	}
	children := make([]client.Object, 0, len(cached)+len(m.known))
	for _, o := range cached {
		if s, ok := m.known[keyOf(o)]; m.gone.Has(o.GetUID()) || ok && s.newerThan(o) {
			continue
		}
		delete(m.known, keyOf(o))
		children = append(children, o)
	}
	for key, s := range m.known {
		if !time.Now().Before(s.checkAt) {
			if err := m.lookUp(ctx, live, s.object); err != nil {
				return nil, err
			}
		}
		if s, ok := m.known[key]; ok {
			children = append(children, s.object)
		}
	}
	m.markDeleted(children)
	return children, nil
}

func (m *memory) lookUp(ctx context.Context, live client.Reader, last client.Object) error {
	now := blank(last)
	switch err := live.Get(ctx, client.ObjectKeyFromObject(last), now); {
	case err == nil:
		m.saw(now)
	case apierrors.IsNotFound(err):
		delete(m.known, keyOf(last))
	default:
		return fmt.Errorf("reading %s %s: %w", KindOf(last), last.GetName(), err)
	}
	if uid := last.GetUID(); uid != "" && uid != now.GetUID() {
		m.gone.Insert(uid)
	}
	return nil
}

// findAny looks up pods that the cache does not show, and reports whether the job has one of them after all.
func (m *memory) findAny(ctx context.Context, live client.Reader, job *v1.TFJob, names []string) (found bool, err error) {
	for _, name := range names {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: name}}
		if _, known := m.known[keyOf(pod)]; known {
			continue
		}
		if err := m.lookUp(ctx, live, pod); err != nil {
			return false, err
		}
		s, exists := m.known[keyOf(pod)]
		found = found || exists && metav1.IsControlledBy(s.object, job)
	}
	return found, nil
}

// markDeleted shows our deletions before the cache does, so that none is sent twice.
func (m *memory) markDeleted(children []client.Object) {
	unseen := map[types.UID]int64{}
	for i, o := range children {
		grace, asked := m.deleted[o.GetUID()]
		if !asked || o.GetDeletionTimestamp() != nil && (grace > 0 || ptr.Deref(o.GetDeletionGracePeriodSeconds(), 0) == 0) {
			continue
		}
		unseen[o.GetUID()] = grace
		children[i] = o.DeepCopyObject().(client.Object)
		children[i].SetDeletionTimestamp(&metav1.Time{Time: time.Now().Add(time.Duration(grace) * time.Second)})
		children[i].SetDeletionGracePeriodSeconds(&grace)
	}
	m.deleted = unseen
}

func (m *memory) empty() bool {
	return m.job == nil && m.deletedJob == "" && m.terminatingJob == "" && m.refusal == nil && !m.gaveWay && m.countsDue.IsZero() &&
		m.filing.delay == 0 && len(m.known)+len(m.deleted)+len(m.gone)+len(m.unchangeable)+len(m.lastSeen) == 0
}

func (m *memory) nextCheck() (at time.Time) {
	for _, until := range m.unchangeable {
		at = earliest(at, until)
	}
	for _, s := range m.known {
		at = earliest(at, s.checkAt)
	}
	return at
}
