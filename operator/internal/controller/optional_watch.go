package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// firstAnswerTimeout keeps a list that never comes from holding up every job.
const firstAnswerTimeout = 30 * time.Second

// optionalWatch follows a resource that the operator may lack the right to read. It goes on asking, seldom.
type optionalWatch struct {
	toolscache.SharedIndexInformer
	forbidden atomic.Bool
	// givenUp is closed once the first list is forbidden or overdue.
	givenUp <-chan struct{}
}

// startOptionalWatch does not wait for the manager, so the first pass finds it filled, and a standby has it too.
func startOptionalWatch(
	ctx context.Context, informer toolscache.SharedIndexInformer, resource, without string, trim func(item any),
) (*optionalWatch, error) {
	first, giveUp := context.WithTimeout(ctx, firstAnswerTimeout)
	w := &optionalWatch{SharedIndexInformer: informer, givenUp: first.Done()}
	err := errors.Join(
		w.SetTransform(func(item any) (any, error) {
			trim(item)
			return item, nil
		}),
		w.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
			if !apierrors.IsForbidden(err) {
				toolscache.DefaultWatchErrorHandler(ctx, r, err)
			} else if !w.forbidden.Swap(true) {
				giveUp()
				log.FromContext(ctx).Info("The operator may not watch "+resource+", so "+without, "cause", err.Error())
			}
		}),
	)
	go w.RunWithContext(ctx)
	return w, err
}

func (w *optionalWatch) awaitFirstAnswer() {
	select {
	case <-w.HasSyncedChecker().Done():
	case <-w.givenUp:
	}
}
