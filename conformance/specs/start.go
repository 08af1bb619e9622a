package specs

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var startSpecs = []spec{
	hostNetworkPeersUnresolvable, simultaneousJobsSplitQuota, quotaHoldersNeverGiveWay, correctedTemplateIgnored,
	unstartedPodUnexplained, resumedJobShownSuspended, namespaceDefaultsIgnored, createsInDyingNamespace, quotaSplitBetweenJobs,
	stuckCreatingUnexplained, failedInitContainerUnnamed, refusedCreatesFloodServer,
}

var hostNetworkPeersUnresolvable = spec{id: "host-network-peers-unresolvable", body: func(s *Scenario) {
	s.HoldPods()

	job := s.Submit(TFJob().Workers(2).Template(EveryRole, func(t *corev1.PodTemplateSpec) { t.Spec.HostNetwork = true }))

	Expect(job.Replica("worker-0").Pod().Spec.DNSPolicy).
		To(Equal(corev1.DNSClusterFirstWithHostNet), "a dnsPolicy under which Services resolve")
}}

var simultaneousJobsSplitQuota = spec{id: "simultaneous-jobs-split-quota", body: func(s *Scenario) {
	const size = 8
	s.Use(Disruptive(), NoProcesses())
	limitPods(s, size+2)
	var jobs []*Job

	unwatched(s, func() {
		for i := range 3 {
			jobs = append(jobs, s.Submit(TFJob().Named(fmt.Sprint("sweep-", i)).Workers(size)))
		}
	})

	for n := int64(1); len(jobs) > 0; n++ {
		whole := -1
		s.Eventually("one job at a time to get all its pods", func() (err error) {
			whole = slices.IndexFunc(jobs, func(job *Job) bool { err = job.Check(HaveRunningPods(size)); return err == nil })
			return err
		})
		jobs[whole].Expect(Have("lost no pod", deletedPods, BeEmpty()))
		jobs = slices.Delete(jobs, whole, whole+1)
		limitPods(s, (n+1)*size+2) // As much room as the end of that job would make.
	}
}}

var quotaHoldersNeverGiveWay = spec{id: "quota-holders-never-give-way", body: func(s *Scenario) {
	s.Use(Disruptive())
	manifest, known := observed(s)
	limitPods(s, 2)
	first := s.Submit(manifest.Named("first").Workers(4))
	first.Given(HaveRunningPods(2))
	// The second job gets its part as it would while the first one's pods are refused for another reason.
	var refusals []*Fault
	for i := range 4 {
		creation := Calls{Verb: "create", Resource: "pods", Name: fmt.Sprint("first-worker-", i)}
		refusals = append(refusals, s.Refuse(creation, webhookDown, UntilLifted).Optional())
	}
	first.Given(haveConditionSaying("exceeded quota"))
	s.Given("the first job's pods to be refused", func() error {
		if !slices.ContainsFunc(refusals, func(f *Fault) bool { return f.Fired() > 1 }) {
			return errors.New("none was, twice")
		}
		return nil
	})
	limitPods(s, 4)
	second := s.Submit(manifest.Named("second").Workers(4))
	second.Given(HaveRunningPods(2))

	for _, refusal := range refusals {
		refusal.Lift()
	}

	first.EventuallyUnfinishedAfter(known+backOff(1), HaveRunningPods(4))
	second.Expect(BeUnfinished(), HaveNoPods())
	limitPods(s, 8)
	second.EventuallyUnfinished(HaveRunningPods(4))
}}

