package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	firstRefusalDelay = 200 * time.Millisecond
	// rewordAfter keeps a text that varies, as with a request ID, from becoming a status write and an event each time.
	rewordAfter = time.Minute
)

// refusal is the API server's lasting no to one kind of a job's children.
type refusal struct {
	plan.Cause
	kind string
	// job and generation are of the spec that was refused. An edit may be the cure, so it ends the wait.
	job        types.UID
	generation int64

	wordedAt, retryAt time.Time
	delay             time.Duration
}

// noteRefusal reports whether the refusal is news.
func (m *memory) noteRefusal(job *v1.TFJob, kind string, cause plan.Cause) (news bool) {
	now, old := time.Now(), m.refusal
	next := refusal{Cause: cause, kind: kind, job: job.UID, generation: job.Generation, wordedAt: now, delay: firstRefusalDelay}
	if old != nil {
		next.delay = min(2*old.delay, maxRetry)
		if old.kind == kind && old.generation == job.Generation && (old.Cause == cause || now.Sub(old.wordedAt) < rewordAfter) {
			next.Cause, next.wordedAt = old.Cause, old.wordedAt
		}
	}
	next.retryAt = now.Add(next.delay)
	m.refusal = &next
	return old == nil || old.Cause != next.Cause
}

// noteCreations keeps a failed creation for the job's status, and forgets one that has been made good.
func (r *reconciler) noteCreations(job *v1.TFJob, hasPods bool, m *memory, writes []*write) {
	var turnedDown *write
	madeGood := false
	for _, w := range writes {
		switch kind := KindOf(w.object); {
		case w.verb != verbCreate:
		case w.err == nil:
			hasPods, madeGood = hasPods || kind == "Pod", madeGood || m.refusal != nil && m.refusal.kind == kind
		case w.failed() && (turnedDown == nil || kind == "Pod" && KindOf(turnedDown.object) != kind):
			turnedDown = w
		}
	}
	if madeGood {
		m.refusal = nil
	}
	if turnedDown == nil {
		return
	}
	kind := KindOf(turnedDown.object)
	if m.noteRefusal(job, kind, plan.Cause{Reason: "FailedCreate" + kind, Message: turnedDown.err.Error()}) {
		r.Recorder.Event(job, corev1.EventTypeWarning, m.refusal.Reason, m.refusal.Message)
	}
	if request := quotaRequest(turnedDown.err); request != "" {
		r.line.join(waiterOf(job, hasPods), request, turnedDown.object)
	} else {
		r.line.leave(client.ObjectKeyFromObject(job))
	}
}

// holdCreations takes out of a result the creations that must wait, and returns until when.
func (r *reconciler) holdCreations(
	ctx context.Context, key client.ObjectKey, in plan.Input, result *plan.Result, m *memory,
) (until time.Time) {
	job := in.Job
	if job == nil || job.UID == m.terminatingJob {
		result.Create = nil
	}
	m.gaveWay = (m.gaveWay || result.GivesWay) && job != nil && !job.Spec.RunPolicy.Suspend && !job.Status.Finished()
	if m.gaveWay {
		r.line.leave(key)
		if r.line.hasHolder(key.Namespace) {
			result.Create = nil
			return time.Now().Add(minProbePeriod)
		}
		m.gaveWay = false
	}
	refused := func(o plan.Object) bool { return m.refusal != nil && KindOf(o) == m.refusal.kind }
	if !slices.ContainsFunc(result.Create, refused) || m.refusal.job != job.UID {
		m.refusal = nil
	}
	// A job keeps its place until it has all its children.
	if len(result.Create) == 0 || m.refusal != nil && m.refusal.generation != job.Generation {
		r.line.leave(key)
	}
	if len(result.Create) == 0 {
		return time.Time{}
	}

	if m.refusal != nil && m.refusal.generation == job.Generation && time.Now().Before(m.refusal.retryAt) {
		until = m.refusal.retryAt
	} else if r.namespaces.mayHaveQuota(key.Namespace) && !r.turns.enter(ctx, key) {
		until = time.Now().Add(turnPoll)
	} else if m.refusal != nil || !r.line.has(key) {
		// One in line with no refusal has just been served. It goes on until it is refused, so that its status can say why.
		until = r.line.await(ctx, waiterOf(job, len(in.Pods) > 0))
	}
	// After a refusal one child tries the way, and the rest follow in the next pass.
	trial := slices.IndexFunc(result.Create, refused)
	var allowed []plan.Object
	for i, o := range result.Create {
		if until.IsZero() && (i == trial || !refused(o)) || m.refusal != nil && !refused(o) {
			allowed = append(allowed, o)
		}
	}
	result.Create = allowed
	return until
}
