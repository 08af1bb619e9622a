package specs

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// moment reads a time from a status.
type moment func(history.JobStatus) *time.Time

func startTime(status history.JobStatus) *time.Time      { return status.StartTime }
func completionTime(status history.JobStatus) *time.Time { return status.CompletionTime }

// bePast holds once that long has gone by since a moment. Stored times are whole seconds, so it takes one for a rewrite to show.
func bePast(name string, since moment, d time.Duration) Matcher {
	return To(fmt.Sprintf("be %s past %s", d, name), func(s Snapshot) bool {
		at := since(s.Status)
		return at != nil && time.Since(*at) > d
	})
}

// haveKept holds if a moment never changed once it was set.
func haveKept(name string, read moment) Matcher {
	return To("have kept its first "+name, func(s Snapshot) bool {
		var first *time.Time
		for _, status := range s.Statuses() {
			at := read(status)
			if first == nil {
				first = at
			} else if at == nil || !at.Equal(*first) {
				return false
			}
		}
		return first != nil
	})
}

// notBefore holds unless a version of the job was seen to do something before it was due.
func notBefore(due time.Time, what string, did func(history.Object) bool) Matcher {
	return To(fmt.Sprintf("not %s before %s", what, due.UTC().Format(time.TimeOnly)), func(s Snapshot) bool {
		for _, r := range s.History {
			if o := r.Object; o != nil && o.UID == string(s.UID) && r.Time.Before(due) && did(*o) {
				return false
			}
		}
		return true
	})
}

// leaveToTimer arranges a job whose timer runs from a moment, and returns once nothing but that timer can wake the operator.
// If arranging ate up the timer, a late event could do the timer's work, so it arranges another job with a longer one.
func leaveToTimer(s *Scenario, from moment, arrange func(timer time.Duration) *Job) (job *Job, due time.Time) {
	for _, timer := range []time.Duration{5 * time.Second, 12 * time.Second, 45 * time.Second} {
		job = arrange(timer)
		job.Given(bePast("the start of its timer", from, 0))
		awaitWitness(s)
		due = from(job.Snapshot().Status).Add(timer)
		if time.Until(due) > s.Timeouts.Quiet/2 {
			return job, due
		}
	}
	s.Abandon("the machine is too slow to leave a job to its timer before that runs out")
	return nil, time.Time{}
}

// reconcilePeriod is how late Kubeflow's API lets a TTL be acted on.
const reconcilePeriod = 15 * time.Second

// backOff is how long a sound operator may take to replace a pod after a job's nth failure: as long as batch/v1 does.
func backOff(n int) time.Duration { return 10 * time.Second << (n - 1) }

// farDeadline outlasts whatever a spec has to arrange first.
func farDeadline(s *Scenario) time.Duration { return (3 * s.Timeouts.Act).Round(time.Second) }

// withDeadline prepares a job for passDeadline.
func withDeadline(s *Scenario, m Manifest) Manifest { return m.Deadline(farDeadline(s)) }

// aheadOfDeadline plays the steps that must be over before the deadline of withDeadline passes.
// If they were not, the job may have failed for that, so whatever they found says nothing of the operator.
func aheadOfDeadline(s *Scenario, steps func() *Job) *Job {
	s.Step("the next steps have %s until the deadline", farDeadline(s))
	due := time.Now().Add(farDeadline(s) - time.Second) // A startTime is rounded down.
	defer func() {
		if time.Now().After(due) {
			s.Abandon("the job's deadline passed before the spec was ready for it; lower --parallel or raise --time-scale")
		}
	}()
	return steps()
}

// passDeadline cuts the job's deadline to a second, or waits it out where a CRD forbids that.
// Either way an edit wakes the operator afterwards, since the timer is for deadline-never-fires to ask for.
func passDeadline(s *Scenario, job *Job) (cut bool) {
	job.Given(haveRunFor(time.Second))
	if job.TrySet(1, "spec", "runPolicy", "activeDeadlineSeconds") == nil {
		return true
	}
	job.EventuallyAfter(farDeadline(s), haveRunFor(farDeadline(s)+time.Second))
	wake(s, job)
	return false
}

func firstStartTime(s Snapshot) *time.Time {
	for _, status := range s.Statuses() {
		if status.StartTime != nil {
			return status.StartTime
		}
	}
	return nil
}

// haveRunFor counts from the first startTime, which a suspension may have cleared since.
func haveRunFor(d time.Duration) Matcher {
	return To(fmt.Sprintf("be %s past its first startTime", d), func(s Snapshot) bool {
		at := firstStartTime(s)
		return at != nil && time.Since(*at) > d
	})
}

// wake is Touch for a job that may have expired.
func wake(s *Scenario, job *Job) {
	if object := job.Snapshot().Object; object != nil {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/woken":"%d"}}}`, time.Now().UnixNano())
		s.Do("touch "+job.Name, func(ctx context.Context, api client.Client) error {
			return client.IgnoreNotFound(api.Patch(ctx, object.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
		})
	}
}
