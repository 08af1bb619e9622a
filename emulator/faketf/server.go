package faketf

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// controlHandler is the other end of Control.
func (p *process) controlHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(p.state()) // fails only if the caller has gone
	})
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if !p.state().Ready {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		}
	})
	mux.Handle("POST /open", command(p, checkOpen, func(r openRequest) { p.open(r.Gate) }))
	mux.Handle("POST /faults", command(p, p.checkInjected, p.inject))
	return mux
}

// command handles a request that changes the process. The lock is taken before
// the answer leaves, so that whatever the caller does next sees the change, and
// the change follows the answer, because it may end the process.
func command[T any](p *process, check func(T) error, apply func(T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var message T
		err := decodeStrictly(http.MaxBytesReader(w, r.Body, maxControlBody), &message)
		if err == nil {
			err = check(message)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		w.Header().Set("Content-Length", "0")
		_ = http.NewResponseController(w).Flush() // the order stands even if the caller has gone
		apply(message)
	}
}

func checkOpen(r openRequest) error {
	if r.Gate == "" {
		return errors.New("the gate has no name")
	}
	return nil
}

func (p *process) checkInjected(f Fault) error {
	if !f.matches(p.id) {
		return fmt.Errorf("the fault is not for this process, which is %s", p.id)
	}
	return f.validate(p.script)
}
