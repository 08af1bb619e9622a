package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// resubmit deletes the job with --cascade=orphan, and creates it again.
func resubmit(w *world) {
	w.job = w.job.DeepCopy()
	w.job.UID, w.job.Status = w.job.UID+"-again", v1.Status{}
	for _, stored := range w.objects {
		o := stored.DeepCopyObject().(plan.Object)
		o.SetOwnerReferences(nil)
		w.put(o)
	}
}

// restore is resubmit as Velero does it, which leaves out the pods that have ended.
func restore(w *world) {
	resubmit(w)
	w.job.Labels = map[string]string{"velero.io/restore-name": "r"}
	for _, pod := range w.current().Pods {
		if finished(pod) {
			delete(w.objects, keyOf(pod))
		}
	}
}

func editTemplate(key string, change func(*corev1.PodSpec)) option {
	return func(w *world) {
		w.job = w.job.DeepCopy()
		spec := w.job.Spec.ReplicaSpecs[key]
		change(&spec.Template.Spec)
		w.job.Spec.ReplicaSpecs[key] = spec
	}
}

var (
	newImage = editTemplate("Chief", func(p *corev1.PodSpec) { p.Containers[0].Image = "other" })
	newNodes = editTemplate("Chief", func(p *corev1.PodSpec) { p.NodeSelector = map[string]string{"pool": "b"} })
	// unstamped makes a pod look as another operator's does.
	unstamped = edit("chief-0", func(p *corev1.Pod) { delete(p.Labels, v1.LabelTemplate) })
)

func TestAdoption(t *testing.T) {
	taken := together(is("Created | chief-0"), says("Blocked (NameTaken)"))
	tell(t, []story{
		{"of all its children", given(chief, ps, gang("other")), steps(
			together(resubmit, newNodes), is("Running Chief=1/0/0 PS=1/0/0 | chief-0 ps-0"), omits("Blocked"),
			exit("chief-0", 0), services(0), holds("*podgroup.PodGroup/j", "null"))},
		{"with their results", given(chief, ps), steps(exit("chief-0", 0), resubmit, is("Succeeded Chief=0/1/0 | chief-0"))},
		{"and an elastic job's members", given(workers(1, ""), dynamic, annotate("elastic", "true")), steps(
			workers(2, ""), resubmit, is("Running Worker=2/0/0 | worker-0 worker-1"), holds("*v1.ConfigMap/j-membership", `"generation":2`, "job-again"))},
		{"and another operator's pods", given(chief), steps(together(unstamped, resubmit), is("Running Chief=1/0/0 | chief-0"))},
		{"but not of those that ran another program", given(chief), steps(exit("chief-0", 0), together(resubmit, newImage), taken)},
		{"whoever made them", given(chief), steps(together(unstamped, resubmit, newImage), taken)},
		{"or were told of other peers", given(chief), steps(together(resubmit, ps), says("Blocked (NameTaken)"))},
		{"or are of another kind of job", given(chief), steps(
			together(resubmit, edit("chief-0", func(p *corev1.Pod) { p.Labels[v1.LabelOperator] = "pytorchjob-controller" })), taken)},
		{"or may not be changed", given(chief), steps(together(resubmit, func(w *world) { w.unchangeable = sets.New(w.pod("chief-0").UID) }), taken)},
		{"a restored job goes on", given(chief, ps), steps(restore, is("Running Chief=1/0/0 PS=1/0/0 | chief-0 ps-0"))},
		{"unless it may have finished", given(chief, ps, clean("None")), steps(
			exit("chief-0", 0), restore, wait(day), is("Created | ps-0"), says("Blocked (RestoredWithoutStatus)"),
			func(w *world) { w.job.Labels = nil }, is("Running Chief=1/0/0 PS=1/0/0 | chief-0*2 ps-0"), omits("Blocked"))},
		{"which a suspended one has not", given(chief, suspend), steps(restore, resume, is("Running Chief=1/0/0 | chief-0"))},
	})
}

func TestEditedTemplate(t *testing.T) {
	pullFails := podStatus("chief-0", `{"containerStatuses":[{"name":"tensorflow","state":{"waiting":{"reason":"ImagePullBackOff"}}}]}`)
	replaced := together(automatic, func(w *world) { w.settle() }, is("Running Chief=1/0/0 | chief-0*2"), omits("restarts"))
	tell(t, []story{
		{"replaces a pod that never started", given(chief, manual), steps(pullFails, newImage, replaced)},
		{"whatever the edit", given(chief, manual), steps(newNodes, replaced)},
		{"and whoever made it", given(chief, manual), steps(together(unstamped, pullFails), is("Created | chief-0"), newImage, replaced)},
		{"but none that runs", given(chief), steps(newImage, is("Running Chief=1/0/0 | chief-0"))},
		{"or prepares to", given(chief, manual), steps(
			podStatus("chief-0", `{"initContainerStatuses":[{"name":"fetch","state":{"running":{}}}]}`), newImage, is("Created | chief-0"))},
	})
}

func TestGivingWay(t *testing.T) {
	behind := func(w *world) { w.behindHolder = true }
	half := together(workers(2, ""), manual)
	tell(t, []story{
		{"with pods that have not started", given(half), steps(behind, is("Created | worker-0! worker-1!"), events("GaveWay", 1))},
		{"or are idle", given(half), steps(
			begin("worker-0"), behind, wait(59*time.Second), events("GaveWay", 0), wait(time.Second), is("Created | worker-0! worker-1!"))},
		{"but not with one that works", given(half, chats("worker-0")), steps(begin("worker-0"), behind, wait(time.Hour), events("GaveWay", 0))},
		{"or might", given(half, noUsage), steps(begin("worker-0"), behind, wait(time.Hour), events("GaveWay", 0))},
		{"or has a result", given(half), steps(exit("worker-1", 0), behind, wait(time.Hour), events("GaveWay", 0))},
	})
}

func TestInheritedOptions(t *testing.T) {
	option := func(key, value string) map[string]string { return map[string]string{v1.AnnotationPrefix + key: value} }
	cluster := func(key, value string) func(*world) {
		return func(w *world) { w.config.ClusterAnnotations = option(key, value) }
	}
	namespace := func(key, value string) func(*world) {
		return func(w *world) { w.config.NamespaceAnnotations = option(key, value) }
	}
	after := func(d time.Duration) func(*world) {
		return together(wait(d-time.Second), stalledIs("absent"), wait(time.Second), stalledIs("True"))
	}
	inCluster, inNamespace := cluster("idle-grace", "1m"), namespace("idle-grace", "2m")
	tell(t, []story{
		{"the cluster's", given(chief, inCluster), steps(after(time.Minute))},
		{"the namespace's over that", given(chief, inCluster, inNamespace), steps(after(2 * time.Minute))},
		{"the job's over both", given(chief, inCluster, inNamespace, annotate("idle-grace", "3m")), steps(after(3 * time.Minute))},
		{"a bad one is passed over", given(chief, inCluster, namespace("idle-grace", "soon")), steps(after(time.Minute), events("NamespaceDefaultIgnored", 1))},
		{"so is one that does not fit", given(workers(1, ""), dynamic, cluster("restart-scope", "Group")), steps(is("Running Worker=1/0/0 | worker-0"))},
		{"either way", given(chief, namespace("elastic", "true")), steps(is("Running Chief=1/0/0 | chief-0"))},
	})
}
