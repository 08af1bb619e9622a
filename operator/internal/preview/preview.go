// Package preview shows what the operator would do to a cluster's jobs, by asking the planner and acting on nothing.
package preview

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// horizon is how far ahead timers are played. It covers every default grace period.
	horizon   = time.Hour
	maxPasses = 100
)

// change is one line of the preview.
type change struct {
	after          time.Duration
	action, detail string
}

// Write prints what taking over would delete, end, restart or reject, and returns the number of jobs affected.
func Write(ctx context.Context, out io.Writer, reader client.Reader, namespace string, config plan.Config) (int, error) {
	jobs, err := list(ctx, reader, &v1.TFJobList{}, client.InNamespace(namespace))
	if err != nil {
		return 0, fmt.Errorf("listing TFJobs: %w", err)
	}
	children, err := listChildren(ctx, reader, namespace, config)
	if err != nil {
		return 0, err
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	affected := 0
	for _, job := range jobs {
		key := client.ObjectKeyFromObject(job)
		in := controller.NewInput(config, job.(*v1.TFJob), children[key])
		in.Now = time.Now()
		changes := foresee(in)
		if len(changes) == 0 {
			continue
		}
		if affected++; affected == 1 {
			fmt.Fprintln(table, "JOB\tWHEN\tACTION\tDETAIL")
		}
		for _, c := range changes {
			when := "at once"
			if c.after > 0 {
				when = "in " + c.after.Round(time.Second).String()
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", key, when, c.action, c.detail)
		}
	}
	fmt.Fprintf(table, "Taking over would affect %d of %d TFJobs. Nothing was changed.\n", affected, len(jobs))
	return affected, table.Flush()
}

func listChildren(ctx context.Context, reader client.Reader, namespace string, config plan.Config) (map[client.ObjectKey][]client.Object, error) {
	type query struct {
		list   client.ObjectList
		labels client.MatchingLabels
	}
	ours := client.MatchingLabels{v1.LabelOperator: v1.ControllerName}
	queries := []query{{&corev1.PodList{}, ours}, {&corev1.ServiceList{}, ours}, {&corev1.ConfigMapList{}, ours}}
	if _, on := config.PodGroupKind(); on {
		queries = append(queries, query{list: &podgroup.PodGroupList{}})
	}
	byJob := map[client.ObjectKey][]client.Object{}
	for _, q := range queries {
		objects, err := list(ctx, reader, q.list, client.InNamespace(namespace), q.labels)
		if err != nil {
			return nil, fmt.Errorf("listing the jobs' children: %w", err)
		}
		for _, o := range objects {
			for _, key := range controller.JobsOf(o) {
				byJob[key] = append(byJob[key], o)
			}
		}
	}
	return byJob, nil
}

func list(ctx context.Context, reader client.Reader, empty client.ObjectList, options ...client.ListOption) ([]client.Object, error) {
	pages := pager.New(func(ctx context.Context, at metav1.ListOptions) (runtime.Object, error) {
		page := empty.DeepCopyObject().(client.ObjectList)
		return page, reader.List(ctx, page, append(options, client.Limit(at.Limit), client.Continue(at.Continue))...)
	})
	var objects []client.Object
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		objects = append(objects, o.(client.Object))
		return nil
	})
	return objects, err
}

// foresee plays the planner forward, as if no pod changed except by its hand.
func foresee(in plan.Input) []change {
	var changes []change
	start := in.Now
	for range maxPasses {
		result := plan.Plan(in)
		for _, c := range describe(in, result) {
			c.after = in.Now.Sub(start)
			changes = append(changes, c)
		}
		if result.Status != nil {
			job := *in.Job
			job.Status = *result.Status
			in.Job = &job
		}
		deleted := slices.Concat(result.Delete, result.ForceDelete)
		in.Pods, in.Services = without(in.Pods, deleted), without(in.Services, deleted)
		if slices.Contains(deleted, plan.Object(in.PodGroup)) {
			in.PodGroup = nil
		}
		switch {
		case result.DeleteJob:
			return changes
		case len(deleted) > 0:
		case result.WakeAt.IsZero() || result.WakeAt.Sub(start) > horizon:
			return changes
		default:
			in.Now = result.WakeAt
		}
	}
	return changes
}

func without[T plan.Object](objects []T, deleted []plan.Object) []T {
	return slices.DeleteFunc(slices.Clone(objects), func(o T) bool { return slices.Contains(deleted, plan.Object(o)) })
}

func describe(in plan.Input, result plan.Result) []change {
	var changes []change
	actions := map[string]string{
		"TFJobFailed": "fail", "TFJobSucceeded": "succeed", "TFJobRestarting": "restart", "TFJobFailedValidation": "reject",
	}
	for _, e := range result.Events {
		if action, ok := actions[e.Reason]; ok {
			changes = append(changes, change{action: action, detail: e.Message})
		}
	}

	why := ""
	if finished := in.Job.Status.Finished() || result.Status != nil && result.Status.Finished(); finished && in.Job.Spec.RunPolicy.CleanPodPolicy == "" {
		why = fmt.Sprintf(" (the job sets no cleanPodPolicy, and --default-clean-pod-policy is %s)", in.Config.CleanPodPolicy)
	}
	if len(result.Delete) > 0 {
		changes = append(changes, change{action: "delete", detail: names(result.Delete) + why})
	}
	if len(result.ForceDelete) > 0 {
		changes = append(changes, change{action: "force-delete", detail: names(result.ForceDelete)})
	}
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
