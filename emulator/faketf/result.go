package faketf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
)

const (
	resultPrefix  = "faketf result: "
	resultVersion = 1
)

// Result is what the leading replica reports when training is complete.
type Result struct {
	Version int     `json:"version"`
	Steps   int     `json:"steps"`
	Value   float64 `json:"value"`
	// ResumedFrom is the step of the checkpoint that the leader restored last.
	ResumedFrom int `json:"resumedFrom"`
}

// ExpectedValue is the exact Result.Value of a job of that many steps,
// whatever its strategy, size, resizes and restarts.
func ExpectedValue(steps int) float64 {
	return model.Train(steps).Value()
}

// ReadResult finds the result in the leader's log or termination message.
func ReadResult(text []byte) (Result, error) {
	at := bytes.LastIndex(text, []byte(resultPrefix))
	if at < 0 {
		return Result{}, errors.New("faketf has reported no result")
	}
	var r Result
	if err := json.NewDecoder(bytes.NewReader(text[at+len(resultPrefix):])).Decode(&r); err != nil {
		return Result{}, fmt.Errorf("reading faketf's result: %w", err)
	}
	if r.Version != resultVersion {
		return Result{}, fmt.Errorf("faketf's result has the unknown version %d", r.Version)
	}
	return r, nil
}

func (r Result) line() string {
	text, _ := json.Marshal(r) // the value is always finite
	return resultPrefix + string(text)
}
