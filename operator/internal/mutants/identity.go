package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// rewritingEnv replaces a pattern in one variable of each new pod.
func rewritingEnv(name, pattern, replacement string) app.Hooks {
	expression := regexp.MustCompile(pattern)
	return misbuilding(func(pod *corev1.Pod) {
		env := v1.MainContainer(&pod.Spec).Env
		for i := range env {
			if env[i].Name == name {
				env[i].Value = expression.ReplaceAllString(env[i].Value, replacement)
			}
		}
	})
}

var _ = mutant("names-services-apart", planning(func(in plan.Input, real plan.Func) plan.Result {
	const suffix = "-svc"
	in.Services = misseeing(in.Services, func(service *corev1.Service) { service.Name = strings.TrimSuffix(service.Name, suffix) })
	out := real(in)
	for _, service := range all[*corev1.Service](out.Create) {
		service.Name += suffix
	}
	return out
}), "children-have-stable-names")

var _ = mutant("overwrites-the-environment", misreadingRoles(func(role *v1.ReplicaSpec) {
	v1.MainContainer(&role.Template.Spec).Env = nil
}), "template-reaches-pods")

var _ = mutant("prunes-template-metadata", misreadingRoles(func(role *v1.ReplicaSpec) {
	role.Template.Labels, role.Template.Annotations = nil, nil
}), "template-metadata-dropped")

var _ = mutant("every-task-has-index-0", rewritingEnv("TF_CONFIG", `"index":\d+`, `"index":0`),
	"tfconfig-lists-the-cluster", "multi-worker-training")

var _ = mutant("always-sets-tfconfig", misbuilding(func(pod *corev1.Pod) {
	main := v1.MainContainer(&pod.Spec)
	if !slices.ContainsFunc(main.Env, func(variable corev1.EnvVar) bool { return variable.Name == "TF_CONFIG" }) {
		alone := `{"cluster":{"worker":["` + pod.Name + `:2222"]},"task":{"type":"worker","index":0}}`
		main.Env = append(main.Env, corev1.EnvVar{Name: "TF_CONFIG", Value: alone})
	}
}), "tfconfig-on-single-replica")

var _ = mutant("omits-the-evaluator", rewritingEnv("TF_CONFIG", `"evaluator":\[[^]]*\],`, ""), "evaluator-in-cluster-spec")

var _ = mutant("omits-the-environment", rewritingEnv("TF_CONFIG", `,"environment":"cloud"`, ""), "tfconfig-environment-missing")

var _ = mutant("assumes-cluster-local", misreading(func(in *plan.Input) { in.Config.ClusterDomain = "cluster.local" }),
	"hardcoded-cluster-domain")

var _ = mutant("always-uses-port-2222", misreadingRoles(func(role *v1.ReplicaSpec) {
	v1.MainContainer(&role.Template.Spec).Ports = nil
}), "custom-port-ignored")

var _ = mutant("selects-on-a-missing-label", misbuilding(func(service *corev1.Service) {
	service.Spec.Selector["group-name"] = "kubeflow.org"
}), "service-selector-misses-pod", "parameter-server-training")

var _ = mutant("knows-only-canonical-roles", misacting(func(in plan.Input, out *plan.Result) {
	for key := range in.Job.Spec.ReplicaSpecs {
		if !slices.Contains(v1.Roles[:], v1.Role(key)) {
			out.Status = nil
		}
	}
}), "role-name-case")

var _ = mutant("calls-the-cluster-sparse", rewritingEnv("TF_CONFIG", `"cluster"`, `"sparseCluster"`), "sparse-config-wrong-key")

var _ = mutant("omits-the-chief", rewritingEnv("TF_CONFIG", `,"chief":\[[^]]*\]`, ""), "sparse-config-omits-chief")

var _ = mutant("names-another-namespace", rewritingEnv("TF_CONFIG", `\.[a-z0-9-]+\.svc`, ".default.svc"), "tfconfig-lists-the-cluster")

var _ = mutant("services-list-no-ports", misbuilding(func(service *corev1.Service) { service.Spec.Ports = nil }), "service-omits-ports")

var _ = mutant("takes-the-port-of-the-first-container", misreadingRoles(func(role *v1.ReplicaSpec) {
	v1.MainContainer(&role.Template.Spec).Ports = role.Template.Spec.Containers[0].Ports
}), "custom-port-ignored")

var _ = mutant("knows-one-spelling-of-evaluator", misreading(func(in *plan.Input) {
	delete(in.Job.Spec.ReplicaSpecs, "evaluator")
}), "role-name-case")

var _ = mutant("selects-on-the-labels-of-the-template", misacting(func(in plan.Input, out *plan.Result) {
	for _, service := range all[*corev1.Service](out.Create) {
		maps.Copy(service.Spec.Selector, in.Job.Spec.ReplicaSpecs[string(roleOf(in, service))].Template.Labels)
	}
}), "service-selector-misses-pod")
