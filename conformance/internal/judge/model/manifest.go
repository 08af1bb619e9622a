package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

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

// Summarize returns what decides how the job may end, for a job that every operator must run.
func Summarize(m *tfjob.Manifest) (*history.JobSpec, *Uncovered) {
	run := m.Spec.Run
	spec := &history.JobSpec{
		Roles: map[string]history.RoleSpec{}, AllWorkers: m.Spec.SuccessPolicy == "AllWorkers", DynamicWorkers: m.Spec.DynamicWorkers,
		CleanPodPolicy: run.Clean, MinAvailable: run.Gang.MinAvailable,
		BackoffLimit: run.BackoffLimit, ActiveDeadlineSeconds: run.Deadline, TTLSecondsAfterFinished: run.TTL,
	}
	for _, key := range slices.Sorted(maps.Keys(m.Spec.Roles)) {
		if problem := checkRole(m, key, spec); problem != nil {
			return nil, problem
		}
		role := m.Spec.Roles[key]
		spec.Roles[strings.ToLower(key)] = history.RoleSpec{Replicas: role.Size(), RestartPolicy: role.RestartPolicy}
	}
	policy := func(key string) []string { return []string{"spec", "runPolicy", key} }
	switch chiefs := spec.Roles[tfjob.Chief].Replicas + spec.Roles[tfjob.Master].Replicas; {
	case chiefs > 1:
		return nil, uncovered([]string{"spec", "tfReplicaSpecs"}, "the job has %d chiefs and masters; give it one at most", chiefs)
	case chiefs+spec.Roles[tfjob.Worker].Replicas == 0:
		return nil, uncovered([]string{"spec", "tfReplicaSpecs"}, "nothing decides the job; give it a Chief or a Worker")
	case m.Spec.SuccessPolicy != "" && !spec.AllWorkers:
		const reason = "%q is no successPolicy; write AllWorkers, or leave it out"
		return nil, uncovered([]string{"spec", "successPolicy"}, reason, m.Spec.SuccessPolicy)
	case run.Clean != "" && !slices.Contains(tfjob.CleanPolicies, run.Clean):
		const reason = "%q is no cleanPodPolicy; write one of %s"
		return nil, uncovered(policy("cleanPodPolicy"), reason, run.Clean, strings.Join(tfjob.CleanPolicies, ", "))
	case run.ManagedBy != "" && run.ManagedBy != "kubeflow.org/training-operator":
		return nil, uncovered(policy("managedBy"), "the job is managed by %s, and not by the operator", run.ManagedBy)
	case ptr.Deref(run.BackoffLimit, 0) < 0, ptr.Deref(run.TTL, 0) < 0, ptr.Deref(run.Deadline, 1) < 1:
		const reason = "backoffLimit and ttlSecondsAfterFinished begin at 0, and activeDeadlineSeconds at 1"
		return nil, uncovered([]string{"spec", "runPolicy"}, reason)
	}
	return spec, nil
}

func checkRole(m *tfjob.Manifest, key string, others *history.JobSpec) *Uncovered {
	role, name := m.Spec.Roles[key], strings.ToLower(key)
	at := func(path ...string) []string { return append([]string{"spec", "tfReplicaSpecs", key}, path...) }
	pod := role.Template.Spec
	switch last := fmt.Sprintf("%s-%s-%d", cmp.Or(m.Metadata.Name, m.Metadata.GenerateName+"xxxxx"), name, max(role.Size()-1, 0)); {
	case tfjob.RoleKeys[name] == "":
		return uncovered(at(), "%q is no role; write one of Chief, Master, PS, Worker, Evaluator", key)
	case others.Roles[name].Replicas > 0:
		return uncovered(at(), "the role %s is given twice; remove one of them", tfjob.RoleKeys[name])
	case role.Size() < 0, role.Size() == 0 && !mayBeEmpty(m, name):
		return uncovered(at("replicas"), "%s has %d replicas; give it 1 or more, or leave the role out", key, role.Size())
	case role.RestartPolicy != "" && !slices.Contains(tfjob.RestartPolicies, role.RestartPolicy):
		const reason = "%q is no restartPolicy; write one of %s"
		return uncovered(at("restartPolicy"), reason, role.RestartPolicy, strings.Join(tfjob.RestartPolicies, ", "))
	case tfjob.Main(&pod) == nil:
		const reason = "%s has no container named %s; rename the one that trains"
		return uncovered(at("template", "spec", "containers"), reason, key, tfjob.MainContainer)
	case slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Image == "" }):
		return uncovered(at("template", "spec", "containers"), "a container of %s has no image; give it any", key)
	case len(validation.IsDNS1035Label(last)) > 0:
		const reason = "%q cannot name a Service; give the job a short name of lower-case letters, digits and dashes"
		return uncovered([]string{"metadata", "name"}, reason, last)
	}
	return nil
}

// mayBeEmpty holds for dynamic workers under a chief, which decides the job however few they are.
func mayBeEmpty(m *tfjob.Manifest, role string) bool {
	return role == tfjob.Worker && m.Spec.DynamicWorkers && hasChief(m)
}

func hasChief(m *tfjob.Manifest) bool {
	_, chief := m.Role(tfjob.Chief)
	_, master := m.Role(tfjob.Master)
	return chief || master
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
