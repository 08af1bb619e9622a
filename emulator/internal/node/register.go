package node

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
)

// register creates the Node object, through which the API server finds the logs.
func (n *Node) register(ctx context.Context) error {
	now := metav1.Now()
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   n.opts.Name,
			Labels: map[string]string{corev1.LabelOSStable: runtime.GOOS, corev1.LabelArchStable: runtime.GOARCH},
		},
		Status: corev1.NodeStatus{
			Capacity:  n.allocatable(),
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: podenv.HostIP}},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
			}},
		},
	}
	port, err := n.serveLogs()
	if err != nil {
		return err
	}
	object.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(port)

	nodes := n.client.CoreV1().Nodes()
	if _, err := nodes.Create(ctx, object, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("register the node: %w", err)
	}
	n.cleanups = append(n.cleanups, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		// The control plane may have stopped first, so only its refusal counts.
		if err := nodes.Delete(ctx, n.opts.Name, metav1.DeleteOptions{}); apierrors.IsForbidden(err) {
			return fmt.Errorf("remove the node: %w", err)
		}
		return nil
	})
	return nil
}

// allocatable shows round figures for what has no limit.
func (n *Node) allocatable() corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("1000"),
		corev1.ResourceMemory: resource.MustParse("10Ti"),
		corev1.ResourcePods:   resource.MustParse("100000"),
	}
	maps.Copy(list, n.opts.Capacity.DeepCopy())
	return list
}
