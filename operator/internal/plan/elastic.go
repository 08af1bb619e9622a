package plan

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	membershipKey    = "membership.json"
	membershipDir    = "/etc/tfjoblab"
	membershipVolume = "tfjoblab-membership"
)

// MembershipName names the ConfigMap in which an elastic job's members are published.
func MembershipName(job string) string { return job + "-membership" }

// membership is the ledger's record of an elastic job's workers. Workers join and leave at the
// highest index, so index order is rank order.
type membership struct {
	Epoch      int `json:"epoch,omitempty"`
	Generation int `json:"generation,omitempty"`
	// Since holds, by index, the generation that added each member. It is empty between epochs.
	Since []int `json:"since,omitempty"`
	// Seen is the number of members, from index 0, that have had a pod.
	Seen int `json:"seen,omitempty"`
	// ChangedAt is set until the latest generation has taken effect.
	ChangedAt instant `json:"changedAt,omitempty"`
}

func (m *membership) dissolve() {
	if len(m.Since) > 0 {
		*m = membership{Epoch: m.Epoch + 1, Generation: m.Generation}
	}
}

func (m *membership) resize(size int, at instant) {
	m.Generation++
	m.Since = m.Since[:min(size, len(m.Since))]
	m.Seen = min(m.Seen, size)
	for len(m.Since) < size {
		m.Since = append(m.Since, m.Generation)
	}
	m.ChangedAt = at
}

// founder relies on worker 0, which never leaves within an epoch.
func (m *membership) founder(index int) bool { return m.Since[index] == m.Since[0] }

// broken reports whether a member has died. The others then block, and cannot adopt any change.
func (m *membership) broken(workers replicas) bool {
	return workers.some(func(r replica) bool {
		return r.state == failed || r.state == retiring || r.state == absent && r.index < m.Seen
	})
}

// foundMembership begins an epoch once the last one's workers are gone.
func foundMembership(v *view, d *draft) {
	m := &d.ledger.Elastic
	if v.valid() && v.spec.Elastic && !v.spec.Suspend && d.ledger.Draining == drainNone && len(m.Since) == 0 {
		m.resize(v.spec.Role(v1.Worker).Replicas, instantOf(v.Now))
	}
}

// resizeMembership follows the spec one change at a time, since workers can miss a change that is soon undone.
func resizeMembership(v *view, d *draft, all replicas) {
	m := &d.ledger.Elastic
	if len(m.Since) == 0 {
		return
	}
	workers, size := all.workers(), v.spec.Role(v1.Worker).Replicas
	if !workers.some(inState(absent)) {
		m.Seen = len(workers)
	}
	if workers.some(inState(succeeded)) {
		return // the training is over
	}
	if m.ChangedAt != 0 {
		if hasLeavers(v, len(m.Since)) {
			return
		}
		ready := workers.every(func(r replica) bool {
			return r.state == running && podCondition(r.pod, corev1.PodReady).Status == corev1.ConditionTrue
		})
		if !ready {
			// Founders may take as long as they like, unless they hold up a change.
			urgent := !m.founder(len(m.Since)-1) || size != len(m.Since)
			if urgent && d.reached(m.ChangedAt.plus(v.spec.JoinGrace)) {
				beginDrain(d, drainWorkers)
				reportRestarting(v, d, "its workers were not all ready within "+v.spec.JoinGrace.String())
			}
			return
		}
		m.ChangedAt = 0
	}
	if size != len(m.Since) {
		m.resize(size, instantOf(v.Now))
	}
}

func hasLeavers(v *view, members int) bool {
	for at := range v.podAt {
		if at.role == v1.Worker && at.index >= members {
			return true
		}
	}
	return false
}

// stillLeaving reports a former member that may yet exit by itself. Its peers need it until they have all adopted the change.
func stillLeaving(v *view, d *draft, at slot, pod *corev1.Pod) bool {
	m := &d.ledger.Elastic
	if at.role != v1.Worker || len(m.Since) == 0 || deleting(pod) {
		return false
	}
	if !published(v, d) {
		return true
	}
	return !over(pod) && mainExit(pod) == nil && !d.reached(m.ChangedAt.plus(v.spec.LeaveGrace))
}

func membershipDocument(v *view, m *membership) string {
	type member struct {
		Index   int    `json:"index"`
		Address string `json:"address"`
		Since   int    `json:"since"`
	}
	document := struct {
		Version    int      `json:"version"`
		Epoch      int      `json:"epoch"`
		Generation int      `json:"generation"`
		Members    []member `json:"members"`
	}{Version: 1, Epoch: m.Epoch, Generation: m.Generation}
	for index, since := range m.Since {
		document.Members = append(document.Members, member{index, v.spec.Address(v.spec.Role(v1.Worker), index), since})
	}
	return mustJSON(document)
}

func published(v *view, d *draft) bool {
	return v.Membership != nil && v.owns(v.Membership) && v.Membership.Data[membershipKey] == membershipDocument(v, &d.ledger.Elastic)
}

// publishMembership reports whether a worker that starts now would read the current generation.
func publishMembership(v *view, d *draft) bool {
	if len(d.ledger.Elastic.Since) == 0 {
		return false
	}
	if published(v, d) {
		return true
	}
	data := map[string]string{membershipKey: membershipDocument(v, &d.ledger.Elastic)}
	switch {
	case v.Membership == nil:
		d.Create = append(d.Create, &corev1.ConfigMap{ObjectMeta: childMeta(v, MembershipName(v.Job.Name), jobLabels(v)), Data: data})
	case v.owns(v.Membership):
		updated := v.Membership.DeepCopy()
		updated.Data = data
		d.Update = append(d.Update, Update{v.Membership, updated})
	default:
		d.obstacle = nameTaken("ConfigMap", v.Membership)
	}
	return false
}

// joinMembership tells a new worker where the membership is and what part it has in it.
func joinMembership(v *view, m *membership, pod *corev1.Pod, index int) {
	role := "joiner"
	if m.founder(index) {
		role = "founder"
	}
	main := v1.MainContainer(&pod.Spec)
	main.Env = append(main.Env,
		corev1.EnvVar{Name: "TFJOBLAB_MEMBERSHIP_FILE", Value: membershipDir + "/" + membershipKey},
		corev1.EnvVar{Name: "TFJOBLAB_MEMBER_ROLE", Value: role},
		corev1.EnvVar{Name: "TFJOBLAB_MEMBER_SINCE", Value: strconv.Itoa(m.Since[index])},
		corev1.EnvVar{Name: "TFJOBLAB_EPOCH", Value: strconv.Itoa(m.Epoch)},
	)
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: membershipVolume, MountPath: membershipDir, ReadOnly: true})
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: MembershipName(v.Job.Name)}}
	pod.Spec.Volumes = slices.Concat(pod.Spec.Volumes, []corev1.Volume{{Name: membershipVolume, VolumeSource: corev1.VolumeSource{ConfigMap: source}}})
}
