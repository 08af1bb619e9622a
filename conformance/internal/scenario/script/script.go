// Package script is the format of scenario files: a job, and the steps that happen to it.
package script

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Version is the format of a scenario file.
const Version = 1

// Scenario is one file.
type Scenario struct {
	ID          string `json:"id"`
	Description string `json:"description,omitempty"`
	// Gang is the gang scheduler that the operator is started for: "volcano", "coscheduling" or none.
	Gang string `json:"gang,omitempty"`
	// Neighbours runs other jobs beside this one, whose names are easy to take for its own.
	Neighbours bool `json:"neighbours,omitempty"`
	// Twin runs a copy of the job under another name, to which nothing happens.
	Twin bool `json:"twin,omitempty"`
	// Mesh has a webhook add a service mesh's containers to the job's pods.
	Mesh bool `json:"mesh,omitempty"`
	// Job is the TFJob, as plain data.
	Job   map[string]any `json:"job"`
	Steps []Step         `json:"steps"`
	// File is where it was read from, if it was.
	File string `json:"-"`
}

// Manifest returns the job in a form that is easy to read. A file's reader has made sure that it fits.
func (s Scenario) Manifest() *tfjob.Manifest {
	manifest, _ := tfjob.Read(s.Job)
	return manifest
}

// Step is one thing that happens. Exactly one field is set.
type Step struct {
	// Exit is the program's own end. The five that follow are the cluster's ways to stop a pod.
	Exit      *End `json:"exit,omitempty"`
	Drain     *End `json:"drain,omitempty"`
	DeletePod *End `json:"deletePod,omitempty"`
	Preempt   *End `json:"preempt,omitempty"`
	ShutDown  *End `json:"shutDown,omitempty"`
	Evict     *End `json:"evict,omitempty"`

	LoseNode       *Target `json:"loseNode,omitempty"`
	DeleteService  *Target `json:"deleteService,omitempty"`
	DeletePodGroup *Empty  `json:"deletePodGroup,omitempty"`
	// Meddle is another party's harmless change to a replica, or with none named to the job.
	Meddle *Meddling `json:"meddle,omitempty"`
	// FillCluster keeps the job's new pods Pending, until MakeRoom.
	FillCluster *Empty `json:"fillCluster,omitempty"`
	MakeRoom    *Empty `json:"makeRoom,omitempty"`

	Suspend *Empty `json:"suspend,omitempty"`
	Resume  *Empty `json:"resume,omitempty"`
	Scale   *Scale `json:"scale,omitempty"`
	Edit    *Edit  `json:"edit,omitempty"`
	// SetTimeLeft edits the deadline, or the TTL of a job that has finished, so that it is that far ahead.
	SetTimeLeft *Duration `json:"setTimeLeft,omitempty"`
	DeleteJob   *Empty    `json:"deleteJob,omitempty"`
	RecreateJob *Empty    `json:"recreateJob,omitempty"`

	StopOperator  *Empty    `json:"stopOperator,omitempty"`
	StartOperator *Start    `json:"startOperator,omitempty"`
	CrashOperator *Crash    `json:"crashOperator,omitempty"`
	APIFault      *APIFault `json:"apiFault,omitempty"`
	HoldWatch     *Hold     `json:"holdWatch,omitempty"`
	ReleaseWatch  *Empty    `json:"releaseWatch,omitempty"`

	// Wait takes real time. Elapse takes none: it moves the times in the job's status back.
	Wait   *Duration `json:"wait,omitempty"`
	Elapse *Duration `json:"elapse,omitempty"`
	// AwaitGang waits for the scheduler, and Expect for the operator.
	AwaitGang *Phase  `json:"awaitGang,omitempty"`
	Expect    *Expect `json:"expect,omitempty"`
}

// Empty is the argument of a step that needs none.
type Empty struct{}

// Target names a replica, as in "worker-1".
type Target struct {
	Replica string `json:"replica"`
}

// Meddling names a replica, or is empty for the job.
type Meddling struct {
	Replica string `json:"replica,omitempty"`
}

// Phase is that of a Volcano PodGroup.
type Phase struct {
	Phase string `json:"phase"`
}

// Hold keeps the events about a resource from the operator. If they are Lost, it must list again once its watch is released.
type Hold struct {
	Resource string `json:"resource"`
	Lost     bool   `json:"lost,omitempty"`
}

// End is the end of a replica's program. One that is stopped exits 143 unless Code says otherwise.
type End struct {
	Replica string `json:"replica"`
	Code    *int   `json:"code,omitempty"`
}

// Scale sets the size of a role.
type Scale struct {
	Role     string `json:"role"`
	Replicas int    `json:"replicas"`
}

// Edit is a JSON merge patch of the job.
type Edit map[string]any

// Start starts the operator. With TimeLeft, time first elapses until that much is left of the job's deadline or TTL.
type Start struct {
	TimeLeft *Duration `json:"timeLeft,omitempty"`
}

// Crash kills the operator once the server has answered that many more of its writes for the job, and starts it again.
type Crash struct {
	AfterWrites int `json:"afterWrites"`
}

// APIFault spoils the operator's next writes to one resource of the job.
type APIFault struct {
	Resource string `json:"resource"`
	Kind     string `json:"kind"`
	// Times is 1 if it is left out. For takes its place: the fault then lasts that long from its first hit.
	Times int       `json:"times,omitempty"`
	For   *Duration `json:"for,omitempty"`
}

