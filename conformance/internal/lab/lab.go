// Package lab is a local cluster to work in: a control plane, one node for every namespace, and a target with its admission on.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/local"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// startTimeout is generous, for a busy machine: what is broken mostly shows at once.
const startTimeout = 2 * time.Minute

// MaxPods is the room on the node. Every container is a process, and a typing error should not exhaust the machine.
const MaxPods = 1000

// Options configures Start.
type Options struct {
	Target target.Target
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn           fs.FS
	KubernetesVersion string
	Modes             []requirement.Profile
	// NoOperator leaves it to the user to start the target.
	NoOperator bool
	Etcd       []string
	Node       emulator.NodeOptions
	// LogDir keeps the logs of the operator and the control plane. Empty throws them away.
	LogDir string
	// OperatorDir holds the operator's kubeconfig. Empty is a temporary folder.
	OperatorDir string
	Progress    io.Writer
	// Record, if set, hears of the operator's requests, starts and ends.
	Record func(history.Record)
}

// Lab is a running cluster.
type Lab struct {
	Cluster  *local.Site
	API      client.WithWatch
	Node     *emulator.Node
	Operator *local.Operator
	site.Cleanup
	route *local.Route
}

// Supported says why there can be no local cluster on this system, if there cannot.
func Supported() error { return supportedOn(runtime.GOOS) }

func supportedOn(system string) error {
	if system == "linux" {
		return nil
	}
	return fmt.Errorf("the local cluster needs Linux, and this is %s: use --cluster kind, "+
		"or run tfjoblab in a Linux virtual machine or container (lint, list, explain, verify and compare work here)", system)
}

// Start returns once a job can be submitted. ctx bounds only the start.
func Start(ctx context.Context, options Options) (_ *Lab, err error) {
	l := &Lab{}
	defer l.StopOnError(&err)
	temp, remove, err := scratch.TempDir("lab")
	if err != nil {
		return nil, err
	}
	l.Defer(remove)
	options.OperatorDir = cmp.Or(options.OperatorDir, temp)
	if options.LogDir, err = filepath.Abs(cmp.Or(options.LogDir, temp)); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(options.LogDir, 0o755), os.MkdirAll(options.OperatorDir, 0o700)); err != nil {
		return nil, err
	}

	l.Cluster, err = local.Start(ctx, local.Options{
		Target: options.Target, BuiltIn: options.BuiltIn, KubernetesVersion: options.KubernetesVersion,
		Etcd: options.Etcd, LogDir: options.LogDir, Progress: options.Progress, AdmitEverywhere: true, Bare: options.NoOperator,
	})
	if err != nil {
		return nil, err
	}
	l.Defer(l.Cluster.Stop)
	if err := l.populate(ctx, options); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Lab) populate(ctx context.Context, options Options) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if l.API, err = client.NewWithWatch(l.Cluster.Config(), client.Options{}); err != nil {
		return err
	}
	l.Operator, err = l.Cluster.NewOperator(local.OperatorOptions{
		Namespace: metav1.NamespaceDefault, Modes: options.Modes, Bare: options.NoOperator, Record: options.Record,
		Dir: options.OperatorDir, Log: filepath.Join(options.LogDir, "operator.log"),
	})
	if err != nil {
		return err
	}
	l.Defer(l.Operator.Close)
	if !options.NoOperator {
		if err := l.Operator.Start(ctx); err != nil {
			return err
		}
	}
	options.Node.Capacity = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(MaxPods, resource.DecimalSI)}
	if l.Node, err = emulator.StartNode(ctx, l.Cluster.Config(), options.Node); err != nil {
		return fmt.Errorf("starting the node: %w", err)
	}
	l.Defer(l.Node.Stop)

	webhook := l.Operator.Address(target.WebhookPort)
	l.route, err = l.Cluster.RouteAllAdmission(ctx, l.API, webhook)
	l.Defer(func() error {
		_ = l.route.Close() // What it cannot delete goes with the cluster.
		return nil
	})
	if err != nil || options.NoOperator {
		return err
	}
	err = site.Poll(ctx, "the operator", func(context.Context) bool { return l.Operator.State().Ready || l.Operator.Err() != nil })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the operator did not list or watch TFJobs within %s\n%s", startTimeout, l.Operator.Evidence())
	} else if err := cmp.Or(err, l.Operator.Err()); err != nil {
		return err
	}
	return l.Cluster.AwaitWebhook(ctx, webhook)
}

// Err is non-nil once the control plane or the node has broken.
func (l *Lab) Err() error { return cmp.Or(l.Cluster.Err(), l.Node.Err()) }
