//go:build engine && linux

// Package parity holds the emulated node to a real kubelet: `make test-kubelet` plays the same pods on both.
package parity

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var (
	clusterName = flag.String("name", kind.DefaultName, "the kind cluster to reuse, or to make and delete")
	faketfPath  = flag.String("faketf", "../../../../../bin/faketf", "a static build of faketf")
)

const (
	patience = 4 * time.Minute
	hogArg   = "hog"
	// The hog takes twice its limit.
	hogLimit = 64 << 20
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == hogArg {
		time.Sleep(5 * time.Second) // to be seen running
		runtime.KeepAlive(bytes.Repeat([]byte{1}, 2*hogLimit))
		return
	}
	m.Run()
}

// site is a namespace on one of the two clusters.
type site struct {
	api       kubernetes.Interface
	namespace string
	// node is nil on kind.
	node    *emulator.Node
	control func(pod, container string, port int) (faketf.Control, error)
	// onKind holds each pod's play on kind, by the pod's name, so that the emulated node can take the same side in a race.
	onKind sync.Map
}

func (s *site) kubeletShowed(pod *corev1.Pod, state string) bool {
	kubelet, played := s.onKind.Load(pod.Name)
	return played && slices.ContainsFunc(kubelet.(*play).history(), regexp.MustCompile(state).MatchString)
}

func newSite(t *testing.T, config *rest.Config) *site {
	g, s := NewWithT(t), &site{api: kubernetes.NewForConfigOrDie(config)}
	namespaces := s.api.CoreV1().Namespaces()
	made, err := namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "parity-"}}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	s.namespace = made.Name
	t.Cleanup(func() {
		g.Expect(namespaces.Delete(context.Background(), s.namespace, metav1.DeleteOptions{})).To(Succeed())
	})
	g.Eventually(s.api.CoreV1().ServiceAccounts(s.namespace).Get).WithArguments(t.Context(), "default", metav1.GetOptions{}).Within(patience).ShouldNot(BeNil())
	return s
}

// images are the names that kind's nodes know. The emulated node ignores them.
type images struct{ faketf, hog string }

func onKind(t *testing.T) (*site, *kind.Cluster, images) {
	g := NewWithT(t)
	options := kind.Options{Name: *clusterName, Progress: t.Output()}
	existing, err := kind.Names()
	g.Expect(err).NotTo(HaveOccurred())
	if !slices.Contains(existing, options.Name) {
		options.Nodes = 2
	}
	c, err := kind.Up(t.Context(), options)
	g.Expect(err).NotTo(HaveOccurred())
	if !c.Reused {
		t.Cleanup(func() { g.Expect(kind.Down(context.Background(), c.Name)).To(BeTrue()) })
	}
	var loaded images
	loaded.faketf, err = c.LoadCommand(t.Context(), "faketf", []string{*faketfPath})
	g.Expect(err).NotTo(HaveOccurred())
	loaded.hog, err = c.LoadCommand(t.Context(), hogArg, []string{emulatortest.Faketf()[0], hogArg})
	g.Expect(err).NotTo(HaveOccurred())

	s := newSite(t, c.Config())
	client, err := rest.HTTPClientFor(c.Config())
	g.Expect(err).NotTo(HaveOccurred())
	s.control = func(pod, _ string, port int) (faketf.Control, error) {
		return faketf.NewControl(fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s:%d/proxy", c.Config().Host, s.namespace, pod, port), client), nil
	}
	return s, c, loaded
}

func controlPlane(t *testing.T, version string) *emulator.ControlPlane {
	g := NewWithT(t)
	plane, err := emulator.StartControlPlane(t.Context(), emulator.ControlPlaneOptions{KubernetesVersion: version, Etcd: emulatortest.Etcd()})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(plane.Stop()).To(Succeed()) })
	return plane
}

// emulated returns a namespace with a node of the same name.
func emulated(t *testing.T, plane *emulator.ControlPlane) *site {
	s := newSite(t, plane.Config())
	s.node = emulatortest.Attach(t, plane.Config(), func(o *emulator.NodeOptions) {
		o.Name, o.Namespace, o.Faketf = s.namespace, s.namespace, []string{*faketfPath}
		o.RestartBackoff = 10 * time.Second
	})
	s.node.Reject(func(pod *corev1.Pod) bool {
		return pod.Spec.Containers[0].Resources.Requests.Cpu().Cmp(tooManyCPUs) == 0
	})
	s.node.FailEarly(func(pod *corev1.Pod) bool { return s.kubeletShowed(pod, `^Failed .* app:(running|ContainerCreating)`) })
	s.node.ForgetLastState(func(pod *corev1.Pod) bool {
		return s.kubeletShowed(pod, fmt.Sprintf(`app:running.* restarts=%d$`, pod.Status.ContainerStatuses[0].RestartCount+1))
	})
	s.node.ForgetAddress(func(pod *corev1.Pod) bool {
		return s.kubeletShowed(pod, `^(Failed|Succeeded) .*deleting .*observed=\d+ PodReadyToStartContainers=`)
	})
	s.control = func(pod, container string, _ int) (faketf.Control, error) {
		url, err := s.node.ControlURL(s.namespace, pod, container)
		return faketf.NewControl(url, nil), err
	}
	return s
}
