package scenario

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// AddNode returns the name of a node that gets every new pod, unless the pod prefers another.
func (s *Scenario) AddNode() string {
	s.Need(site.NodeFaults)
	s.Step("a node is added")
	ctx, cancel := s.Context()
	defer cancel()
	name, err := s.stage.Node().AddNode(ctx, nil)
	s.Must(err, "add a node")
	return name
}

// RejectPodsOn has a node turn away every pod, as a kubelet does that has lost a GPU.
func (s *Scenario) RejectPodsOn(node string) {
	s.Step("node %s rejects every pod", node)
	s.stage.Node().Reject(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
}

// ReportOOMKills is for a spec that needs the reason OOMKilled, which faketf cannot draw from a real kubelet.
func (s *Scenario) ReportOOMKills() { s.Need(site.NodeFaults) }
