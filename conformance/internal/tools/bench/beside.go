package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxProbes small jobs are launched one by one, with probeGap between them.
	maxProbes = 41
	probeGap  = 50 * time.Millisecond
)

// probe returns the median launch, in milliseconds, of the small jobs that begin while wanted holds.
func (r *rig) probe(ctx context.Context, b batch, wanted func() bool) (float64, error) {
	var times []float64
	for i, j := range b.jobs {
		if !wanted() {
			break
		}
		start := time.Now()
		if err := r.submit(ctx, j); err != nil {
			return 0, err
		}
		end, err := b.awaitCreated(ctx, (i+1)*j.size*len(childResources))
		if err != nil {
			return 0, err
		}
		times = append(times, 1000*end.Sub(start).Seconds())
		if err := pause(ctx, probeGap); err != nil {
			return 0, err
		}
	}
	if len(times) == 0 {
		return 0, errors.New("the load was over before a small job could be tried")
	}
	return median(times), r.verifyPods(ctx, b.jobs[:len(times)])
}

// probeAtRest also gives the operator's peak memory. With a crowd, it restarts the operator to find that and nothing else.
func (r *rig) probeAtRest(ctx context.Context, fill crowd) (launch, peakMiB float64, err error) {
	namespace, err := r.newNamespace(ctx)
	if err != nil {
		return 0, 0, err
	}
	if fill != nil {
		if err := errors.Join(r.operator.Kill(ctx), r.removeJobs(ctx)); err != nil {
			return 0, 0, err
		}
		if err := fill(ctx, r.writer, namespace); err != nil {
			return 0, 0, err
		}
		if err := r.startOperator(ctx); err != nil {
			return 0, 0, err
		}
	}
	b, err := r.batchOf(ctx, newJobs(namespace, "job-", maxProbes, smallSize))
	if err != nil {
		return 0, 0, err
	}
	defer b.close()
	if _, err := r.settle(ctx); err != nil {
		return 0, 0, err
	}
	if launch, err = r.probe(ctx, b, func() bool { return true }); err != nil {
		return 0, 0, err
	}
	used, err := r.usage(ctx)
	return launch, used.peakMiB, err
}

// crowd fills a namespace.
type crowd func(ctx context.Context, w writer, namespace string) error

func finishedJobs(n int) crowd {
	return func(ctx context.Context, w writer, namespace string) error {
		return each(ctx, newJobs(namespace, "old-", n, smallSize), w.submitFinished)
	}
}

func unrelatedPods(n int) crowd {
	return func(ctx context.Context, w writer, namespace string) error {
		pods := make([]child, n)
		for i := range pods {
			meta := metav1.ObjectMeta{Namespace: namespace, Name: "web-" + strconv.Itoa(i), Labels: map[string]string{"app": "web"}}
			pods[i] = child{"pods", &corev1.Pod{ObjectMeta: meta, Spec: podSpec()}}
		}
		return each(ctx, pods, w.post)
	}
}

// beside compares an operator on an empty cluster with one that starts on a crowded one.
// The crowd is in the namespace of the small jobs, where it does the most harm.
func beside(fill crowd) func(context.Context, *rig) (figures, error) {
	return func(ctx context.Context, r *rig) (figures, error) {
		alone, memoryAlone, err := r.probeAtRest(ctx, nil)
		if err != nil {
			return nil, err
		}
		crowded, memoryCrowded, err := r.probeAtRest(ctx, fill)
		return figures{
			{"Launch alone", milliseconds, alone},
			{"Launch beside them", milliseconds, crowded},
			{"Slowdown", ratio, crowded / alone},
			{"Peak memory alone", mebibytes, memoryAlone},
			{"Peak memory beside them", mebibytes, memoryCrowded},
		}, err
	}
}

// besideHuge also has the bare client post the huge job, to show how much of a slowdown is the API server's.
func besideHuge(ctx context.Context, r *rig) (figures, error) {
	alone, _, err := r.probeAtRest(ctx, nil)
	if err != nil {
		return nil, err
	}
	starting, huge, err := r.probeDuring(ctx, r.launch)
	if err != nil {
		return nil, err
	}
	posting, _, err := r.probeDuring(ctx, r.postChildren)
	return figures{
		{"Launch alone", milliseconds, alone},
		{"Launch while the operator starts it", milliseconds, starting},
		{"Slowdown", ratio, starting / alone},
		{"Slowdown while the bare client posts it", ratio, posting / alone},
		{"Launch of the huge job meanwhile", seconds, huge.Seconds()},
	}, err
}

// probeDuring probes from the huge job's first child to its last.
func (r *rig) probeDuring(
	ctx context.Context, launch func(context.Context, batch) (time.Duration, error),
) (small float64, huge time.Duration, err error) {
	probes, err := r.newBatch(ctx, maxProbes, smallSize)
	if err != nil {
		return 0, 0, err
	}
	defer probes.close()
	b, err := r.newBatch(ctx, 1, hugeSize)
	if err != nil {
		return 0, 0, err
	}
	defer b.close()
	if _, err := r.settle(ctx); err != nil {
		return 0, 0, err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		huge, err = launch(ctx, b)
		return err
	})
	group.Go(func() (err error) {
		for b.createdSoFar() == 0 {
			if err := pause(ctx, 5*time.Millisecond); err != nil {
				return err
			}
		}
		small, err = r.probe(ctx, probes, func() bool { return b.createdSoFar() < b.total })
		return err
	})
	err = group.Wait()
	return small, huge, err
}
