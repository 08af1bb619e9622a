package operator_test

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func TestJobCostsFewRequestsAndThenNone(t *testing.T) {
	l := newLab(t)
	op := l.startOperator()
	job := l.newJob("j")
	job.Spec.RunPolicy.CleanPodPolicy = v1.CleanAll
	l.create(job)
	l.await("j", v1.Running)

	l.finish("j-chief-0", 0)

	l.await("j", v1.Succeeded)
	l.Eventually(l.pods).Should(BeEmpty())
	l.Eventually(l.eventReasons).Should(ConsistOf("SuccessfulCreatePod", "TFJobSucceeded", "SuccessfulDeletePod"))
	sent := op.requests()
	t.Logf("%d requests, one of them at start-up:\n%s", len(sent), strings.Join(sent, "\n"))
	// How many status writes there are depends on how closely together the pods start.
	l.Expect(slices.DeleteFunc(slices.Clone(sent), func(r string) bool { return !strings.HasPrefix(r, "POST") && !strings.HasPrefix(r, "DELETE") })).To(HaveLen(8 + 8 + 3))

	l.Expect(l.patch(job, `{"metadata":{"annotations":{"touched":"yes"}}}`)).To(Succeed())
	l.Consistently(op.requests).Should(Equal(sent))
}

func TestRestartsAreCountedAcrossOperators(t *testing.T) {
	l := newLab(t)
	op := l.startOperator()
	job := l.newJob("j")
	job.Spec.RunPolicy.BackoffLimit = new(int32(1))
	l.create(job)
	l.await("j", v1.Running)
	first := l.pods()["j-worker-1"]
	l.finish("j-worker-1", 137)
	l.Eventually(l.pods).Should(HaveKeyWithValue("j-worker-1", Not(HavePrefix(first))))
	l.await("j", v1.Running)

	l.Expect(op.stop()).To(BeZero())
	l.finish("j-worker-1", 137)
	op = l.startOperator()

	l.await("j", v1.Failed)
	l.Eventually(op.requests).Should(ContainElement(And(HavePrefix("PATCH"), HaveSuffix("/pods/j-ps-0"))))
	l.Expect(l.pods()).To(And(HaveLen(4), HaveEach(Not(HaveSuffix("(deleted)")))))
}

func TestProtectedResultSurvivesCollection(t *testing.T) {
	l := newLab(t)
	op := l.startOperator()
	job := l.newJob("j")
	job.Annotations = map[string]string{"tfjoblab.io/protect-results": "true"}
	l.create(job)
	l.await("j", v1.Running)
	op.stop()
	l.finish("j-chief-0", 0)
	chief := &corev1.Pod{}
	l.Eventually(func() (corev1.PodPhase, error) {
		err := l.admin.Get(t.Context(), l.key("j-chief-0"), chief)
		return chief.Status.Phase, err
	}).Should(Equal(corev1.PodSucceeded))
	l.Expect(l.admin.Delete(t.Context(), chief)).To(Succeed())

	l.startOperator()

	l.await("j", v1.Succeeded)
	l.Eventually(l.pods).Should(BeEmpty())
}

func TestPodsWithOlderLabelsAreKeptAndForeignOnesLeftAlone(t *testing.T) {
	l := newLab(t)
	job := l.newJob("j")
	l.create(job)
	spec := role(1, "").Template.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	old := &corev1.Pod{Spec: spec, ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "j-chief-0",
		Labels: map[string]string{"job-name": "j"}, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, v1.Kind)}}}
	foreign := &corev1.Pod{Spec: spec, ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "j-ps-0"}}
	l.create(old)
	l.create(foreign)

	l.startOperator()

	l.Eventually(func() string { return messages(l.status("j")) }).Should(ContainSubstring("Pod j-ps-0 exists and does not belong to this job"))
	l.Expect(l.pods()).To(HaveKeyWithValue("j-chief-0", string(old.UID)))
	l.finish("j-chief-0", 0)
	l.await("j", v1.Succeeded)
	l.Eventually(l.pods).Should(Equal(map[string]string{"j-chief-0": string(old.UID), "j-ps-0": string(foreign.UID)}))
}

func messages(status *v1.Status) (text string) {
	for _, c := range status.Conditions {
		text += c.Message + "\n"
	}
	return text
}

func TestRefusedPodIsExplainedAndRetried(t *testing.T) {
	l := newLab(t)
	l.startOperator()
	job := l.newJob("j")
	chief := job.Spec.ReplicaSpecs["Chief"]
	chief.Template.Spec.ServiceAccountName = "late"
	job.Spec.ReplicaSpecs["Chief"] = chief
	l.create(job)
	l.Eventually(func() string { return messages(l.status("j")) }).Should(ContainSubstring(`serviceaccount "late" not found`))
	l.Eventually(l.eventReasons).Should(ContainElement("FailedCreatePod"))

	l.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "late"}})

	l.await("j", v1.Running)
	l.Expect(l.status("j").Condition(v1.Blocked)).To(BeNil())
}

func TestUndecodableJobFailsAlone(t *testing.T) {
	l := newLab(t)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(l.newJob("bad"))
	l.Expect(err).NotTo(HaveOccurred())
	bad := &unstructured.Unstructured{Object: content}
	bad.SetGroupVersionKind(v1.Kind)
	l.Expect(unstructured.SetNestedField(content, "1e-999999999", "spec", "runPolicy", "schedulingPolicy", "minResources", "cpu")).To(Succeed())
	l.create(bad)
	l.create(l.newJob("good"))

	l.startOperator()

	l.await("bad", v1.Failed)
	l.await("good", v1.Running)
	l.Expect(l.pods()).To(HaveLen(4))
}

