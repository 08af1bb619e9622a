package activity

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// A node that is gone drops packets, so only a timeout tells. One that is merely slow costs a failed job peer-grace.
	answerTimeout = 2 * time.Second
	parallelCalls = 32
)

// MuteNode reads a log on each node of the call, and returns the first node that does not answer, or "".
func (m *Monitor) MuteNode(ctx context.Context, call plan.RollCall) string {
	group, calling := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for _, pod := range call.Peers {
		group.Go(func() error {
			if calling.Err() != nil || m.answers(calling, pod) {
				return nil
			}
			return muteError(pod.Spec.NodeName)
		})
	}
	if node, mute := errors.AsType[muteError](group.Wait()); mute && m.answers(ctx, call.Failed) {
		return string(node)
	}
	return ""
}

// muteError is the name of the node.
type muteError string

func (e muteError) Error() string { return "node " + string(e) + " does not answer" }

// answers takes a refusal for an answer, so that nothing waits where logs may not be read.
func (m *Monitor) answers(ctx context.Context, pod *corev1.Pod) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := m.logs.source.LastLine(ctx, pod.Namespace, plan.Container{Pod: pod.Name, Name: v1.ContainerName})
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal.Status().Code < http.StatusInternalServerError
	}
	return err == nil || errors.Is(err, errNoTimestamp)
}
