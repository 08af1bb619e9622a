package proxy

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// stream is the body of one open watch.
type stream struct {
	proxy    *Proxy
	resource string
	body     io.ReadCloser
	ctx      context.Context
	cut      context.CancelFunc
}

func (p *Proxy) follow(ctx context.Context, c call, body io.ReadCloser) io.ReadCloser {
	s := &stream{proxy: p, resource: c.Resource, body: body}
	s.ctx, s.cut = context.WithCancel(ctx)
	context.AfterFunc(s.ctx, func() { _ = body.Close() })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.streams[s] = struct{}{}
	return s
}

func (s *stream) Read(buffer []byte) (int, error) {
	n, err := s.body.Read(buffer)
	s.proxy.mu.Lock()
	h := s.proxy.held[s.resource]
	s.proxy.mu.Unlock()
	if h != nil {
		select {
		case <-h.released:
		case <-s.ctx.Done():
		}
	}
	if s.ctx.Err() != nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *stream) Close() error {
	s.cut()
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	delete(s.proxy.streams, s)
	return nil
}

// Watches counts the open watches on a resource.
func (p *Proxy) Watches(resource string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for s := range p.streams {
		if s.resource == resource && s.ctx.Err() == nil {
			count++
		}
	}
	return count
}

type hold struct {
	holders  int
	released chan struct{}
}

// HoldWatches stops events about a resource until every holder has released it, and then delivers them in order.
func (p *Proxy) HoldWatches(resource string) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.held[resource]
	if h == nil {
		h = &hold{released: make(chan struct{})}
		p.held[resource] = h
		p.options.Record(history.Record{Lag: &history.Lag{Resource: resource, Held: true}})
	}
	h.holders++
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if h.holders--; h.holders > 0 {
			return
		}
		delete(p.held, resource)
		close(h.released)
		p.options.Record(history.Record{Lag: &history.Lag{Resource: resource}})
	})
}

// CutWatches ends the watches on a resource, or with "" all, and counts them. The operator can resume them.
func (p *Proxy) CutWatches(resource string) int { return p.endWatches(resource, false) }

// ExpireWatches is CutWatches, but the versions are too old to resume from: the operator must list again.
func (p *Proxy) ExpireWatches(resource string) int { return p.endWatches(resource, true) }

func (p *Proxy) endWatches(resource string, expire bool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count, what := 0, "cut"
	if expire {
		what = "expired"
	}
	for s := range p.streams {
		if resource == "" || s.resource == resource {
			p.expired[s.resource] = p.expired[s.resource] || expire
			s.cut()
			count++
			p.options.Record(history.Record{Fault: what + " the watch on " + s.resource})
		}
	}
	return count
}

// isExpired reports whether c resumes an expired watch. Fetching the present state ends the expiry.
func (p *Proxy) isExpired(c call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.Verb == "list" || c.Verb == "watch" && !c.resumes {
		delete(p.expired, c.Resource)
	}
	return c.Verb == "watch" && p.expired[c.Resource]
}

// writeExpired answers as the watch cache does: 200, then one error event.
func writeExpired(w http.ResponseWriter) {
	status := apierrors.NewResourceExpired("too old resource version").ErrStatus
	status.TypeMeta = statusType
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // A client that left needs no answer.
		Type   watch.EventType `json:"type"`
		Object metav1.Status   `json:"object"`
	}{watch.Error, status})
}
