package model

import "slices"

// Rule is the ID of a requirement. The catalogue gives its level and its sources.
type Rule string

// Rules lists every rule of the model.
var Rules []Rule

func rule(id Rule) Rule {
	Rules = append(Rules, id)
	return id
}

// fault is a broken rule, as yet without its job and its time.
type fault struct {
	rule           Rule
	expected, seen string
}

// What each child must be.
var (
	stableNames       = rule("children-have-stable-names")
	owned             = rule("service-lacks-owner")
	templateSpec      = rule("template-reaches-pods")
	templateMetadata  = rule("template-metadata-dropped")
	currentTemplate   = rule("kueue-directives-lost")
	podRestartPolicy  = rule("restart-policy-reaches-pods")
	defaultRestart    = rule("default-restart-policy")
	replicaLabels     = rule("labels-name-the-replica")
	masterLabel       = rule("master-label-misplaced")
	kueueLabels       = rule("kueue-cannot-find-pods")
	clusterListed     = rule("tfconfig-lists-the-cluster")
	loneReplica       = rule("tfconfig-on-single-replica")
	sidecarConfig     = rule("tfconfig-in-other-containers")
	sparseCluster     = rule("sparse-config-wrong-key")
	ownPort           = rule("custom-port-ignored")
	serviceSelectsPod = rule("service-selector-misses-pod")
	volcanoScheduler  = rule("gang-scheduler-name-not-set")
	volcanoMembers    = rule("pods-not-linked-to-podgroup")
	volcanoPolicy     = rule("scheduling-policy-not-propagated")
	coscheduledGang   = rule("coscheduling-gang-not-formed")
	coscheduledPolicy = rule("coscheduling-policy-ignored")
)

// ChildRules are those above.
var ChildRules = slices.Clone(Rules)

// How a job ends.
var (
	chiefDecides           = rule("chief-exit-not-success")
	worker0Decides         = rule("worker0-exit-not-success")
	allWorkersPolicy       = rule("all-workers-policy")
	hungChief              = rule("hung-chief-is-no-success")
	helpersNeverDecide     = rule("ps-and-evaluator-never-decide")
	surplusWorkerCounts    = rule("removed-worker-counts-as-succeeded")
	deciderFails           = rule("deciding-replica-fails-job")
	psFails                = rule("ps-failure-ignored")
	oneReading             = rule("failure-ends-only-some-jobs")
	restartingMasksFailure = rule("restarting-masks-permanent-failure")
	severalEvaluators      = rule("multiple-evaluators-refused")
	verdictWithoutCause    = rule("verdict-without-cause")
)

// What becomes of a pod that has ended.
var (
	neverRetried           = rule("never-means-no-retry")
	exitCodeRange          = rule("exitcode-range-mismatch")
	exitCodeRetry          = rule("exitcode-retry-fails-job")
	failedPodReplaced      = rule("evicted-onfailure-pod-fails-job")
	deletedPodReplaced     = rule("missed-pod-deletion")
	finishedStaysFinished  = rule("finished-worker-rerun-after-gc")
	stoppedPodFails        = rule("stopped-pod-fails-job")
	stoppedRetriedPodFails = rule("graceful-pod-delete-fails-job")
	stoppedPodSpendsLimit  = rule("stopped-pod-spends-backoff-limit")
	stoppedPodSucceeds     = rule("stopped-pod-taken-as-success")
	shutDownPodSucceeds    = rule("node-shutdown-taken-as-success")
	stoppedPodReplaced     = rule("node-shutdown-strands-replica")
	evictedPodSucceeds     = rule("pressure-eviction-taken-as-success")
	podsLeftAlone          = rule("pod-deleted-without-cause")
	serviceReturns         = rule("deleted-service-comes-back")
)

// Limits and timers.
var (
	backoffInPlace         = rule("in-place-restarts-reach-backoff-limit")
	backoffEarly           = backoffInPlace
	backoffReplacements    = rule("exitcode-ignores-backoff-limit")
	backoffErased          = rule("limit-failure-lost-with-its-write")
	backoffEvictions       = rule("evicted-without-exit-code-retried")
	deadlineFires          = rule("deadline-never-fires")
	deadlineWhileSuspended = rule("deadline-runs-while-suspended")
	hugeDeadline           = rule("huge-deadline-fails-at-once")
	ttlHonoured            = rule("ttl-not-honoured")
	verdictBeforeExpiry    = rule("expired-without-verdict")
	ttlFromFinish          = rule("ttl-counts-from-finish")
)

// The status.
var (
	statusFollowsPods             = rule("status-follows-pods")
	pendingIsNotRunning           = rule("pending-counted-as-active")
	restartingEnds                = rule("retry-shows-as-restarting")
	finishedIsNotRunning          = chiefDecides
	completionTime                = rule("completion-time-missing")
	completionTimeWhileRestarting = rule("failed-without-completion-time")
	countsOutlastPods             = rule("replica-counts-wiped-at-finish")
	nothingActiveAfterSuccess     = rule("succeeded-job-keeps-active-counts")
)

// Clean-up, suspension, resizing and gangs.
var (
	cleanAll               = rule("clean-policy-all")
	cleanRunning           = rule("clean-policy-running")
	cleanNone              = rule("clean-policy-none")
	cleanNoneOnLimit       = rule("clean-none-ignored-on-limit")
	serviceGoesWithPod     = rule("service-outlives-cleaned-pod")
	serviceDeletionRetried = rule("failed-service-delete-not-retried")
	suspends               = rule("suspend-not-supported")
	suspendsWithTTL        = rule("suspend-with-ttl")
	suspendRemovesGang     = rule("suspend-leaves-podgroup")
	suspendRemovesServices = rule("suspend-leaves-services")
	quickResume            = rule("quick-resume-fails-job")
	scalingSparesSurvivors = rule("scaling-spares-survivors")
	scaleInPastGap         = rule("scale-in-past-a-gap-wedges-job")
	scaleInFails           = rule("scale-in-fails-job")
	dynamicWorkerLoss      = rule("dynamic-worker-loss-fails-job")
	dynamicPermanentExit   = rule("dynamic-worker-permanent-exit")
	gangAdmissionNoticed   = rule("podgroup-admission-not-noticed")
	volcanoFollows         = rule("podgroup-stale-after-resize")
	volcanoShort           = rule("gang-short-after-finish")
	coscheduledShort       = rule("coscheduling-short-after-finish")
	coscheduledGangRemoved = rule("coscheduling-group-outlives-job")
	successorStarts        = rule("recreated-job-waits-minutes")
	gangRemoved            = rule("podgroup-churn-after-finish")
)
