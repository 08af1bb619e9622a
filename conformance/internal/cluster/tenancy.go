package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// RunLabel marks the namespaces of a run on a real cluster. Its value is the run's own.
	RunLabel = "tfjoblab.io/run"
	// HoldFinalizer is a third party's finalizer, which nothing but the suite removes.
	HoldFinalizer = "example.com/hold"
)

// Tenancy is how a run's namespaces and pods are made on a real cluster. The zero value suits the local one.
type Tenancy struct {
	// Run is the value of RunLabel.
	Run string
	// Image holds faketf.
	Image                      string
	PullPolicy                 corev1.PullPolicy
	NamespaceLabels, PodLabels map[string]string
	// PullSecrets are copied into each namespace.
	PullSecrets []types.NamespacedName
}

// MakeNamespace creates a namespace that is ready for pods. With admission, the target's admission rules apply in it.
func (t Tenancy) MakeNamespace(ctx context.Context, api client.Client, name string, admission bool) error {
	labels := map[string]string{}
	maps.Copy(labels, t.NamespaceLabels)
	if t.Run != "" {
		labels[RunLabel] = t.Run
	}
	if admission {
		labels[AdmissionLabel] = name
	}
	if err := api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}); err != nil {
		return err
	}
	for _, source := range t.PullSecrets {
		var secret corev1.Secret
		if err := api.Get(ctx, source, &secret); err != nil {
			return err
		}
		if err := api.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: source.Name}, Type: secret.Type, Data: secret.Data}); err != nil {
			return err
		}
	}
	// Pods are refused until this exists, so do not leave it to the controller.
	return client.IgnoreAlreadyExists(api.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}}))
}

var tfJobKind = schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: "TFJob"}

// Empty deletes the jobs, pods and Services of a namespace of the suite's, and undoes what a spec did to keep them.
func Empty(ctx context.Context, api client.Client, namespace string) (err error) {
	for _, kind := range []schema.GroupVersionKind{tfJobKind, corev1.SchemeGroupVersion.WithKind("Pod"), corev1.SchemeGroupVersion.WithKind("Service")} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		err = errors.Join(err, api.List(ctx, &list, client.InNamespace(namespace)))
		for _, object := range list.Items {
			object.SetGroupVersionKind(kind)
			if i := slices.Index(object.Finalizers, HoldFinalizer); i >= 0 {
				patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`, i, HoldFinalizer)
				err = errors.Join(err, client.IgnoreNotFound(api.Patch(ctx, object.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))))
			}
			err = errors.Join(err, client.IgnoreNotFound(api.Delete(ctx, &object, client.GracePeriodSeconds(1))))
		}
	}
	return err
}

// RemoveNamespace asks for the deletion of a namespace of the suite's.
func RemoveNamespace(ctx context.Context, api client.Client, name string) error {
	return client.IgnoreNotFound(api.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// removeNamespaces deletes the run's namespaces. Given a time to wait, it returns once they are gone.
func (t Tenancy) removeNamespaces(ctx context.Context, api client.Client, patience time.Duration) error {
	var left corev1.NamespaceList
	remove := func(ctx context.Context) error {
		err := api.List(ctx, &left, client.MatchingLabels{RunLabel: t.Run})
		for _, namespace := range left.Items {
			if namespace.DeletionTimestamp == nil {
				err = errors.Join(err, Empty(ctx, api, namespace.Name), RemoveNamespace(ctx, api, namespace.Name))
			}
		}
		return err
	}
	err := remove(ctx)
	if patience > 0 {
		err = wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (bool, error) {
			return remove(ctx) == nil && len(left.Items) == 0, nil
		})
	}
	if err != nil {
		return fmt.Errorf("namespaces of the run may be left; `kubectl delete namespace -l %s=%s` removes them: %w", RunLabel, t.Run, err)
	}
	return nil
}
