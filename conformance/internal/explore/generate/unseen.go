package generate

import (
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

// These tables are about what an operator does not see happen, must remember, or must wait for.

// Triggers has each thing that an operator must act on, in a job that nothing else wakes, and found only by listing again.
func Triggers() []script.Scenario {
	lone := func(policy string) builder.Job { return blank.Workers(1).Under(policy) }
	const only = "worker-0"
	succeed := exits(0, only)
	return []script.Scenario{
		then(lone(never).Clean("All"), "success", relisted("pods", Exit(only, 0))),
		then(lone(never), "failure", relisted("pods", Exit(only, 1))),
		then(lone(exitCode), "retry", relisted("pods", Exit(only, 137)), succeed),
		then(lone(onFailure).BackoffLimit(0), "restart", relisted("pods", Exit(only, 1))),
		then(lone(onFailure), "eviction", relisted("pods", script.Step{Evict: &script.End{Replica: only}}), succeed),
		then(lone(onFailure), "deletion", relisted("pods", deletePods(only)...), succeed),
		then(lone(exitCode), "scheduling", steps{fill, Exit(only, 137)}, relisted("pods", makeRoom), succeed),
		then(lone(never), "service", relisted("services", deleteService(only))),
		then(lone(never).Deadline(time.Hour), "deadline", relisted("tfjobs", setPolicy(deadlineKey, int64(1)))),
		then(lone(never), "ttl", succeed, relisted("tfjobs", setPolicy(ttlKey, int64(1)))),
		then(lone(never), "suspension", relisted("tfjobs", suspend)),
		then(lone(never).Suspended(), "resumption", relisted("tfjobs", resume), succeed),
		then(lone(onFailure).DynamicWorkers(), "resize", relisted("tfjobs", Scale(2))),
		then(lone(never), "successor", succeed, relisted("tfjobs", recreate), exits(1, only)),
		then(lone(exitCode).BackoffLimit(2), "successor-of-a-retry",
			exits(137, only), relisted("tfjobs", recreate), exits(137, only), succeed),

		then(lone(onFailure), "deletion-seen", deletePods(only), succeed),
		then(lone(never), "service-seen", steps{deleteService(only)}),
		then(lone(exitCode), "meddling", steps{meddle(""), meddle(only)}, exits(137, only), steps{meddle(only)}, succeed),
		then(lone(never).TTL(time.Hour), "meddling-after-the-end", succeed, steps{meddle(""), meddle(only)}),
	}
}

// LostGang has a job that nothing but the deletion of its PodGroup wakes, and an operator that must list again to learn of that.
func LostGang() script.Scenario {
	s := then(blank.Workers(1), "train",
		steps{awaitGang("Running"), wait(2 * time.Second)}, relisted("podgroups", deletePodGroup))
	s.Gang = "volcano"
	return s
}

// Memories has each fact that an operator must remember, across its restart and with the pod that showed the fact gone.
func Memories() []script.Scenario {
	all := blank.Workers(3).Under(onFailure).AllWorkers()
	led := blank.Chief().Workers(1).PS(1).Evaluators(1)
	pair := blank.Workers(2)
	others := []string{"worker-0", "ps-0", "evaluator-0"}
	return []script.Scenario{
		then(all, "last-is-done", exits(0, "worker-2"), deletePods("worker-2"), Away(), exits(0, "worker-0", "worker-1")),
		then(all, "first-is-done", exits(0, "worker-0"), Away(deletePods("worker-0")...), exits(0, "worker-1", "worker-2")),
		then(all, "last-is-done-and-one-lost",
			exits(0, "worker-2"), Away(deletePods("worker-2", "worker-1")...), exits(0, "worker-0", "worker-1")),
		then(all, "one-is-done-and-last-lost",
			exits(0, "worker-1"), Away(deletePods("worker-1", "worker-2")...), exits(0, "worker-0", "worker-2")),
		then(led, "every-role-is-done", exits(0, others...), deletePods(others...), Away(), exits(0, "chief-0")),
		then(pair, "succeeded", exits(0, "worker-1", "worker-0"), Away(deletePods("worker-0", "worker-1")...)),
		then(pair, "failed", exits(1, "worker-1"), Away(deletePods("worker-0", "worker-1")...)),
		then(pair.Clean("All").TTL(time.Hour), "cleaned-up", exits(0, "worker-0"), Away(), almost),
	}
}

// Waits has timers, idle times and refusals that really last that long.
func Waits(long time.Duration) []script.Scenario {
	const only = "worker-0"
	lone := blank.Workers(1).Under(exitCode)
	succeed, idle := exits(0, only), steps{wait(long)}
	refuse := func(resource string) steps {
		return steps{{APIFault: &script.APIFault{Resource: resource, Kind: script.ServerError, For: new(script.Duration(long))}}}
	}
	return []script.Scenario{
		then(lone.Clean("All"), "idle", idle, succeed),
		then(lone, "idle-then-retried", idle, exits(137, only), succeed),
		then(lone, "pending", steps{fill, Exit(only, 137)}, idle, steps{makeRoom}, succeed),
		then(lone, "suspended", steps{suspend}, idle, steps{resume}, succeed),
		then(lone.Deadline(long), "deadline", idle),
		then(lone.TTL(long), "ttl", succeed, idle),
		then(lone, "kept", succeed, idle),
		then(lone, "retry-refused", refuse("pods"), exits(137, only), succeed),
		then(lone.Clean("All"), "clean-up-refused", refuse("pods"), succeed),
		then(lone, "service-refused", refuse("services"), steps{deleteService(only)}, succeed),
		then(lone, "verdict-refused", refuse("tfjobs"), succeed),
	}
}
