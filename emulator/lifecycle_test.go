//go:build linux

package emulator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func TestPodRunsToItsEnd(t *testing.T) {
	for name, tc := range map[string]struct {
		script       corev1.EnvVar
		state, phase string
	}{
		"success": {exits(0), "Completed:0", "Succeeded"},
		"failure": {exits(3), "Error:3", "Failed"},
		"oom":     {idle(faketf.Fault{Action: faketf.OOMKill}), "OOMKilled:137", "Failed"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, emulator.NodeOptions{})
			l.create(newPod("p", tc.script))
			l.Eventually(l.story("p")).Should(Equal([]string{
				"Pending", "Pending tensorflow=ContainerCreating", up,
				"Running tensorflow=" + tc.state, tc.phase + " tensorflow=" + tc.state,
			}))
		})
	}
}

func TestAProcessIsKilledOnlyIfItNeedsMoreThanItsLimit(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	for limit, end := range map[string]string{
		"1023Mi": "Failed tensorflow=OOMKilled:137",
		"1Gi":    "Succeeded tensorflow=Completed:0",
		"0":      "Succeeded tensorflow=Completed:0",
	} {
		script := idle(faketf.Fault{Action: faketf.OOMKill, Memory: 1 << 30}, faketf.Fault{Action: faketf.Exit})
		pod := newPod("limit-"+strings.ToLower(limit), script)
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}
		l.create(pod)
		l.await(pod.Name, end)
	}
}

func TestRestartsBackOffAfterTheFirst(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{RestartBackoff: time.Hour})
	pod := newPod("p", exits(1))
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	l.create(pod)
	l.Eventually(l.story("p")).Should(Equal([]string{
		"Pending", "Pending tensorflow=ContainerCreating", up, "Running tensorflow=Error:1",
		up + "+1", "Running tensorflow=Error:1+1", "Running tensorflow=CrashLoopBackOff+1",
	}))
	l.Expect(l.get("p").Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode).To(BeEquivalentTo(1))

	l.delete("p")
	l.Eventually(l.story("p")).Should(ContainElement("Failed tensorflow=Error:1+1"))
	l.await("p", "gone")
}

func TestAlwaysRestartsAfterSuccess(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{RestartBackoff: time.Millisecond})
	pod := newPod("p", exits(0))
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	l.create(pod)
	l.Eventually(l.story("p")).Should(ContainElement(up + "+3"))
}

func TestGracefulDeletionReportsTheEndFirst(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.create(newPod("p"))
	l.await("p", up)
	l.control("p", "")
	l.delete("p")
	l.await("p", "gone")
	l.Eventually(l.story("p")).Should(ContainElement("Failed tensorflow=Error:143"))
	l.Expect(l.story("p")()).NotTo(ContainElement("Running tensorflow=Error:143"))
	l.Expect(l.events()).To(Equal([]string{"tensorflow Started", "tensorflow Signalled 15", "tensorflow Exited 143"}))
	l.Expect(l.node.Logs(l.ns, "p", "tensorflow")).To(ContainSubstring("faketf"))
}

func TestSIGKILLFollowsAForcedDeletion(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p")
	pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	l.create(pod)
	l.Expect(l.control("p", "").Inject(l.ctx, faketf.Fault{Action: faketf.IgnoreSIGTERM})).To(Succeed())
	l.await("p", up)
	l.delete("p")
	l.Eventually(l.events).Should(ContainElement("tensorflow Signalled 15"))
	l.Consistently(l.state("p")).Should(Equal(up))

	l.Expect(l.pods.Delete(l.ctx, "p", *metav1.NewDeleteOptions(0))).To(Succeed())
	l.Eventually(l.events).Should(Equal([]string{
		"tensorflow Started", "tensorflow Signalled 15", "tensorflow Signalled 9", "tensorflow Exited 137",
	}))
}

func TestInitContainersAndSidecars(t *testing.T) {
	skipBefore(t, "1.29")
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p")
	pod.Spec.InitContainers = []corev1.Container{box("init"), box("proxy")}
	pod.Spec.InitContainers[1].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	pod.Spec.Containers = append([]corev1.Container{box("collector")}, pod.Spec.Containers...)
	l.create(pod)
	l.await("p", "Running ready init=Completed:0 proxy=running collector=running tensorflow=running")
	l.Expect(l.events()).To(Equal([]string{"init Started", "init Exited 0", "proxy Started", "collector Started", "tensorflow Started"}))
	l.Expect(l.node.ControlURL(l.ns, "p", "tensorflow")).To(Equal("http://" + l.get("p").Status.PodIP + ":2299"))

	l.exit("p", "proxy", 0)
	l.exit("p", "tensorflow", 0)
	l.await("p", "Running init=Completed:0 proxy=running+1 collector=running tensorflow=Completed:0")
	l.exit("p", "collector", 0)
	l.await("p", "Succeeded init=Completed:0 proxy=Error:143+1 collector=Completed:0 tensorflow=Completed:0")
}

func TestFailingInitContainer(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{RestartBackoff: time.Hour})
	for name, policy := range map[string]corev1.RestartPolicy{"never": corev1.RestartPolicyNever, "again": corev1.RestartPolicyOnFailure} {
		pod := newPod(name)
		pod.Spec.RestartPolicy, pod.Spec.InitContainers = policy, []corev1.Container{box("init", exits(2))}
		l.create(pod)
	}
	l.await("never", "Failed init=Error:2 tensorflow=PodInitializing")
	l.await("again", "Pending init=CrashLoopBackOff+1 tensorflow=PodInitializing")
}

