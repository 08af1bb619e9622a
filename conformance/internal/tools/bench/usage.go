package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
)

type requestClass struct {
	verb, resource string
	refused        bool
}

// requests counts what the API server has answered.
type requests map[requestClass]int

// minus drops the classes of which nothing is left.
func (r requests) minus(other requests) requests {
	rest := requests{}
	for class, n := range r {
		if n > other[class] {
			rest[class] = n - other[class]
		}
	}
	return rest
}

func (r requests) count(match func(requestClass) bool) float64 {
	total := 0
	for class, n := range r {
		if match(class) {
			total += n
		}
	}
	return float64(total)
}

func (r requests) total() float64 { return r.count(func(requestClass) bool { return true }) }

// housekeeping is what the control plane asks of itself on a timer; "" is discovery, probes and metrics.
var housekeeping = []string{"", "leases", "endpoints", "endpointslices", "ipaddresses", "servicecidrs"}

const requestMetric = "apiserver_request_total"

// parseRequests reads the API server's own count, which costs the subject nothing, as a proxy would.
// It does not say who sent a request.
func parseRequests(metrics []byte) (requests, error) {
	var lines []byte
	for line := range bytes.Lines(metrics) {
		if bytes.HasPrefix(line, []byte(requestMetric+"{")) {
			lines = append(lines, line...)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(lines))
	if err != nil {
		return nil, err
	} else if families[requestMetric] == nil {
		return nil, errors.New("there is no " + requestMetric)
	}
	counted := requests{}
	for _, metric := range families[requestMetric].GetMetric() {
		label := map[string]string{}
		for _, pair := range metric.GetLabel() {
			label[pair.GetName()] = pair.GetValue()
		}
		if label["verb"] != "WATCH" && !slices.Contains(housekeeping, label["resource"]) {
			class := requestClass{label["verb"], path.Join(label["resource"], label["subresource"]), label["code"] >= "400"}
			counted[class] += int(metric.GetUntyped().GetValue())
		}
	}
	return counted, nil
}

// usage is what the operator has cost since it started.
type usage struct {
	requests   requests
	cpuSeconds float64
	peakMiB    float64
}

func (r *rig) usage(ctx context.Context) (usage, error) {
	metrics, err := r.core.RESTClient().Get().AbsPath("/metrics").
		SetHeader("Accept", "text/plain").SetHeader("Accept-Encoding", "identity").DoRaw(ctx)
	if err != nil {
		return usage{}, err
	}
	counted, err := parseRequests(metrics)
	if err != nil {
		return usage{}, fmt.Errorf("the API server's metrics: %w", err)
	}
	process, err := procfs.NewProc(r.operator.PID())
	if err != nil {
		return usage{}, err
	}
	stat, errStat := process.Stat()
	status, errStatus := process.NewStatus()
	return usage{counted, stat.CPUTime(), float64(status.VmHWM) / (1 << 20)}, errors.Join(errStat, errStatus)
}

const (
	quietWindow = 700 * time.Millisecond
	// quietCPU is what an idle operator may use in that time, in seconds.
	quietCPU    = 0.05
	settleLimit = 5 * time.Minute
)

// settle waits until the operator rests, so that what it has put off, such as events, is counted and slows no later phase.
func (r *rig) settle(ctx context.Context) (usage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, settleLimit, errors.New("the operator did not come to rest in "+settleLimit.String()))
	defer cancel()
	before, err := r.usage(ctx)
	for err == nil {
		if err = pause(ctx, quietWindow); err != nil {
			break
		}
		var now usage
		now, err = r.usage(ctx)
		if err == nil && now.requests.total() == before.requests.total() && now.cpuSeconds-before.cpuSeconds < quietCPU {
			return now, nil
		}
		before = now
	}
	return usage{}, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
