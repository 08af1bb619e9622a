package plan

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// drainScope names the pods that stop together.
type drainScope string

const (
	drainNone    drainScope = ""
	drainWorkers drainScope = "workers"
	drainAll     drainScope = "all"
)

func (s drainScope) covers(role v1.Role) bool {
	return s == drainAll || s == drainWorkers && role == v1.Worker
}

// beginDrain ends the present run of a group. Its members all start again, finished ones too,
// since a synchronous program cannot go on without them.
func beginDrain(d *draft, scope drainScope) {
	l := &d.ledger
	if l.Draining != drainAll {
		l.Draining = scope
	}
	for role := range l.Done {
		if scope.covers(role) {
			delete(l.Done, role)
		}
	}
	l.Formed, l.LeaderDoneAt, l.WorkersDoneAt = false, 0, 0
	l.Elastic.dissolve()
	d.remove(v1.Stalled)
}

func endDrain(v *view, d *draft) {
	left := slices.ContainsFunc(v.pods, func(pod *corev1.Pod) bool {
		at, _ := v.slotOf(pod)
		return d.ledger.Draining.covers(at.role)
	})
	if !left {
		d.ledger.Draining = drainNone
	}
}

// groupBroken reports whether a member of a restart group has died or vanished.
func groupBroken(d *draft, all replicas) bool {
	return all.some(breaksGroup) || d.ledger.Formed && all.some(func(r replica) bool {
		return r.role != v1.Evaluator && (r.state == absent || r.state == retiring)
	})
}

// restartGroup stops a whole group for the sake of one member, and reports whether it did.
func restartGroup(v *view, d *draft, all replicas) bool {
	l := &d.ledger
	scope, broken := drainAll, false
	switch {
	case l.Draining != drainNone:
	case v.spec.Elastic:
		scope, broken = drainWorkers, l.Elastic.broken(all.workers())
	case v.spec.RestartScope == v1.ScopeGroup:
		broken = groupBroken(d, all)
		l.Formed = !all.some(func(r replica) bool { return r.role != v1.Evaluator && (r.state == absent || r.state == retiring) })
	default:
		l.Formed = false
	}
	if !broken {
		return false
	}

	because := "a member of its group was deleted"
	if dead := all.where(breaksGroup); len(dead) > 0 {
		because = "a member of its group failed: " + describeFailure(dead[0])
		l.Restarts++
		reportExits(d, dead)
	}
	backOff(v, d)
	beginDrain(d, scope)
	reportRestarting(v, d, because)
	return true
}

// followShape restarts the job when an edit makes the TF_CONFIG of its running pods wrong.
func followShape(v *view, d *draft) {
	if !v.valid() {
		return
	}
	before, now := d.ledger.Shape, shapeOf(&v.spec)
	d.ledger.Shape = now
	if before == "" || before == now || d.ledger.Draining == drainAll {
		return
	}
	beginDrain(d, drainAll)
	if len(v.pods) > 0 && !v.spec.Suspend || d.status.Is(v1.Running) {
		reportRestarting(v, d, "its replicas changed from "+before+" to "+now)
	}
}

// shapeOf leaves out what may change under running pods: evaluators, which nobody dials, and dynamic workers.
func shapeOf(spec *v1.Resolved) string {
	var parts []string
	for _, role := range v1.Roles {
		switch n := spec.Role(role).Replicas; {
		case role == v1.Worker && spec.Elastic:
			parts = append(parts, "worker=elastic")
		case role == v1.Worker && spec.Dynamic:
			parts = append(parts, "worker=dynamic")
		case role != v1.Evaluator && n > 0:
			parts = append(parts, role.Lower()+"="+strconv.Itoa(n))
		}
	}
	return strings.Join(parts, ",")
}

// replicasInShape reads a role's size back from a shape, if it is recorded there.
func replicasInShape(shape string, role v1.Role) (n int, known bool) {
	for part := range strings.SplitSeq(shape, ",") {
		if size, found := strings.CutPrefix(part, role.Lower()+"="); found {
			n, err := strconv.Atoi(size)
			return n, err == nil
		}
	}
	return 0, false
}
