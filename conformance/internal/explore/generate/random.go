package generate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// generator writes one random scenario. It guesses how the job goes on only to waste few steps: the model is the judge.
type generator struct {
	*rand.Rand
	features []requirement.Profile
	job      builder.Job
	// submitted is the job before any step has changed it.
	submitted *tfjob.Manifest
	gang      string
	dynamic   bool
	hold      script.Hold
	// done holds the replicas that have probably ended for good.
	done            map[string]bool
	suspended, over bool
}

var holds = []script.Hold{
	{Resource: "pods", Lost: true}, {Resource: "tfjobs", Lost: true}, {Resource: "services", Lost: true},
	{Resource: "pods"}, {Resource: "tfjobs"},
}

// Random returns the scenario of that number. It depends on nothing but its arguments, and keeps to the features given.
func Random(seed int64, number int, features []requirement.Profile) script.Scenario {
	a := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(number))), features: features, done: map[string]bool{}}
	// Scenarios that are played together then wait for one kind of outage, and not for each in turn.
	a.hold = holds[number/100%len(holds)]
	a.writeJob()
	s := Row(a.job.Named(fmt.Sprint("job-", number)), fmt.Sprintf("seed-%d-case-%d", uint64(seed), number))
	a.submitted = s.Manifest()
	s.Steps = a.writeSteps()
	s.Gang, s.Neighbours, s.Twin, s.Mesh = a.gang, a.chance(4), a.chance(3), a.chance(6)
	return s
}

func (a *generator) chance(percent int) bool { return a.IntN(100) < percent }

func (a *generator) may(feature requirement.Profile, percent int) bool {
	return a.chance(percent) && slices.Contains(a.features, feature)
}

func pick[T any](a *generator, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *generator) writeJob() {
	policy := func() string {
		return pick(a, never, never, onFailure, onFailure, exitCode, exitCode, exitCode, always)
	}
	job, workers := blank.Clean(pick(a, tfjob.CleanPolicies...)), pick(a, 1, 1, 2, 2, 3)
	if a.chance(1) {
		workers = 11
	}
	if a.chance(45) {
		job = job.Role(pick(a, "Chief", "Chief", "Master"), 1).Under(policy())
		if a.chance(20) {
			workers = 0
		}
	}
	if workers > 0 {
		job = job.Workers(workers).Under(policy())
	}
	if a.chance(30) {
		job = job.PS(pick(a, 1, 1, 2)).Under(policy())
	}
	if a.chance(15) {
		job = job.Evaluators(1).Under(policy())
	}
	if workers > 0 && a.chance(25) {
		job = job.AllWorkers()
	}
	a.dynamic = workers > 0 && a.may(requirement.DynamicWorkers, 25)
	if a.dynamic {
		job = job.DynamicWorkers()
	}
	if a.chance(30) {
		job = job.BackoffLimit(a.Int64N(4))
	}
	if a.chance(12) {
		job = job.RunPolicy(pick[int64](a, 2, hour, hour, 1<<40), deadlineKey)
	}
	if a.chance(15) {
		job = job.RunPolicy(pick[int64](a, 0, 1, hour), ttlKey)
	}
	a.suspended = a.may(requirement.Suspend, 5)
	if a.suspended {
		job = job.Suspended()
	}
	if a.chance(5) {
		job = Rich(job)
	}
	if gang := pick(a, script.Gangs...); a.may(requirement.Profile(gang), 25) {
		a.gang = gang
		if a.chance(30) {
			job = scheduled(job, object{"minAvailable": int64(1)})
		}
	}
	a.job = job
}

func (a *generator) writeSteps() (all steps) {
	away := a.chance(22)
	for left := 1 + a.IntN(5); left > 0; left-- {
		if a.over {
			left = min(left, 1) // One step more shows whether the end lasts.
		}
		if !away || a.IntN(left) > 0 {
			all = append(all, a.writeStep()...)
			continue
		}
		var unseen steps
		for range a.IntN(3) {
			unseen = append(unseen, a.writeChange())
		}
		switch n := a.IntN(100); {
		case n < 35:
			unseen = during(script.Step{HoldWatch: &a.hold}, unseen...)
		case n < 60:
			unseen = Away(append(unseen, elapse(pick(a, 30*time.Minute, 2*time.Hour)))...)
		default:
			unseen = Away(unseen...)
		}
		all, away = append(all, unseen...), false
	}
	if a.suspended && a.chance(70) {
		all, a.suspended = append(all, resume), false
	}
	if !a.over && !a.suspended && a.chance(60) {
		all = append(all, Exit(a.decider(), 0))
	}
	return all
}

