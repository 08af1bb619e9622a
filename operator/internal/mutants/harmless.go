package main

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var _ = harmless("slower", sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	time.Sleep(300 * time.Millisecond)
	return real.RoundTrip(request)
}))

// Services wait for a pass in which no pod is created or deleted, and the last replica comes first.
var _ = harmless("another-write-order", misacting(func(_ plan.Input, out *plan.Result) {
	for _, children := range []*[]plan.Object{&out.Create, &out.Delete} {
		slices.Reverse(*children)
		if slices.ContainsFunc(*children, is[*corev1.Pod]) && !out.DeleteJob {
			*children = slices.DeleteFunc(*children, is[*corev1.Service])
		}
	}
}))

var _ = harmless("every-count-at-once", misacting(func(_ plan.Input, out *plan.Result) { out.CanWait = false }))

// The operator patches status, and Kubeflow's puts it.
var _ = harmless(amending("update-for-patch", granting("update", "tfjobs/status")), puttingStatus)

var puttingStatus = sending(func(request *http.Request, real http.RoundTripper) (*http.Response, error) {
	if !isStatusWrite(request) {
		return real.RoundTrip(request)
	}
	var patch [2]struct{ Value json.RawMessage } // The resourceVersion, then the status.
	data, err := io.ReadAll(request.Body)
	if err == nil {
		err = json.Unmarshal(data, &patch)
	}
	if err != nil {
		return nil, err
	}
	job, err := json.Marshal(map[string]any{
		"apiVersion": v1.Kind.GroupVersion().String(), "kind": v1.Kind.Kind, "status": patch[1].Value,
		"metadata": map[string]any{"name": path.Base(path.Dir(request.URL.Path)), "resourceVersion": patch[0].Value},
	})
	if err != nil {
		return nil, err
	}
	request = withBody(request, job)
	request.Method = http.MethodPut
	request.Header.Set("Content-Type", "application/json")
	return real.RoundTrip(request)
})

// A message keeps its causes, which requirements may ask for, in other surroundings. The planner sees its own wording.
var _ = harmless("other-messages", planning(func(in plan.Input, real plan.Func) plan.Result {
	const before, after = "Please note (", ")"
	reword := func(status *v1.Status, change func(string) string) {
		for i, c := range status.Conditions {
			if slices.Contains([]v1.ConditionType{v1.Running, v1.Suspended, v1.Succeeded, v1.Failed}, c.Type) {
				status.Conditions[i].Message = change(c.Message)
			}
		}
	}
	reword(&in.Job.Status, func(text string) string { return strings.TrimSuffix(strings.TrimPrefix(text, before), after) })
	out := real(in)
	for i, event := range out.Events {
		out.Events[i].Message = before + event.Message + after
	}
	if out.Status != nil {
		out.Status = out.Status.DeepCopy()
		reword(out.Status, func(text string) string { return before + text + after })
	}
	return out
}))

var _ = harmless("extra-labels", misacting(func(_ plan.Input, out *plan.Result) {
	with := func(old map[string]string, key string) map[string]string {
		grown := map[string]string{key: "example"}
		maps.Copy(grown, old)
		return grown
	}
	for _, child := range out.Create {
		child.SetLabels(with(child.GetLabels(), "vendor.example.com/build"))
		child.SetAnnotations(with(child.GetAnnotations(), "vendor.example.com/note"))
	}
}))
