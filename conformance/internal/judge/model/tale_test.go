package model

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// tale builds the versions of the job "train". It opens with every replica running, and a status that says so.
type tale struct {
	versions []Version
	actions  Actions
	now      time.Time
	job      history.JobState
	pods     map[string]history.Object
}

// spec reads roles such as "chief=Never 2worker=ExitCode".
func spec(roles string, changes ...func(*history.JobSpec)) history.JobSpec {
	s := history.JobSpec{Roles: map[string]history.RoleSpec{}, CleanPodPolicy: "None"}
	for field := range strings.FieldsSeq(roles) {
		role, policy, _ := strings.Cut(field, "=")
		size := 1
		if role[0] <= '9' {
			size, role = int(role[0]-'0'), role[1:]
		}
		s.Roles[role] = history.RoleSpec{Replicas: size, RestartPolicy: policy}
	}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func waitsForAll(s *history.JobSpec) { s.AllWorkers = true }
func dynamic(s *history.JobSpec)     { s.DynamicWorkers = true }

func clean(policy string) func(*history.JobSpec) {
	return func(s *history.JobSpec) { s.CleanPodPolicy = policy }
}
func limit(n int64) func(*history.JobSpec) { return func(s *history.JobSpec) { s.BackoffLimit = &n } }
func ttl(n int64) func(*history.JobSpec) {
	return func(s *history.JobSpec) { s.TTLSecondsAfterFinished = &n }
}
func deadline(n int64) func(*history.JobSpec) {
	return func(s *history.JobSpec) { s.ActiveDeadlineSeconds = &n }
}

func newTale(s history.JobSpec) *tale {
	t := &tale{
		now: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), pods: map[string]history.Object{}, job: history.JobState{Spec: &s},
		actions: Actions{Known: true, Stopped: map[string]bool{}, Evicted: map[string]bool{}, Elapsed: map[int64]time.Duration{}},
	}
	t.showJob(history.Added)
	for _, r := range (&Job{Spec: s}).Replicas() {
		t.create(r.String())
		t.service(r.String(), history.Added)
	}
	t.job.Status.StartTime = new(t.now)
	t.say(history.Running)
	return t
}

func (t *tale) show(o history.Object) {
	o.Revision = int64(len(t.versions) + 1)
	t.versions = append(t.versions, Version{Object: o, Seen: t.now})
}

func (t *tale) showJob(change history.Change) {
	t.show(history.Object{Change: change, Kind: history.TFJob, Name: "train", UID: "job", Job: new(t.job)})
}

func (t *tale) wait(seconds int) { t.now = t.now.Add(time.Duration(seconds) * time.Second) }

func (t *tale) service(replica string, change history.Change) {
	t.show(history.Object{Change: change, Kind: history.Service, Name: "train-" + replica, UID: "service", Owner: "job"})
}

func (t *tale) create(replica string) {
	pod := history.Object{Change: history.Added, Kind: history.Pod, Name: "train-" + replica, UID: fmt.Sprint("pod-", len(t.versions)), Owner: "job"}
	pod.Pod = &history.PodState{Phase: "Running", Ready: true, Containers: []history.ContainerState{{Name: tfjob.MainContainer, Running: true}}}
	t.pods[replica] = pod
	t.show(pod)
}

func (t *tale) change(replica string, edit func(*history.Object)) {
	pod := t.pods[replica]
	pod.Change, pod.Pod = history.Modified, new(*pod.Pod)
	edit(&pod)
	t.pods[replica] = pod
	t.show(pod)
}

func end(pod *history.Object, code int32) {
	pod.Pod.Phase, pod.Pod.Ready, pod.Pod.Containers = "Failed", false, []history.ContainerState{{Name: tfjob.MainContainer, ExitCode: &code}}
	if code == 0 {
		pod.Pod.Phase = "Succeeded"
	}
}

func (t *tale) exit(replica string, code int32) {
	t.change(replica, func(pod *history.Object) { end(pod, code) })
}

func (t *tale) restart(replica string, times int32) {
	t.change(replica, func(pod *history.Object) {
		pod.Pod.Containers = []history.ContainerState{{Name: tfjob.MainContainer, Running: true, Restarts: times}}
	})
}

// remove is the operator's deletion of a pod.
func (t *tale) remove(replica string) {
	t.change(replica, func(pod *history.Object) { pod.Change = history.Deleted })
}

func (t *tale) replace(replica string) {
	t.remove(replica)
	t.create(replica)
}

func (t *tale) drain(replica string, code int32) {
	t.actions.Stopped[t.pods[replica].UID] = true
	t.change(replica, func(pod *history.Object) { pod.Deleting = true })
	if t.pods[replica].Pod.Phase == "Running" {
		t.exit(replica, code)
	}
	t.remove(replica)
}

// byKubelet is a node's shutdown or an eviction under pressure, which the pod does not tell apart.
func (t *tale) byKubelet(replica string, code int32, cause map[string]bool) {
	cause[t.pods[replica].UID] = true
	t.change(replica, func(pod *history.Object) { end(pod, code); pod.Pod.Disruption = "TerminationByKubelet" })
}

// say stores a condition, with the counts that the pods have now.
func (t *tale) say(condition string) {
	status := &t.job.Status
	status.Conditions, status.Replicas = []history.Condition{{Type: condition, Status: "True"}}, map[string]history.Counts{}
	for replica, pod := range t.pods {
		role, _, _ := strings.Cut(replica, "-")
		counts := status.Replicas[tfjob.RoleKeys[role]]
		switch phase := pod.Pod.Phase; {
		case phase == "Running" && pod.Change != history.Deleted && condition != history.Succeeded:
			counts.Active++
		case phase == "Succeeded":
			counts.Succeeded++
		case phase == "Failed":
			counts.Failed++
		}
		status.Replicas[tfjob.RoleKeys[role]] = counts
	}
	if status.Finished() && status.CompletionTime == nil {
		status.CompletionTime = new(t.now)
	}
	t.showJob(history.Modified)
}

func (t *tale) succeed() { t.say(history.Succeeded) }
func (t *tale) fail()    { t.say(history.Failed) }

func (t *tale) suspend(on bool) {
	t.job.Suspend = on
	t.showJob(history.Modified)
}

func (t *tale) scale(workers int) {
	t.job.Spec = new(*t.job.Spec)
	t.job.Spec.Roles = maps.Clone(t.job.Spec.Roles)
	t.job.Spec.Roles[tfjob.Worker] = history.RoleSpec{Replicas: workers, RestartPolicy: t.job.Spec.Roles[tfjob.Worker].RestartPolicy}
	t.showJob(history.Modified)
}

func (t *tale) edit(change func(*history.JobSpec)) {
	t.job.Spec = new(*t.job.Spec)
	change(t.job.Spec)
	t.showJob(history.Modified)
}

// elapse moves the start back, as while the operator is stopped.
func (t *tale) elapse(seconds int) {
	by := time.Duration(seconds) * time.Second
	t.job.Status.StartTime = new(t.job.Status.StartTime.Add(-by))
	t.showJob(history.Modified)
	t.actions.Elapsed[int64(len(t.versions))] = by
}
