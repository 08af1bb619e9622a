package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// maxOpen bounds the attempts that the ledger lists. Further ones are only counted.
const maxOpen = 32

// record is the ledger's account of attempts: the totals, and each attempt until the ConfigMap has the whole of it.
type record struct {
	Totals map[v1.Loss]Total `json:"totals,omitempty"`
	Open   []attempt         `json:"open,omitempty"`
	// Unlisted holds the replicas that are down, and had no room in Open.
	Unlisted replicaSet `json:"unlisted,omitempty"`
	// Restarts holds, by pod, how many restarts of its tensorflow container have been seen.
	Restarts map[string]int `json:"inPlace,omitempty"`

	// DownSince is set while the job lacks a member, and DownFor is what began that. UpAt is when the last such time ended.
	DownSince instant `json:"downSince,omitempty"`
	DownFor   v1.Loss `json:"downFor,omitempty"`
	UpAt      instant `json:"upAt,omitempty"`
}

// Total is what one cause has cost a job. Down is the time for which the job lacked a member, however many.
type Total struct {
	Count int             `json:"count"`
	Down  metav1.Duration `json:"down"`
}

// attempt is a run of a replica that ended without success.
type attempt struct {
	Number int     `json:"n"`
	Role   v1.Role `json:"role"`
	Index  int     `json:"index,omitempty"`
	// Pod is empty for one that vanished unseen.
	Pod  string  `json:"pod,omitempty"`
	Node string  `json:"node,omitempty"`
	Loss v1.Loss `json:"loss"`
	Code *int32  `json:"code,omitempty"`
	// Crash marks the end of a container that its kubelet starts again.
	Crash bool    `json:"crash,omitempty"`
	At    instant `json:"at"`
	// Until is unset while the replica is down.
	Until instant `json:"until,omitempty"`
}

func (a attempt) slot() slot { return slot{a.Role, a.Index} }

func (rec record) count() (n int) {
	for _, total := range rec.Totals {
		n += total.Count
	}
	return n
}

// latest returns the index in Open of the attempt that a replica is down after, or -1.
func (rec record) latest(at slot) int {
	return slices.IndexFunc(rec.Open, func(a attempt) bool { return a.slot() == at && a.Until == 0 })
}

func (rec record) isDown(at slot) bool { return rec.latest(at) >= 0 || rec.Unlisted.has(at) }

// has reports whether the end of a replica's pod is on record.
func (rec record) has(r replica) bool {
	return rec.Unlisted.has(r.slot) || slices.ContainsFunc(rec.Open, func(a attempt) bool { return a.Pod == r.uid && !a.Crash })
}

// succeeds reports a pod that was made to replace the one that a replica is down after.
func (rec record) succeeds(at slot, pod *corev1.Pod) bool {
	i := rec.latest(at)
	return i >= 0 && rec.Open[i].Pod != "" && rec.Open[i].Pod != shortUID(pod)
}

// keepRecord books the new losses, and the end of each time that a replica or the job was down.
func (s *step) keepRecord(v *view, lost replicas) {
	l := &s.ledger
	rec := l.Attempts.recovered(v)
	if len(lost)+len(rec.Open)+len(rec.Unlisted) == 0 && rec.DownSince == 0 {
		l.Attempts = rec
		return
	}
	rec.Totals, rec.Unlisted = maps.Clone(rec.Totals), rec.Unlisted.with()
	rec.Open = slices.DeleteFunc(slices.Clone(rec.Open), func(a attempt) bool { return a.Until != 0 && filed(v, a) })
	for _, r := range lost {
		a := attemptOf(v, r)
		l.Strikes = l.Strikes.after(rec, a)
		rec.add(a, permanent(r))
	}
	rec.close(v, s.replicas, s.verdict != nil || s.trained || v.spec.Suspend)
	l.Attempts = rec
}

func attemptOf(v *view, r replica) attempt {
	a := attempt{Role: r.role, Index: r.index, Pod: r.uid, Loss: r.loss, Code: r.exitCode, Crash: r.crash != nil, At: instantOf(v.Now)}
	pod := r.pod
	if pod == nil && r.uid == "" {
		pod = v.lastSeen(r.slot)
	}
	if pod == nil {
		return a
	}
	since := r.endedAt
	if Silent(pod) {
		since = podCondition(pod, corev1.PodReady).LastTransitionTime.Time
	}
	a.Pod, a.Node, a.At = shortUID(pod), pod.Spec.NodeName, plausible(v, since, instantOf(pod.CreationTimestamp.Time))
	return a
}

