package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// OperatorOptions configures a copy of the operator.
type OperatorOptions struct {
	// Namespace is its ${namespace}. If Confined, that is also all that it sees of the cluster.
	Namespace string
	Confined  bool
	// Copy is put on its records.
	Copy  int
	Modes []requirement.Profile
	Env   map[string]string
	// Dir is a private folder for it, and Log the file that takes its output.
	Dir, Log string
	// Bare puts neither a proxy nor a guard between, for one that is measured or started by hand.
	Bare bool
	// Record, if set, hears of its requests, starts and ends.
	Record func(history.Record)
}

// Operator is one copy of the target, under its own service account. It keeps its ports across restarts.
type Operator struct {
	site    *Site
	options OperatorOptions
	proxy   *proxy.Proxy

	// mu is held throughout a start or a kill.
	mu sync.Mutex
	// build is the site whose target it runs, which only an upgrade makes another.
	build     *Site
	instance  *target.Instance
	container *docker.Container
	// process is nil while the operator is down.
	process *process
	crashed string
	closed  bool

	heardMu sync.Mutex
	started time.Time
	ready   bool
	// heard holds the requests that bear on a start: the first denials, and the locks that it made.
	heard history.History
}

// NewOperator prepares a copy, and does not start it.
func (s *Site) NewOperator(options OperatorOptions) (_ *Operator, err error) {
	if options.Record == nil {
		options.Record = func(history.Record) {}
	}
	if !options.Confined {
		_, api, err := s.Connect(nil)
		if err == nil {
			err = client.IgnoreAlreadyExists(api.Create(context.Background(), s.finalizersBinding("")))
		}
		if err != nil {
			return nil, err
		}
	}
	o := &Operator{site: s, build: s, options: options}
	if !options.Bare {
		between := proxy.Options{Server: s.Config(), Copy: options.Copy, Certificate: s.Certificate, Record: o.hear}
		if options.Confined {
			between.Namespace, between.Namespaced = options.Namespace, s.Namespaced
		}
		if o.proxy, err = proxy.Start(between); err != nil {
			return nil, fmt.Errorf("starting the proxy: %w", err)
		}
	}
	if err := o.Move(options.Namespace); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the operator: %w", err), o.Close())
	}
	return o, nil
}

func (o *Operator) Move(namespace string) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.release()
	placement := target.Placement{
		Server: o.site.Host, CA: o.site.CA, Token: o.build.OperatorToken, Namespace: namespace, Home: o.build.Account.Namespace,
		Modes: o.options.Modes, Env: o.options.Env, Secrets: o.build.secrets(), Dir: o.options.Dir,
	}
	if o.proxy != nil {
		placement.Server, placement.CA = o.proxy.URL, o.site.Certificate.Cert
	}
	o.instance, err = o.build.Target.Place(placement)
	return err
}

func (o *Operator) hear(record history.Record) {
	o.options.Record(record)
	if r := record.Request; r != nil {
		o.heardMu.Lock()
		defer o.heardMu.Unlock()
		o.ready = o.ready || r.Resource == tfjob.Plural && r.Succeeded() && r.Sent.After(o.started)
		if site.IsDenial(*r) && len(o.heard) < 100 || madeLock(*r) {
			o.heard = append(o.heard, record)
		}
	}
}

func madeLock(r history.Request) bool { return r.IsLock() && r.Verb == "create" && r.Succeeded() }

func (o *Operator) heardSoFar() history.History {
	o.heardMu.Lock()
	defer o.heardMu.Unlock()
	return slices.Clone(o.heard)
}

// Start runs the operator, unless it is running, has crashed or is closed.
func (o *Operator) Start(context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || o.process != nil {
		return nil
	}
	o.heardMu.Lock()
	o.started, o.ready = time.Now(), false
	o.heardMu.Unlock()
	process, err := o.run()
	if err != nil {
		return fmt.Errorf("the operator cannot be started: %w", err)
	}
	o.process = process
	o.record(history.OperatorStarted, "")
	go func() {
		<-process.done
		o.State()
	}()
	return nil
}

// Revive starts an operator whose Err is not nil.
func (o *Operator) Revive(ctx context.Context) error {
	o.mu.Lock()
	o.process, o.crashed = nil, ""
	o.mu.Unlock()
	return o.Start(ctx)
}

// Kill ends the operator with SIGKILL. One that has crashed stays so.
func (o *Operator) Kill(ctx context.Context) error { return o.Terminate(ctx, 0) }

