package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	configVariable = "TF_CONFIG"
	portName       = "tfjob-port"
	defaultPort    = 2222
)

// port returns the port on which a role listens.
func (r RoleManifest) port() int32 {
	for _, port := range mainOf(&r.Template.Spec).Ports {
		if port.Name == portName {
			return port.ContainerPort
		}
	}
	return defaultPort
}

// configOf returns the TF_CONFIG that a container's process gets.
func configOf(c *corev1.Container) (variable corev1.EnvVar, set bool) {
	for _, v := range c.Env {
		if v.Name == configVariable {
			variable, set = v, true
		}
	}
	return variable, set
}

// checkConfig quotes nothing of the variable that it cannot tell to be the name of a replica.
func checkConfig(m *Manifest, r Replica, pod *corev1.Pod) []fault {
	role, _ := m.role(r.Role)
	main := mainOf(&pod.Spec)
	if main == nil {
		return nil // That is the template's matter.
	}
	variable, set := configOf(main)
	users, _ := configOf(mainOf(&role.Template.Spec))
	faults := []fault{checkOtherContainers(role, pod)}
	switch {
	case m.size() == 1 && variable.Value != users.Value && !m.Spec.DynamicWorkers:
		return append(faults, fault{"tfconfig-on-single-replica", "to get no TF_CONFIG, as the job has one replica", "it has one"})
	case m.size() == 1 || variable.ValueFrom != nil:
		return faults
	case !set:
		return append(faults, fault{"tfconfig-lists-the-cluster", "to get a TF_CONFIG", "its container " + MainContainer + " has none"})
	}
	var config struct {
		Cluster map[string]json.RawMessage `json:"cluster"`
		Task    struct {
			Type  string `json:"type"`
			Index int    `json:"index"`
		} `json:"task"`
	}
	if err := json.Unmarshal([]byte(variable.Value), &config); err != nil {
		const expected = "to get a TF_CONFIG with a cluster and a task"
		return append(faults, fault{"tfconfig-lists-the-cluster", expected, "it is not JSON of that shape"})
	}
	if (Replica{config.Task.Type, config.Task.Index}) != r {
		seen := fmt.Sprintf("the task has another type, or the index %d", config.Task.Index)
		return append(faults, fault{"tfconfig-lists-the-cluster", "to be told in TF_CONFIG that its task is " + r.String(), seen})
	}
	for _, name := range slices.Sorted(maps.Keys(RoleKeys)) {
		faults = append(faults, checkAddresses(m, r, pod.Namespace, name, addressesIn(config.Cluster[name])))
	}
	for name := range config.Cluster {
		if RoleKeys[name] == "" {
			const expected = "to be told in TF_CONFIG of roles in lower case"
			faults = append(faults, fault{"tfconfig-lists-the-cluster", expected, "its cluster has another key"})
		}
	}
	return faults
}

func checkOtherContainers(role RoleManifest, pod *corev1.Pod) fault {
	templates := slices.Concat(role.Template.Spec.InitContainers, role.Template.Spec.Containers)
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		i := slices.IndexFunc(templates, func(t corev1.Container) bool { return t.Name == c.Name })
		if i < 0 || c.Name == MainContainer {
			continue
		}
		got, _ := configOf(&c)
		if want, _ := configOf(&templates[i]); got.Value != want.Value {
			seen := "the container " + c.Name + " has it too"
			return fault{"tfconfig-in-other-containers", "to get TF_CONFIG in " + MainContainer + " alone", seen}
		}
	}
	return fault{}
}

// addressesIn reads a list, or the sparse form's map by index.
func addressesIn(raw json.RawMessage) (addresses map[int]string) {
	var list []string
	if json.Unmarshal(raw, &list) == nil {
		return maps.Collect(slices.All(list))
	}
	_ = json.Unmarshal(raw, &addresses) // Neither form gives no address.
	return addresses
}

func checkAddresses(m *Manifest, self Replica, namespace, name string, listed map[int]string) fault {
	role, has := m.role(name)
	rule, size := Rule("tfconfig-lists-the-cluster"), 0
	if has {
		size = role.size()
	}
	needed := func(index int) bool { return name != Evaluator || len(listed) > 0 }
	if m.Spec.DynamicWorkers {
		// Only a worker's view is documented: itself, and every parameter server.
		if rule = "sparse-config-wrong-key"; self.Role != Worker {
			return fault{}
		}
		needed = func(index int) bool { return name == PS || self == Replica{name, index} }
	}
	if len(listed) > size && (!m.Spec.DynamicWorkers || name != Worker) {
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
		other, named := replicaOf(m.Metadata.Name, first)
		switch want := role.port(); {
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
