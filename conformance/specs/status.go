package specs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator"
)

var statusSpecs = []spec{
	statusFollowsPods, runningWhileMembersPending, pendingCountedAsActive, replicaCountsWipedAtFinish,
	succeededJobKeepsActiveCounts, stoppedWorkersNotCounted, failedJobKeepsActiveCounts, completionTimeMissing,
	failedWithoutCompletionTime, createdConditionMissing, noStateWhileCreationRefused, transitionTimeChurn, terminalStateNotLast,
	podStartErrorsInvisible, startErrorInStatus, exitCodeNotShown, noStateColumn, columnsShowProgress, laterLedgerOverwritten,
	unreadableStatusStopsOperator, countsWipedDuringBackOff,
}

var statusFollowsPods = spec{id: "status-follows-pods", body: func(s *Scenario) {
	job := s.Submit(TFJob().PS(1).Workers(2))
	job.Given(HaveRunningPods(3))
	job.Eventually(BeRunning(), HaveCounts("PS", history.Counts{Active: 1}), HaveCounts("Worker", history.Counts{Active: 2}))
	job.Eventually(bePast("a startTime", startTime, time.Second))

	job.Replica("worker-1").Exit(0)

	job.Eventually(BeRunning(), HaveCounts("Worker", history.Counts{Active: 1, Succeeded: 1}))
	job.Expect(haveKept("startTime", startTime), Not(HaveCompletionTime()))
}}

var runningWhileMembersPending = spec{id: "running-while-members-pending", body: func(s *Scenario) {
	s.Use(NoProcesses())
	// An operator may start the parameter servers first.
	release := s.HoldPods("ps-1", "worker-1")
	noServer, noWorker := s.Submit(TFJob().Named("no-server").PS(2).Workers(1)), s.Submit(TFJob().Named("no-worker").PS(1).Workers(2))

	noServer.Given(HaveRunning("ps-0"))
	noWorker.Given(HaveRunning("worker-0"), HaveCounts("Worker", history.Counts{Active: 1}))
	awaitWitness(s)
	expectOfAll(s, []*Job{noServer, noWorker}, "a job not to be Running while one of its members is Pending",
		NeverHaveBeen(history.Running))

	release()
	noServer.Eventually(BeRunning())
	noWorker.Eventually(BeRunning())
}}

var pendingCountedAsActive = spec{id: "pending-counted-as-active", body: func(s *Scenario) {
	imageless := s.Submit(TFJob().Named("imageless").Workers(1).Template("Worker", unpullable))
	imageless.Given(To("have a pod on a node", func(s Snapshot) bool { return len(s.Pods) > 0 && s.Pods[0].Spec.NodeName != "" }))
	s.HoldPods()
	jobs := []*Job{imageless, s.Submit(TFJob().Named("led").Chief().Workers(1)), s.Submit(TFJob().Named("served").PS(1).Workers(1))}

	// An operator may wait for the parameter servers before it makes any other pod.
	for _, job := range jobs {
		job.Given(Not(HaveNoPods()))
	}
	s.Submit(TFJob().Named("later").Workers(1)).Given(Not(HaveNoPods()))

	expectOfAll(s, jobs, "a job whose pods are Pending to count none and not to be Running", HaveActive(0), NeverHaveBeen(history.Running))
}}

var replicaCountsWipedAtFinish = spec{id: "replica-counts-wiped-at-finish", body: func(s *Scenario) {
	jobs := endEach(s, TFJob().Workers(1).Clean("All"), byChief, byFailure)
	for _, job := range jobs {
		job.Given(HaveNoPods())
	}
	awaitWitness(s)

	jobs[0].Consistently(HaveCounts("Chief", history.Counts{Succeeded: 1}))
	jobs[1].Expect(HaveCounts("Worker", history.Counts{Failed: 1}))
}}

var succeededJobKeepsActiveCounts = spec{id: "succeeded-job-keeps-active-counts", body: func(s *Scenario) {
	job := endEach(s, TFJob().PS(1).Workers(1).Clean("Running"), byChief)[0]

	job.GivenPer("clean-policy-running", HavePods("chief-0"))

	job.Eventually(HaveActive(0))
}}

var stoppedWorkersNotCounted = spec{id: "stopped-workers-not-counted", body: func(s *Scenario) {
	job := endEach(s, TFJob().Workers(2).Clean("Running"), byChief)[0]

	job.GivenPer("clean-policy-running", HavePods("chief-0"))

	job.Eventually(countSucceeded("Worker", 2))
}}

var failedJobKeepsActiveCounts = spec{id: "failed-job-keeps-active-counts", body: func(s *Scenario) {
	job := endEach(s, TFJob().PS(1).Workers(1).Clean("All"), byFailure)[0]

	job.Given(HaveNoPods())

	job.Eventually(HaveActive(0))
}}

