package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// removeUnwanted deletes the pods that have failed or have no slot, and Services with no slot.
// It returns a pod that holds a needed name and cannot be removed.
func removeUnwanted(v *view, d *draft, all replicas) (stuck *corev1.Pod) {
	states := make(map[slot]state, len(all))
	for _, r := range all {
		states[r.slot] = r.state
	}
	for _, pod := range v.pods {
		at, isReplica := v.slotOf(pod)
		state, needed := states[at]
		switch {
		case !isReplica && d.ledger.Draining != drainAll:
		case !needed && stillLeaving(v, d, at, pod):
		case !needed, state == retiring:
			if evict(v, d, pod) && (needed || d.ledger.Draining.covers(at.role)) {
				stuck = pod
			}
		}
	}
	for _, service := range v.services {
		at, isReplica := v.slotOf(service)
		// A leaver stays reachable for as long as it runs.
		pod := v.podAt[at]
		if _, needed := states[at]; isReplica && !needed && (pod == nil || !stillLeaving(v, d, at, pod)) {
			d.delete(service)
		}
	}
	return stuck
}

// createMissing gives every replica its pod and Service, once what they depend on is in place.
func createMissing(v *view, d *draft, all replicas) {
	admitted := syncPodGroup(v, d)
	canJoin := publishMembership(v, d)
	if !admitted {
		return
	}
	pods, services := byName(v.Pods), byName(v.Services)
	builder := podBuilder{view: v, members: &d.ledger.Elastic}
	for _, r := range all {
		name := v1.ReplicaName(v.Job.Name, r.role, r.index)
		room := len(d.Create) < batchSize

		if service, exists := services[name]; exists {
			claim(v, d, "Service", service, r.slot)
		} else if room {
			d.Create = append(d.Create, newService(v, r.slot))
		}

		held := d.ledger.Draining.covers(r.role) || r.role == v1.Worker && v.spec.Elastic && !canJoin
		if pod, exists := pods[name]; exists {
			claim(v, d, "Pod", pod, r.slot)
		} else if room && r.state == absent && !held && d.reached(d.ledger.RetryAt.plus(0)) {
			d.Create = append(d.Create, builder.build(r.slot))
		}
	}
}

// claim deals with an object that already has a child's name. One of ours that lacks our labels, as
// those of Kubeflow before v1.4 do, gets them so that it can be watched.
func claim(v *view, d *draft, kind string, child Object, at slot) {
	if !v.owns(child) {
		if d.obstacle == nil {
			d.obstacle = nameTaken(kind, child)
		}
		return
	}
	// A pod with our finalizer may get its one update of this pass from there.
	if child.GetLabels()[v1.LabelOperator] != v1.ControllerName && (!deleting(child) || !slices.Contains(child.GetFinalizers(), v1.ResultFinalizer)) {
		labels := map[string]string{}
		maps.Copy(labels, child.GetLabels())
		maps.Copy(labels, replicaLabels(v, at))
		labelled := child.DeepCopyObject().(Object)
		labelled.SetLabels(labels)
		d.Update = append(d.Update, Update{child, labelled})
	}
}

func nameTaken(kind string, o Object) *Cause {
	return &Cause{"NameTaken", kind + " " + o.GetName() + " exists and does not belong to this job."}
}

func byName[T Object](objects []T) map[string]T {
	named := make(map[string]T, len(objects))
	for _, o := range objects {
		named[o.GetName()] = o
	}
	return named
}
