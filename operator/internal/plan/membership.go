package plan

import (
	"encoding/json"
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

// document is what the workers read.
type document struct {
	Version    int      `json:"version"`
	Epoch      int      `json:"epoch"`
	Generation int      `json:"generation"`
	Members    []member `json:"members"`
}

type member struct {
	Index   int    `json:"index"`
	Address string `json:"address"`
	Since   int    `json:"since"`
}

func membershipDocument(v *view, m membership) string {
	doc := document{Version: 1, Epoch: m.Epoch, Generation: m.Generation}
	if m.Held {
		doc.Generation--
	}
	for index, since := range m.Since {
		if since <= doc.Generation {
			doc.Members = append(doc.Members, member{index, v.spec.Address(v.spec.Role(v1.Worker), index), since})
		}
	}
	return mustJSON(doc)
}

// lastPublished returns the zero value unless the job has a document that can be read.
func lastPublished(v *view) (doc document) {
	if v.Membership == nil || !v.owns(v.Membership) {
		return document{}
	}
	if json.Unmarshal([]byte(v.Membership.Data[membershipKey]), &doc) != nil || len(doc.Members) > v1.MaxReplicas {
		return document{}
	}
	return doc
}

func published(v *view, m membership) bool {
	return v.Membership != nil && v.owns(v.Membership) && v.Membership.Data[membershipKey] == membershipDocument(v, m)
}

// publishMembership reports whether the document is up to date, so that workers may start.
func publishMembership(v *view, d *draft, m membership) bool {
	if len(m.Since) == 0 {
		return false
	}
	if published(v, m) {
		return true
	}
	data := map[string]string{membershipKey: membershipDocument(v, m)}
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
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: membershipVolume, VolumeSource: corev1.VolumeSource{ConfigMap: source}})
}
