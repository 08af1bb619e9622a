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

const (
	// routineReads is how many logs a second may be read for jobs that are probably healthy, however many those are.
	routineReads, routineBurst = 3, 10
	// A job that asks for an answer sooner than usual pays less for a read, down to a thirtieth, or it could not get that answer.
	fullPrice = 30
	usualSpan = 10 * time.Minute
	// parallelReads bounds the reads of all inquiries.
	parallelReads = 8
)

// priceOf is what one read takes from the allowance.
func priceOf(span time.Duration, routine bool) int {
	if !routine {
		return 0
	}
	return max(int(fullPrice*min(span, usualSpan)/usualSpan), 1)
}

// logs paces the reading of logs.
type logs struct {
	source   Source
	routine  *rate.Limiter
	slots    chan struct{}
	refusals *cache.Expiring
}

func newLogs(source Source) *logs {
	routine := rate.NewLimiter(routineReads*fullPrice, routineBurst*fullPrice)
	return &logs{source, routine, make(chan struct{}, parallelReads), cache.NewExpiring()}
}

func (l *logs) lastLine(ctx context.Context, namespace string, c plan.Container, price int) (string, error) {
	if refusal, refused := l.refusals.Get(namespace); refused {
		return "", refusal.(error)
	}
	if price > 0 {
		if err := l.routine.WaitN(ctx, price); err != nil {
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
