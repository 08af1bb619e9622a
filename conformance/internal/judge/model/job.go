package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Job is all that has happened to one TFJob.
type Job struct {
	Name, UID string
	// Revision is that of the job's own last version.
	Revision int64
	Spec     history.JobSpec
	Status   history.JobStatus
	Suspend  bool
	// Leaving holds from the job's deletion on, and Gone once it has left the API.
	Leaving, Gone bool
	// Unjudged says that the job has left what the contract covers. The model then demands nothing.
	Unjudged bool
	// Pods holds every pod that the job has had, oldest first.
	Pods     []*Pod
	Services map[tfjob.Replica]string
	Gang     *history.GangState

	actions Actions
	lag     time.Duration
	// specs holds every spec that the job has had. An operator may act on any, as its cache lags.
	specs []history.JobSpec
	// timed holds those that can meet the times in the status: whoever sees the times moved back has seen the edits before that.
	timed        []history.JobSpec
	latest       map[tfjob.Replica]*Pod
	byUID        map[string]*Pod
	wasSuspended bool
	wasDisrupted bool
	// gangRemoved says that somebody other than the operator deleted the last PodGroup.
	gangRemoved bool
	// surplus counts the children that each replica has been given since the spec last had it.
	surplus map[child]int
	// resumedEarly says that the job was resumed while pods from before were still there.
	resumedEarly bool
	generation   int64
	// strict is the restart policy under which the job was failed for a worker beside its chief, if it was.
	strict string
	// resumed is when the job was submitted or last resumed.
	resumed time.Time
	// begun leaves out the suspensions that the status never showed, since the operator may have missed them.
	begun time.Time
}

// child is the pod or the Service of a replica.
type child struct {
	tfjob.Replica
	kind history.Kind
}

// Follow replays the versions of a job and of its children, and stops at the first change that is unlawful.
// The job is nil while there is no version of it.
func Follow(versions []Version, actions Actions) (*Job, *history.Breach) {
	var j *Job
	for _, v := range slices.SortedStableFunc(slices.Values(versions), func(a, b Version) int { return int(a.Revision - b.Revision) }) {
		if j == nil && v.Kind == history.TFJob {
			j = &Job{
				Name: v.Name, UID: v.UID, Services: map[tfjob.Replica]string{},
				actions: actions, latest: map[tfjob.Replica]*Pod{}, byUID: map[string]*Pod{}, surplus: map[child]int{},
				resumed: v.Seen, begun: v.Seen, lag: lag + v.Slack,
			}
		}
		if j == nil {
			continue
		}
		if broken := j.apply(v); j.counts(broken) {
			return j, j.breach(broken, v.Seen)
		}
	}
	return j, nil
}

func (j *Job) breach(f fault, at time.Time) *history.Breach {
	return &history.Breach{Requirement: string(f.rule), Job: j.UID, At: at, Object: "TFJob " + j.Name, Expected: f.expected, Seen: f.seen}
}

func (j *Job) apply(v Version) fault {
	replica, named := tfjob.ReplicaOf(j.Name, v.Name)
	if named && v.Change == history.Added && !v.Foreign {
		if broken := j.surplusStaysAway(child{replica, v.Kind}); j.counts(broken) {
			return broken
		}
	}
	switch {
	case v.Kind == history.TFJob:
		return j.applyJob(v)
	case v.Kind == history.PodGroup && v.Change == history.Deleted:
		j.Gang, j.gangRemoved = nil, j.actions.Stopped[v.UID]
		return j.keepsItsGang(v)
	case v.Kind == history.PodGroup:
		j.Gang = v.Gang
	case v.Kind == history.Service && named && v.Change == history.Deleted:
		delete(j.Services, replica)
	case v.Kind == history.Service && named:
		j.Services[replica] = v.UID
	case v.Kind == history.Pod && named && !v.Foreign && (v.Change == history.Added || j.byUID[v.UID] != nil):
		return j.applyPod(replica, v)
	case v.Kind == history.Pod:
		j.Unjudged = true // Somebody gave the job a pod.
	}
	return fault{}
}

func (j *Job) applyJob(v Version) (broken fault) {
	if v.Job.Spec == nil || v.Job.Meddled && len(j.actions.Elapsed) == 0 || len(j.specs) > 0 && !samePolicies(j.Spec, *v.Job.Spec) {
		j.Unjudged = true
	}
	if v.Job.Spec != nil {
		// A summary has no template, so an edit that it does not show may be of one.
		if v.Job.Generation != j.generation && j.Suspend == v.Job.Suspend && reflect.DeepEqual(j.Spec, *v.Job.Spec) {
			j.excuse(edit, func(p *Pod) bool { return !p.ran })
		}
		j.applySpec(*v.Job.Spec)
	}
	j.generation = v.Job.Generation
	if j.Suspend && !v.Job.Suspend {
		j.resumedEarly = j.resumedEarly || j.was(exists)
		j.resumed = v.Seen
		if j.Status.Is(history.Suspended) {
			j.begun = v.Seen
		}
	}
	j.Suspend = v.Job.Suspend
	if j.Suspend {
		j.wasSuspended = true
		j.excuse(suspension, func(*Pod) bool { return true })
	}
	if j.actions.Elapsed[v.Revision] > 0 {
		j.backdate(j.actions.Elapsed[v.Revision])
	} else if !j.Leaving {
		broken = j.judgeStatus(v.Job.Status, v.Seen)
	}
	if !j.Status.Finished() {
		j.noteCounts(v.Job.Status)
		if v.Job.Status.Is(history.Failed) && broken.rule == "" {
			j.noteStrictness()
		}
	}
	j.Status, j.Revision = v.Job.Status, v.Revision
	leaving := v.Deleting || v.Change == history.Deleted
	if leaving && !j.Leaving && broken.rule == "" && j.actions.Known && !j.actions.Deleted {
		broken = j.expiresNoSooner(v.Seen)
	}
	j.Gone = v.Change == history.Deleted
	j.Leaving = v.Deleting || j.Gone
	return broken
}

