package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// apply stores the decision before it acts on it, and returns when there may be more to do.
func (r *reconciler) apply(ctx context.Context, key client.ObjectKey, in plan.Input, result plan.Result, m *memory) (time.Time, error) {
	job := in.Job
	if result.Status != nil {
		stored, err := r.writeStatus(ctx, job, result.Status)
		if err != nil {
			return time.Time{}, err
		}
		job, m.job, m.countsDue = stored, stored, time.Time{}
	}

	more := false
	defer func() { r.turns.leave(key, more) }()
	wake := r.holdCreations(ctx, key, in, &result, m)
	if result.Filing == nil {
		m.filing = filingPause{}
	} else if in.Now.Before(m.filing.until) {
		result.Filing, wake = nil, earliest(wake, m.filing.until)
	}
	if result.Status == nil && (result.ChangesChildren() || result.Filing != nil) && job != nil {
		// With no write to prove the job current, ask: it may have been resized, resumed or deleted by now.
		if err := r.confirm(ctx, job); err != nil {
			return wake, err
		}
	}
	if result.Restarted != "" {
		restarts.WithLabelValues(job.Namespace, string(result.Restarted)).Inc()
	}
	r.record(ctx, job, result.Events)
	if result.Filing != nil {
		wake = earliest(wake, r.file(ctx, job, result.Filing, m))
	}

	if !bulk(result) {
		r.smallPasses.Add(1)
		defer r.smallPasses.Add(-1)
	}
	writes := r.writeChildren(ctx, result)
	progressed, err := remember(m, writes)
	if job != nil {
		r.announce(job, writes, result.AtWork)
		r.noteCreations(job, len(in.Pods) > 0, m, writes)
	}
	if err == nil && result.DeleteJob {
		err = r.deleteJob(ctx, job, m, result.AtWork)
	}
	if progressed && err == nil {
		// There may be another batch, and the watch may be slow to say so.
		more, wake = result.HasMore(), in.Now
	}
	return wake, err
}

// reference stands for the job in requests, so that replies carry its metadata and not its templates.
func reference(job *v1.TFJob) *metav1.PartialObjectMetadata {
	ref := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name}}
	ref.SetGroupVersionKind(v1.Kind)
	return ref
}

// writeStatus fails with a conflict unless the job is still as the planner saw it.
func (r *reconciler) writeStatus(ctx context.Context, job *v1.TFJob, status *v1.Status) (*v1.TFJob, error) {
	encoded, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/status","value":%s}]`,
		job.ResourceVersion, encoded)
	ref := reference(job)
	if err := r.client.Status().Patch(ctx, ref, client.RawPatch(types.JSONPatchType, patch)); apierrors.IsNotFound(err) {
		return nil, errStale
	} else if err != nil {
		return nil, fmt.Errorf("storing the status: %w", err)
	}
	stored := *job
	stored.Status, stored.ResourceVersion = *status, ref.ResourceVersion
	return &stored, nil
}

func (r *reconciler) confirm(ctx context.Context, job *v1.TFJob) error {
	ref := reference(job)
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(job), ref); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	if ref.ResourceVersion != job.ResourceVersion {
		return errStale
	}
	return nil
}

// deleteJob does so only if the job is unchanged, as its TTL may have been raised.
func (r *reconciler) deleteJob(ctx context.Context, job *v1.TFJob, m *memory, atWork map[string]string) error {
	err := r.client.Delete(ctx, reference(job),
		client.Preconditions{UID: &job.UID, ResourceVersion: &job.ResourceVersion},
		client.PropagationPolicy(metav1.DeletePropagationBackground))
	switch {
	case err == nil:
		r.reportAction(job, "SuccessfulDeleteJob", "Deleted job: "+job.Name, slices.Sorted(maps.Values(atWork)))
	case apierrors.IsNotFound(err):
	case apierrors.IsConflict(err):
		return errStale
	default:
		r.Recorder.Event(job, corev1.EventTypeWarning, "FailedDeleteJob", "Error deleting: "+err.Error())
		return fmt.Errorf("deleting the expired job: %w", err)
	}
	m.deletedJob = job.UID
	return nil
}

// routine reports an error that is no fault: losing a race, or being shut down.
func routine(err error) bool {
	return apierrors.IsConflict(err) || errors.Is(err, errStale) || errors.Is(err, context.Canceled)
}
