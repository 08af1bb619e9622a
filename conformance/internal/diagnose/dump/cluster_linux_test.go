package dump

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAClusterIsOnlyReadInPagesAndAsFarAsTheUserMay(t *testing.T) {
	g := NewWithT(t)
	object := func(text string) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(text), o)).To(Succeed())
		return o
	}
	crd := object(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tfjobs.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: TFJob, plural: tfjobs},
  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	plane, err := emulator.StartControlPlane(t.Context(), emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd(), CRDs: []*unstructured.Unstructured{crd}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(plane.Stop()).To(Succeed()) })
	api, err := client.New(plane.Config(), client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	in := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ml", Name: name} }
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ml"}},
		&rbacv1.Role{ObjectMeta: in("r"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"tfjobs", "events", "configmaps"}, Verbs: []string{"list"}}}},
		&rbacv1.RoleBinding{ObjectMeta: in("r"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "r"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "reader"}}},
		object(`{apiVersion: example.com/v2, kind: TFJob, metadata: {namespace: ml, name: j}, spec: {backoffLimit: 3}}`),
	}
	pageSize = 2
	for i := range 5 {
		objects = append(objects, &corev1.Event{ObjectMeta: in(fmt.Sprint("e", i)), InvolvedObject: corev1.ObjectReference{Kind: "TFJob", Namespace: "ml", Name: "j"}})
	}
	for _, o := range objects {
		g.Expect(api.Create(t.Context(), o)).To(Succeed())
	}
	attempts := &corev1.ConfigMap{ObjectMeta: in("j-attempts"), Data: map[string]string{"summary": "{version: 1, summary: 1 failure}"}}
	attempts.Labels = map[string]string{"training.kubeflow.org/operator-name": "tfjob-controller"}
	attempts.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v2", Kind: "TFJob", Name: "j", UID: objects[3].GetUID()}}
	g.Expect(api.Create(t.Context(), attempts)).To(Succeed())
	config := rest.CopyConfig(plane.Config())
	config.Impersonate.UserName = "reader"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				t.Errorf("%s %s", r.Method, r.URL)
			}
			return next.RoundTrip(r)
		})
	})

	g.Expect(NewBuilder(nil).ReadCluster(t.Context(), config, "")).Error().To(MatchError(ContainSubstring("--namespace")))
	b := NewBuilder(nil)
	g.Expect(b.ReadCluster(t.Context(), config, "ml")).NotTo(BeZero())

	d := b.Dump("ml", time.Time{})
	g.Expect(d.Jobs).To(ConsistOf(And(HaveField("Events", HaveLen(5)), HaveField("Spec.Policy.BackoffLimit", HaveValue(BeEquivalentTo(3))))))
	g.Expect(d.Jobs[0].Attempts).To(HaveField("Summary", "1 failure"))
	g.Expect(d.Notes).To(ContainElement(ContainSubstring("may not list pods")))
	g.Expect([]bool{d.Covers("Event", "ml"), d.Covers("Pod", "ml")}).To(Equal([]bool{true, false}))
}
