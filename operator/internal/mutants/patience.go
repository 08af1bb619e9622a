package main

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// These are about what an operator must wait for, remember, or find out by listing again.

var _ = mutant("sets-no-timer-past-a-minute", misacting(func(in plan.Input, out *plan.Result) {
	if out.WakeAt.Sub(in.Now) > time.Minute {
		out.WakeAt = time.Time{}
	}
}), "table-of-waits")

// givingUpAfter sends no write again that has failed so often. Creations are told apart by nothing but their resource.
func givingUpAfter(times int64, method string) app.Hooks {
	var failures sync.Map
	return sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
		stored, _ := failures.LoadOrStore(request.Method+request.URL.Path, new(atomic.Int64))
		failed := stored.(*atomic.Int64)
		if request.Method == method && failed.Load() >= times {
			return nil, errors.New("this was tried often enough")
		}
		response, err := real.RoundTrip(request)
		if err == nil && response.StatusCode >= http.StatusBadRequest {
			failed.Add(1)
		}
		return response, err
	})
}

var _ = mutant("gives-up-creating", givingUpAfter(60, http.MethodPost), "refused-create-given-up")

var _ = mutant("gives-up-deleting", givingUpAfter(15, http.MethodDelete), "table-of-waits")

var _ = mutant("forgets-results-at-restart", forgetting(func(in plan.Input) bool {
	return restarted() && inherited(in)
}), "table-of-memories")

// relistedServices is set once Services have been listed a second time.
var listedServices, relistedServices atomic.Bool

var _ = mutant("misses-services-lost-in-a-relist", app.Hooks{
	Transport: sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
		lists := request.Method == http.MethodGet && (!isWatch(request) || request.URL.Query().Has("sendInitialEvents"))
		if lists && strings.HasSuffix(request.URL.Path, "/services") {
			relistedServices.Store(listedServices.Swap(true))
		}
		return real.RoundTrip(request)
	}).Transport,
	Planner: misacting(func(in plan.Input, out *plan.Result) {
		if relistedServices.Load() && in.Job.Status.Is(v1.Running) && len(in.Services) == 0 {
			out.Create = nil
		}
	}).Planner,
}, "table-of-triggers")

var _ = mutant("deletes-jobs-by-name", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	if request.Method == http.MethodDelete && strings.Contains(request.URL.Path, "/tfjobs/") {
		request = withBody(request, nil)
	}
	return real.RoundTrip(request)
}), "stale-ttl-deletes-successor")

var _ = mutant("counts-nothing-while-it-backs-off", misacting(func(in plan.Input, out *plan.Result) {
	waits := len(in.Pods) == 2 && len(out.Create) == 0 && out.WakeAt.Sub(in.Now) > 5*time.Second
	if out.Status != nil && waits && in.Job.Status.Is(v1.Restarting) {
		clear(out.Status.ReplicaStatuses)
	}
}), "counts-wiped-during-back-off")

var _ = mutant("sets-no-timer-after-an-edit", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Generation > 1 {
		out.WakeAt = time.Time{}
	}
}), "table-of-limits")
