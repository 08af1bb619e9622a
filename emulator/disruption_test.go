//go:build linux

package emulator_test

import (
	"context"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// keep creates a pod that outlasts its deletion, and waits until it runs.
func (l *lab) keep(pod *corev1.Pod) {
	pod.Finalizers = []string{"example.com/keep"}
	l.create(pod)
	l.await(pod.Name, up)
}

func disruptedFor(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return c.Reason
		}
	}
	return ""
}

func named(name string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return pod.Name == name }
}

func (l *lab) machine(pod string) (*corev1.Node, error) {
	return client.CoreV1().Nodes().Get(l.ctx, l.get(pod).Spec.NodeName, metav1.GetOptions{})
}

func TestDisruptions(t *testing.T) {
	skipBefore(t, "1.26")
	const saved, died = "Succeeded tensorflow=Completed:0", " tensorflow=Error:143"
	const unread = "Failed/Evicted tensorflow=ContainerStatusUnknown:137+1"
	for how, want := range map[emulator.Disruption]struct {
		on0, on143, condition string
		deleted               bool
	}{
		emulator.Drain:              {saved, "Failed" + died, "EvictionByEvictionAPI", true},
		emulator.Preemption:         {saved, "Failed" + died, "PreemptionByScheduler", true},
		emulator.TaintEviction:      {saved, "Failed" + died, "DeletionByTaintManager", true},
		emulator.NodeDeletion:       {"Failed tensorflow=running", "Failed tensorflow=running", "DeletionByPodGC", true},
		emulator.NodePressure:       {saved, "Failed/Evicted" + died, "TerminationByKubelet", false},
		emulator.NodeShutdown:       {saved, "Failed/Terminated" + died, "TerminationByKubelet", false},
		emulator.StorageLimit:       {saved, "Failed/Evicted" + died, "", false},
		emulator.StorageLimitUnread: {unread, unread, "", false},
	} {
		t.Run(string(how), func(t *testing.T) {
			l := newLab(t, emulator.NodeOptions{NoProcesses: true})
			for name, end := range map[string]string{"saves": want.on0, "dies": want.on143} {
				pod := newPod(name)
				pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
				l.keep(pod)
				if name == "saves" {
					l.Expect(l.node.ExitOnSIGTERM(l.ctx, l.ns, name, 0)).To(Succeed())
				}
				l.Expect(l.node.Disrupt(l.ctx, l.ns, name, how)).To(Succeed())
				l.await(name, end)
				l.Expect(disruptedFor(l.get(name))).To(Equal(want.condition))
				l.Expect(l.get(name).DeletionTimestamp != nil).To(Equal(want.deleted))
			}
		})
	}
}

func TestAPodFailsBeforeItsContainersShowAnExit(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.FailEarly(func(*corev1.Pod) bool { return true })
	for _, name := range []string{"read", "unread", "saves"} {
		l.keep(newPod(name))
	}
	l.Expect(l.node.ExitOnSIGTERM(l.ctx, l.ns, "saves", 0)).To(Succeed())
	l.Expect(l.node.Disrupt(l.ctx, l.ns, "saves", emulator.NodePressure)).To(Succeed())
	l.Expect(l.node.Disrupt(l.ctx, l.ns, "read", emulator.NodePressure)).To(Succeed())
	l.Expect(l.node.Evict(l.ctx, l.ns, "unread")).To(Succeed())

	const failed = "Failed/Evicted tensorflow="
	l.Eventually(l.story("saves")).Should(HaveExactElements("Pending", up, "Succeeded tensorflow=Completed:0"))
	l.Eventually(l.story("read")).Should(HaveExactElements("Pending", up, failed+"running", failed+"Error:143"))
	l.Eventually(l.story("unread")).Should(HaveExactElements("Pending", up, failed+"running", failed+"ContainerCreating+1", failed+"ContainerStatusUnknown:137+1"))
}

func TestAPodFailsWhileItsContainerStillWaits(t *testing.T) {
	for how, reason := range map[emulator.Disruption]string{
		emulator.NodePressure: "Evicted", emulator.StorageLimit: "Evicted", emulator.NodeShutdown: "Terminated",
	} {
		t.Run(string(how), func(t *testing.T) {
			l := newLab(t, emulator.NodeOptions{})
			l.node.Spread()
			l.create(newPod("p", settingsVar))
			l.await("p", "Pending tensorflow=CreateContainerConfigError")
			l.Expect(l.node.Disrupt(l.ctx, l.ns, "p", how)).To(Succeed())
			l.await("p", "Failed/"+reason+" tensorflow=ContainerStatusUnknown:137")
			l.Expect(l.story("p")()).To(ContainElement("Failed/" + reason + " tensorflow=CreateContainerConfigError"))
		})
	}
}

