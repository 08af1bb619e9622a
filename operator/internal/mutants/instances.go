package main

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// It takes its own Lease for granted: what it would store comes back as if the server had agreed, and nobody else's shows.
var _ = mutant("every-copy-leads", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	if !strings.Contains(request.URL.Path, "/leases") {
		return real.RoundTrip(request)
	}
	response := &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{}, Body: http.NoBody, Request: request}
	if request.Method == http.MethodGet {
		return response, nil
	}
	lease, err := io.ReadAll(request.Body)
	response.StatusCode, response.Body = http.StatusOK, io.NopCloser(bytes.NewReader(lease))
	response.Header.Set("Content-Type", request.Header.Get("Content-Type"))
	return response, err
}), "leader-election-unsound")

var _ = register("serves-every-namespace", variant{ignores: "namespace", caughtBy: []string{"namespace-scope-lost"}})
