package record

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func start(t *testing.T) (*Recorder, string) {
	path := filepath.Join(t.TempDir(), history.FileName)
	recorder, err := Create(path, history.Begin{Namespace: "ns"})
	if err != nil {
		t.Fatal(err)
	}
	return recorder, path
}

func TestAHistoryReadsBackUpToItsEnd(t *testing.T) {
	g := NewWithT(t)
	recorder, path := start(t)
	recorder.Add(history.Record{Process: &history.Process{PodUID: "a", PID: 1}})
	recorder.Add(history.Record{Process: &history.Process{PodUID: "b", PID: 2}})
	recorder.Add(history.Record{Process: &history.Process{PodUID: "a", PID: 1, Exited: true}})
	g.Expect(recorder.Close(history.End{})).To(Succeed())
	recorder.Add(history.Record{Process: &history.Process{PodUID: "b", PID: 2, Exited: true}})

	h, err := history.Read(path)

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(h[len(h)-1].End).NotTo(BeNil())
	g.Expect(h.Alive()).To(ConsistOf(HaveField("PID", 2)))
}

const password = "correct horse battery"

func showJob(g Gomega, recorder *Recorder) *unstructured.Unstructured {
	job := &unstructured.Unstructured{}
	g.Expect(yaml.Unmarshal([]byte(`
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: train, uid: job, resourceVersion: "1"}
spec: {tfReplicaSpecs: {Worker: {template: {spec: {containers: [{name: tensorflow, image: i, env: [{name: PASSWORD, value: `+password+`}]}]}}}}}
status: {conditions: [{type: Failed, status: "True", message: "cannot log in with `+password+`"}]}`), job)).To(Succeed())
	recorder.Observe(job, Summarize(history.TFJob, history.Added, job))
	return job
}

func TestNoSecretReachesTheFile(t *testing.T) {
	g := NewWithT(t)
	const jwt = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJvcGVyYXRvciJ9.c2lnbmVk"
	recorder, path := start(t)
	job := showJob(g, recorder)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "train-worker-0", ResourceVersion: "2", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, job.GroupVersionKind())}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "tensorflow", Image: "i", Env: []corev1.EnvVar{{Name: "PASSWORD", Value: "swapped for another"}}}}},
	}
	event := &corev1.Event{Message: "Bearer " + jwt + " and " + password}
	recorder.Observe(pod, Summarize(history.Pod, history.Added, pod))
	recorder.Observe(event, Summarize(history.Event, history.Added, event))
	recorder.Add(history.Record{Step: "refused: " + password})
	recorder.Add(history.Record{Operator: &history.Operator{Detail: "panic: " + jwt}})
	g.Expect(recorder.Close(history.End{})).To(Succeed())

	text, err := os.ReadFile(path)

	g.Expect(string(text), err).To(ContainSubstring("spec.containers[tensorflow].env[PASSWORD].value is missing or changed"))
	g.Expect(string(text)).NotTo(Or(ContainSubstring("horse"), ContainSubstring("swapped"), ContainSubstring("eyJ")))
	g.Expect(json.Marshal(recorder.Redacted())).To(And(ContainSubstring("cannot log in"), Not(ContainSubstring("horse")), Not(ContainSubstring("eyJ"))))
	g.Expect(recorder.History().Objects(history.Event)[0].Event.Message).To(Equal(event.Message), "specs read what the operator really said")
}

func TestAClusterWhoseClockIsOffIsNoted(t *testing.T) {
	recorder, _ := start(t)
	job := &unstructured.Unstructured{}
	job.SetCreationTimestamp(metav1.NewTime(time.Now().Add(time.Hour)))
	recorder.Observe(job, Summarize(history.TFJob, history.Added, job))
	g := NewWithT(t)
	g.Expect(recorder.Close(history.End{})).To(Succeed())
	g.Expect(recorder.History()).To(ContainElement(HaveField("End", HaveValue(HaveField("SkewSeconds", BeNumerically("~", 3600, 60))))))
}

func TestAStatusThatTheSpecWritesIsMarked(t *testing.T) {
	g := NewWithT(t)
	recorder, _ := start(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	send := func(method, path string) bool {
		request, err := http.NewRequest(method, server.URL+"/apis/kubeflow.org/v1/namespaces/ns/"+path, nil)
		g.Expect(err).NotTo(HaveOccurred())
		response, err := recorder.Wrap(http.DefaultTransport).RoundTrip(request)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(response.Body.Close()).To(Succeed())
		showJob(g, recorder)
		h := recorder.History()
		return h[len(h)-1].Object.Job.Meddled
	}

	g.Expect(send(http.MethodPatch, "tfjobs/train")).To(BeFalse())
	g.Expect(send(http.MethodGet, "tfjobs/train/status")).To(BeFalse())
	g.Expect(send(http.MethodPatch, "tfjobs/other/status")).To(BeFalse())
	g.Expect(send(http.MethodPatch, "tfjobs/train/status")).To(BeTrue())
}
