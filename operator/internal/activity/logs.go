package activity

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// refusalMemory is how long a source is left alone in a namespace after it was forbidden there, or not found.
const refusalMemory = time.Minute

// logs paces the reading of logs.
type logs struct {
	source   Source
	routine  *rate.Limiter
	slots    chan struct{}
	refusals *cache.Expiring
}

func newLogs(source Source, routine *rate.Limiter) *logs {
	return &logs{source, routine, make(chan struct{}, parallelReads), cache.NewExpiring()}
}

func (l *logs) lastLine(ctx context.Context, namespace string, c plan.Container, routine bool) (string, error) {
	if refusal, refused := l.refusals.Get(namespace); refused {
		return "", refusal.(error)
	}
	if routine {
		if err := l.routine.Wait(ctx); err != nil {
			return "", err
		}
	}
	l.slots <- struct{}{}
	defer func() { <-l.slots }()
	line, err := l.source.LastLine(ctx, namespace, c)
	if apierrors.IsForbidden(err) {
		l.refusals.Set(namespace, err, refusalMemory)
	}
	return line, err
}
