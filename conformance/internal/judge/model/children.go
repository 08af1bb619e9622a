package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Children is what an operator made in one namespace, and the jobs that it made them for, in full.
// A history keeps too little of them to compare a pod with its template, so that is done while the scenario still has them.
type Children struct {
	jobs     map[string]*jobVersions
	Pods     []Child[*corev1.Pod]
	Services []Child[*corev1.Service]
	Groups   []Child[Group]
}

// Child is an object as the operator wrote it.
type Child[T any] struct {
	Version
	Whole T
}

// jobVersions is the generations of one job.
type jobVersions struct {
	name        string
	generations []generation
	// suspensions holds the revisions at which the operator said Suspended, and so had read the job that far.
	suspensions []int64
}

type generation struct {
	revision int64
	// manifest is nil for one that the contract does not cover.
	manifest *tfjob.Manifest
}

// NoteJob takes each version of a job, with what it said at its generation.
func (c *Children) NoteJob(v history.Object, manifest *tfjob.Manifest) {
	if c.jobs == nil {
		c.jobs = map[string]*jobVersions{}
	}
	l := c.jobs[v.UID]
	if l == nil {
		l = &jobVersions{name: v.Name}
		c.jobs[v.UID] = l
	}
	if n := len(l.generations); n == 0 || l.generations[n-1].manifest != manifest {
		l.generations = append(l.generations, generation{v.Revision, manifest})
	}
	if v.Job.Suspend && v.Job.Status.Is(history.Suspended) && !v.Job.Meddled {
		l.suspensions = append(l.suspensions, v.Revision)
	}
}

// before returns the manifests that the job had before a revision, newest first. The first fresh of them
// are those since the last suspension. There are none if the contract does not cover them all.
func (l *jobVersions) before(revision int64) (manifests []*tfjob.Manifest, fresh int) {
	var since int64
	for _, suspension := range l.suspensions {
		if suspension < revision {
			since = suspension
		}
	}
	for _, g := range slices.Backward(l.generations) {
		switch {
		case g.revision > revision:
		case g.manifest == nil:
			return nil, 0
		default:
			manifests = append(manifests, g.manifest)
			if g.revision > since {
				fresh++
			}
		}
	}
	return manifests, cmp.Or(fresh, len(manifests))
}

// Breaches returns, for each job and rule, the first child that is not what the job asks for.
func (c *Children) Breaches() (breaches []history.Breach) {
	told := map[[2]string]bool{}
	report := func(child Version, job string, faults ...fault) {
		for _, broken := range faults {
			if key := [2]string{job, string(broken.rule)}; broken.rule != "" && !told[key] {
				told[key] = true
				breaches = append(breaches, history.Breach{
					Requirement: string(broken.rule), Job: job, At: child.Seen,
					Object: string(child.Kind) + " " + child.Name, Expected: broken.expected, Seen: broken.seen,
				})
			}
		}
	}
	groups := map[string]Child[Group]{}
	for _, group := range c.Groups {
		_, later := groups[group.Owner]
		if l := c.jobs[group.Owner]; l != nil {
			report(group.Version, group.Owner, checkOwner(group.Whole.Owners, l.name))
			check := func(m *tfjob.Manifest) []fault { return checkGroup(m, group.Whole, !later) }
			report(group.Version, group.Owner, l.judge(group.Revision, check)...)
		}
		if !later {
			groups[group.Owner] = group
		}
	}
	for _, pod := range c.Pods {
		job, replica, broken := c.place(pod.Version, pod.Whole.OwnerReferences)
		report(pod.Version, job, broken)
		if replica.Role == "" {
			continue
		}
		report(pod.Version, job, c.jobs[job].judge(pod.Revision, func(m *tfjob.Manifest) []fault {
			faults := checkPod(m, replica, pod.Whole)
			if group, has := groups[job]; has && group.Revision < pod.Revision {
				faults = append(faults, checkMember(m, replica, pod.Whole, group)...)
			}
			return faults
		})...)
	}
	pods := c.podsByLabel()
	for _, service := range c.Services {
		job, replica, broken := c.place(service.Version, service.Whole.OwnerReferences)
		report(service.Version, job, broken)
		if replica.Role != "" {
			report(service.Version, job, checkSelector(service, pods))
			report(service.Version, job, checkIdentity(c.jobs[job].name, replica, service.Whole.Labels, nil)...)
		}
	}
	return breaches
}

