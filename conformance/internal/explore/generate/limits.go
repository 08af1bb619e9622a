package generate

import (
	"math"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

// Limits has backoffLimit, deadlines and TTLs, from both sides and across a restart of the operator.
func Limits() []script.Scenario {
	pair := blank.Workers(1).PS(1)
	restarted := blank.Chief().Under(onFailure).PS(1).Under(always).Workers(2).Under(onFailure)
	replaced := blank.Chief().Under(exitCode).PS(1).Under(exitCode).Workers(2).Under(exitCode)
	succeed, fail := exits(0, "worker-0"), exits(1, "worker-0")
	nearly := restartWith(3 * time.Minute)
	// Nothing but its timer can end a job whose limit is edited to lie a little ahead.
	lone, soon, later := blank.Workers(1), steps{setTimeLeft(6 * time.Second)}, steps{setTimeLeft(12 * time.Second)}
	three := workers(0, 1, 2)
	return append(limitsOfEachRole(), []script.Scenario{
		then(blank.Workers(1).Under(onFailure).BackoffLimit(0).Clean("Running"), "no-restart-allowed", fail),
		then(blank.Workers(1).Under(exitCode).BackoffLimit(0), "no-retry-allowed", exits(137, "worker-0")),
		then(pair.BackoffLimit(0), "none-needed", succeed),
		then(pair.BackoffLimit(5), "never-under-a-limit", fail),
		then(restarted.BackoffLimit(3).Clean("All"), "restarts-add-up",
			exits(1, "worker-1", "ps-0"), Away(), exits(1, "chief-0", "worker-0")),
		then(restarted.BackoffLimit(1), "server-restarts", exits(1, "ps-0", "ps-0")),
		then(restarted.BackoffLimit(4), "restarts-below-limit",
			exits(1, "worker-1", "ps-0"), Away(), exits(1, "worker-1"), exits(0, "worker-0", "chief-0")),
		then(restarted, "restarts-unlimited",
			exits(1, "worker-0", "worker-1", "ps-0", "chief-0", "worker-0", "worker-1", "ps-0", "chief-0"), exits(0, "chief-0")),
		then(restarted.BackoffLimit(math.MaxInt32), "greatest-limit", exits(1, "worker-1"), exits(0, "chief-0")),
		then(replaced.BackoffLimit(2).Clean("Running"), "retries-add-up",
			exits(137, "worker-1"), Away(exits(137, "ps-0")...), exits(137, "chief-0")),
		then(replaced.BackoffLimit(3), "retries-below-limit",
			exits(137, "worker-1"), Away(exits(137, "worker-1")...), exits(0, "worker-0", "chief-0")),
		then(blank.Workers(3).Under(exitCode).BackoffLimit(2), "retries-at-once", Away(exits(137, three...)...)),
		then(blank.Workers(3).Under(onFailure).BackoffLimit(2), "restarts-at-once", Away(exits(1, three...)...)),
		then(blank.Workers(3).Under(exitCode).BackoffLimit(4), "at-once-below-limit",
			Away(exits(137, three...)...), exits(137, "worker-1", "worker-2")),
		then(restarted.BackoffLimit(5), "limit-lowered", exits(1, "worker-1", "ps-0"), steps{setPolicy(backoffKey, int64(1))}),

		then(pair.Deadline(2*time.Second).Clean("Running"), "deadline-now"),
		then(pair.Deadline(time.Hour).Clean("All"), "deadline-after-restart", almost),
		then(pair.Deadline(time.Hour), "deadline-passed-unseen", Away(elapse(2*time.Hour))),
		then(pair.Deadline(time.Hour), "deadline-not-yet", nearly, succeed),
		then(replaced.Deadline(time.Hour), "deadline-after-retry", exits(137, "chief-0"), almost),
		then(blank.Workers(1).Under(exitCode).Deadline(time.Hour), "deadline-while-restarting",
			steps{fill}, exits(137, "worker-0"), Away(elapse(2*time.Hour))),
		then(pair, "deadline-added-later", steps{setPolicy(deadlineKey, int64(1))}),
		then(pair.Deadline(time.Hour), "deadline-lowered", steps{setPolicy(deadlineKey, int64(1))}),
		then(lone, "deadline-added-ahead", soon),
		then(lone.Deadline(time.Hour), "deadline-lowered-ahead", soon),
		then(lone.Deadline(time.Hour), "deadline-raised-a-little", soon, later),
		then(pair.Deadline(time.Hour), "deadline-raised", steps{setPolicy(deadlineKey, int64(3*hour))}, Away(elapse(2*time.Hour)), succeed),
		then(pair.Deadline(time.Hour), "deadline-after-success", succeed, Away(elapse(2*time.Hour))),
		then(pair.Deadline((1<<32+1)*time.Second), "deadline-past-32-bits", Away(elapse(24*time.Hour)), succeed),
		then(pair, "no-deadline", Away(elapse(400*24*time.Hour)), succeed),

		then(pair.TTL(0).Clean("Running"), "ttl-zero", fail),
		withNeighbours(then(pair.TTL(3*time.Second), "ttl-now", succeed)),
		then(pair.TTL(2*time.Second).Deadline(time.Second).Clean("All"), "ttl-after-deadline"),
		then(pair.TTL(time.Hour), "ttl-after-long-run", Away(elapse(2*time.Hour)), succeed),
		then(pair.TTL(time.Hour).Clean("All"), "ttl-after-long-failure", Away(elapse(2*time.Hour)), fail),
		then(pair.TTL(time.Hour).Clean("Running"), "ttl-after-restart", succeed, almost),
		then(pair.TTL(time.Hour).Clean("All"), "ttl-passed-unseen", fail, Away(elapse(2*time.Hour))),
		then(pair.TTL(time.Hour), "ttl-not-yet", fail, nearly),
		then(pair.TTL(math.MaxInt32*time.Second), "greatest-ttl", succeed, Away(elapse(400*24*time.Hour))),
		then(pair, "ttl-added-later", succeed, steps{setPolicy(ttlKey, int64(1))}),
		then(pair.TTL(time.Hour), "ttl-lowered", fail, steps{setPolicy(ttlKey, int64(1))}),
		then(lone, "ttl-added-ahead", succeed, soon),
		then(lone.TTL(time.Hour), "ttl-lowered-ahead", fail, soon),
		then(lone.TTL(time.Hour), "ttl-raised-a-little", succeed, soon, later),
		then(pair.TTL(time.Hour), "ttl-removed", succeed, steps{setPolicy(ttlKey, nil)}, Away(elapse(2*time.Hour))),
		then(pair, "no-ttl", succeed, Away(elapse(400*24*time.Hour))),
	}...)
}

// limitsOfEachRole takes the last replica of each role from below backoffLimit to above it, and across a restart of the operator.
func limitsOfEachRole() (rows []script.Scenario) {
	for _, policy := range []string{onFailure, always, exitCode} {
		for _, part := range []struct {
			job     builder.Job
			replica string
		}{
			{blank.Role("Master", 1).Under(policy), "master-0"},
			{blank.Workers(2).Under(policy), "worker-1"},
			{blank.Chief().PS(1).Under(policy), "ps-0"},
			{blank.Chief().Evaluators(1).Under(policy), "evaluator-0"},
		} {
			r, id := part.replica, "limit-of-"+part.replica+"-"+strings.ToLower(policy)
			rows = append(rows, then(part.job.BackoffLimit(2), id, exits(137, r), Away(), exits(137, r, r)))
		}
	}
	return rows
}
