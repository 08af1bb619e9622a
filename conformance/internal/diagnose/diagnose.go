// Package diagnose names what is wrong with the TFJobs of a dump.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Certainty says how far the input bears a finding out.
type Certainty string

// A suspected finding says what would settle it.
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
	FreeOf     []string `json:"freeOf,omitempty"`
	Affected   []string `json:"affected,omitempty"`
	Workaround string   `json:"workaround,omitempty"`
	Waste      Waste    `json:"waste"`
	// Settle is a command whose output would settle a suspicion, or tell more of a cause.
	Settle string `json:"settle,omitempty"`
	Next   string `json:"next"`
	// Scenario is the file that was written for this finding.
	Scenario string `json:"scenario,omitempty"`

	replay *script.Scenario
}

// Waste is what the pods that do no useful work have been given on their nodes.
type Waste struct {
	Pods int     `json:"pods"`
	CPUs float64 `json:"cpus"`
	GPUs float64 `json:"gpus"`
	// Since is when the trouble began, and Seconds how long before the dump that was.
	Since   time.Time `json:"since,omitzero"`
	Seconds int64     `json:"seconds"`
}

// Result is the diagnosis of a dump.
type Result struct {
	// At is the time that durations count to. Dated is false if it is only the latest in the dump.
	At       time.Time
	Dated    bool
	Jobs     int
	Findings []Finding
	// Notes are what is no finding, but may be why the user came.
	Notes []string
}

const (
	// prompt is how long an operator may take over a step before the delay is worth a word.
	prompt = 10 * time.Second
	// overdue is how long it takes before a backlog is no explanation.
	overdue = 5 * time.Minute
)

// cause is a kind of trouble.
type cause struct {
	name, requirement string
	// fault is true if the operator breaks the requirement.
	fault bool
}

// causes holds all that can be found, so that a test can hold them against the catalogue and the manual.
var causes []cause

func fault(name, requirement string) cause { return declare(cause{name, requirement, true}) }

func situation(name, requirement string) cause { return declare(cause{name, requirement, false}) }

func declare(c cause) cause {
	causes = append(causes, c)
	return c
}

// Diagnose examines every job. If at is zero, times count to the latest one in the dump.
func Diagnose(d *dump.Dump, at time.Time) Result {
	result := Result{At: at, Dated: !at.IsZero(), Findings: []Finding{}, Notes: slices.Clone(d.Notes)}
	if !result.Dated {
		result.At = d.Latest
	}
	operators := describeOperators(d, result.At)
	known := map[cause]Finding{}
	for _, j := range d.Jobs {
		e := &exam{Job: j, dump: d, result: &result, operators: operators, known: known}
		if !j.Gone {
			result.Jobs++
		}
		e.run()
	}
	return result
}

// exam is the examination of one job.
type exam struct {
	*dump.Job
	dump      *dump.Dump
	result    *Result
	operators []string
	known     map[cause]Finding
	found     bool
}

func (e *exam) run() {
	switch by := e.Spec.Policy.ManagedBy; {
	case e.Gone:
		e.orphans()
	case by != "" && by != "kubeflow.org/training-operator": // Its pods are in another cluster.
	case !e.Metadata.DeletionTimestamp.IsZero():
		e.stuckPods()
		e.unless(e.heldJob)
	case e.verdict() != nil:
		e.clash()
		e.wrongVerdict()
		e.leftovers()
		e.churn()
		e.stuckPods()
		e.unless(e.expiry, e.failure)
	case e.Spec.Policy.Suspend:
		e.stuckPods()
		e.unless(e.suspension)
	default:
		e.invalid()
		e.clash()
		e.refusals()
		e.unless(e.gang)
		e.cannotStart()
		e.loops()
		e.sidecars()
		e.stuckPods()
		e.unless(e.hungChief)
		e.deadline()
		e.unless(e.overdueVerdict, e.unattended, e.missingService, e.resized)
	}
}

// unless runs checks in turn while nothing else explains the job.
func (e *exam) unless(checks ...func()) {
	for _, check := range checks {
		if !e.found {
			check()
		}
	}
}

// report completes a finding. idle are the pods that do no useful work, and since is when the trouble began.
func (e *exam) report(c cause, since time.Time, idle []*dump.Pod, f Finding) {
	about := e.about(c)
	f.Version, f.Namespace, f.Job, f.Cause, f.OperatorFault = 1, e.Metadata.Namespace, e.Metadata.Name, c.name, c.fault
	f.Requirement, f.Reports, f.FreeOf, f.Affected = about.Requirement, about.Reports, about.FreeOf, about.Affected
	f.Workaround, f.Certainty = cmp.Or(f.Workaround, about.Workaround), cmp.Or(f.Certainty, Confirmed)
	f.Waste = waste(idle)
	f.Waste.Since, f.Waste.Seconds = since.UTC(), int64(e.age(since).Seconds())
	e.result.Findings, e.found = append(e.result.Findings, f), true
}

// about returns what the catalogue and the track record say of a cause.
func (e *exam) about(c cause) Finding {
	if f, ok := e.known[c]; ok {
		return f
	}
	r, _ := requirement.Find(c.requirement) // A test holds that each exists.
	f := Finding{Requirement: r.ID, Reports: r.Sources}
	for _, record := range trackrecord.Shipped() {
		switch {
		case c.fault && record.Passes(r):
			f.FreeOf, f.Workaround = append(f.FreeOf, record.Release), r.Workaround
		case c.fault && record.Breaks(r):
			f.Affected, f.Workaround = append(f.Affected, record.Release), r.Workaround
		}
	}
	e.known[c] = f
	return f
}

func (e *exam) note(format string, args ...any) {
	e.result.Notes = append(e.result.Notes, e.Metadata.Namespace+"/"+e.Metadata.Name+" "+fmt.Sprintf(format, args...))
}

// age is zero for a time that the dump lacks.
func (e *exam) age(since time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return max(0, e.result.At.Sub(since))
}

// lasted reports whether a state that is normal for a while has gone on for longer.
// In a dump of a quiet namespace nothing may be later than that state, so then the user is told.
func (e *exam) lasted(since time.Time, normal time.Duration, state string) bool {
	if e.age(since) >= normal {
		return true
	}
	if !e.result.Dated && e.age(since) < prompt {
		e.note("%s. That is normal for a moment, and nothing in the dump is much later. If it has lasted, date the dump with --at.", state)
	}
	return false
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
