package podnet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Directory is what a cluster's DNS knows.
type Directory struct {
	Service func(namespace, name string) (*corev1.Service, bool)
	Pods    func() []*corev1.Pod
}

// Resolve returns the addresses that a pod in the given namespace gets for a name of the
// form [hostname.]service[.namespace[.svc[.domain]]]. Only headless Services have any.
func (d Directory) Resolve(from, name string) []string {
	parts := strings.Split(strings.ToLower(strings.TrimSuffix(name, ".")), ".")
	// The search path tries the pod's own namespace first.
	candidates := [][]string{append(slices.Clone(parts), from), parts}
	for _, end := range []int{2, 3} {
		if end < len(parts) && parts[end] == "svc" {
			candidates = append(candidates, parts[:end])
		}
	}
	for _, c := range candidates {
		var addresses []string
		switch len(c) {
		case 2:
			addresses = d.endpoints(c[1], c[0], "")
		case 3:
			addresses = d.endpoints(c[2], c[1], c[0])
		}
		if len(addresses) > 0 {
			slices.Sort(addresses)
			return addresses
		}
	}
	return nil
}

// Search resolves a name for a pod that has only its own search path. The result must be a full name, with a cluster domain.
func (d Directory) Search(path []string, name string) []string {
	for _, domain := range append(slices.Clone(path), "") {
		full := strings.Trim(name+"."+domain, ".")
		if strings.Contains(full, ".svc.") && !strings.Contains(full, ".svc.svc.") {
			if addresses := d.Resolve("", full); len(addresses) > 0 {
				return addresses
			}
		}
	}
	return nil
}

// AsksCluster reports whether the first nameserver is the cluster's. A manifest may have been written for any
// cluster, so that is any address that ends in .10, as those of kubeadm, the clouds and the node-local cache do.
func AsksCluster(config *corev1.PodDNSConfig) bool {
	return config != nil && len(config.Nameservers) > 0 && strings.HasSuffix(config.Nameservers[0], ".10")
}

func (d Directory) endpoints(namespace, name, hostname string) (addresses []string) {
	service, ok := d.Service(namespace, name)
	if !ok || service.Spec.ClusterIP != corev1.ClusterIPNone || len(service.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, pod := range d.Pods() {
		switch {
		case pod.Namespace != namespace || !selector.Matches(labels.Set(pod.Labels)):
		case pod.Status.PodIP == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		case hostname != "" && (pod.Spec.Hostname != hostname || pod.Spec.Subdomain != name):
		case service.Spec.PublishNotReadyAddresses || serving(pod):
			addresses = append(addresses, pod.Status.PodIP)
		}
	}
	return addresses
}

func serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
