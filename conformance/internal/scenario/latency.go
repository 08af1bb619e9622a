package scenario

import (
	"net/http"
	"sync"
	"time"
)

// latency measures how long requests waited on a slow API server. On a busy machine no single one need be
// slow enough to count as lost, and yet the dozen that it takes to start a pod can use up a timeout.
type latency struct {
	mu    sync.Mutex
	total time.Duration
	// until keeps requests that overlap from counting twice.
	until time.Time
}

// promptReply is how long a healthy server may take.
const promptReply = 200 * time.Millisecond

func (l *latency) note(sent, answered time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := sent.Add(promptReply)
	if from.Before(l.until) {
		from = l.until
	}
	if answered.After(from) {
		l.total, l.until = l.total+answered.Sub(from), answered
	}
}

func (l *latency) sum() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// wrap notes every request of a client. A watch counts until its headers arrive.
func (l *latency) wrap(next http.RoundTripper) http.RoundTripper { return timedTransport{l, next} }

type timedTransport struct {
	latency *latency
	next    http.RoundTripper
}

func (t timedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := t.next.RoundTrip(r)
	t.latency.note(sent, time.Now())
	return response, err
}
