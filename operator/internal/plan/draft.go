package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// batchSize bounds the creations and the deletions of one pass, so that a huge job takes turns with
// the others and never has all its pods in memory.
const batchSize = 128

// draft is the Result in the making.
type draft struct {
	Result
	job    *v1.TFJob
	now    time.Time
	status v1.Status
	// obstacle is what kept a child from being created in this pass.
	obstacle *Cause
	// waiting is the grace period or the delay that the job is in.
	waiting *Cause
}

func newDraft(v *view) *draft {
	d := &draft{job: v.Job, now: v.Now, status: *v.Job.Status.DeepCopy()}
	d.status.Conditions = withoutHeadlines(unfold(d.status.Conditions))
	return d
}

func (d *draft) store(l ledger) {
	if text := l.Attempts.String(); text != "" {
		d.note(v1.Attempts, Cause{"Counted", text})
	}
	if text := l.encode(); text != "" {
		d.note(v1.Ledger, Cause{"Recorded", text})
	} else {
		d.remove(v1.Ledger)
	}
}

func (d *draft) result() Result {
	d.status.Conditions = arrange(d.status.Conditions, d.headline())

	stored := &d.job.Status
	sameConditions := slices.EqualFunc(d.status.Conditions, stored.Conditions, sameCondition)
	sameTimes := d.status.StartTime.Equal(stored.StartTime) && d.status.CompletionTime.Equal(stored.CompletionTime)
	if !sameConditions || !sameTimes || !equality.Semantic.DeepEqual(d.status.ReplicaStatuses, stored.ReplicaStatuses) {
		d.Status = &d.status
		d.CanWait = sameConditions && sameTimes && !d.ChangesChildren() && d.Filing == nil && !d.DeleteJob && len(d.Events) == 0
	}
	return d.Result
}

// stamp is the time as the API server will store it.
func (d *draft) stamp() *metav1.Time {
	return &metav1.Time{Time: d.now.Truncate(time.Second)}
}

func (d *draft) inform(c Cause) {
	d.Events = append(d.Events, Event{corev1.EventTypeNormal, c.Reason, tidy(c.Message)})
}

func (d *draft) warn(c Cause) {
	d.Events = append(d.Events, Event{corev1.EventTypeWarning, c.Reason, tidy(c.Message)})
}

// stop gives a pod a deadline that has passed, which is the one way to end it and keep it.
func (d *draft) stop(pod *corev1.Pod) {
	if !halted(pod) && len(d.Stop) < batchSize {
		stopped := pod.DeepCopy()
		stopped.Spec.ActiveDeadlineSeconds = new(int64(1))
		d.Stop = append(d.Stop, Update{pod, stopped})
	}
}

// halted reports a pod that has been through stop.
func halted(pod *corev1.Pod) bool { return ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == 1 }

func (d *draft) delete(child Object) {
	if !deleting(child) && len(d.Delete) < batchSize {
		d.Delete = append(d.Delete, child)
	}
}
