package main

import (
	"cmp"
	"context"
	"time"
)

const operatorCPU = "Operator CPU"

// throughput takes jobs from submission to clean-up, and then lets the bare client do what no operator can avoid.
func throughput(count, size int) func(context.Context, *rig) (figures, error) {
	return func(ctx context.Context, r *rig) (figures, error) {
		b, err := r.newBatch(ctx, count, size)
		if err != nil {
			return nil, err
		}
		defer b.close()
		before, err := r.settle(ctx)
		if err != nil {
			return nil, err
		}
		launch, err := r.launch(ctx, b)
		if err != nil {
			return nil, err
		}
		if err := r.run(ctx, b); err != nil {
			return nil, err
		}
		finish, err := r.finish(ctx, b)
		if err != nil {
			return nil, err
		}
		after, err := r.settle(ctx)
		if err = cmp.Or(err, b.err()); err != nil {
			return nil, err
		}

		if err := r.operator.Kill(ctx); err != nil {
			return nil, err
		}
		twin, err := r.newBatch(ctx, count, size)
		if err != nil {
			return nil, err
		}
		defer twin.close()
		bare, bareFinish, err := r.playBare(ctx, twin)
		if err != nil {
			return nil, err
		}

		sent := after.requests.minus(before.requests).minus(ownRequests(b.jobs))
		perJob := func(match func(requestClass) bool) float64 { return sent.count(match) / float64(count) }
		return figures{
			{"Launch", seconds, launch.Seconds()},
			{"  by the bare client", seconds, bare.Seconds()},
			{"Launch over the bare client", ratio, launch.Seconds() / bare.Seconds()},
			{"Finish", seconds, finish.Seconds()},
			{"  by the bare client", seconds, bareFinish.Seconds()},
			{"Finish over the bare client", ratio, finish.Seconds() / bareFinish.Seconds()},
			{"Requests per job", number, sent.total() / float64(count)},
			{"  events", number, perJob(func(c requestClass) bool { return c.resource == "events" })},
			{"  status writes", number, perJob(func(c requestClass) bool { return c.resource == "tfjobs/status" })},
			{"  reads", number, perJob(func(c requestClass) bool { return c.verb == "GET" || c.verb == "LIST" })},
			{"Requests refused", percent, 100 * sent.count(func(c requestClass) bool { return c.refused }) / sent.total()},
			{operatorCPU, seconds, after.cpuSeconds - before.cpuSeconds},
			{"Peak memory", mebibytes, after.peakMiB},
		}, nil
	}
}

// launch times the jobs from the first submission until every pod and Service exists.
func (r *rig) launch(ctx context.Context, b batch) (time.Duration, error) {
	start := time.Now()
	if err := each(ctx, b.jobs, r.submit); err != nil {
		return 0, err
	}
	end, err := b.awaitCreated(ctx, b.total)
	return end.Sub(start), err
}

// run is not timed.
func (r *rig) run(ctx context.Context, b batch) error {
	if err := r.verifyPods(ctx, b.jobs); err != nil {
		return err
	}
	if err := each(ctx, replicasOf(b.jobs...), r.start); err != nil {
		return err
	}
	if err := r.awaitCondition(ctx, b.jobs, "Running"); err != nil {
		return err
	}
	_, err := r.settle(ctx)
	return err
}

// finish times the jobs from the first chief's exit until every pod and Service is gone.
func (r *rig) finish(ctx context.Context, b batch) (time.Duration, error) {
	b.mayDelete()
	start := time.Now()
	if err := each(ctx, b.jobs, r.exitChief); err != nil {
		return 0, err
	}
	end, err := b.awaitDeleted(ctx)
	if err != nil {
		return 0, err
	}
	return end.Sub(start), r.awaitCondition(ctx, b.jobs, "Succeeded")
}
