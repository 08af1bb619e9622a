//go:build linux

package emulator_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/emulator"
)

const unschedulable = "Pending Unschedulable"

func (l *lab) patch(pod, patch string) {
	l.Expect(l.pods.Patch(l.ctx, pod, types.MergePatchType, []byte(patch), metav1.PatchOptions{})).WithOffset(1).NotTo(BeNil())
}

// createGroup returns a function that reads the group.
func (l *lab) createGroup(apiVersion string) func() *unstructured.Unstructured {
	group := object("{apiVersion: " + apiVersion + ", kind: PodGroup, metadata: {name: gang}, spec: {minMember: 2}}")
	api := dyn.Resource(group.GroupVersionKind().GroupVersion().WithResource("podgroups")).Namespace(l.ns)
	l.Expect(api.Create(l.ctx, group, metav1.CreateOptions{})).NotTo(BeNil())
	return func() *unstructured.Unstructured {
		group, err := api.Get(l.ctx, "gang", metav1.GetOptions{})
		l.Expect(err).NotTo(HaveOccurred())
		return group
	}
}

func inPhase(phase string) OmegaMatcher {
	return HaveField("Object", HaveKeyWithValue("status", HaveKeyWithValue("phase", phase)))
}

func TestHold(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.Hold(func(pod *corev1.Pod) bool { return pod.Name == "held" })
	free := newPod("free")
	free.Spec.SchedulerName, free.Spec.NodeSelector = "other", map[string]string{"gpu": "yes"}
	l.create(newPod("held"))
	l.create(free)
	l.await("free", up)
	l.await("held", unschedulable)
	l.node.Hold(nil)
	l.await("held", up)
}

func avoiding(pod *corev1.Pod, nodes ...string) *corev1.Pod {
	term := corev1.PreferredSchedulingTerm{Weight: 100}
	for _, node := range nodes {
		term.Preference.MatchFields = append(term.Preference.MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}})
	}
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{term},
	}}
	return pod
}

func TestOnlyAPreferenceKeepsAPodOffABadNode(t *testing.T) {
	for name, opts := range map[string]emulator.NodeOptions{"processes": {}, "none": {NoProcesses: true}} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, opts)
			rejects, err := l.node.AddNode(l.ctx, nil)
			l.Expect(err).NotTo(HaveOccurred())
			crashes, err := l.node.AddNode(l.ctx, func(pod *corev1.Pod) bool { return pod.Name != "other" })
			l.Expect(err).NotTo(HaveOccurred())
			l.node.Reject(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == rejects })
			l.node.Crash(func(pod *corev1.Pod) int { return map[string]int{crashes: 134}[pod.Spec.NodeName] })

			l.create(newPod("plain", idle()))
			l.create(avoiding(newPod("wary", idle()), rejects))
			l.create(avoiding(newPod("other", idle()), rejects))
			l.create(avoiding(newPod("wise", idle()), rejects, crashes))
			l.create(avoiding(newPod("cornered", idle()), rejects, crashes, "node-"+l.ns))
			l.await("plain", "Failed/UnexpectedAdmissionError")
			l.await("wary", "Failed tensorflow=Error:134")
			l.await("other", up)
			l.await("wise", up)
			l.await("cornered", "Failed/UnexpectedAdmissionError")
		})
	}
}

func TestCapacityIsFreedByAFinishedPod(t *testing.T) {
	gpu := corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	l := newLab(t, emulator.NodeOptions{NoProcesses: true, Capacity: gpu})
	for _, name := range []string{"a", "b"} {
		pod := newPod(name)
		pod.Spec.Containers[0].Resources.Limits = gpu
		l.create(pod)
	}
	l.await("a", up)
	l.await("b", unschedulable)
	l.Expect(l.node.Finish(l.ctx, l.ns, "a", 0)).To(Succeed())
	l.await("b", up)
}

func TestSchedulingGates(t *testing.T) {
	skipBefore(t, "1.27")
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	pod := newPod("p")
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/gate"}}
	l.create(pod)
	l.Consistently(l.state("p")).Should(Equal("Pending SchedulingGated"))
	l.patch("p", `{"spec":{"schedulingGates":null}}`)
	l.await("p", up)
}

func TestVolcanoGang(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true, HoldGangs: true})
	l.Expect(l.node.AdmitGang(l.ctx, l.ns, "gang")).To(MatchError(ContainSubstring("there is no PodGroup")))
	group := l.createGroup("scheduling.volcano.sh/v1beta1")
	l.Eventually(group).Should(inPhase("Pending"))
	l.Consistently(group).Should(inPhase("Pending"))
	l.Expect(l.node.AdmitGang(l.ctx, l.ns, "gang")).To(Succeed())
	l.Eventually(group).Should(inPhase("Inqueue"))

	member := func(name string) *corev1.Pod {
		pod := newPod(name)
		pod.Annotations = map[string]string{"scheduling.k8s.io/group-name": "gang"}
		return pod
	}
	l.create(member("a"))
	l.await("a", unschedulable)
	l.create(member("b"))
	l.await("a", up)
	l.await("b", up)
	l.Eventually(group).Should(inPhase("Running"))
	l.Expect(group().GetGeneration()).To(BeEquivalentTo(4), "created, and written once for each phase")
	l.Expect(group().Object["spec"]).To(HaveKeyWithValue("queue", "default"))

	l.delete("b")
	l.Eventually(group).Should(inPhase("Unknown"))
	l.create(member("c"))
	l.await("c", up)
	l.Eventually(group).Should(inPhase("Running"))
	l.Expect(group().GetGeneration()).To(BeEquivalentTo(7), "it came back by way of Pending")

	l.delete("a")
	l.delete("c")
	l.Eventually(group).Should(inPhase("Inqueue"), "with no member left it is queued again, by way of Pending")
}

func TestSchedulerPluginsGang(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true, HoldGangs: true})
	group := l.createGroup("scheduling.x-k8s.io/v1alpha1")
	version := group().GetResourceVersion()
	for _, name := range []string{"a", "b"} {
		pod := newPod(name)
		pod.Labels = map[string]string{"scheduling.x-k8s.io/pod-group": "gang"}
		l.create(pod)
	}
	l.await("b", unschedulable)
	l.Expect(l.node.AdmitGang(l.ctx, l.ns, "gang")).To(Succeed())
	l.await("a", up)
	l.await("b", up)
	l.Expect(group().GetResourceVersion()).To(Equal(version))
}