var completionTimeMissing = spec{id: "completion-time-missing", body: func(s *Scenario) {
	ordered := To("have a completionTime that is not before its startTime", func(s Snapshot) bool {
		start, end := s.Status.StartTime, s.Status.CompletionTime
		return start != nil && end != nil && !end.Before(*start)
	})
	jobs := endEach(s, TFJob().Workers(1), bySuccess, byChief, byFailure, byServer, byExitCode, byBackoff, byDeadline)

	for _, job := range jobs {
		job.Eventually(ordered, bePast("its completionTime", completionTime, time.Second))
		job.Touch()
	}
	awaitWitness(s)

	expectOfAll(s, jobs, "a completionTime never to change", haveKept("completionTime", completionTime))
}}

var failedWithoutCompletionTime = spec{id: "failed-without-completion-time", body: func(s *Scenario) {
	job := s.Start(withDeadline(s, TFJob().Workers(2).Restart("Worker", "ExitCode")))

	unwatched(s, func() {
		job.Replica("worker-0").Exit(137)
		job.Replica("worker-1").Exit(1)
	})

	// An operator that overlooks the permanent exit is for permanent-exit-stuck-restarting to judge, so a deadline ends its job.
	job.GivenPerAfter("", backOff(2), Or(BeFailed(), HaveReplaced("worker-0")))
	if job.Check(BeFailed()) != nil {
		passDeadline(s, job)
		job.Given(BeFailed())
	}

	job.Eventually(HaveCompletionTime())
}}

var createdConditionMissing = spec{id: "created-condition-missing", body: func(s *Scenario) {
	s.HoldPods()

	job := s.Submit(TFJob().Workers(1))

	job.Eventually(Be(history.Created))
}}

var noStateWhileCreationRefused = spec{id: "no-state-while-creation-refused", body: func(s *Scenario) {
	for _, resource := range []string{"pods", "services"} {
		forbidden := apierrors.NewForbidden(corev1.Resource(resource), "", fmt.Errorf("exceeded quota for %s", resource))
		refusal := s.Refuse(Calls{Verb: "create", Resource: resource}, forbidden, UntilLifted)

		job := s.Submit(TFJob().Named("without-" + resource).Workers(1))
		refusal.Await()

		job.Eventually(Be(history.Created))
		refusal.Lift()
	}
}}

func haveSteadyTransitionTimes() Matcher {
	return To("have moved no lastTransitionTime without a transition", func(s Snapshot) bool {
		statuses := s.Statuses()
		for i := 1; i < len(statuses); i++ {
			for _, after := range statuses[i].Conditions {
				before := statuses[i-1].Condition(after.Type)
				was, is := before.LastTransitionTime, after.LastTransitionTime
				if before.Status == after.Status && was != nil && (is == nil || !is.Equal(*was)) {
					return false
				}
			}
		}
		return true
	})
}

var transitionTimeChurn = spec{id: "transition-time-churn", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2))
	beganToRun := func(status history.JobStatus) *time.Time { return status.Condition(history.Running).LastTransitionTime }
	job.Eventually(bePast("the lastTransitionTime of Running", beganToRun, time.Second))

	job.Touch()
	job.Replica("worker-1").Exit(0)
	job.Given(countSucceeded("Worker", 1))

	job.Expect(haveSteadyTransitionTimes())
}}

func endWithCondition(condition string) Matcher {
	return To("have "+condition+" as its last condition", func(s Snapshot) bool {
		all := s.Status.Conditions
		return len(all) > 0 && all[len(all)-1].Type == condition
	})
}

var terminalStateNotLast = spec{id: "terminal-state-not-last", body: func(s *Scenario) {
	release := s.HoldPods()
	succeeding, failing := s.Submit(TFJob().Named("succeeds").Workers(2)), s.Submit(TFJob().Named("fails").Workers(2))
	succeeding.Given(HavePods("worker-0", "worker-1"))
	failing.Given(HavePods("worker-0", "worker-1"))

	unwatched(s, func() {
		release()
		succeeding.Given(HaveRunningPods(2))
		failing.Given(HaveRunningPods(2))
		succeeding.Replica("worker-0").Exit(0)
		failing.Replica("worker-0").Exit(1)
	})

	succeeding.Given(BeSucceeded())
	failing.Given(BeFailed())
	succeeding.Consistently(endWithCondition(history.Succeeded), Not(BeRunning()))
	failing.Expect(endWithCondition(history.Failed), Not(BeRunning()))
}}

func unpullable(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = emulator.UnpullableImage }

// blockedJob is a job that cannot start, with the texts of which any one tells a user why.
type blockedJob struct {
	*Job
	causes []string
}

