package player

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// provide makes what a job's own cluster had, and without which the API server refuses its pods.
func (p *player) provide(ctx context.Context, s script.Scenario) {
	for _, role := range s.Manifest().Spec.Roles {
		for _, need := range site.NeedsOf(p.Namespace, role.Template.Spec) {
			if key := need.Kind + " " + need.Object.GetName(); !p.provided[key] {
				p.provided[key] = true
				// The server refuses the names of its own classes.
				if err := client.IgnoreAlreadyExists(p.actions.API.Create(ctx, need.Object)); !action.IsRefusal(err) {
					p.Must(err, "creating the "+key)
				}
			}
		}
	}
}

// refusalOfPods returns why the API server would refuse a pod that is just as its template says, or nil.
func (p *player) refusalOfPods(s script.Scenario) error {
	ctx, cancel := p.Context()
	defer cancel()
	for _, role := range s.Manifest().Spec.Roles {
		pod := &corev1.Pod{ObjectMeta: role.Template.ObjectMeta, Spec: role.Template.Spec}
		pod.Namespace, pod.Name, pod.Spec.RestartPolicy = p.Namespace, "trial", corev1.RestartPolicyNever
		if err := p.actions.API.Create(ctx, pod, client.DryRunAll); action.IsRefusal(err) {
			return err
		}
	}
	return nil
}
