package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	reasonCreated    = "TFJobCreated"
	reasonRunning    = "TFJobRunning"
	reasonRestarting = "TFJobRestarting"
	reasonSuspended  = "TFJobSuspended"
	reasonResumed    = "TFJobResumed"
	reasonSucceeded  = "TFJobSucceeded"
	reasonFailed     = "TFJobFailed"
	reasonStalled    = "TFJobStalled"
	reasonInvalid    = "TFJobFailedValidation"
	reasonLateStart  = "TFJobStartDeadlineExceeded"

	maxMessage = 1000
)

// notes are our own conditions, which say nothing of the lifecycle.
var notes = []v1.ConditionType{v1.Blocked, v1.Invalid, v1.Stalled, v1.Attempts, v1.Ledger}

func isNote(t v1.ConditionType) bool { return slices.Contains(notes, t) }

func noteLine(c v1.Condition) string { return fmt.Sprintf("%s (%s): %s", c.Type, c.Reason, c.Message) }

func (d *draft) setCreated() {
	if d.status.Condition(v1.Created) == nil {
		created := d.condition(v1.Created, corev1.ConditionTrue, Cause{reasonCreated, "TFJob " + d.job.Name + " is created."})
		d.status.Conditions = slices.Insert(d.status.Conditions, 0, created)
	}
}

// enter makes a lifecycle condition the last, and reports whether its status changed.
func (d *draft) enter(t v1.ConditionType, status corev1.ConditionStatus, why Cause) bool {
	if old := d.status.Condition(t); old != nil && old.Status == status {
		return false
	}
	d.remove(t)
	d.status.Conditions = append(d.status.Conditions, d.condition(t, status, Cause{why.Reason, tidy(why.Message)}))
	return true
}

// leave turns a True condition False where it stands. An empty cause keeps the old one.
func (d *draft) leave(t v1.ConditionType, why Cause) {
	if c := d.status.Condition(t); d.status.Is(t) {
		if why == (Cause{}) {
			why = Cause{c.Reason, c.Message}
		}
		*c = d.condition(t, corev1.ConditionFalse, why)
	}
}

// note sets a condition that is True, or rewords it where it stands, and reports whether that is news.
func (d *draft) note(t v1.ConditionType, why Cause) bool {
	return d.noteAs(t, corev1.ConditionTrue, why)
}

// alert is note, with a Warning if that is news.
func (d *draft) alert(t v1.ConditionType, why Cause) {
	if d.note(t, why) {
		d.warn(why)
	}
}

func (d *draft) noteAs(t v1.ConditionType, status corev1.ConditionStatus, why Cause) bool {
	if t != v1.Ledger {
		why.Message = tidy(why.Message)
	}
	old := d.status.Condition(t)
	switch {
	case old == nil:
		d.status.Conditions = append(d.status.Conditions, d.condition(t, status, why))
	case old.Status != status:
		*old = d.condition(t, status, why)
	case old.Reason != why.Reason || old.Message != why.Message:
		old.Reason, old.Message, old.LastUpdateTime = why.Reason, why.Message, *d.stamp()
	default:
		return false
	}
	return true
}

func (d *draft) remove(types ...v1.ConditionType) {
	d.status.Conditions = slices.DeleteFunc(d.status.Conditions, func(c v1.Condition) bool { return slices.Contains(types, c.Type) })
}

func (d *draft) condition(t v1.ConditionType, status corev1.ConditionStatus, why Cause) v1.Condition {
	return v1.Condition{
		Type: t, Status: status, Reason: why.Reason, Message: why.Message, LastUpdateTime: *d.stamp(), LastTransitionTime: *d.stamp(),
	}
}

func sameCondition(a, b v1.Condition) bool {
	return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason && a.Message == b.Message &&
		a.LastUpdateTime.Equal(&b.LastUpdateTime) && a.LastTransitionTime.Equal(&b.LastTransitionTime)
}

// tidy makes text from pods and servers one line of bounded length.
func tidy(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(message, "")
}

// arrange keeps Created first and the lifecycle state last, as clients expect, with our notes between.
// While Created is both there is no between, and the notes ride in its message, one a line.
func arrange(conditions []v1.Condition, headline string) []v1.Condition {
	var ours, lifecycle []v1.Condition
	for _, c := range conditions {
		if isNote(c.Type) || c.Type == v1.Suspended && c.Status == corev1.ConditionFalse { // kubectl would show that as Suspended.
			ours = append(ours, c)
		} else {
			lifecycle = append(lifecycle, c)
		}
	}
	if len(lifecycle) > 0 {
		lifecycle[len(lifecycle)-1].Message += headline
	}
	switch {
	case len(lifecycle) == 0 || lifecycle[0].Type != v1.Created:
		return append(ours, lifecycle...)
	case len(lifecycle) > 1:
		return slices.Insert(lifecycle, 1, ours...)
	}
	for _, c := range ours {
		lifecycle[0].Message += "\n" + noteLine(c)
	}
	return lifecycle
}

var foldedNote = regexp.MustCompile(`^(\w+) \((\w*)\): (.*)$`)

// unfold undoes what arrange did to Created's message.
func unfold(conditions []v1.Condition) []v1.Condition {
	if len(conditions) == 0 || conditions[0].Type != v1.Created {
		return conditions
	}
	created := conditions[0]
	lines := strings.Split(created.Message, "\n")
	for _, line := range lines[1:] {
		if m := foldedNote.FindStringSubmatch(line); m != nil && (isNote(v1.ConditionType(m[1])) || m[2] == reasonResumed) {
			note := created
			note.Type, note.Reason, note.Message = v1.ConditionType(m[1]), m[2], m[3]
			if note.Reason == reasonResumed {
				note.Status = corev1.ConditionFalse
			}
			conditions = append(conditions, note)
			conditions[0].Message = lines[0]
		}
	}
	return conditions
}
