package node

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/tfjoblab/tfjoblab/emulator/internal/feed"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
	"github.com/tfjoblab/tfjoblab/emulator/internal/usage"
)

// A machine is a Node object. There is one that pods share, any that were added, and after Spread one for each pod.
const machineLabel = usage.NodeLabel

func (n *Node) selector() string { return machineLabel + "=" + n.id }

func (n *Node) machineLabels() map[string]string {
	return map[string]string{corev1.LabelOSStable: runtime.GOOS, corev1.LabelArchStable: runtime.GOARCH, machineLabel: n.id}
}

// register creates the shared machine, through which the API server finds the kubelet.
func (n *Node) register(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.containerLogs)
	mux.HandleFunc("GET "+usage.Path, n.serveUsage)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the emulated node serves only logs and usage", http.StatusNotImplemented)
	})
	kubelet, err := n.serve(mux, true)
	if err != nil {
		return err
	}
	n.port = kubelet.Port
	n.cleanups = append(n.cleanups, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		err := n.client.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: n.selector()})
		// The control plane may have stopped first, so only its refusal counts.
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("remove the node: %w", err)
		}
		return nil
	})
	if err := n.createMachine(ctx, n.opts.Name); err != nil {
		return fmt.Errorf("register the node: %w", err)
	}
	return nil
}

func (n *Node) createMachine(ctx context.Context, name string) error {
	ready := nodeReady
	ready.LastHeartbeatTime, ready.LastTransitionTime = metav1.Now(), metav1.Now()
	created, err := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: n.machineLabels()},
		Status: corev1.NodeStatus{
			Capacity:        n.allocatable(),
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: podenv.HostIP}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(n.port)}},
			Conditions:      []corev1.NodeCondition{ready},
		},
	}, metav1.CreateOptions{})
	if err != nil || len(created.Spec.Taints) == 0 {
		return err
	}
	// Admission taints a new Node as not ready, and no node controller is there to lift that.
	return n.changeMachine(ctx, name, func(machine *corev1.Node) { machine.Spec.Taints = nil })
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

// changeMachine changes a machine's spec, and returns once the scheduler and the workers can see that.
func (n *Node) changeMachine(ctx context.Context, name string, change func(*corev1.Node)) error {
	nodes := n.client.CoreV1().Nodes()
	var machine *corev1.Node
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if machine, err = nodes.Get(ctx, name, metav1.GetOptions{}); err == nil {
			change(machine)
			machine, err = nodes.Update(ctx, machine, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		seen, ok := n.machines.Get("", name)
		return ok && feed.Revision(seen) >= feed.Revision(machine), nil
	})
}

// Cordon closes the shared machine to new pods, or opens it.
func (n *Node) Cordon(ctx context.Context, on bool) error {
	if err := n.changeMachine(ctx, n.opts.Name, func(machine *corev1.Node) { machine.Spec.Unschedulable = on }); err != nil {
		return fmt.Errorf("cordon node %s: %w", n.opts.Name, err)
	}
	return nil
}

var (
	nodeReady        = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}
	nodeShuttingDown = corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: "node is shutting down",
	}
	nodeUnknown = corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Reason: "NodeStatusUnknown",
		Message: "Kubelet stopped posting node status.",
	}
)

func (n *Node) setReady(ctx context.Context, name string, ready corev1.NodeCondition) error {
	nodes := n.client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		machine, err := nodes.Get(ctx, name, metav1.GetOptions{})
		same := func(c corev1.NodeCondition) bool { return c.Reason == ready.Reason }
		if err != nil || slices.ContainsFunc(machine.Status.Conditions, same) {
			return err
		}
		ready.LastHeartbeatTime, ready.LastTransitionTime = metav1.Now(), metav1.Now()
		machine.Status.Conditions = []corev1.NodeCondition{ready}
		_, err = nodes.UpdateStatus(ctx, machine, metav1.UpdateOptions{})
		return err
	})
}

// markDown shows that a pod's own machine, if it has one, is not ready, and taints it as the node controller would.
func (n *Node) markDown(ctx context.Context, pod *corev1.Pod, ready corev1.NodeCondition, taint string) error {
	if err := n.setReady(ctx, n.ownMachine(pod), ready); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return n.changeMachine(ctx, n.ownMachine(pod), func(machine *corev1.Node) {
		machine.Spec.Taints = []corev1.Taint{
			{Key: taint, Effect: corev1.TaintEffectNoSchedule},
			{Key: taint, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())},
		}
	})
}

// noteLoss keeps the shared machine's Ready Unknown for as long as a pod that was lost on it exists.
// It gets no taint, since its other pods run on.
func (n *Node) noteLoss(ctx context.Context, pod *corev1.Pod, lost bool) error {
	if pod.Spec.NodeName != n.opts.Name {
		return nil
	}
	n.losing.Lock()
	defer n.losing.Unlock()
	ready := nodeUnknown
	if lost {
		n.lostPods.Insert(pod.UID)
	} else if n.lostPods.Delete(pod.UID).Len() == 0 {
		ready = nodeReady
	}
	return n.setReady(ctx, n.opts.Name, ready)
}
