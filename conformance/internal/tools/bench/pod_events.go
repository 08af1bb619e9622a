package main

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// podEvents measures what the start of one more pod costs in a small and in a large job, when news is frequent and when it is rare.
func podEvents(small, large int) func(context.Context, *rig) (figures, error) {
	return func(ctx context.Context, r *rig) (figures, error) {
		paces := []struct {
			name   string
			events int
			gap    time.Duration
		}{{"ten a second", 150, 100 * time.Millisecond}, {"one in 2 s", 15, 2 * time.Second}}
		costs := map[int][]float64{}
		for _, size := range []int{small, large} {
			// With longer names, TF_CONFIG would pass what Linux allows.
			j := job{fmt.Sprint("n", len(costs)), "j", size}
			if err := r.createNamespace(ctx, j.namespace); err != nil {
				return nil, err
			}
			b, err := r.batchOf(ctx, []job{j})
			if err != nil {
				return nil, err
			}
			defer b.close()
			if _, err := r.launch(ctx, b); err != nil {
				return nil, err
			}
			pending := replicasOf(j)
			for _, pace := range paces {
				cost, err := r.startInTurn(ctx, pending[:pace.events], pace.gap)
				if err != nil {
					return nil, err
				}
				costs[size], pending = append(costs[size], cost), pending[pace.events:]
			}
		}
		var all figures
		for i, pace := range paces {
			all = append(all,
				figure{fmt.Sprintf("CPU for an event, %s, in a job of %d", pace.name, small), milliseconds, costs[small][i]},
				figure{fmt.Sprintf("  in a job of %d", large), milliseconds, costs[large][i]},
				figure{"  the second over the first", ratio, costs[large][i] / costs[small][i]})
		}
		return all, nil
	}
}

// startInTurn returns the operator's CPU time for each pod, in milliseconds.
func (r *rig) startInTurn(ctx context.Context, replicas []replica, gap time.Duration) (float64, error) {
	before, err := r.settle(ctx)
	for _, next := range replicas {
		if err == nil {
			err = cmp.Or(r.start(ctx, next), pause(ctx, gap))
		}
	}
	if err != nil {
		return 0, err
	}
	after, err := r.settle(ctx)
	return 1000 * (after.cpuSeconds - before.cpuSeconds) / float64(len(replicas)), err
}
