package emulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/tfjoblab/tfjoblab/emulator/internal/controlplane"
	"github.com/tfjoblab/tfjoblab/emulator/internal/feed"
	"github.com/tfjoblab/tfjoblab/emulator/internal/scheduler"
)

// SchedulerOptions configures StartScheduler.
type SchedulerOptions struct {
	Namespace string
	// Nodes take the pods in turn, whatever their taints and their room.
	Nodes []string
	// HoldGangs keeps each PodGroup waiting until AdmitGang.
	HoldGangs bool
}

// Scheduler is a Node's scheduler and gang stand-in on their own, for a cluster with real kubelets.
// It binds every pod of its namespace, so none should name a scheduler that the cluster runs.
type Scheduler struct {
	scheduler *scheduler.Scheduler
	stop      context.CancelFunc
	err       atomic.Pointer[error]
}

// PodGroupCRDs returns the CRDs of the PodGroups that a Scheduler serves.
func PodGroupCRDs() ([]*unstructured.Unstructured, error) { return controlplane.PodGroupCRDs() }

// StartScheduler returns once the scheduler watches its pods. ctx bounds only the start.
func StartScheduler(ctx context.Context, config *rest.Config, opts SchedulerOptions) (*Scheduler, error) {
	if len(opts.Nodes) == 0 {
		return nil, errors.New("a scheduler needs a node")
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dyn, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	s := &Scheduler{stop: stop}
	pods := feed.New(life, coreinformers.NewPodInformer(client, opts.Namespace, 0, nil), func(*corev1.Pod, bool) { s.scheduler.Wake() })
	var binds atomic.Uint32
	s.scheduler = scheduler.New(life, client, dyn, scheduler.Options{
		Serves: func(pod *corev1.Pod) bool { return slices.Contains(opts.Nodes, pod.Spec.NodeName) },
		Place: func(context.Context, *corev1.Pod) (string, error) {
			return opts.Nodes[int(binds.Add(1))%len(opts.Nodes)], nil
		},
		Namespace: opts.Namespace, HoldGangs: opts.HoldGangs, Pods: pods.List, Report: s.report,
	})
	if err := pods.Wait(ctx); err != nil {
		stop()
		return nil, fmt.Errorf("start the scheduler: %w", err)
	}
	go s.scheduler.Run(life)
	return s, nil
}

func (s *Scheduler) report(err error) {
	if scheduler.RefusedForGood(err) {
		s.err.CompareAndSwap(nil, &err)
	}
}

// Hold is Node.Hold.
func (s *Scheduler) Hold(match func(*corev1.Pod) bool) { s.scheduler.Hold(match) }

// AdmitGang is Node.AdmitGang.
func (s *Scheduler) AdmitGang(ctx context.Context, namespace, name string) error {
	return s.scheduler.AdmitGang(ctx, namespace, name)
}

// Err returns the first request that the API server refused for good.
func (s *Scheduler) Err() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Stop leaves the pods as they are.
func (s *Scheduler) Stop() { s.stop() }
