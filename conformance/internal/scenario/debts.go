package scenario

import (
	"maps"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Exempt takes the scenario out from under some rules of the model. With none named, the operator may leave things undone at its end.
func (s *Scenario) Exempt(reason string, rules ...string) {
	s.begin()
	if len(rules) == 0 {
		s.obstacles["spec"] = reason
		return
	}
	s.recorder.Add(history.Record{Exemption: &history.Exemption{Rules: rules, Reason: reason}})
}

// obstacle returns why the operator cannot be expected to do all that the contract asks, or "".
func (s *Scenario) obstacle() string {
	switch {
	case len(s.obstacles) > 0:
		return slices.Min(slices.Collect(maps.Values(s.obstacles)))
	case s.setup.node.HoldGangs:
		return "the gang scheduler admits no gang by itself"
	case s.operators[0].of.State().Down:
		return "the operator is stopped"
	case slices.ContainsFunc(s.faults, func(f *Fault) bool { return f.Times == UntilLifted && !f.lifted }):
		return "some of the operator's requests still fail"
	case slices.ContainsFunc(s.recorder.History(), func(r history.Record) bool { return r.Request != nil && model.IsRefusal(*r.Request) }):
		return "the API server has forbidden a child"
	}
	return ""
}

// awaitDebts ends a scenario only once the operator owes no job anything, or has had long enough.
// That fails no spec: the judge finds the broken rule in the history.
func (s *Scenario) awaitDebts() {
	r, err := requirement.Find(s.spec.requirement.ID)
	if err != nil || r.Profile == requirement.Upgrade || s.tracker != nil || !s.Has(site.Disturbance) {
		return // No judge reads this history for debts, or the spec has waited by itself.
	}
	t := s.Track()
	t.Sync()
	if reason := s.obstacle(); reason != "" {
		s.recorder.Add(history.Record{Exemption: &history.Exemption{Reason: reason}})
		return
	}
	retried := Calls{Verb: "create"}
	if len(s.faults) > 0 {
		retried.Verb = Write
	}
	delay, since, over := s.RetryDelay(retried), map[string]time.Duration{}, map[string]bool{}
	// look reports whether a job is owed something, and whether that is overdue.
	look := func(uid string) (owed, overdue bool) {
		_, breach := t.Follow(uid)
		debt := t.Owed(uid, time.Now())
		if over[uid] || breach != nil || debt == nil {
			since[uid] = t.Now
			return false, false
		}
		return true, t.HasRunOut(since[uid], debt.Backoff+delay)
	}
	for {
		waiting := false
		for _, uid := range t.UIDs {
			owed, overdue := look(uid)
			if overdue {
				t.RuleOutOthers()
				t.Sync() // Our own view may be what lags.
				owed, overdue = look(uid)
			}
			if overdue {
				t.GiveUp(uid, since[uid])
				t.Ignore(uid)
				over[uid] = true
			}
			waiting = waiting || owed
		}
		if !waiting {
			return
		}
		t.Pause()
		t.Update()
	}
}

// suspect returns the rule that the operator has broken for a job or has yet to keep, or "".
// The report drops the suspicion if that requirement passes.
func (j *Job) suspect() string {
	now := j.Peek()
	var spec *history.JobSpec
	if now.Object != nil {
		spec = record.SpecOf(now.Object)
	}
	jobs := model.NewJobs(nil)
	for _, r := range now.History {
		// A job that asks for an extension starts like any other.
		if o := r.Object; o != nil && o.UID == string(j.UID) && o.Job.Spec == nil {
			r.Object = new(*o)
			r.Object.Job = new(*o.Job)
			r.Object.Job.Spec = spec
		}
		jobs.Note(r)
	}
	if _, breach := jobs.Follow(string(j.UID)); breach != nil {
		return breach.Requirement
	}
	if debt := jobs.Owed(string(j.UID), time.Now()); debt != nil {
		return debt.Requirement
	}
	return ""
}
