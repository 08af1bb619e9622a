package specs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

var surroundingsSpecs = []spec{renewedTokenIgnored, rolloutHarmsJobs, othersChangesDisturbJob}

func runToTheEnd(s *Scenario, name string) {
	job := s.Submit(TFJob().Named(name).Workers(1).Clean("All"))
	job.Eventually(BeRunning(), HaveRunningPods(1))
	job.Replica("worker-0").Exit(0)
	job.Eventually(BeSucceeded())
}

var renewedTokenIgnored = spec{id: "renewed-token-ignored", long: true, body: func(s *Scenario) {
	// client-go reads the file each minute, and Kubernetes' guide suggests every five.
	const period, periods = time.Minute, 5
	s.Use(NoProcesses(), FaultsLater())
	staying := s.Start(pair().Named("staying"))
	old := s.Operator().RenewToken()

	for round, uses := 1, -1; round <= periods && uses != old.Uses(); round++ {
		staying.ConsistentlyPast(period, BeRunning())
		uses = old.Uses()
		s.CutWatches("pods")
		s.CutWatches("tfjobs")
		runToTheEnd(s, fmt.Sprint("before-", round))
	}
	s.Step("the old token expires")
	old.Expire()
	s.CutWatches("pods")

	runToTheEnd(s, "after")
	staying.Expect(BeRunning(), haveRunOnce())
}}

var rolloutHarmsJobs = spec{id: "rollout-harms-jobs", body: func(s *Scenario) {
	s.Use(NoProcesses(), FaultsLater())
	running := s.Start(pair().Named("running").BackoffLimit(0))
	// The signal finds the operator in the middle of a request.
	stall, release := s.Stall(Calls{Verb: Write, Resource: "pods"})
	starting := s.Submit(pair().Named("starting").BackoffLimit(0))
	stall.Await()
	defer time.AfterFunc(s.Timeouts.Quiet, release).Stop()

	s.Operator().Terminate()
	release()
	s.Operator().Start()

	starting.EventuallyUnfinished(BeRunning(), HaveRunningPods(2), HaveServices("chief-0", "worker-0"), haveRunOnce())
	running.Expect(BeRunning(), HaveRunningPods(2), haveRunOnce(), haveHadServices(2))
	running.Replica("chief-0").Exit(0)
	running.Eventually(BeSucceeded())
}}

func isMarked(object metav1.Object) bool {
	return object.GetLabels()[action.Mark] != "" && object.GetAnnotations()[action.Mark] != ""
}

// debug does to a pod what kubectl debug and a kubelet do, for a shell that has exited with an error.
func debug(ctx context.Context, api client.Client, pod *corev1.Pod) error {
	const ended = `{"status":{"ephemeralContainerStatuses":[{"name":"debugger","state":{"terminated":{"exitCode":1,"reason":"Error"}}}]}}`
	container := fmt.Appendf(nil, `{"spec":{"ephemeralContainers":[{"name":"debugger","image":%q}]}}`, Image)
	err := api.SubResource("ephemeralcontainers").Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, container))
	if err != nil {
		return client.IgnoreNotFound(err) // Kubernetes has them from 1.23 on.
	}
	return api.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(ended)))
}

// The job is as a pipeline submits it: with a controller, a finalizer and labels of its own.
var othersChangesDisturbJob = spec{id: "others-changes-disturb-job", body: func(s *Scenario) {
	s.Use(NoProcesses())
	pipeline := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "pipeline"}}
	s.Create(pipeline)
	owner := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "name": pipeline.Name, "uid": string(pipeline.UID), "controller": true}
	job := s.Start(pair().Restart(EveryRole, "ExitCode").BackoffLimit(0).TTL(time.Hour).
		Set([]any{owner}, "metadata", "ownerReferences").Set([]any{HoldFinalizer}, "metadata", "finalizers").
		Set(map[string]any{"app.kubernetes.io/managed-by": "Helm", "job-name": "launcher"}, "metadata", "labels"))
	job.Given(HaveServices("chief-0", "worker-0"))

	chief := job.Replica("chief-0")
	second := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: pipeline.Name, UID: pipeline.UID}
	chief.Do("mark the job and %s, and give that a second owner", func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
		others, patch := s.Actions(), client.MergeFrom(pod.DeepCopy())
		pod.OwnerReferences = slices.Insert(pod.OwnerReferences, 0, second)
		return errors.Join(api.Patch(ctx, pod, patch),
			others.MeddleWith(ctx, others.Job(job.Name)), others.MeddleWithReplica(ctx, pod.Name))
	})
	if s.Has(site.NodeFaults) {
		chief.Do("debug %s", debug)
	}
	job.Consistently(BeRunning(), HaveRunningPods(2), haveRunOnce(), haveHadServices(2))
	job.Expect(HaveActive(2))

	chief.Exit(0)
	job.Eventually(BeSucceeded(), HavePods("chief-0"))
	job.Expect(To("keep the labels, annotations, owners and finalizers that others gave it and its pod", func(s Snapshot) bool {
		pod := s.Pod("chief-0")
		return isMarked(s.Object) && len(s.Object.GetOwnerReferences()) == 1 && slices.Contains(s.Object.GetFinalizers(), HoldFinalizer) &&
			isMarked(pod) && len(pod.OwnerReferences) == 2
	}))
	job.Set(nil, "metadata", "finalizers")
}}
