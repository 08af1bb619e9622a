package preview

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// horizon is how far ahead timers are played. It covers every default grace period.
	horizon   = time.Hour
	maxPasses = 100
)

// change is one line of the preview.
type change struct{ when, action, detail string }

// simulate plays the planner forward, as if no pod changed except by its hand. It takes each container that
// the planner suspects to be idle, and says so of all that follows from there.
func simulate(in plan.Input) (changes []change) {
	start, suspected := in.Now, map[string]time.Time{}
	for range maxPasses {
		result := plan.Plan(in)
		for _, c := range describe(in, result) {
			c.when = "at once"
			if in.Now.After(start) {
				c.when = "in " + in.Now.Sub(start).Round(time.Second).String()
			}
			if len(in.Findings) > 0 {
				c.when += ", if idle"
			}
			changes = append(changes, c)
		}
		if result.DeleteJob {
			break
		}
		if carryOut(&in, result) {
			continue
		}

		next := result.WakeAt
		questions := slices.DeleteFunc(result.Questions, func(q plan.Question) bool {
			return q.Routine || in.Findings[q.Topic].Calm > q.Span
		})
		for _, q := range questions {
			if suspected[q.Topic].IsZero() {
				suspected[q.Topic] = in.Now
			}
			if due := suspected[q.Topic].Add(q.Span); next.IsZero() || due.Before(next) {
				next = due
			}
		}
		if next.IsZero() || next.Sub(start) > horizon {
			break
		}
		in.Now = next
		for _, q := range questions {
			if calm := in.Now.Sub(suspected[q.Topic]); calm >= q.Span {
				if in.Findings == nil {
					in.Findings = map[string]plan.Finding{}
				}
				in.Findings[q.Topic] = plan.Finding{Containers: q.Containers, Calm: calm + 1}
			}
		}
	}
	return changes
}

// carryOut reports whether a child has changed. It creates none, since nothing is known of what a new pod would do.
func carryOut(in *plan.Input, result plan.Result) bool {
	if result.Status != nil {
		job := *in.Job
		job.Status = *result.Status
		in.Job = &job
	}
	after := map[plan.Object]plan.Object{}
	for _, u := range slices.Concat(result.Update, result.Stop) {
		after[u.Old] = u.New
	}
	for _, o := range slices.Concat(result.Delete, result.ForceDelete) {
		after[o] = nil
	}
	in.Pods, in.Services = changedAll(in.Pods, after), changedAll(in.Services, after)
	in.PodGroup, _ = changed(in.PodGroup, after)
	in.Membership, _ = changed(in.Membership, after)
	in.Attempts, _ = changed(in.Attempts, after)
	return len(after) > 0
}

func changed[T plan.Object](o T, after map[plan.Object]plan.Object) (_ T, exists bool) {
	if next, touched := after[o]; touched {
		o, exists = next.(T)
		return o, exists
	}
	return o, true
}

func changedAll[T plan.Object](objects []T, after map[plan.Object]plan.Object) (left []T) {
	for _, o := range objects {
		if o, exists := changed(o, after); exists {
			left = append(left, o)
		}
	}
	return left
}

var actions = map[string]string{
	"TFJobFailed": "fail", "TFJobSucceeded": "succeed", "TFJobRestarting": "restart", "TFJobFailedValidation": "reject",
	"TFJobStartDeadlineExceeded": "fail", "RestoredWithoutStatus": "hold",
}

func describe(in plan.Input, result plan.Result) (changes []change) {
	for _, e := range result.Events {
		if action, ok := actions[e.Reason]; ok {
			changes = append(changes, change{action: action, detail: e.Message})
		}
	}

	why := ""
	finished := in.Job.Status.Finished() || result.Status != nil && result.Status.Finished()
	if finished && in.Job.Spec.RunPolicy.CleanPodPolicy == "" {
		why = fmt.Sprintf(" (the job sets no cleanPodPolicy, and --default-clean-pod-policy is %s)", in.Config.CleanPodPolicy)
	}
	add := func(action string, objects []plan.Object, why string) {
		if len(objects) > 0 {
			changes = append(changes, change{action: action, detail: names(objects) + why})
		}
	}
	var adopted, stopped []plan.Object
	for _, u := range result.Update {
		if len(u.New.GetOwnerReferences()) > len(u.Old.GetOwnerReferences()) {
			adopted = append(adopted, u.New)
		}
	}
	for _, u := range result.Stop {
		stopped = append(stopped, u.New)
	}
	add("adopt", adopted, "")
	add("stop", stopped, why)
	add("delete", result.Delete, why)
	add("force-delete", result.ForceDelete, "")
	if result.DeleteJob {
		changes = append(changes, change{action: "delete", detail: "the job itself (ttlSecondsAfterFinished)"})
	}
	return changes
}

func names(objects []plan.Object) string {
	list := make([]string, len(objects))
	for i, o := range objects {
		list[i] = strings.ToLower(controller.KindOf(o)) + "/" + o.GetName()
	}
	return strings.Join(list, " ")
}
