package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func isStatusWrite(request *http.Request) bool {
	return request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/status")
}

func isWatch(request *http.Request) bool { return request.URL.Query().Get("watch") == "true" }

// withBody returns a copy of a request with another body.
func withBody(request *http.Request, body []byte) *http.Request {
	request = request.Clone(request.Context())
	request.Body, request.ContentLength, request.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return request
}

// hang answers a request only once its sender has given up.
func hang(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

var _ = mutant("replaces-unseen-pods", misacting(func(in plan.Input, out *plan.Result) {
	forceOut(in, out, unseenPods(in, out)...)
}), "one-live-pod-per-replica")

var (
	versionCheck   = regexp.MustCompile(`\{"op":"replace","path":"/metadata/resourceVersion","value":"\d+"\},`)
	versionInReply = regexp.MustCompile(`"resourceVersion":"\d+"`)
)

// It neither names the version that it read nor remembers the one that it wrote.
var _ = mutant("overwrites-status-blindly", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	if !isStatusWrite(request) {
		return real.RoundTrip(request)
	}
	patch, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	request = withBody(request, versionCheck.ReplaceAll(patch, nil))
	request.Header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	response, err := real.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(versionInReply.ReplaceAll(reply, []byte(`"resourceVersion":"1"`))))
	return response, err
}), "delayed-job-watch")

var watched sync.Map

var _ = mutant("watches-only-once", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	if isWatch(request) {
		if _, again := watched.LoadOrStore(request.URL.Path, true); again {
			return hang(request)
		}
	} else if _, again := watched.Load(request.URL.Path); again && request.Method == http.MethodGet {
		return hang(request)
	}
	return real.RoundTrip(request)
}), "cut-watch")

var listed sync.Map

var _ = mutant("lists-only-once", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	query := request.URL.Query()
	if query.Get("sendInitialEvents") == "true" || !isWatch(request) && query.Has("resourceVersion") {
		if _, again := listed.LoadOrStore(request.URL.Path, true); again {
			return hang(request)
		}
	}
	return real.RoundTrip(request)
}), "expired-watch", "missed-pod-deletion", "api-server-restart")

var errGivenUp = errors.New("this was tried once")

// givingUp never again sends a write like one that has gone wrong in a certain way.
func givingUp(wrong func(*http.Response, error) bool) app.Hooks {
	var failed sync.Map
	return sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
		key := request.Method + " " + request.URL.Path
		if _, before := failed.Load(key); before {
			return nil, errGivenUp
		}
		response, err := real.RoundTrip(request)
		if request.Method != http.MethodGet && wrong(response, err) {
			failed.Store(key, true)
		}
		return response, err
	})
}

func answered(code int) func(*http.Response, error) bool {
	return func(response *http.Response, err error) bool { return err == nil && response.StatusCode == code }
}

var _ = mutant("gives-up-when-throttled", givingUp(answered(http.StatusTooManyRequests)), "throttled-requests")

var _ = mutant("gives-up-on-a-server-error", givingUp(answered(http.StatusInternalServerError)), "server-errors")

var _ = mutant("gives-up-on-a-conflict", givingUp(answered(http.StatusConflict)), "status-conflicts")

var replyLost atomic.Bool

// Not knowing what became of a pod that it asked for, it starts again from nothing.
var _ = mutant("starts-over-after-a-lost-reply", app.Hooks{
	Transport: sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
		response, err := real.RoundTrip(request)
		if err != nil && request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/pods") {
			replyLost.Store(true)
		}
		return response, err
	}).Transport,
	Planner: misacting(func(in plan.Input, out *plan.Result) {
		if len(in.Pods) > 0 && out.Status == nil && replyLost.Swap(false) {
			forceOut(in, out, in.Pods[0])
		} else {
			forceOut(in, out)
		}
	}).Planner,
}, "lost-replies")

// doomed holds the UIDs of pods.
var doomed sync.Map

// forceOut deletes some pods, and again those of earlier passes, since the controller spares a pod that has changed meanwhile.
func forceOut(in plan.Input, out *plan.Result, pods ...*corev1.Pod) {
	for _, pod := range pods {
		doomed.Store(pod.UID, true)
	}
	for _, pod := range in.Pods {
		if _, found := doomed.Load(pod.UID); found && pod.DeletionTimestamp == nil {
			out.ForceDelete = append(out.ForceDelete, pod)
		}
	}
}