// submitBlocked submits a job whose pod fits no node until release, one whose pod is refused, and one with no image.
func submitBlocked(s *Scenario) (jobs []blockedJob, release func()) {
	const account = "absent-account"
	submit := func(name string, edit func(*corev1.PodTemplateSpec)) *Job {
		return s.Submit(TFJob().Named(name).Workers(1).Template("Worker", edit))
	}
	release = s.HoldPods("chief-0")
	crowded := s.Submit(TFJob().Named("crowded").Chief().Workers(1))
	refused := submit("refused", func(t *corev1.PodTemplateSpec) { t.Spec.ServiceAccountName = account })
	imageless := submit("imageless", func(t *corev1.PodTemplateSpec) {
		unpullable(t)
		putAgentFirst(t)
	})

	var noRoom corev1.PodCondition
	crowded.Given(To("have a pod that fits no node", func(s Snapshot) bool {
		pod := s.Pod("chief-0")
		return pod != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			noRoom = c
			return c.Reason == corev1.PodReasonUnschedulable
		})
	}))
	return []blockedJob{
		{crowded, []string{noRoom.Reason, noRoom.Message}},
		{refused, []string{account}},
		{imageless, []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", emulator.UnpullableImage}},
	}, release
}

func (j blockedJob) tellWhy(how func(cause string) Matcher) Matcher {
	var ways []Matcher
	for _, cause := range j.causes {
		ways = append(ways, how(cause))
	}
	return Or(ways...)
}

func haveConditionSaying(text string) Matcher {
	return To("have a condition that says "+text, func(s Snapshot) bool {
		return slices.ContainsFunc(s.Status.Conditions, func(c history.Condition) bool {
			return strings.Contains(c.Reason+" "+c.Message, text)
		})
	})
}

var podStartErrorsInvisible = spec{id: "pod-start-errors-invisible", body: func(s *Scenario) {
	jobs, _ := submitBlocked(s)

	for _, job := range jobs {
		job.Eventually(Or(job.tellWhy(HaveWarning), job.tellWhy(haveConditionSaying)))
	}
}}

var startErrorInStatus = spec{id: "start-error-in-status", body: func(s *Scenario) {
	jobs, release := submitBlocked(s)
	for _, job := range jobs {
		job.Eventually(job.tellWhy(haveConditionSaying), endWithCondition(history.Created))
	}

	release()

	crowded := jobs[0]
	crowded.Eventually(BeRunning(), Not(crowded.tellWhy(haveConditionSaying)))
}}

var exitCodeNotShown = spec{id: "exit-code-not-shown", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))

	job.Replica("worker-0").Exit(113)
	job.Given(BeFailed())

	why := func(s Snapshot) string { return s.Status.Condition(history.Failed).Message }
	job.Expect(Have("a Failed condition that gives the exit code 113", why, MatchRegexp(`\b113\b`)))
}}

var noStateColumn = spec{id: "no-state-column", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))

	row := job.TableRow()

	if _, aged := row["Age"]; !aged || row["State"] != history.Running {
		s.Fail("kubectl get to show an Age and the State Running", row.String())
	}
}}

var columnsShowProgress = spec{id: "columns-show-progress", body: func(s *Scenario) {
	job := s.Start(TFJob().PS(1).Workers(2))
	if len(job.TableRow()) <= len([]string{"Name", "State", "Age"}) {
		s.Unsupported("the installed CRD has no columns beyond Kubeflow's")
	}
	if row := job.TableRow(); row["Workers"] != "2" || row["Finished"] != "" {
		s.Fail("kubectl get to show 2 Workers and nothing under Finished", row.String())
	}

	job.Replica("ps-0").Exit(1)
	job.Given(BeFailed())

	if row := job.TableRow(); row["Finished"] == "" || !strings.Contains(row["Message"], "ps-0") {
		s.Fail("kubectl get -o wide to show when the job Finished, and ps-0 in its Message", row.String())
	}
}}

var laterLedgerOverwritten = spec{id: "later-ledger-overwritten", body: func(s *Scenario) {
	const later = `{"version":999,"finished":["worker-0"]}`
	job := s.Start(TFJob().Chief().Workers(1))
	job.Replica("worker-0").Exit(0)
	job.Given(countSucceeded("Worker", 1), Be(tfjob.Ledger))
	warned := haveWarningUnlike(job)

	unwatched(s, func() {
		at := slices.IndexFunc(job.Snapshot().Status.Conditions, func(c history.Condition) bool { return c.Type == tfjob.Ledger })
		job.PatchStatus("a later release writes the ledger",
			`[{"op":"replace","path":"/status/conditions/%d/message","value":%q}]`, at, later)
		job.Replica("worker-0").ForceDelete()
	})

	job.Eventually(Or(warned, Not(haveConditionSaying(later))))
	job.Consistently(haveConditionSaying(later), HaveIncarnations("worker-0", 1), BeUnfinished())
}}

var unreadableStatusStopsOperator = spec{id: "unreadable-status-stops-operator", body: func(s *Scenario) {
	s.Use(Disruptive())
	job := s.Start(TFJob().Workers(1))

	const patch = `[{"op":"add","path":"/status/startTime","value":"2026-01-01t00:00:00z"}]`
	if job.TryPatchStatus("write a time in lower case", patch) != nil {
		s.Remark("The CRD refuses such a time.")
	}

	serveAnotherJob(s)
}}
