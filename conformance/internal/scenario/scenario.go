package scenario

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Scenario is one story told to one copy of the operator. It is set up at its first action.
type Scenario struct {
	Timeouts  Timeouts
	Namespace string

	spec  *spec
	title string
	setup setup
	site  site.Facts
	// dir is the evidence folder, relative to Config.Out.
	dir      string
	server   *rest.Config
	api      client.WithWatch
	recorder *record.Recorder
	world    *world
	stage    site.Stage
	actions  *action.Cluster
	// tracker is nil until something asks the model.
	tracker *Tracker
	// obstacles describes each thing that the spec has left in the operator's way.
	obstacles map[string]string
	// failed says that the spec has ended with the operator to blame.
	failed bool
	// operators begins with the stage's own.
	operators []*Operator
	faults    []*Fault
	stopwatch stopwatch
	stops     []func()

	// markers is the namespace of the jobs that mark a place in a shared operator's queue.
	markers string

	// unreached is why the last look at a running process got no answer.
	unreached error

	// backgroundErr is the harness's first error outside the spec's goroutine.
	backgroundMu  sync.Mutex
	backgroundErr error
}

func newScenario(sp *spec, title string) *Scenario {
	r := sp.requirement
	return &Scenario{
		Timeouts:  NewTimeouts(sp.config.TimeScale),
		Namespace: r.ID + "-" + utilrand.String(5),
		spec:      sp,
		title:     title,
		obstacles: map[string]string{},
		site:      sp.config.Site.About(),
		stopwatch: sp.pace.stopwatch(),
		setup: setup{
			modes: r.Features(), env: map[string]string{},
			admission: slices.Contains(r.Features(), requirement.Admission),
		},
	}
}

// Sub plays a further scenario of the same spec to its end, with a fresh namespace and operator.
func (s *Scenario) Sub(title string, body func(*Scenario)) { s.spec.play(title, body) }

// Thorough reports whether the run asks for every case, and not a sample.
func (s *Scenario) Thorough() bool { return s.spec.config.Thorough }

// Claims reports whether the target claims a feature.
func (s *Scenario) Claims(feature requirement.Profile) bool {
	return slices.Contains(s.site.Target.Features, feature)
}

// History returns all that has happened, up to now.
func (s *Scenario) History() history.History {
	s.sync()
	return s.recorder.History()
}

// Actions returns the actions that the words of the vocabulary are made of. Unlike those, they wait for nothing.
func (s *Scenario) Actions() *action.Cluster {
	s.begin()
	return s.actions
}

// Breaches holds every child so far against its job.
func (s *Scenario) Breaches() []history.Breach { return s.recorder.Breaches() }

// Step notes in the history what the spec is about to do.
func (s *Scenario) Step(format string, args ...any) {
	s.begin()
	s.catchUpOnRequests()
	s.recorder.Add(history.Record{Step: fmt.Sprintf(format, args...)})
}

// Do runs a step that the vocabulary has no word for, as the cluster's administrator. Its error is the harness's.
func (s *Scenario) Do(step string, act func(context.Context, client.Client) error) {
	s.Step("%s", step)
	ctx, cancel := s.Context()
	defer cancel()
	s.Must(act(ctx, s.api), step)
}

// Create makes an object that the operator does not own, in the scenario's namespace.
func (s *Scenario) Create(object client.Object) {
	object.SetNamespace(s.Namespace)
	s.obstacles["foreign"] = "somebody else's object may have the name of a child"
	metadata := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&metadata, record.ForeignAnnotation, "true")
	object.SetAnnotations(metadata.Annotations)
	if pod, ok := object.(*corev1.Pod); ok {
		template := corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
		s.fit(&template)
		pod.ObjectMeta, pod.Spec = template.ObjectMeta, template.Spec
	}
	s.Do("create "+object.GetName(), func(ctx context.Context, api client.Client) error { return api.Create(ctx, object) })
}

// HoldPods keeps the replicas named, or with no names every pod, unschedulable until release.
func (s *Scenario) HoldPods(replicas ...string) (release func()) {
	s.Need(site.Scheduling)
	s.Step("leave no room for pods %v", replicas)
	s.actions.Hold("", func(pod *corev1.Pod) bool {
		return len(replicas) == 0 || slices.Contains(replicas, replicaOf(pod.Name))
	})
	return func() {
		s.Step("make room for pods %v", replicas)
		s.actions.Hold("", nil)
	}
}

// Context bounds one request.
func (s *Scenario) Context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.spec.ctx, s.Timeouts.Start)
}

func (s *Scenario) evidence(name string) string { return filepath.Join(s.spec.config.Out, s.dir, name) }

