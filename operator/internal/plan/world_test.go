package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// fataler is what *testing.T and *rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is an API server and a kubelet for one job, named j. Stored objects are never changed in place.
type world struct {
	t       fataler
	config  plan.Config
	now     time.Time
	job     *v1.TFJob
	objects map[string]plan.Object
	// created counts the pods of each name.
	created map[string]int
	events  []plan.Event
	uids    int
	// manual keeps the kubelet from starting pods and from confirming deletions.
	manual bool
	// oldKubelet reports no observedGeneration, as before Kubernetes 1.34.
	oldKubelet bool
	// skew is how far the node's clock is ahead.
	skew time.Duration
	// nodes is nil if the operator may not read them.
	nodes map[string]plan.Node

	observer
	atWork       map[string]string
	unchangeable sets.Set[types.UID]
	behindHolder bool
	// refusesAttempts keeps their ConfigMap from being written.
	refusesAttempts bool
	// gone is what the watch has shown of the pods that went.
	gone map[string]*corev1.Pod
	// killed holds the kubelet's events, and mute the nodes that do not answer.
	killed map[types.UID]time.Time
	mute   sets.Set[string]
}

type option func(*world)

func newWorld(t fataler, options ...option) *world {
	w := &world{
		t:        t,
		now:      time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		objects:  map[string]plan.Object{},
		created:  map[string]int{},
		nodes:    map[string]plan.Node{},
		atWork:   map[string]string{},
		killed:   map[types.UID]time.Time{},
		mute:     sets.New[string](),
		observer: observer{computing: map[string]bool{}, chatty: map[string]bool{}},
		job: &v1.TFJob{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "j", UID: "job", Annotations: map[string]string{}},
			Spec:       v1.Spec{ReplicaSpecs: map[string]v1.ReplicaSpec{}},
		},
	}
	for _, o := range options {
		o(w)
	}
	return w
}

func role(key string, replicas int, policy v1.RestartPolicy) option {
	return func(w *world) {
		w.job.Spec.ReplicaSpecs[key] = v1.ReplicaSpec{Replicas: new(int32(replicas)), RestartPolicy: policy, Template: corev1.PodTemplateSpec{
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "tensorflow", Image: "trainer"}}},
		}}
	}
}

// spec merges JSON into the job's spec.
func spec(text string) option {
	return func(w *world) {
		type plain v1.Spec
		if err := json.Unmarshal([]byte(text), (*plain)(&w.job.Spec)); err != nil {
			w.t.Fatalf("%s: %v", text, err)
		}
	}
}

func runPolicy(fields string) option { return spec(`{"runPolicy":{` + fields + `}}`) }

func annotate(key, value string) option {
	return func(w *world) { w.job.Annotations["tfjoblab.io/"+key] = value }
}

func gang(scheduler string) option { return func(w *world) { w.config.GangScheduler = scheduler } }

func manual(w *world) { w.manual = true }

func keyOf(o plan.Object) string { return fmt.Sprintf("%T/%s", o, o.GetName()) }

func podKey(short string) string { return "*v1.Pod/j-" + short }

func (w *world) pod(short string) *corev1.Pod {
	pod, _ := w.objects[podKey(short)].(*corev1.Pod)
	return pod
}

func (w *world) input(job *v1.TFJob, objects map[string]plan.Object) plan.Input {
	in := plan.Input{Config: w.config, Now: w.now, Job: job, Nodes: w.nodes, Gone: w.gone, Killed: w.killed}
	in.Findings, in.Unchangeable, in.BehindHolder = w.findings(), w.unchangeable, w.behindHolder
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		switch o := objects[key].(type) {
		case *corev1.Pod:
			in.Pods = append(in.Pods, o)
		case *corev1.Service:
			in.Services = append(in.Services, o)
		case *corev1.ConfigMap:
			if o.Name == plan.AttemptsName("j") {
				in.Attempts = o
			} else {
				in.Membership = o
			}
		case *podgroup.PodGroup:
			in.PodGroup = o
		}
	}
	return in
}

func (w *world) current() plan.Input { return w.input(w.job, w.objects) }

// storeStatus goes through JSON, which rounds times as the API server does.
func (w *world) storeStatus(status *v1.Status) {
	job := *w.job
	job.Status = v1.Status{}
	data, _ := json.Marshal(status)
	if err := json.Unmarshal(data, &job.Status); err != nil {
		w.t.Fatalf("%v", err)
	}
	w.job = &job
}

