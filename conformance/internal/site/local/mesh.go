package local

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func (s *stage) InjectSidecars(ctx context.Context, jobs []string) error {
	var live atomic.Bool
	server, address, err := s.site.Certificate.Serve(injector(func(pod *corev1.Pod) bool {
		live.Store(true)
		owner := metav1.GetControllerOf(pod)
		return owner != nil && slices.Contains(jobs, owner.Name)
	}))
	if err != nil {
		return err
	}
	configuration := &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "mesh-" + s.guest.Namespace},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:              "mesh.example.com",
			ClientConfig:      admissionv1.WebhookClientConfig{URL: &address, CABundle: s.site.Certificate.Cert},
			NamespaceSelector: selectNamespaces(corev1.LabelMetadataName, s.guest.Namespace),
			Rules:             []admissionv1.RuleWithOperations{creationOf("pods")},
			SideEffects:       new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}
	route := &Route{api: s.api, relay: server}
	s.Defer(route.Close)
	if err := s.api.Create(ctx, configuration); err != nil {
		return err
	}
	route.installed = []client.Object{configuration}
	return site.Poll(ctx, "the mesh's webhook to be called", func(ctx context.Context) bool {
		probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.guest.Namespace, Name: "probe"}}
		probe.Spec.Containers = []corev1.Container{{Name: "probe", Image: site.Image}}
		return s.api.Create(ctx, probe, client.DryRunAll) == nil && live.Load()
	})
}

func injector(picks func(*corev1.Pod) bool) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		if json.Unmarshal(request.Object.Raw, &pod) != nil || !picks(&pod) {
			return admission.Allowed("")
		}
		joinMesh(&pod)
		changed, _ := json.Marshal(pod) // It has just been JSON.
		return admission.PatchResponseFromRaw(request.Object.Raw, changed)
	})}
}

// joinMesh puts the proxy first, as Istio does when a program must wait for it. A cloud's webhook adds a variable.
func joinMesh(pod *corev1.Pod) {
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		c.Env = append(c.Env, corev1.EnvVar{Name: "CLOUD_IDENTITY", Value: "trainer"})
	}
	setUp := builder.Container("istio-init", faketf.Script{Strategy: faketf.Idle, Faults: []faketf.Fault{{Action: faketf.Exit}}})
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, setUp)
	pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, builder.Container("istio-proxy", faketf.Script{Strategy: faketf.Idle}))
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "security.istio.io/tlsMode", "istio")
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "sidecar.istio.io/status", "injected")
}
