package scenario

import (
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// longestRetryDelay is well short of the five minutes after which a controller's unmet expectations expire.
const longestRetryDelay = 2 * time.Minute

// RetryDelay is how long a controller with client-go's default back-off may sleep after those of the calls that
// have failed. Each event that wakes it for another failure doubles that, so a short obstacle can earn a long sleep.
func (s *Scenario) RetryDelay(calls ...Calls) (delay time.Duration) {
	if !s.Has(site.RequestLog) {
		return longestRetryDelay
	}
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, longestRetryDelay)
	requests := RequestsIn(s.History())
	for _, c := range calls {
		for _, request := range c.Among(requests) {
			if !request.Succeeded() {
				delay = limiter.When(s.Namespace)
			}
		}
	}
	return delay
}
