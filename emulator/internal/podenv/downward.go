package podenv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// HostIP is the address of every node.
const HostIP = "127.0.0.1"

// Pod is a pod as its node sees it, which may be ahead of the pod's status.
type Pod struct {
	*corev1.Pod
	IP          string
	Allocatable corev1.ResourceList
}

// Field returns the downward API's value for a path that the API server has accepted.
func (p Pod) Field(path string) string {
	path, key, subscripted := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	entries := func(m map[string]string) string {
		if subscripted {
			return m[key]
		}
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(m)) {
			lines = append(lines, fmt.Sprintf("%s=%q", name, m[name]))
		}
		return strings.Join(lines, "\n")
	}
	switch path {
	case "metadata.name":
		return p.Name
	case "metadata.namespace":
		return p.Namespace
	case "metadata.uid":
		return string(p.UID)
	case "metadata.labels":
		return entries(p.Labels)
	case "metadata.annotations":
		return entries(p.Annotations)
	case "spec.nodeName":
		return p.Spec.NodeName
	case "spec.serviceAccountName":
		return p.Spec.ServiceAccountName
	case "status.hostIP", "status.hostIPs":
		return HostIP
	case "status.podIP", "status.podIPs":
		return p.IP
	}
	return ""
}

// Resource returns a request or limit in units of the divisor, rounded up.
// container is the one meant if the selector names none.
func (p Pod) Resource(selector *corev1.ResourceFieldSelector, container string) string {
	var resources corev1.ResourceRequirements
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if c.Name == cmp.Or(selector.ContainerName, container) {
			resources = c.Resources
		}
	}
	list, name, _ := strings.Cut(selector.Resource, ".")
	amount := resources.Requests[corev1.ResourceName(name)]
	if list == "limits" {
		if amount = resources.Limits[corev1.ResourceName(name)]; amount.IsZero() {
			amount = p.Allocatable[corev1.ResourceName(name)]
		}
	}
	value, divisor := amount.Value(), cmp.Or(selector.Divisor.Value(), 1)
	if name == string(corev1.ResourceCPU) {
		value, divisor = amount.MilliValue(), cmp.Or(selector.Divisor.MilliValue(), 1000)
	}
	return strconv.FormatInt((value+divisor-1)/divisor, 10)
}
