package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind identifies a TFJob on the wire.
var Kind = schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: "TFJob"}

// TFJob is one run of a TensorFlow program over a set of pods.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.tfReplicaSpecs.Worker.replicas,statuspath=.status.replicaStatuses.Worker.active,selectorpath=.status.replicaStatuses.Worker.selector
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[-1:].type`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Workers,type=integer,JSONPath=`.status.replicaStatuses.Worker.active`
// +kubebuilder:printcolumn:name=Finished,type=date,JSONPath=`.status.completionTime`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[-1:].message`
type TFJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the job as its owner wrote it. The operator never changes it.
	Spec Spec `json:"spec,omitempty"`
	// status is what the operator last saw.
	Status Status `json:"status,omitempty"`
}

// TFJobList is a list of jobs.
//
// +kubebuilder:object:root=true
type TFJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TFJob `json:"items"`
}

// Spec is a job as its owner wrote it. Resolve gives the form with defaults.
//
// +kubebuilder:object:generate=true
type Spec struct {
	// tfReplicaSpecs describes the pods of each role: Chief or Master, PS, Worker and Evaluator, in any letter case.
	// The chief decides whether the job succeeds, and in a job without one, worker 0 does.
	// ---
	// Admission sees only a Scale object on the scale subresource, so the rule below has to live in the CRD.
	// +kubebuilder:validation:XValidation:rule="!('Worker' in self) || 'Worker' in oldSelf || has(self['Worker'].template)",message="scaling needs a role spelt exactly Worker; it would add a second role with no template"
	ReplicaSpecs map[string]ReplicaSpec `json:"tfReplicaSpecs"`

	// runPolicy holds the limits, the clean-up and the suspension of the job.
	// +optional
	// +kubebuilder:default={}
	RunPolicy RunPolicy `json:"runPolicy,omitzero"`
	// successPolicy is empty, or AllWorkers to wait until every worker has succeeded.
	SuccessPolicy SuccessPolicy `json:"successPolicy,omitempty"`
	// enableDynamicWorker lets workers come and go with no restart of the other pods. TF_CONFIG then tells a worker of no other.
	EnableDynamicWorker bool `json:"enableDynamicWorker,omitempty"`

	// Unreadable says why the stored spec could not be decoded in full.
	Unreadable string `json:"-"`
}

// ReplicaSpec describes the pods of one role.
//
// +kubebuilder:object:generate=true
type ReplicaSpec struct {
	// replicas is the number of pods. It defaults to 1, and a Chief or Master can have no more.
	Replicas *int32 `json:"replicas,omitempty"`
	// restartPolicy says which failures are retried: Never (the default), OnFailure, Always, or ExitCode for codes from 128 up.
	// It takes the place of the one in the template. A pod that the cluster stops is replaced under all four.
	RestartPolicy RestartPolicy `json:"restartPolicy,omitempty"`
	// template describes the pods, and needs a container named tensorflow. "kubectl explain pod.spec" describes its fields.
	Template corev1.PodTemplateSpec `json:"template,omitempty"`
}

// RunPolicy holds the limits and the clean-up of a job.
//
// +kubebuilder:object:generate=true
type RunPolicy struct {
	// cleanPodPolicy says which pods are deleted when the job ends: Running, All or None.
	// A deleted pod takes its log with it. If it is unset, pods that work are left to finish, and a failed job keeps its logs.
	CleanPodPolicy CleanPodPolicy `json:"cleanPodPolicy,omitempty"`
	// ttlSecondsAfterFinished is how long after its end the job is deleted, with its pods. If it is unset, the job stays.
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
	// activeDeadlineSeconds is how long after status.startTime the job fails if it has not ended. A resume starts it anew.
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`
	// backoffLimit is how many container restarts and replacements of failed pods the job may have in all before it fails.
	// Pods that the cluster stops do not count. If it is unset, there is no limit.
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`
	// schedulingPolicy is passed on to the gang scheduler, if the operator has one.
	SchedulingPolicy *SchedulingPolicy `json:"schedulingPolicy,omitempty"`
	// suspend deletes the pods of the job, and creates none while it is true. On a resume every replica starts again.
	// +kubebuilder:default=false
	Suspend bool `json:"suspend,omitempty"`
	// managedBy names the controller that runs the job: kubeflow.org/training-operator (the default) or kueue.x-k8s.io/multikueue.
	ManagedBy *string `json:"managedBy,omitempty"`
}

