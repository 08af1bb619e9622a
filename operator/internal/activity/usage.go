package activity

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// busyMillicores is more than a sleeping TensorFlow process uses for its timers.
	busyMillicores = 10
	// usualWindow is assumed until a sample shows its own.
	usualWindow = 15 * time.Second
	// rounding is the error in a sample's timestamp.
	rounding = time.Second
)

// usage follows the CPU use in the namespaces that have a suspect. A sample covers only its own window,
// so a container has rested only for as long as its samples have followed each other with no gap.
type usage struct {
	ctx    context.Context
	source Source

	mu         sync.Mutex
	namespaces map[string]*sampler
}

type sampler struct {
	// readers counts the callers of usage.of, which keep the sampler from being dropped.
	readers     int
	followUntil time.Time
	ticking     bool

	mu sync.Mutex
	// dueAt is when the samples may be listed again.
	dueAt  time.Time
	err    error
	tracks map[containerName]track
}

type containerName struct{ pod, container string }

// track is the samples of one container. Only end is by the node's clock.
type track struct {
	end    time.Time
	window time.Duration
	// seenAt is when the latest sample was first listed, and busyAt the latest that showed work.
	seenAt, busyAt, restingSince time.Time
}

func (t track) with(s Sample, now time.Time) track {
	if s.End.Equal(t.end) {
		return t
	}
	if gap := s.End.Sub(t.end) - s.Window; t.restingSince.IsZero() || gap > max(s.Window/2, rounding) || s.End.Before(t.end) {
		t.restingSince = now
	}
	if s.Millicores >= busyMillicores {
		t.busyAt, t.restingSince = now, time.Time{}
	}
	t.end, t.window, t.seenAt = s.End, s.Window, now
	return t
}

func (t track) stale(now time.Time) bool { return now.Sub(t.seenAt) > 3*max(t.window, 2*rounding) }

// use is what the samples say of some containers.
type use struct {
	// busy is one that has worked.
	busy *plan.Container
	// missing says why nothing is known of one, and otherwise resting is how long all have rested.
	missing string
	resting time.Duration
}

func newUsage(ctx context.Context, source Source) *usage {
	return &usage{ctx: ctx, source: source, namespaces: map[string]*sampler{}}
}

// of takes work that was seen after since for news.
func (u *usage) of(ctx context.Context, namespace string, containers []plan.Container, since time.Time) (all use) {
	s := u.hold(namespace)
	defer u.release(namespace, s)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh(ctx, u.source, namespace)
	if s.err != nil {
		all.missing = explain(s.err)
	}
	now := time.Now()
	for i, c := range containers {
		t, sampled := s.tracks[containerName{c.Pod, c.Name}]
		switch {
		case t.busyAt.After(since), sampled && t.restingSince.IsZero() && !t.stale(now):
			return use{busy: &containers[i]}
		case all.missing != "":
		case !sampled || t.stale(now):
			all.missing = "metrics.k8s.io has no recent sample"
		case i == 0 || t.seenAt.Sub(t.restingSince) < all.resting:
			all.resting = t.seenAt.Sub(t.restingSince)
		}
	}
	return all
}

// refresh lists twice in each window, so as to miss none.
func (s *sampler) refresh(ctx context.Context, source Source, namespace string) {
	if time.Now().Before(s.dueAt) {
		return
	}
	var samples []Sample
	samples, s.err = source.Usage(ctx, namespace)
	now, window := time.Now(), 4*usualWindow
	if s.err == nil {
		tracks := make(map[containerName]track, len(samples))
		for _, sample := range samples {
			name := containerName{sample.Pod, sample.Container}
			tracks[name] = s.tracks[name].with(sample, now)
		}
		s.tracks = tracks
	}
	for _, t := range s.tracks {
		window = min(window, t.window)
	}
	switch {
	case apierrors.IsForbidden(s.err), apierrors.IsNotFound(s.err):
		s.dueAt = now.Add(refusalMemory)
	case len(s.tracks) == 0:
		s.dueAt = now.Add(2 * rounding)
	default:
		s.dueAt = now.Add(max(window/2, rounding/2))
	}
}

// follow goes on sampling a namespace for a while.
func (u *usage) follow(namespace string, d time.Duration) {
	s := u.hold(namespace)
	defer u.release(namespace, s)
	u.mu.Lock()
	defer u.mu.Unlock()
	if until := time.Now().Add(d); until.After(s.followUntil) {
		s.followUntil = until
	}
}

func (u *usage) hold(namespace string) *sampler {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.namespaces[namespace] == nil {
		u.namespaces[namespace] = &sampler{}
	}
	u.namespaces[namespace].readers++
	return u.namespaces[namespace]
}

// release leaves the sampler to tick, which drops it once its samples are old and nobody follows it.
func (u *usage) release(namespace string, s *sampler) {
	u.mu.Lock()
	defer u.mu.Unlock()
	s.readers--
	if !s.ticking {
		s.ticking = true
		go u.tick(namespace, s)
	}
}

func (u *usage) tick(namespace string, s *sampler) {
	for {
		s.mu.Lock()
		pause := time.Until(s.dueAt)
		if len(s.tracks) == 0 {
			pause = max(pause, rounding) // A round may find the first sample at any time, and the next must not be missed.
		}
		s.mu.Unlock()
		select {
		case <-u.ctx.Done():
			return
		case <-time.After(max(pause, shortestPause)):
		}

		u.mu.Lock()
		wanted := s.readers > 0 || time.Now().Before(s.followUntil)
		if !wanted {
			delete(u.namespaces, namespace)
		}
		u.mu.Unlock()
		if !wanted {
			return
		}
		s.mu.Lock()
		// With no series to keep whole, it is enough that a round asks by itself.
		if len(s.tracks) > 0 || time.Since(s.dueAt) >= usualWindow {
			s.refresh(u.ctx, u.source, namespace)
		}
		s.mu.Unlock()
	}
}
