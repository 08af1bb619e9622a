package history

import (
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Kind is a kind of object that the history follows.
type Kind string

const (
	TFJob     Kind = "TFJob"
	Pod       Kind = "Pod"
	Service   Kind = "Service"
	ConfigMap Kind = "ConfigMap"
	PodGroup  Kind = "PodGroup"
	Event     Kind = "Event"
)

// Change is what a watch said of an object.
type Change string

const (
	Added    Change = "ADDED"
	Modified Change = "MODIFIED"
	Deleted  Change = "DELETED"
)

// Object is one version of an object.
type Object struct {
	Change Change `json:"change"`
	Kind   Kind   `json:"kind"`
	Name   string `json:"name"`
	UID    string `json:"uid"`
	// Revision is the resourceVersion. One etcd stores every kind, so it orders them all.
	Revision int64 `json:"revision"`
	// Owner is the UID of the controller, or for an Event of the object that it is about.
	Owner    string `json:"owner,omitempty"`
	Deleting bool   `json:"deleting,omitempty"`
	// Foreign says that the spec made the object, and not the operator.
	Foreign bool        `json:"foreign,omitempty"`
	Job     *JobState   `json:"job,omitempty"`
	Pod     *PodState   `json:"pod,omitempty"`
	Gang    *GangState  `json:"gang,omitempty"`
	Event   *EventState `json:"event,omitempty"`
}

// JobState is what a history keeps of a TFJob.
type JobState struct {
	Generation int64 `json:"generation"`
	Suspend    bool  `json:"suspend,omitempty"`
	// Spec is nil for a job that the contract does not cover, such as an invalid one, and in the histories of the first release.
	Spec   *JobSpec  `json:"spec,omitempty"`
	Status JobStatus `json:"status"`
	// Meddled says that the spec, and not only the operator, has written the job's status.
	Meddled bool `json:"meddled,omitempty"`
}

// JobSpec is the part of a job's spec that decides how it may end.
type JobSpec struct {
	// Roles is keyed in lower case.
	Roles          map[string]RoleSpec `json:"roles"`
	AllWorkers     bool                `json:"allWorkers,omitempty"`
	DynamicWorkers bool                `json:"dynamicWorkers,omitempty"`
	CleanPodPolicy string              `json:"cleanPodPolicy,omitempty"`

	MinAvailable            *int64 `json:"minAvailable,omitempty"`
	BackoffLimit            *int64 `json:"backoffLimit,omitempty"`
	ActiveDeadlineSeconds   *int64 `json:"activeDeadlineSeconds,omitempty"`
	TTLSecondsAfterFinished *int64 `json:"ttlSecondsAfterFinished,omitempty"`
}

// RoleSpec is one role of a job.
type RoleSpec struct {
	Replicas      int    `json:"replicas"`
	RestartPolicy string `json:"restartPolicy,omitempty"`
}

// GangState is what a history keeps of a PodGroup.
type GangState struct {
	MinMember int    `json:"minMember"`
	Phase     string `json:"phase,omitempty"`
}

// JobStatus is a TFJob's status as it is on the wire.
type JobStatus struct {
	Conditions     []Condition       `json:"conditions,omitempty"`
	Replicas       map[string]Counts `json:"replicaStatuses,omitempty"`
	StartTime      *time.Time        `json:"startTime,omitempty"`
	CompletionTime *time.Time        `json:"completionTime,omitempty"`
}

// Condition is one of a job's conditions.
type Condition struct {
	Type               string     `json:"type"`
	Status             string     `json:"status"`
	Reason             string     `json:"reason,omitempty"`
	Message            string     `json:"message,omitempty"`
	LastTransitionTime *time.Time `json:"lastTransitionTime,omitempty"`
}

// The lifecycle conditions of a TFJob.
const (
	Created    = "Created"
	Running    = "Running"
	Restarting = "Restarting"
	Suspended  = "Suspended"
	Succeeded  = "Succeeded"
	Failed     = "Failed"
)

// Counts is one role's entry in replicaStatuses.
type Counts struct {
	Active    int `json:"active,omitempty"`
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
}

// Condition returns the condition of that type, or the zero value.
func (s JobStatus) Condition(conditionType string) Condition {
	if i := slices.IndexFunc(s.Conditions, func(c Condition) bool { return c.Type == conditionType }); i >= 0 {
		return s.Conditions[i]
	}
	return Condition{}
}

// Is reports whether the condition of that type is True.
func (s JobStatus) Is(conditionType string) bool { return s.Condition(conditionType).Status == "True" }

// Finished reports whether the job has a verdict.
func (s JobStatus) Finished() bool { return s.Is(Succeeded) || s.Is(Failed) }

// Active sums the active replicas of every role.
func (s JobStatus) Active() int {
	total := 0
	for _, c := range s.Replicas {
		total += c.Active
	}
	return total
}

// PodState is what a history keeps of a pod.
type PodState struct {
	Phase  string `json:"phase"`
	Reason string `json:"reason,omitempty"`
	// Disruption is the reason of the condition DisruptionTarget, while that is True.
	Disruption string           `json:"disruption,omitempty"`
	Ready      bool             `json:"ready,omitempty"`
	Containers []ContainerState `json:"containers,omitempty"`
	// GraceSeconds is the pod's own terminationGracePeriodSeconds. It is kept from the pod's deletion on.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
}

// ContainerState is one container's status, init containers included.
type ContainerState struct {
	Name     string `json:"name"`
	Running  bool   `json:"running,omitempty"`
	Restarts int32  `json:"restarts,omitempty"`
	// ExitCode is set while the container is terminated.
	ExitCode *int32 `json:"exitCode,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// EventState is what a Kubernetes Event says.
type EventState struct {
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
	Count   int32  `json:"count,omitempty"`
}

var replicaName = regexp.MustCompile(`-([a-z]+)-(\d+)$`)

// ReplicaOf reads the lower-case role and the index from a child's name.
// Labels differ between releases; the names never have.
func ReplicaOf(name string) (role string, index int, ok bool) {
	m := replicaName.FindStringSubmatch(name)
	if m == nil {
		return "", 0, false
	}
	index, err := strconv.Atoi(m[2])
	return m[1], index, err == nil
}
