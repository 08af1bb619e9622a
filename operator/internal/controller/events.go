package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	recordutil "k8s.io/client-go/tools/record/util"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const namesInEvent = 10

// record sends the planner's events. The recorder drops what its queue cannot hold, so a verdict goes past it.
func (r *reconciler) record(ctx context.Context, job *v1.TFJob, events []plan.Event) {
	for _, e := range events {
		log.FromContext(ctx).Info(e.Message, "reason", e.Reason)
		verdict := slices.ContainsFunc(job.Status.Conditions, func(c v1.Condition) bool {
			return (c.Type == v1.Succeeded || c.Type == v1.Failed) && c.Reason == e.Reason
		})
		if !verdict || r.store(ctx, job, e) != nil {
			r.Recorder.Event(job, e.Type, e.Reason, e.Message)
		}
	}
}

func (r *reconciler) store(ctx context.Context, job *v1.TFJob, e plan.Event) error {
	now := metav1.Now()
	_, err := r.Core.Events(job.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: recordutil.GenerateEventName(job.Name, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1.Kind.GroupVersion().String(), Kind: v1.Kind.Kind,
			Namespace: job.Namespace, Name: job.Name, UID: job.UID, ResourceVersion: job.ResourceVersion,
		},
		Type: e.Type, Reason: e.Reason, Message: e.Message,
		Source: corev1.EventSource{Component: v1.ControllerName}, ReportingController: v1.ControllerName,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}

var pastTense = map[verb]string{verbCreate: "Created", verbDelete: "Deleted", verbStop: "Stopped"}

// announce gives one event for all the children that a pass created, one for all that it deleted, and one for all that it stopped.
func (r *reconciler) announce(job *v1.TFJob, writes []*write, atWork map[string]string) {
	for _, verb := range []verb{verbCreate, verbDelete, verbStop} {
		var kinds, parts, interrupted []string
		for _, kind := range []string{"Pod", "Service", "PodGroup", "ConfigMap"} {
			var names []string
			for _, w := range writes {
				if w.err == nil && w.class() == (writeClass{verb, kind}) {
					names = append(names, w.object.GetName())
					if containers := atWork[w.object.GetName()]; containers != "" && kind == "Pod" {
						interrupted = append(interrupted, containers)
					}
				}
			}
			if len(names) > 0 {
				kinds = append(kinds, kind)
				parts = append(parts, fmt.Sprintf("%s %s: %s", pastTense[verb], strings.ToLower(kind), listNames(names)))
			}
		}
		if len(kinds) > 0 {
			r.reportAction(job, "Successful"+string(verb)+kinds[0], strings.Join(parts, ". "), interrupted)
		}
	}
	if i := slices.IndexFunc(writes, func(w *write) bool { return w.verb != verbCreate && w.failed() }); i >= 0 {
		r.Recorder.Event(job, corev1.EventTypeWarning, "Failed"+string(writes[i].verb)+KindOf(writes[i].object), writes[i].err.Error())
	}
}

// reportAction gives a Warning for an action that has ended containers that were not known to be idle.
func (r *reconciler) reportAction(job *v1.TFJob, reason, message string, interrupted []string) {
	if len(interrupted) == 0 {
		r.Recorder.Event(job, corev1.EventTypeNormal, reason, message)
	} else {
		r.Recorder.Event(job, corev1.EventTypeWarning, reason, message+". These may still have been working: "+listNames(interrupted))
	}
}

func listNames(names []string) string {
	if len(names) <= namesInEvent {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInEvent], ", "), len(names)-namesInEvent)
}