func TestARestartMayLeaveNoLastState(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.ForgetLastState(named("forgets"))
	for name, last := range map[string]OmegaMatcher{"forgets": BeNil(), "keeps": HaveField("ExitCode", int32(1))} {
		pod := newPod(name)
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
		l.keep(pod)
		l.Expect(l.node.Finish(l.ctx, l.ns, name, 1)).To(Succeed())
		l.await(name, up+"+1")
		l.Expect(l.get(name).Status.ContainerStatuses[0].LastTerminationState.Terminated).To(last)
	}
}

func TestADeletedPodMayLoseItsAddressAfterItsEnd(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.ForgetAddress(named("forgets"))
	for name, want := range map[string][]bool{"forgets": {true, false}, "keeps": {true}} {
		l.create(newPod(name))
		l.await(name, up)
		changes, err := l.pods.Watch(l.ctx, metav1.SingleObject(l.get(name).ObjectMeta))
		l.Expect(err).NotTo(HaveOccurred())
		l.delete(name)

		var addressed []bool
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); !ok || change.Type == watch.Deleted {
				changes.Stop()
			} else if pod.Status.Phase == corev1.PodFailed {
				addressed = append(addressed, pod.Status.PodIP != "")
			}
		}
		l.Expect(slices.Compact(addressed)).To(Equal(want), name)
	}
}

func TestAShutdownShowsNothingBeforeTheFinalPhase(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.node.Spread()
	l.keep(newPod("p", idle(faketf.Fault{Action: faketf.SaveOnSIGTERM, Gate: "saved"})))
	control, before := l.control("p", ""), l.get("p")
	l.Expect(l.node.Disrupt(l.ctx, l.ns, "p", "Flood")).To(MatchError(ContainSubstring("not one of [Drain")))
	l.Expect(l.node.Disrupt(l.ctx, l.ns, "p", emulator.NodeShutdown)).To(Succeed())
	l.Eventually(control.State).WithContext(l.ctx).Should(HaveField("Terminating", true))
	l.Expect(l.get("p").Status).To(Equal(before.Status))
	l.Expect(l.machine("p")).To(HaveField("Status.Conditions", ConsistOf(HaveField("Status", corev1.ConditionFalse))))

	l.Expect(control.Open(l.ctx, "saved")).To(Succeed())
	l.Eventually(l.story("p")).Should(HaveExactElements("Pending", "Pending tensorflow=ContainerCreating", up, "Succeeded tensorflow=Completed:0"))
	l.Expect(l.node.Disrupt(l.ctx, l.ns, "p", emulator.NodeShutdown)).To(MatchError(ContainSubstring("it has ended")))
}

func TestAnExitSaysWhetherTheNodeCausedIt(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.create(newPod("finishes", exits(0)))
	l.keep(newPod("saves", idle(faketf.Fault{Action: faketf.SaveOnSIGTERM})))
	l.control("saves", "")
	l.delete("saves")
	l.await("finishes", "Succeeded tensorflow=Completed:0")
	l.await("saves", "Succeeded tensorflow=Completed:0")
	l.mu.Lock()
	defer l.mu.Unlock()
	stopped := slices.DeleteFunc(slices.Clone(l.processes), func(e emulator.ProcessEvent) bool { return !e.Stopped })
	l.Expect(stopped).To(ConsistOf(And(HaveField("Pod", "saves"), HaveField("Kind", emulator.ProcessExited))))
}

func TestHeldStatusReversesTwoExits(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.keep(newPod("first"))
	l.keep(newPod("second"))
	l.node.HoldStatus(named("first"))
	l.Expect(l.node.Finish(l.ctx, l.ns, "first", 137)).To(Succeed())
	l.Expect(l.node.Finish(l.ctx, l.ns, "second", 1)).To(Succeed())
	l.Expect(l.state("second")()).To(Equal("Failed tensorflow=Error:1"))
	l.Expect(l.state("first")()).To(Equal(up))
	l.node.HoldStatus(nil)
	l.await("first", "Failed tensorflow=Error:137")
}

func TestObservedGenerationOrdersAnExitAndADeletion(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.keep(newPod("finished"))
	l.keep(newPod("stopped"))
	l.node.HoldStatus(named("finished"))
	l.Expect(l.node.Finish(l.ctx, l.ns, "finished", 0)).To(Succeed())
	l.Expect(l.node.ExitOnSIGTERM(l.ctx, l.ns, "stopped", 0)).To(Succeed())
	l.delete("finished")
	l.delete("stopped")
	l.node.HoldStatus(nil)
	for name, generation := range map[string]int64{"finished": 1, "stopped": 2} {
		if before("1.34") {
			generation = 0
		}
		l.await(name, "Succeeded tensorflow=Completed:0")
		status := l.get(name).Status
		l.Expect(status.ObservedGeneration).To(Equal(generation), name)
		l.Expect(status.Conditions).To(HaveEach(HaveField("ObservedGeneration", generation)), name)
	}
}

