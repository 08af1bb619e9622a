package controller

import (
	"context"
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
	// givenUp ends once the first list is forbidden or overdue.
	givenUp context.Context
	giveUp  context.CancelFunc
}

func newOptionalWatch(informer toolscache.SharedIndexInformer, resource, without string, trim func(item any)) (*optionalWatch, error) {
	w := &optionalWatch{SharedIndexInformer: informer}
	w.givenUp, w.giveUp = context.WithTimeout(context.Background(), firstAnswerTimeout)
	if err := w.SetTransform(func(item any) (any, error) {
		trim(item)
		return item, nil
	}); err != nil {
		return nil, err
	}
	return w, w.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		if !apierrors.IsForbidden(err) {
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		} else if !w.forbidden.Swap(true) {
			w.giveUp()
			log.FromContext(ctx).Info("The operator may not watch "+resource+", so "+without, "cause", err.Error())
		}
	})
}

func (w *optionalWatch) awaitFirstAnswer(ctx context.Context) {
	select {
	case <-w.HasSyncedChecker().Done():
	case <-w.givenUp.Done():
	case <-ctx.Done():
	}
}

// Start implements manager.Runnable.
func (w *optionalWatch) Start(ctx context.Context) error {
	w.RunWithContext(ctx)
	return nil
}

// NeedLeaderElection lets a standby fill this cache too.
func (*optionalWatch) NeedLeaderElection() bool { return false }
