package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// volcanoTask is the annotation that names a pod's role.
const volcanoTask = "volcano.sh/task-spec"

// Group is a PodGroup of Volcano or of scheduler-plugins.
type Group struct {
	Volcano bool                    `json:"-"`
	Owners  []metav1.OwnerReference `json:"-"`

	MinMember     int64               `json:"minMember"`
	MinResources  corev1.ResourceList `json:"minResources"`
	Queue         string              `json:"queue"`
	PriorityClass string              `json:"priorityClassName"`
	Timeout       int64               `json:"scheduleTimeoutSeconds"`
}

// checkGroup holds only a job's first PodGroup to its size: later, a replica that will not run again may be left out.
func checkGroup(m *tfjob.Manifest, g Group, first bool) (faults []fault) {
	policy := m.Spec.Run.Gang
	formed, obeyed := Rule("coscheduling-gang-not-formed"), Rule("coscheduling-policy-ignored")
	if g.Volcano {
		formed, obeyed = "scheduling-policy-not-propagated", "scheduling-policy-not-propagated"
	}
	wrong := func(rule Rule, field string, want, got any) {
		faults = append(faults, fault{rule, fmt.Sprintf("to have the %s %v", field, want), fmt.Sprintf("it has %q", fmt.Sprint(got))})
	}
	switch {
	// A site's own controller may move the group to another queue.
	case g.Volcano && policy.Queue != "" && g.Queue != policy.Queue && (first || g.Queue == "" || g.Queue == "default"):
		wrong(obeyed, "queue", policy.Queue, g.Queue)
	case g.Volcano && policy.PriorityClass != "" && g.PriorityClass != policy.PriorityClass:
		wrong(obeyed, "priorityClassName", policy.PriorityClass, g.PriorityClass)
	case !g.Volcano && policy.Timeout != 0 && g.Timeout != policy.Timeout:
		wrong(formed, "scheduleTimeoutSeconds", policy.Timeout, g.Timeout)
	}
	if !first {
		return faults
	}
	members, rule := int64(m.Size()), formed
	if policy.MinAvailable != nil {
		members, rule = *policy.MinAvailable, obeyed
	}
	if g.MinMember != members && members > 0 && members <= int64(m.Size()) {
		wrong(rule, "minMember", members, g.MinMember)
	}
	least, most := demands(m, int(max(0, min(members, int64(m.Size())))))
	if policy.MinResources != nil {
		least, most, rule = policy.MinResources, policy.MinResources, obeyed
	}
	for _, name := range slices.Sorted(maps.Keys(least)) {
		got, low, high := g.MinResources[name], least[name], most[name]
		if got.Cmp(low) < 0 {
			wrong(rule, "minResources of "+string(name), "at least "+low.String(), got.String())
		} else if got.Cmp(high) > 0 {
			wrong(rule, "minResources of "+string(name), "at most "+high.String(), got.String())
		}
	}
	return faults
}

// demands bounds what any n of the job's pods request.
// The least counts only regular containers, and their limits only where they have no request at all.
func demands(m *tfjob.Manifest, n int) (least, most corev1.ResourceList) {
	low, high := map[corev1.ResourceName][]resource.Quantity{}, map[corev1.ResourceName][]resource.Quantity{}
	for _, role := range m.Spec.Roles {
		pod := role.Template.Spec
		lowSum, highSum := corev1.ResourceList{}, pod.Overhead.DeepCopy()
		for _, c := range pod.Containers {
			lowSum = sum(lowSum, c.Resources.Requests)
			if c.Resources.Requests == nil {
				lowSum = sum(lowSum, c.Resources.Limits)
			}
		}
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			asked := corev1.ResourceList{}
			maps.Copy(asked, c.Resources.Limits)
			maps.Copy(asked, c.Resources.Requests)
			highSum = sum(highSum, asked)
		}
		if pod.Resources != nil {
			highSum = sum(sum(highSum, pod.Resources.Requests), pod.Resources.Limits)
		}
		for name := range highSum {
			low[name] = append(low[name], slices.Repeat([]resource.Quantity{lowSum[name]}, role.Size())...)
			high[name] = append(high[name], slices.Repeat([]resource.Quantity{highSum[name]}, role.Size())...)
		}
	}
	least, most = corev1.ResourceList{}, corev1.ResourceList{}
	ascending := func(a, b resource.Quantity) int { return a.Cmp(b) }
	for name := range high {
		without := make([]resource.Quantity, m.Size()-len(high[name]))
		lows := append(without, slices.SortedFunc(slices.Values(low[name]), ascending)...)
		highs := slices.Concat(without, slices.SortedFunc(slices.Values(high[name]), ascending))
		for i := range n {
			least, most = sum(least, corev1.ResourceList{name: lows[i]}), sum(most, corev1.ResourceList{name: highs[len(highs)-1-i]})
		}
	}
	return least, most
}

