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

	Spec   Spec   `json:"spec,omitempty"`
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
	// Admission sees only a Scale object on the scale subresource, so this rule has to live in the CRD.
	//
	// +kubebuilder:validation:XValidation:rule="!('Worker' in self) || 'Worker' in oldSelf || has(self['Worker'].template)",message="scaling needs a role spelt exactly Worker; it would add a second role with no template"
	ReplicaSpecs map[string]ReplicaSpec `json:"tfReplicaSpecs"`

	// +optional
	// +kubebuilder:default={}
	RunPolicy           RunPolicy     `json:"runPolicy,omitzero"`
	SuccessPolicy       SuccessPolicy `json:"successPolicy,omitempty"`
	EnableDynamicWorker bool          `json:"enableDynamicWorker,omitempty"`

	// Unreadable says why the stored spec could not be decoded in full.
	Unreadable string `json:"-"`
}

// ReplicaSpec describes the pods of one role.
//
// +kubebuilder:object:generate=true
type ReplicaSpec struct {
	Replicas      *int32                 `json:"replicas,omitempty"`
	RestartPolicy RestartPolicy          `json:"restartPolicy,omitempty"`
	Template      corev1.PodTemplateSpec `json:"template,omitempty"`
}

// RunPolicy holds the limits and the clean-up of a job.
//
// +kubebuilder:object:generate=true
type RunPolicy struct {
	CleanPodPolicy          CleanPodPolicy    `json:"cleanPodPolicy,omitempty"`
	TTLSecondsAfterFinished *int32            `json:"ttlSecondsAfterFinished,omitempty"`
	ActiveDeadlineSeconds   *int64            `json:"activeDeadlineSeconds,omitempty"`
	BackoffLimit            *int32            `json:"backoffLimit,omitempty"`
	SchedulingPolicy        *SchedulingPolicy `json:"schedulingPolicy,omitempty"`
	// +kubebuilder:default=false
	Suspend   bool    `json:"suspend,omitempty"`
	ManagedBy *string `json:"managedBy,omitempty"`
}

// SchedulingPolicy is passed on to a gang scheduler.
//
// +kubebuilder:object:generate=true
type SchedulingPolicy struct {
	MinAvailable *int32 `json:"minAvailable,omitempty"`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the queue is immutable"
	Queue                  string              `json:"queue,omitempty"`
	MinResources           corev1.ResourceList `json:"minResources,omitempty"`
	PriorityClass          string              `json:"priorityClass,omitempty"`
	ScheduleTimeoutSeconds *int32              `json:"scheduleTimeoutSeconds,omitempty"`
}

// Status has only the fields that Kubeflow's CRD keeps.
//
// +kubebuilder:object:generate=true
type Status struct {
	Conditions        []Condition            `json:"conditions,omitempty"`
	ReplicaStatuses   map[Role]ReplicaStatus `json:"replicaStatuses,omitempty"`
	StartTime         *metav1.Time           `json:"startTime,omitempty"`
	CompletionTime    *metav1.Time           `json:"completionTime,omitempty"`
	LastReconcileTime *metav1.Time           `json:"lastReconcileTime,omitempty"`
}

// ReplicaStatus counts the replicas of one role.
//
// +kubebuilder:object:generate=true
type ReplicaStatus struct {
	Active        int32                 `json:"active,omitempty"`
	Succeeded     int32                 `json:"succeeded,omitempty"`
	Failed        int32                 `json:"failed,omitempty"`
	Selector      string                `json:"selector,omitempty"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Condition is one fact about a job.
//
// +kubebuilder:object:generate=true
type Condition struct {
	Type               ConditionType          `json:"type"`
	Status             corev1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason,omitempty"`
	Message            string                 `json:"message,omitempty"`
	LastUpdateTime     metav1.Time            `json:"lastUpdateTime,omitempty,omitzero"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime,omitempty,omitzero"`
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
