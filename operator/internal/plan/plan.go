// Package plan decides what happens next to a TFJob. It is a pure function of what it is shown:
// it has no client, no clock and no memory beyond the job's status.
//
// It relies on its caller for two things. A Result's status is stored, on condition that the job
// is unchanged, before any of its actions is taken. And children may be seen late, but never
// older than in an earlier Input or than the caller's own writes.
package plan

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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
	Attempts   *corev1.ConfigMap
	// Gone holds, by name, the last state of pods that have just gone. It may lack any.
	Gone map[string]*corev1.Pod

	// Nodes holds, by name, what is known of the nodes of the pods that look Silent. It lacks those that cannot be read.
	Nodes map[string]Node
	// MuteNode is the node that has just failed a RollCall.
	MuteNode string
	// Killed holds, by pod, when a kubelet last began to stop the tensorflow container, as its events tell. It may lack any.
	Killed map[types.UID]time.Time

	// Refusal is why the API server turned down the latest attempt to create a child.
	Refusal *Cause
	// Unchangeable holds the children for which it has turned down a change.
	Unchangeable sets.Set[types.UID]
	// BehindHolder says that the job is starting and waits for a quota, behind another that holds a part of it.
	BehindHolder bool

	// Findings holds, by topic, the answers to the questions of earlier passes.
	Findings map[string]Finding
}

// Node is the control plane's word on a node.
type Node struct {
	// Ready is false too for a node that no longer exists.
	Ready bool
	// Since is when Ready last changed, if that is known.
	Since time.Time
}

// Cause is a reason in CamelCase with a message for people.
type Cause struct {
	Reason, Message string
}

// Result is what to do: Status, then Events, then Filing, then the changes to children in any order, then DeleteJob.
type Result struct {
	// Status is nil if the stored one is right.
	Status *v1.Status
	// CanWait marks a Status that differs only in its counts, and may be merged with the next.
	CanWait bool
	// Missing names pods that Status takes for lost. One may only have lost the label by which it is
	// watched, so the caller looks them up first, and plans again if it finds any.
	Missing []string
	// RollCall comes with a failure that a lost node may have caused. The caller makes it first, and plans again if a node is mute.
	RollCall *RollCall
	Events   []Event
	// Restarted is why Status begins a restart, if it does.
	Restarted RestartCause
	Filing    *Filing

	Create []Object
	Update []Update
	Delete []Object
	// ForceDelete does not wait for the kubelet.
	ForceDelete []Object
	// Stop has a pod's kubelet end it and keep its log.
	Stop      []Update
	DeleteJob bool
	// AtWork names, by pod, the containers that those actions end although they may be working.
	AtWork map[string]string
	// GivesWay says that the job gives up its pods for the sake of the holder that it is behind.
	GivesWay bool

	// Questions takes the place of those of the last pass.
	Questions []Question

	// WakeAt is when the plan changes even if nothing else does; zero for never.
	WakeAt time.Time
}

// RestartCause is why pods are replaced.
type RestartCause string

// The causes of a restart.
const (
	CauseFailed      RestartCause = "Failed"
	CauseStopped     RestartCause = "Stopped"
	CauseStalled     RestartCause = "Stalled"
	CauseResized     RestartCause = "Resized"
	CauseJoinTimeout RestartCause = "JoinTimeout"
)

// RestartCauses lists them all.
var RestartCauses = []RestartCause{CauseFailed, CauseStopped, CauseStalled, CauseResized, CauseJoinTimeout}

// Update changes the fields in which two versions of an object differ.
type Update struct {
	Old, New Object
}

// Event is a Kubernetes event on the job.
type Event struct {
	Type, Reason, Message string
}

// Writes counts the changes to children.
func (r *Result) Writes() int {
	return len(r.Create) + len(r.Update) + len(r.Delete) + len(r.ForceDelete) + len(r.Stop)
}

// HasMore reports that the creations are a whole batch, so that another probably follows.
func (r *Result) HasMore() bool { return len(r.Create) >= batchSize }

// ChangesChildren reports whether the result creates, updates or deletes a child.
func (r *Result) ChangesChildren() bool { return r.Writes() > 0 }

// Plan returns the next step for a job.
func Plan(in Input) Result {
	if in.Job == nil || in.Job.DeletionTimestamp != nil || !in.Job.ManagedHere() {
		return Result{Update: releaseFinalizers(in.Pods, func(*corev1.Pod) bool { return false })}
	}
	v := newView(in)
	if updates := adoptions(v); len(updates) > 0 {
		return Result{Update: updates} // Any decision would be made without them.
	}
	d := newDraft(v)
	stored, err := readLedger(&d.status)
	switch {
	case d.status.Finished():
		cleanUp(v, d)
		fileAttempts(v, d, stored.Attempts)
	case errors.Is(err, errLaterLedger):
		leaveToLaterRelease(v, d, err)
	case !v.valid() && !v.started():
		d.setCreated()
		finish(v, d, nil, verdict{v1.Failed, Cause{reasonInvalid, v.title() + " is invalid: " + v.problems()}})
	case mayHaveFinished(v):
		holdRestored(d)
	default:
		if err != nil {
			d.warn(Cause{"LedgerUnreadable", "Finished replicas and restarts are counted afresh, since " + err.Error() + "."})
		}
		run(v, d, stored)
	}
	unread := errors.Is(err, errLaterLedger) && !d.status.Finished() && !v.spec.Suspend
	d.Update = append(d.Update, releaseFinalizers(in.Pods, func(pod *corev1.Pod) bool { return unread || resultAwaited(v, d, pod) })...)
	d.WakeAt, d.Questions = v.wakeAt, v.asked()
	return d.result()
}

// leaveToLaterRelease leaves a job to the release that wrote its ledger. Only a suspension needs nothing from it.
func leaveToLaterRelease(v *view, d *draft, because error) {
	if v.spec.Suspend {
		suspend(v, d, ledger{})
		return
	}
	d.alert(v1.Blocked, Cause{"LedgerTooNew", "This job is left as it is, since " + because.Error() + ". Upgrade the operator."})
}

// run plans for a job that has no verdict yet.
func run(v *view, d *draft, stored ledger) {
	d.setCreated()
	reportInvalid(v, d)
	if !v.spec.Suspend {
		start(v, d)
	}

	s := advance(v, &d.status, stored)
	if awaitNode(v, d, stored, s) {
		return
	}
	d.store(s.ledger)
	fileAttempts(v, d, s.ledger.Attempts)
	d.Missing, d.GivesWay = s.missing, s.gaveWay
	if s.verdict == nil || s.verdict.outcome == v1.Failed {
		reportExits(v, d, s.exits) // A success says as much.
	}
	reportStall(v, d, s.stall)
	switch {
	case s.verdict != nil:
		finish(v, d, s.replicas, *s.verdict)
		return
	case s.trained:
	case v.spec.Suspend:
		suspend(v, d, s.ledger)
		return
	case v.valid():
		// An invalid edit must harm nothing, so the children stay as they are until it is undone.
		removeUnwanted(v, d, s.ledger, s.replicas)
		createMissing(v, d, s.ledger, s.replicas)
	}
	reportProgress(v, d, s)
	d.status.ReplicaStatuses = count(v, s.replicas, permanent)
	reportBlocked(v, d, s.replicas)
	d.waiting = awaited(v, s.ledger, s.replicas)
}