// The kinds of APIFault.
const (
	ServerError = "serverError"
	Throttle    = "throttle"
	LostReply   = "lostReply"
)

// Expect is what must come to hold, beside all that the model asks.
type Expect struct {
	// State is a condition that is True, or Gone.
	State string `json:"state,omitempty"`
	// Job is a subset of the job.
	Job map[string]any `json:"job,omitempty"`
	// Pods and Running list exactly the replicas that have a pod, and those whose pod runs.
	Pods    *[]string `json:"pods,omitempty"`
	Running *[]string `json:"running,omitempty"`
}

// Gone is the state of a job that has been deleted.
const Gone = "Gone"

// The values that a file may give.
var (
	Gangs      = []string{"volcano", "coscheduling"}
	States     = []string{"Created", "Running", "Restarting", "Suspended", "Succeeded", "Failed", Gone}
	Resources  = []string{"pods", "services", "tfjobs", "podgroups"}
	Phases     = []string{"Inqueue", "Running", "Unknown"}
	FaultKinds = []string{ServerError, Throttle, LostReply}
)

// Duration is written as in "90s" or "1h30m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%.40q is no length of time; write one such as 2s or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

// Verb returns the key of the step, as in "drain".
func (s Step) Verb() string {
	for field, value := range reflect.ValueOf(s).Fields() {
		if !value.IsNil() {
			return keyOf(field)
		}
	}
	return ""
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

// End returns the argument of a step that ends a program, or nil.
func (s Step) End() *End {
	return cmp.Or(s.Exit, s.Drain, s.DeletePod, s.Preempt, s.ShutDown, s.Evict)
}

// Replica returns the replica that the step is about, or "".
func (s Step) Replica() string {
	switch end := s.End(); {
	case end != nil:
		return end.Replica
	case s.LoseNode != nil:
		return s.LoseNode.Replica
	case s.DeleteService != nil:
		return s.DeleteService.Replica
	case s.Meddle != nil:
		return s.Meddle.Replica
	}
	return ""
}

// Closer returns the step that ends the outage which this one begins, or nil.
func (s Step) Closer() *Step {
	switch {
	case s.StopOperator != nil:
		return &Step{StartOperator: &Start{}}
	case s.HoldWatch != nil:
		return &Step{ReleaseWatch: &Empty{}}
	}
	return nil
}

// Closes reports whether the step ends an outage.
func (s Step) Closes() bool { return s.StartOperator != nil || s.ReleaseWatch != nil }

// String words the step for a history, so it leaves out all that a job's own fields may hold.
func (s Step) String() string {
	words := []string{s.Verb()}
	if replica := s.Replica(); replica != "" {
		words = append(words, replica)
	}
	switch end := s.End(); {
	case end != nil && end.Code != nil:
		words = append(words, fmt.Sprint("with ", *end.Code))
	case s.Scale != nil:
		words = append(words, fmt.Sprint(s.Scale.Role, " to ", s.Scale.Replicas))
	case s.CrashOperator != nil:
		words = append(words, fmt.Sprint("after write ", s.CrashOperator.AfterWrites))
	case s.APIFault != nil:
		words = append(words, s.APIFault.Kind, "on", s.APIFault.Resource)
		if s.APIFault.For != nil {
			words = append(words, "for", time.Duration(*s.APIFault.For).String())
		}
	case s.HoldWatch != nil && s.HoldWatch.Lost:
		words = append(words, "on", s.HoldWatch.Resource, "whose events are lost")
	case s.HoldWatch != nil:
		words = append(words, "on", s.HoldWatch.Resource)
	case s.AwaitGang != nil:
		words = append(words, s.AwaitGang.Phase)
	case s.Wait != nil:
		words = append(words, time.Duration(*s.Wait).String())
	case s.SetTimeLeft != nil:
		words = append(words, time.Duration(*s.SetTimeLeft).String())
	case s.Elapse != nil:
		words = append(words, time.Duration(*s.Elapse).String())
	case s.StartOperator != nil && s.StartOperator.TimeLeft != nil:
		words = append(words, fmt.Sprint("with ", time.Duration(*s.StartOperator.TimeLeft), " left"))
	case s.Expect != nil && s.Expect.State != "":
		words = append(words, s.Expect.State)
	}
	return strings.Join(words, " ")
}

// Marshal writes the file, with the steps ahead of the job, which is longer.
func (s Scenario) Marshal() ([]byte, error) {
	parts := []map[string]any{{"version": Version}, {"id": s.ID}}
	if s.Description != "" {
		parts = append(parts, map[string]any{"description": s.Description})
	}
	if s.Gang != "" {
		parts = append(parts, map[string]any{"gang": s.Gang})
	}
	for i, on := range []bool{s.Neighbours, s.Twin, s.Mesh} {
		if on {
			parts = append(parts, map[string]any{[]string{"neighbours", "twin", "mesh"}[i]: true})
		}
	}
	var file bytes.Buffer
	for _, part := range append(parts, map[string]any{"steps": append([]Step{}, s.Steps...)}, map[string]any{"job": s.Job}) {
		text, err := yaml.Marshal(part)
		if err != nil {
			return nil, err
		}
		file.Write(text)
	}
	return file.Bytes(), nil
}
