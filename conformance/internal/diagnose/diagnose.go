// Package diagnose names what is wrong with the TFJobs of a dump.
package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

// Certainty says how far the input bears a finding out.
type Certainty string

// Confirmed means that the input proves it. A suspected finding says what would confirm it.
const (
	Confirmed Certainty = "confirmed"
	Suspected Certainty = "suspected"
)

// Finding is one thing wrong with one job. It is an element of the output of --json.
type Finding struct {
	Version   int    `json:"version"`
	Namespace string `json:"namespace"`
	Job       string `json:"job"`
	// Cause is a stable name for the kind of trouble.
	Cause     string    `json:"cause"`
	Certainty Certainty `json:"certainty"`
	Summary   string    `json:"summary"`
	Evidence  []string  `json:"evidence"`
	// Requirement is the one that the operator breaks if OperatorFault is true, and else the one that covers the situation.
	Requirement   string   `json:"requirement"`
	OperatorFault bool     `json:"operatorFault"`
	Reports       []string `json:"reports"`
	// Related is another requirement with the same harm.
	Related string `json:"related,omitempty"`
	// FreeOf and Affected list the releases that were seen to keep the requirement, and to break it.
	FreeOf   []string `json:"freeOf,omitempty"`
	Affected []string `json:"affected,omitempty"`
	// FixedIn is the one release to move to, from the operator that the input shows.
	FixedIn    string `json:"fixedIn,omitempty"`
	Workaround string `json:"workaround,omitempty"`
	Waste      Waste  `json:"waste"`
	// Settle is a command whose output would confirm a suspicion, or tell more of a cause.
	Settle string `json:"settle,omitempty"`
	Next   string `json:"next"`
	// Scenario is the file that was written for this finding.
	Scenario string `json:"scenario,omitempty"`

	cause  cause
	replay *script.Scenario
}

// Waste is what the pods that do no useful work have been given on their nodes.
type Waste struct {
	Pods int     `json:"pods"`
	CPUs float64 `json:"cpus"`
	GPUs float64 `json:"gpus"`
	// Claims counts their resource claims, whose devices are not among the GPUs.
	Claims int `json:"claims,omitempty"`
	// Since is when the trouble began, and Seconds how long before the dump that was.
	Since   time.Time `json:"since,omitzero"`
	Seconds int64     `json:"seconds"`
}

// Result is the diagnosis of a dump.
type Result struct {
	// Dated is false if durations count only to the latest time that the input bears out.
	Dated bool
	Jobs  int
	// Findings are by job, and those of one job have the cause before its effects.
	Findings []Finding
	// Notes are what is no finding, but may be why the user came.
	Notes []string

	// unwatched are the running jobs of which neither a log nor usage was read.
	unwatched []*exam
}

const (
	// prompt is how long an operator may take over a step before the delay is worth a word.
	prompt = 10 * time.Second
	// overdue is how long it takes before a backlog is no explanation.
	overdue = 5 * time.Minute
	// slowStart is how long a new node, a large image or an init container may take.
	slowStart = 20 * time.Minute
)

// Diagnose examines every job.
func Diagnose(d *dump.Dump) Result {
	result := Result{Dated: d.Dated, Findings: []Finding{}, Notes: slices.Clone(d.Notes)}
	operator := describeOperator(d)
	for _, j := range d.Jobs {
		e := newExam(j, d, operator, &result)
		if !j.Gone {
			result.Jobs++
		}
		e.run()
		slices.SortStableFunc(e.findings, func(a, b Finding) int { return a.cause.rank - b.cause.rank })
		e.tellAttempts()
		result.Findings = append(result.Findings, e.findings...)
	}
	if n := len(result.unwatched); n == 1 {
		e := result.unwatched[0]
		e.note("runs, but with no timed logs a hang cannot be ruled out. Add the output of `%s`, or use --kubeconfig.", e.logs())
	} else if n > 1 {
		const note = "%d jobs run, but with no timed logs a hang cannot be ruled out. --kubeconfig reads them."
		result.Notes = append(result.Notes, fmt.Sprintf(note, n))
	}
	result.Notes, result.unwatched = slices.Compact(result.Notes), nil
	return result
}

