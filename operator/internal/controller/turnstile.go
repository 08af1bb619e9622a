package controller

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// longestTurn keeps a request that is never answered from holding up a whole namespace.
const longestTurn = 5 * time.Second

// turnstiles let one job of a namespace create children at a time. Jobs that did so side by side
// could each get a part of a quota, before any of them has been refused and has joined the line.
type turnstiles struct {
	mu    sync.Mutex
	turns map[string]*turn
}

// turn is one job's, and may last several passes.
type turn struct {
	job   client.ObjectKey
	over  chan struct{}
	timer *time.Timer
	// paused says that the job is between two passes.
	paused bool
}

// enter waits for a job's turn. It reports false if another job is between two passes, since that one needs a worker to go on.
func (t *turnstiles) enter(ctx context.Context, job client.ObjectKey) bool {
	for {
		t.mu.Lock()
		current := t.turns[job.Namespace]
		if current == nil || current.job == job {
			t.begin(job, false)
			t.mu.Unlock()
			return true
		}
		t.mu.Unlock()
		if current.paused {
			return false
		}
		select {
		case <-current.over:
		case <-ctx.Done():
			return false
		}
	}
}

// leave ends a job's turn, unless it has more to create.
func (t *turnstiles) leave(job client.ObjectKey, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch current := t.turns[job.Namespace]; {
	case current == nil || current.job != job:
	case more:
		t.begin(job, true)
	default:
		t.end(current)
	}
}

func (t *turnstiles) begin(job client.ObjectKey, paused bool) {
	t.end(t.turns[job.Namespace])
	next := &turn{job: job, over: make(chan struct{}), paused: paused}
	next.timer = time.AfterFunc(longestTurn, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.end(next)
	})
	if t.turns == nil {
		t.turns = map[string]*turn{}
	}
	t.turns[job.Namespace] = next
}

func (t *turnstiles) end(old *turn) {
	if old != nil && t.turns[old.job.Namespace] == old {
		old.timer.Stop()
		close(old.over)
		delete(t.turns, old.job.Namespace)
	}
}
