//go:build linux

package emulator_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
	"github.com/tfjoblab/tfjoblab/emulator/internal/usage"
)

const metricsAPI = "/apis/metrics.k8s.io/v1beta1"

func (l *lab) usage(selector string) []usage.Pod {
	request := client.Discovery().RESTClient().Get().AbsPath(metricsAPI, "namespaces", l.ns, "pods").Param("labelSelector", selector)
	body, err := request.DoRaw(l.ctx)
	l.Expect(err).NotTo(HaveOccurred())
	var list struct{ Items []usage.Pod }
	l.Expect(json.Unmarshal(body, &list)).To(Succeed())
	return list.Items
}

// working returns a function for Eventually that lists each sampled container, as "pod/container busy" or "pod/container idle".
func (l *lab) working(selector string) func() []string {
	return func() (all []string) {
		for _, pod := range l.usage(selector) {
			for _, c := range pod.Containers {
				state := " idle"
				if c.Usage.Cpu().MilliValue() >= 10 {
					state = " busy"
				}
				all = append(all, pod.Name+"/"+c.Name+state)
			}
		}
		return all
	}
}

func TestUsageTellsABusyContainerFromAnIdleOne(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p", idle(faketf.Fault{Action: faketf.Chatty}))
	pod.Labels = map[string]string{"job": "a"}
	pod.Spec.Containers = append(pod.Spec.Containers, box("upload", idle(faketf.Fault{Action: faketf.Busy})))
	l.create(pod)
	l.create(newPod("other"))
	l.Eventually(l.working("job=a")).Should(ConsistOf("p/tensorflow idle", "p/upload busy"))
	l.Eventually(l.working("")).Should(ContainElement("other/tensorflow idle"))

	body, err := client.Discovery().RESTClient().Get().AbsPath(metricsAPI, "namespaces", l.ns, "pods", "p").DoRaw(l.ctx)
	var one usage.Pod
	l.Expect(json.Unmarshal(body, &one), err).To(Succeed())
	l.Expect(one).To(And(HaveField("Kind", "PodMetrics"), HaveField("Labels", pod.Labels), HaveField("Window.Duration", BeNumerically(">", 0))))
	l.Expect(one.Containers[0].Usage.Memory().Value()).To(BeNumerically(">", 1<<20))

	l.Expect(l.control("p", "upload").Inject(l.ctx, faketf.Fault{Action: faketf.Quiet})).To(Succeed())
	l.Eventually(l.working("job=a")).Should(ConsistOf("p/tensorflow idle", "p/upload idle"))
	l.exit("p", "tensorflow", 0)
	l.Eventually(l.working("job=a")).Should(ConsistOf("p/upload idle"))
	l.Expect(l.node.Lose(l.ctx, l.ns, "p")).To(Succeed())
	l.Eventually(l.working("job=a")).Should(BeEmpty())
	err = client.Discovery().RESTClient().Get().AbsPath(metricsAPI, "namespaces", l.ns, "pods", "p").Do(l.ctx).Error()
	l.Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestUsageIsRenewedByTheClockAndNotByRequests(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.node.SetClockOffset(-time.Hour)
	l.create(newPod("p", idle(faketf.Fault{Action: faketf.Busy})))
	pending := newPod("pending")
	pending.Spec.InitContainers = []corev1.Container{box("init", idle())}
	l.create(pending)
	samples := map[int64]string{}
	l.Eventually(func() map[int64]string {
		for _, pod := range l.usage("") {
			cpu := pod.Containers[0].Usage.Cpu().String()
			if _, seen := samples[pod.Timestamp.Unix()]; !seen {
				samples[pod.Timestamp.Unix()] = cpu
			}
			l.Expect(pod.Name).To(Equal("p"))
			l.Expect(samples).To(HaveKeyWithValue(pod.Timestamp.Unix(), cpu))
			l.Expect(time.Since(pod.Timestamp.Time)).To(BeNumerically(">=", time.Hour))
		}
		return samples
	}).Should(HaveLen(3))
}

func TestUsageNeedsTwoSamples(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{UsageResolution: time.Hour})
	l.create(newPod("p"))
	l.await("p", up)
	l.Consistently(l.working("")).Should(BeEmpty())
}

func TestTheMetricsAPILeavesDiscoveryAndNamespacesWorking(t *testing.T) {
	t.Parallel()
	g, ns := gomega(t), newNamespace(t)
	groups, _, err := client.Discovery().ServerGroupsAndResources()
	g.Expect(slices.ContainsFunc(groups, func(g *metav1.APIGroup) bool { return g.Name == "metrics.k8s.io" }), err).To(BeTrue())
	g.Expect(client.CoreV1().Namespaces().Delete(t.Context(), ns, metav1.DeleteOptions{})).To(Succeed())
	g.Eventually(func() error {
		_, err := client.CoreV1().Namespaces().Get(t.Context(), ns, metav1.GetOptions{})
		return err
	}).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}
