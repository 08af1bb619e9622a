package controller

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// Nothing tells us when a quota has room, so each queue asks: seldom if there are many, and yet within 10 s.
	minProbePeriod, maxProbePeriod, probeSpacing = time.Second, 9 * time.Second, 40 * time.Millisecond
	// maxPrecedents bounds the queues that a job gives way to.
	maxPrecedents = 4
	// A job that is called has turnLength to take the room, while those behind it look again every turnPoll.
	turnLength, turnPoll = 5 * time.Second, 200 * time.Millisecond
	// lookAgain is a safety net for a job that waits to be called.
	lookAgain = time.Minute
)

// line keeps the jobs that a ResourceQuota has refused in order, so that room goes to one job and is not split
// among several that then all hang. Jobs that were refused the same request stand in one queue, and one dry run
// asks for them all. A job that does not fit holds up nobody whose request is another.
type line struct {
	// dryRun creates nothing, and call has a job handled soon.
	dryRun func(context.Context, client.Object) error
	call   func(client.ObjectKey)

	mu sync.Mutex
	// queues is by namespace, and then by request.
	queues map[string]map[string]*queue
	places map[client.ObjectKey]*queue
	count  int
}

type queue struct {
	request string
	sample  client.Object
	// waiters is in order, and never empty.
	waiters            []waiter
	probedAt, calledAt time.Time
}

type waiter struct {
	key     client.ObjectKey
	created time.Time
	// holds marks a job with some of its pods, which goes first: what it holds is wasted until it has them all.
	holds bool
	// starting marks one that has not had them all yet, and so has done no work that it could lose.
	starting bool
}

func waiterOf(job *v1.TFJob, holds bool) waiter {
	return waiter{client.ObjectKeyFromObject(job), job.CreationTimestamp.Time, holds, plan.Starting(&job.Status)}
}

