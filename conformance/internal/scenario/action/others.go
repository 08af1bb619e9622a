package action

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Mark is the key of the label and of the annotation that another party adds.
const Mark = "example.com/seen-by"

func marks() []byte {
	return fmt.Appendf(nil, `{"metadata":{"labels":{%[1]q:"billing"},"annotations":{%[1]q:"billing"}}}`, Mark)
}

// MeddleWith gives an object another party's label and annotation.
func (c *Cluster) MeddleWith(ctx context.Context, object client.Object) error {
	return c.API.Patch(ctx, object, client.RawPatch(types.MergePatchType, marks()))
}

// MeddleWithReplica does what other controllers do to a replica, none of which concerns its operator.
// The pod and its Service are marked, and the pod gains a toleration and a condition.
func (c *Cluster) MeddleWithReplica(ctx context.Context, name string) error {
	const (
		toleration = `[{"op":"add","path":"/spec/tolerations/-","value":{"key":"example.com/maintenance","operator":"Exists"}}]`
		condition  = `{"status":{"conditions":[{"type":"example.com/Registered","status":"False","reason":"Pending"}]}}`
	)
	named := metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
	return cmp.Or(
		c.MeddleWith(ctx, &corev1.Pod{ObjectMeta: named}),
		client.IgnoreNotFound(c.MeddleWith(ctx, &corev1.Service{ObjectMeta: named})),
		c.API.Patch(ctx, &corev1.Pod{ObjectMeta: named}, client.RawPatch(types.JSONPatchType, []byte(toleration))),
		c.API.Status().Patch(ctx, &corev1.Pod{ObjectMeta: named}, client.RawPatch(types.StrategicMergePatchType, []byte(condition))),
	)
}

// DeleteGang deletes a PodGroup as an administrator.
func (c *Cluster) DeleteGang(ctx context.Context, group client.Object) error {
	c.record(history.Action{Kind: history.DeleteGang, UID: string(group.GetUID())})
	return c.API.Delete(ctx, group)
}
