package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const byPod = "pod"

// kills follows the events with which kubelets announce that they stop a tensorflow container.
// After some evictions and failed probes, nothing else tells an exit 0 on SIGTERM from a success.
type kills struct{ *optionalWatch }

func newKills(ctx context.Context, options Options) (kills, error) {
	killing := fields.Set{"reason": "Killing", "involvedObject.fieldPath": "spec.containers{" + v1.ContainerName + "}"}
	source := toolscache.NewListWatchFromClient(options.Core.RESTClient(), "events", options.Namespace, killing.AsSelector())
	informer := toolscache.NewSharedIndexInformer(source, &corev1.Event{}, 0, toolscache.Indexers{byPod: func(item any) ([]string, error) {
		return []string{string(item.(*corev1.Event).InvolvedObject.UID)}, nil
	}})
	w, err := startOptionalWatch(ctx, informer, "events", "exit 0 after an eviction with no mark counts as a success", func(item any) {
		if e, ok := item.(*corev1.Event); ok {
			*e = corev1.Event{
				ObjectMeta:     metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name, ResourceVersion: e.ResourceVersion},
				InvolvedObject: corev1.ObjectReference{UID: e.InvolvedObject.UID}, LastTimestamp: e.LastTimestamp,
			}
		}
	})
	return kills{w}, err
}

// of waits for the first list if there is an exit to judge, since that may have come while no operator ran.
func (k kills) of(pods []*corev1.Pod) map[types.UID]time.Time {
	killed := map[types.UID]time.Time{}
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			continue
		}
		k.awaitFirstAnswer()
		events, _ := k.GetIndexer().ByIndex(byPod, string(pod.UID)) // The index exists.
		for _, item := range events {
			if at := item.(*corev1.Event).LastTimestamp.Time; at.After(killed[pod.UID]) {
				killed[pod.UID] = at
			}
		}
	}
	return killed
}
