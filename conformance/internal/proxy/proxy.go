// Package proxy stands between an operator and the API server. It records every request,
// confines the operator to one namespace, and injects only faults that a real server can cause.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Options configures a Proxy.
type Options struct {
	// Server is where the API server is. Its credentials are not used: the operator's own pass through.
	Server *rest.Config
	// Namespace, if set, is all that cluster-wide lists and watches of Namespaced resources return.
	Namespace string
	// Namespaced holds the namespaced resources, each as "resource.group".
	Namespaced map[string]bool
	// Copy is put on every request's record.
	Copy        int
	Certificate Certificate
	Record      func(history.Record)
}

// Certificate is a self-signed serving certificate for loopback, in PEM.
type Certificate struct{ Cert, Key []byte }

// NewCertificate makes a Certificate. That takes a while, so a run shares one.
func NewCertificate() (Certificate, error) {
	c, k, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	return Certificate{Cert: c, Key: k}, err
}

// Serve serves handler over TLS on a free loopback port, and returns the server and its URL.
func (c Certificate) Serve(handler http.Handler) (*http.Server, string, error) {
	pair, err := tls.X509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          silent,
	}
	go server.ServeTLS(listener, "", "") //nolint:errcheck // It ends only with Close.
	return server, "https://" + listener.Addr().String(), nil
}

// Killed clients are routine here, and net/http would log each one.
var silent = log.New(io.Discard, "", 0)

// Proxy is one operator's way to the API server.
type Proxy struct {
	URL string

	options   Options
	upstream  *url.URL
	transport http.RoundTripper
	server    *http.Server
	// second is set by Widen.
	second  atomic.Pointer[string]
	widened atomic.Bool
	retired atomic.Pointer[Token]
	// locking is read-locked by each leader election write on its way.
	locking sync.RWMutex

	mu      sync.Mutex
	faults  []*Fault
	streams map[*stream]struct{}
	held    map[string]*hold
	expired map[string]bool
}

// Start begins to serve.
func Start(options Options) (*Proxy, error) {
	upstream, err := url.Parse(options.Server.Host)
	if err != nil {
		return nil, err
	}
	anonymous := rest.AnonymousClientConfig(options.Server)
	anonymous.DisableCompression = true // The operator asks for gzip or not; bodies pass untouched.
	transport, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		options: options, upstream: upstream, transport: transport,
		streams: map[*stream]struct{}{}, held: map[string]*hold{}, expired: map[string]bool{},
	}
	p.server, p.URL, err = options.Certificate.Serve(http.HandlerFunc(p.serve))
	return p, err
}

// Close drops every connection.
func (p *Proxy) Close() error { return p.server.Close() }

// AwaitLocks returns once the leader election writes that are on their way have been answered and recorded.
func (p *Proxy) AwaitLocks() {
	p.locking.Lock()
	defer p.locking.Unlock()
}

var errReplyLost = errors.New("the reply is lost")

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	call, err := p.parse(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if call.IsLock() && call.IsWrite() {
		p.locking.RLock()
		defer p.locking.RUnlock()
	}
	answered := false
	record := func(code int, injected bool) {
		if !answered && call.Resource != "" { // Discovery and health checks are not evidence.
			call.Code, call.Injected, answered = code, injected, true
			p.options.Record(history.Record{Request: &call.Request})
		}
	}

	effect := p.effectOn(call.Request)
	if p.bearsExpiredToken(r) {
		effect = Effect{Refuse: &apierrors.NewUnauthorized("Unauthorized").ErrStatus}
	}
	switch {
	case effect.Drop:
		record(0, true)
		panic(http.ErrAbortHandler)
	case effect.Refuse != nil:
		record(int(effect.Refuse.Code), true)
		writeStatus(w, *effect.Refuse)
		return
	case p.isExpired(call):
		record(http.StatusGone, true)
		writeExpired(w)
		return
	case effect.Before != nil:
		effect.Before(call.Request)
	}

	if call.IsWrite() {
		// A write that was sent may commit though its sender has died, so see it through and record it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), time.Minute)
		defer cancel()
		r = r.WithContext(ctx)
	}
	forward := httputil.ReverseProxy{
		Rewrite:       func(out *httputil.ProxyRequest) { out.SetURL(p.upstream) },
		Transport:     p.transport,
		FlushInterval: call.flushInterval(),
		ErrorLog:      silent,
		ModifyResponse: func(response *http.Response) error {
			if call.sifted && response.StatusCode == http.StatusOK {
				if err := p.sift(call, response); err != nil {
					return err
				}
			}
			if call.Verb == "watch" && response.StatusCode == http.StatusOK {
				response.Body = p.follow(r.Context(), call, response.Body)
			}
			record(response.StatusCode, false)
			if effect.After != nil {
				effect.After(call.Request)
			}
			if effect.LoseReply {
				return errReplyLost
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {
			record(0, false)
			panic(http.ErrAbortHandler)
		},
	}
	forward.ServeHTTP(w, r)
}
