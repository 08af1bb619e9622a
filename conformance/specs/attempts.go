package specs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var attemptsSpecs = []spec{
	attemptsNotRecorded, attemptsMiscounted, refusedRecordBlocksJob, badNodeNotAvoided, queuedJobChangedBehindKueue,
	failureRulesIgnored, failureRuleLimitForgotten, startDeadlineIgnored, memoryCeilingIgnored,
}

const failureRules, memoryCeiling = "tfjoblab.io/failure-rules", "tfjoblab.io/memory-ceiling"

// expectAttempts waits until the job's ConfigMap has each text under its key.
func expectAttempts(s *Scenario, job *Job, want map[string][]string) (record *corev1.ConfigMap) {
	s.Eventually("ConfigMap "+job.Name+"-attempts to tell what happened", func() error {
		record = s.ConfigMap(job.Name + "-attempts")
		if record == nil {
			return errors.New("there is none")
		}
		for key, texts := range inOrder(want) {
			if i := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(record.Data[key], text) }); i >= 0 {
				return fmt.Errorf("%s lacks %q, and has %q", key, texts[i], record.Data[key])
			}
		}
		return nil
	})
	return record
}

var attemptsNotRecorded = spec{id: "attempts-not-recorded", body: func(s *Scenario) {
	job := s.Start(loneWorker("ExitCode"))
	worker := job.Replica("worker-0")
	node := worker.Pod().Spec.NodeName
	var line string
	s.Given("the worker to have logged a line", func() error {
		line, _, _ = strings.Cut(worker.Log(), "\n")
		if line == "" {
			return errors.New("its log is empty")
		}
		return nil
	})
	Expect(s.ConfigMap(job.Name+"-attempts")).To(BeNil(), "no ConfigMap while there is nothing to tell")

	worker.Exit(137)
	job.GivenPer("exitcode-retry-fails-job", HaveReplaced("worker-0"), BeRunning())
	worker.Drain()

	job.EventuallyUnfinishedAfter(backOff(2), BeRunning(), haveConditionSaying("1 preemption, 1 failure"))
	record := expectAttempts(s, job, map[string][]string{
		"summary":            {"version: 1", "attempts: 2"},
		"attempt-000001":     {"pod: " + job.Name + "-worker-0", "node: " + node, "cause: Failed", "exitCode: 137", "down: "},
		"attempt-000001.log": {line},
		"attempt-000002":     {"cause: Preempted", "down: "},
	})
	Expect(metav1.IsControlledBy(record, job.Snapshot().Object)).To(BeTrue(), "the job to own the ConfigMap")
	job.Expect(Not(haveConditionSaying(line)), Not(HaveWarning(line)))
}}

var attemptsMiscounted = spec{id: "attempts-miscounted", long: true, body: func(s *Scenario) {
	const workers = 10
	rounds := 5
	if s.Thorough() {
		rounds = 20
	}
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(workers).Annotate(restartBackoff, "0s"))

	for round := range rounds {
		var releases []func()
		drainAll := func() {
			for i := range workers {
				worker := job.Replica(fmt.Sprint("worker-", i))
				releases = append(releases, worker.Pin())
				worker.Drain()
			}
		}
		if round%4 == 1 {
			unwatched(s, drainAll)
		} else {
			drainAll()
		}
		job.Given(Be("Restarting"), HaveActive(0))
		if round%4 == 2 {
			s.Operator().Restart()
		}
		for _, release := range releases {
			release()
		}
		job.Given(BeRunning(), HaveActive(workers))
	}

	preemptions := rounds * workers
	job.Eventually(haveConditionSaying(fmt.Sprintf("Counted %d preemptions", preemptions)))
	record := expectAttempts(s, job, map[string][]string{
		"summary":                                {fmt.Sprintf("attempts: %d\n", preemptions)},
		"attempt-000001":                         {"cause: Preempted"},
		fmt.Sprintf("attempt-%06d", preemptions): {"down: "},
	})
	Expect(record.Data).NotTo(HaveKey("attempt-000005"), "the record to be bounded")
	s.Remark(fmt.Sprintf("The record of %d preemptions takes %d bytes.", preemptions, record.Size()))
}}

var refusedRecordBlocksJob = spec{id: "refused-record-blocks-job", body: func(s *Scenario) {
	job := s.Start(loneWorker("ExitCode"))
	creates := Calls{Verb: "create", Resource: "configmaps"}
	refusal := s.Refuse(creates, overQuota("configmaps", job.Name+"-attempts"), UntilLifted).Optional()

	job.Replica("worker-0").Exit(137)

	job.EventuallyUnfinished(HaveReplaced("worker-0"), BeRunning(), haveConditionSaying("1 failure"))
	refusal.Lift()
	expectAttempts(s, job, map[string][]string{"attempt-000001": {"exitCode: 137"}})
	Expect(refusal.Fired()).NotTo(BeZero(), "a write of the record to have been refused")
}}

func havePlaced(replica string, node OmegaMatcher) Matcher {
	return And(HaveRunning(replica), Have("the node of "+replica, func(s Snapshot) string { return s.Pod(replica).Spec.NodeName }, node))
}

