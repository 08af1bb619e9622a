package diagnose

// cause is a kind of trouble.
type cause struct {
	name, requirement string
	// fault is true if the operator breaks the requirement.
	fault bool
	// rank puts a cause before what may follow from it.
	rank int
	// explains is the furthest that a job with this trouble gets.
	explains stage
}

// stage is a step on a job's way.
type stage int

const (
	creating stage = iota
	starting
	training
	ending
)

// causes holds all that can be found, so that a test can hold them against the catalogue and the manual.
var causes []cause

func (s stage) fault(name, requirement string) cause { return s.declare(name, requirement, true) }

func (s stage) situation(name, requirement string) cause { return s.declare(name, requirement, false) }

func (s stage) declare(name, requirement string, fault bool) cause {
	causes = append(causes, cause{name, requirement, fault, len(causes), s})
	return causes[len(causes)-1]
}

const startErrors = "pod-start-errors-invisible"

// The order is that of the findings of one job.
var (
	invalidJob       = creating.situation("invalid-job", "invalid-spec-accepted-silently")
	noDecider        = ending.fault("no-decider", "no-decider-never-ends")
	notQueued        = creating.situation("not-queued", "suspend-not-supported")
	nameTaken        = creating.situation("name-taken", "recreated-job-waits-minutes")
	overQuota        = creating.situation("quota", startErrors)
	podRefused       = creating.situation("admission", startErrors)
	gangRefused      = creating.situation("admission", "podgroup-api-missing-silent")
	nameTooLong      = training.fault("service-refused", "name-too-long-for-children")
	badName          = training.fault("service-refused", "name-not-dns1035")
	unnamedPort      = training.fault("service-refused", "unnamed-port-breaks-service")
	nodeLost         = starting.fault("lost-node", "lost-node-pod-never-replaced")
	stuckTerminating = creating.fault("stuck-terminating", "stuck-terminating-blocks-restart")

	gangTooLarge  = creating.situation("gang-too-large", "scheduling-policy-not-propagated")
	volcanoShort  = creating.fault("gang-short", "gang-short-after-finish")
	pluginsShort  = creating.fault("gang-short", "coscheduling-short-after-finish")
	gangUnnoticed = creating.fault("gang-admission-unnoticed", "podgroup-admission-not-noticed")
	gated         = starting.situation("scheduling-gate", startErrors)
	claimMissing  = starting.situation("resource-claim", startErrors)
	gangWaits     = creating.situation("gang-waits", "pods-created-before-gang-admitted")
	unschedulable = starting.situation("unschedulable", startErrors)
	noScheduler   = starting.situation("no-scheduler", startErrors)
	imagePull     = starting.situation("image-pull", startErrors)
	cannotRun     = starting.situation("container-config", startErrors)
	stuckCreating = starting.situation("stuck-creating", startErrors)
	rejected      = creating.situation("pod-rejected", "rejected-pod-fails-job")

	shutdownSucceeds = ending.fault("stopped-pod-decided", "node-shutdown-taken-as-success")
	stopSucceeds     = ending.fault("stopped-pod-decided", "stopped-pod-taken-as-success")
	stopFails        = ending.fault("stopped-pod-decided", "stopped-pod-fails-job")
	evicted          = creating.situation("evicted", "evicted-without-exit-code-retried")
	outOfMemory      = training.situation("out-of-memory", "deciding-replica-fails-job")
	versionClash     = training.fault("elastic-clash", "elastic-version-mismatch")
	crashLoop        = starting.situation("crash-loop", "in-place-restarts-reach-backoff-limit")
	initLoopEscapes  = starting.fault("crash-loop", "init-crashloop-escapes-backoff")
	retryLoop        = creating.situation("crash-loop", "exitcode-ignores-backoff-limit")
	retryLoopEscapes = creating.fault("crash-loop", "exitcode-ignores-backoff-limit")
	restartsWhenDone = starting.situation("restarts-when-done", "stuck-running-after-training")
	failureMasked    = training.fault("failure-masked", "restarting-masks-permanent-failure")
	stuckRestarting  = training.fault("failure-masked", "permanent-exit-stuck-restarting")
	serviceMissing   = training.fault("missing-service", "deleted-service-comes-back")
	sidecarLingers   = training.fault("sidecar", "sidecar-blocks-completion")
	chiefHangs       = training.fault("hung-chief", "stuck-running-after-training")

	neverSeen     = creating.situation("absent-operator", "created-condition-missing")
	notFollowed   = creating.situation("absent-operator", "status-follows-pods")
	suspendUnseen = ending.situation("absent-operator", "suspend-not-supported")
	standstill    = creating.situation("not-advancing", "start-error-in-status")
	peerMissing   = training.situation("peer-unreachable", "peers-unresolvable-until-ready")
	stalled       = training.situation("stalled", "stuck-running-after-training")

	twoVerdicts     = ending.fault("two-verdicts", "single-verdict")
	deadlineMissed  = ending.fault("deadline-ignored", "deadline-never-fires")
	suspendBroken   = ending.fault("suspension-stuck", "suspend-with-ttl")
	leakedByDefault = ending.fault("leaked-pods", "default-clean-policy-leaves-ps")
	leakedDespite   = ending.fault("leaked-pods", "ps-outlives-job")
	keptOnRequest   = ending.situation("leaked-pods", "ps-outlives-job")
	stuckAfterEnd   = ending.fault("stuck-terminating", "stuck-terminating-blocks-restart")
	orphaned        = ending.situation("orphaned-pods", "service-lacks-owner")
	groupChurn      = ending.fault("podgroup-churn", "podgroup-churn-after-finish")
	unexpired       = ending.fault("ttl-ignored", "ttl-not-honoured")
	unexpiredAtRest = ending.fault("ttl-ignored", "suspended-finished-job-never-expires")
	jobHeld         = ending.situation("stuck-deleting", "missing-child-wedges-deletion")
)
