package model

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// checkConfig quotes nothing of the variable that it cannot tell to be the name of a replica.
func checkConfig(m *tfjob.Manifest, r tfjob.Replica, pod *corev1.Pod) []fault {
	role, _ := m.Role(r.Role)
	main := tfjob.Main(&pod.Spec)
	if main == nil {
		return nil // That is the template's matter.
	}
	variable, set := tfjob.ConfigOf(main)
	users, _ := tfjob.ConfigOf(tfjob.Main(&role.Template.Spec))
	faults := []fault{checkOtherContainers(role, pod)}
	switch {
	case m.Size() == 1 && variable.Value != users.Value && !m.Spec.DynamicWorkers:
		return append(faults, fault{"tfconfig-on-single-replica", "to get no TF_CONFIG, as the job has one replica", "it has one"})
	case m.Size() == 1 || variable.ValueFrom != nil:
		return faults
	case !set:
		const seen = "its container " + tfjob.MainContainer + " has none"
		return append(faults, fault{"tfconfig-lists-the-cluster", "to get a TF_CONFIG", seen})
	}
	config, err := tfjob.ParseConfig(variable.Value)
	if err != nil {
		const expected = "to get a TF_CONFIG with a cluster and a task"
		return append(faults, fault{"tfconfig-lists-the-cluster", expected, "it is not JSON of that shape"})
	}
	if config.Replica() != r {
		seen := fmt.Sprintf("the task has another type, or the index %d", config.Task.Index)
		return append(faults, fault{"tfconfig-lists-the-cluster", "to be told in TF_CONFIG that its task is " + r.String(), seen})
	}
	for _, name := range slices.Sorted(maps.Keys(tfjob.RoleKeys)) {
		faults = append(faults, checkAddresses(m, r, pod.Namespace, name, config.Addresses(name)))
	}
	for name := range config.Cluster {
		if tfjob.RoleKeys[name] == "" {
			const expected = "to be told in TF_CONFIG of roles in lower case"
			faults = append(faults, fault{"tfconfig-lists-the-cluster", expected, "its cluster has another key"})
		}
	}
	return faults
}

func checkOtherContainers(role tfjob.Role, pod *corev1.Pod) fault {
	templates := slices.Concat(role.Template.Spec.InitContainers, role.Template.Spec.Containers)
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		i := slices.IndexFunc(templates, func(t corev1.Container) bool { return t.Name == c.Name })
		if i < 0 || c.Name == tfjob.MainContainer {
			continue
		}
		got, _ := tfjob.ConfigOf(&c)
		if want, _ := tfjob.ConfigOf(&templates[i]); got.Value != want.Value {
			seen := "the container " + c.Name + " has it too"
			return fault{"tfconfig-in-other-containers", "to get TF_CONFIG in " + tfjob.MainContainer + " alone", seen}
		}
	}
	return fault{}
}

func checkAddresses(m *tfjob.Manifest, self tfjob.Replica, namespace, name string, listed map[int]string) fault {
	role, has := m.Role(name)
	rule, size := Rule("tfconfig-lists-the-cluster"), 0
	if has {
		size = role.Size()
	}
	needed := func(index int) bool { return name != tfjob.Evaluator || len(listed) > 0 }
	if m.Spec.DynamicWorkers {
		// Only a worker's view is documented: itself, and every parameter server.
		rule = "sparse-config-wrong-key"
		if self.Role != tfjob.Worker {
			return fault{}
		}
		needed = func(index int) bool { return name == tfjob.PS || self == tfjob.Replica{Role: name, Index: index} }
	}
	if len(listed) > size && (!m.Spec.DynamicWorkers || name != tfjob.Worker) {
		return fault{rule, fmt.Sprintf("to be told in TF_CONFIG of %d of the role %s", size, name), fmt.Sprintf("it lists %d", len(listed))}
	}
	for index := range size {
		address, has := listed[index]
		if !has && !needed(index) {
			continue
		}
		service := fmt.Sprintf("%s-%s-%d", m.Metadata.Name, name, index)
		expected := fmt.Sprintf("to find the Service %s at place %d of the role %s in TF_CONFIG", service, index, name)
		host, port, _ := net.SplitHostPort(address)
		first, rest, _ := strings.Cut(host, ".")
		other, named := tfjob.ReplicaOf(m.Metadata.Name, first)
		switch want := role.Port(); {
		case !has:
			return fault{rule, expected, "there is no address"}
		case first != service && named:
			return fault{rule, expected, "there is that of " + other.String()}
		case first != service || rest != "" && rest != namespace && rest != namespace+".svc" && !strings.HasPrefix(rest, namespace+".svc."):
			return fault{rule, expected, "the address there does not lead to it"}
		case port != strconv.Itoa(int(want)):
			expected := fmt.Sprintf("to be told in TF_CONFIG that %s listens on %d", service, want)
			return fault{"custom-port-ignored", expected, "it is told another port"}
		}
	}
	return fault{}
}
