// Package fleet plays a seeded mix of jobs that really train, and meet what jobs meet on spot nodes, under any operator.
// docs/performance.md describes the mix and the measures.
package fleet

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/emulator"
)

var tfJob = schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: "TFJob"}

// Options configures Play.
type Options struct {
	// Config is for a control plane that has no node and no pods.
	Config   *rest.Config
	Operator interface {
		Kill(context.Context) error
		Start(context.Context) error
	}
	NewNamespace func(context.Context) (string, error)
	Faketf       string
	Seed         uint64
	// Logs is the folder for the containers' output, and for the dumps if they are wanted.
	Logs  string
	Dumps bool
}

// run is one playing of a mix.
type run struct {
	Options
	api   client.Client
	core  kubernetes.Interface
	node  *emulator.Node
	pods  cache.Store
	began time.Time
	// jobs is by name, and ordered holds them as they were planned.
	jobs    map[string]*job
	ordered []*job

	ctx   context.Context
	abort context.CancelCauseFunc
	tasks sync.WaitGroup

	// mu guards the jobs' contents and the rest.
	mu        sync.Mutex
	output    *bufio.Writer
	idle, lag time.Duration
}

// Play takes the time of the horizon, whatever the operator does.
func Play(ctx context.Context, options Options) (_ Result, err error) {
	r, m := &run{Options: options, jobs: map[string]*job{}}, newMix(options.Seed)
	r.ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	output, err := os.Create(filepath.Join(options.Logs, "containers.log"))
	if err != nil {
		return Result{}, err
	}
	r.output = bufio.NewWriter(output)
	defer func() { err = errors.Join(err, r.output.Flush(), output.Close()) }()
	for _, step := range []func() error{r.connect, func() error { return r.prepare(m.plans) }, r.startNode} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}
	defer func() {
		r.abort(nil)
		err = errors.Join(err, r.node.Err(), r.node.Stop())
		r.tasks.Wait()
	}()
	if err := r.addBadNodes(); err != nil {
		return Result{}, err
	}

	r.began = time.Now()
	var timetable sync.WaitGroup
	at := func(moment time.Duration, act func() error) {
		timetable.Go(func() {
			if r.pause(time.Until(r.began.Add(moment))) {
				r.check(act())
			}
		})
	}
	for _, j := range r.ordered {
		at(j.arrival, func() error { return r.submit(j) })
		if r.Dumps {
			at(j.dumpAt, func() error { return r.dump(j) })
		}
	}
	for _, outage := range m.outages {
		at(outage, func() error { return r.Operator.Kill(r.ctx) })
		at(outage+minute, func() error { return r.Operator.Start(r.ctx) })
	}
	r.countIdleness()
	timetable.Wait()
	if err := context.Cause(r.ctx); err != nil {
		return Result{}, err
	}
	return r.judge()
}

// submit notes how late the job is stored, which shows a starved API server.
func (r *run) submit(j *job) error {
	err := r.api.Create(r.ctx, j.manifest(j.namespace))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lag = max(r.lag, time.Since(r.began.Add(j.arrival)))
	return err
}

func (r *run) check(err error) {
	if err != nil {
		r.abort(err)
	}
}

// pause reports whether the run goes on.
func (r *run) pause(d time.Duration) bool {
	select {
	case <-r.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (r *run) connect() (err error) {
	if r.api, err = client.New(r.Config, client.Options{}); err != nil {
		return err
	}
	if r.core, err = kubernetes.NewForConfig(r.Config); err != nil {
		return err
	}
	var informer cache.Controller
	r.pods, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(r.core.CoreV1().RESTClient(), "pods", "", func(*metav1.ListOptions) {}),
		ObjectType:    &corev1.Pod{}, Handler: cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(r.ctx)
	return nil
}

// prepare gives each team a namespace.
func (r *run) prepare(plans []plan) error {
	for team := range quotaTeams + 1 {
		namespace, err := r.NewNamespace(r.ctx)
		if err != nil {
			return err
		}
		pods := 0
		for _, p := range plans {
			if p.team == team {
				r.jobs[p.name] = newJob(p, namespace)
				pods += p.pods()
				r.ordered = append(r.ordered, r.jobs[p.name])
			}
		}
		if team == 0 {
			continue
		}
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pods"}}
		quota.Spec.Hard = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(int64(pods-1), resource.DecimalSI)}
		if err := r.api.Create(r.ctx, quota); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) startNode() (err error) {
	r.node, err = emulator.StartNode(r.ctx, r.Config, emulator.NodeOptions{
		Faketf: []string{r.Faketf}, RestartBackoff: 10 * second, LossDelay: 50 * second, UsageResolution: time.Second,
		OnProcess: func(event emulator.ProcessEvent) {
			text := fmt.Sprintf("%s (signal %d, exit code %d)", event.Kind, event.Signal, event.ExitCode)
			r.record(event.Pod, event.Container, text, func(j *job) {
				j.see(event)
				r.releaseUploader(j, event)
			})
		},
		OnLog: func(line emulator.LogLine) {
			r.record(line.Pod, line.Container, line.Text, func(j *job) {
				j.read(line)
				r.aim(j)
			})
		},
	})
	if err == nil {
		r.node.Spread()
		r.node.SetTolerationSecond(second)
	}
	return err
}

func (r *run) jobOf(pod string) *job {
	name, _, _ := strings.Cut(pod, "-")
	return r.jobs[name]
}

func (r *run) record(pod, container, text string, note func(*job)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if j := r.jobOf(pod); j != nil && r.ctx.Err() == nil {
		fmt.Fprintf(r.output, "%s %s/%s: %s\n", time.Now().UTC().Format("15:04:05.000"), pod, container, text)
		note(j)
	}
}

// countIdleness samples the pods that hold room on a node, until the horizon.
func (r *run) countIdleness() {
	const period = 250 * time.Millisecond
	for last := r.began; time.Since(r.began) < horizon && r.pause(period); {
		r.mu.Lock()
		now := time.Now()
		r.lag = max(r.lag, now.Sub(last)-period)
		for _, item := range r.pods.List() {
			pod := item.(*corev1.Pod)
			j := r.jobOf(pod.Name)
			switch {
			case j == nil || pod.Status.Phase != corev1.PodRunning || j.lost.Has(pod.UID):
			case j.needs(pod.UID, now):
				j.workedAt = now.Sub(r.began)
			default:
				r.idle += now.Sub(last)
			}
		}
		last = now
		r.mu.Unlock()
	}
}
