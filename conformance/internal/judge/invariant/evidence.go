package invariant

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// version is an object as the harness saw it at one time.
type version struct {
	history.Object
	seen time.Time
}

func (v version) failure(expected, seen string) *history.Breach {
	return &history.Breach{At: v.seen, Object: string(v.Kind) + " " + v.Name, Expected: expected, Seen: seen}
}

func (v version) leaving() bool { return v.Deleting || v.Change == history.Deleted }

// life is every version of one object, oldest first.
type life []version

func (l life) last() version { return l[len(l)-1] }

func (l life) until(t time.Time) life {
	if i := slices.IndexFunc(l, func(v version) bool { return v.seen.After(t) }); i >= 0 {
		return l[:i]
	}
	return l
}

// lives returns the objects of the kinds given, in the order in which they first showed.
func lives(h history.History, kinds ...history.Kind) []life {
	var all []life
	index := map[string]int{}
	for _, r := range h {
		if r.Object == nil || !slices.Contains(kinds, r.Object.Kind) {
			continue
		}
		i, known := index[r.Object.UID]
		if !known {
			i, index[r.Object.UID] = len(all), len(all)
			all = append(all, nil)
		}
		all[i] = append(all[i], version{*r.Object, r.Time})
	}
	return all
}

// jobsByUID returns the lives of the TFJobs.
func jobsByUID(h history.History) map[string]life {
	jobs := map[string]life{}
	for _, job := range lives(h, history.TFJob) {
		jobs[job[0].UID] = job
	}
	return jobs
}

// call is a request of the operator, and when it was answered.
type call struct {
	history.Request
	answered time.Time
}

func (c call) created() bool { return c.Code == http.StatusCreated }

// isWork tells a request about the scenario's objects from watches and leader election, which never rest.
func isWork(h history.History, r *history.Request) bool {
	return r != nil && r.Namespace == h[0].Begin.Namespace && r.Verb != "watch" && !r.IsLock()
}

// isSetback tells an answer after which an operator backs off and tries again from one that it meets in normal work.
func isSetback(r *history.Request) bool {
	if r.Verb == "create" {
		return !r.Succeeded()
	}
	return !r.Succeeded() && r.Code != http.StatusNotFound && r.Code != http.StatusConflict
}

type address struct{ resource, name string }

// writeLog holds the operator's writes that the server carried out.
type writeLog map[address][]call

func writesIn(h history.History) writeLog {
	log := writeLog{}
	for _, r := range h {
		if q := r.Request; isWork(h, q) && q.IsWrite() && q.Succeeded() {
			at := address{q.Resource, q.Name}
			log[at] = append(log[at], call{*q, r.Time})
		}
	}
	return log
}

// to returns the writes to an object's name, which its namesakes before and after it share.
func (l writeLog) to(v version) []call {
	return l[address{strings.ToLower(string(v.Kind)) + "s", v.Name}]
}

// lastStep returns when the spec last did something before t.
func lastStep(h history.History, t time.Time) (last time.Time) {
	for _, r := range h {
		if r.Step != "" && r.Time.Before(t) {
			last = r.Time
		}
	}
	return last
}

// findStatus returns the first failure that check finds in a change that the operator made to a job.
// A spec may write a status too, as MultiKueue does, and it notes a step first.
func findStatus(h history.History, check func(before, after history.JobStatus) (expected string)) *history.Breach {
	writes := writesIn(h)
	for _, job := range lives(h, history.TFJob) {
		for i := 1; i < len(job); i++ {
			before, after := job[i-1], job[i]
			expected := check(before.Job.Status, after.Job.Status)
			if expected == "" || describe(before.Job.Status) == describe(after.Job.Status) {
				continue
			}
			step := lastStep(h, after.seen)
			if slices.ContainsFunc(writes.to(after), func(c call) bool { return c.answered.After(step) && c.Sent.Before(after.seen) }) {
				return after.failure(expected, "its conditions went from "+describe(before.Job.Status)+" to "+describe(after.Job.Status))
			}
		}
	}
	return nil
}

func describe(status history.JobStatus) string {
	var conditions []string
	for _, c := range status.Conditions {
		conditions = append(conditions, c.Type+"="+c.Status)
	}
	return "[" + strings.Join(conditions, ", ") + "]"
}
