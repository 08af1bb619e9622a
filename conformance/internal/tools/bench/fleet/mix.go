package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Size is the number of jobs. Each deck below has that many cards, so a seed changes only what meets what.
const Size = 100

// Factor is how much faster than in life the load is played. Durations are written in its minutes and seconds.
const (
	Factor = 30
	minute = time.Minute / Factor
	second = time.Second / Factor
)

const (
	arrivals = 22 * minute
	// horizon is when the owners come to look, counted from the first arrival.
	horizon = 75 * minute

	stepTime        = 15 * second
	checkpointEvery = 10
	// longSilence is longer than any operator should need to call an idle job stalled.
	longSilence = 22 * minute
	// quotaTeams each send quotaJobs at once, under a quota that is a pod short of them all.
	quotaTeams, quotaJobs = 3, 3
)

type shape string

const (
	estimator       shape = "Estimator"
	parameterServer shape = "ParameterServerStrategy"
	allReduce       shape = "all-reduce"
	independent     shape = "independent workers"
	single          shape = "one worker"
)

type trouble string

const (
	untroubled    trouble = "no trouble"
	drain         trouble = "a drain"
	spotShutdowns trouble = "spot shutdowns"
	lostNode      trouble = "a lost node"
	deletedNode   trouble = "a lost node that is then deleted"
	rejectingNode trouble = "a node that rejects pods"
	crashingNode  trouble = "a node that crashes pods"
	memoryKill    trouble = "one memory kill"
	lowLimit      trouble = "too low a memory limit"
	hang          trouble = "a hang"
	hangAtEnd     trouble = "a chief that hangs at the end"
	slowStart     trouble = "a long silent start"
	slowExport    trouble = "a long silent export"
	bug           trouble = "a bug"
)

type cards[T any] struct {
	count int
	face  T
}

var (
	shapes   = []cards[shape]{{30, estimator}, {20, parameterServer}, {30, allReduce}, {10, independent}, {10, single}}
	troubles = []cards[trouble]{
		{36, untroubled}, {10, drain}, {12, spotShutdowns}, {3, lostNode}, {3, deletedNode}, {3, rejectingNode}, {3, crashingNode},
		{4, memoryKill}, {3, lowLimit}, {3, hang}, {2, hangAtEnd}, {5, slowStart}, {5, slowExport}, {8, bug},
	}
	restartPolicies = []cards[string]{{25, "Never"}, {40, "OnFailure"}, {35, "ExitCode"}}
	cleanPolicies   = []cards[string]{{50, ""}, {35, "Running"}, {15, "All"}}
	sidecars        = []cards[string]{{88, ""}, {8, uploader}, {4, proxy}}
	backoffLimits   = []cards[int]{{30, 0}, {70, usualBackoffLimit}}
)

const usualBackoffLimit = 6

func deal[T any](random *rand.Rand, deck []cards[T]) (hand []T) {
	for _, c := range deck {
		hand = append(hand, slices.Repeat([]T{c.face}, c.count)...)
	}
	random.Shuffle(len(hand), func(i, j int) { hand[i], hand[j] = hand[j], hand[i] })
	return hand
}

// plan is a job, and what is in store for it.
type plan struct {
	name string
	// team is 0 for a job with no quota.
	team    int
	arrival time.Duration

	shape                      shape
	servers, workers           int
	steps                      int
	restartPolicy, cleanPolicy string
	// backoffLimit is 0 for none.
	backoffLimit int
	// alwaysServe gives the replicas that never exit the policy Always.
	alwaysServe bool
	// savesOnSIGTERM is PreemptionCheckpointHandler in an all-reduce, and elsewhere a handler that exits 0.
	savesOnSIGTERM bool
	evaluator      bool
	sidecar        string
	// afterwork is how long the last evaluation and the upload take.
	afterwork time.Duration

	trouble trouble
	// incidents are in the order of their steps. Only spot shutdowns come more than once.
	incidents []incident
	// dumpAt counts from the first arrival.
	dumpAt time.Duration
}

type incident struct {
	victim replica
	step   int
}

type replica struct {
	role  string
	index int
}

func (r replica) String() string { return fmt.Sprintf("%s-%d", r.role, r.index) }

// members are the replicas that train or serve. The first leads.
func (p plan) members() (all []replica) {
	if p.servers > 0 {
		all = append(all, replica{"chief", 0})
	}
	for i := range p.workers {
		all = append(all, replica{"worker", i})
	}
	for i := range p.servers {
		all = append(all, replica{"ps", i})
	}
	return all
}

