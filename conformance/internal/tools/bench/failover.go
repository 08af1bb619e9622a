package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/local"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

const handovers = 3

// failover has two copies hand the Lease to each other, beside many finished jobs.
func failover(jobs int) func(context.Context, *rig) (figures, error) {
	return func(ctx context.Context, r *rig) (_ figures, err error) {
		namespace, err := r.newNamespace(ctx)
		if err := cmp.Or(err, r.operator.Kill(ctx), finishedJobs(jobs)(ctx, r.writer, namespace)); err != nil {
			return nil, err
		}
		dir, remove, err := scratch.TempDir("copies")
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, remove()) }()

		var times []float64
		for n := range handovers + 1 {
			leader, own := r.operator, filepath.Join(dir, fmt.Sprint(n))
			if err := os.Mkdir(own, 0o700); err != nil {
				return nil, err
			}
			next, err := r.site.NewOperator(local.OperatorOptions{
				Bare: true, Namespace: namespace, Modes: []requirement.Profile{requirement.LeaderElection}, Copy: n,
				Dir: own, Log: filepath.Join(r.options.logs, fmt.Sprintf("copy%d.log", n)),
			})
			if err != nil {
				return nil, err
			}
			defer next.Close()
			r.operator = next
			if n == 0 {
				err = r.startOperator(ctx)
			} else {
				var took time.Duration
				took, err = r.takeOver(ctx, leader)
				times = append(times, took.Seconds())
			}
			if err != nil {
				return nil, err
			}
		}
		return figures{{"From the leader's SIGTERM until a new job has its pod", seconds, median(times)}}, nil
	}
}

// takeOver starts the rig's operator as a standby, and lets it rest before the leader is told to stop.
func (r *rig) takeOver(ctx context.Context, leader *local.Operator) (time.Duration, error) {
	b, err := r.newBatch(ctx, 1, 1)
	if err != nil {
		return 0, err
	}
	defer b.close()
	if err := cmp.Or(r.operator.Start(ctx), pause(ctx, 2*quietWindow)); err != nil {
		return 0, err
	}
	if _, err := r.settle(ctx); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := syscall.Kill(leader.PID(), syscall.SIGTERM); err != nil {
		return 0, err
	}
	ended := func(context.Context) (bool, error) { return leader.State().Crash != "", nil }
	if err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, ended); err != nil {
		return 0, fmt.Errorf("waiting for the leader to end: %w", err)
	}
	_, err = r.launch(ctx, b)
	return time.Since(start), err
}
