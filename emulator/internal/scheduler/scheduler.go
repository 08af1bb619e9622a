// Package scheduler binds pods to nodes, and stands in for Volcano and scheduler-plugins.
package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"

	"github.com/tfjoblab/tfjoblab/emulator/internal/feed"
)

const (
	// A gang's pods arrive one by one. Like Volcano, whose cycle takes this long,
	// we do not call the first unschedulable at once.
	gatherTime  = time.Second
	retryDelay  = 250 * time.Millisecond
	maxParallel = 8
)

// Options configures a Scheduler.
type Options struct {
	// Serves reports whether a pod is bound to one of our nodes, and Place names the node for one that is not.
	Serves func(*corev1.Pod) bool
	Place  func(context.Context, *corev1.Pod) (string, error)
	// Repels says why the nodes will not have a pod, or "" if they will. It may be nil.
	Repels    func(*corev1.Pod) string
	Namespace string
	// Capacity is that of all the nodes together.
	Capacity  corev1.ResourceList
	HoldGangs bool
	// Pods lists the pods. The owner calls Wake when they change.
	Pods func() []*corev1.Pod
	// Report is told of failed requests, which are tried again.
	Report func(error)
}

// Scheduler serves the pods that its owner lists.
type Scheduler struct {
	opts    Options
	client  kubernetes.Interface
	dynamic dynamic.Interface
	groups  map[schema.GroupVersionResource]*feed.Feed[*unstructured.Unstructured]
	wake    chan struct{}

	mu       sync.Mutex
	held     func(*corev1.Pod) bool
	admitted map[types.UID]bool
	// written holds the version that we last wrote over, until the feeds move past it.
	written map[types.UID]write

	firstSeen map[types.UID]time.Time // of waiting pods
	dueSince  map[move]time.Time
}

// move is a change of phase that waits for Volcano's next cycle.
type move struct {
	group types.UID
	to    string
}

type write struct {
	over  string
	bound bool
}

// New returns a scheduler whose watches end with ctx.
func New(ctx context.Context, client kubernetes.Interface, dyn dynamic.Interface, opts Options) *Scheduler {
	s := &Scheduler{
		opts: opts, client: client, dynamic: dyn,
		groups:   map[schema.GroupVersionResource]*feed.Feed[*unstructured.Unstructured]{},
		wake:     make(chan struct{}, 1),
		admitted: map[types.UID]bool{},
	}
	for _, api := range []schema.GroupVersionResource{volcano, plugins} {
		informer := dynamicinformer.NewFilteredDynamicInformer(dyn, api, opts.Namespace, 0, nil, nil).Informer()
		s.groups[api] = feed.New(ctx, informer, func(*unstructured.Unstructured, bool) { s.Wake() })
	}
	return s
}

// Wake asks for another pass.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Hold keeps matching pods unschedulable; nil releases them.
func (s *Scheduler) Hold(match func(*corev1.Pod) bool) {
	s.mu.Lock()
	s.held = match
	s.mu.Unlock()
	s.Wake()
}

// Run schedules until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	for {
		var retry <-chan time.Time
		if again := s.pass(ctx); again {
			retry = time.After(retryDelay)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-retry:
		}
	}
}

// pass reports whether another is due even if nothing changes.
func (s *Scheduler) pass(ctx context.Context) (again bool) {
	view, groups := s.observe()
	var requests errgroup.Group
	requests.SetLimit(maxParallel)
	send := func(object metav1.Object, binds bool, request func() error) {
		if s.pendingWrite(object).over == object.GetResourceVersion() {
			return
		}
		requests.Go(func() error {
			err := request()
			if err == nil {
				s.mu.Lock()
				s.written[object.GetUID()] = write{over: object.GetResourceVersion(), bound: binds}
				s.mu.Unlock()
			} else if overtaken(err) {
				return nil
			} else {
				s.opts.Report(fmt.Errorf("schedule %s/%s: %w", object.GetNamespace(), object.GetName(), err))
			}
			return err
		})
	}

	binding := map[gangKey]bool{}
	for _, v := range view.plan() {
		switch {
		case v.refusal == "":
			key, _ := gangOf(v.pod)
			binding[key] = true
			send(v.pod, true, func() error { return s.bind(ctx, v.pod) })
		case v.gathering && time.Since(s.firstSeen[v.pod.UID]) < gatherTime:
			again = true
		case scheduledCondition(v.pod).Message != v.refusal:
			send(v.pod, false, func() error { return s.refuse(ctx, v.pod, v.refusal) })
		}
	}
	placed, free := view.placed(), view.room()
	dueSince := map[move]time.Time{}
	for _, group := range groups {
		key := gangKey{volcano, group.GetNamespace(), group.GetName()}
		phase := s.nextPhase(group, placed[key], binding[key], free)
		due := move{group.GetUID(), laterPhase(group, placed[key], view.runs(key))}
		if phase == "" && due.to != "" {
			dueSince[due], again = cmp.Or(s.dueSince[due], time.Now()), true
			if time.Since(dueSince[due]) >= gatherTime {
				phase = due.to
			}
		}
		if phase != "" {
			send(group, false, func() error { return s.setPhase(ctx, group, phase) })
		}
	}
	s.dueSince = dueSince
	return requests.Wait() != nil || again
}

func (s *Scheduler) observe() (snapshot, []*unstructured.Unstructured) {
	pods, groups := s.opts.Pods(), s.groups[volcano].List()
	// Hold must apply to every pod made after it returns, so it is read after the pods are.
	s.mu.Lock()
	defer s.mu.Unlock()
	view := snapshot{capacity: s.opts.Capacity, held: s.held, repels: s.opts.Repels, gang: s.gang}
	written, firstSeen := map[types.UID]write{}, map[types.UID]time.Time{}
	for _, group := range groups {
		if w, ok := s.written[group.GetUID()]; ok {
			written[group.GetUID()] = w
		}
	}
	for _, pod := range pods {
		if s.opts.Serves(pod) {
			view.bound = append(view.bound, pod)
		}
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || finished(pod) || len(pod.Spec.SchedulingGates) > 0 {
			continue
		}
		written[pod.UID] = s.written[pod.UID]
		if written[pod.UID].bound {
			view.bound = append(view.bound, pod)
			continue
		}
		view.waiting = append(view.waiting, pod)
		firstSeen[pod.UID] = cmp.Or(s.firstSeen[pod.UID], time.Now())
	}
	s.written, s.firstSeen = written, firstSeen
	return view, groups
}

func (s *Scheduler) pendingWrite(object metav1.Object) write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written[object.GetUID()]
}

func (s *Scheduler) bind(ctx context.Context, pod *corev1.Pod) error {
	node, err := s.opts.Place(ctx, pod)
	if err != nil {
		return err
	}
	return s.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

func (s *Scheduler) refuse(ctx context.Context, pod *corev1.Pod, message string) error {
	condition := scheduledCondition(pod)
	if condition.Status != corev1.ConditionFalse || condition.LastTransitionTime.IsZero() {
		condition.LastTransitionTime = metav1.Now()
	}
	condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, corev1.PodReasonUnschedulable, message
	condition.ObservedGeneration = pod.Generation
	pod = pod.DeepCopy()
	pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, isScheduled), condition)
	_, err := s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func isScheduled(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled }

func scheduledCondition(pod *corev1.Pod) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, isScheduled); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{Type: corev1.PodScheduled}
}

// RefusedForGood reports a request that no later try would help. An API server that is away is worth waiting for.
func RefusedForGood(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
}

// overtaken reports that the object has changed or is going, which a feed will tell us of.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
