package scenario

import (
	"context"
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TryScaleSubresource does what kubectl scale does, or returns why that was refused.
// Under a CRD with no such subresource the spec ends as unsupported.
func (j *Job) TryScaleSubresource(replicas int) (refusal error) {
	s := j.s
	s.requireScale()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return s.try(fmt.Sprintf("kubectl scale %s to %d", j.Name, replicas), func(ctx context.Context) error {
		return s.api.SubResource("scale").Patch(ctx, j.reference(), patch)
	})
}

// ScaleSubresource returns the job as an autoscaler sees it.
func (j *Job) ScaleSubresource() (scale autoscalingv1.Scale) {
	s := j.s
	s.requireScale()
	s.Do("read the scale of "+j.Name, func(ctx context.Context, api client.Client) error {
		var read unstructured.Unstructured
		if err := api.SubResource("scale").Get(ctx, j.reference(), &read); err != nil {
			return err
		}
		return runtime.DefaultUnstructuredConverter.FromUnstructured(read.Object, &scale)
	})
	return scale
}

func (s *Scenario) discoveryClient() *discovery.DiscoveryClient {
	server, err := discovery.NewDiscoveryClientForConfig(s.server)
	s.Must(err, "connecting to the cluster")
	return server
}

func (s *Scenario) requireScale() {
	served, err := s.discoveryClient().ServerResourcesForGroupVersion(s.JobKind().GroupVersion().String())
	s.Must(err, "listing the subresources of TFJob")
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "tfjobs/scale" }) {
		s.Unsupported("the installed CRD has no scale subresource")
	}
}
