package dump

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// These types hold only what a diagnosis reads. That bounds the memory, and keeps
// variables, arguments and annotations, where secrets are, out of all that is written.

// Time is zero where a dump has none.
type Time struct{ time.Time }

// UnmarshalJSON also takes the lower-case t and z that a CRD admits, and the space that RFC 3339 allows for the T.
func (t *Time) UnmarshalJSON(data []byte) (err error) {
	text := strings.Replace(strings.ToUpper(string(data)), " ", "T", 1)
	if t.Time, err = time.Parse(`"`+time.RFC3339+`"`, text); err != nil && text != "NULL" {
		return &json.UnmarshalTypeError{Value: fmt.Sprintf("time written %.40s", data), Type: reflect.TypeFor[Time]()}
	}
	return nil
}

// Amount is a quantity as a number, and zero if it cannot be read.
type Amount float64

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if text := strings.Trim(string(data), `"`); !input.HugeQuantity.MatchString(text) {
		quantity, _ := resource.ParseQuantity(text)
		*a = Amount(quantity.AsApproximateFloat64())
	}
	return nil
}

// Meta is the metadata of any object.
type Meta struct {
	Name, Namespace, UID, ResourceVersion string
	Generation                            int64
	CreationTimestamp, DeletionTimestamp  Time
	Finalizers                            []string
	OwnerReferences                       []struct{ Kind, Name, UID string }
	Labels                                struct {
		Job        string `json:"training.kubeflow.org/job-name"`
		Operator   string `json:"training.kubeflow.org/operator-name"`
		OldJob     string `json:"job-name"`
		OldGroup   string `json:"group-name"`
		PodGroup   string `json:"scheduling.x-k8s.io/pod-group"`
		KueueQueue string `json:"kueue.x-k8s.io/queue-name"`
	}
	Annotations struct {
		PodGroup string `json:"scheduling.k8s.io/group-name"`
	}
}

// Condition is one of a job, a pod or a PodGroup.
type Condition struct {
	Type, Status, Reason, Message      string
	LastTransitionTime, LastUpdateTime Time
}

// Conditions are those of one object.
type Conditions []Condition

// Find returns the last condition of a type with that status, or nil.
func (cs Conditions) Find(kind, status string) *Condition {
	for i := len(cs) - 1; i >= 0; i-- {
		if cs[i].Type == kind && cs[i].Status == status {
			return &cs[i]
		}
	}
	return nil
}

// True returns the condition of that type if it holds.
func (cs Conditions) True(kind string) *Condition { return cs.Find(kind, "True") }

// RunPolicy is spelt as in a manifest, since scenarios are written from it.
type RunPolicy struct {
	CleanPodPolicy string `json:"cleanPodPolicy,omitempty"`
	TTL            *int64 `json:"ttlSecondsAfterFinished,omitempty"`
	Deadline       *int64 `json:"activeDeadlineSeconds,omitempty"`
	BackoffLimit   *int64 `json:"backoffLimit,omitempty"`
	Suspend        bool   `json:"suspend,omitempty"`
	ManagedBy      string `json:"managedBy,omitempty"`
}

// Role is one entry of tfReplicaSpecs.
type Role struct {
	Replicas      *int
	RestartPolicy string
	Template      struct {
		Spec struct {
			SchedulerName string
			Containers    []struct{ Name string }
		}
	}
}

// Job is a TFJob in any dialect, with all else that the dump has of it.
type Job struct {
	APIVersion string
	Metadata   Meta
	Spec       struct {
		// Some builds have the policy directly under spec. Reading moves it to Policy.
		RunPolicy
		Policy              RunPolicy       `json:"runPolicy"`
		Roles               map[string]Role `json:"tfReplicaSpecs"`
		SuccessPolicy       string
		EnableDynamicWorker bool
	}
	Status struct {
		Conditions                                   Conditions
		ReplicaStatuses                              map[string]struct{ Active, Succeeded, Failed int }
		StartTime, CompletionTime, LastReconcileTime Time
	}

	// Unreadable says which field has the wrong type.
	Unreadable string `json:"-"`
	// Gone is true if only the job's pods are in the dump.
	Gone     bool     `json:"-"`
	Pods     []*Pod   `json:"-"`
	Services []string `json:"-"`
	// Events are those of the job, its pods and its PodGroup, oldest first.
	Events []*Event  `json:"-"`
	Group  *PodGroup `json:"-"`
	// Logs is by the name of the pod, which may be gone.
	Logs map[string]*Log `json:"-"`
}

