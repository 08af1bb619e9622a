package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/local"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

type rigOptions struct {
	subject           target.Target
	env               map[string]string
	kubernetesVersion string
	logs              string
	progress          io.Writer
	seed              uint64
	dumps             bool
}

// rig is a control plane with no node, and an operator that talks to it with nothing between.
type rig struct {
	writer
	options  rigOptions
	site     *local.Site
	config   *rest.Config
	metadata metadata.Interface
	dynamic  dynamic.Interface
	api      client.Client

	operator *local.Operator
	abort    context.CancelCauseFunc

	namespaces int
}

// onNewRig measures with an operator that is up and warm.
func onNewRig(ctx context.Context, options rigOptions, measure func(context.Context, *rig) (figures, error)) (_ figures, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	operatorLog := filepath.Join(options.logs, "operator.log")
	if err := os.RemoveAll(operatorLog); err != nil {
		return nil, err
	}
	dir, remove, err := scratch.TempDir("bench")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, remove()) }()
	c, err := local.Start(ctx, local.Options{
		Bare:   true,
		Target: options.subject, BuiltIn: os.DirFS(builtInManifests), KubernetesVersion: options.kubernetesVersion,
		Etcd: []string{self, etcdArg}, LogDir: options.logs, Progress: options.progress,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.Err(), c.Stop()) }()

	r := &rig{options: options, site: c, config: c.Config()}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	if r.writer, err = newWriter(c.Config()); err != nil {
		return nil, err
	}
	if r.metadata, err = metadata.NewForConfig(c.Config()); err != nil {
		return nil, err
	}
	if r.dynamic, err = dynamic.NewForConfig(c.Config()); err != nil {
		return nil, err
	}
	if _, r.api, err = c.Connect(nil); err != nil {
		return nil, err
	}
	abortOnCrash := func(record history.Record) {
		if record.Operator.Change == history.OperatorCrashed {
			r.abort(errors.New("the operator has ended: " + record.Operator.Detail))
		}
	}
	r.operator, err = c.NewOperator(local.OperatorOptions{Bare: true, Env: options.env, Dir: dir, Log: operatorLog, Record: abortOnCrash})
	if err != nil {
		return nil, err
	}
	defer r.operator.Close()

	var measured figures
	if err = r.startOperator(ctx); err == nil {
		measured, err = measure(ctx, r)
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, r.operator.Evidence())
	}
	return measured, nil
}

// warmUpJobs show that the operator is up, and take the first-use costs out of the figures.
const warmUpJobs = 10

func (r *rig) startOperator(ctx context.Context) error {
	if err := r.operator.Start(ctx); err != nil {
		return err
	}
	b, err := r.newBatch(ctx, warmUpJobs, smallSize)
	if err != nil {
		return err
	}
	defer b.close()
	_, err = r.launch(ctx, b)
	return err
}

func (r *rig) newNamespace(ctx context.Context) (string, error) {
	r.namespaces++
	name := namespaceName(r.namespaces)
	return name, r.createNamespace(ctx, name)
}

func namespaceName(n int) string { return "bench-" + strconv.Itoa(n) }

// removeJobs deletes every job so far, with its children. The operator must be stopped.
func (r *rig) removeJobs(ctx context.Context) error {
	core := corev1.SchemeGroupVersion
	for n := 1; n <= r.namespaces; n++ {
		for _, resource := range []schema.GroupVersionResource{core.WithResource("pods"), core.WithResource("services"), tfJobs} {
			objects := r.dynamic.Resource(resource).Namespace(namespaceName(n))
			if err := objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
				return fmt.Errorf("deleting the %s so far: %w", resource.Resource, err)
			}
		}
	}
	return nil
}

// batch is jobs yet to be submitted, with a census of their namespace.
type batch struct {
	jobs []job
	*census
	close context.CancelFunc
}

func (r *rig) newBatch(ctx context.Context, count, size int) (batch, error) {
	namespace, err := r.newNamespace(ctx)
	if err != nil {
		return batch{}, err
	}
	return r.batchOf(ctx, newJobs(namespace, "job-", count, size))
}

// batchOf takes jobs that share a namespace.
func (r *rig) batchOf(ctx context.Context, jobs []job) (batch, error) {
	ctx, cancel := context.WithCancel(ctx)
	b := batch{jobs, newCensus(jobs), cancel}
	if err := b.follow(ctx, r.metadata, jobs[0].namespace); err != nil {
		cancel()
		return batch{}, err
	}
	return b, nil
}
