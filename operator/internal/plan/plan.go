// Package plan decides what happens next to a TFJob. It is a pure function of what it is shown:
// it has no client, no clock and no memory beyond the job's status.
//
// It relies on its caller for two things. A Result's status is stored, on condition that the job
// is unchanged, before any of its actions is taken. And children may be seen late, but never
// older than in an earlier Input or than the caller's own writes.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// Func is the type of Plan.
type Func func(Input) Result

// Object is a *corev1.Pod, *corev1.Service, *corev1.ConfigMap or *podgroup.PodGroup.
type Object interface {
	metav1.Object
	runtime.Object
}

// Config holds the settings that apply to every job.
type Config struct {
	v1.Defaults
	// GangScheduler is empty, "volcano" in any letter case, or the name of a scheduler-plugins scheduler.
	GangScheduler string
}

// Input is all that the planner knows. Its objects are shared with a cache: copy one before changing it.
type Input struct {
	Config Config
	Now    time.Time
	// Job is nil once it is gone.
	Job *v1.TFJob

	// The objects that bear the job's label or a name that it needs, whoever owns them.
	Pods       []*corev1.Pod
	Services   []*corev1.Service
	PodGroup   *podgroup.PodGroup
	Membership *corev1.ConfigMap

	// Refusal is why the API server turned down the latest attempt to create a child.
	Refusal *Cause
}

// Cause is a reason in CamelCase with a message for people.
type Cause struct {
	Reason, Message string
}

// Result is what to do: Status, then Events, then the changes to children in any order, then DeleteJob.
type Result struct {
	// Status is nil if the stored one is right.
	Status *v1.Status
	// CanWait marks a Status that differs only in its counts, and may be merged with the next.
	CanWait bool
	Events  []Event

	Create []Object
	Update []Update
	Delete []Object
	// ForceDelete does not wait for the kubelet.
	ForceDelete []Object
	DeleteJob   bool

	// WakeAt is when the plan changes even if nothing else does; zero for never.
	WakeAt time.Time
}

// Update changes the fields in which two versions of an object differ.
type Update struct {
	Old, New Object
}

// Event is a Kubernetes event on the job.
type Event struct {
	Type, Reason, Message string
}

// ChangesChildren reports whether the result creates, updates or deletes a child.
func (r *Result) ChangesChildren() bool {
	return len(r.Create)+len(r.Update)+len(r.Delete)+len(r.ForceDelete) > 0
}

// Plan returns the next step for a job.
func Plan(in Input) Result {
	if in.Job == nil || in.Job.DeletionTimestamp != nil || !in.Job.ManagedHere() {
		return Result{Update: releaseFinalizers(in.Pods, func(*corev1.Pod) bool { return false })}
	}
	v := newView(in)
	d := newDraft(v)
	switch {
	case d.status.Finished():
		cleanUp(v, d)
	case !v.valid() && !v.started():
		d.setCreated()
		finish(v, d, nil, verdict{v1.Failed, Cause{reasonInvalid, v.title() + " is invalid: " + v.problems()}})
	default:
		run(v, d)
	}
	d.Update = append(d.Update, releaseFinalizers(in.Pods, func(pod *corev1.Pod) bool { return resultAwaited(v, d, pod) })...)
	return d.result()
}

// run plans for a job that has no verdict yet.
func run(v *view, d *draft) {
	d.setCreated()
	reportInvalid(v, d)
	if !v.spec.Suspend {
		start(v, d)
	}
	followShape(v, d)
	endDrain(v, d)
	foundMembership(v, d)

	all := observe(v, d)
	rememberSuccesses(d, all)
	if !d.status.Is(v1.Suspended) {
		if outcome, decided := judge(v, d, all); decided {
			finish(v, d, all, outcome)
			return
		}
	}
	if v.spec.Suspend {
		suspend(v, d)
		return
	}

	// An invalid edit must harm nothing, so the children stay as they are until it is undone.
	if v.valid() {
		restart(v, d, all)
		if d.ledger.Draining == drainNone {
			resizeMembership(v, d, all)
		}
		all = observe(v, d)
		if stuck := removeUnwanted(v, d, all); stuck != nil {
			finish(v, d, all, failure(v, "pod "+stuck.Name+" must be replaced, but a finalizer keeps it from going away"))
			return
		}
		createMissing(v, d, all)
	}
	d.status.ReplicaStatuses = count(v, all, permanent)
	reportRunning(v, d, all)
	reportBlocked(v, d, all)
}
