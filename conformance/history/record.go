// Package history is the evidence of one scenario: what objects, processes and the operator did, in the order seen.
// It holds summaries only, so that no token, Secret or environment value can reach a report.
package history

import (
	"slices"
	"time"
)

// Version is the format of a history file: one JSON Record a line, Begin first and End last.
const Version = 1

// Record is one observation. Exactly one field beside Time is set.
type Record struct {
	Time     time.Time `json:"time"`
	Begin    *Begin    `json:"begin,omitempty"`
	Object   *Object   `json:"object,omitempty"`
	Request  *Request  `json:"request,omitempty"`
	Process  *Process  `json:"process,omitempty"`
	Operator *Operator `json:"operator,omitempty"`
	// Step is something that the spec did.
	Step string `json:"step,omitempty"`
	// Action is what the model must know of a step.
	Action *Action `json:"action,omitempty"`
	// Waited is a point at which the suite had waited long enough for the operator.
	Waited *Waited `json:"waited,omitempty"`
	// Exemption takes the history out from under some rules.
	Exemption *Exemption `json:"exemption,omitempty"`
	// Fault is something that the proxy injected.
	Fault string `json:"fault,omitempty"`
	// Panic is one that the operator recovered from, with its line, as the operator's log gave it at the end.
	Panic string `json:"panic,omitempty"`
	// Lag opens or closes a stretch in which the operator's watches were held back.
	Lag *Lag `json:"lag,omitempty"`
	// Breach is a broken rule whose evidence the other records do not hold, such as a pod that differs from its template.
	Breach *Breach `json:"breach,omitempty"`
	End    *End    `json:"end,omitempty"`
}

// Breach is a way in which the operator broke the contract.
type Breach struct {
	// Requirement is the ID of the rule.
	Requirement string `json:"requirement"`
	// Job is the UID of the job that suffered it.
	Job string    `json:"job"`
	At  time.Time `json:"at"`
	// Expected reads on from "expected" and the object.
	Object   string `json:"object"`
	Expected string `json:"expected"`
	Seen     string `json:"seen"`
}

// Begin opens a history.
type Begin struct {
	Version     int    `json:"version"`
	Requirement string `json:"requirement"`
	Namespace   string `json:"namespace"`
	// Title tells apart the scenarios of one spec.
	Title string `json:"title,omitempty"`
	// TimeScale is the factor by which the run stretched its timeouts.
	TimeScale float64 `json:"timeScale"`
	// Shared says that the operator served other namespaces too, so its silence here does not show that it was idle.
	Shared bool `json:"shared,omitempty"`
	// NoRequests says that the cluster gave no log of the operator's requests.
	NoRequests bool `json:"noRequests,omitempty"`
	// AllActions says that nobody but the suite and the operator acted on the jobs, and that each Action is recorded.
	// Early histories lack it, and so do those of a cluster that others use.
	AllActions bool `json:"allActions,omitempty"`
	// Gang is the gang scheduler that the operator ran with: "volcano", "coscheduling" or none.
	Gang string `json:"gang,omitempty"`
}

// End closes a history. One without it was cut short.
type End struct {
	// Failed says that the spec had failed or was blocked.
	Failed bool `json:"failed,omitempty"`
	// Gaps names the streams that lost events. Nothing that needs one of them can pass.
	Gaps []string `json:"gaps,omitempty"`
	// Starved says that the machine was too slow for elapsed time to prove anything.
	Starved bool `json:"starved,omitempty"`
	// SkewSeconds is how far the cluster's clock seemed to be ahead of the suite's, if that was more than a few seconds either way.
	SkewSeconds int `json:"skewSeconds,omitempty"`
}

// Lag marks the start or the end of held watches.
type Lag struct {
	Resource string `json:"resource"`
	Held     bool   `json:"held"`
}

