package installed

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// cluster answers from testdata/cluster.yaml, and fails a test that asks it for a Secret.
type cluster struct {
	t       *testing.T
	objects []object
}

func newCluster(t *testing.T, replacements ...string) cluster {
	data, err := os.ReadFile("testdata/cluster.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	c := cluster{t: t}
	for text := range strings.SplitSeq(strings.NewReplacer(replacements...).Replace(string(data)), "\n---\n") {
		o := &unstructured.Unstructured{}
		NewWithT(t).Expect(yaml.Unmarshal([]byte(text), o)).To(Succeed())
		c.objects = append(c.objects, o)
	}
	return c
}

func (c cluster) ofKind(typed runtime.Object) []object {
	kind, _ := apiutil.GVKForObject(typed, scheme.Scheme)
	if strings.HasPrefix(kind.Kind, "Secret") {
		c.t.Error("a Secret was asked for")
	}
	return slices.DeleteFunc(slices.Clone(c.objects), func(o object) bool { return o.GetKind() != strings.TrimSuffix(kind.Kind, "List") })
}

func (c cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, o := range c.ofKind(into) {
		if client.ObjectKeyFromObject(o) == key {
			return runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, into)
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (c cluster) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	data, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": c.ofKind(into)})
	return json.Unmarshal(data, into)
}

func TestAVendorsInstallationBecomesATarget(t *testing.T) {
	g := NewWithT(t)
	build, err := Read(t.Context(), newCluster(t), Options{})
	g.Expect(build, err).To(And(HaveField("Workload", "ml/trainer"), HaveField("Preset", "kubeflow-v1.8")))

	path, err := build.Save(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	saved, err := target.Describe(target.Selection{Target: path})

	g.Expect(saved, err).To(HaveField("ImageName", "example.com/vendor/trainer@sha256:1234"))
	g.Expect(saved.Entrypoint).To(ConsistOf("/manager"))
	g.Expect(saved.Args).To(HaveExactElements("--threads", "4", "--pprof=127.0.0.1:${port:pprof}", "--home=${home}",
		"--enable-scheme=tfjob", HavePrefix("--metrics-bind-address=127"), HavePrefix("--health"), HavePrefix("--webhook")))
	g.Expect(saved.Env).To(Equal(map[string]string{"MY_POD_NAMESPACE": "${home}", "THREADS": "4"}))
	g.Expect(saved.Files).To(Equal(map[string]string{"/etc/trainer/threads": "4", "/etc/one": "4"}))
	g.Expect(saved.Secrets).To(ConsistOf(target.Secret{Name: "cert", Folder: "/certs"}))
	g.Expect(saved.Features).To(And(ContainElement(requirement.Admission), Not(ContainElement(requirement.Volcano))))
	plan, err := site.NewPlan(saved, nil)
	g.Expect(plan.Account.String(), err).To(Equal("ml/trainer"))
	g.Expect(target.ReadRBAC(plan.Objects).Of(plan.Account).Allow("update", "kubeflow.org", "tfjobs/status")).To(BeTrue())
	g.Expect(os.ReadFile(filepath.Join(filepath.Dir(path), manifestsFile))).To(And(
		ContainSubstring("validate-tfjob"), Not(MatchRegexp("from-a-secret|kueue|gitops|a-person")),
	))
	g.Expect(strings.Join(build.Notes, "\n")).To(And(
		ContainSubstring("variable TOKEN is left out"), ContainSubstring("--token $(TOKEN) is left out"), ContainSubstring("kueue also checks"),
	))
}

func TestAnUnclearOperatorMustBeNamed(t *testing.T) {
	g := NewWithT(t)
	twins := newCluster(t, "serviceAccountName: kueue", "serviceAccountName: trainer")
	g.Expect(Read(t.Context(), twins, Options{})).Error().To(MatchError(ContainSubstring("could be ml/trainer or ml/kueue; name it")))
	g.Expect(Read(t.Context(), twins, Options{Workload: "ml/trainer"})).To(HaveField("Workload", "ml/trainer"))
	g.Expect(Read(t.Context(), twins, Options{Workload: "ml/typo"})).Error().To(MatchError(ContainSubstring("no Deployment or StatefulSet ml/typo")))

	onlyAnAdministrator := newCluster(t, "serviceAccountName: trainer", "serviceAccountName: nobody")
	g.Expect(Read(t.Context(), onlyAnAdministrator, Options{})).Error().To(MatchError(ContainSubstring("could be ml/gitops; name it")))
	g.Expect(Read(t.Context(), newCluster(t, "kind: TFJob", "kind: Other"), Options{})).Error().To(MatchError(ContainSubstring("does not serve TFJobs")))
}

func TestThePresetFits(t *testing.T) {
	for preset, change := range map[string][]string{
		"kubeflow-v1.9": {"suspend: {type: boolean}", "managedBy: {type: string}"},
		"kubeflow-v1.7": {"kind: ValidatingWebhookConfiguration", "kind: Other"},
		"kubeflow-v1.5": {"vendor/trainer:3", "kubeflow/training-operator:v1.5.0"},
		"tfjoblab":      {"vendor/trainer:3", "tfjob-operator:1"},
	} {
		NewWithT(t).Expect(Read(t.Context(), newCluster(t, change...), Options{})).To(HaveField("Preset", preset))
	}
}

func TestSavingKeepsTheUsersCorrections(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	first, err := Build{}.Save(dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Build{}.Save(dir)).To(Equal(first))
	g.Expect(os.WriteFile(first, []byte("corrected"), 0o600)).To(Succeed())

	g.Expect(Build{}.Save(dir)).To(Equal(filepath.Join(dir, "installed-2", targetFile)))
	g.Expect(os.ReadFile(first)).To(BeEquivalentTo("corrected"))
}
