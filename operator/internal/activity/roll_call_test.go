package activity

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// kubelets answer as their pod's name says.
type kubelets struct{ Source }

func (kubelets) LastLine(ctx context.Context, _ string, c plan.Container) (string, error) {
	if c.Pod == "gone" {
		<-ctx.Done()
	}
	return "", map[string]error{
		"gone":      ctx.Err(),
		"off":       apierrors.NewInternalError(errors.New("connection refused")),
		"forbidden": apierrors.NewForbidden(corev1.Resource("pods/log"), "", nil),
		"no log":    errNoTimestamp,
	}[c.Pod]
}

func TestMuteNode(t *testing.T) {
	on := func(node string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: corev1.PodSpec{NodeName: node}}
	}
	for _, tc := range []struct{ failed, peer, want string }{
		{"well", "well", ""}, {"well", "gone", "gone"}, {"no log", "off", "off"}, {"well", "no log", ""},
		{"forbidden", "forbidden", ""}, {"gone", "gone", ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			call := plan.RollCall{Failed: on(tc.failed), Peers: []*corev1.Pod{on("well"), on(tc.peer), on("well")}}
			if got := New(t.Context(), kubelets{}, nil).MuteNode(t.Context(), call); got != tc.want {
				t.Errorf("%+v: got %q", tc, got)
			}
		})
	}
}
