package faketf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	// ScriptEnv names the variable that holds a Script as JSON.
	ScriptEnv = "FAKETF_SCRIPT"
	// ControlPortEnv names the variable that moves the control port.
	// Each container of a pod needs a port of its own.
	ControlPortEnv = "FAKETF_CONTROL_PORT"
	// MemoryLimitEnv names the variable that holds the container's memory limit in bytes. The emulated node sets it,
	// and elsewhere the downward API can. Without it there is no limit.
	MemoryLimitEnv = "FAKETF_MEMORY_LIMIT"
	// DefaultControlPort is where Control finds a process.
	DefaultControlPort = 2299
	// ScriptVersion is the version of the Script format.
	ScriptVersion = 1
	// DefaultSteps is the length of a job whose script sets none.
	DefaultSteps = 20

	defaultStepTime        = Duration(5 * time.Millisecond)
	defaultCheckpointEvery = 5
	maxSteps               = 1_000_000_000
)

// Strategy is the kind of training program that faketf stands in for.
type Strategy string

const (
	// Auto trains on any sensible cluster: elastically if there is a membership
	// file, through parameter servers if there are any (worker 0 leads when no
	// chief does), else by all-reduce. It dies on SIGTERM.
	Auto Strategy = ""
	// Idle trains nothing and stays up until it is told otherwise.
	Idle Strategy = "Idle"
	// Estimator is train_and_evaluate. Like the real one, it exits 1 in a
	// cluster that has no chief or master.
	Estimator Strategy = "Estimator"
	// ParameterServer is ParameterServerStrategy: only the chief ever exits.
	ParameterServer Strategy = "ParameterServer"
	// MultiWorker is MultiWorkerMirroredStrategy. Like the real one, it
	// survives SIGTERM, and all exit 1 when one dies.
	MultiWorker Strategy = "MultiWorker"
	// Elastic is all-reduce over the members that the operator publishes.
	// It adopts resizes even while it waits at a gate.
	Elastic Strategy = "Elastic"
	// Independent ignores TF_CONFIG's cluster: each replica trains and reports a model of its own.
	Independent Strategy = "Independent"
)

// Script says what every replica of a job does. The zero value is valid.
type Script struct {
	// Version is ScriptVersion; 0 means the same.
	Version  int      `json:"version,omitempty"`
	Strategy Strategy `json:"strategy,omitempty"`
	// Steps defaults to DefaultSteps.
	Steps int `json:"steps,omitempty"`
	// StepTime is the pause that stands for computing a gradient; default 5ms.
	StepTime Duration `json:"stepTime,omitempty"`
	// ModelDir is an absolute path, normally on a shared volume, that holds
	// the checkpoint and the count of attempts. Without it every start is from
	// step 0, and attempts are counted in the container's own /tmp.
	ModelDir string `json:"modelDir,omitempty"`
	// CheckpointEvery is the number of steps between checkpoints; default 5.
	CheckpointEvery int `json:"checkpointEvery,omitempty"`
	// NoDeviceFilters makes an Estimator depend on every task, as TensorFlow 1.9
	// did. A chief gated AtEnd until a worker has exited then hangs.
	NoDeviceFilters bool    `json:"noDeviceFilters,omitempty"`
	Faults          []Fault `json:"faults,omitempty"`
}

// String returns the value for ScriptEnv.
func (s Script) String() string {
	s.Version = cmp.Or(s.Version, ScriptVersion)
	text, _ := json.Marshal(s) // no field can fail to encode
	return string(text)
}

// Validate reports what a process would refuse in the script.
func (s Script) Validate() error {
	strategies := []Strategy{Idle, Estimator, ParameterServer, MultiWorker, Elastic, Independent}
	switch {
	case s.Version != 0 && s.Version != ScriptVersion:
		return fmt.Errorf("version %d is unknown; this faketf reads version %d", s.Version, ScriptVersion)
	case s.Strategy != Auto && !slices.Contains(strategies, s.Strategy):
		return fmt.Errorf("strategy %q is not one of %v", s.Strategy, strategies)
	case s.Steps < 0 || s.Steps > maxSteps:
		return fmt.Errorf("steps is %d; it must be from 1 to %d", s.Steps, maxSteps)
	case s.StepTime < 0 || s.CheckpointEvery < 0:
		return errors.New("stepTime and checkpointEvery must not be negative")
	case s.ModelDir != "" && !strings.HasPrefix(s.ModelDir, "/"):
		return fmt.Errorf("modelDir %q is not an absolute path", s.ModelDir)
	}
	for i, f := range s.Faults {
		if err := f.validate(s.withDefaults()); err != nil {
			return fmt.Errorf("faults[%d]: %w", i, err)
		}
	}
	return nil
}

// ParseScript reads and validates a value of ScriptEnv.
func ParseScript(text string) (Script, error) {
	var s Script
	if err := decodeStrictly(strings.NewReader(text), &s); err != nil {
		return Script{}, err
	}
	return s, s.Validate()
}

func (s Script) withDefaults() Script {
	s.Steps = cmp.Or(s.Steps, DefaultSteps)
	s.StepTime = cmp.Or(s.StepTime, defaultStepTime)
	s.CheckpointEvery = cmp.Or(s.CheckpointEvery, defaultCheckpointEvery)
	return s
}

func decodeStrictly(r io.Reader, into any) error {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("reading JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON object")
	}
	return nil
}

// Duration is a time.Duration that is written as "250ms" in JSON.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
