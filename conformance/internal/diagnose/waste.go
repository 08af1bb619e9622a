package diagnose

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
)

func waste(pods []*dump.Pod) (w Waste) {
	for _, p := range pods {
		if p.Spec.NodeName == "" || !unfinished(p) {
			continue
		}
		w.Pods++
		w.CPUs += reserved(p, func(name string) bool { return name == string(corev1.ResourceCPU) })
		w.GPUs += reserved(p, func(name string) bool {
			return strings.HasSuffix(name, "/gpu") || strings.HasPrefix(name, "nvidia.com/mig-")
		})
	}
	w.CPUs = float64(int64(w.CPUs*1000+0.5)) / 1000
	return w
}

// reserved is what the scheduler has set aside: the containers and sidecars together, or an init container if that takes more.
func reserved(p *dump.Pod, counts func(resource string) bool) float64 {
	request := func(c dump.Container) (sum float64) {
		amounts := map[corev1.ResourceName]dump.Amount{}
		maps.Copy(amounts, c.Resources.Limits)
		maps.Copy(amounts, c.Resources.Requests)
		for name, amount := range amounts {
			if counts(string(name)) {
				sum += float64(amount)
			}
		}
		return sum
	}
	var running, starting float64
	for _, c := range p.Spec.InitContainers {
		if c.RestartPolicy == model.Always {
			running += request(c)
		} else {
			starting = max(starting, running+request(c))
		}
	}
	for _, c := range p.Spec.Containers {
		running += request(c)
	}
	return max(running, starting)
}
