// Package usage stands in for metrics-server. Each node samples its own processes, and
// one server beside the control plane gathers their samples for metrics.k8s.io.
package usage

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// NodeLabel marks the Nodes that are emulated.
	NodeLabel = "tfjoblab.io/emulator"
	// Path is where such a node's kubelet gives the Pods of the namespace in the query, or of all.
	Path = "/usage"
)

// Pod is a PodMetrics.
type Pod struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Timestamp  metav1.Time     `json:"timestamp"`
	Window     metav1.Duration `json:"window"`
	Containers []Container     `json:"containers"`
}

// Container is one container's part of a Pod.
type Container struct {
	Name  string              `json:"name"`
	Usage corev1.ResourceList `json:"usage"`
}

// Sample is a process at one moment.
type Sample struct {
	At time.Time
	// CPU is all that it has used since its start.
	CPU    time.Duration
	Memory int64
}

// Add gives the pod a container's usage between two samples. The first container sets the window.
func (p *Pod) Add(name string, before, now Sample) {
	window := now.At.Sub(before.At)
	if len(p.Containers) == 0 {
		p.Window.Duration = window.Round(time.Millisecond)
	}
	p.Containers = append(p.Containers, Container{Name: name, Usage: corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewScaledQuantity(int64(float64(now.CPU-before.CPU)/window.Seconds()), resource.Nano),
		corev1.ResourceMemory: *resource.NewQuantity(now.Memory, resource.BinarySI),
	}})
}
