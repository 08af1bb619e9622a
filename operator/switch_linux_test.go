package operator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/operator"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const kubeflowCerts = "/tmp/k8s-webhook-server/serving-certs"

// TestSwitchAndBack performs the switch of docs/install.md with a build of Kubeflow's v1.8 or v1.9. That listens
// for webhooks on every interface, so run this in a network namespace of its own.
func TestSwitchAndBack(t *testing.T) {
	binary, manifests := os.Getenv("KUBEFLOW_BINARY"), os.Getenv("KUBEFLOW_MANIFESTS")
	if binary == "" || manifests == "" {
		t.Skip("needs KUBEFLOW_BINARY and KUBEFLOW_MANIFESTS")
	}
	g := NewWithT(t)
	data, err := os.ReadFile(filepath.Join(manifests, "base/crds/kubeflow.org_tfjobs.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	crd := &unstructured.Unstructured{}
	g.Expect(yaml.Unmarshal(data, crd)).To(Succeed())
	var c cluster
	g.Expect(c.start(operator.Manifests(), "without-crd", crd)).To(Succeed())
	t.Cleanup(func() { _ = c.plane.Stop() })
	l := c.lab(t)
	startKubeflow := l.prepareKubeflow(binary)

	theirs := startKubeflow()
	l.jobsInEveryState("theirs")
	before := l.pods()
	theirs.stop()

	preview := l.startOperator("--preview")
	l.Expect(preview.wait()).To(Equal(1))
	l.Expect(preview.output()).To(And(ContainSubstring("pod/theirs-done-ps-0"), ContainSubstring("affect 2 of 4")))
	l.Expect(l.startOperator("--preview", "--default-clean-pod-policy=None").wait()).To(BeZero())

	ours := l.startOperator("--default-clean-pod-policy=None")
	l.jobsInEveryState("ours")
	l.Eventually(func() *v1.Condition { return l.status("theirs-running").Condition(v1.Ledger) }).ShouldNot(BeNil())
	before = l.expectUndisturbed(before, "theirs", "ours")
	ours.stop()

	startKubeflow()
	l.jobsInEveryState("again")
	l.expectUndisturbed(before, "theirs", "ours", "again")
	for _, prefix := range []string{"theirs", "ours"} {
		l.Expect(l.patch(l.newJob(prefix+"-suspended"), `{"spec":{"runPolicy":{"suspend":false}}}`)).To(Succeed())
		l.await(prefix+"-suspended", v1.Running)
		l.finish(prefix+"-running-chief-0", 0)
		l.await(prefix+"-running", v1.Succeeded)
	}
}

var states = map[string]v1.ConditionType{"-running": v1.Running, "-suspended": v1.Suspended, "-done": v1.Succeeded, "-failed": v1.Failed}

func (l *lab) jobsInEveryState(prefix string) {
	for suffix, state := range states {
		job := l.newJob(prefix + suffix)
		l.create(job)
		l.Eventually(func() map[v1.Role]v1.ReplicaStatus { return l.status(job.Name).ReplicaStatuses }).Should(And(
			HaveLen(3), HaveEach(HaveField("Active", BeNumerically(">", 0))), HaveKeyWithValue(v1.Worker, HaveField("Active", int32(2)))))
		switch state {
		case v1.Running:
			l.finish(job.Name+"-worker-1", 0)
		case v1.Suspended:
			l.Expect(l.patch(job, `{"spec":{"runPolicy":{"suspend":true}}}`)).To(Succeed())
			l.Eventually(l.pods).ShouldNot(HaveKey(HavePrefix(job.Name)))
		case v1.Succeeded:
			l.finish(job.Name+"-chief-0", 0)
		case v1.Failed:
			l.finish(job.Name+"-chief-0", 1)
		}
		l.await(job.Name, state)
	}
}

// expectUndisturbed checks that the earlier pods are all still there, and returns the present ones.
func (l *lab) expectUndisturbed(before map[string]string, prefixes ...string) map[string]string {
	now := l.pods()
	l.Expect(now).To(HaveLen(3 * 4 * len(prefixes)))
	for name, uid := range before {
		l.Expect(now).To(HaveKeyWithValue(name, uid))
	}
	l.Consistently(l.pods).Should(Equal(now))
	for _, prefix := range prefixes {
		for suffix, state := range states {
			l.await(prefix+suffix, state)
		}
	}
	return now
}

// prepareKubeflow gives it what it waits for: a Secret to put its certificate in, and a kubelet's copy of that on disk.
func (l *lab) prepareKubeflow(binary string) (start func() *process) {
	l.Expect(os.MkdirAll(filepath.Dir(kubeflowCerts), 0o700)).To(Succeed())
	lock := flock.New(kubeflowCerts + ".tfjoblab-lock")
	l.Expect(lock.Lock()).To(Succeed())
	l.t.Cleanup(func() { _ = lock.Unlock() })
	l.Expect(os.Mkdir(kubeflowCerts, 0o700)).To(Succeed())
	l.t.Cleanup(func() { _ = os.RemoveAll(kubeflowCerts) })

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "training-operator-webhook-cert"}}
	l.create(secret)
	l.create(&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "validator.training-operator.kubeflow.org"}})
	return func() *process {
		_, port, _ := strings.Cut(l.freeAddress(), ":")
		p := l.startProcess(binary, []string{"--enable-scheme=tfjob", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--webhook-server-port=" + port},
			"KUBECONFIG="+l.kubeconfig(l.plane.Config()), "MY_POD_NAMESPACE="+l.namespace)
		l.Eventually(func() (map[string][]byte, error) {
			err := l.admin.Get(l.t.Context(), l.key(secret.Name), secret)
			return secret.Data, err
		}).Should(HaveKey("tls.crt"))
		for _, name := range []string{"tls.key", "tls.crt"} {
			l.Expect(os.WriteFile(filepath.Join(kubeflowCerts, name), secret.Data[name], 0o600)).To(Succeed())
		}
		return p
	}
}
