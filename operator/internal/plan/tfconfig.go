package plan

import (
	"fmt"
	"strconv"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func (b *podBuilder) tfConfig(at slot) string {
	task := fmt.Sprintf(`{"type":%q,"index":%d}`, at.role.Lower(), at.index)
	if b.spec.Dynamic {
		return `{"cluster":` + sparseCluster(&b.spec, at) + `,"task":` + task + `}`
	}
	if b.cluster == "" {
		b.cluster = fullCluster(&b.spec)
	}
	return `{"cluster":` + b.cluster + `,"task":` + task + `,"environment":"cloud"}`
}

func fullCluster(spec *v1.Resolved) string {
	cluster := map[string][]string{}
	for _, role := range spec.Roles {
		if role.Replicas > 0 {
			cluster[role.Role.Lower()] = addresses(spec, role.Role)
		}
	}
	return mustJSON(cluster)
}

// sparseCluster names no worker but the pod itself, so that workers can come and go.
func sparseCluster(spec *v1.Resolved, at slot) string {
	cluster := struct {
		Worker    map[string]string `json:"worker"`
		PS        []string          `json:"ps,omitempty"`
		Chief     []string          `json:"chief,omitempty"`
		Master    []string          `json:"master,omitempty"`
		Evaluator []string          `json:"evaluator,omitempty"`
	}{Worker: map[string]string{}, PS: addresses(spec, v1.PS), Chief: addresses(spec, v1.Chief), Master: addresses(spec, v1.Master)}
	switch at.role {
	case v1.Worker:
		cluster.Worker[strconv.Itoa(at.index)] = spec.Address(spec.Role(v1.Worker), at.index)
	case v1.Evaluator:
		cluster.Evaluator = addresses(spec, v1.Evaluator)
	}
	return mustJSON(cluster)
}

func addresses(spec *v1.Resolved, role v1.Role) []string {
	of := spec.Role(role)
	list := make([]string, of.Replicas)
	for index := range list {
		list[index] = spec.Address(of, index)
	}
	return list
}
