//go:build engine && linux

package parity

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheEmulatedNodeReportsWhatAKubeletDoes(t *testing.T) {
	onKind, cluster, images := onKind(t)
	emulated := emulated(t)
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tell := func(s *site, node string) *play {
				stage := stage{images, node}
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{stage.container(app)},
				}}
				if story.shape != nil {
					story.shape(stage, &pod.Spec)
				}
				p := s.start(t, pod)
				story.tell(p)
				time.Sleep(4 * time.Second) //DEBUG
				t.Logf("on %s:\n%s", node, strings.Join(p.history(), "\n"))
				return p
			}
			want, got := tell(onKind, cluster.Nodes[0]), tell(emulated, localNode)

			NewWithT(t).Expect(strings.Join(got.rests, "\n")).To(Equal(strings.NewReplacer(story.unlike...).Replace(strings.Join(want.rests, "\n"))))
		})
	}
}
