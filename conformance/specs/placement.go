package specs

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var placementSpecs = []spec{
	gangShortAfterFinish, coschedulingShortAfterFinish, minresourcesMissPodLimits, hostNetworkPortClash, peersUnresolvableUntilReady,
	createsInDyingNamespace, quotaSplitBetweenJobs, stuckCreatingUnexplained, failedInitContainerUnnamed,
}

// expectChiefToReturn replaces the chief of a gang one of whose workers has finished.
func expectChiefToReturn(s *Scenario, meanwhile func(finished Replica)) {
	job := s.Start(TFJob().Chief().Workers(2).Restart(EveryRole, "OnFailure"))
	job.Replica("worker-1").Exit(0)
	job.Given(countSucceeded("Worker", 1))
	meanwhile(job.Replica("worker-1"))

	job.Replica("chief-0").ForceDelete()

	job.EventuallyUnfinished(HaveReplaced("chief-0"))
}

var gangShortAfterFinish = spec{id: "gang-short-after-finish", body: func(s *Scenario) { expectChiefToReturn(s, Replica.ForceDelete) }}

var coschedulingShortAfterFinish = spec{id: "coscheduling-short-after-finish", body: func(s *Scenario) { expectChiefToReturn(s, func(Replica) {}) }}

var minresourcesMissPodLimits = spec{id: "minresources-miss-pod-limits", body: func(s *Scenario) {
	s.Use(HeldGangs())

	job := s.Submit(TFJob().Workers(2).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers, t.Spec.Containers[0].Resources = nil, corev1.ResourceRequirements{}
		t.Spec.Resources = &corev1.ResourceRequirements{Limits: cpu("100m")}
	}))

	job.PodGroup()
	job.Eventually(HaveGang(Gang{MinResources: cpu("200m")}))
}}

var hostNetworkPortClash = spec{id: "host-network-port-clash", body: func(s *Scenario) {
	s.HoldPods()

	job := s.Submit(listenOn(TFJob().Workers(2), EveryRole, corev1.ContainerPort{ContainerPort: 2222}).
		Template(EveryRole, func(t *corev1.PodTemplateSpec) { t.Spec.HostNetwork = true }))

	job.Eventually(HavePods("worker-0", "worker-1"), exposePorts("worker-0", 2222))
}}

var peersUnresolvableUntilReady = spec{id: "peers-unresolvable-until-ready", body: func(s *Scenario) {
	job := s.Submit(TFJob().Workers(2).Trains(faketf.Script{Strategy: faketf.MultiWorker, Steps: steps}).
		Template(EveryRole, func(t *corev1.PodTemplateSpec) {
			t.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/group-formed"}}
		}))

	job.Eventually(BeSucceeded())
}}

var createsInDyingNamespace = spec{id: "creates-in-dying-namespace", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))
	terminating := apierrors.NewForbidden(corev1.Resource("pods"), "train-worker-0", errors.New("the namespace is being terminated"))
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	creates := Calls{Verb: "create", Resource: "pods"}
	refusal := s.Refuse(creates, terminating, UntilLifted)

	requests := s.RequestsAfter(func() {
		vanish(s, job.Replica("worker-0"))
		refusal.Await()
	})

	// An operator's own status writes may wake it for a few more tries.
	atMost(s, 3, "attempts to create a pod", creates.Among(requests))
}}

// limitPods returns once a ResourceQuota of that many pods is in force.
func limitPods(s *Scenario, n int64) {
	limit := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(n, resource.DecimalSI)}
	s.Do("limit the namespace to "+limit.Pods().String()+" pods", func(ctx context.Context, api client.Client) error {
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "pods"}, Spec: corev1.ResourceQuotaSpec{Hard: limit}}
		err := api.Create(ctx, quota)
		if apierrors.IsAlreadyExists(err) {
			err = api.Patch(ctx, quota, client.Merge)
		}
		return errors.Join(err, wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			err := api.Get(ctx, client.ObjectKeyFromObject(quota), quota)
			return quota.Status.Hard.Pods().Equal(*limit.Pods()), err
		}))
	})
}

var quotaSplitBetweenJobs = spec{id: "quota-split-between-jobs", body: func(s *Scenario) {
	s.Use(Disruptive())
	limitPods(s, 2)
	first := s.Submit(TFJob().Named("first").Workers(4))
	first.Given(HaveRunningPods(2))
	first.Consistently(BeUnfinished()) // Its retries slow down meanwhile.

	limitPods(s, 4)
	second := s.Submit(TFJob().Named("second").Workers(4))

	first.Eventually(HaveRunningPods(4))
	first.Delete(metav1.DeletePropagationBackground)
	limitPods(s, 8)
	second.Eventually(HaveRunningPods(4))
}}

var stuckCreatingUnexplained = spec{id: "stuck-creating-unexplained", body: func(s *Scenario) {
	job := s.Submit(behindGate(TFJob().Workers(1)))
	pod := job.Replica("worker-0").Pod().DeepCopy()

	s.Do(pod.Name+" has been in ContainerCreating for long", func(ctx context.Context, api client.Client) error {
		return api.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{
			"conditions":[{"type":"PodScheduled","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z"}],
			"containerStatuses":[{"name":"tensorflow","image":"x","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"ContainerCreating"}}}]}}`)))
	})

	job.EventuallyUnfinished(haveConditionSaying(pod.Name), HaveWarning(pod.Name))
}}

var failedInitContainerUnnamed = spec{id: "failed-init-container-unnamed", body: func(s *Scenario) {
	job := s.Submit(failingInit(loneWorker("ExitCode")).BackoffLimit(1))

	job.Eventually(Or(HaveWarning("download"), haveConditionSaying("download")))
}}
