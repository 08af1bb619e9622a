package player

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

// provide makes what a job's own cluster had, and without which the API server refuses its pods.
func (p *player) provide(ctx context.Context, s script.Scenario) {
	for _, role := range s.Manifest().Spec.Roles {
		pod := role.Template.Spec
		var needed []client.Object
		if name := pod.ServiceAccountName; name != "" {
			needed = append(needed, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name}})
		}
		if name := pod.PriorityClassName; name != "" && !strings.HasPrefix(name, "system-") {
			needed = append(needed, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		if name := pod.RuntimeClassName; name != nil {
			needed = append(needed, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: *name}, Handler: "runc"})
		}
		for _, object := range needed {
			if key := fmt.Sprintf("%T %s", object, object.GetName()); !p.provided[key] {
				p.provided[key] = true
				if err := client.IgnoreAlreadyExists(p.API.Create(ctx, object)); !isRefusal(err) {
					p.Must(err, "creating "+object.GetName())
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
		if err := p.API.Create(ctx, pod, client.DryRunAll); isRefusal(err) {
			return err
		}
	}
	return nil
}
