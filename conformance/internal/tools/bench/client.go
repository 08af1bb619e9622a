package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// A user sends a few requests at once, and the bare client as many as our operator can.
const userRequests, bareRequests = 8, 64

// onlyMetadata asks for the reply that costs the server least.
const onlyMetadata = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

var tfJobs = schema.GroupVersionResource{Group: "kubeflow.org", Version: "v1", Resource: "tfjobs"}

// writer plays the user, the kubelet and the bare client. It decodes no reply that it does not need.
type writer struct{ core typedcorev1.CoreV1Interface }

func newWriter(config *rest.Config) (writer, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	secure, err := rest.TLSConfigFor(config)
	if err != nil {
		return writer{}, err
	}
	// HTTP/1.1 costs both sides less than HTTP/2, but client-go's own transport keeps only 25 connections open.
	transport, err := rest.HTTPWrappersForConfig(config, &http.Transport{TLSClientConfig: secure, MaxIdleConnsPerHost: bareRequests})
	if err != nil {
		return writer{}, err
	}
	core, err := typedcorev1.NewForConfigAndClient(config, &http.Client{Transport: transport})
	return writer{core}, err
}

// each goes through the items at a user's pace.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	return inParallel(ctx, userRequests, items, do)
}

func inParallel[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// createNamespace returns once pods can be created in it.
func (w writer) createNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := w.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		_, err := w.core.ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
}

func onJobs(request *rest.Request, namespace string) *rest.Request {
	return request.AbsPath("/apis", tfJobs.Group, tfJobs.Version).Namespace(namespace).Resource(tfJobs.Resource).
		SetHeader("Accept", onlyMetadata)
}

func (w writer) submit(ctx context.Context, j job) error {
	return onJobs(w.core.RESTClient().Post(), j.namespace).SetHeader("Content-Type", runtime.ContentTypeJSON).
		Body(j.manifest()).Do(ctx).Error()
}

// submitFinished leaves the job as an operator would have an hour ago.
func (w writer) submitFinished(ctx context.Context, j job) error {
	if err := w.submit(ctx, j); err != nil {
		return err
	}
	return w.writeSuccess(ctx, j)
}

func (w writer) writeSuccess(ctx context.Context, j job) error {
	then := metav1.NewTime(time.Now().Add(-time.Hour))
	condition := func(kind, status string) map[string]any {
		return map[string]any{
			"type": kind, "status": status, "reason": "TFJob" + kind, "message": kind, "lastUpdateTime": then, "lastTransitionTime": then,
		}
	}
	counts := map[string]map[string]int{}
	for role, n := range j.counts() {
		counts[role] = map[string]int{"succeeded": n}
	}
	patch := mustJSON(map[string]any{"status": map[string]any{
		"startTime": then, "completionTime": then, "replicaStatuses": counts,
		"conditions": []any{condition("Created", "True"), condition("Running", "False"), condition("Succeeded", "True")},
	}})
	return onJobs(w.core.RESTClient().Patch(types.MergePatchType), j.namespace).Name(j.name).SubResource("status").
		Body(patch).Do(ctx).Error()
}

// child is an object for the bare client to post and delete.
type child struct {
	resource string
	object   object
}

func (w writer) post(ctx context.Context, c child) error {
	return w.core.RESTClient().Post().Namespace(c.object.GetNamespace()).Resource(c.resource).Body(c.object).Do(ctx).Error()
}

func (w writer) remove(ctx context.Context, c child) error {
	return w.core.RESTClient().Delete().Namespace(c.object.GetNamespace()).Resource(c.resource).Name(c.object.GetName()).Do(ctx).Error()
}

// prepareChildren builds the pods and Services of jobs that share a namespace. A ConfigMap stands in as their owner.
func (w writer) prepareChildren(ctx context.Context, jobs []job) ([]child, error) {
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}
	owner, err := w.core.ConfigMaps(jobs[0].namespace).Create(ctx, owner, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	var children []child
	for _, j := range jobs {
		pods, services := j.children(*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap")))
		for i := range pods {
			children = append(children, child{"pods", pods[i]}, child{"services", services[i]})
		}
	}
	return children, nil
}

func (w writer) start(ctx context.Context, r replica) error {
	return w.setStatus(ctx, r, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
}

func (w writer) exitChief(ctx context.Context, j job) error {
	exit := &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}
	return w.setStatus(ctx, j.chief(), corev1.PodSucceeded, corev1.ContainerState{Terminated: exit})
}

func (w writer) failChief(ctx context.Context, j job) error {
	exit := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", FinishedAt: metav1.Now()}
	return w.setStatus(ctx, j.chief(), corev1.PodFailed, corev1.ContainerState{Terminated: exit})
}

func (w writer) setStatus(ctx context.Context, r replica, phase corev1.PodPhase, state corev1.ContainerState) error {
	container := podSpec().Containers[0]
	patch := mustJSON(map[string]corev1.PodStatus{"status": {Phase: phase, ContainerStatuses: []corev1.ContainerStatus{
		{Name: container.Name, Image: container.Image, State: state, Ready: state.Running != nil},
	}}})
	err := w.core.RESTClient().Patch(types.MergePatchType).Namespace(r.job.namespace).Resource("pods").Name(r.name()).
		SubResource("status").Body(patch).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("setting pod %s to %s: %w", r.name(), phase, err)
	}
	return nil
}

// ownRequests is what the writer sends to take the jobs from submission to their chiefs' exit.
func ownRequests(jobs []job) requests {
	return requests{
		{"POST", tfJobs.Resource, false}: len(jobs),
		{"PATCH", "pods/status", false}:  len(replicasOf(jobs...)) + len(jobs),
	}
}
