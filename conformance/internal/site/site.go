// Package site is where a scenario is played: a cluster, and the operator under test on it.
// The packages local, kind and existing stand behind its interfaces.
package site

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	// Image stands for faketf in a template until Fit. A tag of "latest" would make a kubelet pull.
	Image = builder.Image
	// SharedFolder holds the hostPath volumes that pods share, where a site has SharedVolume.
	SharedFolder = "/var/tmp/tfjoblab"
	// HoldFinalizer is a third party's finalizer, which nothing but the suite removes.
	HoldFinalizer = "example.com/hold"
	// FinalizersRole lets an operator set blockOwnerDeletion. The local API server asks for that right, as OpenShift's does, and
	// most do not. So every target is bound to it, and one spec deletes the binding in its namespace to judge the RBAC as shipped.
	FinalizersRole = "tfjoblab-finalizers"
)

// Site is a cluster with a target on it. It reaches the other processes of a run as JSON, which holds
// credentials and so is never stored. Only the process that started it can stop it.
type Site interface {
	About() Facts
	// Connect returns the administrator's configuration and client. Wrap may be nil.
	Connect(wrap transport.WrapperFunc) (*rest.Config, client.WithWatch, error)
	// Fit adapts a pod to the site's nodes. Modes are the operator's. The error is an Ability that the site lacks.
	Fit(template *corev1.PodTemplateSpec, modes []requirement.Profile) error
	// Enter waits for a scenario's turn. The error may be an Ability that the site lacks.
	Enter(context.Context, Guest) (Stage, error)
	// Err is non-nil once the cluster has broken.
	Err() error
	// Stop ends a cluster that was made for the run, and otherwise removes what the run made in it.
	Stop() error
}

// Shared is a Site whose scenarios share one operator, which the run controls.
type Shared interface {
	// Disturbed reports whether the operator crashed or stalled while a requirement's spec was using it.
	Disturbed(id string) bool
	// Isolate gives each later scenario a fresh operator to itself.
	Isolate()
}

// Facts describe a site.
type Facts struct {
	// Name reads on from "on", as in "an existing cluster".
	Name string
	// Version is that of Kubernetes, and Nodes are those that the run made.
	Version string
	Nodes   []string
	Target  target.Target
	Dialect dialect.Dialect
	// Grants are what the site gives the operator, beyond what the target does.
	Grants []rbacv1.PolicyRule
	// Image is what Fit makes of Image.
	Image string
	Lacks []Ability
}

// About lets a Site embed its Facts.
func (f Facts) About() Facts { return f }

// Has reports whether the site can do something.
func (f Facts) Has(a Ability) bool { return !slices.Contains(f.Lacks, a) }

// Switches returns those of the features that the operator must be started with.
func (f Facts) Switches(features []requirement.Profile) []requirement.Profile {
	return slices.DeleteFunc(slices.Clone(requirement.Profiles), func(p requirement.Profile) bool {
		_, switched := f.Target.Modes[p]
		return !switched || !slices.Contains(features, p)
	})
}

// Guest is what a scenario asks of a site.
type Guest struct {
	Requirement, Namespace string
	// Modes and Env are for the operator. Admission applies its webhooks and policies in the namespace.
	Modes     []requirement.Profile
	Env       map[string]string
	Admission bool
	Node      emulator.NodeOptions
	// Evidence is the folder for logs, and Record takes the operator's requests and the processes' starts and ends.
	// Neither is used before Stage.Start.
	Evidence string
	Record   func(history.Record)
	// Meter is put round the requests of a node, whose delays are not the operator's.
	Meter transport.WrapperFunc
}

