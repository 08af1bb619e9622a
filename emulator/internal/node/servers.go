package node

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podlog"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podnet"
)

// serve answers on a free loopback port until the node stops.
func (n *Node) serve(handler http.Handler, secure *tls.Config) (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", podenv.HostIP+":0")
	if err != nil {
		return nil, err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	n.cleanups = append(n.cleanups, server.Close)
	go func() { n.report(server.Serve(listener)) }()
	return listener.Addr().(*net.TCPAddr), nil
}

// serveNames is the cluster's DNS. The path is the namespace of the pod that asks.
func (n *Node) serveNames() error {
	directory := podnet.Directory{Service: n.services.Get, Pods: n.pods.List}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{namespace}", func(w http.ResponseWriter, r *http.Request) {
		if err := n.services.Wait(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else if addresses := directory.Resolve(r.PathValue("namespace"), r.FormValue("name")); len(addresses) == 0 {
			http.NotFound(w, r)
		} else {
			fmt.Fprintln(w, strings.Join(addresses, "\n"))
		}
	})
	address, err := n.serve(mux, nil)
	n.resolver = "http://" + address.String() + "/"
	return err
}

// serveLogs is the one part of the kubelet's API that we have.
func (n *Node) serveLogs() (port int, err error) {
	pair, err := certificate()
	if err != nil {
		return 0, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.containerLogs)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the emulated node serves only logs", http.StatusNotImplemented)
	})
	address, err := n.serve(mux, &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return 0, err
	}
	return address.Port, nil
}

// certificate is one that nobody verifies. It is ECDSA, because client-go's RSA ones take a noticeable part of a second each.
func certificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "kubelet"}, NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func (n *Node) containerLogs(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	query, limit, err := parseLogQuery(params)
	var output *podlog.Log
	if err == nil {
		output, err = n.log(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"), params.Get("previous") == "true")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_ = output.Copy(r.Context(), &logStream{w: w, left: limit}, query) // the reader has left, or has had enough
}

func parseLogQuery(params url.Values) (query podlog.Query, limit int, err error) {
	number := func(name string) (int, bool) {
		if !params.Has(name) {
			return 0, false
		}
		value, parseErr := strconv.Atoi(params.Get(name))
		err = errors.Join(err, parseErr)
		return value, true
	}
	query.Follow, query.Timestamps = params.Get("follow") == "true", params.Get("timestamps") == "true"
	if params.Has("sinceTime") {
		query.Since, err = time.Parse(time.RFC3339, params.Get("sinceTime"))
	}
	if seconds, ok := number("sinceSeconds"); ok {
		query.Since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	if tail, ok := number("tailLines"); ok {
		query.Tail = &tail
	}
	limit, ok := number("limitBytes")
	if !ok || limit < 0 {
		limit = math.MaxInt32
	}
	return query, limit, err
}

// logStream sends each write at once, up to a number of bytes.
type logStream struct {
	w    http.ResponseWriter
	left int
}

func (s *logStream) Write(p []byte) (int, error) {
	n, err := s.w.Write(p[:min(len(p), s.left)])
	if s.left -= n; err == nil && s.left == 0 {
		err = io.EOF
	}
	return n, errors.Join(err, http.NewResponseController(s.w).Flush())
}
