package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// removeUnwanted deletes the pods that are to be replaced or have no slot, and Services with no slot.
func removeUnwanted(v *view, d *draft, l ledger, all replicas) {
	states := make(map[slot]state, len(all))
	for _, r := range all {
		if states[r.slot] = r.state; outdated(v, l, r) {
			states[r.slot] = retiring
		}
	}
	for _, pod := range v.pods {
		at, isReplica := v.slotOf(pod)
		state, needed := states[at]
		switch {
		case !isReplica && l.Draining != drainAll:
		case !needed && stillLeaving(v, l, at, pod):
		case !needed, state == retiring:
			evict(v, d, l, pod)
			if (needed || l.Draining.covers(at.role)) && pinned(v, pod) && d.obstacle == nil {
				d.obstacle = &Cause{"PodHeldByFinalizer", fmt.Sprintf("Pod %s must be replaced, but is held by %s.", pod.Name, strings.Join(pod.Finalizers, ", "))}
			}
		}
	}
	for _, service := range v.services {
		at, isReplica := v.slotOf(service)
		// A leaver stays reachable for as long as it runs.
		pod := v.podAt[at]
		if _, needed := states[at]; isReplica && !needed && (pod == nil || !stillLeaving(v, l, at, pod)) {
			d.delete(service)
		}
	}
}

// evict removes a pod, by force if no kubelet will confirm it.
func evict(v *view, d *draft, l ledger, pod *corev1.Pod) {
	switch {
	case confirmed(pod):
		// The API server stores the end of the grace period first, and removes the pod in a second step that may not have come.
		if len(pod.Finalizers) == 0 && v.graceOver(pod.DeletionTimestamp.Time, usualEnd) && len(d.ForceDelete) < batchSize {
			d.ForceDelete = append(d.ForceDelete, pod)
		}
	case !lost(v, l, pod) && (!deleting(pod) || !v.reached(pod.DeletionTimestamp.Add(v.spec.TerminatingGrace))):
		d.delete(pod)
	case len(d.ForceDelete) < batchSize:
		d.ForceDelete = append(d.ForceDelete, pod)
	}
}

// createMissing gives every replica its pod and Service, once what they depend on is in place.
func createMissing(v *view, d *draft, l ledger, all replicas) {
	admitted := syncPodGroup(v, d, all)
	canJoin := publishMembership(v, d, l.Elastic)
	if !admitted {
		return
	}
	pods, services := byName(v.Pods), byName(v.Services)
	builder := podBuilder{view: v, ledger: l}
	for _, r := range all {
		name := v.nameOf(r.slot)
		room := len(d.Create) < batchSize

		if service, exists := services[name]; exists {
			claim(v, d, "Service", service, r.slot)
		} else if room {
			d.Create = append(d.Create, newService(v, r.slot))
		}

		held := l.Draining.covers(r.role) || r.role == v1.Worker && v.spec.Elastic && !canJoin
		if pod, exists := pods[name]; exists {
			claim(v, d, "Pod", pod, r.slot)
		} else if room && r.state == absent && !held && !l.delays(v, r.slot) {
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
	text := kind + " " + o.GetName() + " exists and does not belong to this job."
	if len(o.GetOwnerReferences()) == 0 && o.GetLabels()[v1.LabelOperator] == v1.ControllerName {
		text += " An earlier job left it, and it is adopted only if that one had the same replicas and program."
	}
	return &Cause{"NameTaken", text}
}

func byName[T Object](objects []T) map[string]T {
	named := make(map[string]T, len(objects))
	for _, o := range objects {
		named[o.GetName()] = o
	}
	return named
}