var badNodeNotAvoided = spec{id: "bad-node-not-avoided", body: func(s *Scenario) {
	bad := s.AddNode()
	killed := s.Start(loneWorker("ExitCode").Named("killed"))

	killed.Replica("worker-0").Exit(137)
	killed.EventuallyUnfinishedAfter(backOff(1), HaveIncarnations("worker-0", 2), havePlaced("worker-0", Equal(bad)))
	s.Operator().Restart()
	killed.Replica("worker-0").Exit(137)
	killed.EventuallyUnfinishedAfter(backOff(2), HaveIncarnations("worker-0", 3), havePlaced("worker-0", Not(Equal(bad))))

	s.RejectPodsOn(bad)
	rejected := s.Submit(loneWorker("Never").Named("rejected"))
	rejected.EventuallyUnfinishedAfter(backOff(1), HaveIncarnations("worker-0", 2), havePlaced("worker-0", Not(Equal(bad))))
	Expect(rejected.Replica("worker-0").Pod().Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution).
		To(BeNil(), "no more than a preference")
}}

func limitedTo(job Manifest, memory string) Manifest {
	return job.Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
	})
}

func haveMemory(replica, limit string) Matcher {
	return And(HaveRunning(replica), Have("the memory limit of "+replica, func(s Snapshot) string {
		return s.Pod(replica).Spec.Containers[0].Resources.Limits.Memory().String()
	}, Equal(limit)))
}

var queuedJobChangedBehindKueue = spec{id: "queued-job-changed-behind-kueue", body: func(s *Scenario) {
	s.ReportOOMKills()
	job := s.Enqueue(limitedTo(loneWorker("ExitCode"), "64Mi").Annotate(memoryCeiling, "1Gi"))
	job.Admit(Directives{})
	job.Given(BeRunning())

	s.RejectPods(1)
	job.Replica("worker-0").OOMKill()

	job.EventuallyUnfinished(HaveIncarnations("worker-0", 3), haveMemory("worker-0", "64Mi"))
	Expect(job.Replica("worker-0").Pod().Spec.Affinity).To(BeNil(), "the placement to be left to Kueue")
}}

var failureRulesIgnored = spec{id: "failure-rules-ignored", body: func(s *Scenario) {
	const rules = "FailJob role=Chief exit=137; Ignore exit=42\nRestartAll role=PS exit=1-9; Retry reason=Failed"
	manifest := TFJob().Chief().PS(1).BackoffLimit(2).Annotate(failureRules, rules)
	job := s.Start(manifest.Named("never"))
	inPlace := s.Start(manifest.Named("in-place").Restart(EveryRole, "OnFailure"))

	job.Replica("chief-0").Exit(42)
	job.EventuallyUnfinished(HaveIncarnations("chief-0", 2), BeRunning(), HaveIncarnations("ps-0", 1))
	job.Replica("ps-0").Exit(9)
	job.EventuallyUnfinished(HaveIncarnations("chief-0", 3), HaveIncarnations("ps-0", 2), BeRunning())
	job.Replica("ps-0").Exit(10)
	job.EventuallyUnfinished(HaveIncarnations("ps-0", 3), BeRunning(), HaveIncarnations("chief-0", 3))
	job.Replica("ps-0").Exit(137)
	job.Eventually(BeFailed(), haveConditionSaying("backoff limit"))

	inPlace.Replica("chief-0").Exit(137)
	inPlace.Eventually(BeFailed(), Not(haveConditionSaying("backoff limit")))
}}

var failureRuleLimitForgotten = spec{id: "failure-rule-limit-forgotten", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(2).Annotate(failureRules, "Ignore limit=2"))

	for pods := 2; pods <= 3; pods++ {
		for _, replica := range []string{"worker-0", "worker-1"} {
			job.Replica(replica).Exit(1)
			job.EventuallyUnfinished(HaveIncarnations(replica, pods), BeRunning())
		}
		s.Operator().Restart()
	}

	job.Replica("worker-1").Exit(1)
	job.Eventually(BeFailed())
}}

var startDeadlineIgnored = spec{id: "start-deadline-ignored", body: func(s *Scenario) {
	const key, deadline = "tfjoblab.io/start-deadline", 2 * time.Second
	manifest := TFJob().Chief().PS(1).Clean("None").Annotate(key, "1h")
	started := s.Start(manifest.Named("started"))
	s.HoldPods("chief-0")
	started.Replica("chief-0").Drain()
	late := s.Submit(manifest.Named("late"))
	late.Given(HaveRunning("ps-0"))
	started.Given(Be("Restarting"))
	s.Operator().Restart()

	for _, job := range []*Job{started, late} {
		job.Set(deadline.String(), "metadata", "annotations", key)
	}

	late.EventuallyAfter(deadline, BeFailed(), HaveNoProcesses(), HavePods("ps-0"))
	started.Consistently(BeUnfinished(), HaveRunning("ps-0"))
}}

var memoryCeilingIgnored = spec{id: "memory-ceiling-ignored", body: func(s *Scenario) {
	s.ReportOOMKills()
	s.Exempt("the job asks for more memory than its template has", "template-reaches-pods")
	manifest := limitedTo(TFJob().Workers(1), "64Mi").BackoffLimit(0).Annotate(memoryCeiling, "200Mi")
	var jobs []*Job
	for _, policy := range []string{"Never", "OnFailure"} {
		jobs = append(jobs, s.Start(manifest.Named(strings.ToLower(policy)).Restart(EveryRole, policy)))
	}

	for _, limit := range []string{"128Mi", "200Mi"} {
		for _, job := range jobs {
			job.Replica("worker-0").OOMKill()
			job.EventuallyUnfinished(haveMemory("worker-0", limit), BeRunning())
		}
		s.Operator().Restart()
	}

	for _, job := range jobs {
		job.Replica("worker-0").OOMKill()
		job.Eventually(BeFailed())
	}
}}
