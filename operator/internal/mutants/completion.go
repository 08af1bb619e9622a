package main

import (
	"log"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// forcingOption has the planner read one of our annotations as value, whatever the job says.
func forcingOption(name, value string) app.Hooks {
	return misreading(func(in *plan.Input) {
		metav1.SetMetaDataAnnotation(&in.Job.ObjectMeta, v1.AnnotationPrefix+name, value)
	})
}

// showPodsAs gives the pods in one phase another status.
func showPodsAs(in *plan.Input, phase corev1.PodPhase, status corev1.PodStatus) {
	in.Pods = slices.Clone(in.Pods)
	for i, pod := range in.Pods {
		if pod.Status.Phase == phase {
			in.Pods[i] = pod.DeepCopy()
			in.Pods[i].Status = status
		}
	}
}

func somePodIs(in plan.Input, phase corev1.PodPhase) bool {
	return slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == phase })
}

var _ = mutant("waits-for-every-worker", misreading(func(in *plan.Input) {
	in.Job.Spec.SuccessPolicy = "AllWorkers"
}), "chief-exit-not-success", "worker0-exit-not-success")

var _ = mutant("ignores-success-policy", misreading(func(in *plan.Input) {
	in.Job.Spec.SuccessPolicy = ""
}), "all-workers-policy")

var _ = mutant("first-exit-decides", misreading(func(in *plan.Input) {
	if somePodIs(*in, corev1.PodSucceeded) {
		showPodsAs(in, corev1.PodRunning, corev1.PodStatus{Phase: corev1.PodSucceeded})
	}
}), "worker0-exit-not-success", "ps-and-evaluator-never-decide")

var _ = mutant("overlooks-failed-pods", misreading(func(in *plan.Input) {
	showPodsAs(in, corev1.PodFailed, corev1.PodStatus{Phase: corev1.PodRunning})
}), "deciding-replica-fails-job", "ps-failure-ignored")

var _ = mutant("crashes-without-workers", misreading(func(in *plan.Input) {
	if _, ok := in.Job.Spec.ReplicaSpecs[string(v1.Worker)]; !ok {
		log.Fatal("the job has no workers")
	}
}), "chief-only-job-crashes-operator")

var (
	_ = mutant("awaits-stragglers-for-ever", forcingOption("straggler-grace", "1000h"), "straggler-wait-is-bounded")
	_ = mutant("awaits-evaluators-for-ever", forcingOption("evaluator-grace", "1000h"), "evaluator-wait-is-bounded")
	_ = mutant("awaits-sidecars-for-ever", forcingOption("sidecar-grace", "1000h"), "sidecar-blocks-completion")
	_ = mutant("awaits-no-sidecar", forcingOption("sidecar-grace", "0s"), "success-before-pod-finishes")
	_ = mutant("protects-no-result", forcingOption("protect-results", "false"), "result-lost-before-observed")
	_ = mutant("protects-results-unasked", forcingOption("protect-results", "true"), "protected-results-strand-no-pod")
)

var _ = mutant("starts-the-clock-with-a-pod", misacting(func(in plan.Input, out *plan.Result) {
	if out.Status != nil && !somePodIs(in, corev1.PodRunning) {
		out.Status.StartTime = nil
	}
}), "deadline-ignored-while-pending")

var _ = mutant("deadline-outlives-success", misacting(func(in plan.Input, out *plan.Result) {
	status, limit := &in.Job.Status, in.Job.Spec.RunPolicy.ActiveDeadlineSeconds
	if status.Is(v1.Succeeded) && limit != nil && in.Now.Sub(status.StartTime.Time) >= time.Duration(*limit)*time.Second {
		status.Condition(v1.Succeeded).Type = v1.Failed
		out.Status = status
	}
}), "finished-job-fails-on-deadline")

var _ = mutant("forgets-finished-workers", misreading(forgetLedger), "finished-worker-rerun-after-gc")

func forgetLedger(in *plan.Input) {
	in.Job.Status.Conditions = slices.DeleteFunc(in.Job.Status.Conditions, func(c v1.Condition) bool { return c.Type == v1.Ledger })
}

// rewriteLedger looks in every condition, since the ledger may be folded into another.
func rewriteLedger(in *plan.Input, pattern, replacement string) {
	expression := regexp.MustCompile(pattern)
	for i, c := range in.Job.Status.Conditions {
		in.Job.Status.Conditions[i].Message = expression.ReplaceAllString(c.Message, replacement)
	}
}

// forgettingAtRestart loses a field of the ledger in each job that an earlier process had started.
func forgettingAtRestart(field string) app.Hooks {
	var inherited sync.Map
	return misreading(func(in *plan.Input) {
		if started, _ := inherited.LoadOrStore(in.Job.UID, in.Job.Status.StartTime != nil); started.(bool) {
			rewriteLedger(in, `"`+field+`":`, `"forgotten":`)
		}
	})
}

var _ = mutant("keeps-finished-workers-in-memory", forgettingAtRestart("done"), "finished-worker-rerun-after-gc")

var _ = mutant("forgets-finished-evaluators", misreading(func(in *plan.Input) {
	rewriteLedger(in, `("done":\{)"Evaluator":"0",?`, "$1")
}), "finished-worker-rerun-after-gc")

// It takes the first workers that have no running pod for those that have finished.
var _ = mutant("only-counts-finished-workers", misreading(func(in *plan.Input) {
	var done []string
	spec := v1.Resolve(in.Job, in.Config.Defaults)
	for index := range spec.Role(v1.Worker).Replicas {
		name := v1.ReplicaName(in.Job.Name, v1.Worker, index)
		runs := slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool {
			return pod.Name == name && pod.Status.Phase == corev1.PodRunning
		})
		if !runs && len(done) < int(in.Job.Status.ReplicaStatuses[v1.Worker].Succeeded) {
			done = append(done, strconv.Itoa(index))
		}
	}
	if len(done) > 0 {
		rewriteLedger(in, `("done":\{[^}]*"Worker":")[^"]*`, "${1}"+strings.Join(done, ","))
	}
}), "finished-worker-rerun-after-gc")

var _ = mutant("goes-by-the-phase-alone", misreadingPods(func(pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodRunning {
		pod.Status.ContainerStatuses = nil
	}
}), "proxy-hides-failure")

var _ = mutant("overlooks-a-pods-own-deadline", misreadingPods(func(pod *corev1.Pod) {
	if pod.Status.Reason == "DeadlineExceeded" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning}
	}
}), "deciding-replica-fails-job")

var _ = mutant("sees-only-the-first-init-container-fail", misreadingPods(func(pod *corev1.Pod) {
	if inits := pod.Status.InitContainerStatuses; len(inits) > 1 && pod.Status.Phase == corev1.PodFailed {
		pod.Status.Phase, pod.Status.InitContainerStatuses = corev1.PodPending, inits[:1]
	}
}), "deciding-replica-fails-job")

var _ = mutant("releases-only-for-a-job-that-exists", app.Hooks{Planner: func(real plan.Func) plan.Func {
	return func(in plan.Input) plan.Result {
		if in.Job == nil {
			return plan.Result{}
		}
		return real(in)
	}
}}, "protected-results-strand-no-pod")
