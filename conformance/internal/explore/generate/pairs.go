package generate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

// A row of the table of endings picks one value of each factor.
const (
	byPart = iota
	byPolicy
	byEnding
	byClean
	byRestart
	factors
)

type row [factors]int

// part is a replica, in a job that gives it its place.
type part struct {
	replica string
	// job has the replica's role under a policy, and decider is the replica that can make it succeed.
	job     func(policy string) builder.Job
	decider string
}

var parts = []part{
	{"chief-0", func(p string) builder.Job { return blank.Chief().Under(p).Workers(1) }, "chief-0"},
	{"master-0", func(p string) builder.Job { return blank.Role("Master", 1).Under(p).PS(1) }, "master-0"},
	{"worker-0", func(p string) builder.Job { return blank.Workers(1).Under(p).PS(1).Under(onFailure) }, "worker-0"},
	{"worker-1", func(p string) builder.Job { return blank.Workers(2).Under(p) }, "worker-0"},
	{"worker-0", func(p string) builder.Job { return blank.Role("Master", 1).Workers(1).Under(p) }, "master-0"},
	{"ps-1", func(p string) builder.Job { return blank.PS(2).Under(p).Workers(1) }, "worker-0"},
	{"evaluator-0", func(p string) builder.Job { return blank.Evaluators(1).Under(p).Chief().Under(onFailure) }, "chief-0"},
}

// endings begins with the three that the program brings about itself.
var endings = []func(replica string) script.Step{
	func(r string) script.Step { return Exit(r, 0) },
	func(r string) script.Step { return Exit(r, 1) },
	func(r string) script.Step { return Exit(r, 137) },
	func(r string) script.Step { return script.Step{Evict: &script.End{Replica: r}} },
	func(r string) script.Step { return script.Step{Drain: &script.End{Replica: r, Code: new(0)}} },
	func(r string) script.Step { return script.Step{ShutDown: &script.End{Replica: r}} },
}

const ownEndings = 3

// When the operator is restarted, if it is.
const (
	duringEnding = iota + 1
	afterEnding
)

var sizes = row{len(parts), len(tfjob.RestartPolicies), len(endings), len(tfjob.CleanPolicies), 3}

// everyRow lists all the combinations, in a fixed order.
func everyRow() []row {
	rows := []row{{}}
	for factor, size := range sizes {
		var grown []row
		for _, r := range rows {
			for r[factor] = 0; r[factor] < size; r[factor]++ {
				grown = append(grown, r)
			}
		}
		rows = grown
	}
	return rows
}

// goal is a combination of values that some row must have. A factor that it leaves open is -1.
type goal row

func (r row) goal(of ...int) goal {
	g := goal{-1, -1, -1, -1, -1}
	for _, factor := range of {
		g[factor] = r[factor]
	}
	return g
}

// pairs returns every two values of a row. The rules for a program's own exit are stated for each part
// and policy, so for those the three together are a goal as well.
func (r row) pairs() (goals []goal) {
	for a := range factors {
		for b := range a {
			goals = append(goals, r.goal(a, b))
		}
	}
	if r[byEnding] < ownEndings {
		goals = append(goals, r.goal(byPart, byPolicy, byEnding))
	}
	return goals
}

// values returns each value of a row, which under a gang scheduler makes a pair with that.
func (r row) values() (goals []goal) {
	for factor := range factors {
		goals = append(goals, r.goal(factor))
	}
	return goals
}

// cover picks rows until they have all the goals that any row has, each time the first that adds most.
func cover(goalsOf func(row) []goal) (picked []row) {
	rows, met := everyRow(), map[goal]bool{}
	goals := make([][]goal, len(rows))
	for i, r := range rows {
		goals[i] = goalsOf(r)
	}
	for {
		best, most := 0, 0
		for i := range rows {
			goals[i] = slices.DeleteFunc(goals[i], func(g goal) bool { return met[g] })
			if len(goals[i]) > most {
				best, most = i, len(goals[i])
			}
		}
		if most == 0 {
			return picked
		}
		picked = append(picked, rows[best])
		for _, g := range goals[best] {
			met[g] = true
		}
	}
}

// scenario plays the row's ending, and then has the job succeed if it still can, to see it cleaned up.
func (r row) scenario(n int) script.Scenario {
	p, policy := parts[r[byPart]], tfjob.RestartPolicies[r[byPolicy]]
	ending := endings[r[byEnding]](p.replica)
	steps := []script.Step{ending}
	switch r[byRestart] {
	case duringEnding:
		steps = Away(ending)
	case afterEnding:
		steps = append(steps, Away()...)
	}
	code := -1
	if ending.Exit != nil {
		code = *ending.Exit.Code
	}
	fails := policy == never && (code > 0 || ending.Evict != nil) || policy == exitCode && code == 1
	succeeds := code == 0 && p.replica == p.decider && policy != always
	if !fails && !succeeds {
		steps = append(steps, Exit(p.decider, 0))
	}
	clean := tfjob.CleanPolicies[r[byClean]]
	job := p.job(policy).Clean(clean)
	if n%5 == 0 {
		job = Rich(job)
	}
	s := Row(job, fmt.Sprintf("row-%d", n+1), steps...)
	words := ending.String()
	s.Description = fmt.Sprintf("%s under %s, with cleanPodPolicy %s", strings.ToUpper(words[:1])+words[1:], policy, clean)
	s.Neighbours = n%8 == 0
	return s
}

func scenariosOf(rows []row) (scenarios []script.Scenario) {
	for n, r := range rows {
		scenarios = append(scenarios, r.scenario(n))
	}
	return scenarios
}

// Endings has every pair of part, restart policy, way of ending, clean policy and restart of the operator.
func Endings() []script.Scenario { return scenariosOf(cover(row.pairs)) }
