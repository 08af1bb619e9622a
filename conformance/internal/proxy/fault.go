package proxy

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Effect is what a fault does to a request.
type Effect struct {
	// Refuse answers with this status; the server never sees the request.
	Refuse *metav1.Status
	// Drop breaks the connection; the server never sees the request.
	Drop bool
	// Before runs ahead of forwarding. Changing the object here causes a real conflict.
	Before func(history.Request)
	// After runs once the server has answered, and before the operator hears of it.
	After func(history.Request)
	// LoseReply lets the server act, then breaks the connection.
	LoseReply bool
}

// Fault applies an Effect to the requests that it matches.
type Fault struct {
	// Name is what the history calls it.
	Name  string
	Match func(history.Request) bool
	// Times bounds how often it fires. Zero is until Lift.
	Times  int
	Effect Effect

	fired  atomic.Int64
	lifted atomic.Bool
}

// Fired counts the requests that the fault has hit.
func (f *Fault) Fired() int { return int(f.fired.Load()) }

// Fire reports whether the fault hits a request, and if so counts and records that. Calls must not overlap.
func (f *Fault) Fire(r history.Request, record func(history.Record)) bool {
	if f.lifted.Load() || f.Times > 0 && f.Fired() >= f.Times || !f.Match(r) {
		return false
	}
	f.fired.Add(1)
	record(history.Record{Fault: f.Name + ": " + r.String()})
	return true
}

// Lift ends the fault.
func (f *Fault) Lift() { f.lifted.Store(true) }

// Inject arms a fault. Of several that match a request, the oldest fires.
func (p *Proxy) Inject(f *Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, f)
}

func (p *Proxy) effectOn(r history.Request) Effect {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.faults {
		if f.Fire(r, p.options.Record) {
			return f.Effect
		}
	}
	return Effect{}
}

var statusType = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}

func writeStatus(w http.ResponseWriter, status metav1.Status) {
	status.TypeMeta = statusType
	if d := status.Details; d != nil && d.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(d.RetryAfterSeconds)))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // A client that left needs no answer.
}
