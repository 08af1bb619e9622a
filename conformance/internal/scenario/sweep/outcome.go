package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// outcomeOf says what became of a job, in terms that do not depend on timing.
func outcomeOf(job scenario.Snapshot) string {
	var facts []string
	note := func(format string, args ...any) { facts = append(facts, fmt.Sprintf(format, args...)) }

	for _, condition := range []string{history.Running, history.Suspended, history.Succeeded, history.Failed} {
		if job.Status.Is(condition) {
			note("%s", condition)
		}
	}
	if job.Status.StartTime != nil {
		note("a startTime")
	}
	if job.Status.CompletionTime != nil {
		note("a completionTime")
	}
	for role, counts := range job.Status.Replicas {
		note("%s counts %d/%d/%d", role, counts.Active, counts.Succeeded, counts.Failed)
	}
	for _, pod := range job.Pods {
		note("%s is %s", pod.Name, pod.Status.Phase)
	}
	// What a finished job leaves of its Services is the matter of services-leak-after-finish.
	if !job.Status.Finished() {
		for _, service := range job.Services {
			note("%s has a Service", service.Name)
		}
	}
	if len(job.PodGroups) > 0 {
		note("a PodGroup")
	}
	made := map[string]int{}
	for _, child := range job.Changes(history.Pod, history.Added) {
		made[child.Name]++
	}
	for name, times := range made {
		note("%s was made %d×", name, times)
	}
	slices.Sort(facts)
	return "[" + strings.Join(facts, "; ") + "]"
}
