package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	// A node with that many strikes is avoided.
	strikesOut = 2
	// maxStruck bounds the nodes that a job remembers. It forgets first the one whose last strike is oldest.
	maxStruck = 16
)

// strikes counts, for each node, the times that it has ended or turned away a pod of the job.
type strikes []strike

type strike struct {
	Node  string `json:"node"`
	Count int    `json:"count"`
}

// after takes the pods that a node loses together for one strike.
func (all strikes) after(rec record, a attempt) strikes {
	together := func(b attempt) bool { return b.Node == a.Node && b.Until == 0 && b.slot() != a.slot() }
	blameless := []v1.Loss{v1.LossDeleted, v1.LossPeerStopped, v1.LossOOMKilled, v1.LossStalled}
	if a.Node == "" || slices.Contains(blameless, a.Loss) {
		return all
	}
	next := strike{Node: a.Node}
	all = slices.Clone(all)
	if i := slices.IndexFunc(all, func(s strike) bool { return s.Node == a.Node }); i >= 0 {
		next = all[i]
		all = slices.Delete(all, i, i+1)
	}
	switch {
	case a.Loss == v1.LossRejected:
		next.Count = strikesOut
	case next.Count == 0 || rec.latest(a.slot()) >= 0 || !slices.ContainsFunc(rec.Open, together):
		next.Count = min(next.Count+1, strikesOut)
	}
	return append(all[max(len(all)+1-maxStruck, 0):], next)
}

// avoidBadNodes only states a preference, so a job with nowhere else to go still runs.
// One term holds them all, since the scheduler scales the sum of the terms, and each of many would count for little.
func avoidBadNodes(v *view, pod *corev1.PodSpec, all strikes) {
	var elsewhere corev1.NodeSelectorTerm
	for _, s := range all {
		if s.Count >= strikesOut {
			elsewhere.MatchFields = append(elsewhere.MatchFields, corev1.NodeSelectorRequirement{
				Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{s.Node},
			})
		}
	}
	if len(elsewhere.MatchFields) == 0 || pod.NodeName != "" || queued(v) {
		return
	}
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	if pod.Affinity.NodeAffinity == nil {
		pod.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	preferred := &pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*preferred = append(*preferred, corev1.PreferredSchedulingTerm{Weight: 100, Preference: elsewhere})
}

// queued reports a job whose size and place Kueue decides. One that names no queue still gets Kueue's marks on its templates.
func queued(v *view) bool {
	for _, role := range v.spec.Roles {
		for _, marks := range []map[string]string{role.Template.Labels, role.Template.Annotations} {
			for key := range marks {
				if strings.HasPrefix(key, "kueue.x-k8s.io/") {
					return true
				}
			}
		}
	}
	return v.Job.Labels[v1.LabelQueue] != ""
}
