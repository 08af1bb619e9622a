package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// misseeing returns copies of the children with a change made, since the cache shares the originals.
func misseeing[T plan.Object](children []T, change func(T)) []T {
	copies := make([]T, len(children))
	for i, child := range children {
		copies[i] = child.DeepCopyObject().(T)
		change(copies[i])
	}
	return copies
}

var _ = mutant("services-have-no-owner", misbuilding(func(service *corev1.Service) { service.OwnerReferences = nil }),
	"service-lacks-owner")

var _ = mutant("creates-services-only-at-the-start", misacting(func(in plan.Input, out *plan.Result) {
	if in.Job.Status.Is(v1.Running) {
		out.Create = slices.DeleteFunc(out.Create, is[*corev1.Service])
	}
}), "deleted-service-comes-back")

var _ = mutant("crashes-on-a-deleted-job", app.Hooks{Planner: func(real plan.Func) plan.Func {
	return func(in plan.Input) plan.Result {
		if in.Job == nil {
			os.Exit(2)
		}
		return real(in)
	}
}}, "job-deletion-crashes-operator")

var _ = mutant("owns-every-pod-with-its-labels", misreading(func(in *plan.Input) {
	in.Pods = misseeing(in.Pods, func(pod *corev1.Pod) {
		if !metav1.IsControlledBy(pod, in.Job) {
			pod.DeletionTimestamp = nil // Old releases read the phase alone.
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(in.Job, v1.Kind)}
		}
	})
}), "recreated-job-inherits-old-state", "same-name-other-kind-confusion")

var _ = mutant("stalls-after-a-name-clash", stallingAfter(func(in plan.Input) bool {
	return slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, in.Job) })
}), "recreated-job-waits-minutes")

var _ = mutant("crashes-on-an-orphan", misreading(func(in *plan.Input) {
	orphan := slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool { return len(pod.OwnerReferences) == 0 })
	if orphan && in.Job.DeletionTimestamp == nil {
		os.Exit(2)
	}
}), "orphan-adoption-crashes-operator")

var _ = mutant("backs-off-by-name", func() app.Hooks {
	var failed sync.Map // The UID of the last job of each name that had three pods fail.
	return misacting(func(in plan.Input, out *plan.Result) {
		if ledger := in.Job.Status.Condition(v1.Ledger); ledger != nil && strings.Contains(ledger.Message, `"restarts":3`) {
			failed.Store(in.Job.Name, in.Job.UID)
		}
		if uid, has := failed.Load(in.Job.Name); has && uid != in.Job.UID {
			out.Create = nil
		}
	})
}(), "recreated-job-waits-minutes")

// Its own check that a job is current is answered from its cache.
var _ = mutant("adopts-for-a-stale-job", func() app.Hooks {
	var cached atomic.Pointer[v1.TFJob]
	hooks := misreading(func(in *plan.Input) { cached.Store(in.Job) })
	hooks.Transport = sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
		job := cached.Load()
		if job == nil || request.Method != http.MethodGet || !strings.HasSuffix(request.URL.Path, "/tfjobs/"+job.Name) {
			return real.RoundTrip(request)
		}
		kind := metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "PartialObjectMetadata"}
		body, err := json.Marshal(metav1.PartialObjectMetadata{TypeMeta: kind, ObjectMeta: job.ObjectMeta})
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(body)), Request: request}, err
	}).Transport
	return hooks
}(), "stale-job-takes-back-orphans")

// lastOwned holds the last version of each pod that its job controlled, by name.
var lastOwned sync.Map

var handedOver atomic.Bool

// No news of a pod reaches its job once it has another controller.
var _ = mutant("misses-a-change-of-controller", misreading(func(in *plan.Input) {
	for _, pod := range in.Pods {
		if metav1.IsControlledBy(pod, in.Job) {
			lastOwned.Store(pod.Name, pod)
		} else {
			handedOver.Store(true)
		}
	}
	if handedOver.Load() {
		in.Pods = nil
		for _, pod := range lastOwned.Range {
			in.Pods = append(in.Pods, pod.(*corev1.Pod))
		}
	}
}), "changed-controller-not-noticed")

var _ = mutant(amending("may-not-update-finalizers", amendment{"ClusterRole", "tfjob-operator", "remove", "/rules/2", nil}), app.Hooks{},
	"finalizers-permission-missing")
