package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// supply creates an object that the file refers to, unless the cluster has it.
func (p *player) supply(ctx context.Context, kind string, o client.Object) error {
	name := kind + " " + o.GetName()
	if o.GetNamespace() != "" {
		name = kind + " " + client.ObjectKeyFromObject(o).String()
	}
	// Reading first spares the built-in classes, whose names the server refuses to create.
	err := p.lab.API.Get(ctx, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object))
	if !apierrors.IsNotFound(err) {
		return err
	}
	if err := p.lab.API.Create(ctx, o); err != nil {
		return fmt.Errorf("there can be no %s: %w", name, err)
	}
	p.observer.standIn("a new " + name)
	return nil
}

func (p *player) supplyNamespace(ctx context.Context, name string) error {
	if err := p.supply(ctx, "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return err
	}
	// Pods are refused until this exists, so do not leave it to the controller.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}}
	return client.IgnoreAlreadyExists(p.lab.API.Create(ctx, account))
}

// supplyFor creates what the API server or the scheduler would ask of a role's pods. The node stands in for the rest as it meets it.
func (p *player) supplyFor(ctx context.Context, j job, r role) error {
	group := func(kind schema.GroupVersionKind, name string) client.Object {
		g := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"minMember": int64(1)}}}
		g.SetGroupVersionKind(kind)
		g.SetNamespace(j.GetNamespace())
		if name != j.GetName() || len(p.Lab.Modes) == 0 { // Else the operator makes it.
			g.SetName(name)
		}
		return g
	}
	for _, need := range append(site.NeedsOf(j.GetNamespace(), r.template.Spec),
		site.Need{Kind: "PodGroup", Object: group(tfjob.VolcanoKind, r.template.Annotations[tfjob.VolcanoAnnotation])},
		site.Need{Kind: "PodGroup", Object: group(tfjob.CoschedulingKind, r.template.Labels[tfjob.CoschedulingLabel])},
	) {
		if need.Object.GetName() == "" {
			continue
		}
		if err := p.supply(ctx, need.Kind, need.Object); err != nil {
			return j.source.Errorf(r.path("template"), "%w", err)
		}
	}
	return nil
}

// nodeStandIns lists what the node grants a pod without having it.
func (p *player) nodeStandIns(r role) []string {
	pod := r.template.Spec
	var all []string
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	for i, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		if p.Exec != nil && i == r.trainer() {
			add("%s for the image %s", printable.Command(p.Exec), c.Image)
		} else {
			add("faketf for the image %s", c.Image)
		}
		for _, list := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage {
					add("a node with as much %s as is asked for", name)
				}
			}
		}
	}
	for _, secret := range pod.ImagePullSecrets {
		add("no pull, so no need of the Secret %s", secret.Name)
	}
	for _, claim := range pod.ResourceClaims {
		add("nothing for the resource claim %s", claim.Name)
	}
	if len(pod.NodeSelector) > 0 || pod.Affinity != nil || len(pod.TopologySpreadConstraints) > 0 {
		add("a node that suits every selector, affinity and spread")
	}
	if pod.SchedulerName != "" && pod.SchedulerName != corev1.DefaultSchedulerName {
		add("the local scheduler for %s", pod.SchedulerName)
	}
	for _, v := range pod.Volumes {
		fromAPI := v.ConfigMap != nil || v.Secret != nil || v.Projected != nil || v.DownwardAPI != nil
		if !fromAPI && v.EmptyDir == nil && v.PersistentVolumeClaim == nil {
			add("an empty folder for the volume %s", v.Name)
		}
	}
	return all
}

// adapt spares a job the controllers and timers that it would wait for. Resuming it comes later.
func (p *player) adapt(j job) {
	if queue := j.GetLabels()[tfjob.QueueLabel]; queue != "" {
		p.observer.standIn("admission at once for Kueue's queue " + queue)
	}
	if managedBy := []string{"spec", "runPolicy", "managedBy"}; j.source.Text(managedBy...) == tfjob.MultiKueue {
		unstructured.RemoveNestedField(j.Object, managedBy...)
		p.observer.standIn("this cluster for the one that MultiKueue would choose, so managedBy is left out")
	}
	if p.disrupts(loseNode) {
		p.shortenGrace(j, "lost-node-grace", "the lost node never comes back")
		p.shortenGrace(j, "terminating-grace", "the lost node never comes back")
	}
	for _, r := range j.roles {
		if len(r.template.Spec.Containers) > 1 {
			p.shortenGrace(j, "sidecar-grace", "faketf plays other containers as sidecars that never exit")
		}
		for _, gate := range r.template.Spec.SchedulingGates {
			unstructured.RemoveNestedField(j.Object, r.path("template", "spec", "schedulingGates")...)
			p.observer.standIn("an open gate for the scheduling gate " + gate.Name)
		}
		for _, text := range p.nodeStandIns(r) {
			p.observer.standIn(text)
		}
	}
}

// shortenGrace shortens a grace period of tfjoblab's operator, unless the job sets it.
// The outcome is the same after a second as after minutes.
func (p *player) shortenGrace(j job, option, because string) {
	if key := "tfjoblab.io/" + option; j.GetAnnotations()[key] == "" && slices.Contains(p.Lab.Target.Features, requirement.Extensions) {
		annotations := map[string]string{}
		maps.Copy(annotations, j.GetAnnotations())
		annotations[key] = "1s"
		j.SetAnnotations(annotations)
		p.observer.standIn("1s for " + key + ", since " + because)
	}
}

func (p *player) disrupts(names ...string) bool {
	return slices.ContainsFunc(p.Training.Faults, func(f Fault) bool { return slices.Contains(names, f.disruption) })
}

// readyNodes keeps a fault of one replica's node from the others.
func (p *player) readyNodes() {
	if p.disrupts(loseNode, "shutdown", "delete-node") {
		p.lab.Node.Spread()
	}
	if p.disrupts(loseNode) {
		p.lab.Node.SetTolerationSecond(10 * time.Millisecond)
		p.observer.standIn("3s for the 5 minutes after which Kubernetes deletes the pods of a lost node")
	}
}
