package model

import (
	"fmt"
	"slices"
)

// Rule is the ID of a requirement. The catalogue gives its level and its sources.
type Rule string

// ChildRules are about what each child must hold. They need no record of actions.
var ChildRules = []Rule{
	"children-have-stable-names", "service-lacks-owner", "template-reaches-pods", "template-metadata-dropped",
	"kueue-directives-lost", "restart-policy-reaches-pods", "default-restart-policy", "labels-name-the-replica",
	"kueue-cannot-find-pods", "master-label-misplaced", "tfconfig-lists-the-cluster", "custom-port-ignored",
	"sparse-config-wrong-key", "tfconfig-on-single-replica", "tfconfig-in-other-containers", "service-selector-misses-pod",
	"scheduling-policy-not-propagated", "coscheduling-gang-not-formed", "coscheduling-policy-ignored",
	"pods-not-linked-to-podgroup", "gang-scheduler-name-not-set",
}

// Rules lists them all, in the order of docs/contract.md.
var Rules = slices.Concat(ChildRules, []Rule{
	// Pods, Services and PodGroups.
	"deleted-service-comes-back", "podgroup-stale-after-resize", "gang-short-after-finish", "coscheduling-short-after-finish",
	"deleted-podgroup-comes-back", "podgroup-admission-not-noticed",
	// What ended a pod.
	"finished-worker-rerun-after-gc", "never-means-no-retry", "evicted-onfailure-pod-fails-job", "exitcode-retry-fails-job",
	"exitcode-range-mismatch", "missed-pod-deletion", "node-shutdown-strands-replica", "stopped-pod-fails-job",
	"graceful-pod-delete-fails-job", "stopped-pod-spends-backoff-limit", "stopped-pod-taken-as-success",
	"node-shutdown-taken-as-success", "pressure-eviction-taken-as-success", "pod-deleted-without-cause",
	// The verdict.
	"chief-exit-not-success", "hung-chief-is-no-success", "worker0-exit-not-success", "all-workers-policy",
	"ps-and-evaluator-never-decide", "removed-worker-counts-as-succeeded", "deciding-replica-fails-job", "ps-failure-ignored",
	"restarting-masks-permanent-failure", "failure-ends-only-some-jobs", "dynamic-worker-loss-fails-job",
	"dynamic-worker-permanent-exit", "in-place-restarts-reach-backoff-limit", "exitcode-ignores-backoff-limit",
	"evicted-without-exit-code-retried", "limit-failure-lost-with-its-write", "deadline-never-fires",
	"deadline-runs-while-suspended", "huge-deadline-fails-at-once", "verdict-without-cause", "multiple-evaluators-refused",
	"quick-resume-fails-job",
	// Status, clean-up and changes.
	"status-follows-pods", "retry-shows-as-restarting", "pending-counted-as-active", "completion-time-missing",
	"failed-without-completion-time", "replica-counts-wiped-at-finish", "succeeded-job-keeps-active-counts",
	"clean-policy-all", "clean-policy-running", "clean-policy-none", "clean-none-ignored-on-limit",
	"podgroup-churn-after-finish", "coscheduling-group-outlives-job", "service-outlives-cleaned-pod",
	"failed-service-delete-not-retried", "expired-without-verdict", "ttl-not-honoured", "ttl-counts-from-finish",
	"suspend-not-supported", "suspend-with-ttl", "suspend-leaves-podgroup", "suspend-leaves-services",
	"scaling-spares-survivors", "scale-in-past-a-gap-wedges-job", "zero-replicas-pod-churn", "recreated-job-waits-minutes",
})

// fault is a broken rule, as yet without its job and its time. The zero value is none.
type fault struct {
	rule           Rule
	expected, seen string
}

// wrong is the fault of having done something, and owe that of not having done it yet.
func (j *Job) wrong(rule Rule, expected, seen string, args ...any) fault {
	return fault{rule, expected, fmt.Sprintf(seen, args...) + "; before that, " + j.String()}
}

func owe(rule Rule, expected string, args ...any) fault {
	return fault{rule: rule, expected: fmt.Sprintf(expected, args...)}
}
