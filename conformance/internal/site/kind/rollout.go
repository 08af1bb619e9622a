package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c *Cluster) awaitRollout(ctx context.Context, operator Installed) error {
	return await(ctx, "the operator to roll out", func(ctx context.Context) error {
		var d appsv1.Deployment
		if err := c.api.Get(ctx, operator.Deployment, &d); err != nil {
			return err
		}
		if d.Status.ObservedGeneration < d.Generation {
			return errors.New("the Deployment controller has not seen the change")
		}
		fresh, old, err := c.podsOf(ctx, &d)
		if err != nil {
			return err
		}
		for _, pod := range fresh {
			if err := c.diagnose(ctx, &pod); err != nil {
				return err
			}
		}
		switch wanted := ptr.Deref(d.Spec.Replicas, 1); {
		case len(fresh) != int(wanted) || d.Status.UpdatedReplicas != wanted || d.Status.AvailableReplicas < wanted:
			return fmt.Errorf("%s has %d new pods of %d%s", operator.Deployment, len(fresh), wanted, replicaFailure(&d))
		case len(old) > 0:
			return fmt.Errorf("the old pod %s is still there", old[0].Name)
		}
		return nil
	})
}

// podsOf parts the pods of a Deployment's current revision from the others.
func (c *Cluster) podsOf(ctx context.Context, d *appsv1.Deployment) (fresh, old []corev1.Pod, err error) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return nil, nil, err
	}
	var sets appsv1.ReplicaSetList
	var pods corev1.PodList
	among := &client.ListOptions{Namespace: d.Namespace, LabelSelector: selector}
	if err := errors.Join(c.api.List(ctx, &sets, among), c.api.List(ctx, &pods, among)); err != nil {
		return nil, nil, err
	}
	const revision = "deployment.kubernetes.io/revision"
	for _, pod := range pods.Items {
		i := slices.IndexFunc(sets.Items, func(set appsv1.ReplicaSet) bool { return metav1.IsControlledBy(&pod, &set) })
		switch {
		case i < 0 || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		case pod.DeletionTimestamp == nil && sets.Items[i].Annotations[revision] == d.Annotations[revision]:
			fresh = append(fresh, pod)
		default:
			old = append(old, pod)
		}
	}
	return fresh, old, nil
}

func replicaFailure(d *appsv1.Deployment) string {
	for _, condition := range d.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return ": " + condition.Message
		}
	}
	return ""
}

// diagnose says why a pod is not ready. An operator may exit once or twice on purpose, as when it has made its certificate.
func (c *Cluster) diagnose(ctx context.Context, pod *corev1.Pod) error {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended, waiting := status.LastTerminationState.Terminated, status.State.Waiting
		switch {
		case status.Ready:
		case status.RestartCount >= 3 && ended != nil:
			return hopeless{fmt.Errorf("the container %s of pod %s/%s keeps ending: %s\n%s", status.Name, pod.Namespace, pod.Name,
				strings.TrimSpace(fmt.Sprintf("%s, exit code %d %s", ended.Reason, ended.ExitCode, ended.Message)), c.logTail(ctx, pod, status.Name))}
		case waiting != nil:
			return fmt.Errorf("the container %s of pod %s/%s is waiting: %s %s", status.Name, pod.Namespace, pod.Name, waiting.Reason, waiting.Message)
		default:
			return fmt.Errorf("the container %s of pod %s/%s is not ready\n%s", status.Name, pod.Namespace, pod.Name, c.logTail(ctx, pod, status.Name))
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Status == corev1.ConditionFalse {
			return fmt.Errorf("the pod %s/%s is not %s: %s", pod.Namespace, pod.Name, condition.Type, condition.Message)
		}
	}
	if pod.Status.Phase != corev1.PodRunning {
		return fmt.Errorf("the pod %s/%s is %s", pod.Namespace, pod.Name, pod.Status.Phase)
	}
	return nil
}

func (c *Cluster) logTail(ctx context.Context, pod *corev1.Pod, container string) string {
	for _, previous := range []bool{false, true} {
		log, err := c.typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(15))}).DoRaw(ctx)
		if text := strings.TrimSpace(string(log)); err == nil && text != "" {
			return "The end of its log:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
		}
	}
	return "Its log is empty."
}
