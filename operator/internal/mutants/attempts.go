package main

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// misremembering takes what matches out of the ledger before it is read.
func misremembering(pattern string) app.Hooks {
	part := regexp.MustCompile(pattern)
	return misreading(func(in *plan.Input) {
		if ledger := in.Job.Status.Condition(v1.Ledger); ledger != nil {
			ledger.Message = part.ReplaceAllString(ledger.Message, "")
		}
	})
}

var (
	_ = mutant("keeps-no-last-lines", forcingOption("attempt-log-lines", "0"), "attempts-not-recorded")
	_ = mutant("forgets-which-pod-it-counted", misremembering(`,"pod":"\w+","node":"[^"]*"`), "attempts-miscounted")
	_ = mutant("returns-to-a-bad-node", misbuilding(func(pod *corev1.Pod) { pod.Spec.Affinity = nil }), "bad-node-not-avoided")
	_ = mutant("overlooks-the-queue", misreading(func(in *plan.Input) { in.Job.Labels = nil }), "queued-job-changed-behind-kueue")
	_ = mutant("reads-no-failure-rules", forcingOption("failure-rules", ""), "failure-rules-ignored")
	_ = mutant("forgets-its-retries", misremembering(`,"retried":\[[^\]]*\]`), "failure-rule-limit-forgotten")
	_ = mutant("waits-to-start-for-ever", forcingOption("start-deadline", "0s"), "start-deadline-ignored")
	_ = mutant("passes-the-memory-ceiling", forcingOption("memory-ceiling", "1Gi"), "memory-ceiling-ignored")
)

var _ = mutant("waits-for-its-record", misacting(func(_ plan.Input, out *plan.Result) {
	if out.Filing != nil {
		out.Create = nil
	}
}), "refused-record-blocks-job")