func TestDelayedConfirmation(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.DelayConfirmation(func(*corev1.Pod) time.Duration { return time.Hour })
	l.create(newPod("p"))
	l.await("p", up)
	l.delete("p")
	l.await("p", "Failed tensorflow=Error:143")
	l.Consistently(l.state("p")).Should(Equal("Failed tensorflow=Error:143"))
	l.node.DelayConfirmation(func(*corev1.Pod) time.Duration { return 2 * quiet })
	l.await("p", "gone")
}

func TestAClockThatIsOff(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.SetClockOffset(24 * time.Hour)
	pod := newPod("p")
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	l.keep(pod)
	l.Expect(l.node.Finish(l.ctx, l.ns, "p", 1)).To(Succeed())
	l.await("p", up+"+1")
	status := l.get("p").Status
	last := status.ContainerStatuses[0].LastTerminationState.Terminated
	ready := status.Conditions[slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })]
	l.Expect([]time.Time{status.StartTime.Time, last.StartedAt.Time, last.FinishedAt.Time, ready.LastTransitionTime.Time}).
		To(HaveEach(BeTemporally("~", time.Now().Add(24*time.Hour), time.Hour)))
}

func TestALostNodeEvictsByTaint(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.node.Spread()
	patient := newPod("patient")
	patient.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for _, pod := range []*corev1.Pod{newPod("lost"), patient, newPod("bystander")} {
		l.keep(pod)
	}
	l.Expect(l.node.Lose(l.ctx, l.ns, "patient")).To(Succeed())
	l.Expect(l.node.Lose(l.ctx, l.ns, "lost")).To(Succeed())
	l.Expect(l.machine("lost")).To(And(
		HaveField("Status.Conditions", ConsistOf(HaveField("Status", corev1.ConditionUnknown))),
		HaveField("Spec.Taints", HaveEach(HaveField("Key", corev1.TaintNodeUnreachable)))))
	l.Expect(l.machine("bystander")).To(HaveField("Spec.Taints", BeEmpty()))
	deleted := func(name string) bool { return l.get(name).DeletionTimestamp != nil }
	l.Consistently(deleted).WithArguments("lost").Should(BeFalse())

	l.node.SetTolerationSecond(time.Microsecond)
	l.Eventually(deleted).WithArguments("lost").Should(BeTrue())
	l.Expect(disruptedFor(l.get("lost"))).To(Equal("DeletionByTaintManager"))
	l.Consistently(l.state("lost")).Should(Equal("Running tensorflow=running"))
	l.Expect(deleted("patient") || deleted("bystander")).To(BeFalse())

	l.Expect(l.node.Disrupt(l.ctx, l.ns, "lost", emulator.NodeDeletion)).To(Succeed())
	l.Expect(l.state("lost")()).To(Equal("Failed tensorflow=running"))
	_, err := l.machine("lost")
	l.Expect(err).To(Satisfy(apierrors.IsNotFound))
}

func TestALossShowsOnlyAfterItsDelay(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true, LossDelay: time.Hour})
	l.keep(newPod("p"))
	ctx, cancel := context.WithTimeout(l.ctx, time.Second)
	defer cancel()
	l.Expect(l.node.Lose(ctx, l.ns, "p")).To(MatchError(context.DeadlineExceeded))
	l.Expect(l.node.Finish(l.ctx, l.ns, "p", 0)).To(MatchError(ContainSubstring("it is lost")))
	l.Expect(l.get("p").Status.Conditions).To(HaveEach(HaveField("Status", corev1.ConditionTrue)))
}

func TestAnUntoleratedTaintEvictsAndRepels(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.keep(newPod("old"))
	taint := []byte(`{"spec":{"taints":[{"key":"repair","effect":"NoExecute"}]}}`)
	l.Expect(client.CoreV1().Nodes().Patch(l.ctx, l.get("old").Spec.NodeName, types.MergePatchType, taint, metav1.PatchOptions{})).NotTo(BeNil())
	l.await("old", "Failed tensorflow=Error:143")
	l.create(newPod("new"))
	l.await("new", unschedulable)
}

func TestCordon(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.keep(newPod("old"))
	l.Expect(l.node.Cordon(l.ctx, true)).To(Succeed())
	l.create(newPod("new"))
	l.await("new", unschedulable)
	l.Expect(l.state("old")()).To(Equal(up))
	l.Expect(l.node.Cordon(l.ctx, false)).To(Succeed())
	l.await("new", up)
}

func TestAPodLeftUnreadyRunsOn(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.create(newPod("p"))
	l.Expect(l.node.MarkNotReady(l.ctx, l.ns, "p")).To(Succeed())
	l.Consistently(l.state("p")).Should(Equal("Running tensorflow=running"))
	l.Expect(l.node.Finish(l.ctx, l.ns, "p", 0)).To(Succeed())
	l.await("p", "Succeeded tensorflow=Completed:0")
}
