package faketf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Action is what a Fault does.
type Action string

const (
	// Exit ends the process with Code.
	Exit Action = "Exit"
	// OOMKill ends the process as the kernel's out-of-memory killer would.
	OOMKill Action = "OOMKill"
	// Hang stops all progress for good, and does what Quiet does. Control and SIGTERM still work.
	Hang Action = "Hang"
	// SlowStart pauses for Delay.
	SlowStart Action = "SlowStart"
	// IgnoreSIGTERM leaves SIGKILL as the only way to stop the process.
	IgnoreSIGTERM Action = "IgnoreSIGTERM"
	// GateSIGTERM makes termination slow: after SIGTERM the process works on
	// until Gate is opened, and then exits 143.
	GateSIGTERM Action = "GateSIGTERM"
	// SaveOnSIGTERM answers SIGTERM as a program written for spot nodes does: the
	// leader saves a checkpoint, and the process exits with Code, its training
	// unfinished. With a Gate, it works on until that is opened.
	SaveOnSIGTERM Action = "SaveOnSIGTERM"
	// SaveTogetherOnSIGTERM answers SIGTERM as TensorFlow's PreemptionCheckpointHandler does: a
	// MultiWorker group ends its step, or leaves its gate, the leader saves a checkpoint, and all
	// exit with Code, by default 42. A process in no such group saves and exits alone.
	SaveTogetherOnSIGTERM Action = "SaveTogetherOnSIGTERM"
	// Gate waits until the gate of that name is opened in this process.
	Gate Action = "Gate"
	// Busy makes the process use about 40 millicores from now on, and log nothing but its end.
	// Like Chatty, which it replaces, it holds nothing up.
	Busy Action = "Busy"
	// Chatty makes the process log a line every 200 ms from now on. It replaces Busy.
	Chatty Action = "Chatty"
	// Quiet ends Busy and Chatty.
	Quiet Action = "Quiet"
)

// Special values of Fault.Step.
const (
	// AtEnd is after the last step and before the last checkpoint.
	AtEnd = -1
	// OnLeave is when an elastic worker has been dropped and is about to exit 0.
	OnLeave = -2
)

// Fault is one scripted event. It happens at most once in a process. Faults
// are played in the order of their steps, then in the order given.
type Fault struct {
	// Role is a replica type in any letter case; empty matches all.
	Role string `json:"role,omitempty"`
	// Index picks one replica; nil matches all.
	Index *int `json:"index,omitempty"`
	// Attempt picks one start of that replica, the first being 0; nil matches all.
	Attempt *int `json:"attempt,omitempty"`
	// Step plays the fault once the process sees that many steps complete. Nil
	// is at the start, before the process is ready, or at once if injected.
	// An elastic worker skips the steps before the one at which it came in.
	Step   *int   `json:"step,omitempty"`
	Action Action `json:"action"`
	// Code is the exit code for Exit, SaveOnSIGTERM and SaveTogetherOnSIGTERM.
	Code int `json:"code,omitempty"`
	// Gate is the name for Gate, GateSIGTERM and SaveOnSIGTERM.
	Gate string `json:"gate,omitempty"`
	// Delay is the pause for SlowStart.
	Delay Duration `json:"delay,omitempty"`
	// Memory is the number of bytes that the process needs. OOMKill then happens only under a lower limit; see MemoryLimitEnv.
	Memory int64 `json:"memory,omitempty"`
}

// validate expects a script with its defaults.
func (f Fault) validate(s Script) error {
	actions := []Action{
		Exit, OOMKill, Hang, SlowStart, IgnoreSIGTERM, GateSIGTERM, SaveOnSIGTERM, SaveTogetherOnSIGTERM, Gate, Busy, Chatty, Quiet,
	}
	switch {
	case !slices.Contains(actions, f.Action):
		return fmt.Errorf("action %q is not one of %v", f.Action, actions)
	case f.Code < 0 || f.Code > 255:
		return fmt.Errorf("code is %d; it must be from 0 to 255", f.Code)
	case f.Code != 0 && f.Action != Exit && !f.saves():
		return errors.New("only Exit, SaveOnSIGTERM and SaveTogetherOnSIGTERM take a code")
	case f.Action != SaveOnSIGTERM && (f.Gate != "") != (f.Action == Gate || f.Action == GateSIGTERM):
		return errors.New("a gate name goes with the actions Gate and GateSIGTERM, may go with SaveOnSIGTERM, and goes with no other")
	case f.Delay < 0 || (f.Delay > 0) != (f.Action == SlowStart):
		return errors.New("a positive delay goes with the action SlowStart, and with no other")
	case f.Memory < 0 || f.Memory > 0 && f.Action != OOMKill:
		return errors.New("a positive memory may go with the action OOMKill, and goes with no other")
	case f.Index != nil && *f.Index < 0, f.Attempt != nil && *f.Attempt < 0:
		return errors.New("index and attempt must not be negative")
	case f.Step == nil:
		return nil
	case s.Strategy == Idle:
		return errors.New("an Idle process has no steps; leave step out")
	case *f.Step < OnLeave || *f.Step > s.Steps:
		return fmt.Errorf("step %d is never reached in a job of %d steps", *f.Step, s.Steps)
	}
	return nil
}

func (f Fault) matches(id identity) bool {
	return (f.Role == "" || strings.EqualFold(f.Role, id.role)) &&
		(f.Index == nil || *f.Index == id.index) &&
		(f.Attempt == nil || *f.Attempt == id.attempt)
}

func (f Fault) concernsSIGTERM() bool {
	return f.Action == IgnoreSIGTERM || f.Action == GateSIGTERM || f.saves()
}

func (f Fault) saves() bool { return f.Action == SaveOnSIGTERM || f.Action == SaveTogetherOnSIGTERM }
