package node

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A container that is not ready is probed this often, whatever its period: at first eagerly, and
// then so seldom that answering does not make a waiting process look busy.
const (
	eagerProbePeriod   = 50 * time.Millisecond
	patientProbePeriod = 250 * time.Millisecond
)

// probeTransport uses no proxy. As a transport, it follows no redirect away from the pod either.
var probeTransport = &http.Transport{DisableKeepAlives: true}

// watchReadiness keeps r.ready current until the run ends.
func (w *worker) watchReadiness(ctx context.Context, r *run, spec *corev1.Container, controlPort string) {
	probe := spec.ReadinessProbe
	check, port := checkFor(probe, spec, w.ip)
	// A real manifest probes a server of its image's, for which faketf only stands in.
	if check == nil || (w.node.opts.OnStandIn != nil && port != controlPort) {
		r.ready.Store(true)
		return
	}
	go func() {
		delay, streak := seconds(int64(probe.InitialDelaySeconds)), int32(0)
		for {
			select {
			case <-r.done:
				return
			case <-time.After(delay):
			}
			// The timeout is generous, so that a starved machine does not look like a sick pod.
			attempt, cancel := context.WithTimeout(ctx, max(10*time.Second, seconds(int64(probe.TimeoutSeconds))))
			ok := check(attempt)
			cancel()
			threshold := probe.FailureThreshold
			if ok {
				threshold = probe.SuccessThreshold
			}
			streak++
			if ok == r.ready.Load() {
				streak = 0
			} else if streak >= threshold {
				streak = 0
				r.ready.Store(ok)
				w.wake()
			}
			delay = min(max(eagerProbePeriod, time.Since(r.began)/8), patientProbePeriod)
			if r.ready.Load() {
				delay = seconds(int64(probe.PeriodSeconds))
			}
		}
	}()
}

// checkFor returns nil for a probe that we do not run. A check goes to the pod's own address, whatever host it names.
func checkFor(probe *corev1.Probe, spec *corev1.Container, ip string) (check func(context.Context) bool, port string) {
	switch {
	case probe == nil:
	case probe.HTTPGet != nil:
		port = portNumber(probe.HTTPGet.Port, spec)
		target, err := url.Parse(probe.HTTPGet.Path)
		if err != nil {
			target = &url.URL{Path: probe.HTTPGet.Path}
		}
		target = &url.URL{Scheme: "http", Host: net.JoinHostPort(ip, port), Path: target.Path, RawQuery: target.RawQuery}
		check = func(ctx context.Context) bool { return answers(ctx, target.String()) }
	case probe.TCPSocket != nil:
		port = portNumber(probe.TCPSocket.Port, spec)
		check = func(ctx context.Context) bool {
			conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", net.JoinHostPort(ip, port))
			return err == nil && conn.Close() == nil
		}
	}
	return check, port
}

func answers(ctx context.Context, target string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return false
	}
	resp, err := probeTransport.RoundTrip(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode >= http.StatusOK && resp.StatusCode < http.StatusBadRequest
}

// portNumber gives "0", where nothing answers, for a name that the container lacks.
func portNumber(port intstr.IntOrString, spec *corev1.Container) string {
	for _, declared := range spec.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			return strconv.Itoa(int(declared.ContainerPort))
		}
	}
	return strconv.Itoa(port.IntValue())
}
