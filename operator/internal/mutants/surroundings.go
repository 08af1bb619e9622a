package main

import (
	"context"
	"net/http"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var firstToken sync.Map

var _ = mutant("reads-its-token-once", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	first, _ := firstToken.LoadOrStore("", request.Header.Get("Authorization"))
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", first.(string))
	return real.RoundTrip(request)
}), "renewed-token-ignored")

var _ = mutant("takes-local-time-for-utc", misreading(func(in *plan.Input) {
	_, offset := in.Now.Local().Zone()
	in.Now = in.Now.Add(time.Duration(offset) * time.Second)
}), "status-follows-pods")

// It takes a request that its own shutdown has cancelled for one that failed, and clears up after it.
var _ = mutant("clears-up-as-it-stops", app.Hooks{Transport: func(real http.RoundTripper) http.RoundTripper {
	stopping, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM) // It lasts as long as the process.
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := real.RoundTrip(request)
		if err != nil && stopping.Err() != nil && request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/pods") {
			undo := withBody(request.WithContext(context.Background()), nil)
			undo.Method, undo.URL.Path = http.MethodDelete, request.URL.Path+"/running-worker-0"
			if reply, err := real.RoundTrip(undo); err == nil {
				_ = reply.Body.Close()
			}
		}
		return response, err
	})
}}, "rollout-harms-jobs")

var _ = mutant("reads-only-the-first-owner", misreading(func(in *plan.Input) {
	in.Pods = slices.DeleteFunc(slices.Clone(in.Pods), func(pod *corev1.Pod) bool {
		return metav1.IsControlledBy(pod, in.Job) && pod.OwnerReferences[0].UID != in.Job.UID
	})
}), "others-changes-disturb-job")

var _ = mutant("replaces-injected-pods", misacting(func(in plan.Input, out *plan.Result) {
	spec := v1.Resolve(in.Job, in.Config.Defaults)
	for _, pod := range in.Pods {
		if len(pod.Status.ContainerStatuses) > len(spec.Role(roleOf(in, pod)).Template.Spec.Containers) && out.Status == nil {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "table-of-shapes")

var _ = mutant("deletes-without-grace", misacting(func(_ plan.Input, out *plan.Result) {
	out.Delete, out.ForceDelete = nil, append(out.ForceDelete, out.Delete...)
}), "grace-period-cut-short", "one-live-pod-per-replica")
