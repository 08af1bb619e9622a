package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// program is what decides the work that a role's pods do, wherever they run.
type program struct {
	Shape, Image  string
	Command, Args []string
	Env           []corev1.EnvVar
}

// templateHash has two parts: one for the program, and one for the whole template. Admission changes pods, so they cannot be compared.
func (v *view) templateHash(role v1.Role) string {
	if hash, known := v.hashes[role]; known {
		return hash
	}
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return hex.EncodeToString(sum[:5])
	}
	template := v.spec.Role(role).Template
	main := v1.MainContainer(&template.Spec)
	runs := program{shapeOf(&v.spec), main.Image, main.Command, main.Args, main.Env}
	v.hashes = with(v.hashes, role, digest(mustJSON(runs))+"-"+digest(mustJSON(template.Spec)))
	return v.hashes[role]
}

// runsProgramOf reports whether a pod does the work of a role. One that another operator made has no hash to tell by.
func runsProgramOf(v *view, pod *corev1.Pod, role v1.Role) bool {
	if stamped, _, ok := strings.Cut(pod.Labels[v1.LabelTemplate], "-"); ok {
		return strings.HasPrefix(v.templateHash(role), stamped+"-")
	}
	has, wants := v1.MainContainer(&pod.Spec), v1.MainContainer(&v.spec.Role(role).Template.Spec)
	lacks := func(want corev1.EnvVar) bool {
		return !slices.ContainsFunc(has.Env, func(e corev1.EnvVar) bool { return e.Name == want.Name && e.Value == want.Value })
	}
	return has != nil && has.Image == wants.Image && slices.Equal(has.Command, wants.Command) && slices.Equal(has.Args, wants.Args) &&
		!slices.ContainsFunc(wants.Env, lacks)
}

// outdated reports a pod that is doing nothing yet, and whose template has been edited, as to correct its image.
func outdated(v *view, l ledger, r replica) bool {
	if r.state != pending || mainBegun(r.pod) || someContainerRuns(r.pod) && startError(r.pod) == nil {
		return false
	}
	if r.role == v1.Worker && len(l.Elastic.Since) > 0 && !l.Elastic.founder(r.index) {
		return false // Its loss would restart the workers that train.
	}
	if hash := r.pod.Labels[v1.LabelTemplate]; hash != "" {
		return hash != v.templateHash(r.role)
	}
	return startError(r.pod) != nil && !runsProgramOf(v, r.pod, r.role)
}
