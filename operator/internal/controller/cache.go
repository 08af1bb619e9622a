package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// Cache gives direct access to the manager's cached children, as a List would copy every pod on every pass.
type Cache struct {
	// indexers is complete once Add has returned.
	indexers []toolscache.Indexer
}

const byJob = "job"

func (c *Cache) newInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, given toolscache.Indexers,
) toolscache.SharedIndexInformer {
	source = inPages(toolscache.ToListerWatcherWithContext(source))
	if _, isJob := kind.(*v1.TFJob); isJob {
		return toolscache.NewSharedIndexInformer(source, kind, resync, given)
	}
	indexers := toolscache.Indexers{byJob: func(item any) ([]string, error) {
		var keys []string
		for _, key := range JobsOf(item.(client.Object)) {
			keys = append(keys, key.String())
		}
		return keys, nil
	}}
	maps.Copy(indexers, given)
	informer := toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	c.indexers = append(c.indexers, informer.GetIndexer())
	return informer
}

// pageSize is small, since the TF_CONFIG of each pod can take 128 KiB.
const pageSize = 100

// inPages trims each page of a list as it comes, for servers that do not stream lists. An informer
// would ask for any version, which the server sends whole, and would trim only at the end.
func inPages(source toolscache.ListerWatcherWithContext) toolscache.ListerWatcher {
	pages := &pager.ListPager{PageSize: pageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			trim(item.(client.Object))
			return nil
		})
	}}
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{})
			return list, err
		},
	}
}

func (c *Cache) childrenOf(job client.ObjectKey) ([]client.Object, error) {
	var children []client.Object
	for _, indexer := range c.indexers {
		items, err := indexer.ByIndex(byJob, job.String())
		if err != nil {
			return nil, err
		}
		children = slices.Grow(children, len(items))
		for _, item := range items {
			children = append(children, item.(client.Object))
		}
	}
	return children, nil
}

// Options keeps unrelated pods out of memory, and of the others all but what the planner reads.
func (c *Cache) Options(namespace string) cache.Options {
	ours := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{v1.LabelOperator: v1.ControllerName})}
	children := map[client.Object]cache.ByObject{&corev1.Pod{}: ours, &corev1.Service{}: ours, &corev1.ConfigMap{}: ours}
	options := cache.Options{
		ByObject:                     children,
		DefaultUnsafeDisableDeepCopy: new(true),
		NewInformer:                  c.newInformer,
		DefaultTransform: func(item any) (any, error) {
			if o, ok := item.(client.Object); ok {
				trim(o)
			}
			return item, nil
		},
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}

func trim(o client.Object) {
	if job, ok := o.(*v1.TFJob); ok {
		job.ManagedFields = foreignWriters(job.ManagedFields)
		delete(job.Annotations, corev1.LastAppliedConfigAnnotation)
		return
	}
	o.SetManagedFields(nil)
	o.SetAnnotations(nil)
	switch o := o.(type) {
	case *corev1.Service:
		o.Spec, o.Status = corev1.ServiceSpec{}, corev1.ServiceStatus{}
	case *corev1.ConfigMap:
		for key := range o.Data {
			if strings.HasSuffix(key, plan.LogSuffix) {
				o.Data[key] = "" // A patch holds only what differs, so the stored text stays.
			}
		}
	case *corev1.Pod:
		o.Spec = trimSpec(o)
		o.Status = corev1.PodStatus{
			ObservedGeneration:    o.Status.ObservedGeneration,
			Phase:                 o.Status.Phase,
			Reason:                o.Status.Reason,
			Message:               o.Status.Message,
			Conditions:            o.Status.Conditions,
			InitContainerStatuses: trimContainers(o.Status.InitContainerStatuses),
			ContainerStatuses:     trimContainers(o.Status.ContainerStatuses),
		}
	}
}

func trimSpec(pod *corev1.Pod) corev1.PodSpec {
	whole := &pod.Spec
	spec := corev1.PodSpec{
		NodeName: whole.NodeName, RestartPolicy: whole.RestartPolicy, ReadinessGates: whole.ReadinessGates,
		ActiveDeadlineSeconds: whole.ActiveDeadlineSeconds,
	}
	// Without a hash, only its program tells which template a pod is of.
	compared := pod.Labels[v1.LabelTemplate] == "" && (pod.Status.Phase == corev1.PodPending || metav1.GetControllerOfNoCopy(pod) == nil)
	outgrown := plan.RanOutOfMemory(pod)
	if outgrown {
		spec.Resources = whole.Resources
	}
	keep := func(containers []corev1.Container) (kept []corev1.Container) {
		for i := range containers {
			c := &containers[i]
			trimmed := corev1.Container{Name: c.Name, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules}
			main := c.Name == v1.ContainerName
			if main && compared {
				trimmed.Image, trimmed.Command, trimmed.Args, trimmed.Env = c.Image, c.Command, c.Args, c.Env
			}
			if main && outgrown {
				trimmed.Resources = c.Resources
			}
			if main && (compared || outgrown || c.RestartPolicy != nil) || len(c.RestartPolicyRules) > 0 {
				kept = append(kept, trimmed)
			}
		}
		return kept
	}
	spec.InitContainers, spec.Containers = keep(whole.InitContainers), keep(whole.Containers)
	if whole.NodeName == "" {
		spec.SchedulerName, spec.SchedulingGates, spec.ResourceClaims = whole.SchedulerName, whole.SchedulingGates, whole.ResourceClaims
	}
	if plan.Silent(pod) {
		spec.Tolerations = whole.Tolerations
	}
	return spec
}

func trimContainers(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{
			Name: s.Name, State: s.State, LastTerminationState: s.LastTerminationState, RestartCount: s.RestartCount,
		}
	}
	return statuses
}