func TestVolcanoGroupFollowsScaleAndGoesWithTheJob(t *testing.T) {
	l := newLab(t)
	l.startOperator("--gang-scheduler-name=volcano")
	job := l.newJob("j")
	job.Spec.EnableDynamicWorker = true
	job.Spec.RunPolicy.TTLSecondsAfterFinished = new(int32(0))
	job.Spec.ReplicaSpecs["Worker"].Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"cpu": resource.MustParse("500m")}
	l.create(job)
	l.await("j", v1.Running)
	before := l.pods()

	l.Expect(l.scale(job, "3")).To(Succeed())

	l.Eventually(l.pods).Should(And(HaveLen(5), HaveKeyWithValue("j-worker-0", before["j-worker-0"])))
	group := &unstructured.Unstructured{}
	group.SetGroupVersionKind(podgroup.Volcano)
	l.Eventually(func() (any, error) {
		err := l.admin.Get(t.Context(), l.key("j"), group)
		return group.Object["spec"], err
	}).Should(Equal(map[string]any{"minMember": int64(5), "minResources": map[string]any{"cpu": "1500m"}, "queue": "default"}))

	l.finish("j-chief-0", 0)
	for _, o := range []client.Object{job, group} {
		l.Eventually(func() error { return l.admin.Get(t.Context(), l.key("j"), o) }).Should(MatchError(apierrors.IsNotFound, "not found"))
	}
}

func (l *lab) scale(job *v1.TFJob, replicas string) error {
	target := &unstructured.Unstructured{}
	target.SetGroupVersionKind(v1.Kind)
	target.SetNamespace(job.Namespace)
	target.SetName(job.Name)
	return l.admin.SubResource("scale").Patch(l.t.Context(), target, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":`+replicas+`}}`)))
}

func TestScaleRefusesAnotherSpelling(t *testing.T) {
	l := newLab(t)
	job := l.newJob("j")
	job.Spec.ReplicaSpecs = map[string]v1.ReplicaSpec{"worker": role(2, "")}
	l.create(job)

	l.Expect(l.scale(job, "3")).To(MatchError(ContainSubstring("spelt exactly Worker")))
}

func TestStandbyTakesOverAndCountsOnlyNews(t *testing.T) {
	l := newLab(t)
	election := []string{"--leader-elect", "--leader-election-id=" + l.namespace}
	leader := l.startOperator(election...)
	l.create(l.newJob("j"))
	l.await("j", v1.Running)
	metrics, probes := l.freeAddress(), l.freeAddress()
	standby := l.startOperator(append(election, "--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)...)
	l.Eventually(get).WithArguments(probes + "/readyz").Should(Equal("ok"))
	l.Expect(standby.requests()).NotTo(ContainElement(MatchRegexp("^(POST|PATCH|PUT|DELETE)")))

	l.Expect(leader.stop()).To(BeZero())
	l.finish("j-chief-0", 0)

	l.await("j", v1.Succeeded)
	l.Eventually(get).WithArguments(metrics + "/metrics").Should(And(
		ContainSubstring(`training_operator_jobs_successful_total{framework="tensorflow",job_namespace="`+l.namespace+`"} 1`+"\n"),
		Not(ContainSubstring("training_operator_jobs_created_total"))))
}

func (l *lab) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return listener.Addr().String()
}

func get(address string) (string, error) {
	response, err := http.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestDefaultOfTheClusterReachesJobs(t *testing.T) {
	l := newLab(t)
	l.startOperator("--default-annotation=protect-results=true")
	l.create(l.newJob("j"))
	l.await("j", v1.Running)

	pod := &corev1.Pod{}
	l.Expect(l.admin.Get(t.Context(), l.key("j-chief-0"), pod)).To(Succeed())
	l.Expect(pod.Finalizers).To(ConsistOf(v1.ResultFinalizer))
}

func TestPreviewListsAndWritesNothing(t *testing.T) {
	l := newLab(t)
	op := l.startOperator("--default-clean-pod-policy=None")
	late := l.newJob("late")
	for _, job := range []*v1.TFJob{l.newJob("done"), l.newJob("fine"), late} {
		l.create(job)
		l.await(job.Name, v1.Running)
	}
	l.finish("done-chief-0", 0)
	l.await("done", v1.Succeeded)
	op.stop()
	l.Expect(l.patch(late, `{"spec":{"runPolicy":{"activeDeadlineSeconds":0}}}`)).To(Succeed())
	l.create(l.newJob("1st"))

	preview := l.startOperator("--preview")

	l.Expect(preview.wait()).To(Equal(1))
	l.Expect(preview.requests()).To(HaveEach(HavePrefix("GET")))
	l.Expect(preview.output()).To(And(
		MatchRegexp(`/done +in 1m0s, if idle +delete +pod/done-ps-0 pod/done-worker-0 .*sets no cleanPodPolicy`),
		MatchRegexp(`/late +at once +stop +pod/late-chief-0`),
		MatchRegexp(`/late +at once +fail +.*deadline`),
		MatchRegexp(`/1st +at once +reject +.*metadata.name`),
		ContainSubstring("3 of 4 TFJobs")))
}