func (s *Scenario) begin() {
	if s.recorder != nil {
		return
	}
	config := s.spec.config
	for _, a := range s.setup.needs {
		s.Need(a)
	}
	s.dir = path.Join(rundir.Specs, s.spec.requirement.ID, config.Round+strconv.Itoa(len(s.spec.histories)+1))
	asked := time.Now()
	stage, err := config.Site.Enter(s.spec.ctx, site.Guest{
		Requirement: s.spec.requirement.ID, Namespace: s.Namespace, Modes: s.setup.modes, Env: s.setup.env, Admission: s.setup.admission,
		Node: s.setup.node, Evidence: s.evidence(""), Record: s.record, Meter: s.spec.pace.latency.wrap,
	})
	s.spec.queued(asked)
	s.Must(err, "waiting for the operator")
	s.stage, s.stopwatch = stage, s.spec.pace.stopwatch()
	s.stops = append(s.stops, func() { _ = stage.Stop() }) // conclude has asked for its errors, and the run removes what is left.

	s.Must(os.MkdirAll(s.evidence(""), 0o755), "making the evidence folder")
	s.recorder, err = record.Create(s.evidence(history.FileName), history.Begin{
		Requirement: s.spec.requirement.ID, Namespace: s.Namespace, Title: s.title, TimeScale: config.TimeScale,
		Shared: !s.Has(site.Undivided), NoRequests: !s.Has(site.RequestLog), AllActions: s.Has(site.Disturbance), Gang: s.gang(),
	})
	s.Must(err, "starting the history")
	s.spec.histories = append(s.spec.histories, path.Join(s.dir, history.FileName))

	ctx, cancel := s.Context()
	defer cancel()
	s.server, s.api, err = config.Site.Connect(s.recorder.Wrap)
	s.Must(err, "connecting to the cluster")
	s.Must(stage.Open(ctx, s.server, s.api), "creating the namespace")
	s.world, err = s.watchWorld()
	s.Must(err, "watching the namespace")
	s.stops = append(s.stops, s.world.stop)
	s.Must(stage.Start(ctx), "setting the stage")
	s.actions = &action.Cluster{
		Namespace: s.Namespace, API: s.api, Dialect: s.site.Dialect,
		Node: stage.Node(), Scheduler: stage.Scheduler(), Record: s.recorder.Add,
	}
	if !s.setup.node.NoProcesses || !s.Has(site.NodeFaults) {
		s.actions.Control = func(pod *corev1.Pod) (faketf.Control, error) { return stage.Control(pod, MainContainer) }
	}
	s.adopt(stage.Operator()).awaitReady(false)
	if s.setup.admission {
		ctx, cancel := context.WithTimeout(s.spec.ctx, 2*s.Timeouts.Start)
		defer cancel()
		s.Must(stage.AwaitAdmission(ctx, s.build(TFJob().GenerateName("canary-").Workers(1))), "waiting for the operator's admission")
	}
}

// record takes what the stage tells. A slow server is not the operator's fault.
func (s *Scenario) record(r history.Record) {
	if request := r.Request; request != nil && !request.Injected {
		s.spec.pace.took(time.Since(request.Sent), s.Timeouts.Quiet)
		s.spec.pace.latency.note(request.Sent, time.Now())
	}
	s.recorder.Add(r)
}

func (s *Scenario) catchUpOnRequests() {
	ctx, cancel := s.Context()
	defer cancel()
	s.Must(s.stage.Flush(ctx), "reading the operator's requests")
}

// conclude decides whether a scenario whose assertions held is really a pass.
func (s *Scenario) conclude() {
	if s.recorder == nil {
		if len(s.spec.histories) == 0 {
			s.errorf("the spec did nothing")
		}
		return
	}
	if s.Has(site.Undivided) && !s.Has(site.PromptNode) {
		s.waitQuietWindow() // A kubelet reports a crash late.
	}
	s.awaitDebts()
	s.sync()
	s.checkHealth()
	for _, f := range s.faults {
		if !f.optional && f.Fired() == 0 {
			s.errorf("the planned fault never fired: %s", f.Name)
		}
	}
}

func (s *Scenario) close() {
	defer func() {
		for _, stop := range slices.Backward(s.stops) {
			stop()
		}
	}()
	if s.recorder == nil {
		return
	}
	if text := s.recoveredPanic(); text != "" {
		s.recorder.Add(history.Record{Panic: text})
	}
	end := history.End{Failed: s.failed, Starved: s.stopwatch.lost() > s.Timeouts.Quiet}
	if s.world != nil {
		ctx, cancel := s.Context()
		_ = s.world.sync(ctx) // A stream that cannot catch up is listed as a gap.
		end.Gaps = s.world.gaps()
		if s.stage.Flush(ctx) != nil {
			end.Gaps = append(end.Gaps, "requests")
		}
		cancel()
	}
	if node := s.stage.Node(); node != nil && node.Err() != nil {
		end.Gaps = append(end.Gaps, "processes")
	}
	s.Must(s.recorder.Close(end), "writing the history")
}

// gang returns the gang scheduler that the operator runs with, or "".
func (s *Scenario) gang() string {
	for _, scheduler := range []requirement.Profile{requirement.Coscheduling, requirement.Volcano} {
		if slices.Contains(s.setup.modes, scheduler) {
			return string(scheduler)
		}
	}
	return ""
}
