package main

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func cleaningByDefault(policy v1.CleanPodPolicy) app.Hooks {
	return misreading(func(in *plan.Input) { in.Config.CleanPodPolicy = policy })
}

var (
	_ = mutant("cleans-running-by-default", cleaningByDefault(v1.CleanRunning), "independent-workers-killed", "failed-job-loses-logs")
	_ = mutant("cleans-nothing-by-default", cleaningByDefault(v1.CleanNone), "default-clean-policy-leaves-ps")
)

// misjudging changes what has been found out about containers.
func misjudging(change func(*plan.Finding)) app.Hooks {
	return misreading(func(in *plan.Input) {
		for topic, f := range in.Findings {
			change(&f)
			in.Findings[topic] = f
		}
	})
}

var _ = mutant("takes-work-for-idleness", misjudging(func(f *plan.Finding) {
	if f.Worked {
		f.Calm = time.Hour
	}
}), "working-worker-killed", "working-evaluator-killed", "working-sidecar-killed", "working-straggler-taken-as-done", "hang-goes-unnoticed",
	"hung-chief-never-ends")

var _ = mutant("takes-silence-for-idleness", misjudging(func(f *plan.Finding) { f.NoUsage = "" }), "unseen-work-taken-for-idle")

var _ = mutant("only-reports-a-stall", forcingOption("stall-action", "Report"), "hung-chief-never-ends", "stalled-job-not-restarted")

var _ = mutant("stops-work-in-silence", misacting(func(_ plan.Input, out *plan.Result) { out.AtWork = nil }), "stopped-work-unannounced")

var _ = mutant("never-takes-no-for-an-answer", misreading(func(in *plan.Input) { in.Unchangeable = nil }),
	"refused-stop-leaves-pod-running")

var _ = mutant("excuses-peers-for-long", forcingOption("peer-grace", "1h"), "peer-excuses-never-end")

var _ = mutant("counts-sidecar-restarts", misreadingPods(func(pod *corev1.Pod) {
	if len(pod.Status.InitContainerStatuses) > 0 {
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	}
}), "sidecar-restart-fails-job")

var _ = mutant("keeps-the-hosts-dns", misbuilding(func(pod *corev1.Pod) { pod.Spec.DNSPolicy = "" }), "host-network-peers-unresolvable")

var _ = mutant("adopts-nothing", misacting(func(_ plan.Input, out *plan.Result) {
	out.Update = slices.DeleteFunc(out.Update, func(u plan.Update) bool { return len(u.Old.GetOwnerReferences()) == 0 })
}), "own-orphans-block-job")

var _ = mutant("adopts-any-program", misreading(func(in *plan.Input) {
	for _, role := range in.Job.Spec.ReplicaSpecs {
		main := &role.Template.Spec.Containers[0]
		main.Env = slices.DeleteFunc(main.Env, func(e corev1.EnvVar) bool { return e.Name == "LEARNING_RATE" })
	}
}), "orphans-adopted-blindly")

var _ = mutant("never-gives-way", misreading(func(in *plan.Input) { in.BehindHolder = false }), "quota-holders-never-give-way")

var _ = mutant("reads-no-namespace", misreading(func(in *plan.Input) { in.Config.NamespaceAnnotations = nil }),
	"namespace-defaults-ignored")