func (w *world) create(o plan.Object) {
	if w.objects[keyOf(o)] != nil {
		return
	}
	w.uids++
	o.SetUID(types.UID(fmt.Sprint("uid-", w.uids)))
	if pod, ok := o.(*corev1.Pod); ok {
		pod.Generation, pod.Status.Phase, pod.CreationTimestamp.Time = 1, corev1.PodPending, w.now
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: corev1.TaintNodeUnreachable, TolerationSeconds: new(int64(300))})
		w.created[strings.TrimPrefix(pod.Name, "j-")]++
	}
	w.objects[keyOf(o)] = o
}

// put stores an object, or removes it if its deletion is complete.
func (w *world) put(o plan.Object) {
	w.objects[keyOf(o)] = o
	if grace := o.GetDeletionGracePeriodSeconds(); grace != nil && *grace == 0 && len(o.GetFinalizers()) == 0 {
		delete(w.objects, keyOf(o))
	}
}

func (w *world) delete(target plan.Object, force bool) {
	stored := w.objects[keyOf(target)]
	if stored == nil || stored.GetUID() != target.GetUID() || stored.GetDeletionTimestamp() != nil && !force {
		return
	}
	o := stored.DeepCopyObject().(plan.Object)
	if o.GetDeletionTimestamp() == nil {
		o.SetGeneration(o.GetGeneration() + 1)
	}
	var grace int64
	if pod, ok := o.(*corev1.Pod); ok && !force && !finished(pod) {
		grace = 30
	}
	// Since Kubernetes 1.33 the last DELETE moves the timestamp to its own time.
	if at := o.GetDeletionGracePeriodSeconds(); at == nil || *at > 0 {
		o.SetDeletionTimestamp(&metav1.Time{Time: w.now.Add(time.Duration(grace) * time.Second)})
	}
	o.SetDeletionGracePeriodSeconds(&grace)
	w.put(o)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// write is one request for a child.
type write struct {
	verb   string
	object plan.Object
	do     func()
}

func (w *world) writes(result plan.Result) (writes []write) {
	if f := result.Filing; f != nil && !w.refusesAttempts {
		writes = append(writes, write{"file", f.New, func() { w.file(f) }})
	}
	for _, o := range result.Create {
		writes = append(writes, write{"create", o, func() { w.create(o) }})
	}
	for _, u := range slices.Concat(result.Update, result.Stop) {
		writes = append(writes, write{"update", u.New, func() {
			if w.objects[keyOf(u.Old)] == u.Old {
				w.put(u.New)
			}
		}})
	}
	for i, o := range slices.Concat(result.Delete, result.ForceDelete) {
		writes = append(writes, write{"delete", o, func() { w.delete(o, i >= len(result.Delete)) }})
	}
	return writes
}

// file gives each log a text that says where it is from.
func (w *world) file(f *plan.Filing) {
	for key, tail := range f.Logs {
		f.New.Data[key] = fmt.Sprintf("%+v", tail)
	}
	if f.Old == nil {
		w.create(f.New)
	} else if w.objects[keyOf(f.Old)] == plan.Object(f.Old) {
		w.put(f.New)
	}
}

func idle(r plan.Result) bool {
	return r.Status == nil && !r.ChangesChildren() && !r.DeleteJob && len(r.Events) == 0
}

// plan calls the roll, as the controller does.
func (w *world) plan() plan.Result {
	in := w.current()
	result := plan.Plan(in)
	if call := result.RollCall; call != nil {
		if at := slices.IndexFunc(call.Peers, func(p *corev1.Pod) bool { return w.mute.Has(p.Spec.NodeName) }); at >= 0 {
			in.MuteNode = call.Peers[at].Spec.NodeName
			return plan.Plan(in)
		}
	}
	return result
}

// settle runs the planner and the kubelet until neither has anything to do, and returns the next wake-up.
func (w *world) settle() time.Time {
	w.t.Helper()
	for range 100 {
		busy := !w.manual && w.kubelet()
		w.look(w.now)
		result := w.plan()
		if w.hear(w.now, result.Questions); idle(result) && !busy && (result.Filing == nil || w.refusesAttempts) {
			return w.nextLook(result.WakeAt)
		}
		maps.Copy(w.atWork, result.AtWork)
		w.gone = nil
		if result.Status != nil {
			w.storeStatus(result.Status)
		}
		w.events = append(w.events, result.Events...)
		for _, write := range w.writes(result) {
			write.do()
		}
		if result.DeleteJob {
			w.job = nil
		}
	}
	w.t.Fatalf("the job does not settle: %+v", plan.Plan(w.current()))
	return time.Time{}
}

func (w *world) kubelet() (busy bool) {
	for _, pod := range w.current().Pods {
		if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
			w.delete(pod, true)
			busy = true
		} else if grace == nil && pod.Spec.ActiveDeadlineSeconds != nil && !finished(pod) {
			w.terminate(pod, 143)
			podStatus(strings.TrimPrefix(pod.Name, "j-"), `{"reason":"DeadlineExceeded"}`)(w)
			busy = true
		} else if grace == nil && pod.Status.Phase == corev1.PodPending {
			w.start(pod)
			busy = true
		}
	}
	return busy
}

