package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// endlessSidecars are the names that proxies and log shippers go by. They never exit, and have no work of their own to finish.
var endlessSidecars = []string{
	"istio-proxy", "linkerd-proxy", "envoy", "envoy-sidecar", "consul-dataplane", "kuma-sidecar", "daprd",
	"cloud-sql-proxy", "cloudsql-proxy", "oauth-proxy", "oauth2-proxy", "kube-rbac-proxy", "vault-agent",
	"fluent-bit", "fluentbit", "fluentd", "filebeat", "promtail", "logtail", "otc-container",
}

// unended reports another container than tensorflow that has yet to end, or that the kubelet will start again.
func unended(c *corev1.ContainerStatus) bool {
	return c.Name != v1.ContainerName && (c.State.Terminated == nil || c.State.Terminated.ExitCode != 0 && c.RestartCount > 0)
}

func sidecarRuns(pod *corev1.Pod) bool { return someContainer(pod, unended) }

// sidecarsOf leaves out init containers, which the kubelet stops by itself once all the others have ended.
func sidecarsOf(pod *corev1.Pod) (sidecars []*corev1.ContainerStatus) {
	for i := range pod.Status.ContainerStatuses {
		if c := &pod.Status.ContainerStatuses[i]; unended(c) {
			sidecars = append(sidecars, c)
		}
	}
	return sidecars
}

// awaitedSidecars are those that may have work to finish, such as an upload.
func awaitedSidecars(v *view, pod *corev1.Pod) []*corev1.ContainerStatus {
	return slices.DeleteFunc(sidecarsOf(pod), func(c *corev1.ContainerStatus) bool {
		return slices.Contains(endlessSidecars, c.Name) || slices.Contains(v.spec.IgnoreSidecars, c.Name)
	})
}

// waitForSidecars is for a pod whose tensorflow container has exited. Only a success can have left them anything to do.
func waitForSidecars(v *view, pod *corev1.Pod, success bool, p patience) wait {
	awaited := awaitedSidecars(v, pod)
	switch {
	case v.spec.SidecarGrace != nil:
		return p.unless("sidecar-grace", v.spec.SidecarGrace).with(v, pod)
	case success && len(sidecarsOf(pod)) == 0:
		return wait{goesOn: !silent(v, pod)} // The pod is about to end.
	case len(awaited) == 0:
		return wait{}
	case !success:
		return wait{doubt: "the training has failed"}
	}
	return p.with(v, pod, awaited...)
}

// sidecarPatience is for a job with no verdict yet. Its deadline cannot undo a result, but it ends the benefit of the doubt.
func sidecarPatience(v *view, exitedAt time.Time) patience {
	if deadline, limited := deadlineOf(v, &v.Job.Status); limited && v.reached(deadline) {
		return whileAtWork(v, exitedAt)
	}
	return untilIdle(v, exitedAt)
}

func namesOf(containers []*corev1.ContainerStatus) []string {
	names := make([]string, len(containers))
	for i, c := range containers {
		names[i] = c.Name
	}
	return names
}

func sidecarCrashes(v *view, pod *corev1.Pod) bool {
	return slices.ContainsFunc(awaitedSidecars(v, pod), func(c *corev1.ContainerStatus) bool { return restartsOf(c) > 0 })
}
