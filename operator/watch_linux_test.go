package operator_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/emulator"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func (l *lab) expectSeries(address, format string, args ...any) {
	l.t.Helper()
	l.Eventually(get).WithArguments(address + "/metrics").Should(ContainSubstring("\n" + fmt.Sprintf(format, args...) + "\n"))
}

// forbidPods returns a quota of no pods, once it is in force.
func (l *lab) forbidPods() *corev1.ResourceQuota {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "q"}}
	quota.Spec.Hard = corev1.ResourceList{"pods": resource.MustParse("0")}
	l.create(quota)
	l.Eventually(func() (corev1.ResourceList, error) {
		err := l.admin.Get(l.t.Context(), l.key("q"), quota)
		return quota.Status.Hard, err
	}).ShouldNot(BeEmpty())
	return quota
}

func TestMetricsFollowAJobFromQuotaToRestart(t *testing.T) {
	l := newLab(t)
	quota := l.forbidPods()
	metrics := l.freeAddress()
	l.startOperator("--metrics-bind-address=" + metrics)

	l.create(l.newJob("j"))
	l.expectSeries(metrics, `tfjoblab_jobs_blocked{job_namespace=%q,reason="ExceededQuota"} 1`, l.namespace)
	l.expectSeries(metrics, `tfjoblab_jobs{job_namespace=%q,state="Created"} 1`, l.namespace)
	l.Expect(get(metrics + "/metrics")).To(MatchRegexp(`controller_runtime_reconcile_errors_total\{controller="tfjob-controller"\} [1-9]`))

	l.Expect(l.admin.Delete(t.Context(), quota)).To(Succeed())
	l.expectSeries(metrics, `tfjoblab_jobs{job_namespace=%q,state="Running"} 1`, l.namespace)
	l.expectSeries(metrics, `tfjoblab_job_start_duration_seconds_count 1`)
	l.Expect(get(metrics + "/metrics")).NotTo(ContainSubstring("tfjoblab_jobs_blocked{"))

	l.finish("j-worker-1", 137)
	l.expectSeries(metrics, `tfjoblab_restarts_total{cause="Failed",job_namespace=%q} 1`, l.namespace)
}

func TestAnotherWriterOfTheStatusIsReported(t *testing.T) {
	l := newLab(t)
	l.startOperator()
	job := l.newJob("j")
	l.create(job)
	l.await("j", v1.Running)

	l.Eventually(func() ([]string, error) {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"replicaStatuses":{"Worker":{"selector":"theirs"}}}}`))
		return l.eventReasons(), l.admin.Status().Patch(t.Context(), job, patch, client.FieldOwner("manager"))
	}).Should(ContainElement("AnotherOperator"))
}

func TestExitOnAKubeletsSignalIsNoSuccess(t *testing.T) {
	l := newLab(t)
	first := l.startOperator()
	l.create(l.newJob("j"))
	l.await("j", v1.Running)
	first.stop()
	chief := &corev1.Pod{}
	l.Expect(l.admin.Get(t.Context(), l.key("j-chief-0"), chief)).To(Succeed())
	nextSecond := chief.Status.ContainerStatuses[0].State.Running.StartedAt.Add(time.Second)
	l.Eventually(time.Now).Should(BeTemporally(">", nextSecond))

	l.create(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "kill"}, Reason: "Killing", LastTimestamp: metav1.Now(),
		InvolvedObject: corev1.ObjectReference{
			Kind: "Pod", Namespace: l.namespace, Name: chief.Name, UID: chief.UID, FieldPath: "spec.containers{tensorflow}",
		},
	})
	l.finish(chief.Name, 0)
	l.startOperator()

	l.await("j", v1.Failed)
	l.Expect(l.status("j").Condition(v1.Failed).Message).To(ContainSubstring("The kubelet stopped tensorflow"))
}

func TestFailureWaitsForANodeThatDoesNotAnswer(t *testing.T) {
	l := newLab(t)
	l.Expect(l.node.Stop()).To(Succeed())
	l.startNode(emulator.NodeOptions{LossDelay: time.Hour})
	l.node.Spread()
	l.startOperator()
	l.create(l.newJob("j"))
	l.await("j", v1.Running)
	server := typedcorev1.NewForConfigOrDie(l.plane.Config()).Pods(l.namespace)
	readLog := func() error { return server.GetLogs("j-ps-0", &corev1.PodLogOptions{}).Do(t.Context()).Error() }
	l.Expect(readLog()).To(Succeed())

	go func() { _ = l.node.Lose(t.Context(), l.namespace, "j-ps-0") }() // The test ends before Kubernetes notices.
	l.Eventually(readLog).ShouldNot(Succeed())
	l.finish("j-chief-0", 1)

	l.Eventually(func() []v1.Condition { return l.status("j").Conditions }).
		Should(ContainElement(HaveField("Message", MatchRegexp(`Waiting \(PeerGrace\).* does not answer`))))
	l.Expect(l.node.Disrupt(t.Context(), l.namespace, "j-ps-0", emulator.NodeDeletion)).To(Succeed())
	l.Eventually(func() *v1.Condition { return l.status("j").Condition(v1.Attempts) }).
		Should(HaveValue(HaveField("Message", ContainSubstring("1 peer exit"))))
	l.await("j", v1.Running)
}

func TestForeignHolderOfTheLeaseIsReported(t *testing.T) {
	l := newLab(t)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "tfjob-system", Name: l.namespace}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("training-operator-0_1"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	l.create(lease)
	metrics := l.freeAddress()

	op := l.startOperator("--leader-elect", "--leader-election-id="+l.namespace, "--metrics-bind-address="+metrics)

	l.expectSeries(metrics, "tfjoblab_lease_held_by_other_operator 1")
	l.Eventually(op.output).Should(MatchRegexp("Another operator holds the Lease.*training-operator-0_1"))
	l.Expect(l.patch(lease, `{"spec":{"holderIdentity":""}}`)).To(Succeed())
	l.expectSeries(metrics, "tfjoblab_lease_held_by_other_operator 0")
}

func TestListsThatAreNotStreamedComeInPages(t *testing.T) {
	l := newLab(t)
	job := l.newJob("j")
	job.Spec.ReplicaSpecs["Worker"] = role(101, v1.RestartNever)
	l.create(job)
	first := l.startOperator()
	l.await("j", v1.Running)
	first.stop()
	before := l.pods()

	l.operatorEnv = []string{"KUBE_FEATURE_WatchListClient=false"}
	op := l.startOperator()
	l.finish("j-worker-100", 0)

	l.Eventually(func() int32 { return l.status("j").ReplicaStatuses[v1.Worker].Succeeded }).Should(BeEquivalentTo(1))
	var lists []string
	l.Expect(op.requests()).To(ContainElement(MatchRegexp(`^GET .*/pods$`), &lists))
	l.Expect(lists).To(HaveLen(2))
	l.Expect(op.requests()).NotTo(ContainElement(MatchRegexp(`^POST .*/(pods|services)$`)))
	l.Expect(l.pods()).To(Equal(before))
}
