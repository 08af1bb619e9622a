package v1

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Defaults are the settings from outside a job that shape it.
type Defaults struct {
	CleanPodPolicy CleanPodPolicy
	ClusterDomain  string
	// The annotations of the namespace win over those of the cluster, and the job's over both.
	ClusterAnnotations, NamespaceAnnotations map[string]string
}

// Resolved is a job's spec and options with defaults applied. It is never stored.
// Where the job is invalid, the value here is the one that can do the least harm.
type Resolved struct {
	Options
	RunPolicy
	Name, Namespace string
	ClusterDomain   string
	// Roles is in the order of the package's Roles.
	Roles      []RoleSpec
	AllWorkers bool
	Dynamic    bool
	Problems   field.ErrorList
}

// RoleSpec is a ReplicaSpec with defaults applied.
type RoleSpec struct {
	Role Role
	// Key is the role as the job spells it.
	Key           string
	Replicas      int
	RestartPolicy RestartPolicy
	Port          int32
	Template      *corev1.PodTemplateSpec
}

// Resolve applies defaults to the job and validates it, without changing it.
func Resolve(job *TFJob, defaults Defaults) Resolved {
	r := Resolved{
		RunPolicy:     job.Spec.RunPolicy,
		Name:          job.Name,
		Namespace:     job.Namespace,
		ClusterDomain: defaults.ClusterDomain,
		AllWorkers:    job.Spec.SuccessPolicy != "",
		Dynamic:       job.Spec.EnableDynamicWorker,
	}
	if r.CleanPodPolicy == "" {
		r.CleanPodPolicy = cmp.Or(defaults.CleanPodPolicy, CleanIdle)
	} else if !slices.Contains(cleanPodPolicies, r.CleanPodPolicy) {
		r.CleanPodPolicy = CleanNone
	}
	r.TTLSecondsAfterFinished = unlessNegative(r.TTLSecondsAfterFinished)
	r.ActiveDeadlineSeconds = unlessNegative(r.ActiveDeadlineSeconds)
	r.BackoffLimit = unlessNegative(r.BackoffLimit)

	keys := slices.Sorted(maps.Keys(job.Spec.ReplicaSpecs))
	for _, role := range Roles {
		at := slices.IndexFunc(keys, func(key string) bool { parsed, _ := ParseRole(key); return parsed == role })
		if at >= 0 {
			r.Roles = append(r.Roles, resolveRole(role, keys[at], job.Spec.ReplicaSpecs[keys[at]]))
		}
	}
	r.inherit(defaults)
	r.Problems = r.read(job.Annotations)
	r.Problems = append(r.Problems, validate(job, keys, &r)...)
	return r
}

// inherit takes the options that others have set. Those never make a job invalid: one that is bad or does not fit is left out.
func (r *Resolved) inherit(defaults Defaults) {
	r.Options = defaultOptions
	r.read(defaults.ClusterAnnotations)
	r.read(defaults.NamespaceAnnotations)
	r.Elastic = r.Elastic && r.Dynamic && r.Role(Worker).Replicas > 0
	if r.Dynamic {
		r.RestartScope = ScopeReplica
	}
}

func resolveRole(role Role, key string, spec ReplicaSpec) RoleSpec {
	resolved := RoleSpec{
		Role:          role,
		Key:           key,
		Replicas:      min(max(int(ptr.Deref(spec.Replicas, 1)), 0), MaxReplicas+1),
		RestartPolicy: cmp.Or(spec.RestartPolicy, RestartNever),
		Port:          DefaultPort,
		Template:      &spec.Template,
	}
	if c := MainContainer(&spec.Template.Spec); c != nil {
		for _, port := range c.Ports {
			if port.Name == PortName {
				resolved.Port = port.ContainerPort
			}
		}
	}
	return resolved
}

func unlessNegative[T int32 | int64](n *T) *T {
	if n != nil && *n < 0 {
		return nil
	}
	return n
}

// MainContainer returns the container that runs TensorFlow, or nil.
func MainContainer(pod *corev1.PodSpec) *corev1.Container {
	for i := range pod.Containers {
		if pod.Containers[i].Name == ContainerName {
			return &pod.Containers[i]
		}
	}
	return nil
}

// MemoryOf returns the figure that decides when the tensorflow container is killed, or zero.
func MemoryOf(pod *corev1.PodSpec) resource.Quantity {
	for _, list := range MemoryLists(pod) {
		if size, set := list[corev1.ResourceMemory]; set {
			return size
		}
	}
	return resource.Quantity{}
}

// MemoryLists returns the lists that bear on the tensorflow container, the limits before the requests.
func MemoryLists(pod *corev1.PodSpec) []corev1.ResourceList {
	var own, whole corev1.ResourceRequirements
	if main := MainContainer(pod); main != nil {
		own = main.Resources
	}
	if pod.Resources != nil {
		whole = *pod.Resources
	}
	return []corev1.ResourceList{own.Limits, whole.Limits, own.Requests, whole.Requests}
}

// Role returns the spec of a role; one that the job lacks has no replicas.
func (r *Resolved) Role(role Role) RoleSpec {
	for _, spec := range r.Roles {
		if spec.Role == role {
			return spec
		}
	}
	return RoleSpec{Role: role}
}

// HasLeader reports whether the job has a Chief or a Master.
func (r *Resolved) HasLeader() bool { return r.Role(Chief).Replicas+r.Role(Master).Replicas > 0 }

// Total is the number of replicas over all roles.
func (r *Resolved) Total() int {
	total := 0
	for _, spec := range r.Roles {
		total += spec.Replicas
	}
	return total
}

// Address is where peers reach a replica.
func (r *Resolved) Address(role RoleSpec, index int) string {
	host := ReplicaName(r.Name, role.Role, index) + "." + r.Namespace + ".svc"
	if r.ClusterDomain != "" {
		host += "." + r.ClusterDomain
	}
	return host + ":" + strconv.Itoa(int(role.Port))
}
