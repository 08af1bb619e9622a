package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// coverage counts what was really played, and not what was generated.
type coverage struct {
	played, unjudged int
	steps, states    map[string]int
	// endings holds each way of ending a pod that has met a role under a restart policy.
	endings map[[3]string]bool
}

// waysOfEnding counts the six steps that take an exit code, and loseNode.
const waysOfEnding = 7

func (c *coverage) note(s script.Scenario, state string) {
	c.played++
	if c.steps == nil {
		c.steps, c.states, c.endings = map[string]int{}, map[string]int{}, map[[3]string]bool{}
	}
	c.states[cmp.Or(state, "cut short by a fault")]++
	roles := s.Manifest().Spec.Roles
	for _, step := range s.Steps {
		c.steps[step.Verb()]++
		if step.End() != nil || step.LoseNode != nil {
			replica, _ := tfjob.ParseReplica(step.Replica())
			c.endings[[3]string{step.Verb(), replica.Role, roles[tfjob.RoleKeys[replica.Role]].RestartPolicy}] = true
		}
	}
}

func (c *coverage) String() string {
	return fmt.Sprintf("%d of %d endings", len(c.endings), waysOfEnding*len(tfjob.RoleKeys)*len(tfjob.RestartPolicies))
}

func (c *coverage) table() string {
	list := func(counts map[string]int) string {
		var items []string
		byCount := func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }
		for _, key := range slices.SortedFunc(maps.Keys(counts), byCount) {
			items = append(items, fmt.Sprint(counts[key], " ", key))
		}
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("Steps: %s\nJobs at the end: %s\n", list(c.steps), list(c.states))
}
