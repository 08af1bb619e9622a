package controller

import (
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func watchMetadata(ctx context.Context, api metadata.Interface, resource, namespace, without string) (*optionalWatch, error) {
	informer := metadatainformer.NewFilteredMetadataInformer(api, corev1.SchemeGroupVersion.WithResource(resource),
		namespace, 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}, nil).Informer()
	return startOptionalWatch(ctx, informer, resource, without, func(item any) {
		if o, ok := item.(*metav1.PartialObjectMetadata); ok {
			o.ManagedFields, o.Labels, o.Annotations = nil, nil, OptionsOf(o)
		}
	})
}

// OptionsOf returns those of an object's annotations that are ours, or nil.
func OptionsOf(o metav1.Object) (options map[string]string) {
	for key, value := range o.GetAnnotations() {
		if strings.HasPrefix(key, v1.AnnotationPrefix) {
			if options == nil {
				options = map[string]string{}
			}
			options[key] = value
		}
	}
	return options
}

// namespaceInfo is what the operator knows of its jobs' namespaces.
type namespaceInfo struct {
	api metadata.Interface
	// namespaces is nil for an operator that serves only one, whose flags are the defaults of that one.
	namespaces, quotas *optionalWatch
}

// newNamespaceInfo calls changed with each namespace whose options change.
func newNamespaceInfo(ctx context.Context, options Options, changed func(namespace string)) (s *namespaceInfo, err error) {
	s = &namespaceInfo{api: options.Metadata}
	s.quotas, err = watchMetadata(ctx, s.api, "resourcequotas", options.Namespace, "the jobs of each namespace create their pods in turn")
	if err != nil || options.Namespace != "" {
		return s, err
	}
	if s.namespaces, err = watchMetadata(ctx, s.api, "namespaces", "", "their annotations have no effect"); err != nil {
		return nil, err
	}
	compare := func(before map[string]string, item any) {
		if now := item.(metav1.Object); !maps.Equal(before, now.GetAnnotations()) {
			changed(now.GetName())
		}
	}
	_, err = s.namespaces.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { compare(nil, item) },
		UpdateFunc: func(old, item any) { compare(old.(metav1.Object).GetAnnotations(), item) },
	})
	return s, err
}

// annotations returns the options that a Namespace sets. No job is planned without them, unless they may not be read.
func (s *namespaceInfo) annotations(ctx context.Context, namespace string) (map[string]string, error) {
	if s.namespaces == nil {
		return nil, nil
	}
	if item, cached, _ := s.namespaces.GetStore().GetByKey(namespace); cached { // A store in memory does not fail.
		return item.(metav1.Object).GetAnnotations(), nil
	}
	if s.namespaces.forbidden.Load() && !s.namespaces.HasSynced() {
		return nil, nil
	}
	live, err := s.api.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the Namespace: %w", err)
	}
	return OptionsOf(live), nil
}

func (s *namespaceInfo) mayHaveQuota(namespace string) bool {
	quotas, _ := s.quotas.GetIndexer().IndexKeys(toolscache.NamespaceIndex, namespace) // The index exists.
	return len(quotas) > 0 || !s.quotas.HasSynced()
}
