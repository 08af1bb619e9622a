//go:build engine && linux

package parity

import (
	"context"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// saves makes a pod that exits 0 on SIGTERM, and would be restarted after any exit of its own.
func saves(s stage, pod *corev1.PodSpec) {
	pod.RestartPolicy, pod.Containers[0] = corev1.RestartPolicyAlways, s.container(app, faketf.Fault{Action: faketf.SaveOnSIGTERM})
}

// disrupt causes on the emulated node what onKind, if any, causes on kind.
func (p *play) disrupt(how emulator.Disruption, onKind func()) {
	if p.node != nil {
		p.serving(app)
		p.g.Expect(p.node.Disrupt(p.ctx, p.namespace, p.pod.Name, how)).To(Succeed())
	} else if onKind != nil {
		onKind()
	}
}

// untilObserved waits until the kubelet has reported the second generation, which it does from Kubernetes 1.34.
func (p *play) untilObserved(words ...string) { p.until(append(words, "observed=2|observed=0")...) }

// underAFinalizer holds the pod through a story, and then long enough for a kubelet's next pass over all its pods.
func underAFinalizer(tell func(*play)) func(*play) {
	return func(p *play) {
		p.untilReady()
		p.patch(`{"metadata": {"finalizers": ["example.com/keep"]}}`)
		tell(p)
		time.Sleep(12 * time.Second)
		states := p.history()
		p.rests = append(p.rests, states[len(states)-1])
		p.patch(`{"metadata": {"finalizers": null}}`)
		p.until(gone)
	}
}

// exitWasLost tells the emulated node which way a kubelet's race went: it removes an evicted pod's containers as it reads them.
func (p *play) exitWasLost() bool {
	return p.kubelet != nil && strings.Contains(p.kubelet.rests[len(p.kubelet.rests)-1], "app:ContainerStatusUnknown")
}

func (p *play) untilEvicted() {
	p.until("Succeeded|Failed", "app:ContainerStatusUnknown(137)|app:Error(143)|app:Completed(0)")
}

// overItsLimit gives a limit that any container passes.
func overItsLimit(shape func(stage, *corev1.PodSpec)) story {
	return story{
		shape: func(s stage, pod *corev1.PodSpec) {
			shape(s, pod)
			pod.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("1")}
		},
		tell: func(p *play) {
			p.until("Running", "Ready=True")
			if p.exitWasLost() {
				p.disrupt(emulator.StorageLimitUnread, nil)
			} else {
				p.disrupt(emulator.StorageLimit, nil)
			}
			p.untilEvicted()
		},
	}
}

var disruptions = map[string]story{
	"drained": {tell: func(p *play) {
		p.untilReady()
		p.disrupt(emulator.Drain, p.evictThroughAPI)
		p.untilOver(corev1.PodFailed)
		p.until(gone)
	}},
	"drained-and-saves": {shape: saves, tell: func(p *play) {
		p.untilReady()
		p.disrupt(emulator.Drain, p.evictThroughAPI)
		p.untilOver(corev1.PodSucceeded)
		p.until(gone)
	}},
	"preempted": {
		shape: func(_ stage, pod *corev1.PodSpec) {
			pod.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 1, HostPort: 29999}}
		},
		tell: func(p *play) {
			p.untilReady()
			p.disrupt(emulator.Preemption, func() {
				rival := p.pod.DeepCopy() // wants the same port
				rival.Name, rival.Spec.PriorityClassName = "preemptor", "system-cluster-critical"
				p.g.Expect(p.api.CoreV1().Pods(p.namespace).Create(p.ctx, rival, metav1.CreateOptions{})).NotTo(BeNil())
			})
			p.untilOver(corev1.PodFailed)
			p.until(gone)
		},
	},
	"over-its-storage-limit":           overItsLimit(onFailure),
	"over-its-storage-limit-and-saves": overItsLimit(saves),
	"finished-and-then-deleted": {tell: underAFinalizer(func(p *play) {
		p.exit(app, 0)
		p.untilOver(corev1.PodSucceeded)
		p.delete()
	})},
	"deleted-under-a-finalizer": {shape: saves, tell: underAFinalizer(func(p *play) {
		p.delete()
		p.untilOver(corev1.PodSucceeded)
	})},
	"deleted-by-force-under-a-finalizer": {shape: saves, tell: underAFinalizer(func(p *play) {
		p.g.Expect(p.api.CoreV1().Pods(p.namespace).Delete(p.ctx, p.pod.Name, *metav1.NewDeleteOptions(0))).To(Succeed())
		p.untilOver(corev1.PodSucceeded)
	})},
	"deleted-after-one-of-two-finished": {
		shape: func(s stage, pod *corev1.PodSpec) { pod.Containers = append(pod.Containers, s.container(other)) },
		tell: func(p *play) {
			p.untilReady()
			p.serving(other)
			p.exit(app, 0)
			p.until("app:Completed(0)")
			p.deleteUntilGone(corev1.PodFailed)
		},
	},
	"changed-while-it-runs": {tell: func(p *play) {
		p.untilReady()
		p.patch(`{"spec": {"activeDeadlineSeconds": 3600}}`)
		p.untilObserved("generation=2|generation=0")
	}},
}

