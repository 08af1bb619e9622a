package generate

import (
	"math"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

// Limits has backoffLimit, deadlines and TTLs, from both sides and across a restart of the operator.
func Limits() []script.Scenario {
	pair := NewJob().Workers(1, never).PS(1, never)
	restarted := NewJob().Chief(onFailure).PS(1, always).Workers(2, onFailure)
	replaced := NewJob().Chief(exitCode).PS(1, exitCode).Workers(2, exitCode)
	succeed, fail := exits(0, "worker-0"), exits(1, "worker-0")
	nearly := restartWith(3 * time.Minute)
	// Nothing but its timer can end a job whose limit is edited to lie a little ahead.
	lone, soon, later := NewJob().Workers(1, never), steps{setTimeLeft(6 * time.Second)}, steps{setTimeLeft(12 * time.Second)}
	three := workers(0, 1, 2)
	return append(limitsOfEachRole(), []script.Scenario{
		then(NewJob().Workers(1, onFailure).backoff(0).Clean("Running"), "no-restart-allowed", fail),
		then(NewJob().Workers(1, exitCode).backoff(0), "no-retry-allowed", exits(137, "worker-0")),
		then(pair.backoff(0), "none-needed", succeed),
		then(pair.backoff(5), "never-under-a-limit", fail),
		then(restarted.backoff(3).Clean("All"), "restarts-add-up", exits(1, "worker-1", "ps-0"), Away(), exits(1, "chief-0", "worker-0")),
		then(restarted.backoff(1), "server-restarts", exits(1, "ps-0", "ps-0")),
		then(restarted.backoff(4), "restarts-below-limit",
			exits(1, "worker-1", "ps-0"), Away(), exits(1, "worker-1"), exits(0, "worker-0", "chief-0")),
		then(restarted, "restarts-unlimited",
			exits(1, "worker-0", "worker-1", "ps-0", "chief-0", "worker-0", "worker-1", "ps-0", "chief-0"), exits(0, "chief-0")),
		then(restarted.backoff(math.MaxInt32), "greatest-limit", exits(1, "worker-1"), exits(0, "chief-0")),
		then(replaced.backoff(2).Clean("Running"), "retries-add-up",
			exits(137, "worker-1"), Away(exits(137, "ps-0")...), exits(137, "chief-0")),
		then(replaced.backoff(3), "retries-below-limit",
			exits(137, "worker-1"), Away(exits(137, "worker-1")...), exits(0, "worker-0", "chief-0")),
		then(NewJob().Workers(3, exitCode).backoff(2), "retries-at-once", Away(exits(137, three...)...)),
		then(NewJob().Workers(3, onFailure).backoff(2), "restarts-at-once", Away(exits(1, three...)...)),
		then(NewJob().Workers(3, exitCode).backoff(4), "at-once-below-limit",
			Away(exits(137, three...)...), exits(137, "worker-1", "worker-2")),
		then(restarted.backoff(5), "limit-lowered", exits(1, "worker-1", "ps-0"), steps{setPolicy(backoffKey, int64(1))}),

		then(pair.Deadline(2).Clean("Running"), "deadline-now"),
		then(pair.Deadline(hour).Clean("All"), "deadline-after-restart", almost),
		then(pair.Deadline(hour), "deadline-passed-unseen", Away(elapse(2*time.Hour))),
		then(pair.Deadline(hour), "deadline-not-yet", nearly, succeed),
		then(replaced.Deadline(hour), "deadline-after-retry", exits(137, "chief-0"), almost),
		then(NewJob().Workers(1, exitCode).Deadline(hour), "deadline-while-restarting",
			steps{fill}, exits(137, "worker-0"), Away(elapse(2*time.Hour))),
		then(pair, "deadline-added-later", steps{setPolicy(deadlineKey, int64(1))}),
		then(pair.Deadline(hour), "deadline-lowered", steps{setPolicy(deadlineKey, int64(1))}),
		then(lone, "deadline-added-ahead", soon),
		then(lone.Deadline(hour), "deadline-lowered-ahead", soon),
		then(lone.Deadline(hour), "deadline-raised-a-little", soon, later),
		then(pair.Deadline(hour), "deadline-raised", steps{setPolicy(deadlineKey, int64(3*hour))}, Away(elapse(2*time.Hour)), succeed),
		then(pair.Deadline(hour), "deadline-after-success", succeed, Away(elapse(2*time.Hour))),
		then(pair.Deadline(1<<32+1), "deadline-past-32-bits", Away(elapse(24*time.Hour)), succeed),
		then(pair, "no-deadline", Away(elapse(400*24*time.Hour)), succeed),

		then(pair.ttl(0).Clean("Running"), "ttl-zero", fail),
		withNeighbours(then(pair.ttl(3), "ttl-now", succeed)),
		then(pair.ttl(2).Deadline(1).Clean("All"), "ttl-after-deadline"),
		then(pair.ttl(hour), "ttl-after-long-run", Away(elapse(2*time.Hour)), succeed),
		then(pair.ttl(hour).Clean("All"), "ttl-after-long-failure", Away(elapse(2*time.Hour)), fail),
		then(pair.ttl(hour).Clean("Running"), "ttl-after-restart", succeed, almost),
		then(pair.ttl(hour).Clean("All"), "ttl-passed-unseen", fail, Away(elapse(2*time.Hour))),
		then(pair.ttl(hour), "ttl-not-yet", fail, nearly),
		then(pair.ttl(math.MaxInt32), "greatest-ttl", succeed, Away(elapse(400*24*time.Hour))),
		then(pair, "ttl-added-later", succeed, steps{setPolicy(ttlKey, int64(1))}),
		then(pair.ttl(hour), "ttl-lowered", fail, steps{setPolicy(ttlKey, int64(1))}),
		then(lone, "ttl-added-ahead", succeed, soon),
		then(lone.ttl(hour), "ttl-lowered-ahead", fail, soon),
		then(lone.ttl(hour), "ttl-raised-a-little", succeed, soon, later),
		then(pair.ttl(hour), "ttl-removed", succeed, steps{setPolicy(ttlKey, nil)}, Away(elapse(2*time.Hour))),
		then(pair, "no-ttl", succeed, Away(elapse(400*24*time.Hour))),
	}...)
}

// limitsOfEachRole takes the last replica of each role from below backoffLimit to above it, and across a restart of the operator.
func limitsOfEachRole() (rows []script.Scenario) {
	for _, policy := range []string{onFailure, always, exitCode} {
		for _, part := range []struct {
			job     Job
			replica string
		}{
			{NewJob().Role("Master", 1, policy), "master-0"},
			{NewJob().Workers(2, policy), "worker-1"},
			{NewJob().Chief(never).PS(1, policy), "ps-0"},
			{NewJob().Chief(never).Role("Evaluator", 1, policy), "evaluator-0"},
		} {
			r, id := part.replica, "limit-of-"+part.replica+"-"+strings.ToLower(policy)
			rows = append(rows, then(part.job.backoff(2), id, exits(137, r), Away(), exits(137, r, r)))
		}
	}
	return rows
}
