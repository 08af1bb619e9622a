// Package installed reads the TFJob operator that a cluster runs, and makes a target of it. It never asks for a Secret.
package installed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

type object = *unstructured.Unstructured

// Connect returns a reader of the cluster of a kubeconfig's context, which defaults to its current one.
func Connect(kubeconfig, context string) (client.Reader, error) {
	config, _, err := site.ReadKubeconfig(kubeconfig, context)
	if err != nil {
		return nil, err
	}
	config.Timeout = time.Minute
	_, api, err := site.Connect(config, nil)
	return api, err
}

// Options settle what the cluster leaves open.
type Options struct {
	// Workload is the operator's Deployment or StatefulSet, as NAMESPACE/NAME.
	Workload string
	// Base replaces the preset that seems to fit.
	Base *target.File
}

// Build is an operator as it is installed.
type Build struct {
	// Workload is as in Options, and Preset names the target that this one is based on.
	Workload, Preset string
	// ImageID is what the kubelet says of the image of a pod that runs, if there is one.
	ImageID string
	Target  target.File
	Objects []*unstructured.Unstructured
	// Notes say where the target differs from the installation.
	Notes []string
}

// reading is a Build in the making.
type reading struct {
	Build
	ctx context.Context
	api client.Reader

	dialect   dialect.Dialect
	operator  workload
	container corev1.Container
}

// workload is a Deployment or a StatefulSet, which agree in the fields that matter here.
type workload struct {
	appsv1.Deployment
	allowed target.Permissions
}

func (w workload) String() string { return w.Namespace + "/" + w.Name }

func (w workload) account() types.NamespacedName {
	return types.NamespacedName{Namespace: w.Namespace, Name: cmp.Or(w.Spec.Template.Spec.ServiceAccountName, "default")}
}

// Read finds the operator, and all that its verdicts depend on.
func Read(ctx context.Context, api client.Reader, options Options) (Build, error) {
	r := &reading{ctx: ctx, api: api}
	crds, err := r.list("apiextensions.k8s.io", site.CRDKind)
	if err != nil {
		return Build{}, err
	}
	if options.Base != nil && len(options.Base.CRDs) > 0 {
		crds = slices.DeleteFunc(crds, func(o object) bool { return !slices.Contains(options.Base.CRDs, o.GetName()) })
	}
	if r.dialect, err = dialect.Find(crds); err != nil {
		return Build{}, fmt.Errorf("the cluster does not serve TFJobs: %w", err)
	}
	r.keep(crds[slices.IndexFunc(crds, func(o object) bool { return o.GetName() == r.dialect.CRD() })])
	if err := r.findOperator(options.Workload); err != nil {
		return Build{}, err
	}
	if err := r.findContainer(); err != nil {
		return Build{}, err
	}
	if err := cmp.Or(r.copyRBAC(), r.copyAdmission()); err != nil {
		return Build{}, err
	}
	if err := r.makeTarget(options.Base); err != nil {
		return Build{}, err
	}
	return r.Build, r.findImage()
}

func (r *reading) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// list returns the objects of kinds of a group's v1, in every namespace. A kind that the cluster is too old for has none.
func (r *reading) list(group string, kinds ...string) (objects []object, err error) {
	for _, kind := range kinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind + "List"})
		if err := r.api.List(r.ctx, &list); err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("listing each %s: %w", kind, err)
		}
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	return objects, nil
}

// findOperator goes by what a workload may do. Kueue and Katib handle TFJobs too, but make no pods or Services for them.
func (r *reading) findOperator(named string) error {
	workloads, err := r.list(appsv1.GroupName, "Deployment", "StatefulSet")
	if err != nil {
		return err
	}
	objects, err := r.list("rbac.authorization.k8s.io", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
	if err != nil {
		return err
	}
	rbac, best := target.ReadRBAC(objects), 1
	var candidates []string
	for _, o := range workloads {
		var w workload
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &w.Deployment); err != nil {
			return fmt.Errorf("reading the %s %s: %w", o.GetKind(), o.GetName(), err)
		}
		w.allowed = rbac.Of(w.account())
		switch likeness := r.likeness(w); {
		case w.String() == named:
			r.operator, r.Workload = w, named
			return nil
		case likeness > best:
			best, candidates = likeness, nil
			fallthrough
		case likeness == best:
			r.operator, r.Workload, candidates = w, w.String(), append(candidates, w.String())
		}
	}
	switch {
	case named != "":
		return fmt.Errorf("the cluster has no Deployment or StatefulSet %s", named)
	case len(candidates) == 0:
		return errors.New("no Deployment or StatefulSet may create pods and Services and write to TFJobs; " +
			"for an operator outside the cluster, test it where it is, with --kubeconfig")
	case len(candidates) > 1 || best < byName:
		return fmt.Errorf("the operator could be %s; name it with --deployment NAMESPACE/NAME", strings.Join(candidates, " or "))
	}
	return nil
}

// byName is the least likeness of a workload that is not just an administrator of the whole cluster.
const byName = 3

func (r *reading) likeness(w workload) (likeness int) {
	group, jobs := r.dialect.Group, tfjob.Plural
	writes := slices.ContainsFunc([]string{jobs + "/status", jobs}, func(resource string) bool {
		return w.allowed.Allow("update", group, resource) || w.allowed.Allow("patch", group, resource)
	})
	if !writes || !w.allowed.Allow("create", "", "pods") || !w.allowed.Allow("create", "", "services") {
		return 0
	}
	likeness = 1
	if ptr.Deref(w.Spec.Replicas, 1) > 0 {
		likeness++
	}
	switch {
	case names(w.allowed.Rules(), jobs+"/status"):
		return likeness + 4
	case names(w.allowed.Rules(), jobs), names(w.allowed.Rules(), group):
		return likeness + 2
	}
	return likeness
}

func (r *reading) findContainer() error {
	container, err := site.OperatorContainer(&r.operator.Spec.Template)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Workload, err)
	}
	r.container = *container
	pod := r.operator.Spec.Template.Spec
	for _, other := range slices.Concat(pod.InitContainers, pod.Containers) {
		if other.Name != container.Name {
			r.note("The container %s is not run.", other.Name)
		}
	}
	return nil
}

// findImage prefers the digest that runs to a tag, which may have moved since.
func (r *reading) findImage() error {
	r.Target.ImageName = r.container.Image
	selector, err := metav1.LabelSelectorAsSelector(r.operator.Spec.Selector)
	var pods corev1.PodList
	if err == nil {
		err = r.api.List(r.ctx, &pods, &client.ListOptions{Namespace: r.operator.Namespace, LabelSelector: selector})
	}
	if err != nil {
		return fmt.Errorf("listing the pods of %s: %w", r.Workload, err)
	}
	for _, pod := range pods.Items {
		current := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == r.container.Image })
		for _, status := range pod.Status.ContainerStatuses {
			if current && status.Name == r.container.Name && status.State.Running != nil {
				r.ImageID = status.ImageID
			}
		}
	}
	// An image that was loaded into the node has a digest that no registry knows.
	if from, digest, _ := strings.Cut(r.ImageID, "@"); digest != "" && strings.HasSuffix(from, repositoryOf(r.container.Image)) {
		r.Target.ImageName = repositoryOf(r.container.Image) + "@" + digest
	}
	return nil
}

func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}
