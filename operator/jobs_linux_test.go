package operator_test

import (
	"fmt"
	"net/http"
	"os"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
)

const requestMark = "request: "

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// runObservedOperator is the real operator, printing each request that it sends.
func runObservedOperator(args []string) int {
	return app.Run(args, app.Hooks{Transport: func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Get("watch") == "" {
				fmt.Fprintln(os.Stderr, requestMark+r.Method, r.URL.Path)
			}
			return next.RoundTrip(r)
		})
	}})
}

func role(replicas int32, policy v1.RestartPolicy) v1.ReplicaSpec {
	return v1.ReplicaSpec{Replicas: &replicas, RestartPolicy: policy, Template: corev1.PodTemplateSpec{
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "tensorflow", Image: "trainer"}}},
	}}
}

// newJob has a chief, a parameter server and two workers.
func (l *lab) newJob(name string) *v1.TFJob {
	return &v1.TFJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: name},
		Spec: v1.Spec{ReplicaSpecs: map[string]v1.ReplicaSpec{
			"Chief": role(1, v1.RestartNever), "PS": role(1, v1.RestartNever), "Worker": role(2, v1.RestartExitCode),
		}},
	}
}

func (l *lab) create(o client.Object) {
	l.t.Helper()
	l.Expect(l.admin.Create(l.t.Context(), o)).To(Succeed())
}

func (l *lab) patch(o client.Object, patch string) error {
	return l.admin.Patch(l.t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func (l *lab) finish(pod string, code int) {
	l.t.Helper()
	l.Expect(l.node.Finish(l.t.Context(), l.namespace, pod, code)).To(Succeed())
}

func (l *lab) status(name string) *v1.Status {
	job := &v1.TFJob{}
	l.Expect(l.admin.Get(l.t.Context(), l.key(name), job)).To(Succeed())
	return &job.Status
}

// await waits until kubectl would show the job in that state.
func (l *lab) await(name string, state v1.ConditionType) {
	l.t.Helper()
	l.Eventually(func() v1.Condition {
		conditions := append([]v1.Condition{{}}, l.status(name).Conditions...)
		return conditions[len(conditions)-1]
	}).Should(And(HaveField("Type", state), HaveField("Status", corev1.ConditionTrue)))
}

// pods gives the UID of each pod by its name, with a mark on one that is being deleted.
func (l *lab) pods() map[string]string {
	list := &corev1.PodList{}
	l.Expect(l.admin.List(l.t.Context(), list, client.InNamespace(l.namespace))).To(Succeed())
	uids := map[string]string{}
	for _, pod := range list.Items {
		if uids[pod.Name] = string(pod.UID); pod.DeletionTimestamp != nil {
			uids[pod.Name] += " (deleted)"
		}
	}
	return uids
}

func (l *lab) eventReasons() []string {
	list := &corev1.EventList{}
	l.Expect(l.admin.List(l.t.Context(), list, client.InNamespace(l.namespace))).To(Succeed())
	var reasons []string
	for _, e := range list.Items {
		reasons = append(reasons, e.Reason)
	}
	return reasons
}
