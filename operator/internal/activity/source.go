package activity

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// Source is where the evidence comes from.
type Source interface {
	// LastLine returns the time of a container's last log line, or "" if it has none. That is by the node's clock.
	LastLine(ctx context.Context, namespace string, c plan.Container) (string, error)
	// Usage returns the latest sample of each container of the operator's pods.
	Usage(ctx context.Context, namespace string) ([]Sample, error)
}

// Sample is the mean CPU use of a container in the Window before End, which is by the node's clock.
type Sample struct {
	Pod, Container string
	End            time.Time
	Window         time.Duration
	Millicores     int64
}

// requestTimeout gives up on a kubelet that does not answer.
const requestTimeout = 10 * time.Second

// API reads the evidence through the API server.
type API struct{ Core typedcorev1.CoreV1Interface }

// A kubelet answers 200 with a sentence of its own when the runtime has lost the log.
var errNoTimestamp = errors.New("the log has no timestamps")

// LastLine implements Source. It asks for little more than the timestamp.
func (a API) LastLine(ctx context.Context, namespace string, c plan.Container) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := corev1.PodLogOptions{
		Container: c.Name, Timestamps: true, TailLines: new(int64(1)), LimitBytes: new(int64(len(time.RFC3339Nano) + 1)),
	}
	text, err := a.Core.Pods(namespace).GetLogs(c.Pod, &options).MaxRetries(0).Do(ctx).Raw()
	if err != nil || len(text) == 0 {
		return "", err
	}
	stamp, _, _ := strings.Cut(string(text), " ")
	if _, err := time.Parse(time.RFC3339Nano, stamp); err != nil {
		return "", errNoTimestamp
	}
	return stamp, nil
}

// Usage implements Source.
func (a API) Usage(ctx context.Context, namespace string) ([]Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := a.Core.RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1/namespaces", namespace, "pods").
		Param("labelSelector", v1.LabelOperator+"="+v1.ControllerName).SetHeader("Accept", "application/json").MaxRetries(0).Do(ctx).Raw()
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []struct {
			Metadata   struct{ Name string }
			Timestamp  time.Time
			Window     metav1.Duration
			Containers []struct {
				Name  string
				Usage corev1.ResourceList
			}
		}
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	var samples []Sample
	for _, pod := range list.Items {
		for _, c := range pod.Containers {
			if cpu, measured := c.Usage[corev1.ResourceCPU]; measured {
				samples = append(samples, Sample{pod.Metadata.Name, c.Name, pod.Timestamp, pod.Window.Duration, cpu.MilliValue()})
			}
		}
	}
	return samples, nil
}

// explain gives a few fixed words, since they end up in a job's status.
func explain(err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return "the operator's RBAC forbids it"
	case apierrors.IsNotFound(err):
		return "the cluster does not serve that"
	}
	return "the request fails"
}
