package specs

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var cleanupSpecs = []spec{
	cleanPolicyAll, cleanPolicyRunning, cleanPolicyNone, cleanNoneIgnoredOnLimit, defaultCleanPolicyLeavesPS,
	pendingPodsSurviveCleanRunning, servicesLeakAfterFinish, ttlNotHonoured, ttlCountsFromFinish, ttlPlusLimitCrashesOperator,
	repeatedDeletesAfterFinish, finishedJobStaysSilent, missingChildWedgesDeletion, legacyTopLevelPolicyIgnored,
	serviceOutlivesCleanedPod, expiredWithoutVerdict, failedServiceDeleteNotRetried,
}

// haveSpared holds if no pod of these replicas was ever deleted, or asked to go.
func haveSpared(replicas ...string) Matcher {
	return To("have spared the pods of "+strings.Join(replicas, ", "), func(s Snapshot) bool {
		return !slices.ContainsFunc(replicas, func(replica string) bool {
			pod := s.Pod(replica)
			return pod == nil || pod.DeletionTimestamp != nil || s.Incarnations(replica) > 1
		})
	})
}

func haveNoPodFor(replica string) Matcher {
	return To("have no pod for "+replica, func(s Snapshot) bool { return s.Pod(replica) == nil })
}

var cleanPolicyAll = spec{id: "clean-policy-all", body: func(s *Scenario) {
	for _, job := range endEach(s, TFJob().PS(1).Workers(1).Clean("All"), bySuccess, byFailure) {
		job.Eventually(HaveNoPods(), HaveNoProcesses(), Exist())
	}
}}

var cleanPolicyRunning = spec{id: "clean-policy-running", body: func(s *Scenario) {
	// A chief succeeds here, so as to leave an operator that is too quick to take a worker's exit to success-before-pod-finishes.
	jobs := endEach(s, TFJob().PS(1).Workers(1).Clean("Running"), byChief, byFailure)
	ended := []string{"chief-0", "worker-0"}

	for i, job := range jobs {
		job.Eventually(HavePods(ended[i]), HaveNoProcesses())
	}
	s.Consistently("a pod that has ended to be kept", func() error {
		return errors.Join(jobs[0].Check(haveSpared(ended[0])), jobs[1].Check(haveSpared(ended[1])))
	})
}}

var cleanPolicyNone = spec{id: "clean-policy-none", body: func(s *Scenario) {
	jobs := endEach(s, TFJob().PS(1).Workers(1).Clean("None"), bySuccess, byFailure)
	awaitWitness(s)

	expectOfAll(s, jobs, "every pod to be kept", Exist(), haveSpared("ps-0", "worker-0"), HaveProcess("ps-0"))
}}

var cleanNoneIgnoredOnLimit = spec{id: "clean-none-ignored-on-limit", body: func(s *Scenario) {
	jobs := endEach(s, TFJob().PS(1).Workers(1).Clean("None"), byBackoff, byDeadline)
	awaitWitness(s)

	expectOfAll(s, jobs, "every pod to be kept", haveSpared("ps-0", "worker-0"))
}}

var defaultCleanPolicyLeavesPS = spec{id: "default-clean-policy-leaves-ps", body: func(s *Scenario) {
	manifest := TFJob().PS(1).Workers(1).Without("spec", "runPolicy")

	for _, job := range endEach(s, manifest, bySuccess, byFailure) {
		job.Eventually(HaveNoProcesses())
	}
}}

var pendingPodsSurviveCleanRunning = spec{id: "pending-pods-survive-clean-running", body: func(s *Scenario) {
	s.HoldPods("worker-1")
	unplaced := s.Submit(TFJob().Named("unplaced").Workers(2).Clean("Running"))
	placed := s.Submit(TFJob().Named("placed").Chief().Workers(1).Clean("Running").Template("Worker", func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = []corev1.Container{builder.Container("download", faketf.Script{Strategy: faketf.Idle})}
	}))
	unplaced.Given(HavePods("worker-0", "worker-1"))
	placed.Given(HaveProcess("worker-0"))

	unplaced.Replica("worker-0").Exit(0)
	placed.Replica("chief-0").Exit(1)
	unplaced.Given(BeSucceeded())
	placed.Given(BeFailed())

	unplaced.Eventually(haveNoPodFor("worker-1"))
	placed.Eventually(haveNoPodFor("worker-0"))
}}

