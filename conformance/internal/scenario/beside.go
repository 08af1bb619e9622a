package scenario

import "github.com/tfjoblab/tfjoblab/conformance/internal/site"

// Beside plays body with a second scenario, whose namespace and node are its own and whose operator is this one's.
func (s *Scenario) Beside(body func(other *Scenario)) {
	s.Need(site.ProxyFaults)
	s.Sub("in the second namespace", func(other *Scenario) {
		other.setup.node.NoProcesses = s.setup.node.NoProcesses
		other.Operator().Kill()
		proxy := s.Operator().process().Proxy()
		s.Operator().Kill()
		proxy.Widen(other.Namespace)
		s.Operator().Start()
		if !proxy.Widened() {
			s.Unsupported("the operator was told to watch one namespace")
		}
		body(other)
	})
}
