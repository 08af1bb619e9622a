package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// patience is how long a subject may go without progress.
const patience = time.Minute

var childResources = []string{"pods", "services"}

type childKey struct{ resource, name string }

// census follows the pods and Services of a namespace. Each that the jobs need must come once, and
// go only after mayDelete; anything else is work done wrong, which must not count as speed.
type census struct {
	mu sync.Mutex
	// due holds the children that have not come yet.
	due              map[childKey]bool
	created, deleted int
	deleting         bool
	// last is when the counts last changed.
	last    time.Time
	fault   error
	changed chan struct{}
	total   int
}

func newCensus(jobs []job) *census {
	c := &census{due: map[childKey]bool{}, changed: make(chan struct{}, 1)}
	for _, r := range replicasOf(jobs...) {
		for _, resource := range childResources {
			c.due[childKey{resource, r.name()}] = true
		}
	}
	c.total = len(c.due)
	return c
}

// follow feeds the census until ctx ends. It watches metadata only, to take little from the subject.
func (c *census) follow(ctx context.Context, api metadata.Interface, namespace string) error {
	for _, resource := range childResources {
		client := api.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace)
		list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return err
		}
		source := &cache.ListWatch{WatchFuncWithContext: client.Watch}
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, source)
		if err != nil {
			return err
		}
		go func() {
			for event := range watcher.ResultChan() {
				c.note(resource, event.Type, event.Object)
			}
		}()
	}
	return nil
}

func (c *census) note(resource string, what watch.EventType, object runtime.Object) {
	if what == watch.Modified || what == watch.Bookmark {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = cmp.Or(c.fault, c.count(resource, what, object))
	c.last = time.Now()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *census) count(resource string, what watch.EventType, object runtime.Object) error {
	meta, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return fmt.Errorf("the watch on %s broke: %v", resource, object)
	}
	key := childKey{resource, meta.Name}
	switch {
	case what == watch.Deleted && !c.deleting:
		return fmt.Errorf("%s/%s was deleted while its job needed it", resource, meta.Name)
	case what == watch.Deleted:
		c.deleted++
	case !c.due[key]:
		return fmt.Errorf("%s/%s was created again, or is no replica's", resource, meta.Name)
	case metav1.GetControllerOfNoCopy(meta) == nil:
		return fmt.Errorf("%s/%s has no owner", resource, meta.Name)
	default:
		delete(c.due, key)
		c.created++
	}
	return nil
}

func (c *census) mayDelete() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deleting = true
}

func (c *census) createdSoFar() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.created
}

func (c *census) err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fault
}

// awaitCreated returns the time at which the nth child came. No more than n may be under way.
func (c *census) awaitCreated(ctx context.Context, n int) (time.Time, error) {
	return c.await(ctx, "created", &c.created, n)
}

// awaitDeleted returns the time at which the last child went.
func (c *census) awaitDeleted(ctx context.Context) (time.Time, error) {
	return c.await(ctx, "deleted", &c.deleted, c.total)
}

var errNoProgress = errors.New("no progress for " + patience.String())

func (c *census) await(ctx context.Context, what string, counter *int, n int) (time.Time, error) {
	for {
		c.mu.Lock()
		reached, last, err := *counter, c.last, c.fault
		c.mu.Unlock()
		if err != nil || reached >= n {
			return last, err
		}
		select {
		case <-c.changed:
			continue
		case <-time.After(patience):
			err = errNoProgress
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		return last, fmt.Errorf("%d of %d pods and Services were %s: %w", reached, n, what, err)
	}
}