// run asks everything that can be asked of a job where it stands. No check depends on what another has found,
// except the last two: whether anything explains that the job does not advance, and what became of a troubled job's pods.
func (e *exam) run() {
	if by := e.Spec.Policy.ManagedBy; by != "" && by != "kubeflow.org/training-operator" {
		return // Its pods are in another cluster.
	}
	if e.Gone {
		e.orphans()
		return
	}
	e.stuckPods()
	switch {
	case !e.Metadata.DeletionTimestamp.IsZero():
		e.heldJob()
	case e.verdict() != nil:
		e.explainVerdict()
		e.clash()
		e.leftovers()
		e.churn()
		e.expiry()
	case e.suspended():
		e.suspension()
		e.queue()
	default:
		e.invalid()
		e.refusals()
		e.gang()
		e.obstacles()
		e.loops()
		e.sidecars()
		e.clash()
		e.hungChief()
		e.missingService()
		e.deadline()
		e.queue()
		e.advance()
		e.exits()
	}
	e.noteGaps()
}

// report completes a finding. idle are the pods that do no useful work, and since is when the trouble began.
func (e *exam) report(c cause, since time.Time, idle []*dump.Pod, f Finding) {
	f.Version, f.Namespace, f.Job, f.cause = 1, e.Metadata.Namespace, e.Metadata.Name, c
	f.Cause, f.Requirement, f.OperatorFault = c.name, c.requirement, c.fault
	f.Certainty = e.unlessAssumed(cmp.Or(f.Certainty, Confirmed))
	if f.Certainty == Suspected {
		f.Settle = cmp.Or(f.Settle, e.again())
	}
	e.advise(&f)
	for _, p := range idle {
		if p.Unfinished() && (p.Node != "" || p.Phase == "Running") {
			f.Waste.add(Waste{Pods: 1, CPUs: p.Reserved.CPUs, GPUs: p.Reserved.GPUs, Claims: p.Reserved.Claims})
		}
	}
	f.Waste.Seconds = int64(e.age(since).Seconds())
	if !e.Timeless {
		f.Waste.Since = since.UTC()
	}
	e.findings = append(e.findings, f)
}

// unlessAssumed lowers the certainty of the one finding that rests on what lasted has assumed.
func (e *exam) unlessAssumed(c Certainty) Certainty {
	if e.assumed {
		c, e.assumed = Suspected, false
	}
	return c
}

func (w *Waste) add(more Waste) {
	w.Pods, w.GPUs, w.Claims = w.Pods+more.Pods, w.GPUs+more.GPUs, w.Claims+more.Claims
	w.CPUs = math.Round((w.CPUs+more.CPUs)*1000) / 1000
}

func (e *exam) found(c cause) bool {
	return slices.ContainsFunc(e.findings, func(f Finding) bool { return f.cause == c })
}

// explained reports whether a finding says why the job does not get through a stage.
func (e *exam) explained(s stage) bool {
	return slices.ContainsFunc(e.findings, func(f Finding) bool { return f.cause.explains <= s })
}

func (e *exam) note(format string, args ...any) {
	e.result.Notes = append(e.result.Notes, title(e.Metadata.Namespace, e.Metadata.Name)+" "+fmt.Sprintf(format, args...))
}

// age is zero for a time that the input lacks.
func (e *exam) age(since time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return max(0, e.Now.Sub(since))
}

// lasted reports whether a state that is normal for a while has gone on for longer, or may have.
// In a dump of a quiet namespace nothing may be later than that state, so then the user is told.
func (e *exam) lasted(since time.Time, normal time.Duration, state string) bool {
	// People paste a job because it is stuck, so a delay that their paste cannot measure is a suspicion.
	if since.IsZero() && e.mayHaveLasted(normal) || e.Undated && e.age(since) < min(normal, prompt) && normal <= overdue {
		e.assumed = true
		return true
	}
	if since.IsZero() {
		return false
	}
	if e.age(since) < min(normal, prompt) && !e.dump.Dated && !e.asksForDate {
		e.asksForDate = true
		e.note("%s. That is normal for a moment, and nothing in the input is much later. "+
			"If it has lasted, date the input with --at.", state)
	}
	return e.age(since) >= normal
}

// mayHaveLasted is for a state that the input does not date. It is no older than the job, or than the job's pods.
func (e *exam) mayHaveLasted(normal time.Duration) bool {
	born := e.Metadata.CreationTimestamp.Time
	for _, p := range e.Pods {
		if born.IsZero() || p.Created.Before(born) && !p.Created.IsZero() {
			born = p.Created
		}
	}
	return born.IsZero() || e.age(born) >= normal
}

// byAge is the certainty of a delay that only a backlog could excuse.
func (e *exam) byAge(since time.Time) Certainty {
	return certainIf(e.age(since) >= overdue)
}

func certainIf(proved bool) Certainty {
	if proved {
		return Confirmed
	}
	return Suspected
}