// SchedulingPolicy is passed on to a gang scheduler.
//
// +kubebuilder:object:generate=true
type SchedulingPolicy struct {
	// minAvailable is how many pods must be placed together, and must run for the job to be Running. It defaults to all.
	MinAvailable *int32 `json:"minAvailable,omitempty"`
	// queue is the Volcano queue of the job. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the queue is immutable"
	Queue string `json:"queue,omitempty"`
	// minResources is what the scheduler reserves before it admits the job. It defaults to the requests of minAvailable pods.
	MinResources corev1.ResourceList `json:"minResources,omitempty"`
	// priorityClass is the PriorityClass of the Volcano PodGroup.
	PriorityClass string `json:"priorityClass,omitempty"`
	// scheduleTimeoutSeconds is how long scheduler-plugins waits for the whole gang before it lets go of the pods that it has placed.
	ScheduleTimeoutSeconds *int32 `json:"scheduleTimeoutSeconds,omitempty"`
}

// Status has only the fields that Kubeflow's CRD keeps.
//
// +kubebuilder:object:generate=true
type Status struct {
	// conditions begins with Created and ends with the present state: Running, Restarting, Suspended, Succeeded or Failed.
	// Blocked, Invalid, Stalled and Ledger can stand between them.
	Conditions []Condition `json:"conditions,omitempty"`
	// replicaStatuses counts the replicas of each role.
	ReplicaStatuses map[Role]ReplicaStatus `json:"replicaStatuses,omitempty"`
	// startTime is when the job was accepted, or last resumed.
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// completionTime is when the job succeeded or failed.
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// lastReconcileTime is kept for clients of other operators. This one does not write it.
	LastReconcileTime *metav1.Time `json:"lastReconcileTime,omitempty"`
}

// ReplicaStatus counts the replicas of one role.
//
// +kubebuilder:object:generate=true
type ReplicaStatus struct {
	// active is the number of running replicas.
	Active int32 `json:"active,omitempty"`
	// succeeded is the number of replicas that have succeeded. After a success, the others are added as they end or are cleaned up.
	Succeeded int32 `json:"succeeded,omitempty"`
	// failed is the number of replicas that have failed and are not retried.
	Failed int32 `json:"failed,omitempty"`
	// selector is a label selector for the pods of the role, as the scale subresource needs it.
	Selector string `json:"selector,omitempty"`
	// labelSelector is kept for clients of other operators. This one does not write it.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Condition is one fact about a job.
//
// +kubebuilder:object:generate=true
type Condition struct {
	// type names the condition.
	Type ConditionType `json:"type"`
	// status is True or False.
	Status corev1.ConditionStatus `json:"status"`
	// reason is the cause, as one word in CamelCase.
	Reason string `json:"reason,omitempty"`
	// message is the cause, for people.
	Message string `json:"message,omitempty"`
	// lastUpdateTime is when the condition was last written.
	LastUpdateTime metav1.Time `json:"lastUpdateTime,omitempty,omitzero"`
	// lastTransitionTime is when the status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`
}

// Condition returns the condition of that type, or nil.
func (s *Status) Condition(t ConditionType) *Condition {
	for i := range s.Conditions {
		if s.Conditions[i].Type == t {
			return &s.Conditions[i]
		}
	}
	return nil
}

// Is reports whether the condition of that type is True.
func (s *Status) Is(t ConditionType) bool {
	c := s.Condition(t)
	return c != nil && c.Status == corev1.ConditionTrue
}

// Finished reports whether the job has its verdict.
func (s *Status) Finished() bool { return s.Is(Succeeded) || s.Is(Failed) }

// ManagedHere reports whether this operator, and not another controller, runs the job.
func (j *TFJob) ManagedHere() bool {
	by := j.Spec.RunPolicy.ManagedBy
	return by == nil || *by == ManagedByOperator
}