// writeStep is a change, which now and then meets a fault.
func (a *generator) writeStep() steps {
	switch n := a.IntN(100); {
	case n < 1:
		return steps{{CrashOperator: &script.Crash{AfterWrites: 1 + a.IntN(3)}}, a.writeChange()}
	case n < 10:
		fault := &script.APIFault{
			Resource: pick(a, "pods", "pods", "tfjobs", "tfjobs", "services"),
			Kind:     pick(a, script.ServerError, script.LostReply),
			Times:    1 + a.IntN(2),
		}
		if a.chance(10) {
			fault.Kind = script.Throttle
		} else if a.chance(10) {
			fault.Times, fault.For = 0, new(script.Duration(3*time.Second))
		}
		return steps{{APIFault: fault}, a.writeChange()}
	case n < 11:
		return steps{{DeleteJob: &script.Empty{}}, a.again()}
	case n < 16:
		return steps{fill, a.writeChange(), a.writeChange(), makeRoom}
	case n < 19:
		return steps{setPolicy(pick(a, backoffKey, deadlineKey, ttlKey), pick[any](a, nil, int64(1), int64(hour)))}
	case n < 20:
		return steps{setTimeLeft(3 * time.Second)}
	case n < 25:
		return steps{meddle(pick(a, "", a.replica(), a.replica()))}
	case n < 32 && a.gang != "":
		return steps{deletePodGroup}
	}
	return steps{a.writeChange()}
}

// again submits the job as it first was, so that a later step may name a replica which it then lacks.
func (a *generator) again() script.Step {
	a.over, a.suspended = false, a.submitted.Spec.Run.Suspend
	clear(a.done)
	return recreate
}

func (a *generator) writeChange() script.Step {
	replica := a.replica()
	switch n := a.IntN(100); {
	case a.suspended && n < 80:
		a.suspended = false
		return resume
	case n < 8 && slices.Contains(a.features, requirement.Suspend):
		a.suspended = true
		clear(a.done)
		return suspend
	case n < 30 && a.dynamic:
		size := 1 + a.IntN(4)
		if a.decider() != "worker-0" && a.chance(20) {
			size = 0
		}
		a.job = a.job.Workers(size)
		return Scale(size)
	case n >= 97:
		return a.again()
	case n >= 93:
		return deleteService(replica)
	case n >= 89:
		return script.Step{LoseNode: &script.Target{Replica: replica}}
	case n >= 55:
		end := &script.End{Replica: replica, Code: pick(a, nil, new(0), new(0), new(1))}
		return pick(a, script.Step{Drain: end}, script.Step{Drain: end}, script.Step{DeletePod: end},
			script.Step{Preempt: end}, script.Step{ShutDown: end}, script.Step{Evict: end})
	}
	code := pick(a, 0, 0, 0, 0, 1, 1, 137, 137, 143, 130, 127, 128, 255)
	policy := a.policyOf(replica)
	fails := code > 0 && policy == never || code > 0 && code < 128 && policy == exitCode
	a.done[replica] = fails || code == 0 && policy != always
	a.over = a.over || fails || a.done[replica] && replica == a.decider()
	return Exit(replica, code)
}

func (a *generator) replicas() (names []string) {
	sizes := a.job.Replicas()
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		for index := range sizes[key] {
			names = append(names, fmt.Sprintf("%s-%d", strings.ToLower(key), index))
		}
	}
	return names
}

// replica mostly picks one that still runs.
func (a *generator) replica() string {
	replica := pick(a, a.replicas()...)
	if a.done[replica] {
		return pick(a, a.replicas()...)
	}
	return replica
}

func (a *generator) decider() string {
	if first := a.replicas(); slices.Contains(first, "chief-0") {
		return "chief-0"
	} else if slices.Contains(first, "master-0") {
		return "master-0"
	}
	return "worker-0"
}

func (a *generator) policyOf(replica string) string {
	role, _, _ := strings.Cut(replica, "-")
	return a.submitted.Spec.Roles[tfjob.RoleKeys[role]].RestartPolicy
}
