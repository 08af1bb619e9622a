package main

import (
	"net/http"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var _ = mutant("writes-status-on-every-pass", misacting(func(in plan.Input, out *plan.Result) {
	if out.Status == nil {
		out.Status = &in.Job.Status
	}
}), "idle-status-writes", "gang-waiting-touch-writes")

var _ = mutant("reads-and-rereads-before-each-write", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	for i := 0; i < 12 && isStatusWrite(request); i++ {
		read := withBody(request, nil)
		read.Method, read.Body = http.MethodGet, nil
		response, err := real.RoundTrip(read)
		if err != nil {
			return nil, err
		}
		_ = response.Body.Close()
	}
	return real.RoundTrip(request)
}), "burst-of-jobs-starves")

var (
	startingMu sync.Mutex
	// starting is the job whose turn it is to get pods.
	starting string
)

var _ = mutant("starts-one-job-at-a-time", misacting(func(in plan.Input, out *plan.Result) {
	startingMu.Lock()
	defer startingMu.Unlock()
	switch {
	case len(out.Create) == 0 && starting == in.Job.Name:
		starting = ""
	case len(out.Create) == 0:
	case starting == "" || starting == in.Job.Name:
		starting = in.Job.Name
	default:
		out.Create, out.WakeAt = nil, in.Now.Add(100*time.Millisecond)
	}
}), "large-job-slow-start")
