package kind

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker/image"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Install says how a target is to run in the cluster.
type Install struct {
	Target target.Target
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn fs.FS
	Modes   []requirement.Profile
	// Env overrides the variables of the manifests, the target and its modes.
	Env map[string]string
	// Restart replaces the operator's pods even if nothing has changed.
	Restart bool
	// ForTesting makes the three changes without which an installed operator's verdicts would differ from its binary's:
	// admission applies only where a spec asks, one copy runs, and a busy machine cannot get it killed.
	ForTesting bool
}

// Installed is where the operator runs.
type Installed struct {
	Deployment, Account types.NamespacedName
	Container, Image    string
}

// Check reports what Install would find wrong before it touches a cluster.
func (i Install) Check() error {
	_, err := i.plan()
	return err
}

// Install applies a target's manifests, with its image or an image of its binary, in place of the target installed before.
// It returns once only new pods of the operator are left, and they are ready.
func (c *Cluster) Install(ctx context.Context, install Install) (Installed, error) {
	p, err := install.plan()
	if err != nil {
		return Installed{}, err
	}
	switch given := install.Target.Image; {
	case p.built != nil:
		err = c.loadBuilt(ctx, p.built)
	case given.InEngine != "":
		_, err = c.loadImage(ctx, given.InEngine)
	default:
		err = c.load(ctx, p.at.Image, func(archive io.Writer) error { return given.Write(ctx, archive, p.at.Image) })
	}
	if err != nil {
		return Installed{}, err
	}
	if err := c.prune(ctx, p.Objects); err != nil {
		return Installed{}, err
	}
	if err := c.Apply(ctx, p.Objects...); err != nil {
		return Installed{}, err
	}
	return p.at, c.awaitRollout(ctx, p.at)
}

type plan struct {
	site.Plan
	at Installed
	// built is nil if the target is an image already.
	built *image.Image
}

func (i Install) plan() (p plan, err error) {
	t := i.Target
	if p.Plan, err = site.NewPlan(t, i.BuiltIn); err != nil {
		return p, err
	}
	at, deployment, container, err := findOperator(p.Objects, p.Account.Name)
	if err != nil {
		return p, fmt.Errorf("the manifests of %s: %w", t.Name, err)
	}
	home := cmp.Or(deployment.Namespace, metav1.NamespaceDefault)
	if t.Image != nil {
		container.Image = image.Ref(loadedName, t.Image.ID)
		if len(t.Entrypoint) > 0 {
			container.Command = t.Entrypoint
		}
	} else if p.built, err = image.Build("operator", t.Command); err == nil {
		container.Image, container.Command = p.built.Ref, p.built.Entrypoint
	} else {
		return p, err
	}
	container.ImagePullPolicy = corev1.PullNever

	args, env, err := t.InCluster(i.Modes, metav1.NamespaceDefault, home)
	if err != nil {
		return p, err
	}
	container.Args = append(container.Args, args...)
	maps.Copy(env, i.Env)
	container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { _, replaced := env[v.Name]; return replaced })
	for _, name := range slices.Sorted(maps.Keys(env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: env[name]})
	}
	if i.Restart {
		metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, "tfjoblab.io/restarted-at", time.Now().Format(time.RFC3339Nano))
	}

	p.at = Installed{
		Deployment: types.NamespacedName{Namespace: home, Name: deployment.Name},
		Account:    p.Account,
		Container:  container.Name, Image: container.Image,
	}
	p.Objects = slices.Delete(p.Objects, at, at+1)
	if i.ForTesting {
		deployment.Spec.Replicas, err = new(int32(1)), p.ConfineAdmission()
		for i := range deployment.Spec.Template.Spec.Containers {
			deployment.Spec.Template.Spec.Containers[i].LivenessProbe = nil
		}
	}
	err = cmp.Or(err, p.Add(appsv1.SchemeGroupVersion.WithKind("Deployment"), deployment))
	return p, err
}

// findOperator returns the operator's Deployment, its place among objects, and its container in it.
func findOperator(objects []*unstructured.Unstructured, account string) (int, *appsv1.Deployment, *corev1.Container, error) {
	var places []int
	var names []string
	for i, o := range objects {
		uses, _, _ := unstructured.NestedString(o.Object, "spec", "template", "spec", "serviceAccountName")
		formerly, _, _ := unstructured.NestedString(o.Object, "spec", "template", "spec", "serviceAccount")
		if o.GetKind() == "Deployment" && account == cmp.Or(uses, formerly, "default") {
			places, names = append(places, i), append(names, o.GetName())
		}
	}
	switch {
	case len(places) == 0:
		return 0, nil, nil, fmt.Errorf("there is no Deployment that runs as %s, and on kind the operator runs as its manifests say", account)
	case len(places) > 1:
		return 0, nil, nil, fmt.Errorf("the operator could be any of the Deployments %v, which all run as %s", names, account)
	}
	deployment := &appsv1.Deployment{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[places[0]].Object, deployment); err != nil {
		return 0, nil, nil, fmt.Errorf("reading Deployment %s: %w", names[0], err)
	}
	container, err := site.OperatorContainer(&deployment.Spec.Template)
	if err != nil {
		return 0, nil, nil, fmt.Errorf("the Deployment %s: %w", names[0], err)
	}
	return places[0], deployment, container, nil
}