var correctedTemplateIgnored = spec{id: "corrected-template-ignored", body: func(s *Scenario) {
	job := s.Submit(TFJob().Chief().Workers(1).BackoffLimit(0).Template("Worker", func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Image = "registry.invalid/trainer:typo"
	}))
	job.Given(HaveRunning("chief-0"), haveConditionSaying("worker-0"))

	stored := job.Snapshot().Object.DeepCopy()
	s.Do("correct the worker's image, and edit the chief too", func(ctx context.Context, api client.Client) error {
		return api.Patch(ctx, stored, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[
			{"op":"replace","path":"/spec/tfReplicaSpecs/Worker/template/spec/containers/0/image","value":%q},
			{"op":"add","path":"/spec/tfReplicaSpecs/Chief/template/spec/terminationGracePeriodSeconds","value":7}]`, s.Image())))
	})

	job.EventuallyUnfinished(HaveReplaced("worker-0"), BeRunning(), haveSpared("chief-0"))
}}

var unstartedPodUnexplained = spec{id: "unstarted-pod-unexplained", body: func(s *Scenario) {
	manifest := TFJob().Workers(1).Annotate(idleGrace, "1s")
	jobs := []struct {
		*Job
		cause string
	}{
		{s.Submit(behindGate(manifest.Named("gated"))), "example.com/hold"},
		{s.Submit(manifest.Named("initializing").Template(EveryRole, func(t *corev1.PodTemplateSpec) {
			t.Spec.InitContainers = []corev1.Container{builder.Container("wait-for-data", faketf.Script{Strategy: faketf.Idle})}
		})), "wait-for-data"},
	}

	for _, job := range jobs {
		job.EventuallyUnfinishedAfter(2*time.Second, haveConditionSaying(job.cause), HaveWarning(job.Name+"-worker-0"))
	}
}}

var resumedJobShownSuspended = spec{id: "resumed-job-shown-suspended", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Start(TFJob().Workers(1))
	job.Suspend()
	job.Given(BeSuspended(), HaveNoPods())
	s.HoldPods()

	job.Resume()

	job.Given(HavePods("worker-0"), Not(BeSuspended()))
	job.Eventually(Have("a last condition that is True", func(s Snapshot) string {
		return s.Status.Conditions[len(s.Status.Conditions)-1].Status
	}, Equal("True")))
}}

var namespaceDefaultsIgnored = spec{id: "namespace-defaults-ignored", body: func(s *Scenario) {
	const key = "tfjoblab.io/ignore-sidecars"
	manifest := TFJob().Workers(1).Sidecar(EveryRole, "agent")
	plain, own := s.Start(manifest.Named("plain")), s.Start(manifest.Named("own").Annotate(key, ""))
	plain.Replica("worker-0").Exit(0)
	own.Replica("worker-0").Exit(0)
	awaitWitness(s)
	plain.Consistently(BeUnfinished())

	s.Do("annotate the namespace", func(ctx context.Context, api client.Client) error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
		return api.Patch(ctx, namespace, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+key+`":"agent"}}}`)))
	})

	plain.Eventually(BeSucceeded())
	own.Consistently(BeUnfinished())
}}

// limitPods returns once a ResourceQuota of that many pods is in force.
func limitPods(s *Scenario, n int64) {
	limit := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(n, resource.DecimalSI)}
	s.Do("limit the namespace to "+limit.Pods().String()+" pods", func(ctx context.Context, api client.Client) error {
		quota := &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "pods"},
			Spec:       corev1.ResourceQuotaSpec{Hard: limit},
		}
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

var createsInDyingNamespace = spec{id: "creates-in-dying-namespace", body: func(s *Scenario) {
	job := s.Start(TFJob().Workers(1))
	terminating := apierrors.NewForbidden(corev1.Resource("pods"), "train-worker-0", errors.New("the namespace is being terminated"))
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	creates := Calls{Verb: "create", Resource: "pods"}
	refusal := s.Refuse(creates, terminating, UntilLifted)

	requests := s.RequestsAfter(func() {
		deleteUnwatched(s, job.Replica("worker-0"))
		refusal.Await()
	})

	// An operator's own status writes may wake it for a few more tries.
	atMost(s, 3, "attempts to create a pod", creates.Among(requests))
}}

var quotaSplitBetweenJobs = spec{id: "quota-split-between-jobs", body: func(s *Scenario) {
	s.Use(Disruptive())
	limitPods(s, 2)
	first := s.Submit(TFJob().Named("first").Workers(4))
	first.Given(HaveRunningPods(2))
	first.Given(haveConditionSaying("limited: pods=2"))
	limitPods(s, 3)
	first.Eventually(HaveRunningPods(3), haveConditionSaying("limited: pods=3"))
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

	pod := job.Replica("worker-0").Do("%s has been in ContainerCreating for long", func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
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

var refusedCreatesFloodServer = spec{id: "refused-creates-flood-server", body: func(s *Scenario) {
	const size = 64
	s.Use(Disruptive(), NoProcesses())
	creates := Calls{Verb: "create", Resource: "pods"}
	refusal := s.Refuse(creates, overQuota("pods", ""), UntilLifted)
	job := s.Submit(TFJob().Workers(size))
	refusal.Await()
	tries := func(now Snapshot) map[string]int {
		byPod := map[string]int{}
		for _, r := range creates.Among(RequestsIn(now.History)) {
			byPod[r.Name]++
		}
		return byPod
	}

	job.GivenPer("failed-create-stalls-retry", Have("had a pod tried again", tries, ContainElement(BeNumerically(">", 1))))

	podsTried := func(now Snapshot) int { return len(tries(now)) }
	job.Consistently(Have("had at most half of its pods tried", podsTried, BeNumerically("<=", size/2)))
}}
