package scenario

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func TestAKubeletThatStartsPodsLateGetsLongerToRefreshFiles(t *testing.T) {
	const late = 20 * time.Second
	k := &kubelets{since: map[types.UID]time.Time{"pod": time.Now().Add(-late)}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "pod"}, Spec: corev1.PodSpec{NodeName: "node"}}
	pod.Status.Phase = corev1.PodSucceeded
	began := time.Now()

	k.note(history.Modified, pod, nil)
	k.noteConfigMap()

	NewWithT(t).Expect(k.refreshed).To(BeTemporally(">=", began.Add(refreshTime+2*late)))
}