// Stage is one scenario's share of a site.
type Stage interface {
	// Open comes first. It takes what Site.Connect returned, and creates the guest's namespace.
	Open(context.Context, *rest.Config, client.Client) error
	// MakeNamespace creates a further one.
	MakeNamespace(ctx context.Context, name string) error
	// Start brings up whatever runs the guest's pods, and the operator. It does not wait for that to be ready.
	Start(context.Context) error
	// AwaitAdmission returns once the admission of a ready operator is at work. It may try a valid job, as a dry run.
	AwaitAdmission(ctx context.Context, valid *unstructured.Unstructured) error

	Operator() Operator
	// AddOperator starts another copy. It needs OwnOperator.
	AddOperator() (Process, error)
	// Node is nil without NodeFaults, and Scheduler without Scheduling.
	Node() *emulator.Node
	Scheduler() Scheduler
	// Control reaches the process of a container.
	Control(pod *corev1.Pod, container string) (faketf.Control, error)

	// Flush returns once Guest.Record has had every request that was answered before the call.
	Flush(context.Context) error
	// SaveLogs adds the containers' output to the evidence, unless it is there already.
	SaveLogs(context.Context)
	// Err is non-nil once anything that a verdict would rest on has broken.
	Err() error
	Stop() error
}

// Scheduler decides which pods run.
type Scheduler interface {
	Hold(func(*corev1.Pod) bool)
	AdmitGang(ctx context.Context, namespace, name string) error
}

// Operator is the target at work.
type Operator interface {
	// Start and Kill need Restarts. Start does not wait for the operator to be ready.
	Start(context.Context) error
	Kill(context.Context) error
	State() OperatorState
	// Log is the path of its output, or "" if that is out of reach.
	Log() string
	// ReportStall says that it serves no job, which voids the verdicts of all who share it.
	ReportStall(context.Context) error
}

// OperatorState is how an operator stands.
type OperatorState struct {
	// Ready says that it reads TFJobs, and Down that the harness has killed it.
	Ready, Down bool
	// Crash says how it ended by itself. The history has that by the time it is set.
	Crash string
}

// Process is an Operator of a site that has OwnOperator and ProxyFaults.
type Process interface {
	Operator
	Proxy() *proxy.Proxy
	// Address is where it listens for ${port:name}, or "" if the target has no such port.
	Address(name string) string
	// Move gives it another ${namespace} from its next start.
	Move(namespace string) error
	// Terminate is Kill after SIGTERM and a grace period.
	Terminate(ctx context.Context, grace time.Duration) error
	// RenewToken gives it a new token, and returns the old one.
	RenewToken(context.Context) (*proxy.Token, error)
}

// Mesh is the Stage of a site that has ProxyFaults.
type Mesh interface {
	// InjectSidecars has an admission webhook add a service mesh's containers to the new pods of the jobs with those names.
	InjectSidecars(ctx context.Context, jobs []string) error
}

// Refuser is the Stage of a site that has no proxy, and can have the API server refuse the operator's writes.
type Refuser interface {
	// Refuse returns once the fault is in force, and lift once it no longer is. The error may be ProxyFaults.
	Refuse(context.Context, Writes, *proxy.Fault) (lift func(context.Context) error, err error)
}

// Writes picks requests as admission does. An empty Name matches any.
type Writes struct {
	Operations     []admissionv1.OperationType
	Resource, Name string
}

// Connect is the end of every Site's.
func Connect(config *rest.Config, wrap transport.WrapperFunc) (*rest.Config, client.WithWatch, error) {
	config.Wrap(wrap)
	// Given no logger, it would complain on the output of a test that has set none.
	api, err := client.NewWithWatch(config, client.Options{Log: logr.New(log.NullLogSink{})})
	return config, api, err
}

// Loopback reaches processes that come and go, and never through a proxy from the environment.
var Loopback = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Cleanup holds what is to be undone.
type Cleanup struct{ steps []func() error }

// Defer adds a step.
func (c *Cleanup) Defer(step func() error) { c.steps = append(c.steps, step) }

// Stop takes the steps, the latest first.
func (c *Cleanup) Stop() (err error) {
	for _, step := range slices.Backward(c.steps) {
		err = errors.Join(err, step())
	}
	c.steps = nil
	return err
}

// StopOnError is for a constructor to defer.
func (c *Cleanup) StopOnError(err *error) {
	if *err != nil {
		*err = errors.Join(*err, c.Stop())
	}
}
