package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Snapshot is a job and what it controls, found by owner UID. The objects are shared, so leave them unchanged.
type Snapshot struct {
	UID types.UID
	// Object is nil once the job is gone, and Status then is the last that it had.
	Object     *unstructured.Unstructured
	Status     history.JobStatus
	Pods       []*corev1.Pod
	Services   []*corev1.Service
	ConfigMaps []*corev1.ConfigMap
	PodGroups  []*unstructured.Unstructured
	// Events are those about the job.
	Events []*corev1.Event
	// History is the whole scenario's.
	History history.History

	// details gathers what the statements that are tried on it have to show.
	details *[]string
}

// Snapshot returns the job as it is now.
func (j *Job) Snapshot() Snapshot {
	j.s.sync()
	return j.Peek()
}

// Peek returns the job as the history last showed it.
func (j *Job) Peek() Snapshot {
	w := j.s.world
	w.mu.Lock()
	defer w.mu.Unlock()
	snapshot := Snapshot{
		UID:        j.UID,
		Pods:       owned[*corev1.Pod](w, history.Pod, j.UID),
		Services:   owned[*corev1.Service](w, history.Service, j.UID),
		ConfigMaps: owned[*corev1.ConfigMap](w, history.ConfigMap, j.UID),
		PodGroups:  owned[*unstructured.Unstructured](w, history.PodGroup, j.UID),
		Events:     owned[*corev1.Event](w, history.Event, j.UID),
		History:    j.s.recorder.History(),
	}
	if e, ok := w.streams[history.TFJob].objects[j.UID]; ok {
		snapshot.Object, snapshot.Status = e.object.(*unstructured.Unstructured), e.summary.Job.Status
	} else if past := snapshot.Statuses(); len(past) > 0 {
		snapshot.Status = past[len(past)-1]
	}
	return snapshot
}

// replicaOf shortens a child's name to role and index, as in "worker-1".
func replicaOf(name string) string {
	if role, index, ok := history.ReplicaOf(name); ok {
		return fmt.Sprintf("%s-%d", role, index)
	}
	return name
}

// Pod returns the pod of a replica such as "worker-1", or nil.
func (s Snapshot) Pod(replica string) *corev1.Pod {
	if i := slices.IndexFunc(s.Pods, func(p *corev1.Pod) bool { return replicaOf(p.Name) == replica }); i >= 0 {
		return s.Pods[i]
	}
	return nil
}

// Service returns the Service of a replica, or nil.
func (s Snapshot) Service(replica string) *corev1.Service {
	if i := slices.IndexFunc(s.Services, func(v *corev1.Service) bool { return replicaOf(v.Name) == replica }); i >= 0 {
		return s.Services[i]
	}
	return nil
}

// Statuses returns every status that the job has had, oldest first.
func (s Snapshot) Statuses() []history.JobStatus {
	var statuses []history.JobStatus
	for _, o := range s.History.Objects(history.TFJob) {
		if o.UID == string(s.UID) {
			statuses = append(statuses, o.Job.Status)
		}
	}
	return statuses
}

// Changes returns the job's children of a kind, each time that one was added, modified or deleted.
func (s Snapshot) Changes(kind history.Kind, change history.Change) []history.Object {
	return slices.DeleteFunc(s.History.Objects(kind), func(o history.Object) bool { return o.Owner != string(s.UID) || o.Change != change })
}

// Incarnations counts the pods that a replica has ever had.
func (s Snapshot) Incarnations(replica string) int {
	pods := s.Changes(history.Pod, history.Added)
	return len(slices.DeleteFunc(pods, func(o history.Object) bool { return replicaOf(o.Name) != replica }))
}

// Processes returns the live processes of the job's pods, also of pods that the API has forgotten.
func (s Snapshot) Processes() []history.Process {
	pods := map[string]bool{}
	for _, pod := range s.Changes(history.Pod, history.Added) {
		pods[pod.UID] = true
	}
	return slices.DeleteFunc(s.History.Alive(), func(p history.Process) bool { return !pods[p.PodUID] })
}

// Env returns the value that a variable has in a replica's main container.
func (s Snapshot) Env(replica, name string) (value string, set bool) {
	if pod := s.Pod(replica); pod != nil {
		for _, container := range pod.Spec.Containers {
			for _, variable := range container.Env {
				if container.Name == MainContainer && variable.Name == name {
					value, set = variable.Value, true
				}
			}
		}
	}
	return value, set
}

// TFConfig returns a replica's TF_CONFIG, or the zero value if it has none that parses.
func (s Snapshot) TFConfig(replica string) tfjob.Config {
	text, _ := s.Env(replica, tfjob.ConfigVariable)
	config, _ := tfjob.ParseConfig(text)
	return config
}

// String is what a failure shows as seen.
func (s Snapshot) String() string {
	var conditions, counts, pods, services, processes, parts []string
	for _, c := range s.Status.Conditions {
		conditions = append(conditions, c.Type+"="+c.Status)
	}
	for _, role := range slices.Sorted(maps.Keys(s.Status.Replicas)) {
		c := s.Status.Replicas[role]
		counts = append(counts, fmt.Sprintf("%s %d/%d/%d", role, c.Active, c.Succeeded, c.Failed))
	}
	for _, pod := range s.Pods {
		state := string(pod.Status.Phase)
		if pod.DeletionTimestamp != nil {
			state += " and terminating"
		}
		pods = append(pods, replicaOf(pod.Name)+" "+state)
	}
	for _, service := range s.Services {
		services = append(services, replicaOf(service.Name))
	}
	for _, process := range s.Processes() {
		processes = append(processes, replicaOf(process.Pod))
	}
	if s.Object == nil {
		parts = append(parts, "the job is gone")
	}
	add := func(name string, items []string) {
		if len(items) == 0 {
			parts = append(parts, "no "+name)
		} else {
			parts = append(parts, name+" "+abridge(items))
		}
	}
	add("conditions", conditions)
	if len(counts) > 0 {
		add("active/succeeded/failed", counts)
	}
	add("pods", pods)
	add("processes", processes)
	add("Services", services)
	if len(s.PodGroups) > 0 {
		parts = append(parts, "a PodGroup")
	}
	return strings.Join(parts, "; ")
}
