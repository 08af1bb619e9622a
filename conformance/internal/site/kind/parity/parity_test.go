//go:build engine && linux

package parity

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheEmulatedNodeReportsWhatAKubeletDoes(t *testing.T) {
	onKind, cluster, images := onKind(t)
	plane := controlPlane(t, cluster.Version)
	tellOnBoth := func(t *testing.T, name string, story story, emulated *site, kindNode string) {
		tell := func(s *site, node string, kubelet *play) *play {
			stage := stage{images, node}
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{stage.container(app)},
				NodeSelector: map[string]string{corev1.LabelHostname: node},
			}}
			if story.shape != nil {
				story.shape(stage, &pod.Spec)
			}
			p := s.newPlay(t, pod, node)
			p.kubelet = kubelet
			defer func() { t.Logf("on %s:\n%s", node, strings.Join(p.history(), "\n")) }()
			if story.before != nil {
				story.before(p)
			}
			p.start()
			story.tell(p)
			return p
		}
		kubelet := tell(onKind, kindNode, nil)
		emulated.onKind.Store(name, kubelet)
		compare(NewWithT(t), kubelet, tell(emulated, emulated.namespace, kubelet))
	}

	shared := emulated(t, plane)
	t.Run("node", func(t *testing.T) {
		if len(cluster.Nodes) < 2 {
			t.Skip("these stories need a cluster with a worker node")
		}
		t.Parallel()
		for _, story := range nodeStories {
			t.Run(story.name, func(t *testing.T) {
				NewWithT(t).Eventually(onKind.api.CoreV1().Nodes().Get, patience).WithArguments(t.Context(), cluster.Nodes[1], metav1.GetOptions{}).
					Should(HaveField("Spec.Taints", BeEmpty()), "the worker to recover from the last story")
				alone := emulated(t, plane)
				alone.node.Spread()
				tellOnBoth(t, story.name, story.story, alone, cluster.Nodes[1])
			})
		}
	})
	for _, some := range []map[string]story{stories, disruptions} {
		for name, story := range some {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				tellOnBoth(t, name, story, shared, cluster.Nodes[0])
			})
		}
	}
}

// A kubelet learns of these in goroutines of their own, so they are compared only at rest.
var racing = regexp.MustCompile(` (PodReadyToStartContainers=|last:|observed=|at=)\S+`)

func compare(g Gomega, kubelet, emulated *play) {
	g.Expect(emulated.rests).To(Equal(kubelet.rests))

	course := func(all []string) (states []string) {
		for _, state := range all {
			states = append(states, racing.ReplaceAllString(state, ""))
		}
		return slices.Compact(states)
	}
	want := course(kubelet.history()[:kubelet.seen])
	for _, state := range course(emulated.history()[:emulated.seen]) {
		if len(want) > 0 && want[0] == state {
			want = want[1:]
			continue
		}
		// A busy kubelet stores only the latest of two states in quick succession. Of a deleted pod it has but one to store.
		g.Expect(state).NotTo(ContainSubstring("deleting"), "only the emulated node shows this state")
	}
	g.Expect(want).To(BeEmpty(), "the emulated node does not show the first of these states, or not in its turn")
}
