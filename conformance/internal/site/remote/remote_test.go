package remote

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// OpenShift's restricted-v2 refuses a pod that picks its own user.
func TestPodsLeaveTheirUserToTheCluster(t *testing.T) {
	g := NewWithT(t)
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: site.Image}}}}

	g.Expect((&Site{}).Fit(&pod, nil)).To(Succeed())

	g.Expect(pod.Spec.SecurityContext).To(And(HaveField("RunAsUser", BeNil()), HaveField("RunAsNonRoot", HaveValue(BeTrue()))))
	g.Expect(pod.Spec.Containers[0].SecurityContext.RunAsUser).To(BeNil())
}

func TestANativeSidecarHasAControlPortOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{InitContainers: make([]corev1.Container, 1), Containers: make([]corev1.Container, 2)}}

	g.Expect((&Site{}).Fit(&pod, nil)).To(Succeed())

	g.Expect(pod.Spec.Containers[1].Env).To(ContainElement(corev1.EnvVar{Name: faketf.ControlPortEnv, Value: "2300"}))
	g.Expect(pod.Spec.InitContainers[0].Env).To(ContainElement(corev1.EnvVar{Name: faketf.ControlPortEnv, Value: "2301"}))
}

func TestKubeconfigMayUseOIDC(t *testing.T) {
	g := NewWithT(t)
	credentials := make(chan string, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { credentials <- r.Header.Get("Authorization") }))
	defer server.Close()
	token := "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(time.Hour).Unix())) + ".c2ln"
	s := &Site{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), Context: "c"}
	g.Expect(os.WriteFile(s.Kubeconfig, fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: c, user: {auth-provider: {name: oidc, config: {idp-issuer-url: %[1]q, client-id: c, id-token: %q}}}}]
contexts: [{name: c, context: {cluster: c, user: c}}]`, server.URL, token), 0o600)).To(Succeed())

	config, _, err := s.Connect(nil)
	g.Expect(err).NotTo(HaveOccurred())
	api, err := rest.HTTPClientFor(config)
	g.Expect(err).NotTo(HaveOccurred())
	response, err := api.Get(server.URL)
	g.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()

	g.Expect(credentials).To(Receive(Equal("Bearer " + token)))
}
