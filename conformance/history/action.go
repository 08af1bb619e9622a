package history

import "time"

// ActionKind is what the suite did.
type ActionKind string

const (
	// StopPod is any way in which a cluster takes a pod away, and EvictPod an eviction that the pod may have caused.
	StopPod  ActionKind = "stopPod"
	EvictPod ActionKind = "evictPod"
	// DeleteJob is the user's deletion of a job.
	DeleteJob ActionKind = "deleteJob"
	// DeleteGang is an administrator's deletion of a PodGroup.
	DeleteGang ActionKind = "deleteGang"
	// Elapse moves the times in a job's status back.
	Elapse ActionKind = "elapse"
	// FillCluster leaves no room for new pods, until MakeRoom.
	FillCluster ActionKind = "fillCluster"
	MakeRoom    ActionKind = "makeRoom"
	// ArmFault prepares to spoil a request of the operator, or to crash it after one.
	ArmFault ActionKind = "armFault"
)

// Action is something that the suite did, and that no object shows beyond doubt.
type Action struct {
	Kind ActionKind `json:"kind"`
	// UID is that of the pod, the PodGroup or the job that was stopped, evicted, deleted or aged.
	UID string `json:"uid,omitempty"`
	// Job names the job that lacks room or meets a fault. It is empty for all of them.
	Job string `json:"job,omitempty"`
	// Revision is the version of the job in which Elapse moved the times, and Seconds how far.
	Revision int64   `json:"revision,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
}

// Waited says that the suite gave up waiting for the operator to act on a job, on a machine that was not to blame.
type Waited struct {
	// Job is the job's UID.
	Job     string  `json:"job"`
	Seconds float64 `json:"seconds"`
	// At is when the suite last looked, and Records how many records the history had then.
	At      time.Time `json:"at"`
	Records int       `json:"records"`
}

// Exemption says why a scenario is not held to some rules.
type Exemption struct {
	// Rules holds their IDs. With none, the suite did not wait for what the operator still had to do at the end.
	Rules  []string `json:"rules,omitempty"`
	Reason string   `json:"reason"`
}
