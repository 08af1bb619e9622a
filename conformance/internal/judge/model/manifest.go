package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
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
		Roles          map[string]RoleManifest `json:"tfReplicaSpecs"`
		SuccessPolicy  string                  `json:"successPolicy"`
		DynamicWorkers bool                    `json:"enableDynamicWorker"`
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

// RoleManifest is one entry of tfReplicaSpecs.
type RoleManifest struct {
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

// Uncovered says why the contract has nothing to say of a job.
type Uncovered struct {
	// Path leads to the field at fault.
	Path   []string
	Reason string
}

func (u *Uncovered) Error() string { return u.Reason }

func uncovered(path []string, format string, args ...any) *Uncovered {
	return &Uncovered{path, fmt.Sprintf(format, args...)}
}

// Summary returns what decides how the job may end, for a job that every operator must run.
func (m *Manifest) Summary() (*history.JobSpec, *Uncovered) {
	run := m.Spec.Run
	spec := &history.JobSpec{
		Roles: map[string]history.RoleSpec{}, AllWorkers: m.Spec.SuccessPolicy == "AllWorkers", DynamicWorkers: m.Spec.DynamicWorkers,
		CleanPodPolicy: run.Clean, MinAvailable: run.Gang.MinAvailable,
		BackoffLimit: run.BackoffLimit, ActiveDeadlineSeconds: run.Deadline, TTLSecondsAfterFinished: run.TTL,
	}
	for _, key := range slices.Sorted(maps.Keys(m.Spec.Roles)) {
		if problem := m.checkRole(key, spec); problem != nil {
			return nil, problem
		}
		role := m.Spec.Roles[key]
		spec.Roles[strings.ToLower(key)] = history.RoleSpec{Replicas: role.size(), RestartPolicy: role.RestartPolicy}
	}
	policy := func(key string) []string { return []string{"spec", "runPolicy", key} }
	switch chiefs := spec.Roles[Chief].Replicas + spec.Roles[Master].Replicas; {
	case chiefs > 1:
		return nil, uncovered([]string{"spec", "tfReplicaSpecs"}, "the job has %d chiefs and masters; give it one at most", chiefs)
	case chiefs+spec.Roles[Worker].Replicas == 0:
		return nil, uncovered([]string{"spec", "tfReplicaSpecs"}, "nothing decides the job; give it a Chief or a Worker")
	case m.Spec.SuccessPolicy != "" && !spec.AllWorkers:
		const reason = "%q is no successPolicy; write AllWorkers, or leave it out"
		return nil, uncovered([]string{"spec", "successPolicy"}, reason, m.Spec.SuccessPolicy)
	case run.Clean != "" && !slices.Contains(CleanPolicies, run.Clean):
		const reason = "%q is no cleanPodPolicy; write one of %s"
		return nil, uncovered(policy("cleanPodPolicy"), reason, run.Clean, strings.Join(CleanPolicies, ", "))
	case run.ManagedBy != "" && run.ManagedBy != "kubeflow.org/training-operator":
		return nil, uncovered(policy("managedBy"), "the job is managed by %s, and not by the operator", run.ManagedBy)
	case ptr.Deref(run.BackoffLimit, 0) < 0, ptr.Deref(run.TTL, 0) < 0, ptr.Deref(run.Deadline, 1) < 1:
		const reason = "backoffLimit and ttlSecondsAfterFinished begin at 0, and activeDeadlineSeconds at 1"
		return nil, uncovered([]string{"spec", "runPolicy"}, reason)
	}
	return spec, nil
}

func (m *Manifest) checkRole(key string, others *history.JobSpec) *Uncovered {
	role, name := m.Spec.Roles[key], strings.ToLower(key)
	at := func(path ...string) []string { return append([]string{"spec", "tfReplicaSpecs", key}, path...) }
	pod := role.Template.Spec
	switch last := fmt.Sprintf("%s-%s-%d", cmp.Or(m.Metadata.Name, m.Metadata.GenerateName+"xxxxx"), name, role.size()-1); {
	case RoleKeys[name] == "":
		return uncovered(at(), "%q is no role; write one of Chief, Master, PS, Worker, Evaluator", key)
	case others.Roles[name].Replicas > 0:
		return uncovered(at(), "the role %s is given twice; remove one of them", RoleKeys[name])
	case role.size() < 1:
		return uncovered(at("replicas"), "%s has %d replicas; give it 1 or more, or leave the role out", key, role.size())
	case role.RestartPolicy != "" && !slices.Contains(RestartPolicies, role.RestartPolicy):
		const reason = "%q is no restartPolicy; write one of %s"
		return uncovered(at("restartPolicy"), reason, role.RestartPolicy, strings.Join(RestartPolicies, ", "))
	case mainOf(&pod) == nil:
		return uncovered(at("template", "spec", "containers"), "%s has no container named %s; rename the one that trains", key, MainContainer)
	case slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Image == "" }):
		return uncovered(at("template", "spec", "containers"), "a container of %s has no image; give it any", key)
	case len(validation.IsDNS1035Label(last)) > 0:
		const reason = "%q cannot name a Service; give the job a short name of lower-case letters, digits and dashes"
		return uncovered([]string{"metadata", "name"}, reason, last)
	}
	return nil
}

// Extension returns an annotation with which a job asks tfjoblab's operator for more than the contract, or "".
func Extension(annotations map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.HasPrefix(key, "tfjoblab.io/") {
			return key
		}
	}
	return ""
}

func (r RoleManifest) size() int { return int(ptr.Deref(r.Replicas, 1)) }

// role finds a role whatever its spelling.
func (m *Manifest) role(name string) (RoleManifest, bool) {
	for key, role := range m.Spec.Roles {
		if strings.EqualFold(key, name) {
			return role, true
		}
	}
	return RoleManifest{}, false
}

func (m *Manifest) size() (total int) {
	for _, role := range m.Spec.Roles {
		total += role.size()
	}
	return total
}

func mainOf(pod *corev1.PodSpec) *corev1.Container {
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == MainContainer }); i >= 0 {
		return &pod.Containers[i]
	}
	return nil
}