func sum(total, more corev1.ResourceList) corev1.ResourceList {
	if total == nil {
		total = corev1.ResourceList{}
	}
	for name, quantity := range more {
		grown := total[name].DeepCopy()
		grown.Add(quantity)
		total[name] = grown
	}
	return total
}

// checkMember holds a pod against the PodGroup that its job had when it was made.
func checkMember(m *tfjob.Manifest, r tfjob.Replica, pod *corev1.Pod, group Child[Group]) (faults []fault) {
	// What a job gets that names a scheduler of its own is the matter of one requirement alone.
	for _, role := range m.Spec.Roles {
		if role.Template.Spec.SchedulerName != "" {
			return nil
		}
	}
	scheduler := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	want := func(rule Rule, what, want, got string) {
		if got != want {
			faults = append(faults, fault{rule, fmt.Sprintf("to have the %s %s", what, want), fmt.Sprintf("it has %q", got)})
		}
	}
	if group.Whole.Volcano {
		want("gang-scheduler-name-not-set", "schedulerName", "volcano", scheduler)
		linked := pod.Annotations[tfjob.VolcanoAnnotation]
		want("pods-not-linked-to-podgroup", "annotation "+tfjob.VolcanoAnnotation+" with", group.Name, linked)
		want("pods-not-linked-to-podgroup", "annotation "+volcanoTask+" with", r.Role, pod.Annotations[volcanoTask])
		return faults
	}
	want("coscheduling-gang-not-formed", "label "+tfjob.CoschedulingLabel+" with", group.Name, pod.Labels[tfjob.CoschedulingLabel])
	return faults
}

// keepsItsGang judges the deletion of a PodGroup.
func (j *Job) keepsItsGang(group Version) fault {
	excused := j.actions.Stopped[group.UID] || j.Leaving || j.wasSuspended || j.mayHaveEnded(group.Seen) || j.was(isStopped)
	if !j.actions.Known || j.actions.Gang == "" || excused {
		return fault{}
	}
	rule := j.byScheduler("podgroup-churn-after-finish", "coscheduling-gang-not-formed")
	return j.wrong(rule, "to keep its PodGroup while it goes on", "the operator deleted it")
}

func (j *Job) hasItsGang() fault {
	if j.actions.Gang == "" {
		return fault{}
	}
	rule := j.byScheduler("podgroup-stale-after-resize", "coscheduling-policy-ignored")
	if j.Gang == nil && j.gangRemoved {
		return owe("deleted-podgroup-comes-back", "to get a new PodGroup, as its last was deleted")
	} else if j.Gang == nil {
		return owe(rule, "to have a PodGroup")
	}
	most := len(j.Replicas())
	if j.Spec.MinAvailable != nil {
		most = int(*j.Spec.MinAvailable)
	}
	// A replica that will not run again may be left out of the gang.
	least := min(most, len(j.Replicas())) - len(j.current(func(p *Pod) bool { return p.End == Succeeded || p.End == Failed }))
	if size := j.Gang.MinMember; size < least || size > most {
		return fault{rule, fmt.Sprintf("to have a PodGroup with a minMember of %d", most), fmt.Sprintf("it is %d; %s", size, j)}
	}
	if most > len(j.Replicas()) {
		return fault{}
	}
	return j.gangCanFill()
}

func (j *Job) gangCanFill() fault {
	// Volcano counts the pods that have succeeded, as long as they exist.
	members := j.count(func(p *Pod) bool {
		return !p.Leaving && (!p.isOver() || p.Phase == "Succeeded" && j.actions.Gang == "volcano")
	})
	if j.Gang.MinMember <= members || !j.was(isPending) {
		return fault{}
	}
	rule := j.byScheduler("gang-short-after-finish", "coscheduling-short-after-finish")
	return owe(rule, "to have a PodGroup that its %d pods can fill, and not one of %d", members, j.Gang.MinMember)
}