func (p *play) patchNode(name, merge string) {
	_, err := p.api.CoreV1().Nodes().Patch(context.Background(), name, types.MergePatchType, []byte(merge), metav1.PatchOptions{})
	p.g.Expect(err).NotTo(HaveOccurred())
}

// shell runs a script in kind's node.
func (p *play) shell(script string) {
	output, err := exec.Command("docker", "exec", p.nodeName, "sh", "-ec", script).CombinedOutput()
	p.g.Expect(err).NotTo(HaveOccurred(), string(output))
}

// lowerThreshold makes the kubelet see pressure. Real pressure would disturb the whole machine.
func (p *play) lowerThreshold() {
	const config = "/var/lib/kubelet/config.yaml"
	p.t.Cleanup(func() { p.shell("mv " + config + ".calm " + config + "; systemctl restart kubelet") })
	p.shell("cp " + config + " " + config + `.calm
cat >>` + config + ` <<END
evictionSoft: {memory.available: 1Pi}
evictionSoftGracePeriod: {memory.available: 5s}
evictionMaxPodGracePeriod: 30
END
systemctl restart kubelet`)
}

func underPressure(shape func(stage, *corev1.PodSpec)) story {
	return story{
		shape: func(s stage, pod *corev1.PodSpec) {
			shape(s, pod)
			// Without a request, the restarted kubelet would reject the pod before it could evict it.
			pod.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")}
		},
		tell: func(p *play) {
			p.untilReady()
			if p.exitWasLost() {
				p.serving(app)
				p.g.Expect(p.node.Evict(p.ctx, p.namespace, p.pod.Name)).To(Succeed())
			} else {
				p.disrupt(emulator.NodePressure, p.lowerThreshold)
			}
			p.untilEvicted()
		},
	}
}

// nodeStories disturb a whole node, so they have kind's worker to themselves, in this order.
var nodeStories = []struct {
	name string
	story
}{
	{"cordoned", story{
		before: func(p *play) { p.patchNode(p.nodeName, `{"spec": {"unschedulable": true}}`) },
		tell: func(p *play) {
			p.until("Unschedulable")
			p.patchNode(p.nodeName, `{"spec": {"unschedulable": false}}`)
			p.untilReady()
			p.deleteUntilGone(corev1.PodFailed)
		},
	}},
	{"tainted", story{
		shape: func(s stage, pod *corev1.PodSpec) {
			saves(s, pod)
			pod.Tolerations = []corev1.Toleration{{Key: "repair", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(1))}}
		},
		tell: func(p *play) {
			p.untilReady()
			bound, err := p.api.CoreV1().Pods(p.namespace).Get(p.ctx, p.pod.Name, metav1.GetOptions{})
			p.g.Expect(err).NotTo(HaveOccurred())
			p.patchNode(bound.Spec.NodeName, `{"spec": {"taints": [{"key": "repair", "effect": "NoExecute"}]}}`)
			defer p.patchNode(bound.Spec.NodeName, `{"spec": {"taints": null}}`)
			p.untilOver(corev1.PodSucceeded)
			p.until(gone)
		},
	}},
	{"under-pressure", underPressure(onFailure)},
	{"under-pressure-and-saves", underPressure(saves)},
	{"lost", story{
		shape: func(_ stage, pod *corev1.PodSpec) {
			pod.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(3))}}
		},
		tell: func(p *play) {
			p.untilReady()
			if p.node != nil {
				p.g.Expect(p.node.Lose(p.ctx, p.namespace, p.pod.Name)).To(Succeed())
			} else {
				p.t.Cleanup(func() { p.shell("systemctl start kubelet") }) // which registers the node again
				p.shell("systemctl stop kubelet")
			}
			p.until("Running", "Ready=False")
			p.until("deleting")
			if p.node != nil {
				p.g.Expect(p.node.Disrupt(p.ctx, p.namespace, p.pod.Name, emulator.NodeDeletion)).To(Succeed())
			} else {
				p.g.Expect(p.api.CoreV1().Nodes().Delete(p.ctx, p.nodeName, metav1.DeleteOptions{})).To(Succeed())
			}
			p.until("Failed")
			p.until(gone)
		},
	}},
}
