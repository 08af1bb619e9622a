package specs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

var upgradeSpecs = []spec{upgradeRestartsPods, upgradeForgetsResults, upgradeChangesEnding}

// The specs here start under the build of --upgrade-from. They demand only what that build does by itself,
// so that a fault which both builds have is not blamed on the upgrade.

// kept is a job, and what must go on holding of it.
type kept struct {
	job *Job
	as  []Matcher
}

// keepAcrossLegs has the earlier build prepare jobs, and the new one prepare more before the rollback.
func keepAcrossLegs(s *Scenario, prepare func(prefix string) []kept) {
	var jobs []kept
	s.BeforeUpgrade(func() { jobs = prepare("old-") })
	for _, leg := range site.Legs {
		s.Switch(leg, nil)
		for _, k := range jobs {
			k.job.Touch()
		}
		awaitWitness(s)
		allowReaction(s)
		for _, k := range jobs {
			k.job.Expect(k.as...)
		}
		if leg.NewCRD {
			jobs = append(jobs, prepare("new-")...)
		}
	}
}

// keepItsChildren holds while the job has made no further pod, and has lost no pod or Service.
func keepItsChildren(job *Job) Matcher {
	describe := func(s Snapshot) []string {
		children := []string{fmt.Sprintf("%d pods made", len(s.Changes(history.Pod, history.Added)))}
		for _, pod := range s.Pods {
			if pod.DeletionTimestamp == nil && pod.Spec.ActiveDeadlineSeconds == nil {
				children = append(children, fmt.Sprintf("pod %s %.8s", pod.Name, pod.UID))
			}
		}
		for _, service := range s.Services {
			children = append(children, fmt.Sprintf("Service %s %.8s", service.Name, service.UID))
		}
		return children
	}
	before := describe(job.Snapshot())
	return Showing("keep its pods and Services", func(s Snapshot) (bool, string) {
		now := describe(s)
		changed := slices.DeleteFunc(slices.Clone(before), func(child string) bool { return slices.Contains(now, child) })
		return len(changed) == 0, "this is no longer so: " + strings.Join(changed, ", ")
	})
}

// unplaced is a replica that only the jobs which are to stay pending have.
const unplaced = "worker-2"

func submitPending(s *Scenario, name string) *Job {
	job := s.Submit(TFJob().Named(name).Chief().Workers(3))
	job.Given(HaveRunningPods(3), HavePods("chief-0", "worker-0", "worker-1", unplaced))
	return job
}

func startSuspended(s *Scenario, name string) *Job {
	job := s.Start(TFJob().Named(name).Chief().Workers(1))
	job.Suspend()
	job.Given(BeSuspended(), HaveNoPods())
	return job
}

var upgradeRestartsPods = spec{id: "upgrade-restarts-pods", long: true, body: func(s *Scenario) {
	keepAcrossLegs(s, func(prefix string) (all []kept) {
		s.HoldPods(unplaced)
		jobs := []*Job{submitPending(s, prefix+"pending")}
		for _, policy := range []string{"Never", "OnFailure", "ExitCode"} {
			jobs = append(jobs, s.Start(TFJob().Named(prefix+strings.ToLower(policy)).Chief().PS(1).Workers(2).Restart(EveryRole, policy)))
		}
		recovered := s.Start(TFJob().Named(prefix+"recovered").Chief().Workers(1).Restart(EveryRole, "OnFailure"))
		recovered.Replica("worker-0").Delete()
		recovered.ComesTo(backOff(1), Or(HaveReplaced("worker-0"), Not(BeUnfinished())))
		if recovered.Check(HaveReplaced("worker-0"), BeUnfinished()) == nil {
			jobs = append(jobs, recovered)
		}
		if s.Claims(requirement.DynamicWorkers) {
			jobs = append(jobs, s.Start(TFJob().Named(prefix+"elastic").PS(1).Workers(2).DynamicWorkers()))
		}
		if s.Claims(requirement.Suspend) {
			jobs = append(jobs, startSuspended(s, prefix+"suspended"))
		}
		allowReaction(s)
		for _, job := range jobs {
			all = append(all, kept{job, []Matcher{keepItsChildren(job), BeUnfinished()}})
		}
		return all
	})
}}

// keepItsVerdict holds while the job says what it says now of how and when it ended, and has made no further pod.
func keepItsVerdict(job *Job) []Matcher {
	ended := func(s Snapshot) string {
		var completed time.Time
		if s.Status.CompletionTime != nil {
			completed = s.Status.CompletionTime.UTC()
		}
		return fmt.Sprintf("succeeded %t, failed %t, completed %s, %d pods made",
			s.Status.Is(history.Succeeded), s.Status.Is(history.Failed), completed.Format(time.TimeOnly),
			len(s.Changes(history.Pod, history.Added)))
	}
	before := ended(job.Snapshot())
	return []Matcher{Exist(), Showing("stay as it ended: "+before, func(s Snapshot) (bool, string) { return ended(s) == before, ended(s) })}
}

