// Package preview shows what the operator would do to a cluster's jobs, by asking the planner and acting on nothing.
package preview

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// Write prints what taking over would adopt, stop, delete, end, restart or reject, and returns the number of jobs affected.
func Write(ctx context.Context, out io.Writer, reader client.Reader, namespace string, config plan.Config) (int, error) {
	jobs, err := list(ctx, reader, &v1.TFJobList{}, client.InNamespace(namespace))
	if err != nil {
		return 0, fmt.Errorf("listing TFJobs: %w", err)
	}
	children, err := listChildren(ctx, reader, namespace, config)
	if err != nil {
		return 0, err
	}

	defaults, err := namespaceDefaults(ctx, reader, namespace)
	if err != nil {
		return 0, err
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	affected := 0
	for _, job := range jobs {
		key := client.ObjectKeyFromObject(job)
		in := controller.NewInput(config, job.(*v1.TFJob), children[key])
		in.Now, in.Config.NamespaceAnnotations = time.Now(), defaults[key.Namespace]
		changes := simulate(in)
		if len(changes) == 0 {
			continue
		}
		affected++
		if affected == 1 {
			fmt.Fprintln(table, "JOB\tWHEN\tACTION\tDETAIL")
		}
		for _, c := range changes {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", key, c.when, c.action, c.detail)
		}
	}
	fmt.Fprintf(table, "Taking over would affect %d of %d TFJobs. Nothing was changed.\n", affected, len(jobs))
	return affected, table.Flush()
}

// namespaceDefaults does without them as the operator does.
func namespaceDefaults(ctx context.Context, reader client.Reader, only string) (map[string]map[string]string, error) {
	if only != "" {
		return nil, nil
	}
	namespaces, err := list(ctx, reader, &corev1.NamespaceList{})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing Namespaces: %w", err)
	}
	defaults := map[string]map[string]string{}
	for _, namespace := range namespaces {
		defaults[namespace.GetName()] = controller.OptionsOf(namespace)
	}
	return defaults, nil
}

func listChildren(
	ctx context.Context, reader client.Reader, namespace string, config plan.Config,
) (map[client.ObjectKey][]client.Object, error) {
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
