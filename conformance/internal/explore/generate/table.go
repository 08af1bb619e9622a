package generate

import (
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

const (
	hour = 3600

	never, onFailure, always, exitCode = tfjob.Never, tfjob.OnFailure, tfjob.Always, tfjob.ExitCode
)

func then(j builder.Job, id string, parts ...steps) script.Scenario {
	return Row(j, id, slices.Concat(parts...)...)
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
	whole := Rich(blank.Chief().Under(exitCode).PS(2).Under(onFailure).Workers(2).Under(exitCode).Evaluators(2).Under(exitCode))
	spelt := blank.Role("master", 1).Under(exitCode).Role("WORKER", 1).Role("Ps", 2).Clean("Running")
	return []script.Scenario{
		then(blank.Workers(12).Under(exitCode).Clean("Running"), "twelve",
			exits(0, workers(10, 1)...), exits(143, "worker-11"), steps{deleteService("worker-11")}, exits(0, "worker-0")),
		then(blank.Workers(11).AllWorkers().Clean("All"), "all-eleven", exits(0, workers(0, 1, 2, 3)...),
			Away(exits(0, workers(9, 8, 7, 6, 5, 4)...)...), exits(0, "worker-10")),
		then(blank.PS(11).Workers(1).Clean("Running"), "eleven-servers", exits(0, "ps-0"), exits(2, "ps-10")),
		then(blank.Workers(3).Under(onFailure).PS(1).AllWorkers(), "first-comes-last",
			exits(0, "worker-2", "ps-0", "worker-1", "worker-0")),
		then(blank.Workers(3).AllWorkers().Clean("Running"), "last-one-fails", exits(0, workers(0, 1)...), exits(1, "worker-2")),
		then(blank.Chief().Workers(2).AllWorkers(), "chief-comes-last", exits(0, "worker-0", "worker-1", "chief-0")),
		then(blank.Chief().Workers(2).Clean("Running"), "workers-come-first", exits(0, "worker-1", "worker-0", "chief-0")),
		then(blank.Workers(1).Evaluators(1).Clean("All"), "evaluator-comes-last",
			exits(0, "worker-0", "evaluator-0")),
		then(blank.Workers(1).Evaluators(1).Clean("Running"), "evaluator-of-failed-job", exits(126, "worker-0")),
		then(blank.Workers(1).Evaluators(1), "evaluator-fails", exits(1, "evaluator-0")),
		then(blank.Chief().Workers(2), "worker-fails", exits(1, "worker-1")),
		withNeighbours(then(whole.Clean("All"), "whole",
			steps{deleteService("chief-0"), deleteService("ps-1"), deleteService("evaluator-1")},
			exits(130, "evaluator-1"), exits(143, "chief-0"), exits(0, "evaluator-0", "evaluator-1", "chief-0"))),
		then(blank.Workers(1).PS(1), "service-lost-unseen", Away(deleteService("ps-0"))),
		then(blank.Workers(2).Under(exitCode).Clean("All"), "pending-at-the-end",
			steps{fill}, exits(137, "worker-1"), exits(0, "worker-0")),
		then(blank.Workers(2).Under(exitCode), "kept-in-turn", exits(137, "worker-1", "worker-1", "worker-0"), exits(127, "worker-1")),
		then(unset(spelt, "replicas", "master", "WORKER"), "spelling",
			exits(137, "master-0"), exits(0, "worker-0", "master-0")),
		then(unset(blank.Role("worker", 2).Role("ps", 1), "replicas", "ps"), "spelling-fails", exits(1, "ps-0")),
		then(unset(Rich(blank.Workers(2).PS(1)), "restartPolicy", "Worker", "PS"), "default-policy"),
		then(withConflicts(blank.Workers(1).Under(onFailure).PS(1)), "wilful", exits(0, "worker-0")),
		then(Rich(blank.Chief()).Clean("All"), "lone-chief", exits(0, "chief-0")),
		then(blank.Workers(2).Under(exitCode).PS(1).Clean("All").Named(strings.Repeat("long-", 10)+"name"), "longest-name",
			exits(137, "worker-1"), exits(0, "worker-0")),
		then(blank.Workers(2).Under(exitCode).PS(1).Clean("Running").Named("chief-0-ps-1-worker"), "roles-in-name",
			exits(137, "worker-1"), exits(0, "ps-0", "worker-0")),
		withNeighbours(then(blank.Workers(2), "again-after-success",
			exits(0, "worker-1", "worker-0"), steps{recreate}, exits(1, "worker-1"))),
		then(blank.Workers(1).Under(exitCode).BackoffLimit(2), "again-after-retry",
			exits(137, "worker-0"), steps{recreate}, exits(137, "worker-0"), exits(0, "worker-0")),
		then(blank.Workers(2), "again-unseen", exits(0, "worker-1"), Away(recreate), exits(0, "worker-0")),
		withTwin(then(Rich(blank.Workers(2).Under(exitCode).BackoffLimit(2).Clean("All")), "twins",
			exits(137, "worker-1"), exits(0, "worker-1", "worker-0"))),
		withTwin(then(blank.Workers(1).TTL(0), "twin-of-a-failure", exits(1, "worker-0"))),
		inMesh(then(Rich(blank.Chief().Under(exitCode).PS(1).Under(onFailure).Clean("Running")), "meshed",
			Away(), exits(137, "chief-0"), exits(0, "chief-0"))),
		inMesh(then(blank.Workers(2), "meshed-fails", exits(0, "worker-1"), exits(1, "worker-0"))),
	}
}

// Suspensions has jobs that are suspended more than once, under each policy and around each timer.
func Suspensions() []script.Scenario {
	pair := blank.Workers(1).PS(1)
	cycle, succeed := steps{suspend, resume}, exits(0, "worker-0")
	admitted := func(pool string) steps {
		template := object{
			"metadata": object{"labels": object{"example.com/admitted": pool}},
			"spec":     object{"nodeSelector": object{"example.com/pool": pool}},
		}
		return steps{{Edit: &script.Edit{"spec": object{
			"runPolicy":      object{"suspend": false},
			"tfReplicaSpecs": object{"Worker": object{"template": template}, "PS": object{"template": template}},
		}}}}
	}
	return []script.Scenario{
		withNeighbours(then(pair, "thrice", cycle, cycle, cycle, succeed)),
		then(Rich(blank.Chief().Under(onFailure).Workers(2).Under(exitCode).Evaluators(1).Under(always).Clean("Running")), "every-role",
			cycle, exits(137, "worker-1"), cycle, exits(1, "chief-0")),
		then(blank.Role("Master", 1).Under(exitCode).Workers(2).Clean("All"), "with-a-finished-worker",
			exits(0, "worker-1"), cycle, exits(0, "master-0")),
		then(pair.Suspended().TTL(0), "from-birth", steps{resume}, cycle, exits(1, "ps-0")),
		then(pair.Suspended(), "pending-when-suspended", steps{fill, resume, suspend, makeRoom, resume}, succeed),
		then(blank.Workers(1).Under(exitCode), "restarting-when-suspended",
			steps{fill}, exits(137, "worker-0"), steps{suspend, makeRoom, resume}, succeed),
		then(pair, "suspended-unseen", Away(suspend), steps{resume}, succeed),
		then(pair, "resumed-unseen", steps{suspend}, Away(resume), succeed),
		then(pair.BackoffLimit(0), "costs-no-retry", cycle, cycle, succeed),
		then(pair.Suspended(), "admitted-twice", admitted("a"), steps{suspend}, admitted("b"), succeed),
		then(pair.Deadline(time.Hour).TTL(time.Second), "deadline-waits",
			steps{suspend}, Away(elapse(2*time.Hour)), steps{resume}, succeed),
		then(pair.Deadline(time.Hour), "deadline-waits-again", cycle, steps{suspend}, Away(elapse(2*time.Hour)), steps{resume}, succeed),
		then(pair.Deadline(time.Hour).Suspended(), "deadline-waits-from-birth", Away(elapse(2*time.Hour)), steps{resume}, succeed),
		then(pair.Deadline(time.Hour), "deadline-runs-again", cycle, almost),
		withTwin(inMesh(then(Rich(pair), "meshed", cycle, succeed))),
		then(pair.TTL(time.Hour), "restarted-while-suspended", steps{suspend}, Away(), steps{meddle(""), resume}, succeed),
		then(pair, "after-the-end", succeed, cycle),
	}
}

// Resizes has dynamic workers that come, go and fail.
func Resizes() []script.Scenario {
	job := func(workers int, policy string) builder.Job {
		return blank.PS(2).Workers(workers).Under(policy).DynamicWorkers()
	}
	return []script.Scenario{
		withNeighbours(then(job(2, onFailure).Clean("Running"), "past-ten", steps{Scale(12), Scale(10), Scale(2)}, exits(0, "worker-0"))),
		then(Rich(job(1, never)), "up-and-down", steps{Scale(3), Scale(1), Scale(3)}, exits(1, "worker-2"), exits(0, "worker-0")),
		then(job(1, onFailure), "pending-when-shrunk", steps{fill, Scale(3), Scale(2), makeRoom}, exits(0, "worker-0")),
		then(job(3, onFailure), "resized-unseen", Away(Scale(1)), steps{Scale(2)}, exits(0, "worker-0")),
		then(job(2, exitCode).Chief().Clean("All"), "under-a-chief",
			exits(137, "worker-1"), steps{Scale(3)}, exits(0, "worker-0", "chief-0")),
		then(job(2, never).Chief(), "first-worker-fails", exits(1, "worker-0"), exits(0, "chief-0")),
		then(job(1, never).Chief(), "chief-fails", exits(1, "chief-0")),
		then(job(1, never), "server-fails", exits(1, "ps-1")),
		then(job(2, onFailure).AllWorkers(), "all-after-growing", exits(0, "worker-0"), steps{Scale(3)}, exits(0, "worker-1", "worker-2")),
		then(job(3, onFailure).AllWorkers(), "all-after-shrinking", steps{Scale(2)}, exits(0, "worker-1", "worker-0")),
		then(blank.Workers(3).DynamicWorkers(), "past-the-ended",
			exits(1, "worker-2"), steps{Scale(2)}, exits(0, "worker-1"), steps{Scale(1), Scale(3)}),
		withTwin(then(blank.Chief().Workers(1).DynamicWorkers(), "to-none",
			steps{Scale(0)}, Away(), steps{Scale(2)}, exits(0, "chief-0"))),
		inMesh(then(job(2, exitCode).BackoffLimit(0), "meshed", steps{Scale(1), meddle("worker-0"), Scale(2)}, exits(0, "worker-0"))),
	}
}

// Gangs pairs a gang scheduler with each value of the table of endings, and then with each scheduling policy.
func Gangs(scheduler string) []script.Scenario {
	policy := object{"minAvailable": int64(2), "queue": "research", "priorityClass": "training-worker", "scheduleTimeoutSeconds": int64(90)}
	whole := Rich(blank.Chief().PS(2).Under(onFailure).Workers(2).Under(exitCode).Evaluators(1))
	dynamic := blank.PS(1).Workers(2).Under(onFailure).DynamicWorkers()
	pair := blank.Workers(1).PS(1)
	all := append(scenariosOf(cover(row.values)),
		withNeighbours(then(whole.Clean("Running"), "whole", exits(137, "worker-1"), exits(1, "chief-0"))),
		then(scheduled(whole, policy), "part-of-whole", exits(0, "evaluator-0", "chief-0")),
		then(scheduled(blank.Workers(11), object{"minResources": object{"cpu": "1500m", "example.com/gpu": "3"}}), "eleven",
			exits(0, "worker-0")),
		then(pair.Deadline(time.Hour), "deadline", Away(elapse(2*time.Hour))),
		then(blank.Workers(2).Under(onFailure).BackoffLimit(0), "backoff", exits(1, "worker-1")),
		then(scheduled(Rich(pair), policy), "suspended-twice", steps{suspend, resume, suspend, resume}, exits(0, "worker-0")),
		then(dynamic, "resized", steps{Scale(4), Scale(1)}, exits(0, "worker-0")),
		then(scheduled(dynamic, policy), "resized-with-policy", steps{Scale(3)}, exits(0, "worker-0")),
		withTwin(then(blank.Workers(2), "group-deleted", Away(deletePodGroup), exits(0, "worker-0"))),
		inMesh(then(pair, "meshed", steps{meddle(""), meddle("ps-0")}, Away(), exits(0, "worker-0"))),
	)
	if scheduler == "volcano" {
		all = append(all,
			then(blank.Workers(3).Under(exitCode), "lost-while-unknown",
				steps{fill, Exit("worker-1", 137), awaitGang("Unknown"), Exit("worker-2", 137), makeRoom}, exits(0, "worker-0")),
			then(blank.Workers(2).Under(exitCode), "deleted-while-unknown",
				steps{fill, Exit("worker-1", 137), awaitGang("Unknown")}, deletePods("worker-1"), steps{makeRoom}, exits(0, "worker-0")),
			then(blank.Workers(1).Under(exitCode), "deleted-while-inqueue",
				steps{fill, Exit("worker-0", 137), awaitGang("Inqueue")}, deletePods("worker-0"), steps{makeRoom}, exits(0, "worker-0")),
			then(blank.Workers(2).Under(exitCode).Clean("All"), "ends-while-unknown",
				steps{fill, Exit("worker-1", 137), awaitGang("Unknown")}, exits(0, "worker-0")),
		)
	}
	for i := range all {
		all[i].Gang = scheduler
	}
	return all
}