// Request is one call by the operator. Its record's time is that of the answer.
type Request struct {
	Sent time.Time `json:"sent"`
	// Verb is the Kubernetes verb: get, list, watch, create, update, patch, delete or deletecollection.
	Verb        string `json:"verb"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	// GraceSeconds is the grace period that a deletion asks for, if it asks for one.
	GraceSeconds *int64 `json:"graceSeconds,omitempty"`
	// Code is the HTTP status, or 0 if the server gave none.
	Code int `json:"code"`
	// Injected says that a fault of the suite's answered, and the request changed nothing.
	Injected bool `json:"injected,omitempty"`
	// Copy numbers the operator's processes, where several run at once.
	Copy int `json:"copy,omitempty"`
}

// IsWrite reports whether the request asks for a change.
func (r Request) IsWrite() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// IsLock reports whether the request belongs to leader election, which goes on whatever the jobs do.
func (r Request) IsLock() bool { return r.Resource == "leases" || r.Resource == "endpoints" }

// Succeeded reports whether the server carried the request out.
func (r Request) Succeeded() bool { return r.Code >= 200 && r.Code < 300 }

// String names the request by verb and object, as in "update tfjobs/status train".
func (r Request) String() string {
	s := r.Verb + " " + r.Resource
	if r.Subresource != "" {
		s += "/" + r.Subresource
	}
	if r.Name != "" {
		s += " " + r.Name
	}
	return s
}

// Process is the start or the end of a container's process.
type Process struct {
	Pod       string `json:"pod"`
	PodUID    string `json:"podUID"`
	Container string `json:"container"`
	// PID is 0 if a kubelet ran the process. The record is then late, and Began is the kubelet's time of the start, rounded down.
	PID      int       `json:"pid"`
	Began    time.Time `json:"began,omitzero"`
	Exited   bool      `json:"exited,omitempty"`
	ExitCode int       `json:"exitCode,omitempty"`
}

// UnknownExit is the ExitCode of a process whose pod left the API first.
const UnknownExit = -1

// OperatorChange is what happened to the operator's process.
type OperatorChange string

const (
	OperatorStarted OperatorChange = "started"
	// OperatorKilled was ended by the harness.
	OperatorKilled OperatorChange = "killed"
	// OperatorCrashed ended by itself.
	OperatorCrashed OperatorChange = "crashed"
)

// Operator is a change in the operator's process.
type Operator struct {
	Change OperatorChange `json:"change"`
	Copy   int            `json:"copy,omitempty"`
	Detail string         `json:"detail,omitempty"`
}

// History is the records of one scenario, in the order seen.
// Streams lag independently, so order objects of different kinds by Revision, not by position.
type History []Record

// Objects returns every version seen of the objects of one kind.
func (h History) Objects(kind Kind) []Object {
	var out []Object
	for _, r := range h {
		if r.Object != nil && r.Object.Kind == kind {
			out = append(out, *r.Object)
		}
	}
	return out
}

// HasRequests reports whether the operator's calls could be recorded. If not, their absence shows no silent operator.
func (h History) HasRequests() bool {
	return !slices.ContainsFunc(h, func(r Record) bool { return r.Begin != nil && r.Begin.NoRequests })
}

// Requests returns the operator's calls that concern the scenario's jobs: not its watches, its leader election,
// or what it does in other namespaces. Ask HasRequests before you conclude anything from there being none.
func (h History) Requests() (out []Request) {
	var namespace string
	for _, r := range h {
		if r.Begin != nil {
			namespace = r.Begin.Namespace
		}
		if q := r.Request; q != nil && q.Namespace == namespace && q.Verb != "watch" && !q.IsLock() {
			out = append(out, *q)
		}
	}
	return out
}

// Alive returns the processes that have started and not ended.
func (h History) Alive() []Process {
	var alive []Process
	for _, r := range h {
		switch p := r.Process; {
		case p == nil:
		case p.Exited:
			alive = slices.DeleteFunc(alive, func(a Process) bool { return a.PodUID == p.PodUID && a.Container == p.Container })
		default:
			alive = append(alive, *p)
		}
	}
	return alive
}
