package dump

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Dump sorts what was read by job. It keeps the jobs of one namespace, or all if that is empty.
func (b *Builder) Dump(namespace string) *Dump {
	d := &b.dump
	gone, podsJob := map[key]*Job{}, map[key]*Job{}
	for _, at := range sortedKeys(b.pods) {
		p := b.pods[at]
		name, uid := p.Metadata.job()
		owner := key{at.namespace, name}
		j := b.jobs[owner]
		// A job that was submitted again has the name of the one that left the pod.
		if j == nil || uid != "" && j.Metadata.UID != "" && uid != j.Metadata.UID {
			if j = gone[owner]; j == nil {
				j = &Job{Gone: true, Metadata: Meta{Namespace: at.namespace, Name: name, UID: uid}}
				gone[owner] = j
			}
		}
		j.Pods, podsJob[at] = append(j.Pods, p), j
		if group := b.groups[key{at.namespace, cmp.Or(p.Metadata.Annotations.PodGroup, p.Metadata.Labels.PodGroup)}]; group != nil {
			j.Group = group
		}
	}
	groupsJob := map[key]*Job{}
	for at, j := range b.jobs {
		if j.Group = cmp.Or(j.Group, b.groups[at]); j.Group != nil && j.Group.Metadata.Name == at.name {
			groupsJob[at] = j
		}
	}
	for _, at := range sortedKeys(b.services) {
		if j := b.jobs[key{at.namespace, jobOf(at.name)}]; j != nil {
			j.Services = append(j.Services, at.name)
		}
	}
	for _, at := range sortedKeys(b.events) {
		e := b.events[at]
		about := key{at.namespace, e.About.Name}
		var j *Job
		uid := e.About.UID
		switch e.About.Kind {
		case "TFJob":
			if j = b.jobs[about]; j != nil {
				uid = j.Metadata.UID
			}
		case "Pod":
			if j = podsJob[about]; j != nil {
				uid = b.pods[about].Metadata.UID
			}
		default:
			j = groupsJob[about]
		}
		if j != nil && (e.About.UID == uid || e.About.UID == "" || uid == "") {
			j.Events = append(j.Events, e)
		}
	}
	for _, jobs := range []map[key]*Job{b.jobs, gone} {
		for _, at := range sortedKeys(jobs) {
			slices.SortStableFunc(jobs[at].Events, func(a, b *Event) int { return a.Last.Compare(b.Last) })
			d.Jobs = append(d.Jobs, jobs[at])
		}
	}
	d.Jobs = slices.DeleteFunc(d.Jobs, func(j *Job) bool { return namespace != "" && j.Metadata.Namespace != namespace })
	slices.SortStableFunc(d.Jobs, func(a, b *Job) int { return a.Metadata.key().compare(b.Metadata.key()) })
	for _, at := range sortedKeys(b.operators) {
		d.Operators = append(d.Operators, b.operators[at])
	}
	for _, at := range sortedKeys(b.leases) {
		d.Leases = append(d.Leases, b.leases[at])
	}
	b.placeLogs()
	return d
}

// job names the TFJob that owns a pod. One that has no owner at all is known by its labels, and has no uid.
func (m *Meta) job() (name, uid string) {
	for _, owner := range m.OwnerReferences {
		if owner.Kind == "TFJob" {
			return owner.Name, owner.UID
		}
	}
	switch labels := m.Labels; {
	case len(m.OwnerReferences) > 0:
	case labels.Operator == "tfjob-controller":
		return labels.Job, ""
	case labels.OldGroup == "kubeflow.org":
		return labels.OldJob, ""
	}
	return "", ""
}

func (k key) compare(other key) int {
	return cmp.Or(strings.Compare(k.namespace, other.namespace), strings.Compare(k.name, other.name))
}

func sortedKeys[T any](m map[key]T) []key { return slices.SortedFunc(maps.Keys(m), key.compare) }

// Replica splits a name of the form JOB-ROLE-INDEX, which every operator gives its pods and Services.
func Replica(name string) (job, role string, index int) {
	parts := strings.Split(name, "-")
	index, err := strconv.Atoi(parts[len(parts)-1])
	if len(parts) < 3 || err != nil {
		return "", "", 0
	}
	return strings.Join(parts[:len(parts)-2], "-"), parts[len(parts)-2], index
}

func jobOf(replica string) string {
	job, _, _ := Replica(replica)
	return job
}
