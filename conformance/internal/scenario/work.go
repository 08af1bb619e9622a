package scenario

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// UsageResource is what Calls name the usage of pods by.
const UsageResource = "pods.metrics.k8s.io"

// IdleGrace is for a spec about telling work from idleness. It returns a short time for which a container
// is to be idle, and how long an operator may need from the container's last work until it knows that.
func (s *Scenario) IdleGrace() (grace, known time.Duration) {
	s.Need(site.Usage)
	grace = s.Timeouts.Quiet
	if !s.Has(site.PromptNode) {
		return grace, grace + 4*time.Minute // metrics-server samples as seldom as once a minute.
	}
	return grace, 2 * grace
}

// Log returns what `kubectl logs` shows of the container.
func (r Replica) Log() string {
	s, pod := r.job.s, r.Pod()
	core, err := typedcorev1.NewForConfig(s.server)
	s.Must(err, "connecting to the cluster")
	ctx, cancel := s.Context()
	defer cancel()
	log, err := core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: r.container}).DoRaw(ctx)
	s.Must(err, "reading the log of "+pod.Name)
	return string(log)
}
