package v1

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	// MaxReplicas limits the sum over a job's roles.
	MaxReplicas = 4096

	// MaxAddressBytes leaves room for the rest of TF_CONFIG in the 128 KiB that Linux allows one variable.
	MaxAddressBytes = 127 << 10
)

// A validation error's Origin is the conformance requirement behind its rule; without one it is RuleValid.
const (
	RuleValid    = "invalid-spec-accepted-silently"
	RuleReadable = "malformed-job-stops-operator"

	ruleName       = "name-not-dns1035"
	ruleNameLength = "name-too-long-for-children"
	ruleEnums      = "enums-unchecked"
	ruleNegative   = "negative-replicas-panic"
	ruleOneChief   = "two-chiefs-admitted"
	ruleDecider    = "no-decider-never-ends"
	ruleSpelling   = "role-name-case"
	ruleManagedBy  = "externally-managed-job-runs-locally"
)

var (
	cleanPodPolicies = []CleanPodPolicy{CleanAll, CleanRunning, CleanNone}
	restartPolicies  = []RestartPolicy{RestartAlways, RestartOnFailure, RestartNever, RestartExitCode}

	specPath  = field.NewPath("spec")
	rolesPath = specPath.Child("tfReplicaSpecs")
)

// validate holds the same rules as the admission policy, which a cluster may lack.
func validate(job *TFJob, keys []string, r *Resolved) field.ErrorList {
	if job.Spec.Unreadable != "" {
		detail := "cannot be read: " + job.Spec.Unreadable
		return field.ErrorList{field.Invalid(specPath, field.OmitValueType{}, detail).WithOrigin(RuleReadable)}
	}
	var problems field.ErrorList
	for _, key := range keys {
		problems = append(problems, validateRole(key, job.Spec.ReplicaSpecs[key], r)...)
	}
	return slices.Concat(validateName(r), problems, validateShape(r), validatePolicies(&job.Spec), validateOptions(r))
}

func validateName(r *Resolved) field.ErrorList {
	path := field.NewPath("metadata", "name")
	if len(validation.IsDNS1035Label(r.Name)) > 0 {
		const detail = "must be a DNS-1035 label (at most 63 lower-case letters, digits and '-', starting with a letter), " +
			"since Services are named after it"
		return field.ErrorList{field.Invalid(path, r.Name, detail).WithOrigin(ruleName)}
	}
	for _, role := range r.Roles {
		if last := ReplicaName(r.Name, role.Role, role.Replicas-1); role.Replicas > 0 && len(last) > validation.DNS1035LabelMaxLength {
			detail := fmt.Sprintf("is too long: the Service name %q must be at most 63 characters", last)
			return field.ErrorList{field.Invalid(path, r.Name, detail).WithOrigin(ruleNameLength)}
		}
	}
	return nil
}

func validateRole(key string, spec ReplicaSpec, r *Resolved) (problems field.ErrorList) {
	path := rolesPath.Key(key)
	role, known := ParseRole(key)
	if !known {
		return field.ErrorList{field.NotSupported(path, key, Roles).WithOrigin(ruleEnums)}
	}
	if first := r.Role(role).Key; first != key {
		return field.ErrorList{field.Invalid(path, key, fmt.Sprintf("is the same role as %q", first)).WithOrigin(ruleSpelling)}
	}
	problems = notNegative(path.Child("replicas"), spec.Replicas).WithOrigin(ruleNegative)
	if role.Leads() && spec.Replicas != nil && *spec.Replicas > 1 {
		problems = append(problems,
			field.Invalid(path.Child("replicas"), *spec.Replicas, "must be at most 1 for a Chief or Master").WithOrigin(ruleOneChief))
	}
	problems = append(problems, supported(path.Child("restartPolicy"), spec.RestartPolicy, restartPolicies...)...)

	containers := path.Child("template", "spec", "containers")
	if MainContainer(&spec.Template.Spec) == nil {
		problems = append(problems, field.Required(containers, "one container must be named "+ContainerName))
	}
	for i := range spec.Template.Spec.Containers {
		if strings.TrimSpace(spec.Template.Spec.Containers[i].Image) == "" {
			problems = append(problems, field.Required(containers.Index(i).Child("image"), "every container needs an image"))
		}
	}
	return problems
}

func validateShape(r *Resolved) (problems field.ErrorList) {
	if r.Role(Chief).Key != "" && r.Role(Master).Key != "" {
		problems = append(problems, field.Forbidden(rolesPath, "a job may have a Chief or a Master, not both").WithOrigin(ruleOneChief))
	}
	if !r.HasLeader() && r.Role(Worker).Replicas == 0 {
		problems = append(problems,
			field.Required(rolesPath, "a job needs a Chief, a Master or at least one Worker to decide its outcome").WithOrigin(ruleDecider))
	}
	if r.Total() > MaxReplicas {
		return append(problems, field.Forbidden(rolesPath, fmt.Sprintf("a job may have at most %d replicas in all", MaxReplicas)))
	}
	size := 0
	for _, role := range r.Roles {
		if listed := role.Role != Worker || !r.Dynamic; listed && role.Replicas > 0 {
			size += role.Replicas * len(`"`+r.Address(role, role.Replicas-1)+`",`)
		}
	}
	if size > MaxAddressBytes {
		problems = append(problems, field.Forbidden(rolesPath,
			"TF_CONFIG would exceed the 128 KiB that Linux allows a variable: use fewer replicas, a shorter name or enableDynamicWorker"))
	}
	return problems
}

func validatePolicies(spec *Spec) field.ErrorList {
	run, path := &spec.RunPolicy, specPath.Child("runPolicy")
	problems := slices.Concat(
		supported(specPath.Child("successPolicy"), spec.SuccessPolicy, AllWorkers),
		supported(path.Child("cleanPodPolicy"), run.CleanPodPolicy, cleanPodPolicies...),
		notNegative(path.Child("ttlSecondsAfterFinished"), run.TTLSecondsAfterFinished),
		notNegative(path.Child("activeDeadlineSeconds"), run.ActiveDeadlineSeconds),
		notNegative(path.Child("backoffLimit"), run.BackoffLimit),
	)
	if s := run.SchedulingPolicy; s != nil {
		problems = append(problems, notNegative(path.Child("schedulingPolicy", "minAvailable"), s.MinAvailable)...)
	}
	if managers := []string{ManagedByOperator, ManagedByMultiKueue}; run.ManagedBy != nil && !slices.Contains(managers, *run.ManagedBy) {
		problems = append(problems, field.NotSupported(path.Child("managedBy"), *run.ManagedBy, managers).WithOrigin(ruleManagedBy))
	}
	return problems
}

func validateOptions(r *Resolved) (problems field.ErrorList) {
	if r.Elastic && (!r.Dynamic || r.Role(Worker).Replicas == 0) {
		problems = append(problems,
			field.Invalid(annotationPath("elastic"), "true", "needs spec.enableDynamicWorker and at least one Worker"))
	}
	if r.RestartScope == ScopeGroup && r.Dynamic {
		problems = append(problems,
			field.Invalid(annotationPath("restart-scope"), ScopeGroup, "needs a fixed group, so not spec.enableDynamicWorker"))
	}
	return problems
}

// supported lets the empty value pass, as it means the default.
func supported[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), allowed).WithOrigin(ruleEnums)}
}

func notNegative[T int32 | int64](path *field.Path, n *T) field.ErrorList {
	if n == nil || *n >= 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, *n, "must not be negative")}
}
