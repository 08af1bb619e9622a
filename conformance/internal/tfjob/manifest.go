// Package tfjob is what the whole suite knows of a TFJob: its fields, the names of its replicas, and TF_CONFIG.
package tfjob

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The roles, as names and labels spell them.
const (
	Chief     = "chief"
	Master    = "master"
	PS        = "ps"
	Worker    = "worker"
	Evaluator = "evaluator"
)

// The restart policies.
const (
	Never     = "Never"
	OnFailure = "OnFailure"
	Always    = "Always"
	ExitCode  = "ExitCode"
)

// Plural is the resource of TFJobs, in every build's spelling.
const Plural = "tfjobs"

// MainContainer is the container whose exit code is the replica's.
const MainContainer = "tensorflow"

var (
	// RoleKeys maps each role to its key in a status.
	RoleKeys = map[string]string{Chief: "Chief", Master: "Master", PS: "PS", Worker: "Worker", Evaluator: "Evaluator"}
	// RestartPolicies and CleanPolicies list the values that the contract gives a meaning.
	RestartPolicies = []string{Never, OnFailure, Always, ExitCode}
	CleanPolicies   = []string{"None", "Running", "All"}
)

// Manifest is a TFJob as the API server stored it. It is only ever read, so it can hide no default.
type Manifest struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Roles          map[string]Role `json:"tfReplicaSpecs"`
		SuccessPolicy  string          `json:"successPolicy"`
		DynamicWorkers bool            `json:"enableDynamicWorker"`
		Run            struct {
			Clean        string     `json:"cleanPodPolicy"`
			BackoffLimit *int64     `json:"backoffLimit"`
			Deadline     *int64     `json:"activeDeadlineSeconds"`
			TTL          *int64     `json:"ttlSecondsAfterFinished"`
			Suspend      bool       `json:"suspend"`
			ManagedBy    string     `json:"managedBy"`
			Gang         GangPolicy `json:"schedulingPolicy"`
		} `json:"runPolicy"`
	} `json:"spec"`
	Status json.RawMessage `json:"status"`
}

// Role is one entry of tfReplicaSpecs.
type Role struct {
	Replicas      *int32                 `json:"replicas"`
	RestartPolicy string                 `json:"restartPolicy"`
	Template      corev1.PodTemplateSpec `json:"template"`
}

// GangPolicy is a job's schedulingPolicy.
type GangPolicy struct {
	MinAvailable  *int64              `json:"minAvailable"`
	MinResources  corev1.ResourceList `json:"minResources"`
	Queue         string              `json:"queue"`
	PriorityClass string              `json:"priorityClass"`
	Timeout       int64               `json:"scheduleTimeoutSeconds"`
}

// Read decodes a job in Kubeflow's spelling. With an error, it still returns as much as it could read.
func Read(job map[string]any) (*Manifest, error) {
	var manifest Manifest
	data, err := json.Marshal(job)
	return &manifest, cmp.Or(err, json.Unmarshal(data, &manifest))
}

// IsSidecar reports whether an init container runs beside the pod's containers.
func IsSidecar(init corev1.Container) bool {
	return ptr.Deref(init.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// Size is the number of its replicas.
func (r Role) Size() int { return int(ptr.Deref(r.Replicas, 1)) }

// Role finds a role whatever its spelling.
func (m *Manifest) Role(name string) (Role, bool) {
	for key, role := range m.Spec.Roles {
		if strings.EqualFold(key, name) {
			return role, true
		}
	}
	return Role{}, false
}

// Size is the number of all its replicas.
func (m *Manifest) Size() (total int) {
	for _, role := range m.Spec.Roles {
		total += role.Size()
	}
	return total
}

// Main returns the container that trains, or nil.
func Main(pod *corev1.PodSpec) *corev1.Container {
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == MainContainer }); i >= 0 {
		return &pod.Containers[i]
	}
	return nil
}

// Port returns the port on which a role listens.
func (r Role) Port() int32 {
	for _, port := range Main(&r.Template.Spec).Ports {
		if port.Name == "tfjob-port" {
			return port.ContainerPort
		}
	}
	return 2222
}