// judge passes a child that suits any generation which the operator can have read, and else holds it against the newest.
func (l *jobVersions) judge(revision int64, check func(*tfjob.Manifest) []fault) (newest []fault) {
	manifests, fresh := l.before(revision)
	for i, m := range manifests {
		faults := slices.DeleteFunc(check(m), func(f fault) bool { return f.rule == "" })
		switch {
		case len(faults) == 0 && i < fresh:
			return nil
		case len(faults) == 0:
			seen := "it is made from an earlier spec; " + newest[0].seen
			return []fault{{"kueue-directives-lost", "to be made from the job as it was resumed", seen}}
		case i > 0 && faults[0].rule == "scale-in-past-a-gap-wedges-job":
			// The job was scaled out since, so this generation made no such pod.
		case i == 0 || i < fresh && len(faults) < len(newest):
			newest = faults
		}
	}
	return newest
}

// place finds the job and the replica of a pod or a Service.
func (c *Children) place(child Version, owners []metav1.OwnerReference) (job string, replica tfjob.Replica, broken fault) {
	l := c.jobs[child.Owner]
	if l == nil {
		for _, uid := range slices.Sorted(maps.Keys(c.jobs)) {
			if r, named := tfjob.ReplicaOf(c.jobs[uid].name, child.Name); named && tfjob.RoleKeys[r.Role] != "" && child.Owner == "" {
				return uid, tfjob.Replica{}, fault{"service-lacks-owner", "to be controlled by its job", "it has no controller"}
			}
		}
		return "", tfjob.Replica{}, fault{}
	}
	manifests, _ := l.before(child.Revision)
	replica, named := tfjob.ReplicaOf(l.name, child.Name)
	has := func(m *tfjob.Manifest) bool {
		role, ok := m.Role(replica.Role)
		return ok && replica.Index < role.Size()
	}
	switch {
	case len(manifests) == 0:
		return "", tfjob.Replica{}, fault{}
	case !named || !slices.ContainsFunc(manifests, has):
		expected := "to be named for a replica of " + l.name
		return child.Owner, tfjob.Replica{}, fault{"children-have-stable-names", expected, "the job has none of that name"}
	}
	return child.Owner, replica, checkOwner(owners, l.name)
}

func checkOwner(owners []metav1.OwnerReference, job string) fault {
	owner := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: owners})
	switch {
	case owner.Kind != "TFJob" || owner.Name != job:
		seen := "it names the " + owner.Kind + " " + owner.Name
		return fault{"service-lacks-owner", "to name the TFJob " + job + " as its controller", seen}
	case !ptr.Deref(owner.BlockOwnerDeletion, false):
		const expected = "to hold up its job's deletion in the foreground"
		return fault{"service-lacks-owner", expected, "its owner reference lacks blockOwnerDeletion"}
	}
	return fault{}
}

func checkPod(m *tfjob.Manifest, r tfjob.Replica, pod *corev1.Pod) []fault {
	role, has := m.Role(r.Role)
	if !has || r.Index >= role.Size() {
		return []fault{{"scale-in-past-a-gap-wedges-job", "to be a replica that the job has", "the job had been scaled in"}}
	}
	faults := slices.Concat(checkTemplate(m, role, pod), checkLabels(m, r, role, pod.Labels), checkConfig(m, r, pod))
	if Extension(m.Metadata.Annotations) != "" {
		return faults // To restart a whole group, the operator takes restarts away from the kubelet.
	}
	return append(faults, checkRestartPolicy(role, pod.Spec.RestartPolicy))
}

func checkRestartPolicy(role tfjob.Role, got corev1.RestartPolicy) fault {
	want := role.RestartPolicy
	switch {
	case want == "" && got != tfjob.Never && got != tfjob.Always && got != role.Template.Spec.RestartPolicy:
		// The comments of Kubeflow's API give both as the default.
		return fault{"default-restart-policy", "to have the restartPolicy Never or Always, as its role sets none", "it has " + string(got)}
	case want == tfjob.ExitCode:
		want = tfjob.Never
	}
	if want != "" && want != string(got) {
		return fault{"restart-policy-reaches-pods", "to have the restartPolicy " + want, "it has " + string(got)}
	}
	return fault{}
}

// Born returns an object as a child.
func Born[T any](summary history.Object, at time.Time, whole T) Child[T] {
	return Child[T]{Version{Object: summary, Seen: at}, whole}
}

func (j *Job) hasTheReplica(r tfjob.Replica) fault {
	if slices.ContainsFunc(j.specs, func(s history.JobSpec) bool { return r.Index < s.Roles[r.Role].Replicas }) {
		return fault{}
	}
	return j.wrong("children-have-stable-names", "to get no pod for "+r.String()+", which it does not have", "one was created")
}
