//go:build real

package operator_test

import (
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
	"github.com/tfjoblab/tfjoblab/operator"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// severalCycles gives a scheduler that looks once a second the time to do the wrong thing.
const severalCycles = 4 * time.Second

// isolated is LoopbackOnly, once the control plane's programs are on this machine.
func isolated(t *testing.T) bool {
	g := NewWithT(t)
	found, err := emulator.FindBinaries(t.Context(), "")
	g.Expect(err).NotTo(HaveOccurred())
	if found.APIServer == "" || found.ControllerManager == "" {
		plane, err := emulator.StartControlPlane(t.Context(), emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd(), Progress: t.Output()})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(plane.Stop()).To(Succeed())
	}
	return emulatortest.LoopbackOnly(t)
}

// pathFrom returns the file or folder that a variable names.
func pathFrom(t *testing.T, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s must name a path (see CONTRIBUTING.md): %v", variable, err)
	}
	return path
}

// ownCluster has the operator's manifests in dir, and further CRDs.
func ownCluster(t *testing.T, dir string, crds ...*unstructured.Unstructured) *cluster {
	c := &cluster{}
	NewWithT(t).Expect(c.start(operator.Manifests(), dir, crds...)).To(Succeed())
	t.Cleanup(func() { _ = c.plane.Stop() })
	return c
}

// replaceNode gives the lab another kind of node.
func (l *lab) replaceNode(opts emulator.NodeOptions) {
	l.Expect(l.node.Stop()).To(Succeed())
	opts.Namespace = l.namespace
	var err error
	l.node, err = emulator.StartNode(l.t.Context(), l.plane.Config(), opts)
	l.Expect(err).NotTo(HaveOccurred())
	// A node that stayed would give a real scheduler room in the next test.
	l.t.Cleanup(func() { l.Expect(errors.Join(l.node.Err(), l.node.Stop())).To(Succeed()) })
}

func parseFile(t *testing.T, path string) []*unstructured.Unstructured {
	t.Helper()
	text, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return parse(t, string(text))
}

func cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

// sizedJob has a parameter server and workers, each of which asks for one CPU.
func (l *lab) sizedJob(name string, workers int32) *v1.TFJob {
	job := l.newJob(name)
	job.Spec.ReplicaSpecs = map[string]v1.ReplicaSpec{"PS": role(1, v1.RestartNever), "Worker": role(workers, v1.RestartExitCode)}
	for _, spec := range job.Spec.ReplicaSpecs {
		spec.Template.Spec.Containers[0].Resources.Requests = cpus("1")
	}
	return job
}

func (l *lab) podsOf(job string) ([]corev1.Pod, error) {
	list := &corev1.PodList{}
	err := l.admin.List(l.t.Context(), list, client.InNamespace(l.namespace), client.MatchingLabels{v1.LabelJob: job})
	return list.Items, err
}

// awaitRunning waits until the job has that many pods, all of them run, and it says so.
func (l *lab) awaitRunning(job string, pods int) {
	l.t.Helper()
	running := And(HaveField("Status.Phase", corev1.PodRunning), HaveField("DeletionTimestamp", BeNil()))
	l.Eventually(l.podsOf).WithArguments(job).Should(And(HaveLen(pods), HaveEach(running)))
	l.Eventually(func() bool { return l.status(job).Is(v1.Running) }).Should(BeTrue())
}

// record watches a kind in the lab's namespace. The function that it returns gives every version so far.
func (l *lab) record(kind schema.GroupVersionKind) func() []*unstructured.Unstructured {
	api, err := client.NewWithWatch(l.plane.Config(), client.Options{})
	l.Expect(err).NotTo(HaveOccurred())
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	// Starting from the server's cache, since a watch from "now" may time out on a kind that nobody writes.
	stream, err := api.Watch(l.t.Context(), list, &client.ListOptions{Namespace: l.namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	l.Expect(err).NotTo(HaveOccurred())
	var mu sync.Mutex
	var versions []*unstructured.Unstructured
	go func() {
		for event := range stream.ResultChan() {
			if o, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
				mu.Lock()
				versions = append(versions, o)
				mu.Unlock()
			}
		}
	}()
	return func() []*unstructured.Unstructured {
		mu.Lock()
		defer mu.Unlock()
		return versions
	}
}

func decode[T any](l *lab, objects []*unstructured.Unstructured) []T {
	typed := make([]T, len(objects))
	for i, o := range objects {
		l.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed[i])).To(Succeed())
	}
	return typed
}
