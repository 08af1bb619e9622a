package invariant

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// story builds a small history. It opens with a running operator and the job "train", which the operator has written to.
type story struct {
	h        history.History
	now      time.Time
	revision int64
	objects  map[string]history.Object
	end      history.End
}

const job = "train"

func newStory() *story {
	s := &story{now: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), objects: map[string]history.Object{}}
	s.add(history.Record{Begin: &history.Begin{Version: history.Version, Requirement: "story", Namespace: "ns", TimeScale: 1}})
	s.start()
	s.submit(job, false)
	s.status("Created")
	return s
}

func (s *story) history() history.History {
	return append(slices.Clone(s.h), history.Record{Time: s.now.Add(time.Millisecond), End: &s.end})
}

func (s *story) add(r history.Record) {
	s.wait(time.Millisecond)
	r.Time = s.now
	s.h = append(s.h, r)
}

func (s *story) wait(d time.Duration) { s.now = s.now.Add(d) }
func (s *story) step()                { s.add(history.Record{Step: "a step"}) }
func (s *story) fault()               { s.add(history.Record{Fault: "a fault"}) }

// rest is what a spec does that settles and then goes on.
func (s *story) rest() {
	s.wait(2 * time.Second)
	s.step()
}

func (s *story) hold(resource string, held bool) {
	s.add(history.Record{Lag: &history.Lag{Resource: resource, Held: held}})
}

func (s *story) operator(change history.OperatorChange) {
	s.add(history.Record{Operator: &history.Operator{Change: change}})
}

func (s *story) start() {
	s.operator(history.OperatorStarted)
	s.request("list", "tfjobs", "", http.StatusOK)
}

func (s *story) restart() {
	s.operator(history.OperatorKilled)
	s.start()
}

func (s *story) request(verb, resource, name string, code int) {
	s.requestSent(s.now.Add(time.Microsecond), verb, resource, name, code)
}

func (s *story) requestSent(sent time.Time, verb, resource, name string, code int) {
	s.add(history.Record{Request: &history.Request{Sent: sent, Verb: verb, Resource: resource, Namespace: "ns", Name: name, Code: code}})
}

// appear shows a new object. The key that later calls find it by is its kind and name.
func (s *story) appear(o history.Object) {
	o.UID = o.Name + "@" + s.now.Format("05.000")
	if o.Kind == history.Pod {
		o.Pod = &history.PodState{Phase: "Pending"}
	}
	s.show(history.Added, o)
}

func (s *story) show(change history.Change, o history.Object) {
	s.revision++
	o.Change, o.Revision = change, s.revision
	s.objects[string(o.Kind)+o.Name] = o
	s.add(history.Record{Object: &o})
}

func (s *story) get(kind history.Kind, name string) history.Object {
	return s.objects[string(kind)+name]
}

func (s *story) change(kind history.Kind, name string, edit func(*history.Object)) {
	o := s.get(kind, name)
	if o.Job != nil {
		o.Job = new(*o.Job)
	}
	edit(&o)
	s.show(history.Modified, o)
}

func (s *story) terminate(kind history.Kind, name string) {
	s.change(kind, name, func(o *history.Object) { o.Deleting = true })
}

func (s *story) vanish(kind history.Kind, name string) { s.show(history.Deleted, s.get(kind, name)) }

func (s *story) submit(name string, suspend bool) {
	s.step()
	s.appear(history.Object{Kind: history.TFJob, Name: name, Job: &history.JobState{Generation: 1, Suspend: suspend}})
}

func (s *story) suspend(suspend bool) {
	s.step()
	s.change(history.TFJob, job, func(o *history.Object) { o.Job.Suspend, o.Job.Generation = suspend, o.Job.Generation+1 })
}

// status has the operator write conditions. A leading "!" makes one False.
func (s *story) status(conditions ...string) {
	s.request("update", "tfjobs", job, http.StatusOK)
	s.conditions(conditions...)
}

func (s *story) conditions(conditions ...string) {
	s.change(history.TFJob, job, func(o *history.Object) {
		o.Job.Status.Conditions = nil
		for _, text := range conditions {
			c := history.Condition{Type: text, Status: "True"}
			if name, negated := strings.CutPrefix(text, "!"); negated {
				c = history.Condition{Type: name, Status: "False"}
			}
			o.Job.Status.Conditions = append(o.Job.Status.Conditions, c)
		}
	})
}

func (s *story) count(workers history.Counts) {
	s.request("update", "tfjobs", job, http.StatusOK)
	s.change(history.TFJob, job, func(o *history.Object) { o.Job.Status.Replicas = map[string]history.Counts{"Worker": workers} })
}

// create has the operator give the job a child.
func (s *story) create(kind history.Kind, name string) {
	s.request("create", strings.ToLower(string(kind))+"s", name, http.StatusCreated)
	s.child(kind, name)
}

func (s *story) child(kind history.Kind, name string) {
	s.appear(history.Object{Kind: kind, Name: name, Owner: s.get(history.TFJob, job).UID})
}

func (s *story) phase(pod, phase string) {
	s.change(history.Pod, pod, func(o *history.Object) { o.Pod = &history.PodState{Phase: phase, Ready: phase == "Running"} })
}

// run has the operator create a pod, which then runs.
func (s *story) run(pod string) {
	s.create(history.Pod, pod)
	s.add(history.Record{Process: &history.Process{Pod: pod, PodUID: s.get(history.Pod, pod).UID}})
	s.phase(pod, "Running")
}

// stories are told from newStory on, by title.
type stories map[string]func(*story)

func judge(t *testing.T, id string, violating, lawful stories) {
	for title, tell := range violating {
		t.Run("violation/"+title, func(t *testing.T) {
			s := newStory()
			tell(s)
			failure := checkers[id](s.history())
			if failure == nil {
				t.Fatal("no violation was found")
			}
			if failure.At.IsZero() || failure.Object == "" || failure.Expected == "" || failure.Seen == "" {
				t.Errorf("the failure is incomplete: %+v", failure)
			}
		})
	}
	for title, tell := range lawful {
		t.Run("lawful/"+title, func(t *testing.T) {
			s := newStory()
			tell(s)
			if failure := checkers[id](s.history()); failure != nil {
				t.Errorf("wrongly accused: %+v", failure)
			}
		})
	}
}
