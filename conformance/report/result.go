package report

import (
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Outcome is what became of one requirement.
type Outcome string

const (
	// Passed kept the rule.
	Passed Outcome = "passed"
	// Failed broke it, or never reached it for a reason that no other requirement covers.
	Failed Outcome = "failed"
	// Blocked never reached its rule, because of the fault that another requirement is about. It is no pass.
	Blocked Outcome = "blocked"
	// Unsupported is about a feature that the target does not claim, or a field that its CRD does not store.
	Unsupported Outcome = "unsupported"
	// Skipped was not run, for the reason in the message.
	Skipped Outcome = "skipped"
	// Error is a fault of the harness or the machine. It says nothing about the target.
	Error Outcome = "error"
)

var outcomes = []Outcome{Failed, Blocked, Error, Skipped, Passed, Unsupported}

// Result is the outcome of one requirement.
type Result struct {
	ID      string              `json:"id"`
	Level   requirement.Level   `json:"level"`
	Profile requirement.Profile `json:"profile"`
	Outcome Outcome             `json:"outcome"`
	Message string              `json:"message"`
	// External marks a result that is not from tfjoblab's catalogue. It bears on the exit code, and on no verdict.
	External bool `json:"external,omitempty"`
	// BlockedBy is the ID of the requirement that caused a Blocked outcome.
	BlockedBy string `json:"blockedBy,omitempty"`
	// Dropped lists the fields that the spec set and the API server did not store, which made it Unsupported.
	Dropped []string `json:"dropped,omitempty"`
	// The catalogue's words are kept with the result, so that a report reads the same after the catalogue has changed.
	Rule       string             `json:"rule"`
	Harm       string             `json:"harm,omitempty"`
	Impact     requirement.Impact `json:"impact,omitempty"`
	Inherent   bool               `json:"inherent,omitempty"`
	Workaround string             `json:"workaround,omitempty"`
	Sources    []string           `json:"sources"`
	// Failure is set if the outcome is Failed or Blocked.
	Failure *Failure `json:"failure,omitempty"`
	// PassesIn is the first release in the track record from which on the requirement passes. It is set for a failure.
	PassesIn string `json:"passesIn,omitempty"`
	// Command repeats this result. It is set only where the run's own command, with --focus, would not.
	Command []string `json:"command,omitempty"`
	Seconds float64  `json:"seconds,omitempty"`
	// WaitSeconds is set by a spec of patience: it is the length of the timers, refusals and idle times that it tests.
	WaitSeconds float64 `json:"waitSeconds,omitempty"`
	// Histories are the spec's, relative to the report.
	Histories []string `json:"histories,omitempty"`
}

// Failure is the first violation of a rule.
type Failure struct {
	Time   time.Time `json:"time"`
	Object string    `json:"object,omitempty"`
	// Expected reads on from "expected" and the object.
	Expected string `json:"expected"`
	Seen     string `json:"seen"`
	// Precondition says that the operator never reached the state in which the rule is put to the test.
	Precondition bool `json:"precondition,omitempty"`
	// Injected names the faults that the suite had injected by then.
	Injected string `json:"injected,omitempty"`
	// History is the one that shows the violation. For an invariant it may be another spec's.
	History string `json:"history,omitempty"`
	// Job is the TFJob that was submitted, as YAML.
	Job string `json:"job,omitempty"`
}

// FailureOf words a breach in the history at path for a report.
func FailureOf(b history.Breach, path string) *Failure {
	return &Failure{Time: b.At, Object: b.Object, Expected: b.Expected, Seen: b.Seen, History: path}
}

// IsCrash holds for a crash of the operator, which fails a spec whatever its rule.
func (f Failure) IsCrash() bool {
	return f.Object == "the operator" && strings.HasPrefix(f.Expected, "to keep running")
}

// String says what was expected and what was seen, and after which faults, on a line each.
func (f Failure) String() string {
	text := "expected " + strings.TrimSpace(f.Object+" "+f.Expected) + "\nseen at " + f.Time.UTC().Format("15:04:05.000") + ": " + f.Seen
	if f.Injected != "" {
		text += "\nfaults injected before that: " + f.Injected
	}
	if f.Precondition {
		return "before the rule could be tested, " + text
	}
	return text
}
