package tfjob

import "k8s.io/apimachinery/pkg/runtime/schema"

// The kinds of PodGroup.
var (
	VolcanoKind      = schema.GroupVersionKind{Group: "scheduling.volcano.sh", Version: "v1beta1", Kind: "PodGroup"}
	CoschedulingKind = schema.GroupVersionKind{Group: "scheduling.x-k8s.io", Version: "v1alpha1", Kind: "PodGroup"}
)

const (
	// VolcanoAnnotation and CoschedulingLabel name a pod's PodGroup.
	VolcanoAnnotation = "scheduling.k8s.io/group-name"
	CoschedulingLabel = "scheduling.x-k8s.io/pod-group"
	// QueueLabel names a job's queue in Kueue, and MultiKueue is the managedBy of a job that runs in another cluster.
	QueueLabel = "kueue.x-k8s.io/queue-name"
	MultiKueue = "kueue.x-k8s.io/multikueue"
	// Ledger is the condition in which the built-in operator keeps its memory. At first it is a line of Created.
	Ledger = "Ledger"
)
