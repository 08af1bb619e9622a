package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator"
)

const (
	// firstLook is how long tfjoblab's operator leaves a running job alone.
	firstLook    = 5 * time.Minute
	steadyWindow = 2 * time.Minute
)

// steadyState measures what jobs cost while they run. Their containers show no work, so each look at them costs the most.
func steadyState(count int) func(context.Context, *rig) (figures, error) {
	return func(ctx context.Context, r *rig) (_ figures, err error) {
		// With OnStandIn, the jobs' image counts as present.
		node, err := emulator.StartNode(ctx, r.config, emulator.NodeOptions{NoProcesses: true, OnStandIn: func(emulator.StandIn) {}})
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, node.Err(), node.Stop()) }()
		b, err := r.newBatch(ctx, count, smallSize)
		if err != nil {
			return nil, err
		}
		defer b.close()
		if _, err := r.launch(ctx, b); err != nil {
			return nil, err
		}
		if err := r.awaitCondition(ctx, b.jobs, "Running"); err != nil {
			return nil, err
		}
		if err := pause(ctx, firstLook); err != nil {
			return nil, err
		}
		before, err := r.usage(ctx)
		if err := cmp.Or(err, pause(ctx, steadyWindow)); err != nil {
			return nil, err
		}
		after, err := r.usage(ctx)
		sent := after.requests.minus(before.requests)
		// The stand-in for metrics-server answers each request with a list of pods, which is counted in its place, and one of nodes.
		delete(sent, requestClass{verb: "LIST", resource: "nodes"})
		rate := func(resource string) float64 {
			return sent.count(func(c requestClass) bool { return c.resource == resource }) / steadyWindow.Seconds()
		}
		return figures{
			{"Requests a second", number, sent.total() / steadyWindow.Seconds()},
			{"  for logs", number, rate("pods/log")},
			{"  for usage", number, rate("pods")},
			{"Operator CPU, of one core", percent, 100 * (after.cpuSeconds - before.cpuSeconds) / steadyWindow.Seconds()},
		}, cmp.Or(err, b.err())
	}
}
