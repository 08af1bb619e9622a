package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// removeUnwanted deletes the pods that are to be replaced or have no slot, and Services with no slot.
func removeUnwanted(v *view, d *draft, l ledger, all replicas) {
	roles := map[v1.Role]replicas{}
	for _, role := range v1.Roles {
		roles[role] = all.in(role)
	}
	for _, pod := range v.pods {
		at, isReplica := v.slotOf(pod)
		role := roles[at.role]
		switch needed := isReplica && at.index < len(role); {
		case !isReplica && l.Draining != drainAll:
		case !needed && stillLeaving(v, l, at, pod):
		case !needed, role[at.index].state == retiring, outdated(v, l, role[at.index]):
			evict(v, d, l, pod)
			if (needed || l.Draining.covers(at.role)) && pinned(v, pod) && d.obstacle == nil {
				holders := strings.Join(pod.Finalizers, ", ")
				d.obstacle = &Cause{"PodHeldByFinalizer", fmt.Sprintf("Pod %s must be replaced, but is held by %s.", pod.Name, holders)}
			}
		}
	}
	for _, service := range v.services {
		at, isReplica := v.slotOf(service)
		if !isReplica || at.index < len(roles[at.role]) {
			continue
		}
		// A leaver stays reachable for as long as it runs.
		if pod := v.podAt[at]; pod == nil || !stillLeaving(v, l, at, pod) {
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
	services, foreignServices, foreignPods := bySlot(v, v.services), bySlot(v, v.foreignServices), bySlot(v, v.foreignPods)
	builder := podBuilder{view: v, ledger: l}
	for _, r := range all {
		room := len(d.Create) < batchSize

		if service := services[r.slot]; service != nil {
			relabel(v, d, service, r.slot)
		} else if other := foreignServices[r.slot]; other != nil {
			d.obstacle = cmp.Or(d.obstacle, nameTaken("Service", other))
		} else if room {
			d.Create = append(d.Create, newService(v, r.slot))
		}

		held := l.Draining.covers(r.role) || r.role == v1.Worker && v.spec.Elastic && !canJoin
		if r.pod != nil {
			relabel(v, d, r.pod, r.slot)
		} else if other := foreignPods[r.slot]; other != nil {
			d.obstacle = cmp.Or(d.obstacle, nameTaken("Pod", other))
		} else if room && r.state == absent && !held && !l.delays(v, r.slot) {
			d.Create = append(d.Create, builder.build(r.slot))
		}
	}
}

// relabel gives our labels to a child that lacks them, as those of Kubeflow before v1.4 do, so that it can be watched.
func relabel(v *view, d *draft, child Object, at slot) {
	// A pod with our finalizer may get its one update of this pass from there.
	released := deleting(child) && slices.Contains(child.GetFinalizers(), v1.ResultFinalizer)
	if child.GetLabels()[v1.LabelOperator] != v1.ControllerName && !released {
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
