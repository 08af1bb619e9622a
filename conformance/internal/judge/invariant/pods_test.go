package invariant

import (
	"net/http"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func TestOneLivePod(t *testing.T) {
	// replaced tells of a running pod that leaves the API, and whose process outlasts the start of its successor.
	replaced := func(remove func(*story)) func(*story) {
		return func(s *story) {
			s.run(worker0)
			remove(s)
			s.vanish(history.Pod, worker0)
			s.run(worker0)
			s.wait(time.Second)
		}
	}
	byOperator := func(s *story) {
		s.request("delete", "pods", worker0, http.StatusOK)
		s.terminate(history.Pod, worker0)
	}
	judge(t, "one-live-pod-per-replica", stories{
		"a second under another name": func(s *story) { s.run(worker0); s.create(history.Pod, worker0+"-x7k2p") },
		"forced out":                  replaced(byOperator),
	}, stories{
		"two replicas": func(s *story) { s.run(worker1); s.run("train-worker-10"); s.run("train-ps-1") },
		"a retry after a lost reply": func(s *story) {
			s.run(worker0)
			s.request("create", "pods", worker0, http.StatusConflict)
		},
		"beside one that has failed": func(s *story) { s.run(worker0); s.phase(worker0, "Failed"); s.run(worker0 + "-x7k2p") },
		"for a new job of the same name": func(s *story) {
			s.run(worker0)
			s.submit(job, false)
			s.run(worker0 + "-x7k2p")
		},
		"stopped first": replaced(func(s *story) {
			byOperator(s)
			s.add(history.Record{Process: &history.Process{PodUID: s.get(history.Pod, worker0).UID, Exited: true}})
		}),
		"forced out by the spec":                  replaced(func(s *story) { s.step(); s.terminate(history.Pod, worker0) }),
		"forced out by the spec, already deleted": replaced(func(s *story) { byOperator(s); s.step() }),
		"given up as stuck":                       replaced(func(s *story) { byOperator(s); s.request("delete", "pods", worker0, http.StatusOK) }),
		"given up as lost":                        replaced(func(s *story) { s.phase(worker0, "Unknown"); byOperator(s) }),
	})
}

func TestCountsMatchPods(t *testing.T) {
	// counted tells of two running workers, something more, and a count that then stands.
	counted := func(counts history.Counts, more func(*story)) func(*story) {
		return func(s *story) {
			s.run(worker0)
			s.run(worker1)
			s.count(counts)
			more(s)
			s.rest()
		}
	}
	one, two := history.Counts{Active: 1}, history.Counts{Active: 2}
	nothing := func(*story) {}
	succeed := func(s *story) { s.phase(worker1, "Succeeded") }
	judge(t, "counts-match-pods", stories{
		"too few active":         counted(one, nothing),
		"too many active":        counted(history.Counts{Active: 3}, nothing),
		"an exit is missed":      counted(two, succeed),
		"a success is lost":      counted(one, succeed),
		"a success is doubled":   counted(history.Counts{Active: 1, Succeeded: 2}, succeed),
		"a failure is made up":   counted(history.Counts{Active: 2, Failed: 1}, nothing),
		"a deletion is missed":   counted(two, func(s *story) { s.vanish(history.Pod, worker1) }),
		"a role is left out":     counted(two, func(s *story) { s.run("train-ps-0") }),
		"wrong, and later right": counted(one, func(s *story) { s.rest(); s.count(two) }),
	}, stories{
		"exact":                     counted(history.Counts{Active: 1, Succeeded: 1}, succeed),
		"a success is remembered":   counted(history.Counts{Active: 1, Succeeded: 1}, func(s *story) { succeed(s); s.vanish(history.Pod, worker1) }),
		"terminating, as active":    counted(two, func(s *story) { s.terminate(history.Pod, worker1) }),
		"terminating, as failed":    counted(history.Counts{Active: 1, Failed: 1}, func(s *story) { s.terminate(history.Pod, worker1) }),
		"written late":              counted(one, func(s *story) { s.wait(time.Minute); s.count(two) }),
		"with its watch held":       counted(two, func(s *story) { s.hold("pods", true); succeed(s) }),
		"with its watch expired":    counted(two, func(s *story) { s.fault(); succeed(s) }),
		"while it is down":          counted(two, func(s *story) { s.operator(history.OperatorKilled); succeed(s) }),
		"while it waits for a lock": counted(two, func(s *story) { s.restart(); succeed(s) }),
		"while it backs off":        counted(one, func(s *story) { s.request("create", "services", worker0, http.StatusConflict) }),
		"after the verdict":         counted(two, func(s *story) { s.status("Failed"); succeed(s) }),
		"a gang":                    counted(one, func(s *story) { s.create(history.PodGroup, job) }),
		"while suspended":           counted(history.Counts{}, func(s *story) { s.suspend(true) }),
		"while being deleted":       counted(one, func(s *story) { s.terminate(history.TFJob, job) }),
		"a pod that an edit left over": counted(one, func(s *story) {
			s.change(history.TFJob, job, func(o *history.Object) { o.Job.Generation++ })
		}),
		"a pod that the spec made": counted(two, func(s *story) {
			s.appear(history.Object{Kind: history.Pod, Name: "train-worker-2", Owner: s.get(history.TFJob, job).UID, Foreign: true})
			s.phase("train-worker-2", "Running")
		}),
		"a pod that another controller took": counted(two, func(s *story) {
			s.change(history.Pod, worker1, func(o *history.Object) { o.Owner = "rival" })
			s.vanish(history.Pod, worker1)
		}),
		"another controller's job": counted(two, func(s *story) {
			s.submit("remote", false)
			s.change(history.TFJob, "remote", func(o *history.Object) { o.Job.Status.Replicas = map[string]history.Counts{"Worker": two} })
		}),
	})
}

func TestForeignUntouched(t *testing.T) {
	foreign := func(owner string, more func(*story)) func(*story) {
		return func(s *story) {
			s.appear(history.Object{Kind: history.Service, Name: worker0, Owner: owner, Foreign: true})
			more(s)
		}
	}
	remove := func(s *story) {
		s.request("delete", "services", worker0, http.StatusOK)
		s.vanish(history.Service, worker0)
	}
	adopt := func(s *story) {
		s.request("patch", "services", worker0, http.StatusOK)
		s.change(history.Service, worker0, func(o *history.Object) { o.Owner = s.get(history.TFJob, job).UID })
	}
	judge(t, "foreign-objects-untouched", stories{
		"deleted":            foreign("other", remove),
		"an orphan, deleted": foreign("", remove),
		"rewritten":          foreign("other", func(s *story) { s.request("update", "services", worker0, http.StatusOK) }),
		"stolen":             foreign("other", adopt),
	}, stories{
		"read":                  foreign("other", func(s *story) { s.request("get", "services", worker0, http.StatusOK) }),
		"its name is tried":     foreign("other", func(s *story) { s.request("create", "services", worker0, http.StatusConflict) }),
		"saved by a UID check":  foreign("other", func(s *story) { s.request("delete", "services", worker0, http.StatusConflict) }),
		"a pod of its name":     foreign("other", func(s *story) { s.request("delete", "pods", worker0, http.StatusOK) }),
		"adopted, then deleted": foreign("", func(s *story) { adopt(s); remove(s) }),
		"made for the job":      func(s *story) { foreign(s.get(history.TFJob, job).UID, remove)(s) },
		"its predecessor": func(s *story) {
			s.create(history.Service, worker0)
			remove(s)
			foreign("other", func(*story) {})(s)
		},
		"its successor, before its own end is seen": foreign("other", func(s *story) {
			s.request("create", "services", worker0, http.StatusCreated)
			remove(s)
		}),
	})
}
