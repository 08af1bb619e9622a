package model

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Actions is what the suite did to a job. So the model knows what no operator can, such as why a program stopped.
type Actions struct {
	// Known is false for a history that does not tell who removed a pod. The operator then gets the benefit of each doubt.
	Known bool
	// Gang is the gang scheduler that the operator runs with: "volcano", "coscheduling" or none.
	Gang string
	// Successor says that the job took the name of one that had just been deleted.
	Successor bool
	// Stopped holds the UIDs of the pods and PodGroups that the cluster took away, and Evicted of the pods evicted under pressure.
	Stopped, Evicted map[string]bool
	// Faulted says that one of the operator's writes for the job may have been spoilt, or followed by a crash.
	Faulted bool
	// NoRoom says that the cluster may schedule no new pod of the job, and Refused that the API server has forbidden a child.
	NoRoom, Refused bool
	// Deleted says that the job's user deleted it.
	Deleted bool
	// Elapsed holds, by revision, how far the times in the status were moved back.
	Elapsed map[int64]time.Duration
	// Waived holds the rules that the job is not held to.
	Waived map[Rule]bool
}

// Version is a job or one of its children, as it was seen at one time.
type Version struct {
	history.Object
	Seen time.Time
	// Slack is how much later than usual that may have been, on a slow machine.
	Slack time.Duration
}

// Jobs sorts the records of a history by job. A child stays with a job that loses it, until another adopts it.
type Jobs struct {
	// UIDs lists the jobs in the order in which they first showed.
	UIDs []string

	// shared holds the actions that bear on every job.
	shared          Actions
	slack           time.Duration
	families        map[string]*family
	owners          map[string]string
	names           map[string]bool
	noRoom, faulted map[string]bool
	exempt          map[Rule]bool
}

// family is a job and its children.
type family struct {
	name               string
	versions           []Version
	successor, deleted bool
	elapsed            map[int64]time.Duration
	waived             map[Rule]bool
	// job and breach are what Follow made of it, unless it is stale.
	job    *Job
	breach *history.Breach
	fresh  bool
}

// NewJobs returns the jobs of a history, to which Note can add.
func NewJobs(h history.History) *Jobs {
	js := &Jobs{
		shared:   Actions{Stopped: map[string]bool{}, Evicted: map[string]bool{}},
		families: map[string]*family{}, owners: map[string]string{}, names: map[string]bool{},
		noRoom: map[string]bool{}, faulted: map[string]bool{}, exempt: map[Rule]bool{},
	}
	for _, r := range h {
		js.Note(r)
	}
	return js
}

func (js *Jobs) family(uid string) *family {
	if js.families[uid] == nil {
		js.families[uid] = &family{elapsed: map[int64]time.Duration{}, waived: map[Rule]bool{}}
	}
	return js.families[uid]
}

// Note takes the next record. If that is a version of a job or of a child, it returns the job's UID.
func (js *Jobs) Note(r history.Record) (job string) {
	switch {
	case r.Object != nil:
		return js.noteObject(*r.Object, r.Time)
	case r.Begin != nil:
		js.shared.Known, js.shared.Gang = r.Begin.AllActions, r.Begin.Gang
		js.slack = time.Duration(float64(lag) * max(0, r.Begin.TimeScale-1))
	case r.Action != nil:
		js.noteAction(*r.Action)
	case r.Exemption != nil:
		for _, id := range r.Exemption.Rules {
			js.exempt[Rule(id)] = true
		}
	case r.Request != nil && IsRefusal(*r.Request) && !js.shared.Refused:
		js.shared.Refused = true
	default:
		return ""
	}
	for _, f := range js.families {
		f.fresh = false
	}
	return ""
}

// IsRefusal reports whether the operator was forbidden to create a child, as by a quota or for want of a service account.
func IsRefusal(r history.Request) bool {
	return r.Verb == "create" && r.Code == http.StatusForbidden && slices.Contains([]string{"pods", "services", "podgroups"}, r.Resource)
}

func (js *Jobs) noteObject(o history.Object, seen time.Time) (job string) {
	if o.Kind == history.Event || o.Kind == history.ConfigMap {
		return ""
	}
	if o.Owner != "" {
		js.owners[o.UID] = o.Owner
	}
	job = js.owners[o.UID]
	if o.Kind == history.TFJob {
		job = o.UID
	}
	if job == "" {
		return ""
	}
	f := js.family(job)
	if o.Kind == history.TFJob && f.name == "" {
		f.name, f.successor = o.Name, js.names[o.Name]
		js.names[o.Name] = true
		js.UIDs = append(js.UIDs, job)
	}
	f.versions = append(f.versions, Version{Object: o, Seen: seen, Slack: js.slack})
	f.fresh = false
	return job
}

func (js *Jobs) noteAction(a history.Action) {
	switch a.Kind {
	case history.StopPod, history.DeleteGang:
		js.shared.Stopped[a.UID] = true
	case history.EvictPod:
		js.shared.Evicted[a.UID] = true
	case history.DeleteJob:
		js.family(a.UID).deleted = true
	case history.Elapse:
		js.family(a.UID).elapsed[a.Revision] = time.Duration(a.Seconds * float64(time.Second))
	case history.FillCluster, history.MakeRoom:
		js.noRoom[a.Job] = a.Kind == history.FillCluster
	case history.ArmFault:
		js.faulted[a.Job] = true
	}
}

// Versions returns those of a job and of its children.
func (js *Jobs) Versions(job string) []Version { return js.family(job).versions }

// Actions returns what was done to a job.
func (js *Jobs) Actions(job string) Actions {
	f, actions := js.family(job), js.shared
	actions.Successor, actions.Deleted, actions.Elapsed = f.successor, f.deleted, f.elapsed
	actions.NoRoom = js.noRoom[""] || js.noRoom[f.name]
	actions.Faulted = js.faulted[""] || js.faulted[f.name]
	actions.Waived = maps.Clone(js.exempt)
	maps.Copy(actions.Waived, f.waived)
	return actions
}

// Waive lets a job go on after it has broken a rule.
func (js *Jobs) Waive(job string, rule Rule) {
	f := js.family(job)
	f.waived[rule], f.fresh = true, false
}

// Follow returns a job as far as the operator has done it no wrong, and the first wrong.
func (js *Jobs) Follow(job string) (*Job, *history.Breach) {
	f := js.family(job)
	if !f.fresh {
		f.job, f.breach = Follow(f.versions, js.Actions(job))
		f.fresh = true
	}
	return f.job, f.breach
}

// Owed returns the first thing that the operator has yet to do for a job, or nil.
func (js *Jobs) Owed(job string, now time.Time) *Debt {
	j, _ := js.Follow(job)
	if j == nil {
		return nil
	}
	var reading Reading
	for _, uid := range js.UIDs {
		if other, _ := js.Follow(uid); other != nil {
			reading = reading.With(other)
		}
	}
	return j.Owed(now, reading)
}

// Overdue returns the debt that was left after the suite had waited long enough, or nil.
func (js *Jobs) Overdue(w history.Waited) *history.Breach {
	debt, waited := js.Owed(w.Job, w.At), time.Duration(w.Seconds*float64(time.Second))
	if debt == nil || waited < lag+js.slack+debt.Backoff {
		return nil
	}
	debt.Expected += " within " + waited.Truncate(time.Second).String()
	return &debt.Breach
}
