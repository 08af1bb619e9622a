package operator_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/operator"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// tool finds a program that reads the chart's files, or skips the test.
func tool(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skip("needs " + name)
	}
	// Go's test cache knows only of the files that this process has looked at.
	for _, dir := range []string{"chart", "testdata"} {
		NewWithT(t).Expect(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})).To(Succeed())
	}
	return path
}

func helm(t *testing.T, kubeconfig string, args ...string) (string, error) {
	var out, complaint bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tool(t, "helm"), append(args, "--namespace=tfjob-system")...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}, &out, &complaint
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%w: %s", err, &complaint)
	}
	return out.String(), nil
}

// installation holds objects by "Kind/name".
type installation map[string]*unstructured.Unstructured

func byName(objects []*unstructured.Unstructured) installation {
	named := installation{}
	for _, o := range objects {
		named[o.GetKind()+"/"+o.GetName()] = o
	}
	return named
}

func renderChart(t *testing.T, values string) (installation, error) {
	path := filepath.Join(t.TempDir(), "values.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(values), 0o600)).To(Succeed())
	text, err := helm(t, os.DevNull, "template", "r", "chart", "--kube-version=1.30.0-eks-1", "--values="+path)
	if err != nil {
		return nil, err
	}
	return byName(parse(t, text)), nil
}

// parse reads YAML documents.
func parse(t *testing.T, text string) (objects []*unstructured.Unstructured) {
	t.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		o := &unstructured.Unstructured{}
		NewWithT(t).Expect(yaml.Unmarshal([]byte(document), &o.Object)).To(Succeed())
		if o.Object != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func TestChartInstallsWhatDeployDoes(t *testing.T) {
	g := NewWithT(t)
	objects, err := kustomize(operator.Manifests(), ".")
	g.Expect(err).NotTo(HaveOccurred())
	want := byName(objects)
	delete(want, "Namespace/tfjob-system")
	got, err := renderChart(t, "")
	g.Expect(err).NotTo(HaveOccurred())

	onlyInChart := strings.NewReplacer(`"app.kubernetes.io/instance":"r",`, "", `"app.kubernetes.io/managed-by":"Helm",`, "",
		`,"app.kubernetes.io/version":"latest"`, "", "tfjob-operator:latest", "tfjob-operator", `\n\n`, `\n`)
	g.Expect(got).To(HaveLen(len(want)))
	for name, o := range want {
		g.Expect(got).To(HaveKey(name))
		if o.GetKind() == "CustomResourceDefinition" { // Its marks for Helm are tried on a cluster.
			got[name].Object["metadata"] = o.Object["metadata"]
		}
		charted, _ := got[name].MarshalJSON()
		deployed, _ := o.MarshalJSON()
		// Kustomize adds empty lines to folded text.
		g.Expect(onlyInChart.Replace(string(charted))).To(MatchJSON(strings.ReplaceAll(string(deployed), `\n\n`, `\n`)), name)
	}
}

func TestChartValuesReachTheOperatorsPod(t *testing.T) {
	g := NewWithT(t)
	digest := "sha256:" + strings.Repeat("0", 64)
	got, err := renderChart(t, `
image: {repository: "localhost:5000/op", tag: "1", digest: "`+digest+`"}
imagePullSecrets: [{name: pull}]
replicas: 0
resources: {limits: {memory: 1Gi}}
watchNamespace: "007"
gangScheduler: volcano
jobDefaults: {tfjoblab.io/stall-action: Restart, prompt-restarts: 3}
extraArgs: [--default-clean-pod-policy=None]
extraEnv: [{name: CUSTOM_CLUSTER_DOMAIN, value: cluster.local}]
nodeSelector: {system: "true"}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {}}
topologySpreadConstraints: [{topologyKey: zone}]
priorityClassName: high
podLabels: {team: ml, app.kubernetes.io/name: other}
podAnnotations: {a: b}`)
	g.Expect(err).NotTo(HaveOccurred())

	var d appsv1.Deployment
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(got["Deployment/tfjob-operator"].Object, &d, true)).To(Succeed())
	g.Expect(d.Spec.Replicas).To(HaveValue(BeZero()))
	g.Expect(d.Spec.Template).To(And(
		HaveField("Labels", And(HaveKeyWithValue("team", "ml"), HaveKeyWithValue("app.kubernetes.io/name", "tfjob-operator"))),
		HaveField("Annotations", HaveKey("a")),
		HaveField("Spec.ImagePullSecrets", HaveLen(1)), HaveField("Spec.NodeSelector", HaveKeyWithValue("system", "true")),
		HaveField("Spec.Tolerations", HaveLen(1)), HaveField("Spec.Affinity.PodAntiAffinity", Not(BeNil())),
		HaveField("Spec.TopologySpreadConstraints", HaveLen(1)), HaveField("Spec.PriorityClassName", "high"),
	))
	c := d.Spec.Template.Spec.Containers[0]
	g.Expect(c.Image).To(Equal("localhost:5000/op@" + digest))
	g.Expect(c.Args).To(HaveExactElements("--leader-elect", "--namespace=007", "--gang-scheduler-name=volcano",
		"--default-annotation=prompt-restarts=3", "--default-annotation=tfjoblab.io/stall-action=Restart", "--default-clean-pod-policy=None"))
	g.Expect(c.Env).To(HaveExactElements(HaveField("Name", "MY_POD_NAMESPACE"), HaveField("Value", "cluster.local")))
	g.Expect(c.Resources.Limits.Memory().String()).To(Equal("1Gi"))
}

func TestChartCanStayInsideNamespaces(t *testing.T) {
	g := NewWithT(t)
	got, err := renderChart(t, `{watchNamespace: ml, crd: {enabled: false}, admissionPolicy: {enabled: false}, userRoles: {enabled: false}}`)
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(got).To(HaveEach(HaveField("GetNamespace()", BeElementOf("ml", "tfjob-system"))))
	g.Expect(got["Role/tfjob-operator"].MarshalJSON()).To(And(ContainSubstring(`"pods"`), Not(MatchRegexp(`"nodes"|"namespaces"`))))
}

func TestChartNamesABadValue(t *testing.T) {
	for values, want := range map[string]string{
		"replicaCount: 2":                                   "replicaCount",
		"replicas: -1":                                      "replicas",
		"image: {repository: 'op:v1'}":                      "repository",
		"image: {tag: 1.10}":                                "tag",
		"watchNamespace: 'a,b'":                             "watchNamespace",
		"serviceMonitor: {enable: true}":                    "enable",
		"prometheusRule: {enabled: true, disabled: [Typo]}": "there is no alert Typo",
	} {
		NewWithT(t).Expect(renderChart(t, values)).Error().To(MatchError(ContainSubstring(want)), values)
	}
}

func TestReleasesComeAndGoUnderJobs(t *testing.T) {
	tool(t, "helm")
	t.Parallel()
	var c cluster
	NewWithT(t).Expect(c.start(fstest.MapFS{
		"kustomization.yaml": {Data: []byte("resources: [namespace.yaml]")},
		"namespace.yaml":     {Data: []byte("{apiVersion: v1, kind: Namespace, metadata: {name: tfjob-system}}")},
	}, ".")).To(Succeed())
	t.Cleanup(func() { _ = c.plane.Stop() })
	l := c.lab(t)
	admin := l.kubeconfig(c.plane.Config())
	release := func(args ...string) string {
		out, err := helm(t, admin, args...)
		l.ExpectWithOffset(1, err).NotTo(HaveOccurred())
		return out
	}
	train := func(name string) {
		l.Eventually(func() error { return l.admin.Create(t.Context(), l.newJob(name)) }).Should(Succeed())
		op := l.startOperator("--leader-elect")
		l.await(name, v1.Running)
		l.Expect(op.stop()).To(BeZero())
	}
	crd := func() *unstructured.Unstructured {
		o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
		l.ExpectWithOffset(1, l.admin.Get(t.Context(), client.ObjectKey{Name: "tfjobs.kubeflow.org"}, o)).To(Succeed())
		return o
	}

	release("install", "first", "chart")
	train("before")
	pods := l.pods()
	release("upgrade", "first", "chart", "--set=replicas=2")
	l.Expect(release("get", "manifest", "first")).To(ContainSubstring("kind: CustomResourceDefinition"), "an upgrade to bring its CRD")
	release("uninstall", "first")
	left := crd()
	l.Expect(left.GetDeletionTimestamp()).To(BeNil())
	l.Consistently(l.pods).Should(Equal(pods))

	// To this release the CRD is somebody else's, as Kubeflow's would be.
	release("install", "second", "chart", "--set=watchNamespace="+l.namespace)
	l.Expect(crd()).To(Equal(left))
	train("after")
	l.Eventually(func() error { return l.admin.Create(t.Context(), l.newJob("1st"), client.DryRunAll) }).Should(MatchError(ContainSubstring("DNS-1035")))
	elsewhere := l.newJob("1st")
	elsewhere.Namespace = "default"
	l.Expect(l.admin.Create(t.Context(), elsewhere, client.DryRunAll)).To(Succeed())
}
