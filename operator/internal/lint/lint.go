// Package lint checks a manifest with no cluster.
package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/json"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// Finding is one thing wrong with a job.
type Finding struct {
	// Invalid is true if the operator refuses the job, and false for a trap.
	Invalid                     bool
	Field, Message, Requirement string
}

// The API server adds five characters to at most this much of a generateName.
const maxGenerateName = 58

// Check returns the validation errors of a TFJob in JSON, then its traps.
func Check(data []byte) []Finding {
	var job v1.TFJob
	if err := json.UnmarshalCaseSensitivePreserveInts(data, &job); err != nil {
		return []Finding{{Invalid: true, Message: "cannot be read: " + err.Error(), Requirement: v1.RuleReadable}}
	}
	if job.Name == "" && job.GenerateName != "" {
		job.Name = job.GenerateName[:min(len(job.GenerateName), maxGenerateName)] + "xxxxx"
	}
	job.Namespace = cmp.Or(job.Namespace, "default")
	spec := v1.Resolve(&job, v1.Defaults{})

	var findings []Finding
	for _, problem := range spec.Problems {
		findings = append(findings, Finding{
			Invalid: true, Field: problem.Field, Message: problem.ErrorBody(), Requirement: cmp.Or(problem.Origin, v1.RuleValid),
		})
	}
	if job.Spec.Unreadable == "" {
		findings = slices.Concat(findings, droppedFields(data), roleTraps(&spec), policyTraps(&spec), findTraps(&job, &spec))
	}
	return append(findings, unknownAnnotations(&job)...)
}

var runPolicyFields = []string{
	"cleanPodPolicy", "ttlSecondsAfterFinished", "activeDeadlineSeconds", "backoffLimit", "schedulingPolicy", "suspend", "managedBy",
}

// droppedFields names what the API server would prune.
func droppedFields(data []byte) []Finding {
	// Without its methods, so that the decoder looks inside.
	type plainSpec v1.Spec
	var job struct {
		v1.TFJob
		Spec plainSpec `json:"spec"`
	}
	unknown, _ := json.UnmarshalStrict(data, &job, json.DisallowUnknownFields) // Check has reported any other error
	var findings []Finding
	for _, err := range unknown {
		located, ok := err.(json.FieldError) //nolint:errorlint // the decoder does not wrap these
		if !ok {
			continue
		}
		const fate = "so kubectl apply refuses the file, and for other clients the API server drops it"
		finding := Finding{Field: located.FieldPath(), Message: "is not a field of TFJob, " + fate}
		if name, ok := strings.CutPrefix(finding.Field, "spec."); ok && slices.Contains(runPolicyFields, name) {
			finding.Message = "is not a field here, " + fate + ": move it to spec.runPolicy." + name
			finding.Requirement = "legacy-top-level-policy-ignored"
		}
		findings = append(findings, finding)
	}
	return findings
}

func roleTraps(spec *v1.Resolved) []Finding {
	var findings []Finding
	for _, role := range spec.Roles {
		path := field.NewPath("spec", "tfReplicaSpecs").Key(role.Key)
		warn := func(at *field.Path, requirement, message string) {
			findings = append(findings, Finding{Field: at.String(), Message: message, Requirement: requirement})
		}
		if role.Key != string(role.Role) {
			warn(path, "role-name-case",
				fmt.Sprintf("Kueue does not see this spelling, and reserves nothing for these pods: write %s", role.Role))
		}
		if inner := v1.RestartPolicy(role.Template.Spec.RestartPolicy); inner != "" && inner != role.RestartPolicy {
			warn(path.Child("template", "spec", "restartPolicy"), "restart-policy-reaches-pods",
				fmt.Sprintf("%s is ignored in the template, and %s applies: move it up beside replicas", inner, role.RestartPolicy))
		}
		decides := role.Role.Leads() || role.Role == v1.Worker && !spec.HasLeader() && !spec.Elastic
		switch {
		case role.RestartPolicy != v1.RestartAlways:
		case role.Role == v1.Evaluator:
			warn(path.Child("restartPolicy"), "stuck-running-after-training",
				"Always starts the evaluator again each time it finishes: use OnFailure")
		case decides && spec.RestartScope != v1.ScopeGroup:
			warn(path.Child("restartPolicy"), "stuck-running-after-training",
				"Always starts this replica again when it finishes, so the job never succeeds: use OnFailure")
		}
	}
	return findings
}

func policyTraps(spec *v1.Resolved) []Finding {
	var findings []Finding
	if spec.AllWorkers && spec.HasLeader() {
		findings = append(findings, Finding{Field: "spec.successPolicy", Requirement: "stragglers-killed-at-first-finish",
			Message: "Kubeflow's operator ignores AllWorkers beside a chief; this one waits for the workers too"})
	}
	if s := spec.SchedulingPolicy; s != nil && s.MinAvailable != nil && int(*s.MinAvailable) > spec.Total() {
		findings = append(findings, Finding{Field: "spec.runPolicy.schedulingPolicy.minAvailable",
			Requirement: "scheduling-policy-not-propagated",
			Message:     fmt.Sprintf("is more than the job's %d replicas, so a gang scheduler never starts it", spec.Total())})
	}
	return findings
}

func unknownAnnotations(job *v1.TFJob) []Finding {
	var findings []Finding
	known := v1.Annotations()
	for _, key := range slices.Sorted(maps.Keys(job.Annotations)) {
		if !strings.HasPrefix(key, v1.AnnotationPrefix) || slices.Contains(known, key) {
			continue
		}
		findings = append(findings, Finding{Field: field.NewPath("metadata", "annotations").Key(key).String(), Requirement: v1.RuleValid,
			Message: "is not an option and has no effect; the nearest is " + nearest(key, known)})
	}
	return findings
}

func nearest(key string, known []string) string {
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(key, a) - levenshtein.ComputeDistance(key, b)
	})
}
