package podnet

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestResolve(t *testing.T) {
	type change func(*corev1.Service, *corev1.Pod)
	unready := func(_ *corev1.Service, p *corev1.Pod) { p.Status.Conditions = nil }
	for name, tc := range map[string]struct {
		from, name string
		change     change
		found      bool
	}{
		"short":                {from: "ns", name: "ps", found: true},
		"short from elsewhere": {from: "other", name: "ps"},
		"with namespace":       {from: "other", name: "ps.ns", found: true},
		"svc":                  {name: "ps.ns.svc", found: true},
		"any domain":           {name: "PS.ns.svc.example.org.", found: true},
		"wrong namespace":      {from: "ns", name: "ps.other.svc"},
		"wrong suffix":         {name: "ps.ns.com"},
		"empty":                {from: "ns"},
		"pod without hostname": {name: "p.ps.ns.svc"},
		"pod with hostname": {name: "p.ps.ns.svc", found: true, change: func(_ *corev1.Service, p *corev1.Pod) {
			p.Spec.Hostname, p.Spec.Subdomain = "p", "ps"
		}},
		"wrong selector": {name: "ps.ns.svc", change: func(s *corev1.Service, _ *corev1.Pod) { s.Spec.Selector["index"] = "1" }},
		"no selector":    {name: "ps.ns.svc", change: func(s *corev1.Service, _ *corev1.Pod) { s.Spec.Selector = nil }},
		"not headless":   {name: "ps.ns.svc", change: func(s *corev1.Service, _ *corev1.Pod) { s.Spec.ClusterIP = "10.96.0.9" }},
		"terminating":    {name: "ps.ns.svc", change: func(_ *corev1.Service, p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }},
		"unready":        {name: "ps.ns.svc", change: unready},
		"unready but published": {name: "ps.ns.svc", found: true, change: func(s *corev1.Service, p *corev1.Pod) {
			unready(s, p)
			s.Spec.PublishNotReadyAddresses = true
		}},
	} {
		t.Run(name, func(t *testing.T) {
			service := &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{"role": "ps"}}}
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{"role": "ps"}},
				Status:     corev1.PodStatus{PodIP: "127.64.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
			}
			if tc.change != nil {
				tc.change(service, pod)
			}
			got := Directory{
				Service: func(namespace, name string) (*corev1.Service, bool) {
					return service, namespace == "ns" && name == "ps"
				},
				Pods: func() []*corev1.Pod { return []*corev1.Pod{pod} },
			}.Resolve(tc.from, tc.name)
			if (len(got) == 1) != tc.found {
				t.Errorf("got %v, want found=%t", got, tc.found)
			}
		})
	}
}
