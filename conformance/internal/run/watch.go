package run

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// watch feeds the observer until ctx ends. It returns once no change can be missed.
func (p *player) watch(ctx context.Context) error {
	var synced []cache.InformerSynced
	for gvk, kind := range map[schema.GroupVersionKind]history.Kind{
		p.Linter.Spelling().Kind(): history.TFJob, tfjob.VolcanoKind: history.PodGroup, tfjob.CoschedulingKind: history.PodGroup,
		corev1.SchemeGroupVersion.WithKind("Pod"):       history.Pod,
		corev1.SchemeGroupVersion.WithKind("Service"):   history.Service,
		corev1.SchemeGroupVersion.WithKind("ConfigMap"): history.ConfigMap,
		corev1.SchemeGroupVersion.WithKind("Event"):     history.Event,
	} {
		informer := p.inform(gvk, kind)
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return fmt.Errorf("watching the cluster: %w", ctx.Err())
	}
	return nil
}

func (p *player) inform(gvk schema.GroupVersionKind, kind history.Kind) cache.Controller {
	api := p.lab.API
	// Kubernetes' own kinds are typed, and the others unstructured.
	blank := func(suffix string) runtime.Object {
		gvk := gvk.GroupVersion().WithKind(gvk.Kind + suffix)
		if typed, err := api.Scheme().New(gvk); err == nil {
			return typed
		}
		var o runtime.Object = &unstructured.Unstructured{}
		if suffix != "" {
			o = &unstructured.UnstructuredList{}
		}
		o.GetObjectKind().SetGroupVersionKind(gvk)
		return o
	}
	see := func(change history.Change, seen any) {
		if unknown, ok := seen.(cache.DeletedFinalStateUnknown); ok {
			seen = unknown.Obj
		}
		if job, ok := seen.(*unstructured.Unstructured); ok && kind == history.TFJob {
			seen = &unstructured.Unstructured{Object: p.Linter.Spelling().Standardize(job.Object)}
		}
		if o, ok := seen.(client.Object); ok {
			p.observer.object(o.GetNamespace(), record.Summarize(kind, change, o))
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: blank(""),
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				list := blank("List").(client.ObjectList)
				return list, api.List(ctx, list, &client.ListOptions{Raw: &options})
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return api.Watch(ctx, blank("List").(client.ObjectList), &client.ListOptions{Raw: &options})
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(o any) { see(history.Added, o) },
			UpdateFunc: func(_, o any) { see(history.Modified, o) },
			DeleteFunc: func(o any) { see(history.Deleted, o) },
		},
	})
	return informer
}