func (w *world) change(pod *corev1.Pod, edit func(*corev1.Pod)) {
	w.t.Helper()
	if pod == nil {
		w.t.Fatalf("no such pod in: %s", w)
	}
	pod = pod.DeepCopy()
	edit(pod)
	w.put(pod)
}

// report is a change by the kubelet.
func (w *world) report(pod *corev1.Pod, edit func(*corev1.Pod)) {
	w.t.Helper()
	w.change(pod, func(p *corev1.Pod) {
		if edit(p); !w.oldKubelet {
			p.Status.ObservedGeneration = p.Generation
		}
	})
}

func (w *world) start(pod *corev1.Pod) {
	w.report(pod, func(p *corev1.Pod) {
		p.Spec.NodeName = p.Name
		p.Status = corev1.PodStatus{
			Phase:             corev1.PodRunning,
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: "True"}, {Type: corev1.ContainersReady, Status: "True"}},
			ContainerStatuses: []corev1.ContainerStatus{w.runs("tensorflow")},
		}
	})
}

func (w *world) runs(container string) corev1.ContainerStatus {
	started := corev1.ContainerStateRunning{StartedAt: metav1.NewTime(w.now.Add(w.skew))}
	return corev1.ContainerStatus{Name: container, State: corev1.ContainerState{Running: &started}}
}

// terminate ends the tensorflow container, and with it the pod unless a sidecar stays.
func (w *world) terminate(pod *corev1.Pod, code int32, sidecar ...string) {
	w.report(pod, func(p *corev1.Pod) {
		exit := &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(w.now.Add(w.skew))}
		if before := p.Status.ContainerStatuses; len(before) > 0 && before[0].State.Running != nil {
			exit.StartedAt = before[0].State.Running.StartedAt
		}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "tensorflow", State: corev1.ContainerState{Terminated: exit}}}
		switch {
		case len(sidecar) > 0:
			p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, w.runs(sidecar[0]))
		case code == 0:
			p.Status.Phase = corev1.PodSucceeded
		default:
			p.Status.Phase = corev1.PodFailed
		}
	})
}

// String gives the state, the counts as active/succeeded/failed, and the pods: "w*2" is the second
// pod of that name, "w!" one that is being deleted, and "w." one that was stopped and kept.
func (w *world) String() string {
	if w.job == nil {
		return "gone"
	}
	var parts []string
	if n := len(w.job.Status.Conditions); n > 0 {
		last := w.job.Status.Conditions[n-1]
		if parts = append(parts, string(last.Type)); last.Status != "True" {
			parts[0] = "not" + parts[0]
		}
	}
	for _, r := range v1.Roles {
		if c := w.job.Status.ReplicaStatuses[r]; c.Active+c.Succeeded+c.Failed > 0 {
			parts = append(parts, fmt.Sprintf("%s=%d/%d/%d", r, c.Active, c.Succeeded, c.Failed))
		}
	}
	parts = append(parts, "|")
	for _, pod := range w.current().Pods {
		name := strings.TrimPrefix(pod.Name, "j-")
		if n := w.created[name]; n > 1 {
			name += fmt.Sprint("*", n)
		}
		if pod.DeletionTimestamp != nil {
			name += "!"
		}
		if pod.Spec.ActiveDeadlineSeconds != nil {
			name += "."
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, " ")
}

// story is a row of a policy's table. The world settles at the start and after each step.
type story struct {
	name  string
	given []option
	steps []option
}

func given(options ...option) []option { return options }

func steps(options ...option) []option { return options }

func tell(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t, s.given...)
			w.settle()
			for _, step := range s.steps {
				step(w)
				w.settle()
			}
		})
	}
}
