package activity

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// lateSamples has one for each second, from a moment on.
type lateSamples struct {
	Source
	from time.Time
}

func (l lateSamples) Usage(context.Context, string) ([]Sample, error) {
	if time.Now().Before(l.from) {
		return nil, nil
	}
	return []Sample{{Pod: "p", Container: "c", End: time.Now().Truncate(time.Second), Window: time.Second}}, nil
}

func TestNoSampleIsMissedAfterTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUsage(t.Context(), lateSamples{from: time.Now().Add(time.Second)})
		look := func(after time.Duration) use {
			time.Sleep(after)
			defer u.follow("", time.Minute)
			return u.of(t.Context(), "", []plan.Container{{Pod: "p", Name: "c"}}, time.Now())
		}
		look(0)
		look(3 * time.Second)

		NewWithT(t).Expect(look(8 * time.Second).resting).To(BeNumerically(">=", 7*time.Second))
	})
}
