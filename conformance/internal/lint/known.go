package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// exposure says that a field of a job lays it open to a fault.
type exposure struct{ field, requirement string }

// knownFaults warns of each fault of the target that the job would meet, once, unless it is among those said.
func (l Linter) knownFaults(job *tfjob.Manifest, said []Finding) (findings []Finding) {
	for _, e := range exposures(job) {
		r, err := requirement.Find(e.requirement)
		same := func(f Finding) bool { return f.Requirement == r.ID }
		if err != nil || l.Faults[r.ID] == "" || slices.ContainsFunc(said, same) || slices.ContainsFunc(findings, same) {
			continue
		}
		message := strings.TrimSpace(fmt.Sprintf("%s: %s %s", l.Faults[r.ID], r.Harm, r.Workaround))
		findings = append(findings, Finding{Field: e.field, Message: message, Requirement: r.ID})
	}
	return findings
}

// exposures holds only the faults that something in a manifest brings on. Those that any job may meet are in the track record.
func exposures(job *tfjob.Manifest) (all []exposure) {
	when := func(holds bool, field string, requirements ...string) {
		for _, id := range requirements {
			if holds {
				all = append(all, exposure{field, id})
			}
		}
	}
	const policy = "spec.runPolicy."
	run := job.Spec.Run
	sizes, policies := map[string]int{}, map[string]bool{}
	gang := run.Gang.MinAvailable != nil || run.Gang.Queue != "" || run.Gang.PriorityClass != "" || run.Gang.MinResources != nil
	for _, key := range slices.Sorted(maps.Keys(job.Spec.Roles)) {
		role, at, name := job.Spec.Roles[key], rolePath(key).String(), strings.ToLower(key)
		pod, restart := role.Template.Spec, role.RestartPolicy
		sizes[name] = role.Size()
		when(sizes[name] == 0, at+".replicas", "zero-replicas-pod-churn")
		if sizes[name] == 0 {
			continue
		}
		policies[restart] = true
		gang = gang || pod.SchedulerName == "volcano"
		inPlace := restart == tfjob.OnFailure || restart == tfjob.Always

		when(name == tfjob.PS && run.Clean == "", at, "default-clean-policy-leaves-ps")
		when(name == tfjob.PS && run.Clean != "" && run.Clean != "None", at, "ps-outlives-job")
		when(name == tfjob.Evaluator && run.Clean != "" && run.Clean != "None", at, "evaluator-killed-before-final-eval")
		when(restart == tfjob.ExitCode, at+".restartPolicy",
			"exitcode-retry-fails-job", "exitcode-range-mismatch", "permanent-exit-stuck-restarting")
		when(restart == tfjob.ExitCode && run.BackoffLimit != nil, policy+"backoffLimit", "exitcode-ignores-backoff-limit")
		when(restart == tfjob.ExitCode && name == tfjob.Worker && job.Spec.DynamicWorkers,
			at+".restartPolicy", "dynamic-worker-permanent-exit")
		when(inPlace, at+".restartPolicy", "evicted-onfailure-pod-fails-job", "graceful-pod-delete-fails-job")
		when(inPlace && run.BackoffLimit != nil && len(pod.InitContainers) > 0,
			at+".template.spec.initContainers", "init-crashloop-escapes-backoff")
		when(len(pod.Containers) > 1 && name != tfjob.PS, at+".template.spec.containers", "sidecar-blocks-completion")
		when(len(role.Template.Labels)+len(role.Template.Annotations) > 0, at+".template.metadata", "template-metadata-dropped")
		for i, c := range pod.Containers {
			at := fmt.Sprintf("%s.template.spec.containers[%d]", at, i)
			has := func(match func(corev1.ContainerPort) bool) bool {
				return c.Name == tfjob.MainContainer && slices.ContainsFunc(c.Ports, match)
			}
			when(has(func(p corev1.ContainerPort) bool { return p.Name == "" }), at+".ports", "unnamed-port-breaks-service")
			when(has(func(p corev1.ContainerPort) bool { return p.Name == "tfjob-port" && p.ContainerPort != 2222 }),
				at+".ports", "custom-port-ignored")
			when(pod.HostNetwork && has(func(p corev1.ContainerPort) bool { return p.Name == "" && p.ContainerPort == 2222 }),
				at+".ports", "host-network-port-clash")
			when(c.ReadinessProbe != nil && len(job.Spec.Roles)+sizes[name] > 2,
				at+".readinessProbe", "peers-unresolvable-until-ready")
		}
	}
	led := sizes[tfjob.Chief]+sizes[tfjob.Master] > 0
	queued := job.Metadata.Labels[tfjob.QueueLabel] != ""
	suspension := policy + "suspend"
	if queued {
		suspension = "metadata.labels[kueue.x-k8s.io/queue-name]"
	}

	when((policies[""] || policies[tfjob.Never]) && (policies[tfjob.ExitCode] || policies[tfjob.OnFailure] || policies[tfjob.Always]),
		"spec."+rolesKey, "restarting-masks-permanent-failure")
	when(led && job.Spec.SuccessPolicy != "", "spec.successPolicy", "stragglers-killed-at-first-finish")
	when(job.Spec.DynamicWorkers, "spec.enableDynamicWorker", "dynamic-worker-loss-fails-job", "sparse-config-wrong-key")
	when(job.Spec.DynamicWorkers && led, "spec.enableDynamicWorker", "sparse-config-omits-chief")
	when(job.Spec.DynamicWorkers && sizes[tfjob.PS] > 1, "spec.enableDynamicWorker", "sparse-ps-index-out-of-range")
	when(run.Clean == "Running", policy+"cleanPodPolicy", "services-leak-after-finish")
	when(run.Clean == "None" && (run.BackoffLimit != nil || run.Deadline != nil), policy+"cleanPodPolicy", "clean-none-ignored-on-limit")
	when(run.Deadline != nil, policy+"activeDeadlineSeconds", "deadline-never-fires")
	when(run.Deadline != nil && gang, policy+"activeDeadlineSeconds", "deadline-ignored-while-gang-waits")
	when(run.TTL != nil, policy+"ttlSecondsAfterFinished", "ttl-not-honoured")
	when(run.TTL != nil && gang, policy+"ttlSecondsAfterFinished", "podgroup-churn-after-finish")
	when(run.TTL != nil && (queued || run.Suspend), policy+"ttlSecondsAfterFinished", "suspend-with-ttl")
	when(queued || run.Suspend, suspension, "suspend-not-supported", "quick-resume-fails-job")
	when(queued, suspension, "quota-freed-while-pods-terminate")
	when(run.ManagedBy == tfjob.MultiKueue, policy+"managedBy", "externally-managed-job-runs-locally")
	when(gang, policy+"schedulingPolicy", "pods-created-before-gang-admitted", "podgroup-admission-not-noticed")
	when(gang && run.Gang.Queue == "", policy+"schedulingPolicy", "podgroup-empty-queue")
	return all
}
