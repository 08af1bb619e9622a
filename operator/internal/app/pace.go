package app

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// paced returns a config whose clients share one rate limit and all yield to a busy server.
func paced(config *rest.Config, s *settings) *rest.Config {
	config = rest.CopyConfig(config)
	if s.qps > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(s.qps), s.burst)
	}
	shared := &pause{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return yieldingTransport{next, shared} })
	return config
}

const maxPause = 30 * time.Second

// pause is the time until which the API server has asked to be left alone.
type pause struct {
	mu    sync.Mutex
	until time.Time
}

func (p *pause) extend(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(d); until.After(p.until) {
		p.until = until
	}
}

func (p *pause) left() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.until)
}

// yieldingTransport holds back every request after a 429. On its own, client-go delays only the one that was refused.
type yieldingTransport struct {
	next  http.RoundTripper
	pause *pause
}

func (t yieldingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for left := t.pause.left(); left > 0; left = t.pause.left() {
		select {
		case <-time.After(left):
		case <-request.Context().Done():
			if request.Body != nil {
				_ = request.Body.Close() // a RoundTripper must, even on failure
			}
			return nil, request.Context().Err()
		}
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		if err != nil {
			seconds = 1
		}
		t.pause.extend(min(time.Duration(seconds)*time.Second, maxPause))
	}
	return response, err
}
