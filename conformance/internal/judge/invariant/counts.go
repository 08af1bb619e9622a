package invariant

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// countsMatchPods compares status and pods only at rest: at any other time the status may still be on its way.
func countsMatchPods(h history.History) *history.Breach {
	jobs, writes := lives(h, history.TFJob), writesIn(h)
	pods, groups := lives(h, history.Pod), lives(h, history.PodGroup)
	// A gang may be sent back to its queue, and what its status says there is no matter for the core profile.
	jobs = slices.DeleteFunc(jobs, func(job life) bool {
		return slices.ContainsFunc(groups, func(group life) bool { return group[0].Owner == job[0].UID })
	})
	for _, rest := range rests(h) {
		for _, whole := range jobs {
			job := whole.until(rest)
			if len(job) == 0 || len(writes.to(job[0])) == 0 { // One that it never writes to may be another controller's.
				continue
			}
			now := job.last()
			if now.leaving() || now.Job.Suspend || now.Job.Status.Finished() {
				continue
			}
			if failure := compareCounts(now, boundsOf(now, pods, rest)); failure != nil {
				failure.At = rest
				return failure
			}
		}
	}
	return nil
}

// bounds are the counts that a role's pods allow. Operators differ on pods that are starting, stopping or gone.
type bounds struct{ least, most history.Counts }

func boundsOf(job version, pods []life, at time.Time) map[string]bounds {
	roles := map[string]bounds{}
	for role := range job.Job.Status.Replicas {
		roles[strings.ToLower(role)] = bounds{}
	}
	for _, whole := range pods {
		pod := whole.until(at)
		if !slices.ContainsFunc(pod, func(v version) bool { return v.Owner == job.UID }) {
			continue
		}
		if owner := pod.last().Owner; owner != "" && owner != job.UID {
			return nil // An operator that misses this fails changed-controller-not-noticed, and is not blamed twice.
		}
		role, _, ok := history.ReplicaOf(pod[0].Name)
		if !ok {
			return nil // It may be counted under any role.
		}
		// After an edit of the job a pod may be surplus, and one that a spec made may lack the operator's labels.
		wanted := job.Job.Generation == 1 && !pod[0].Foreign && pod.last().Owner == job.UID
		roles[role] = roles[role].with(pod, wanted)
	}
	return roles
}

func (b bounds) with(pod life, wanted bool) bounds {
	now := pod.last()
	if wanted && !now.leaving() {
		b.least.Active += one(isHealthy(now))
		b.least.Succeeded += one(now.Pod.Phase == "Succeeded")
	}
	b.most.Active += one(isLive(now))
	exitedZero := func(c history.ContainerState) bool { return c.ExitCode != nil && *c.ExitCode == 0 }
	b.most.Succeeded += one(slices.ContainsFunc(pod, func(v version) bool {
		return v.Pod.Phase == "Succeeded" || slices.ContainsFunc(v.Pod.Containers, exitedZero)
	}))
	b.most.Failed += one(now.leaving() || now.Pod.Phase != "Succeeded" && !isHealthy(now))
	for _, c := range now.Pod.Containers {
		b.most.Failed += int(c.Restarts)
	}
	return b
}

func one(counted bool) int {
	if counted {
		return 1
	}
	return 0
}

func compareCounts(job version, roles map[string]bounds) *history.Breach {
	status := map[string]history.Counts{}
	for role, counts := range job.Job.Status.Replicas {
		status[strings.ToLower(role)] = counts
	}
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		b, got := roles[role], status[role]
		for _, count := range []struct {
			name             string
			got, least, most int
		}{
			{"active", got.Active, b.least.Active, b.most.Active},
			{"succeeded", got.Succeeded, b.least.Succeeded, b.most.Succeeded},
			{"failed", got.Failed, b.least.Failed, b.most.Failed},
		} {
			if count.got < count.least || count.got > count.most {
				return job.failure(
					fmt.Sprintf("to count %d to %d %s pods of the role %s", count.least, count.most, count.name, role),
					fmt.Sprintf("it counts %d, and the operator is at rest", count.got))
			}
		}
	}
	return nil
}
