package plan

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// count gives every role of the job an entry, even with nothing to count.
func count(v *view, all replicas, countsAsFailed func(replica) bool) map[v1.Role]v1.ReplicaStatus {
	statuses := make(map[v1.Role]v1.ReplicaStatus, len(v.spec.Roles))
	for _, role := range v.spec.Roles {
		statuses[role.Role] = v1.ReplicaStatus{}
	}
	for _, r := range all {
		counts := statuses[r.role]
		switch {
		case r.state == running:
			counts.Active++
		case r.state == succeeded:
			counts.Succeeded++
		case countsAsFailed(r):
			counts.Failed++
		}
		statuses[r.role] = counts
	}
	if counts, ok := statuses[v1.Worker]; ok {
		// An autoscaler finds the pods through the scale subresource.
		counts.Selector = fmt.Sprintf("%s=%s,%s=%s,%s=worker", v1.LabelJob, v.Job.Name, v1.LabelOperator, v1.ControllerName, v1.LabelRole)
		statuses[v1.Worker] = counts
	}
	return statuses
}

// reportProgress keeps Running true only while the job has the replicas that it needs to train. Kueue takes
// that for "the pods are ready", and evicts a job that does not get there, or back there.
func reportProgress(v *view, d *draft, s step) {
	d.Restarted = s.cause
	if s.gaveWay {
		d.warn(Cause{"GaveWay", v.title() + " gives up its idle pods, so that a job ahead of it can have the rest of their quota."})
	}
	switch all, wasRunning := s.replicas, d.status.Is(v1.Running); {
	case s.restarting != "":
		reportRestarting(v, d, s.restarting)
	case all.some(undecided), s.trained:
	case trains(v, all):
		if s.replacing != "" {
			d.warn(Cause{"PodStopped", "A replica runs again because " + s.replacing + "."})
		}
		if s.ledger.Draining == drainNone && len(s.ledger.Counted) == len(s.ledger.Excused) {
			d.remove(v1.Restarting)
			d.enter(v1.Running, corev1.ConditionTrue, Cause{reasonRunning, v.title() + " is running" + afterRestarts(s.ledger) + "."})
		}
	case s.replacing != "":
		reportRestarting(v, d, s.replacing)
	case wasRunning && shrunk(d.status.ReplicaStatuses, all):
		d.Restarted = CauseStopped
		reportRestarting(v, d, describeLoss(v, all))
	}
}

func afterRestarts(l ledger) string {
	if l.Restarts == 0 {
		return ""
	}
	return fmt.Sprintf(", after %d restart(s)", l.Restarts)
}

func up(r replica) bool { return r.state == running || ended(r) }

func trains(v *view, all replicas) bool {
	enough := all.members().every(up)
	if policy := v.spec.SchedulingPolicy; policy != nil && policy.MinAvailable != nil {
		enough = enough || len(all.where(up)) >= int(*policy.MinAvailable)
	}
	return enough && all.some(inState(running))
}

// shrunk tells a job that has lost a replica from one that waits for new workers.
func shrunk(before map[v1.Role]v1.ReplicaStatus, all replicas) bool {
	for role, counts := range before {
		if now := all.in(role); len(now.where(up)) < min(int(counts.Active+counts.Succeeded+counts.Failed), len(now)) {
			return true
		}
	}
	return !all.some(inState(running))
}

func describeLoss(v *view, all replicas) string {
	if gone := all.where(inState(retiring, absent, stopped)); len(gone) > 0 {
		return describe(v, gone[0])
	}
	return "too few of its pods run"
}

func reportRestarting(v *view, d *draft, because string) {
	why := Cause{reasonRestarting, v.title() + " is restarting because " + because + "."}
	d.remove(v1.Running)
	if !d.enter(v1.Restarting, corev1.ConditionTrue, why) {
		d.note(v1.Restarting, why)
	}
	d.warn(why)
}

// reportExits gives one event for all the replicas.
func reportExits(v *view, d *draft, ended replicas) {
	var lines []string
	for _, r := range ended {
		if r.exitCode != nil {
			lines = append(lines, fmt.Sprintf("Pod: %s.%s exited with code %d", v.Job.Namespace, v.nameOf(r.slot), *r.exitCode))
		}
	}
	if len(lines) > 0 {
		d.inform(Cause{"ExitedWithCode", strings.Join(lines, "; ")})
	}
}

func reportInvalid(v *view, d *draft) {
	if v.valid() {
		d.remove(v1.Invalid)
		return
	}
	d.alert(v1.Invalid, Cause{reasonInvalid, "No pod is created or replaced until this is mended: " + v.problems()})
}
