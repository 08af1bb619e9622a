//go:build real

package operator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

var workloadKind = schema.GroupVersionKind{Group: "kueue.x-k8s.io", Version: "v1beta2", Kind: "Workload"}

func TestRealKueue(t *testing.T) {
	binary, manifests := pathFrom(t, "KUEUE"), pathFrom(t, "KUEUE_MANIFESTS")
	if !isolated(t) {
		return
	}
	k := installKueue(t, binary, manifests)

	t.Run("preemption", func(t *testing.T) {
		k.start(t, `featureGates: {VisibilityOnDemand: false, DisableWaitForPodsReady: true}`, "").playPreemption()
	})
	t.Run("preemption with waitForPodsReady and topology", func(t *testing.T) {
		q := k.start(t, waitForPodsReady("10m"), "topologyName: hosts,")
		pods := q.record(corev1.SchemeGroupVersion.WithKind("Pod"))

		q.playPreemption()

		for _, job := range []string{"low", "high"} {
			q.Expect(q.workloads(job)()).To(ContainElement(haveCondition("PodsReady", "Started")))
		}
		// Kueue finds each pod, and lifts its gate in the update that picks its node. The pod is kept.
		gated, placed := map[string]bool{}, map[string]bool{}
		for _, pod := range decode[corev1.Pod](q.lab, pods()) {
			seen := placed
			if len(pod.Spec.SchedulingGates) > 0 {
				seen = gated
				q.Expect(pod.Spec.SchedulingGates).To(ConsistOf(HaveField("Name", "kueue.x-k8s.io/topology")))
			} else {
				q.Expect(pod.Spec.NodeSelector).To(HaveKey(corev1.LabelHostname))
			}
			seen[string(pod.UID)] = true
		}
		q.Expect(placed).To(And(HaveLen(6), Equal(gated)))
	})
	t.Run("pods that do not start in time", func(t *testing.T) {
		q := k.start(t, waitForPodsReady("10s"), "")
		q.node.Hold(func(pod *corev1.Pod) bool { return pod.Labels[v1.LabelRole] == "worker" })
		q.enqueue("late", "low")

		q.Eventually(q.workloads("late")).Should(ContainElement(And(haveCondition("Evicted", "PodsReadyTimeout"), Not(holdQuota))))
		q.Expect(q.workloads("late")()).NotTo(ContainElement(haveCondition("PodsReady", "Started")))
		q.node.Hold(nil)

		q.Eventually(q.workloads("late")).Should(ContainElement(haveCondition("PodsReady", "Started")))
		q.finish("late-worker-0", 1)
		q.Eventually(q.workloads("late")).Should(ContainElement(haveCondition("Finished", "Failed")))
	})
}

func waitForPodsReady(timeout string) string {
	return `featureGates: {VisibilityOnDemand: false}
waitForPodsReady: {timeout: ` + timeout + `, blockAdmission: true, requeuingStrategy: {backoffBaseSeconds: 2}}`
}

// playPreemption follows https://github.com/kubeflow/trainer/issues/2239.
func (q *queue) playPreemption() {
	jobs := q.record(v1.Kind)
	created := q.enqueue("low", "low")
	q.Expect(created.Spec.RunPolicy.Suspend).To(BeTrue(), "Kueue's webhook suspends a new job")
	q.awaitRunning("low", 2)

	q.enqueue("high", "high")
	q.Eventually(q.workloads("low")).Should(ContainElement(haveCondition("Evicted", "Preempted")))
	q.Eventually(q.workloads("high")).Should(ContainElement(holdQuota), "the preempted job to give up its quota")
	q.awaitRunning("high", 2)
	q.await("low", v1.Suspended)
	q.Eventually(q.pods).Should(And(HaveLen(2), HaveKey("high-ps-0"), HaveKey("high-worker-0")))
	q.Consistently(q.status, severalCycles).WithArguments("low").Should(HaveField("ReplicaStatuses", HaveEach(HaveField("Active", BeZero()))),
		"the preempted job to outlast its TTL")

	for _, job := range []string{"high", "low"} {
		q.awaitRunning(job, 2)
		q.finish(job+"-worker-0", 0)
		q.Eventually(q.workloads(job)).Should(ContainElement(haveCondition("Finished", "Succeeded")))
	}
	q.Eventually(func() ([]v1.TFJob, error) {
		list := &v1.TFJobList{}
		err := q.admin.List(q.t.Context(), list, client.InNamespace(q.namespace))
		return list.Items, err
	}).Should(BeEmpty(), "the TTL to remove both jobs")
	q.Eventually(q.pods).Should(BeEmpty())

	q.expectWritesOfTheProfile(slices.DeleteFunc(decode[v1.TFJob](q.lab, jobs()), func(job v1.TFJob) bool { return job.Name != "low" }))
}

// expectWritesOfTheProfile holds Kueue to the part that the suite's kueue profile plays in its place:
// one update resumes a job and directs its pods, and one suspends it and restores the templates.
func (q *queue) expectWritesOfTheProfile(versions []v1.TFJob) {
	specs := slices.CompactFunc(versions, func(a, b v1.TFJob) bool { return a.Generation == b.Generation })
	q.Expect(specs).To(HaveLen(4), "created, admitted, evicted and admitted")
	for i, job := range specs {
		admitted := i%2 == 1
		q.Expect(job.Spec.RunPolicy.Suspend).To(Equal(!admitted))
		for name, role := range job.Spec.ReplicaSpecs {
			if !admitted {
				q.Expect(role.Template).To(Equal(specs[0].Spec.ReplicaSpecs[name].Template))
				continue
			}
			q.Expect(role.Template.Labels).To(HaveKey("kueue.x-k8s.io/podset"))
			q.Expect(role.Template.Annotations).To(HaveKey("kueue.x-k8s.io/workload"))
			q.Expect(role.Template.Spec.NodeSelector).To(HaveKeyWithValue("pool", q.namespace))
			q.Expect(role.Template.Spec.Tolerations).To(ConsistOf(HaveField("Key", "spot")))
		}
	}
	// A job that no longer matched its Workload would have been given another.
	q.Expect(q.workloads("low")()).To(HaveEach(HaveField("UID", q.workloads("low")()[0].UID)))
}

