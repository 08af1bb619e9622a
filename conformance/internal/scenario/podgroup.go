package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PodGroup waits for the job to have a PodGroup, and returns it.
func (j *Job) PodGroup() (group *unstructured.Unstructured) {
	j.GivenPer("single-replica-gets-no-group", To("have a PodGroup", func(s Snapshot) bool {
		if len(s.PodGroups) == 1 {
			group = s.PodGroups[0]
		}
		return group != nil
	}))
	return group
}

// PatchPodGroup applies a JSON merge patch to the job's Volcano PodGroup, as the scheduler or a site's own controller might.
func (j *Job) PatchPodGroup(patch string) {
	group := j.PodGroup().DeepCopy()
	j.s.Do("patch the PodGroup with "+patch, func(ctx context.Context, api client.Client) error {
		return client.IgnoreNotFound(api.Patch(ctx, group, client.RawPatch(types.MergePatchType, []byte(patch))))
	})
}

// Gang is the spec of a PodGroup of either scheduler.
type Gang struct {
	MinMember              int                 `json:"minMember,omitempty"`
	MinResources           corev1.ResourceList `json:"minResources,omitempty"`
	Queue                  string              `json:"queue,omitempty"`
	PriorityClassName      string              `json:"priorityClassName,omitempty"`
	ScheduleTimeoutSeconds int                 `json:"scheduleTimeoutSeconds,omitempty"`
}

// HaveGang holds if the job has one PodGroup, which agrees with every field and resource that want sets.
func HaveGang(want Gang) Matcher {
	wanted, _ := json.Marshal(want) // Plain data always encodes.
	return Showing(fmt.Sprintf("have a PodGroup with %s", wanted), func(s Snapshot) (bool, string) {
		if len(s.PodGroups) != 1 {
			return false, fmt.Sprintf("%d PodGroups", len(s.PodGroups))
		}
		var got Gang
		spec, err := json.Marshal(s.PodGroups[0].Object["spec"])
		return err == nil && json.Unmarshal(spec, &got) == nil && got.includes(want), string(spec)
	})
}

func (g Gang) includes(want Gang) bool {
	for name, quantity := range want.MinResources {
		if !quantity.Equal(g.MinResources[name]) {
			return false
		}
	}
	return unsetOr(want.MinMember, g.MinMember) && unsetOr(want.Queue, g.Queue) &&
		unsetOr(want.PriorityClassName, g.PriorityClassName) && unsetOr(want.ScheduleTimeoutSeconds, g.ScheduleTimeoutSeconds)
}

func unsetOr[T comparable](want, got T) bool {
	var unset T
	return want == unset || want == got
}

// NudgePastGang wakes the operator once Volcano has admitted the job's gang. An operator that
// misses the admission then fails podgroup-admission-not-noticed, and not every gang spec by chance.
func (j *Job) NudgePastGang() {
	j.Given(To("have pods, or an admitted PodGroup", func(s Snapshot) bool {
		return len(s.Pods) > 0 || slices.ContainsFunc(s.PodGroups, func(group *unstructured.Unstructured) bool {
			phase, _, _ := unstructured.NestedString(group.Object, "status", "phase")
			return phase != "" && phase != "Pending"
		})
	}))
	j.Touch()
}

// AdmitGang plays the gang scheduler for a job held by HeldGangs.
func (j *Job) AdmitGang() {
	doTo(j.s, "admit the gang %s", j.PodGroup, func(ctx context.Context, group *unstructured.Unstructured) error {
		return j.s.stage.Scheduler().AdmitGang(ctx, j.s.Namespace, group.GetName())
	})
}