// Terminate first sends SIGTERM, and gives the operator a grace period.
func (o *Operator) Terminate(ctx context.Context, grace time.Duration) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.process == nil || o.process.over() {
		return nil
	}
	if grace > 0 {
		if err := o.process.terminate(); err != nil {
			return err
		}
		select {
		case <-o.process.done:
		case <-time.After(grace):
		}
	}
	o.process.kill()
	<-o.process.done
	if o.process.lost != nil {
		return o.process.lost
	}
	o.process = nil
	o.record(history.OperatorKilled, "")
	if o.closed || slices.Contains(o.options.Modes, requirement.LeaderElection) {
		return nil
	}
	return o.expireLocks(ctx)
}

// RenewToken gives the operator a new token, and returns the old one.
func (o *Operator) RenewToken(ctx context.Context) (*proxy.Token, error) {
	_, api, err := o.site.Connect(nil)
	if err != nil {
		return nil, err
	}
	token, err := issueToken(ctx, api, o.build.Account, 2*week) // The same life could give the same token.
	if err != nil {
		return nil, err
	}
	return o.proxy.Retire(o.build.OperatorToken), o.instance.SetToken(token)
}

// expireLocks spares an operator that always elects a leader the wait for its own dead lease.
func (o *Operator) expireLocks(ctx context.Context) error {
	if o.proxy != nil {
		o.proxy.AwaitLocks() // One that it asked for as it died is still granted.
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	api, err := kubernetes.NewForConfig(o.site.Config())
	if err != nil {
		return err
	}
	for _, record := range o.heardSoFar() {
		if r := record.Request; madeLock(*r) {
			remove := api.CoordinationV1().Leases(r.Namespace).Delete
			if r.Resource == "endpoints" { // Old releases lock with those.
				remove = api.CoreV1().Endpoints(r.Namespace).Delete
			}
			err = errors.Join(err, client.IgnoreNotFound(remove(ctx, r.Name, metav1.DeleteOptions{})))
		}
	}
	return err
}

func (o *Operator) State() site.OperatorState {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.crashed == "" && o.process != nil && o.process.over() && o.process.lost == nil {
		o.crashed = o.process.ending
		o.record(history.OperatorCrashed, o.crashed)
	}
	o.heardMu.Lock()
	defer o.heardMu.Unlock()
	return site.OperatorState{Ready: o.ready, Down: o.process == nil, Crash: o.crashed}
}

func (o *Operator) record(change history.OperatorChange, detail string) {
	o.options.Record(history.Record{Operator: &history.Operator{Change: change, Copy: o.options.Copy, Detail: detail}})
}

// Lost is non-nil once the sandbox or the container engine has failed, which says nothing about the operator.
func (o *Operator) Lost() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.process == nil || !o.process.over() {
		return nil
	}
	return o.process.lost
}

// Err is non-nil while the operator has crashed or is lost.
func (o *Operator) Err() error {
	if crash := o.State().Crash; crash != "" {
		return fmt.Errorf("the operator has ended: %s\n%s", crash, o.Evidence())
	}
	return o.Lost()
}

// Evidence gives what the cluster has denied the operator, and the end of its log.
func (o *Operator) Evidence() string {
	if hindrance := site.Hindrance(o.heardSoFar(), o.Log()); hindrance != "" {
		return "The operator was hindered: " + hindrance + ".\n" + site.LogTail(o.Log())
	}
	return site.LogTail(o.Log())
}

// PID is that of a Bare binary that runs.
func (o *Operator) PID() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.process.pid
}

// CommandLine returns the environment and the arguments that Start uses.
func (o *Operator) CommandLine() (env, argv []string) {
	return slices.Clone(o.instance.Env), slices.Clone(o.instance.Command)
}

func (o *Operator) Address(name string) string        { return o.instance.Address(name) }
func (o *Operator) Proxy() *proxy.Proxy               { return o.proxy }
func (o *Operator) Log() string                       { return o.options.Log }
func (o *Operator) ReportStall(context.Context) error { return nil }

// Close ends the copy for good.
func (o *Operator) Close() error {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	err := o.Kill(context.Background())
	o.mu.Lock()
	defer o.mu.Unlock()
	o.release()
	if o.proxy != nil {
		_ = o.proxy.Close() // It only drops connections.
	}
	return err
}

func (o *Operator) release() {
	if o.container != nil {
		o.container.Remove()
	}
	if o.instance != nil {
		o.instance.Release()
	}
	o.container = nil
}