func inTurn(a, b waiter) int {
	rank := func(w waiter) int {
		switch {
		case !w.holds:
			return 2
		case w.starting:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.created.Compare(b.created), cmp.Compare(a.key.Name, b.key.Name))
}

var exceededQuota = regexp.MustCompile(`exceeded quota: (.+?, requested: .+?), used: `)

// quotaRequest returns the quota that an error names and what was asked of it, or "".
func quotaRequest(err error) string {
	if !apierrors.IsForbidden(err) {
		return ""
	}
	if m := exceededQuota.FindStringSubmatch(err.Error()); m != nil {
		return m[1]
	}
	return ""
}

func newLine(dryRun func(context.Context, client.Object) error, call func(client.ObjectKey)) *line {
	return &line{dryRun: dryRun, call: call, queues: map[string]map[string]*queue{}, places: map[client.ObjectKey]*queue{}}
}

// join puts a job in the queue for the request that a child was refused.
func (l *line) join(w waiter, request string, child client.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(w.key)
	if l.queues[w.key.Namespace] == nil {
		l.queues[w.key.Namespace] = map[string]*queue{}
	}
	q := l.queues[w.key.Namespace][request]
	if q == nil {
		q = &queue{request: request}
		l.queues[w.key.Namespace][request], l.count = q, l.count+1
	}
	at, _ := slices.BinarySearchFunc(q.waiters, w, inTurn)
	q.waiters, l.places[w.key] = slices.Insert(q.waiters, at, w), q
	q.sample, q.probedAt, q.calledAt = child, time.Now(), time.Time{}
	if w.holds {
		l.callHoldersBehind(w)
	}
}

// callHoldersBehind tells the jobs that may now have to give way, which would otherwise sleep until they are called.
func (l *line) callHoldersBehind(first waiter) {
	for _, q := range l.queues[first.key.Namespace] {
		for _, w := range q.waiters {
			if w.holds && w.starting && inTurn(first, w) < 0 {
				l.call(w.key)
			}
		}
	}
}

func (l *line) has(key client.ObjectKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.places[key] != nil
}

func (l *line) leave(key client.ObjectKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(key)
}

func (l *line) remove(key client.ObjectKey) {
	q := l.places[key]
	if q == nil {
		return
	}
	delete(l.places, key)
	wasFirst := q.waiters[0].key == key
	q.waiters = slices.DeleteFunc(q.waiters, func(w waiter) bool { return w.key == key })
	switch {
	case len(q.waiters) == 0:
		l.count--
		delete(l.queues[key.Namespace], q.request)
		if len(l.queues[key.Namespace]) == 0 {
			delete(l.queues, key.Namespace)
		}
	case wasFirst:
		q.probedAt, q.calledAt = time.Time{}, time.Time{}
		l.call(q.waiters[0].key)
	}
}

// behindHolder reports a job that holds a part of what it needs to start, and waits behind another that holds some too.
func (l *line) behindHolder(key client.ObjectKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.places[key]
	if own == nil {
		return false
	}
	w := own.waiters[slices.IndexFunc(own.waiters, func(w waiter) bool { return w.key == key })]
	for _, q := range l.queues[key.Namespace] {
		if w.holds && w.starting && inTurn(q.waiters[0], w) < 0 {
			return true
		}
	}
	return false
}

// hasHolder reports whether a job with some of its pods waits in a namespace.
func (l *line) hasHolder(namespace string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, q := range l.queues[namespace] {
		if q.waiters[0].holds {
			return true
		}
	}
	return false
}

// await returns the zero time if the job may create children now, and otherwise when to ask again.
func (l *line) await(ctx context.Context, w waiter) time.Time {
	own, ahead, until := l.placeOf(w)
	if !until.IsZero() {
		return until
	}
	if own != nil && !l.probe(ctx, own) {
		return time.Now().Add(l.period())
	}
	for _, q := range ahead {
		if l.probe(ctx, q) && l.giveWay(q) {
			return time.Now().Add(turnPoll)
		}
	}
	return time.Time{}
}

// placeOf returns the queue that the job heads and those that come before it, or until when it need not ask.
func (l *line) placeOf(w waiter) (own *queue, ahead []*queue, until time.Time) {
	period := l.period()
	l.mu.Lock()
	defer l.mu.Unlock()
	own = l.places[w.key]
	switch {
	case own == nil:
	case own.waiters[0].key != w.key:
		return nil, nil, time.Now().Add(lookAgain)
	case own.calledAt.IsZero() && time.Since(own.probedAt) < period:
		return nil, nil, own.probedAt.Add(period)
	}
	ahead = slices.DeleteFunc(slices.Collect(maps.Values(l.queues[w.key.Namespace])), func(q *queue) bool {
		return q == own || inTurn(q.waiters[0], w) >= 0
	})
	slices.SortFunc(ahead, func(a, b *queue) int { return inTurn(a.waiters[0], b.waiters[0]) })
	return own, ahead[:min(len(ahead), maxPrecedents)], time.Time{}
}

func (l *line) period() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return min(max(time.Duration(l.count)*probeSpacing, minProbePeriod), maxProbePeriod)
}

// probe reports whether the queue's quota has stopped refusing. Any other answer is for a real request to find out.
func (l *line) probe(ctx context.Context, q *queue) (room bool) {
	l.mu.Lock()
	sample := q.sample.DeepCopyObject().(client.Object)
	l.mu.Unlock()
	if quotaRequest(l.dryRun(ctx, sample)) != q.request {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	q.probedAt, q.calledAt = time.Now(), time.Time{}
	return false
}

// giveWay calls the head of a queue that has room, and reports whether it is still its turn.
func (l *line) giveWay(q *queue) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(q.waiters) == 0 {
		return true // It has just been served, and may need more.
	}
	if q.calledAt.IsZero() {
		q.calledAt = time.Now()
		l.call(q.waiters[0].key)
	}
	return time.Since(q.calledAt) < turnLength
}