// samePolicies holds unless an edit changed a policy. The contract does not say what becomes of the pods then.
func samePolicies(a, b history.JobSpec) bool {
	return a.AllWorkers == b.AllWorkers && a.DynamicWorkers == b.DynamicWorkers && a.CleanPodPolicy == b.CleanPodPolicy &&
		maps.EqualFunc(a.Roles, b.Roles, func(a, b history.RoleSpec) bool { return a.RestartPolicy == b.RestartPolicy })
}

func (j *Job) applySpec(spec history.JobSpec) {
	for role, was := range j.Spec.Roles {
		size := spec.Roles[role].Replicas
		if size == was.Replicas {
			continue
		}
		// An operator may turn down any other resize, or restart the whole job for it.
		j.Unjudged = j.Unjudged || !j.isDynamic(role)
		j.excuse(resize, func(p *Pod) bool { return p.Role == role && p.Index >= size })
	}
	maps.DeleteFunc(j.surplus, func(c child, _ int) bool { return c.Index < spec.Roles[c.Role].Replicas })
	j.Spec, j.specs, j.timed = spec, append(j.specs, spec), append(j.timed, spec)
}

func (j *Job) excuse(why excuse, which func(*Pod) bool) {
	for _, p := range j.Pods {
		if which(p) {
			p.excuse = max(p.excuse, why)
		}
	}
}

func (j *Job) backdate(by time.Duration) {
	j.resumed, j.begun, j.timed = j.resumed.Add(-by), j.begun.Add(-by), []history.JobSpec{j.Spec}
	for _, p := range j.Pods {
		p.endedAt = p.endedAt.Add(-by)
	}
}

// noteCounts marks the results that a status shows the operator to have seen.
func (j *Job) noteCounts(status history.JobStatus) {
	for role := range j.Spec.Roles {
		counts := countsOf(status, role)
		for end, count := range map[End]int{Succeeded: counts.Succeeded, Failed: counts.Failed} {
			ended := j.current(func(p *Pod) bool { return p.Role == role && p.End == end && (p.counted || !p.Gone) })
			for _, p := range ended {
				p.counted = p.counted || count >= len(ended)
			}
		}
	}
}

func countsOf(status history.JobStatus, role string) history.Counts {
	for key, counts := range status.Replicas {
		if strings.EqualFold(key, role) {
			return counts
		}
	}
	return history.Counts{}
}

// Replicas lists the slots that the spec has now.
func (j *Job) Replicas() (all []tfjob.Replica) {
	for _, role := range slices.Sorted(maps.Keys(j.Spec.Roles)) {
		for index := range j.Spec.Roles[role].Replicas {
			all = append(all, tfjob.Replica{Role: role, Index: index})
		}
	}
	return all
}

func (j *Job) has(r tfjob.Replica) bool { return r.Index < j.Spec.Roles[r.Role].Replicas }

// Pod returns the newest pod of a replica such as "worker-1", or nil.
func (j *Job) Pod(replica string) *Pod {
	r, _ := tfjob.ParseReplica(replica)
	return j.latest[r]
}

// current returns those of the replicas' newest pods that match.
func (j *Job) current(match func(*Pod) bool) []*Pod {
	return slices.DeleteFunc(slices.Clone(j.Pods), func(p *Pod) bool { return j.latest[p.Replica] != p || !match(p) })
}

// first returns the oldest pod that matches, or nil.
func (j *Job) first(match func(*Pod) bool) *Pod {
	if i := slices.IndexFunc(j.Pods, match); i >= 0 {
		return j.Pods[i]
	}
	return nil
}

// was reports whether any pod that the job has had matches.
func (j *Job) was(match func(*Pod) bool) bool { return slices.ContainsFunc(j.Pods, match) }

func (j *Job) count(match func(*Pod) bool) int {
	return len(slices.DeleteFunc(slices.Clone(j.Pods), func(p *Pod) bool { return !match(p) }))
}

func (j *Job) isDynamic(role string) bool { return j.Spec.DynamicWorkers && role == tfjob.Worker }

// chief returns the role that decides ahead of the workers, or "".
func (j *Job) chief() string {
	for _, role := range []string{tfjob.Chief, tfjob.Master} {
		if j.Spec.Roles[role].Replicas > 0 {
			return role
		}
	}
	return ""
}

// String is what a failure shows as seen.
func (j *Job) String() string {
	var conditions, pods []string
	for _, c := range j.Status.Conditions {
		if c.Status == "True" {
			conditions = append(conditions, c.Type)
		}
	}
	running := 0
	for _, p := range j.current(func(*Pod) bool { return true }) {
		if p.Runs() && len(j.latest) > 4 {
			running++
		} else if len(pods) < 8 {
			pods = append(pods, p.String())
		}
	}
	if running > 0 {
		pods = append(pods, fmt.Sprintf("%d pods run", running))
	}
	state := "it has no true condition"
	if len(conditions) > 0 {
		state = "it is " + strings.Join(conditions, " and ")
	}
	return strings.Join(append([]string{state}, pods...), "; ")
}
