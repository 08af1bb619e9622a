package dump

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// These types hold only what a diagnosis reads. That bounds the memory, and keeps
// variables, arguments and annotations, where secrets are, out of all that is written.

// Time is zero where the input has none.
type Time struct{ time.Time }

// UnmarshalJSON also takes the lower-case t and z that a CRD admits, and the space that RFC 3339 allows for the T.
func (t *Time) UnmarshalJSON(data []byte) (err error) {
	text := strings.Replace(strings.ToUpper(string(data)), " ", "T", 1)
	if t.Time, err = time.Parse(`"`+time.RFC3339+`"`, text); err != nil && text != "NULL" {
		return &json.UnmarshalTypeError{Value: fmt.Sprintf("time written %.40s", data), Type: reflect.TypeFor[Time]()}
	}
	return nil
}

// Identity is the part of an object's metadata that tells it from others.
type Identity struct{ Name, Namespace, UID, ResourceVersion string }

// Condition is one of any object.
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
}

// Counts is one entry of replicaStatuses.
type Counts struct {
	Active, Succeeded, Failed int
	Selector                  string
}

// Job is a TFJob in any dialect, with all else that the input has of it.
type Job struct {
	Metadata struct {
		Identity
		GenerateName                         string
		Generation                           int64
		CreationTimestamp, DeletionTimestamp Time
		Finalizers                           []string
		Labels                               struct {
			Queue string `json:"kueue.x-k8s.io/queue-name"`
		}
		Annotations struct {
			IdleGrace string `json:"tfjoblab.io/idle-grace"`
		}
	}
	Spec struct {
		// Some builds have the policy directly under spec. Reading moves it to Policy.
		RunPolicy
		Policy              RunPolicy       `json:"runPolicy"`
		Roles               map[string]Role `json:"tfReplicaSpecs"`
		SuccessPolicy       string
		EnableDynamicWorker bool
	}
	Status struct {
		Conditions                                   Conditions
		ReplicaStatuses                              map[string]Counts
		TFReplicaStatuses                            map[string]Counts // Reading moves this older name to ReplicaStatuses.
		StartTime, CompletionTime, LastReconcileTime Time
	}

	Known `json:"-"`
}

// Known is what the input tells of a job beside its own fields.
type Known struct {
	// Unreadable says which field has the wrong type, and Mistakes are lint's errors in a job that has never run.
	Unreadable string
	Mistakes   []string
	// Gone is true if the job is known not to exist, and has left pods.
	Gone bool
	// Pasted is true unless a whole stored object was read. Then NoSpec and NoStatus say which parts the input leaves out.
	Pasted, NoSpec, NoStatus bool
	// Podless is true if a paste shows that kubectl found no pod of the job.
	Podless bool
	// Now is the earliest time at which the input can have been taken. It is made up if Timeless, where the input has only ages.
	Now      time.Time
	Timeless bool
	// Undated is true for a paste with no ages, which may have been taken any time after Now.
	Undated bool

	Pods []*Pod
	// NameHolders have the names of the job's replicas, and another owner.
	NameHolders []*Pod
	Services    []string
	// Events are those of the job, its replicas and its PodGroup, oldest first.
	Events   []*Event
	Group    *PodGroup
	Workload *Workload
	Attempts *Attempts
	// Logs is by the name of the pod, which may be gone. Text of an unknown pod is under "".
	Logs map[string][]*Log

	// excerpt is true for a stored job that stood among other text.
	manifest, excerpt bool
}

// UnknownCode stands for the exit code of a container of which a table says only that it failed.
const UnknownCode = -1

// Exit is the end of one run of a container.
type Exit struct {
	ExitCode   int
	Reason     string
	FinishedAt Time
}

// Waiting is why a container does not run.
type Waiting struct{ Reason, Message string }

// Running is a container that runs.
type Running struct{ StartedAt Time }

// State is that of a container.
type State struct {
	Waiting    *Waiting
	Running    *Running
	Terminated *Exit
}

// Container is one of a pod's status.
type Container struct {
	Name             string
	RestartCount     int
	State, LastState State
	Init             bool `json:"-"`
}

// LastExit returns the end of the container's latest run that has one, or nil.
func (c Container) LastExit() *Exit {
	if c.State.Terminated != nil {
		return c.State.Terminated
	}
	return c.LastState.Terminated
}

// Reserved is what the scheduler sets aside for a pod. The devices behind a resource claim are not known.
type Reserved struct {
	CPUs, GPUs float64
	Claims     int
}

// Pod is a pod of a job, or of an operator.
type Pod struct {
	Identity
	tfjob.Replica
	// Deleted is when its grace period ends, and Changed the latest time in its status.
	Created, Deleted, Changed time.Time
	Terminating               bool
	// Unreported is when it was marked as not ready by somebody other than its kubelet.
	Unreported             time.Time
	Finalizers, Gates      []string
	Node, Scheduler, Group string
	Phase                  corev1.PodPhase
	Reason, Message        string
	// Unscheduled is the condition PodScheduled while it is False, and Disrupted is DisruptionTarget while it is True.
	Unscheduled, Disrupted *Condition
	Containers             []Container
	// Trainer names the container that trains: tensorflow, or else the first.
	Trainer  string
	Reserved Reserved
	// Millicores is the use of each container, or of the whole pod under "". It is nil if no usage was read.
	Millicores map[string]int64
	// Image is kept for an operator only.
	Image string
	// OldLabels is true for a pod that has job-name without Kubeflow's prefix. Row is true for a mere row of a table.
	OldLabels, Row bool
	// PartlyReady is true if a row shows that some of its containers are ready, and not which.
	PartlyReady bool

	job, jobUID       string
	ownerless, pasted bool
}

// PodGroup is Volcano's, that of scheduler-plugins, or Kubernetes' own.
type PodGroup struct {
	Identity
	API, Queue, Phase string
	MinMember         int
	Created           time.Time
	Conditions        Conditions
}

// Workload is Kueue's record of a job.
type Workload struct {
	Identity
	Conditions Conditions

	job, jobUID string
}

// Reference names another object.
type Reference struct{ Kind, Name, UID string }

// Event is one of either API group.
type Event struct {
	About                 Reference
	Type, Reason, Message string
	// Source is the component that reported it.
	Source      string
	Count       int
	First, Last time.Time

	namespace string
	pasted    bool
}

// Lease is renewed every few seconds while its holder lives.
type Lease struct {
	Identity
	Renewed time.Time
}

// Latest returns the latest of some times.
func Latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}

func (cs Conditions) latest() (last time.Time) {
	for _, c := range cs {
		last = Latest(last, c.LastTransitionTime.Time, c.LastUpdateTime.Time)
	}
	return last
}

// LastChange is the latest time in the job's own metadata and status.
func (j *Job) LastChange() time.Time {
	m, s := &j.Metadata, &j.Status
	return Latest(m.CreationTimestamp.Time, m.DeletionTimestamp.Time,
		s.StartTime.Time, s.CompletionTime.Time, s.LastReconcileTime.Time, s.Conditions.latest())
}

// Training returns the status of the container that trains, which is empty if it has none.
func (p *Pod) Training() Container {
	for _, c := range p.Containers {
		if c.Name == p.Trainer {
			return c
		}
	}
	return Container{Name: p.Trainer}
}

// Unfinished holds until the pod has succeeded or failed.
func (p *Pod) Unfinished() bool { return p.Phase != corev1.PodSucceeded && p.Phase != corev1.PodFailed }

// Live holds for an unfinished pod that is not being deleted.
func (p *Pod) Live() bool { return p.Unfinished() && !p.Terminating }