var servicesLeakAfterFinish = spec{id: "services-leak-after-finish", body: func(s *Scenario) {
	completed := endEach(s, TFJob().PS(1).Workers(1).Clean("Running"), bySuccess)[0]
	completed.Eventually(HaveNoServices())

	// The policy comes late, so that the pod is surely gone before the clean-up.
	collected := endEach(s, TFJob().PS(1).Workers(1).Clean("None"), byFailure)[0]
	collected.Replica("worker-0").ForceDelete()
	collected.Given(HavePods("ps-0"))
	if collected.TrySet("All", "spec", "runPolicy", "cleanPodPolicy") != nil {
		s.Remark("The cleanPodPolicy cannot be edited, so no pod was gone before the clean-up.")
		return
	}
	collected.Eventually(HaveNoServices())
}}

var ttlNotHonoured = spec{id: "ttl-not-honoured", body: func(s *Scenario) {
	kept := s.Start(TFJob().GenerateName("kept-").Workers(1).Clean("None"))
	kept.Replica("worker-0").Exit(0)
	kept.Given(BeSucceeded())
	job, due := leaveToTimer(s, completionTime, func(ttl time.Duration) *Job {
		job := s.Start(TFJob().GenerateName("train-").Workers(1).TTL(ttl))
		job.Replica("worker-0").Exit(0)
		return job
	})

	job.EventuallyAfter(time.Until(due).Round(time.Second)+reconcilePeriod, BeGone())

	job.Expect(notBefore(due, "be deleted", func(o history.Object) bool { return o.Deleting || o.Change == history.Deleted }))

	// By now no pass is queued for the first job, so only the edit can bring the operator back to it.
	if kept.TrySet(1, "spec", "runPolicy", "ttlSecondsAfterFinished") == nil {
		kept.EventuallyAfter(reconcilePeriod, BeGone())
	}
}}

var ttlCountsFromFinish = spec{id: "ttl-counts-from-finish", body: func(s *Scenario) {
	job := s.Submit(TFJob().PS(1).Workers(1).TTL(0))
	job.Given(Or(BeRunning(), BeGone()))
	job.Consistently(Exist())

	job.Replica("worker-0").Exit(0)

	job.EventuallyAfter(reconcilePeriod, BeGone(), HaveNoPods(), HaveNoServices())
}}

var ttlPlusLimitCrashesOperator = spec{id: "ttl-plus-limit-crashes-operator", body: func(s *Scenario) {
	// A shorter TTL can run out within the slow pass that ends the job, which is then gone before it says Failed.
	ttl := s.Timeouts.Act.Round(time.Second)
	s.Use(Disruptive())
	// Only if the limits work without a TTL is that to blame for a job that they do not end.
	plain := []ending{byBackoff, byDeadline}
	for i := range plain {
		plain[i].name += "-without-ttl"
	}
	endEach(s, TFJob().Workers(1), plain...)

	for _, job := range triggerEach(s, TFJob().Workers(1).TTL(ttl), byBackoff, byDeadline) {
		job.Eventually(BeFailed())
		job.EventuallyAfter(ttl, bePast("a completionTime", completionTime, ttl+time.Second))

		wake(s, job) // The timer is for ttl-not-honoured to ask for.

		job.EventuallyAfter(reconcilePeriod, BeGone())
	}
	serveAnotherJob(s)
}}