func (p plan) leader() replica { return p.members()[0] }

func (p plan) pods() int {
	if p.evaluator {
		return len(p.members()) + 1
	}
	return len(p.members())
}

func (p plan) String() string {
	traits := []string{string(p.shape), p.restartPolicy}
	for trait, has := range map[string]bool{
		"cleanPodPolicy " + p.cleanPolicy: p.cleanPolicy != "", "backoffLimit": p.backoffLimit > 0, "quota": p.team > 0,
		"saves on SIGTERM": p.savesOnSIGTERM, "evaluator": p.evaluator, p.sidecar: p.sidecar != "",
	} {
		if has {
			traits = append(traits, trait)
		}
	}
	slices.Sort(traits[2:])
	text := fmt.Sprintf("%s (%s) with %s", p.name, strings.Join(traits, ", "), p.trouble)
	if p.trouble != untroubled {
		text += " at " + p.incidents[0].victim.String()
	}
	return text
}

// mix is all that a seed decides.
type mix struct {
	plans []plan
	// outages are when the operator is killed, in order.
	outages []time.Duration
}

func newMix(seed uint64) (m mix) {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	during := func(from, to time.Duration) time.Duration { return from + time.Duration(random.Int64N(int64(to-from))) }

	shapeOf, troubleOf := deal(random, shapes), deal(random, troubles)
	// Only an Estimator hangs at the end, so such a job trades shapes with one.
	for i := range Size {
		for other := 0; troubleOf[i] == hangAtEnd && shapeOf[i] != estimator; other++ {
			if shapeOf[other] == estimator && troubleOf[other] != hangAtEnd {
				shapeOf[i], shapeOf[other] = shapeOf[other], shapeOf[i]
			}
		}
	}
	restart, clean := deal(random, restartPolicies), deal(random, cleanPolicies)
	sidecar, limit := deal(random, sidecars), deal(random, backoffLimits)
	for i := range Size {
		p := plan{
			name: fmt.Sprintf("job%02d", i), arrival: during(0, arrivals), shape: shapeOf[i], steps: between(32, 48),
			restartPolicy: restart[i], cleanPolicy: clean[i], backoffLimit: limit[i], alwaysServe: random.IntN(3) == 0,
			savesOnSIGTERM: random.IntN(4) == 0, sidecar: sidecar[i], afterwork: during(2*minute, 12*minute), trouble: troubleOf[i],
		}
		switch p.shape {
		case estimator, parameterServer:
			p.servers, p.workers = between(1, 2), between(1, 3)
		case allReduce:
			p.workers, p.savesOnSIGTERM = between(2, 4), random.IntN(2) == 0
		case independent:
			p.workers = between(2, 3)
		case single:
			p.workers = 1
		}
		// Owners have learnt what any operator needs: to clean up under a quota, not to under an evaluator, and to limit a crash loop.
		if i < quotaTeams*quotaJobs {
			p.team, p.arrival, p.cleanPolicy = 1+i/quotaJobs, 0, "Running"
		}
		p.evaluator = p.servers > 0 && p.cleanPolicy == "" && random.IntN(3) > 0
		if p.trouble == bug {
			p.backoffLimit = usualBackoffLimit
		}

		count, members := 1, p.members()
		switch p.trouble {
		case spotShutdowns:
			count = between(1, 3)
		case hangAtEnd, slowStart, slowExport, bug:
			members = members[:1]
		}
		for range count {
			p.incidents = append(p.incidents, incident{members[random.IntN(len(members))], between(p.steps/5, p.steps*4/5)})
		}
		slices.SortStableFunc(p.incidents, func(a, b incident) int { return a.step - b.step })
		p.dumpAt = during(p.arrival+minute, horizon)
		m.plans = append(m.plans, p)
	}
	m.outages = []time.Duration{during(0, 20*minute), during(25*minute, 45*minute)}
	return m
}

// Timers returns the flags that shorten the timers of tfjoblab's operator by the Factor.
func Timers() (flags []string) {
	for _, timer := range []struct {
		name   string
		length time.Duration
	}{
		{"idle-grace", 10 * minute}, {"lost-node-grace", 5 * minute}, {"terminating-grace", 5 * minute},
		{"peer-grace", minute}, {"restart-backoff", 10 * second},
	} {
		flags = append(flags, fmt.Sprintf("--default-annotation=%s=%s", timer.name, timer.length))
	}
	return flags
}
