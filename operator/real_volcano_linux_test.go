//go:build real

package operator_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const underVolcano = "--gang-scheduler-name=volcano"

// TestRealVolcano plays each story under Volcano and under the stand-in.
func TestRealVolcano(t *testing.T) {
	binary, manifest := pathFrom(t, "VOLCANO"), pathFrom(t, "VOLCANO_MANIFEST")
	if !isolated(t) {
		return
	}
	objects := parseFile(t, manifest)
	c := ownCluster(t, ".", slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return o.GetKind() != "CustomResourceDefinition" })...)
	story := func(name string, play func(*gang)) {
		for _, scheduler := range []string{"volcano", "stand-in"} {
			t.Run(name+"/"+scheduler, func(t *testing.T) {
				l := c.lab(t)
				l.replaceNode(emulator.NodeOptions{NoProcesses: true, Capacity: cpus("3"), NoScheduler: scheduler == "volcano"})
				if scheduler == "volcano" {
					l.startVolcano(binary, objects)
				}
				g := &gang{lab: l, scheduler: scheduler, operator: l.startOperator(underVolcano), job: l.sizedJob("gang", 2), versions: l.record(podgroup.Volcano)}
				g.job.Spec.RunPolicy.CleanPodPolicy = v1.CleanRunning // The default leaves the other worker until it is idle.
				t.Cleanup(func() { t.Log("phases:", g.phases()) })
				play(g)
				g.endsCleanly()
			})
		}
	}

	story("from Pending to cleaned up", func(g *gang) {
		free := g.occupy()
		g.create(g.job)
		g.Eventually(g.phases).Should(HaveExactElements("Pending"))
		g.Consistently(g.members, severalCycles).Should(BeEmpty())

		free()

		g.runs()
		g.Expect(g.phases()).To(HaveExactElements("Pending", "Inqueue", "Running"))
	})

	story("admitted with no room for all", func(g *gang) {
		free := g.occupy()
		g.job.Spec.RunPolicy.SchedulingPolicy = &v1.SchedulingPolicy{MinResources: cpus("1")}
		g.create(g.job)
		waiting := And(HaveLen(3), HaveEach(And(HaveField("Spec.NodeName", ""), HaveField("Status.Conditions", ContainElement(HaveField("Status", corev1.ConditionFalse))))))
		g.Eventually(g.members).Should(waiting)
		g.Consistently(g.members, severalCycles).Should(waiting)
		g.Expect(g.phases()).To(HaveExactElements("Inqueue"))

		free()

		g.runs()
	})

	// If Volcano queued the group anew, the survivors would keep it out, and the operator would wait for ever.
	story("a member is lost on a full node while the operator is away", func(g *gang) {
		g.create(g.job)
		g.runs()
		before := g.pods()
		g.operator.stop()

		g.Expect(g.admin.Delete(g.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: "gang-worker-1"}})).To(Succeed())
		g.Eventually(g.members).Should(HaveLen(2))
		g.Eventually(g.phase).Should(Equal("Unknown"))
		g.Consistently(g.phase, severalCycles).Should(Equal("Unknown"))
		g.startOperator(underVolcano)

		g.runs()
		g.Expect(g.pods()).To(HaveKeyWithValue("gang-ps-0", before["gang-ps-0"]))
		g.Expect(g.phases()).To(HaveExactElements("Inqueue", "Running", "Unknown", "Pending", "Running"))
	})

	story("a group restart on a full node", func(g *gang) {
		g.job.Annotations = map[string]string{"tfjoblab.io/restart-scope": "Group"}
		g.create(g.job)
		g.runs()
		before := g.pods()

		g.finish("gang-worker-1", 137)

		for name, uid := range before {
			g.Eventually(g.pods).Should(HaveKeyWithValue(name, Not(HavePrefix(uid))))
		}
		g.runs()
	})
}

// startVolcano runs the scheduler with the configuration that its release installs.
func (l *lab) startVolcano(binary string, release []*unstructured.Unstructured) {
	i := slices.IndexFunc(release, func(o *unstructured.Unstructured) bool { return o.GetName() == "volcano-scheduler-configmap" })
	l.Expect(i).NotTo(Equal(-1), "VOLCANO_MANIFEST must be installer/volcano-development.yaml of a Volcano release")
	config := filepath.Join(l.t.TempDir(), "scheduler.conf")
	l.Expect(os.WriteFile(config, []byte(decode[corev1.ConfigMap](l, release[i:i+1])[0].Data["volcano-scheduler.conf"]), 0o600)).To(Succeed())
	l.startProcess(binary, []string{"--kubeconfig=" + l.kubeconfig(l.plane.Config()), "--scheduler-conf=" + config, "--leader-elect=false", "--cache-dumper=false"})

	// The scheduler makes the queue, and Volcano's controller, which does not run here, would open it.
	queue := parse(l.t, `{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default}}`)[0]
	l.Eventually(func() error {
		return l.admin.Status().Patch(l.t.Context(), queue, client.RawPatch(types.MergePatchType, []byte(`{"status":{"state":"Open"}}`)))
	}).Should(Succeed())
}

// gang is a job of three pods that fill the node.
type gang struct {
	*lab
	scheduler string
	operator  *process
	job       *v1.TFJob
	versions  func() []*unstructured.Unstructured
}

// occupy takes a third of the node.
func (g *gang) occupy() (free func()) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: "other"}, Spec: g.job.Spec.ReplicaSpecs["PS"].Template.Spec}
	pod.Spec.NodeName = "node-" + g.namespace
	g.create(pod)
	g.Eventually(func() (corev1.PodPhase, error) {
		err := g.admin.Get(g.t.Context(), g.key(pod.Name), pod)
		return pod.Status.Phase, err
	}).Should(Equal(corev1.PodRunning))
	return func() { g.Expect(g.admin.Delete(g.t.Context(), pod)).To(Succeed()) }
}

func (g *gang) members() ([]corev1.Pod, error) { return g.podsOf(g.job.Name) }

// phases lists those that the PodGroup has been through.
func (g *gang) phases() (phases []string) {
	for _, group := range g.versions() {
		if phase, _, _ := unstructured.NestedString(group.Object, "status", "phase"); phase != "" {
			phases = append(phases, phase)
		}
	}
	return slices.Compact(phases)
}

func (g *gang) phase() string {
	phases := append([]string{""}, g.phases()...)
	return phases[len(phases)-1]
}

func (g *gang) runs() {
	g.t.Helper()
	g.awaitRunning(g.job.Name, 3)
	g.Eventually(g.phase).Should(Equal("Running"))
}

// endsCleanly lets the job succeed. Its PodGroup must go for good, and there must have been only one.
func (g *gang) endsCleanly() {
	g.finish("gang-worker-0", 0)
	g.await("gang", v1.Succeeded)
	g.Eventually(g.pods).Should(And(HaveLen(1), HaveKey("gang-worker-0")))
	first := g.versions()[0]
	gone := func() bool { return apierrors.IsNotFound(g.admin.Get(g.t.Context(), g.key("gang"), first.DeepCopy())) }
	g.Eventually(gone).Should(BeTrue())
	g.Consistently(gone).Should(BeTrue())
	g.Expect(g.versions()).To(HaveEach(WithTransform((*unstructured.Unstructured).GetUID, Equal(first.GetUID()))))
}
