package kind

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/oci"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tfjobs.kubeflow.org}
spec: {group: kubeflow.org, names: {kind: TFJob, plural: tfjobs}, versions: [{name: v1, served: true, storage: true}]}
---
`

const workload = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fork, namespace: home}
spec:
  template:
    spec:
      serviceAccountName: fork
      containers:
      - {name: kube-rbac-proxy, image: proxy}
      - {name: manager, image: old, command: [/manager], args: [--own], env: [{name: KEPT, value: "1"}, {name: HOME_IS, value: old}]}
`

func fork(t *testing.T, manifests string) target.Target {
	path := filepath.Join(t.TempDir(), "manifests.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(crd+manifests), 0o600)).To(Succeed())
	return target.Target{File: target.File{Name: "fork"}, Sources: []string{path}, Image: &oci.Image{ID: "sha256:0123456789abcdef"}}
}

func TestTheOperatorsContainerGetsTheImageAndTheArgumentsThatSuitACluster(t *testing.T) {
	g, chosen := NewWithT(t), fork(t, workload)
	chosen.Args = []string{"--scheme=tfjob", "--metrics=:${port:metrics}", "--certs", "${tmp}", "--verbose", "--lock=${namespace}"}
	chosen.Env = map[string]string{"HOME_IS": "${home}", "LOCK": "${namespace}"}
	chosen.Modes = map[requirement.Profile]target.Mode{requirement.NamespaceScope: {Args: []string{"--namespace=${namespace}"}}}

	p, err := Install{Target: chosen, Modes: []requirement.Profile{requirement.NamespaceScope}}.plan()

	g.Expect(err).NotTo(HaveOccurred())
	_, d, _, err := findOperator(p.Objects, "fork")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(d.Spec.Template.Spec.Containers).To(Equal([]corev1.Container{{Name: "kube-rbac-proxy", Image: "proxy"}, {
		Name: "manager", Image: "localhost/tfjoblab/loaded:0123456789ab", ImagePullPolicy: corev1.PullNever, Command: []string{"/manager"},
		Args: []string{"--own", "--scheme=tfjob", "--verbose", "--namespace=default"},
		Env:  []corev1.EnvVar{{Name: "KEPT", Value: "1"}, {Name: "HOME_IS", Value: "home"}},
	}}))
}

func TestManifestsThatLeaveTheOperatorInDoubtAreRefused(t *testing.T) {
	second := strings.ReplaceAll(workload, "fork", "dashboard")
	for manifests, want := range map[string]string{
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: fork}}": "no Deployment",
		workload + second: "any of [home/fork home/dashboard]",
		workload + strings.Replace(workload, "name: fork", "name: twin", 1): "any of the Deployments [fork twin]",
		strings.Replace(workload, "kube-rbac-proxy", "helper", 1):           "default-container",
	} {
		NewWithT(t).Expect(Install{Target: fork(t, manifests)}.Check()).To(MatchError(ContainSubstring(want)))
	}

	settled := fork(t, second+workload)
	settled.ServiceAccount = "fork"
	p, err := Install{Target: settled}.plan()
	NewWithT(t).Expect(p.at.Deployment.Name, err).To(Equal("fork"))
}

func TestAKubeletIsGivenNoGateThatItMayNotKnow(t *testing.T) {
	for image, want := range map[string][]string{
		"node:v1.31.9":           nil,
		"node:latest":            nil,
		"node:v1.34.3":           {backOffPatch, backOffGatePatch},
		"node:v1.37.0@sha256:00": {backOffPatch},
	} {
		NewWithT(t).Expect(configure(1, image, "", "").KubeadmConfigPatches[2:]).To(HaveExactElements(want), image)
	}
}