// Container is one of a pod's spec.
type Container struct {
	Name, RestartPolicy string
	Resources           struct {
		Requests, Limits map[corev1.ResourceName]Amount
	}
}

// Exit is the end of one run of a container.
type Exit struct {
	ExitCode   int
	Reason     string
	FinishedAt Time
}

// State is that of a container.
type State struct {
	Waiting    *struct{ Reason, Message string }
	Running    *struct{ StartedAt Time }
	Terminated *Exit
}

// ContainerStatus is one of a pod's status.
type ContainerStatus struct {
	Name             string
	RestartCount     int
	State, LastState State
}

// Pod is a pod of a job, or of an operator.
type Pod struct {
	Metadata Meta
	Spec     struct {
		NodeName, SchedulerName    string
		SchedulingGates            []struct{}
		Containers, InitContainers []Container
	}
	Status struct {
		Phase                                    corev1.PodPhase
		Reason, Message                          string
		StartTime                                Time
		Conditions                               Conditions
		ContainerStatuses, InitContainerStatuses []ContainerStatus
	}
}

// PodGroup is Volcano's or that of scheduler-plugins.
type PodGroup struct {
	APIVersion string
	Metadata   Meta
	Spec       struct {
		MinMember int
		Queue     string
	}
	Status struct {
		Phase      string
		Conditions Conditions
	}
}

// Reference names the object of an event.
type Reference struct{ Kind, Name, UID string }

// Event is one of either API group.
type Event struct {
	About                 Reference
	Type, Reason, Message string
	// Source is the component that reported it.
	Source string
	Count  int
	Last   time.Time
}

// Lease is renewed every few seconds while its holder lives.
type Lease struct {
	Metadata Meta
	Spec     struct{ RenewTime Time }
}

// wireEvent has the fields of both API groups.
type wireEvent struct {
	Metadata                    Meta
	InvolvedObject, Regarding   Reference
	Type, Reason, Message, Note string
	Source, DeprecatedSource    struct{ Component string }
	ReportingComponent          string
	ReportingController         string
	Count, DeprecatedCount      int
	Series                      struct {
		Count            int
		LastObservedTime Time
	}
	EventTime, LastTimestamp, DeprecatedLastTimestamp Time
}

func latest(times ...Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t.Time
		}
	}
	return last
}

func (cs Conditions) latest() (last Time) {
	for _, c := range cs {
		last.Time = latest(last, c.LastTransitionTime, c.LastUpdateTime)
	}
	return last
}

// LastChange is the latest time in the job's own metadata and status.
func (j *Job) LastChange() time.Time {
	s := &j.Status
	return latest(j.Metadata.CreationTimestamp, j.Metadata.DeletionTimestamp, s.StartTime, s.CompletionTime, s.LastReconcileTime, s.Conditions.latest())
}

// LastChange is the latest time in the pod's status. Its deletionTimestamp is no such time, since that is when its grace period ends.
func (p *Pod) LastChange() time.Time {
	last := Time{latest(p.Metadata.CreationTimestamp, p.Status.StartTime, p.Status.Conditions.latest())}
	for _, c := range p.Status.ContainerStatuses {
		if running := c.State.Running; running != nil {
			last.Time = latest(last, running.StartedAt)
		}
		if exit := c.LastExit(); exit != nil {
			last.Time = latest(last, exit.FinishedAt)
		}
	}
	return last.Time
}

// LastExit returns the end of the container's latest run that has one, or nil.
func (c ContainerStatus) LastExit() *Exit {
	if c.State.Terminated != nil {
		return c.State.Terminated
	}
	return c.LastState.Terminated
}