func TestReadinessProbe(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p", idle(faketf.Fault{Action: faketf.Gate, Gate: "start"}))
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "control", ContainerPort: faketf.DefaultControlPort}}
	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("control")},
	}}
	l.create(pod)
	control := l.control("p", "")
	l.await("p", "Running tensorflow=running")
	l.Consistently(l.state("p")).Should(Equal("Running tensorflow=running"))
	l.Expect(control.Open(l.ctx, "start")).To(Succeed())
	l.await("p", up)
}

func TestUnpullableImage(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p")
	pod.Spec.Containers[0].Image = emulator.UnpullableImage
	l.create(pod)
	l.Eventually(l.story("p")).Should(HaveExactElements("Pending", "Pending tensorflow=ContainerCreating",
		"Pending tensorflow=ErrImagePull", "Pending tensorflow=ImagePullBackOff"))
	l.delete("p")
	l.Eventually(l.story("p")).Should(ContainElement("Failed tensorflow=ContainerStatusUnknown:137"))
	l.Expect(l.events()).To(BeEmpty())
}

func TestActiveDeadline(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	pod := newPod("p")
	pod.Spec.RestartPolicy, pod.Spec.ActiveDeadlineSeconds = corev1.RestartPolicyAlways, new(int64(1))
	l.create(pod)
	l.Eventually(l.state("p")).Should(HavePrefix("Failed/DeadlineExceeded"))
}

func TestEviction(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p")
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	l.create(pod)
	l.control("p", "")
	l.Expect(l.node.Evict(l.ctx, l.ns, "p")).To(Succeed())
	l.Eventually(l.state("p")).Should(Equal("Failed/Evicted tensorflow=ContainerStatusUnknown:137+1"))
	l.Expect(l.get("p").Status.Conditions).To(ContainElement(HaveField("Type", corev1.DisruptionTarget)))
	l.Expect(l.node.Evict(l.ctx, l.ns, "p")).To(MatchError(ContainSubstring("it has ended")))
	l.Expect(l.node.Evict(l.ctx, l.ns, "other")).To(MatchError(ContainSubstring("not found")))
}

func TestLostPod(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.create(newPod("p"))
	l.await("p", up)
	l.Expect(l.node.Lose(l.ctx, l.ns, "p")).To(Succeed())
	l.Expect(l.state("p")()).To(Equal("Running tensorflow=running"))
	l.Eventually(l.events).Should(ContainElement("tensorflow Exited 137"))

	l.Expect(l.node.MarkUnknown(l.ctx, l.ns, "p")).To(Succeed())
	l.delete("p")
	l.Consistently(l.state("p")).Should(Equal("Unknown/NodeLost tensorflow=running"))

	l.create(newPod("next"))
	l.await("next", up)
	l.Expect(l.machine("next")).To(HaveField("Status.Conditions", ConsistOf(HaveField("Status", corev1.ConditionUnknown))))
	l.Expect(l.pods.Delete(l.ctx, "p", *metav1.NewDeleteOptions(0))).To(Succeed())
	l.Eventually(l.machine).WithArguments("next").Should(HaveField("Status.Conditions", ConsistOf(HaveField("Status", corev1.ConditionTrue))))
}

func TestRejectedPod(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.node.Reject(func(pod *corev1.Pod) bool { return pod.Name != "good" })
	big := newPod("big")
	big.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Ti")}
	l.create(big)
	l.create(newPod("bad"))
	l.create(newPod("good"))
	l.await("bad", "Failed/UnexpectedAdmissionError")
	l.await("big", "Failed/OutOfmemory")
	l.await("good", up)
}

func TestHeldDeletion(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.node.HoldDeletion(func(*corev1.Pod) bool { return true })
	l.create(newPod("p"))
	l.await("p", up)
	l.delete("p")
	l.Eventually(l.events).Should(ContainElement("tensorflow Exited 143"))
	l.Consistently(l.state("p")).Should(Equal(up))
	l.node.HoldDeletion(nil)
	l.await("p", "gone")
	l.Eventually(l.story("p")).Should(ContainElement("Failed tensorflow=Error:143"))
}

func TestNoProcesses(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	for _, name := range []string{"done", "deleted"} {
		l.create(newPod(name))
	}
	l.Expect(l.node.Finish(l.ctx, l.ns, "done", 0)).To(Succeed())
	l.Eventually(l.story("done")).Should(Equal([]string{"Pending", up, "Succeeded tensorflow=Completed:0"}))
	l.await("deleted", up)
	l.delete("deleted")
	l.await("deleted", "gone")
	l.Expect(l.events()).To(BeEmpty())
}

func TestTerminationMessageFallsBackToTheLog(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p", corev1.EnvVar{Name: faketf.ScriptEnv, Value: "nonsense"})
	pod.Spec.Containers[0].TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	l.create(pod)
	l.await("p", "Failed tensorflow=Error:2")
	l.Expect(l.get("p").Status.ContainerStatuses[0].State.Terminated.Message).To(ContainSubstring(faketf.ScriptEnv))
}

func TestErrReportsAProgramThatCannotStart(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "faketf")
	NewWithT(t).Expect(os.WriteFile(broken, []byte("not a program"), 0o755)).To(Succeed())
	l := newLab(t, emulator.NodeOptions{Faketf: []string{broken}})
	l.create(newPod("p"))
	l.Eventually(l.node.Err).Should(MatchError(ContainSubstring("start container tensorflow")))
}

func TestStopLeavesNothing(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.create(newPod("p"))
	l.await("p", up)
	name := l.get("p").Spec.NodeName
	l.Expect(l.node.Stop()).To(Succeed())
	l.Expect(l.events()).To(ContainElement("tensorflow Exited 137"))
	_, err := client.CoreV1().Nodes().Get(l.ctx, name, metav1.GetOptions{})
	l.Expect(err).To(MatchError(ContainSubstring("not found")))
}
