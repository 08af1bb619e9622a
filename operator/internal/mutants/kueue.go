package main

import (
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var _ = mutant("drops-scheduling-gates", misbuilding(func(pod *corev1.Pod) {
	pod.Spec.SchedulingGates = nil
}), "kueue-directives-lost")

// firstTemplates holds each job's roles as they were when it first ran.
var firstTemplates sync.Map

var _ = mutant("resumes-with-old-templates", misreading(func(in *plan.Input) {
	if !in.Job.Spec.RunPolicy.Suspend {
		first, _ := firstTemplates.LoadOrStore(in.Job.UID, in.Job.Spec.ReplicaSpecs)
		in.Job.Spec.ReplicaSpecs = first.(map[string]v1.ReplicaSpec)
	}
}), "kueue-directives-lost")

// The cache keeps no pod's gates, but a pod that is on a node has lost them.
var _ = mutant("replaces-pods-that-drift", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		gates := in.Job.Spec.ReplicaSpecs[string(roleOf(in, pod))].Template.Spec.SchedulingGates
		if len(gates) > 0 && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "kueue-ungated-pod-replaced")

var _ = mutant("omits-the-index-label", misbuilding(func(pod *corev1.Pod) {
	delete(pod.Labels, v1.LabelIndex)
}), "kueue-cannot-find-pods")

var _ = mutant("suspension-keeps-ps-active", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Spec.RunPolicy.Suspend && out.Status != nil && in.Job.Status.ReplicaStatuses[v1.PS].Active > 0 {
		out.Status.ReplicaStatuses[v1.PS] = in.Job.Status.ReplicaStatuses[v1.PS]
	}
}), "suspend-not-supported")

var _ = mutant("suspension-keeps-running", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Spec.RunPolicy.Suspend && out.Status != nil && in.Job.Status.Is(v1.Running) {
		out.Status.Condition(v1.Running).Status = corev1.ConditionTrue
	}
}), "kueue-pods-ready-wrong")

var _ = mutant("suspension-clears-the-verdict", misreading(func(in *plan.Input) {
	if in.Job.Spec.RunPolicy.Suspend && in.Job.Status.Finished() {
		in.Job.Status, in.Pods = v1.Status{}, nil
	}
}), "kueue-verdict-misread")

var _ = mutant(amending("stores-the-default-port", granting("patch", "tfjobs")), storingTheDefaultPort, "kueue-pod-sets-changed")

var storingTheDefaultPort = sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	response, err := real.RoundTrip(request)
	job, isStatus := strings.CutSuffix(request.URL.String(), "/status")
	if err != nil || !isStatus {
		return response, err
	}
	const patch = `[{"op":"add","path":"/spec/tfReplicaSpecs/Worker/template/spec/containers/0/ports","value":[{"name":"tfjob-port","containerPort":2222}]}]`
	defaulting, err := http.NewRequestWithContext(request.Context(), http.MethodPatch, job, strings.NewReader(patch))
	if err != nil {
		return nil, err
	}
	defaulting.Header = request.Header.Clone()
	reply, err := real.RoundTrip(defaulting)
	if err != nil {
		return nil, err
	}
	return response, reply.Body.Close()
})

var _ = mutant("ignores-managed-by", misreading(func(in *plan.Input) { in.Job.Spec.RunPolicy.ManagedBy = nil }),
	"externally-managed-job-runs-locally")

var _ = mutant("suspends-managed-jobs", misreading(func(in *plan.Input) {
	if in.Job.Spec.RunPolicy.Suspend {
		in.Job.Spec.RunPolicy.ManagedBy = nil
	}
}), "externally-managed-job-runs-locally")

var _ = mutant("leaves-every-managed-job", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Spec.RunPolicy.ManagedBy != nil {
		*out = plan.Result{}
	}
}), "own-managed-by-ignored")
