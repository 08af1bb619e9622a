package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
)

func TestKubeflowsFlagsAreTaken(t *testing.T) {
	s, err := parseFlags(strings.Fields("--enable-scheme=TFJob --enable-scheme pytorchjob --webhook-server-port=9443 --controller-threads=2 --kube-api-qps=50 --zap-log-level=debug"), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(s.ignored, " "); got != "--enable-scheme=pytorchjob --webhook-server-port" || s.threads != 2 || s.qps != 50 {
		t.Errorf("got %+v", s)
	}
}

func TestDefaultAnnotationsNeedNoPrefix(t *testing.T) {
	s, err := parseFlags(strings.Fields("--default-annotation=idle-grace=1h --default-annotation tfjoblab.io/ignore-sidecars=a,b"), io.Discard)
	if got := s.plan.ClusterAnnotations; err != nil || got["tfjoblab.io/idle-grace"] != "1h" || got["tfjoblab.io/ignore-sidecars"] != "a,b" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadUsageNamesItsCause(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	for args, want := range map[string]string{
		"--controller-threads=0":               "at least 1",
		"--default-clean-pod-policy=some":      "Running, All or None",
		"--default-annotation=idle-grac=1m":    "tfjoblab.io/idle-grace,",
		"--default-annotation=idle-grace=soon": "must be a duration",
		"--preview":                            "needs --kubeconfig",
		"serve":                                `unexpected argument "serve"`,
	} {
		var output strings.Builder
		if _, err := parseFlags([]string{args}, &output); err == nil || !strings.Contains(output.String(), want) {
			t.Errorf("%s: got %v and %q, want %q", args, err, output.String(), want)
		}
	}
}

func TestEmptyKubeconfigHasNoFallback(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if config, _, err := connect(&settings{kubeconfig: path}); err == nil {
		t.Errorf("got a connection to %s", config.Host)
	}
}

func TestMissingCRDIsNamed(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	s := &settings{}
	scheme, mapper := controller.Kinds(s.plan)
	reader, err := client.New(&rest.Config{Host: server.URL}, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	if err := checkAPIs(t.Context(), reader, s); err == nil || !strings.Contains(err.Error(), "no TFJob in kubeflow.org/v1") {
		t.Errorf("got %v", err)
	}
}

func TestOne429HoldsBackOtherRequests(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	pacedClient, err := rest.HTTPClientFor(paced(&rest.Config{Host: server.URL}, &settings{}))
	if err != nil {
		t.Fatal(err)
	}
	get := func(ctx context.Context) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		response, err := pacedClient.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	if err := get(t.Context()); err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := get(ctx); !errors.Is(err, context.DeadlineExceeded) || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
