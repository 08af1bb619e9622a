package plan

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	volcano           = "volcano"
	reasonGangPending = "PodGroupPending"
)

func (c Config) volcano() bool { return strings.EqualFold(c.GangScheduler, volcano) }

func (c Config) schedulerName() string {
	if c.volcano() {
		return volcano
	}
	return c.GangScheduler
}

// PodGroupKind returns the kind of PodGroup in use, if gang scheduling is on.
func (c Config) PodGroupKind() (schema.GroupVersionKind, bool) {
	if c.volcano() {
		return podgroup.Volcano, true
	}
	return podgroup.SchedulerPlugins, c.GangScheduler != ""
}

// syncPodGroup keeps the job's PodGroup in step with it, and reports whether pods may be created.
func syncPodGroup(v *view, d *draft, all replicas) (admitted bool) {
	if v.Config.GangScheduler == "" {
		return true
	}
	group := v.PodGroup
	switch {
	case group == nil:
		created := &podgroup.PodGroup{ObjectMeta: childMeta(v, v.Job.Name, jobLabels(v)), Spec: podGroupSpec(v, all, podgroup.Spec{})}
		created.Annotations = maps.Clone(v.Job.Annotations)
		delete(created.Annotations, corev1.LastAppliedConfigAnnotation)
		d.Create = append(d.Create, created)
	case deleting(group):
	case v.owns(group):
		if spec := podGroupSpec(v, all, group.Spec); !equality.Semantic.DeepEqual(spec, group.Spec) {
			updated := group.DeepCopy()
			updated.Spec = spec
			d.Update = append(d.Update, Update{group, updated})
		}
		admitted = true
	case metav1.GetControllerOfNoCopy(group) != nil:
		d.obstacle = nameTaken("PodGroup", group)
		return false
	default:
		admitted = true // somebody made it for this job by hand: it is used and never changed
	}

	if v.Config.volcano() && (!admitted || group.Status.Phase == "" || group.Status.Phase == "Pending") {
		d.obstacle = &Cause{reasonGangPending, "PodGroup " + v.Job.Name + " waits for the scheduler to admit it."}
		return false
	}
	return admitted
}

// podGroupSpec keeps what a site's own webhook may have set. It leaves out the replicas that will not run
// again: scheduler-plugins does not count their pods, nor Volcano once they are collected.
func podGroupSpec(v *view, all replicas, current podgroup.Spec) podgroup.Spec {
	policy := ptr.Deref(v.spec.SchedulingPolicy, v1.SchedulingPolicy{})
	over := all.where(ended)
	asked := int(ptr.Deref(policy.MinAvailable, int32(v.spec.Total())))
	members := min(asked, max(max(asked, v.spec.Total())-len(over), 1))

	spec := current
	spec.MinMember = int32(members)
	spec.MinResources = minResources(&v.spec, members, over)
	if len(policy.MinResources) > 0 {
		spec.MinResources = lessened(policy.MinResources, minResources(&v.spec, asked, nil), spec.MinResources)
	}
	if v.Config.volcano() {
		spec.Queue = cmp.Or(current.Queue, policy.Queue, "default")
		spec.PriorityClassName = cmp.Or(policy.PriorityClass, current.PriorityClassName)
	} else {
		spec.ScheduleTimeoutSeconds = cmp.Or(policy.ScheduleTimeoutSeconds, current.ScheduleTimeoutSeconds)
	}
	return spec
}

// lessened takes from a user's own figures as much as the pods' requests have fallen.
func lessened(own, before, after corev1.ResourceList) corev1.ResourceList {
	left := own.DeepCopy()
	for name, quantity := range left {
		if fall := before[name].DeepCopy(); fall.Cmp(after[name]) > 0 {
			fall.Sub(after[name])
			quantity.Sub(fall)
			if quantity.Sign() < 0 {
				quantity.Set(0)
			}
			left[name] = quantity
		}
	}
	return left
}

// minResources sums what the scheduler will reserve for the first pods, in the order of v1.Roles.
func minResources(spec *v1.Resolved, members int, without replicas) corev1.ResourceList {
	total := corev1.ResourceList{}
	for _, role := range spec.Roles {
		n := min(role.Replicas-len(without.in(role.Role)), members)
		if n <= 0 {
			continue
		}
		members -= n
		for name, quantity := range effectiveRequests(role.Template) {
			quantity.Mul(int64(n))
			quantity.Add(total[name])
			total[name] = quantity
		}
	}
	return total
}

func effectiveRequests(template *corev1.PodTemplateSpec) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// The API server fills in each missing request from its limit.
			requests := corev1.ResourceList{}
			maps.Copy(requests, containers[i].Resources.Limits)
			maps.Copy(requests, containers[i].Resources.Requests)
			containers[i].Resources.Requests = requests
		}
	}
	if own := pod.Spec.Resources; own != nil {
		// For the pod as a whole it does so only where no container asks, and for huge pages.
		asked, requests := podresource.AggregateContainerRequests(pod, podresource.PodResourcesOptions{}), corev1.ResourceList{}
		for name, limit := range own.Limits {
			if _, found := asked[name]; !found || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
				requests[name] = limit
			}
		}
		maps.Copy(requests, own.Requests)
		own.Requests = requests
	}
	return podresource.PodRequests(pod, podresource.PodResourcesOptions{})
}

func joinGang(v *view, pod *corev1.Pod, role v1.Role) {
	if v.Config.GangScheduler == "" {
		return
	}
	pod.Spec.SchedulerName = cmp.Or(pod.Spec.SchedulerName, v.Config.schedulerName())
	if v.Config.volcano() {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "scheduling.k8s.io/group-name", v.Job.Name)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "volcano.sh/task-spec", role.Lower())
	} else {
		pod.Labels["scheduling.x-k8s.io/pod-group"] = v.Job.Name
	}
}

func deletePodGroup(v *view, d *draft) {
	if v.PodGroup != nil && v.owns(v.PodGroup) {
		d.delete(v.PodGroup)
	}
}