// plausible reads a time that another clock gave and that may have been rounded down. In doubt it is now.
func plausible(v *view, t time.Time, earliest instant) instant {
	if at := instantOf(t.Add(time.Second)); !t.IsZero() && at >= earliest {
		return min(at, instantOf(v.Now))
	}
	return instantOf(v.Now)
}

// add takes a final attempt to leave nothing to wait for.
func (rec *record) add(a attempt, final bool) {
	total := rec.Totals[a.Loss]
	total.Count++
	rec.Totals = with(rec.Totals, a.Loss, total)
	a.Number = rec.count()

	if i := rec.latest(a.slot()); i >= 0 {
		a.At = max(a.At, rec.Open[i].At)
		rec.Open[i].Until = a.At
	}
	if final {
		a.Until = a.At
	} else if rec.DownSince == 0 && a.Role != v1.Evaluator {
		rec.DownSince, rec.DownFor = max(a.At, rec.UpAt), a.Loss
	}
	if i := slices.IndexFunc(rec.Open, func(a attempt) bool { return a.Until != 0 }); i >= 0 && len(rec.Open) == maxOpen {
		rec.Open = slices.Delete(rec.Open, i, i+1) // The ConfigMap is not being written.
	}
	if len(rec.Open) < maxOpen {
		rec.Open = append(rec.Open, a)
	} else if !final {
		rec.Unlisted.add(a.slot())
	}
}

// close ends the waits for the replicas that run again, or all of them.
func (rec *record) close(v *view, all replicas, over bool) {
	down, membersDown, upAt := replicaSet{}, false, rec.DownSince
	for _, r := range all {
		i := rec.latest(r.slot)
		switch {
		case over, i < 0 && !rec.Unlisted.has(r.slot):
		case !back(r) || i >= 0 && rec.Open[i].Pod == r.uid && !rec.Open[i].Crash && !ended(r):
			down.add(r.slot)
			membersDown = membersDown || r.role != v1.Evaluator
		case i >= 0:
			rec.Open[i].Until = max(plausible(v, startOf(r), rec.Open[i].At), rec.Open[i].At)
		}
		if rec.DownSince != 0 && r.role != v1.Evaluator && !startOf(r).Before(rec.DownSince.plus(-time.Second)) {
			upAt = max(upAt, plausible(v, startOf(r), rec.DownSince))
		}
	}
	unlisted := replicaSet{}
	for _, r := range all.where(func(r replica) bool { return down.has(r.slot) && rec.Unlisted.has(r.slot) }) {
		unlisted.add(r.slot)
	}
	rec.Unlisted = unlisted
	for i, a := range rec.Open {
		if a.Until == 0 && !down.has(a.slot()) {
			rec.Open[i].Until = max(instantOf(v.Now), a.At)
		}
	}

	if rec.DownSince == 0 || !over && (membersDown || !trains(v, all)) {
		return
	}
	if over || upAt == rec.DownSince {
		upAt = max(instantOf(v.Now), rec.DownSince)
	}
	total := rec.Totals[rec.DownFor]
	total.Down.Duration += upAt.plus(0).Sub(rec.DownSince.plus(0))
	rec.Totals = with(rec.Totals, rec.DownFor, total)
	rec.DownSince, rec.DownFor, rec.UpAt = 0, "", upAt
}

// back reports a replica that runs, or has no more need to.
func back(r replica) bool {
	return ended(r) || r.finishing || r.state == running && (mainStatus(r.pod) == nil || mainStatus(r.pod).State.Running != nil)
}

// startOf is zero unless the replica's program runs.
func startOf(r replica) time.Time {
	if r.state != running || mainStatus(r.pod) == nil || mainStatus(r.pod).State.Running == nil {
		return time.Time{}
	}
	return mainStatus(r.pod).State.Running.StartedAt.Time
}

var lossNames = map[v1.Loss]string{
	v1.LossPreempted: "preemption", v1.LossDeleted: "deletion", v1.LossNodeLost: "lost node", v1.LossRejected: "rejection",
	v1.LossPeerStopped: "peer exit", v1.LossFailed: "failure", v1.LossOOMKilled: "memory kill", v1.LossEvicted: "eviction",
	v1.LossStalled: "stall",
}

// String gives the totals in one line.
func (rec record) String() string {
	var parts []string
	var down time.Duration
	for _, loss := range v1.Losses {
		total := rec.Totals[loss]
		down += total.Down.Duration
		if total.Count == 1 {
			parts = append(parts, "1 "+lossNames[loss])
		} else if total.Count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", total.Count, lossNames[loss]))
		}
	}
	if down >= time.Second {
		parts = append(parts, duration.HumanDuration(down)+" down")
	}
	return strings.Join(parts, ", ")
}
