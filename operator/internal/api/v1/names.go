package v1

import (
	"strconv"
	"strings"
)

// Role is the canonical spelling of a replica's part in the job.
type Role string

// The roles.
const (
	Chief     Role = "Chief"
	Master    Role = "Master"
	PS        Role = "PS"
	Worker    Role = "Worker"
	Evaluator Role = "Evaluator"
)

// Roles lists every role, in the order in which their pods are created.
var Roles = []Role{Chief, Master, PS, Worker, Evaluator}

// ParseRole accepts a role in any letter case.
func ParseRole(key string) (Role, bool) {
	for _, r := range Roles {
		// Equal lengths rule out letters outside ASCII that fold to the same.
		if len(key) == len(r) && strings.EqualFold(key, string(r)) {
			return r, true
		}
	}
	return "", false
}

// Lower is the spelling in names, labels and TF_CONFIG.
func (r Role) Lower() string { return strings.ToLower(string(r)) }

// Leads reports whether the role coordinates the others.
func (r Role) Leads() bool { return r == Chief || r == Master }

// ReplicaName names a replica's pod and its Service.
func ReplicaName(job string, role Role, index int) string {
	return job + "-" + role.Lower() + "-" + strconv.Itoa(index)
}

// ParseReplicaName is the inverse of ReplicaName. Names have outlasted every change of labels.
func ParseReplicaName(job, name string) (role Role, index int, ok bool) {
	rest, ours := strings.CutPrefix(name, job)
	rest, parted := strings.CutPrefix(rest, "-")
	key, digits, _ := strings.Cut(rest, "-")
	role, known := ParseRole(key)
	index, err := strconv.Atoi(digits)
	// A number with a sign or a leading zero is no index.
	return role, index, ours && parted && known && err == nil && (digits == "0" || digits[0] > '0')
}

// RestartPolicy says which failures of a replica are retried.
type RestartPolicy string

// The restart policies.
const (
	RestartAlways    RestartPolicy = "Always"
	RestartOnFailure RestartPolicy = "OnFailure"
	RestartNever     RestartPolicy = "Never"
	RestartExitCode  RestartPolicy = "ExitCode"
)

// CleanPodPolicy says which pods go when the job ends.
type CleanPodPolicy string

// The clean-up policies. Idle is the default, and no job can name it, since Kubeflow's clients do not know it.
const (
	CleanIdle    CleanPodPolicy = "Idle"
	CleanAll     CleanPodPolicy = "All"
	CleanRunning CleanPodPolicy = "Running"
	CleanNone    CleanPodPolicy = "None"
)

// SuccessPolicy says which replicas must succeed.
type SuccessPolicy string

// AllWorkers waits for every worker, not only the first.
const AllWorkers SuccessPolicy = "AllWorkers"

// ConditionType names a condition.
type ConditionType string

// The lifecycle conditions, which clients know from Kubeflow.
const (
	Created    ConditionType = "Created"
	Running    ConditionType = "Running"
	Restarting ConditionType = "Restarting"
	Suspended  ConditionType = "Suspended"
	Succeeded  ConditionType = "Succeeded"
	Failed     ConditionType = "Failed"
)

// The conditions that only this operator sets.
const (
	Blocked  ConditionType = "Blocked"
	Invalid  ConditionType = "Invalid"
	Stalled  ConditionType = "Stalled"
	Ledger   ConditionType = "Ledger"
	Attempts ConditionType = "Attempts"
)

// Labels on a job's children.
const (
	LabelOperator = "training.kubeflow.org/operator-name"
	LabelJob      = "training.kubeflow.org/job-name"
	LabelRole     = "training.kubeflow.org/replica-type"
	LabelIndex    = "training.kubeflow.org/replica-index"
	LabelJobRole  = "training.kubeflow.org/job-role"
	// LabelTemplate says which version of its role's template a pod was made from.
	LabelTemplate = "tfjoblab.io/template-hash"
)

// Other names that are part of the contract.
const (
	ControllerName = "tfjob-controller"
	ContainerName  = "tensorflow"
	PortName       = "tfjob-port"
	DefaultPort    = 2222

	ManagedByOperator   = "kubeflow.org/training-operator"
	ManagedByMultiKueue = "kueue.x-k8s.io/multikueue"

	// LabelQueue is on a job that Kueue manages.
	LabelQueue = "kueue.x-k8s.io/queue-name"

	// ResultFinalizer holds a pod until its result is stored, in jobs that ask for it.
	ResultFinalizer = "tfjoblab.io/result"
)