var upgradeForgetsResults = spec{id: "upgrade-forgets-results", long: true, body: func(s *Scenario) {
	workerIsDone := []Matcher{HaveIncarnations("worker-1", 1), countSucceeded("Worker", 1), BeUnfinished()}
	remembers := true
	keepAcrossLegs(s, func(prefix string) (all []kept) {
		var finished []*Job
		for _, clean := range []string{"None", "All"} {
			for code, verdict := range []string{history.Succeeded, history.Failed} {
				job := s.Start(TFJob().Named(strings.ToLower(prefix + verdict + "-" + clean)).Workers(1).Clean(clean))
				job.Replica("worker-0").Exit(code)
				job.Given(Be(verdict))
				finished = append(finished, job)
			}
		}
		halfDone := func(name string) *Job {
			job := s.Start(TFJob().Named(prefix + name).Chief().Workers(2))
			job.Replica("worker-1").Exit(0)
			job.Given(countSucceeded("Worker", 1))
			return job
		}
		all = append(all, kept{halfDone("half-done"), workerIsDone})
		collected := halfDone("collected")
		collected.Replica("worker-1").ForceDelete()
		s.Operator().Restart()
		awaitWitness(s)
		allowReaction(s)
		remembers = remembers && collected.Check(workerIsDone...) == nil
		if remembers {
			all = append(all, kept{collected, workerIsDone})
		} else {
			s.Step("leave %s out, since its finished worker was forgotten with no upgrade", collected.Name)
		}
		for _, job := range finished {
			all = append(all, kept{job, keepItsVerdict(job)})
		}
		return all
	})
}}

// underWay holds jobs in every phase, for one leg to finish.
type underWay struct {
	succeeds, fails, unseen, pending *Job
	// suspended and retried are nil where the earlier build has no such state.
	suspended, retried *Job
}

// startRetried returns a job that has spent its one retry, or nil if the build does not come to that.
func startRetried(s *Scenario, name string) *Job {
	job := s.Start(loneWorker("ExitCode").Named(name).BackoffLimit(1))
	job.Replica("worker-0").Exit(137)
	job.ComesTo(backOff(1), Or(HaveReplaced("worker-0"), BeFailed()))
	if job.Check(HaveReplaced("worker-0"), BeUnfinished()) != nil {
		return nil
	}
	return job
}

// countsRetries tries whether the build fails such a job at its next exit, even across a restart of its own.
func countsRetries(s *Scenario) bool {
	job := startRetried(s, "control")
	if job == nil {
		return false
	}
	s.Operator().Restart()
	job.Replica("worker-0").Exit(137)
	job.ComesTo(backOff(2), Or(BeFailed(), haveHadPods("worker-0", ">", 2)))
	return job.Check(BeFailed(), HaveIncarnations("worker-0", 2), To("name the limit", func(s Snapshot) bool {
		return strings.Contains(strings.ToLower(fmt.Sprint(s.Status.Conditions)), "backoff")
	})) == nil
}

var upgradeChangesEnding = spec{id: "upgrade-changes-ending", long: true, body: func(s *Scenario) {
	var counts bool
	prepare := func(prefix string) (u underWay) {
		start := func(name string) *Job {
			return s.Start(TFJob().Named(prefix + name).Chief().PS(1).Workers(1).Clean("Running"))
		}
		u = underWay{succeeds: start("succeeds"), fails: start("fails"), unseen: start("unseen")}
		if s.Claims(requirement.Suspend) {
			u.suspended = startSuspended(s, prefix+"suspended")
		}
		if counts {
			u.retried = startRetried(s, prefix+"retried")
		}
		return u
	}
	// Each leg finishes jobs that the earlier build began. The rollback also finishes some that the new one began.
	sets := make([][]underWay, len(site.Legs))
	var release func()
	s.BeforeUpgrade(func() {
		counts = countsRetries(s)
		for i := range sets {
			sets[i] = []underWay{prepare(fmt.Sprintf("old%d-", i))}
		}
		release = s.HoldPods(unplaced)
		sets[0][0].pending = submitPending(s, "old-pending")
	})
	for i, leg := range site.Legs {
		s.Switch(leg, func() {
			for _, u := range sets[i] {
				u.unseen.Replica("chief-0").Exit(0)
			}
		})
		release()
		for _, u := range sets[i] {
			u.finish()
		}
		if leg.NewCRD {
			u := prepare("new-")
			release = s.HoldPods(unplaced)
			u.pending = submitPending(s, "new-pending")
			sets[i+1] = append(sets[i+1], u)
		}
	}
}}

func (u underWay) finish() {
	u.unseen.Eventually(BeSucceeded(), HaveIncarnations("chief-0", 1))
	succeeding := []*Job{u.succeeds}
	if u.suspended != nil {
		u.suspended.Expect(BeSuspended(), HaveNoPods())
		u.suspended.Resume()
		u.suspended.Eventually(HaveRunningPods(2), BeRunning())
		succeeding = append(succeeding, u.suspended)
	}
	if u.pending != nil {
		u.pending.Eventually(HaveRunningPods(4), BeRunning())
		succeeding = append(succeeding, u.pending)
	}
	for _, job := range succeeding {
		job.Expect(BeUnfinished())
		job.Replica("chief-0").Exit(0)
		job.Eventually(BeSucceeded(), NeverHaveBeen(history.Failed))
	}
	u.fails.Expect(BeUnfinished())
	u.fails.Replica("chief-0").Exit(1)
	u.fails.Eventually(BeFailed(), NeverHaveBeen(history.Succeeded))
	if u.retried != nil {
		u.retried.Expect(BeUnfinished())
		u.retried.Replica("worker-0").Exit(137)
		u.retried.EventuallyAfter(backOff(2), Or(BeFailed(), haveHadPods("worker-0", ">", 2)))
		u.retried.Expect(BeFailed(), HaveIncarnations("worker-0", 2))
	}
}
