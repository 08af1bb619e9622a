package model

import (
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Version is a job or one of its children, as it was seen at one time.
type Version struct {
	history.Object
	Seen time.Time
	// Slack is how much later than usual that may have been, on a slow machine.
	Slack time.Duration
}

// Families sorts the objects of a history by job. A child stays with a job that loses it, until another adopts it.
type Families struct {
	versions map[string][]Version
	owners   map[string]string
	slack    time.Duration
}

// Note takes the next record, and returns the UID of the job that it bears on, or "".
func (f *Families) Note(r history.Record) (job string) {
	if r.Begin != nil {
		f.slack = time.Duration(float64(lag) * max(0, r.Begin.TimeScale-1))
	}
	o := r.Object
	if o == nil || o.Kind == history.Event || o.Kind == history.ConfigMap {
		return ""
	}
	if f.versions == nil {
		f.versions, f.owners = map[string][]Version{}, map[string]string{}
	}
	if o.Owner != "" {
		f.owners[o.UID] = o.Owner
	}
	if job = f.owners[o.UID]; o.Kind == history.TFJob {
		job = o.UID
	}
	if job != "" {
		f.versions[job] = append(f.versions[job], Version{Object: *o, Seen: r.Time, Slack: f.slack})
	}
	return job
}

// Of returns the versions of a job and of its children.
func (f *Families) Of(job string) []Version { return f.versions[job] }
