package faketf

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const maxControlBody = 1 << 20

// Control drives one process over plain HTTP, directly or through the API
// server's pod proxy. A process answers before it acts, so a call that ends it
// still succeeds.
type Control struct {
	baseURL string
	client  *http.Client
}

// NewControl returns a Control for the control port at baseURL.
// A nil client means http.DefaultClient.
func NewControl(baseURL string, c *http.Client) Control {
	return Control{baseURL: strings.TrimSuffix(baseURL, "/"), client: cmp.Or(c, http.DefaultClient)}
}

// State returns the process's view of itself.
func (c Control) State(ctx context.Context) (State, error) {
	body, err := c.do(ctx, http.MethodGet, "/state", nil)
	if err != nil {
		return State{}, err
	}
	var s State
	if err := json.Unmarshal(body, &s); err != nil {
		return State{}, fmt.Errorf("reading the state of faketf at %s: %w", c.baseURL, err)
	}
	return s, nil
}

// Open opens a gate for the life of this process, reached or not.
func (c Control) Open(ctx context.Context, gate string) error {
	return c.post(ctx, "/open", openRequest{Gate: gate})
}

// Inject adds a fault to the process's script. It is an error if the fault's
// role, index or attempt is not that of the process.
func (c Control) Inject(ctx context.Context, f Fault) error {
	return c.post(ctx, "/faults", f)
}

type openRequest struct {
	Gate string `json:"gate"`
}

func (c Control) post(ctx context.Context, path string, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	_, err = c.do(ctx, http.MethodPost, path, body)
	return err
}

func (c Control) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// A kept connection could belong to an earlier process at this address.
	request.Close = true
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxControlBody))
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, request.URL, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %s", method, request.URL, response.Status, bytes.TrimSpace(answer))
	}
	return answer, nil
}
