package scenario

import (
	"fmt"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
)

// Tracker follows a scenario's jobs through the model as the history grows, and tells when a wait has run out.
type Tracker struct {
	*model.Jobs
	// Now is the time that has passed less what the machine did not give us, and Changed is Now at the last change to any job.
	Now, Changed time.Duration

	s     *Scenario
	watch stopwatch
	// read is how many records the model has.
	read int
	// lost is all the time that the machine did not give us, and slow all that was spent on a slow server.
	lost, lostAtChange time.Duration
	slow, slowAtChange time.Duration
	jobs               map[string]*tracked
}

type tracked struct {
	// summary is what the job's last version said, times and messages aside.
	summary string
	changed time.Duration
	ignored bool
}

// Track is for a spec that waits for its jobs by what the model says that they are owed, as every other does at its end.
func (s *Scenario) Track() *Tracker {
	s.begin()
	s.tracker = &Tracker{Jobs: model.NewJobs(nil), s: s, watch: s.spec.pace.stopwatch(), jobs: map[string]*tracked{}}
	return s.tracker
}

func (t *Tracker) job(uid string) *tracked {
	if t.jobs[uid] == nil {
		t.jobs[uid] = &tracked{}
	}
	return t.jobs[uid]
}

// Update reads the clock and the new records.
func (t *Tracker) Update() {
	t.Now, t.lost, t.slow = t.watch.elapsed(), t.watch.lost(), t.s.spec.pace.latency.sum()
	h := t.s.recorder.History()
	changed := t.s.world.pendingWork() != noWork // The next move is a kubelet's.
	for _, record := range h[t.read:] {
		if uid := t.Note(record); uid != "" && t.job(uid).isChangedBy(*record.Object, t.Now) || record.Operator != nil {
			changed = true
		}
	}
	if changed {
		t.Changed, t.lostAtChange, t.slowAtChange = t.Now, t.lost, t.slow
	}
	t.read = len(h)
}

// Sync is Update, once the history has caught up with the server.
func (t *Tracker) Sync() {
	t.s.sync()
	t.Update()
}

// Pause takes a moment, and ends the scenario if the operator has crashed or the harness has broken.
func (t *Tracker) Pause() { t.s.pause(t.s.spec.pace.stopwatch()) }

// isChangedBy tells progress from an operator that writes in circles, for which no other job should wait.
func (j *tracked) isChangedBy(o history.Object, now time.Duration) bool {
	if o.Job != nil {
		summary := fmt.Sprint(o.Change, o.Deleting, o.Job.Generation, o.Job.Status.Replicas)
		for _, c := range o.Job.Status.Conditions {
			summary += c.Type + c.Status
		}
		if summary == j.summary {
			return false
		}
		j.summary = summary
	}
	j.changed = now
	return !j.ignored
}

// ChangedAt is Now at the last change to one job.
func (t *Tracker) ChangedAt(job string) time.Duration { return t.job(job).changed }

// Ignore keeps the changes to a job from lengthening the waits for others.
func (t *Tracker) Ignore(job string) { t.job(job).ignored = true }

// HasRunOut reports whether a wait has lasted its grace, and then Timeouts.Act in which nothing changed.
// The operator may be at work on other jobs. One that never rests has ten times as long.
func (t *Tracker) HasRunOut(since, grace time.Duration) bool {
	return t.Now-max(since+grace, t.Changed) > t.s.Timeouts.Act || t.IsEndless(since, grace)
}

// IsEndless reports whether it has lasted that longer time.
func (t *Tracker) IsEndless(since, grace time.Duration) bool {
	return t.Now-since > grace+10*t.s.Timeouts.Act
}

// RuleOutOthers ends the scenario as an error if anything but the operator may have made a wait run out.
func (t *Tracker) RuleOutOthers() {
	if lost := max(t.lost-t.lostAtChange, t.slow-t.slowAtChange); lost > t.s.Timeouts.Act/3 {
		t.s.starved(lost)
	}
	t.s.checkKubelets()
	t.s.checkServing()
}

// GiveUp records that a wait for a job has run out, and returns what the judge will make of that.
func (t *Tracker) GiveUp(job string, since time.Duration) *history.Breach {
	waited := history.Waited{Job: job, Seconds: (t.Now - since).Seconds(), At: time.Now(), Records: t.read}
	t.s.recorder.Add(history.Record{Waited: &waited})
	return t.Overdue(waited)
}