// kueue is a cluster that has Kueue's manifests.
type kueue struct {
	*cluster
	binary string
	// kubeflow is a build to run in place of our operator, if any.
	kubeflow string
}

func installKueue(t *testing.T, binary, manifests string) kueue {
	g := NewWithT(t)
	objects, err := kustomize(os.DirFS(manifests), "default")
	g.Expect(err).NotTo(HaveOccurred(), "KUEUE_MANIFESTS must be the folder config of a Kueue release")
	ofKind := func(kinds ...string) []*unstructured.Unstructured {
		return slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return !slices.Contains(kinds, o.GetKind()) })
	}
	k, dir, crds := kueue{binary: binary}, ".", ofKind("CustomResourceDefinition")
	if os.Getenv("KUBEFLOW_BINARY") != "" {
		k.kubeflow, dir = pathFrom(t, "KUBEFLOW_BINARY"), "without-crd"
		crds = append(crds, parseFile(t, filepath.Join(pathFrom(t, "KUBEFLOW_MANIFESTS"), "base/crds/kubeflow.org_tfjobs.yaml"))...)
	}
	k.cluster = ownCluster(t, dir, crds...)
	for _, o := range slices.Concat(ofKind("Namespace"), ofKind("Secret", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"), parse(t, kueueBasics)) {
		g.Expect(k.admin.Create(t.Context(), o)).To(Succeed())
	}
	return k
}

const kueueBasics = `
{apiVersion: v1, kind: Service, metadata: {namespace: kueue-system, name: kueue-webhook-service}, spec: {type: ExternalName, externalName: localhost}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: low}, value: 1}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 2}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: hosts}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}`

const kueueConfig = `
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: kueue-system
health: {healthProbeBindAddress: "127.0.0.1:8081"}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: 443, certDir: %q}
leaderElection: {leaderElect: false}
integrations: {frameworks: [kubeflow.org/tfjob]}
%s
`

// kueueQueue has room for one job.
const kueueQueue = `
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: %[1]s}
spec: {%[2]s nodeLabels: {pool: %[1]s}, tolerations: [{key: spot, operator: Exists}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: %[1]s, resources: [{name: cpu, nominalQuota: 2}]}]}]
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: team}, spec: {clusterQueue: %[1]s}}`

// queue is a namespace with a queue, an operator and a run of Kueue.
type queue struct {
	*lab
	versions func() []*unstructured.Unstructured
}

func (k kueue) start(t *testing.T, config, flavor string) *queue {
	l, dir := k.lab(t), t.TempDir()
	file := filepath.Join(dir, "config.yaml")
	l.Expect(os.WriteFile(file, fmt.Appendf(nil, kueueConfig, dir, config), 0o600)).To(Succeed())
	l.startProcess(k.binary, []string{"--config=" + file}, "KUBECONFIG="+l.kubeconfig(l.plane.Config()))

	// It waits for a kubelet to mount the certificate that it has made.
	secret := &corev1.Secret{}
	l.Eventually(func() (map[string][]byte, error) {
		err := l.admin.Get(t.Context(), client.ObjectKey{Namespace: "kueue-system", Name: "kueue-webhook-server-cert"}, secret)
		return secret.Data, err
	}).Should(HaveKey("tls.crt"))
	for _, name := range []string{"tls.key", "tls.crt"} {
		l.Expect(os.WriteFile(filepath.Join(dir, name), secret.Data[name], 0o600)).To(Succeed())
	}
	for _, o := range parse(t, fmt.Sprintf(kueueQueue, l.namespace, flavor)) {
		l.Eventually(func() error { return l.admin.Create(t.Context(), o) }).Should(Succeed(), "Kueue's webhook to answer")
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-" + l.namespace}}
	l.Expect(l.patch(node, fmt.Sprintf(`{"metadata":{"labels":{"pool":%q,%q:%q}}}`, l.namespace, corev1.LabelHostname, node.Name))).To(Succeed())

	if k.kubeflow != "" {
		l.prepareKubeflow(k.kubeflow)()
	} else {
		l.startOperator()
	}
	return &queue{l, l.record(workloadKind)}
}

func (q *queue) enqueue(name, priority string) *v1.TFJob {
	job := q.sizedJob(name, 1)
	job.Labels = map[string]string{"kueue.x-k8s.io/queue-name": "team", "kueue.x-k8s.io/priority-class": priority}
	job.Spec.RunPolicy.TTLSecondsAfterFinished = new(int32(3))
	q.create(job)
	return job
}

type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// workloads returns a function that gives every version so far of the job's Workloads.
func (q *queue) workloads(job string) func() []workload {
	return func() []workload {
		return slices.DeleteFunc(decode[workload](q.lab, q.versions()), func(w workload) bool {
			return !slices.ContainsFunc(w.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Name == job })
		})
	}
}

var holdQuota = Satisfy(func(w workload) bool { return meta.IsStatusConditionTrue(w.Status.Conditions, "QuotaReserved") })

func haveCondition(kind, reason string) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", kind), HaveField("Status", metav1.ConditionTrue), HaveField("Reason", reason))))
}