var repeatedDeletesAfterFinish = spec{id: "repeated-deletes-after-finish", body: func(s *Scenario) {
	job := s.Start(unhurried(TFJob().PS(1).Workers(1).Clean("All")))
	release := job.Replica("ps-0").Linger()
	defer release()
	job.Replica("worker-0").Exit(0)
	job.Given(BeSucceeded(), HavePods("ps-0"), HaveRunningPods(0))
	awaitWitness(s)
	job.Consistently(HaveTerminating("ps-0")) // Until its cache catches up, an operator may lawfully repeat a delete.
	deletes := Calls{Verb: "delete"}
	done := map[string]bool{}
	for _, r := range deletes.Among(RequestsIn(s.History())) {
		done[r.String()] = done[r.String()] || r.Succeeded() || r.Code == http.StatusNotFound
	}

	later := deletes.Among(s.RequestsAfter(func() {
		job.Touch()
		job.Replica("ps-0").Touch()
		awaitWitness(s)
	}))

	if repeats := slices.DeleteFunc(later, func(r history.Request) bool { return !done[r.String()] }); len(repeats) > 0 {
		s.Fail("no further delete for what is gone or going", Tally(repeats))
	}
}}

var finishedJobStaysSilent = spec{id: "finished-job-stays-silent", body: func(s *Scenario) {
	job := endEach(s, TFJob().Workers(1).Clean("Running"), bySuccess)[0]
	job.Given(HavePodGroups(0))

	expectTouchToWriteNothing(s, job)

	serveAnotherJob(s) // Silence counts only from an operator that is listening.
}}

var missingChildWedgesDeletion = spec{id: "missing-child-wedges-deletion", body: func(s *Scenario) {
	job := endEach(s, TFJob().PS(1).Workers(1), bySuccess)[0]

	job.Replica("worker-0").ForceDelete()
	removeService(s, job.Name+"-worker-0") // The policy None promises to keep only the pods.
	serveAnotherJob(s)
	job.Delete(metav1.DeletePropagationBackground)

	job.Eventually(BeGone(), HaveNoPods(), HaveNoServices())
	serveAnotherJob(s)
}}

var legacyTopLevelPolicyIgnored = spec{id: "legacy-top-level-policy-ignored", body: func(s *Scenario) {
	s.Use(Pruning())
	const field = "cleanPodPolicy"
	legacy := TFJob().Workers(1).Without("spec", "runPolicy").Set("All", "spec", field)

	job, refusal := s.TrySubmit(legacy, client.FieldValidation(metav1.FieldValidationStrict)) // As kubectl asks.

	if refusal == nil {
		job.Replica("worker-0").Exit(0)
		job.Eventually(Or(HaveWarning(field), And(BeSucceeded(), HaveNoPods())))
	} else if !strings.Contains(refusal.Error(), field) {
		s.Fail("the refusal to name "+field, refusal.Error())
	}
}}

var serviceOutlivesCleanedPod = func() spec {
	job := builder.New().PS(1).Workers(1)
	return provoke("service-outlives-cleaned-pod",
		generate.Row(job.Clean("Running"), "succeeds", generate.Exit("worker-0", 0)),
		generate.Row(job.Clean("All"), "fails", generate.Exit("worker-0", 1)))
}()

var expiredWithoutVerdict = spec{id: "expired-without-verdict", body: func(s *Scenario) {
	s.Use(NoProcesses(), Disruptive())
	for _, job := range triggerEach(s, TFJob().Workers(1).TTL(0), byBackoff, byDeadline) {
		job.GivenPer("ttl-plus-limit-crashes-operator", Or(BeFailed(), BeGone()))

		job.Expect(HaveBeen(history.Failed))
	}
}}

var failedServiceDeleteNotRetried = spec{id: "failed-service-delete-not-retried", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(1).Clean("All"))
	job.Given(HaveServices("worker-0"))
	deletes := Calls{Verb: "delete", Resource: "services"}
	refusal := s.Refuse(deletes, etcdTimeout, UntilLifted)

	job.Replica("worker-0").Exit(0)
	job.GivenPer("service-outlives-cleaned-pod",
		To("have had the deletion of its Service tried", func(Snapshot) bool { return refusal.Fired() > 0 }))
	allowReaction(s)
	refusal.Lift()

	job.EventuallyAfter(s.RetryDelay(deletes), HaveNoServices())
}}
