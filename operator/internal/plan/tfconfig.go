package plan

import (
	"fmt"
	"strconv"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func (b *podBuilder) tfConfig(at slot) string {
	task := fmt.Sprintf(`{"type":%q,"index":%d}`, at.role.Lower(), at.index)
	if b.spec.Dynamic && b.spec.Role(v1.Worker).Template != nil {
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

// minKnownWorkers is how many workers a parameter server knows of at least, whether or not they exist.
const minKnownWorkers = 64

// sparseCluster tells a worker of no other, so that workers can come and go.
func sparseCluster(spec *v1.Resolved, at slot) string {
	cluster := struct {
		Worker    map[string]string `json:"worker"`
		PS        []string          `json:"ps,omitempty"`
		Chief     []string          `json:"chief,omitempty"`
		Master    []string          `json:"master,omitempty"`
		Evaluator []string          `json:"evaluator,omitempty"`
	}{Worker: map[string]string{}, PS: addresses(spec, v1.PS), Chief: addresses(spec, v1.Chief), Master: addresses(spec, v1.Master)}
	workers, known := spec.Role(v1.Worker), 0
	switch {
	case at.role == v1.Worker:
		cluster.Worker[strconv.Itoa(at.index)] = spec.Address(workers, at.index)
	case at.role == v1.Evaluator:
		cluster.Evaluator = addresses(spec, v1.Evaluator)
	case at.role == v1.PS:
		// It fetches a session's gradients from the worker, so it must know those that come later too.
		known = max(2*workers.Replicas, minKnownWorkers)
	case len(cluster.PS) > 0:
		// The chief of ParameterServerStrategy needs workers, and waits for all that it knows of.
		known = workers.Replicas
	}
	room := v1.MaxAddressBytes - len(mustJSON(cluster))
	for index := range known {
		key, address := strconv.Itoa(index), spec.Address(workers, index)
		if room -= len(key) + len(address) + len(`"":"",`); room < 0 {
			break
		}
		cluster.Worker[key] = address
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
