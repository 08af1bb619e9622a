package specs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var loadSpecs = []spec{
	finishedJobsSlowNewOnes, idleStatusWrites, burstOfJobsStarves, largeJobSlowStart,
}

// sized picks the size of a load. Counts and order show a fault as well in a small one.
func sized(s *Scenario, usual, thorough int) int {
	s.Use(Disruptive())
	if s.Thorough() {
		return thorough
	}
	return usual
}

func submitMany(s *Scenario, n int, manifest func(i int) Manifest) []*Job {
	jobs := make([]*Job, n)
	for i := range jobs {
		jobs[i] = s.Submit(manifest(i))
	}
	return jobs
}

// allWhileBusy waits for every job, however slowly the operator works through them.
func allWhileBusy(s *Scenario, jobs []*Job, expected string, matchers ...Matcher) {
	s.WhileBusy("every job to "+expected, func() error {
		for _, job := range jobs {
			if err := job.Check(matchers...); err != nil {
				return err
			}
		}
		return nil
	})
}

// besideEvents leaves out events, which clients queue and send when they can.
func besideEvents(requests []history.Request) []history.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r history.Request) bool { return r.Resource == "events" })
}

func haveMadePods(n int) Matcher {
	return To(fmt.Sprintf("have had %d pods in all", n), func(s Snapshot) bool { return len(s.Changes(history.Pod, history.Added)) == n })
}

var finishedJobsSlowNewOnes = spec{id: "finished-jobs-slow-new-ones", long: true, body: func(s *Scenario) {
	s.Use(NoProcesses())
	old := submitMany(s, sized(s, 10, 50), func(i int) Manifest {
		job := TFJob().Named(fmt.Sprint("old-", i)).Workers(1)
		if i%2 == 0 {
			return job.TTL(72 * time.Hour)
		}
		return job
	})
	allWhileBusy(s, old, "run", BeRunning())
	for _, job := range old {
		job.Replica("worker-0").Exit(0)
	}
	allWhileBusy(s, old, "succeed", BeSucceeded(), HaveActive(0))
	allowReaction(s)

	requests := s.RequestsAfter(func() {
		allWhileBusy(s, []*Job{s.Submit(TFJob().Named("new").Workers(1))}, "run", BeRunning())
	})

	// Fewer than one for each job leaves room for the tail of their clean-up, and none for a pass over them all.
	aboutOld := slices.DeleteFunc(besideEvents(requests), func(r history.Request) bool { return !strings.HasPrefix(r.Name, "old-") })
	atMost(s, len(old)/2-1, "requests about finished jobs while a new one starts", aboutOld)
}}

func lastReconcileTime(job *Job) string {
	job.Given(Exist())
	at, _, _ := unstructured.NestedString(job.Snapshot().Object.Object, "status", "lastReconcileTime")
	return at
}

var idleStatusWrites = spec{id: "idle-status-writes", body: func(s *Scenario) {
	s.Use(NoProcesses())
	running, finished := s.Start(TFJob().Named("running").Workers(1)), s.Start(TFJob().Named("finished").Workers(1))
	finished.Replica("worker-0").Exit(0)
	finished.Given(BeSucceeded(), HaveActive(0))
	running.Given(HaveActive(1))
	allowReaction(s)

	for _, job := range []*Job{running, finished} {
		before, began := lastReconcileTime(job), time.Now()
		// An operator may filter out either change.
		writes := StatusWrites.Among(s.RequestsAfter(func() {
			job.Replica("worker-0").Touch()
			job.Touch()
		}))

		// The API has a field for the time of the last pass, and to keep it is no idle write. It has whole seconds,
		// and each new value may set off one more pass.
		allowed := 0
		if lastReconcileTime(job) != before {
			allowed = 2 * (int(time.Since(began).Seconds()) + 2)
		}
		atMost(s, allowed, "writes to a job that has not changed", writes)
	}
	// It was listening all along.
	running.Replica("worker-0").Exit(0)
	running.Given(BeSucceeded())
}}

var burstOfJobsStarves = spec{id: "burst-of-jobs-starves", long: true, body: func(s *Scenario) {
	const requestsPerJob = 20
	s.Use(NoProcesses())
	jobs := submitMany(s, sized(s, 20, 100), func(i int) Manifest { return TFJob().Named(fmt.Sprint("job-", i)).Workers(1) })

	allWhileBusy(s, jobs, "run", BeRunning(), HaveServices("worker-0"))

	atMost(s, requestsPerJob*len(jobs), fmt.Sprintf("requests to start %d jobs", len(jobs)), besideEvents(RequestsIn(s.History())))
	for _, job := range jobs {
		if err := job.Check(haveMadePods(1)); err != nil {
			s.Fail("each pod to be created once", err.Error())
		}
	}
}}

var largeJobSlowStart = spec{id: "large-job-slow-start", long: true, body: func(s *Scenario) {
	s.Use(NoProcesses())
	size := sized(s, 30, 100)
	// However fast the operator is, the small job arrives while the large one is starting.
	stall, release := s.Stall(Calls{Verb: Write, Resource: "pods"})
	large := s.Submit(TFJob().Named("large").Workers(size))
	stall.Await()
	small := s.Submit(TFJob().Named("small").Workers(1))
	allowReaction(s)
	release()

	allWhileBusy(s, []*Job{large, small}, "run", BeRunning())
	allWhileBusy(s, []*Job{large}, "get all its pods", HaveRunningPods(size))

	large.Expect(haveMadePods(size))
	last := large.Snapshot().Changes(history.Pod, history.Added)[size-1]
	small.Expect(haveMadePods(1), To("get its pod before the large job gets its last", func(s Snapshot) bool {
		return s.Changes(history.Pod, history.Added)[0].Revision < last.Revision
	}))
}}
