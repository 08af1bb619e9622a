package generate

import (
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

const (
	hour = 3600

	never, onFailure, always, exitCode = tfjob.Never, tfjob.OnFailure, tfjob.Always, tfjob.ExitCode
)

func then(j Job, id string, parts ...steps) script.Scenario {
	return j.Then(id, slices.Concat(parts...)...)
}

func withNeighbours(s script.Scenario) script.Scenario {
	s.Neighbours = true
	return s
}

func withTwin(s script.Scenario) script.Scenario {
	s.Twin = true
	return s
}

func inMesh(s script.Scenario) script.Scenario {
	s.Mesh = true
	return s
}

// almost leaves the operator time to set the timer, and then waits for that.
var almost = restartWith(8 * time.Second)

// Shapes has jobs that are large, oddly named or oddly spelt, and children that others delete.
func Shapes() []script.Scenario {
	whole := NewJob().Chief(exitCode).PS(2, onFailure).Workers(2, exitCode).Role("Evaluator", 2, exitCode).Rich()
	return []script.Scenario{
		then(NewJob().Workers(12, exitCode).Clean("Running"), "twelve",
			exits(0, workers(10, 1)...), exits(143, "worker-11"), steps{deleteService("worker-11")}, exits(0, "worker-0")),
		then(NewJob().Workers(11, never).AllWorkers().Clean("All"), "all-eleven", exits(0, workers(0, 1, 2, 3)...),
			Away(exits(0, workers(9, 8, 7, 6, 5, 4)...)...), exits(0, "worker-10")),
		then(NewJob().PS(11, never).Workers(1, never).Clean("Running"), "eleven-servers", exits(0, "ps-0"), exits(2, "ps-10")),
		then(NewJob().Workers(3, onFailure).PS(1, never).AllWorkers(), "first-comes-last",
			exits(0, "worker-2", "ps-0", "worker-1", "worker-0")),
		then(NewJob().Workers(3, never).AllWorkers().Clean("Running"), "last-one-fails", exits(0, workers(0, 1)...), exits(1, "worker-2")),
		then(NewJob().Chief(never).Workers(2, never).AllWorkers(), "chief-comes-last", exits(0, "worker-0", "worker-1", "chief-0")),
		then(NewJob().Chief(never).Workers(2, never).Clean("Running"), "workers-come-first", exits(0, "worker-1", "worker-0", "chief-0")),
		then(NewJob().Workers(1, never).Role("Evaluator", 1, never).Clean("All"), "evaluator-comes-last",
			exits(0, "worker-0", "evaluator-0")),
		then(NewJob().Workers(1, never).Role("Evaluator", 1, never).Clean("Running"), "evaluator-of-failed-job", exits(126, "worker-0")),
		then(NewJob().Workers(1, never).Role("Evaluator", 1, never), "evaluator-fails", exits(1, "evaluator-0")),
		then(NewJob().Chief(never).Workers(2, never), "worker-fails", exits(1, "worker-1")),
		withNeighbours(then(whole.Clean("All"), "whole",
			steps{deleteService("chief-0"), deleteService("ps-1"), deleteService("evaluator-1")},
			exits(130, "evaluator-1"), exits(143, "chief-0"), exits(0, "evaluator-0", "evaluator-1", "chief-0"))),
		then(NewJob().Workers(1, never).PS(1, never), "service-lost-unseen", Away(deleteService("ps-0"))),
		then(NewJob().Workers(2, exitCode).Clean("All"), "pending-at-the-end", steps{fill}, exits(137, "worker-1"), exits(0, "worker-0")),
		then(NewJob().Workers(2, exitCode), "kept-in-turn", exits(137, "worker-1", "worker-1", "worker-0"), exits(127, "worker-1")),
		then(NewJob().Role("master", 0, exitCode).Role("WORKER", 0, never).Role("Ps", 2, never).Clean("Running"), "spelling",
			exits(137, "master-0"), exits(0, "worker-0", "master-0")),
		then(NewJob().Role("worker", 2, never).Role("ps", 0, never), "spelling-fails", exits(1, "ps-0")),
		then(NewJob().Workers(2, "").PS(1, "").Rich(), "default-policy"),
		then(NewJob().Workers(1, onFailure).PS(1, never).wilful(), "wilful", exits(0, "worker-0")),
		then(NewJob().Chief(never).Rich().Clean("All"), "lone-chief", exits(0, "chief-0")),
		then(NewJob().Workers(2, exitCode).PS(1, never).Clean("All").named(strings.Repeat("long-", 10)+"name"), "longest-name",
			exits(137, "worker-1"), exits(0, "worker-0")),
		then(NewJob().Workers(2, exitCode).PS(1, never).Clean("Running").named("chief-0-ps-1-worker"), "roles-in-name",
			exits(137, "worker-1"), exits(0, "ps-0", "worker-0")),
		withNeighbours(then(NewJob().Workers(2, never), "again-after-success",
			exits(0, "worker-1", "worker-0"), steps{recreate}, exits(1, "worker-1"))),
		then(NewJob().Workers(1, exitCode).backoff(2), "again-after-retry",
			exits(137, "worker-0"), steps{recreate}, exits(137, "worker-0"), exits(0, "worker-0")),
		then(NewJob().Workers(2, never), "again-unseen", exits(0, "worker-1"), Away(recreate), exits(0, "worker-0")),
		withTwin(then(NewJob().Workers(2, exitCode).backoff(2).Clean("All").Rich(), "twins",
			exits(137, "worker-1"), exits(0, "worker-1", "worker-0"))),
		withTwin(then(NewJob().Workers(1, never).ttl(0), "twin-of-a-failure", exits(1, "worker-0"))),
		inMesh(then(NewJob().Chief(exitCode).PS(1, onFailure).Clean("Running").Rich(), "meshed",
			Away(), exits(137, "chief-0"), exits(0, "chief-0"))),
		inMesh(then(NewJob().Workers(2, never), "meshed-fails", exits(0, "worker-1"), exits(1, "worker-0"))),
	}
}

// Suspensions has jobs that are suspended more than once, under each policy and around each timer.
func Suspensions() []script.Scenario {
	pair := NewJob().Workers(1, never).PS(1, never)
	cycle, succeed := steps{suspend, resume}, exits(0, "worker-0")
	admitted := func(pool string) steps {
		template := object{"metadata": object{"labels": object{"example.com/admitted": pool}}, "spec": object{"nodeSelector": object{"example.com/pool": pool}}}
		return steps{{Edit: &script.Edit{"spec": object{
			"runPolicy": object{"suspend": false}, "tfReplicaSpecs": object{"Worker": object{"template": template}, "PS": object{"template": template}},
		}}}}
	}
	return []script.Scenario{
		withNeighbours(then(pair, "thrice", cycle, cycle, cycle, succeed)),
		then(NewJob().Chief(onFailure).Workers(2, exitCode).Role("Evaluator", 1, always).Clean("Running").Rich(), "every-role",
			cycle, exits(137, "worker-1"), cycle, exits(1, "chief-0")),
		then(NewJob().Role("Master", 1, exitCode).Workers(2, never).Clean("All"), "with-a-finished-worker",
			exits(0, "worker-1"), cycle, exits(0, "master-0")),
		then(pair.suspended().ttl(0), "from-birth", steps{resume}, cycle, exits(1, "ps-0")),
		then(pair.suspended(), "pending-when-suspended", steps{fill, resume, suspend, makeRoom, resume}, succeed),
		then(NewJob().Workers(1, exitCode), "restarting-when-suspended",
			steps{fill}, exits(137, "worker-0"), steps{suspend, makeRoom, resume}, succeed),
		then(pair, "suspended-unseen", Away(suspend), steps{resume}, succeed),
		then(pair, "resumed-unseen", steps{suspend}, Away(resume), succeed),
		then(pair.backoff(0), "costs-no-retry", cycle, cycle, succeed),
		then(pair.suspended(), "admitted-twice", admitted("a"), steps{suspend}, admitted("b"), succeed),
		then(pair.Deadline(hour).ttl(1), "deadline-waits", steps{suspend}, Away(elapse(2*time.Hour)), steps{resume}, succeed),
		then(pair.Deadline(hour), "deadline-waits-again", cycle, steps{suspend}, Away(elapse(2*time.Hour)), steps{resume}, succeed),
		then(pair.Deadline(hour).suspended(), "deadline-waits-from-birth", Away(elapse(2*time.Hour)), steps{resume}, succeed),
		then(pair.Deadline(hour), "deadline-runs-again", cycle, almost),
		withTwin(inMesh(then(pair.Rich(), "meshed", cycle, succeed))),
		then(pair.ttl(hour), "restarted-while-suspended", steps{suspend}, Away(), steps{meddle(""), resume}, succeed),
		then(pair, "after-the-end", succeed, cycle),
	}
}

// Resizes has dynamic workers that come, go and fail.
func Resizes() []script.Scenario {
	job := func(workers int, policy string) Job { return NewJob().PS(2, never).Workers(workers, policy).Dynamic() }
	return []script.Scenario{
		withNeighbours(then(job(2, onFailure).Clean("Running"), "past-ten", steps{Scale(12), Scale(10), Scale(2)}, exits(0, "worker-0"))),
		then(job(1, never).Rich(), "up-and-down", steps{Scale(3), Scale(1), Scale(3)}, exits(1, "worker-2"), exits(0, "worker-0")),
		then(job(1, onFailure), "pending-when-shrunk", steps{fill, Scale(3), Scale(2), makeRoom}, exits(0, "worker-0")),
		then(job(3, onFailure), "resized-unseen", Away(Scale(1)), steps{Scale(2)}, exits(0, "worker-0")),
		then(job(2, exitCode).Chief(never).Clean("All"), "under-a-chief",
			exits(137, "worker-1"), steps{Scale(3)}, exits(0, "worker-0", "chief-0")),
		then(job(2, never).Chief(never), "first-worker-fails", exits(1, "worker-0"), exits(0, "chief-0")),
		then(job(1, never).Chief(never), "chief-fails", exits(1, "chief-0")),
		then(job(1, never), "server-fails", exits(1, "ps-1")),
		then(job(2, onFailure).AllWorkers(), "all-after-growing", exits(0, "worker-0"), steps{Scale(3)}, exits(0, "worker-1", "worker-2")),
		then(job(3, onFailure).AllWorkers(), "all-after-shrinking", steps{Scale(2)}, exits(0, "worker-1", "worker-0")),
		then(NewJob().Workers(3, never).Dynamic(), "past-the-ended",
			exits(1, "worker-2"), steps{Scale(2)}, exits(0, "worker-1"), steps{Scale(1), Scale(3)}),
		withTwin(then(NewJob().Chief(never).Workers(1, never).Dynamic(), "to-none",
			steps{Scale(0)}, Away(), steps{Scale(2)}, exits(0, "chief-0"))),
		inMesh(then(job(2, exitCode).backoff(0), "meshed", steps{Scale(1), meddle("worker-0"), Scale(2)}, exits(0, "worker-0"))),
	}
}

// Gangs pairs a gang scheduler with each value of the table of endings, and then with each scheduling policy.
func Gangs(scheduler string) []script.Scenario {
	policy := object{"minAvailable": int64(2), "queue": "research", "priorityClass": "training-worker", "scheduleTimeoutSeconds": int64(90)}
	whole := NewJob().Chief(never).PS(2, onFailure).Workers(2, exitCode).Role("Evaluator", 1, never).Rich()
	dynamic := NewJob().PS(1, never).Workers(2, onFailure).Dynamic()
	pair := NewJob().Workers(1, never).PS(1, never)
	all := append(scenariosOf(cover(row.values)),
		withNeighbours(then(whole.Clean("Running"), "whole", exits(137, "worker-1"), exits(1, "chief-0"))),
		then(whole.scheduling(policy), "part-of-whole", exits(0, "evaluator-0", "chief-0")),
		then(NewJob().Workers(11, never).scheduling(object{"minResources": object{"cpu": "1500m", "example.com/gpu": "3"}}), "eleven",
			exits(0, "worker-0")),
		then(pair.Deadline(hour), "deadline", Away(elapse(2*time.Hour))),
		then(NewJob().Workers(2, onFailure).backoff(0), "backoff", exits(1, "worker-1")),
		then(pair.Rich().scheduling(policy), "suspended-twice", steps{suspend, resume, suspend, resume}, exits(0, "worker-0")),
		then(dynamic, "resized", steps{Scale(4), Scale(1)}, exits(0, "worker-0")),
		then(dynamic.scheduling(policy), "resized-with-policy", steps{Scale(3)}, exits(0, "worker-0")),
		withTwin(then(NewJob().Workers(2, never), "group-deleted", Away(deletePodGroup), exits(0, "worker-0"))),
		inMesh(then(pair, "meshed", steps{meddle(""), meddle("ps-0")}, Away(), exits(0, "worker-0"))),
	)
	if scheduler == "volcano" {
		all = append(all,
			then(NewJob().Workers(3, exitCode), "lost-while-unknown",
				steps{fill, Exit("worker-1", 137), awaitGang("Unknown"), Exit("worker-2", 137), makeRoom}, exits(0, "worker-0")),
			then(NewJob().Workers(2, exitCode), "deleted-while-unknown",
				steps{fill, Exit("worker-1", 137), awaitGang("Unknown")}, deletePods("worker-1"), steps{makeRoom}, exits(0, "worker-0")),
			then(NewJob().Workers(1, exitCode), "deleted-while-inqueue",
				steps{fill, Exit("worker-0", 137), awaitGang("Inqueue")}, deletePods("worker-0"), steps{makeRoom}, exits(0, "worker-0")),
			then(NewJob().Workers(2, exitCode).Clean("All"), "ends-while-unknown",
				steps{fill, Exit("worker-1", 137), awaitGang("Unknown")}, exits(0, "worker-0")),
		)
	}
	for i := range all {
		all[i].Gang = scheduler
	}
	return all
}
