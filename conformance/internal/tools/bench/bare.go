package main

import (
	"cmp"
	"context"
	"time"
)

// playBare times the requests that no operator can avoid, while none runs. Nothing waits for a watch.
func (r *rig) playBare(ctx context.Context, b batch) (launch, finish time.Duration, err error) {
	children, err := r.prepareChildren(ctx, b.jobs)
	if err != nil {
		return 0, 0, err
	}
	// This opens the connections, as the warm-up does for an operator.
	if err := inParallel(ctx, bareRequests, children, r.greet); err != nil {
		return 0, 0, err
	}
	start := time.Now()
	if err := cmp.Or(inParallel(ctx, bareRequests, b.jobs, r.submit), inParallel(ctx, bareRequests, children, r.post)); err != nil {
		return 0, 0, err
	}
	launched, err := b.awaitCreated(ctx, b.total)
	if err = cmp.Or(err, each(ctx, replicasOf(b.jobs...), r.start), pause(ctx, quietWindow)); err != nil {
		return 0, 0, err
	}

	b.mayDelete()
	launch, start = launched.Sub(start), time.Now()
	end := func(ctx context.Context, j job) error { return cmp.Or(r.exitChief(ctx, j), r.writeSuccess(ctx, j)) }
	if err := cmp.Or(inParallel(ctx, bareRequests, b.jobs, end), inParallel(ctx, bareRequests, children, r.remove)); err != nil {
		return 0, 0, err
	}
	finished, err := b.awaitDeleted(ctx)
	return launch, finished.Sub(start), err
}

func (w writer) greet(ctx context.Context, _ child) error {
	return w.core.RESTClient().Get().AbsPath("/version").Do(ctx).Error()
}

// postChildren times the posting of one job's children, as many at once as our operator does.
func (r *rig) postChildren(ctx context.Context, b batch) (time.Duration, error) {
	children, err := r.prepareChildren(ctx, b.jobs)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = each(ctx, children, r.post)
	return time.Since(start), err
}
