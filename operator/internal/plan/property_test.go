package plan_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// TestMain fixes the seed. To search further: go test -rapid.seed=0 -rapid.checks=100000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"rapid.seed": "1", "rapid.checks": "1000", "rapid.steps": "80", "rapid.nofailfile": "true",
		"rapid.shrinktime": "5s",
	} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// chaos is a world seen through late caches by an operator that crashes.
type chaos struct {
	*world
	// unseenJobs and unseen hold the versions from the one that the cache shows to the newest.
	unseenJobs []*v1.TFJob
	unseen     map[string][]plan.Object

	policy  v1.RestartPolicy
	grouped bool
	foreign plan.Object

	verdict v1.ConditionType
	// results and failures hold the pods that ended by themselves.
	results, failures map[types.UID]string
	// settled holds the replicas whose success the operator has had the chance to store.
	settled map[string]bool
	// replaced holds the failed pods that the operator deleted in order to try again.
	replaced map[types.UID]bool
	// stops counts the pods that the cluster has taken away, each of which excuses two failures of each other member.
	stops   int
	workers int32
	edited  bool
}

func newChaos(t *rapid.T) *chaos {
	c := &chaos{
		world: newWorld(t), unseen: map[string][]plan.Object{}, settled: map[string]bool{},
		results: map[types.UID]string{}, failures: map[types.UID]string{}, replaced: map[types.UID]bool{},
		policy: rapid.SampledFrom([]v1.RestartPolicy{"ExitCode", "OnFailure", "Never"}).Draw(t, "policy"),
	}
	workers(rapid.IntRange(1, 3).Draw(t, "workers"), c.policy)(c.world)
	choices := map[string]option{
		"chief": role("Chief", 1, c.policy), "ps": role("PS", 1, c.policy), "evaluator": role("Evaluator", 1, c.policy),
		"all workers": waitAll, "limit": runPolicy(`"backoffLimit":2`), "deadline": runPolicy(`"activeDeadlineSeconds":3000`),
		"clean all": runPolicy(`"cleanPodPolicy":"All"`), "gang": gang("other"), "protect": annotate("protect-results", "true"),
	}
	for _, name := range slices.Sorted(maps.Keys(choices)) {
		if rapid.Bool().Draw(t, name) {
			choices[name](c.world)
		}
	}
	computes("chief-0")(c.world) // A chief that hangs would end the job.
	mode := rapid.IntRange(0, 3).Draw(t, "mode")
	[]option{together(), dynamic, annotate("restart-scope", "Group"), together(dynamic, annotate("elastic", "true"))}[mode](c.world)
	c.grouped = mode >= 2

	c.oldKubelet = rapid.Bool().Draw(t, "old kubelet")
	c.skew = rapid.SampledFrom([]time.Duration{0, -time.Hour, time.Hour}).Draw(t, "skew")

	name := rapid.SampledFrom([]string{"j-worker-7", "j-worker-2"}).Draw(t, "foreign")
	c.foreign = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "foreign"}, Status: corev1.PodStatus{Phase: corev1.PodFailed}}
	c.put(c.foreign)
	c.record()
	return c
}

// record queues each change for the caches.
func (c *chaos) record() {
	if n := len(c.unseenJobs); n == 0 || c.unseenJobs[n-1] != c.job {
		c.unseenJobs = append(c.unseenJobs, c.job)
	}
	for key := range c.objects {
		if c.unseen[key] == nil {
			c.unseen[key] = []plan.Object{nil}
		}
	}
	for key, versions := range c.unseen {
		if versions[len(versions)-1] != c.objects[key] {
			c.unseen[key] = append(versions, c.objects[key])
		}
	}
}

func (c *chaos) catchUp(key string) {
	c.record()
	if versions := c.unseen[key]; versions != nil {
		c.unseen[key] = versions[len(versions)-1:]
	}
}

func advance[T any](t *rapid.T, versions []T) []T {
	if len(versions) == 1 {
		return versions
	}
	return versions[len(versions)-1-rapid.IntRange(0, len(versions)-1).Draw(t, "lag"):]
}

// reconcile is one pass, with the guarantees that the controller gives and no others.
func (c *chaos) reconcile(t *rapid.T) {
	c.unseenJobs = advance(t, c.unseenJobs)
	visible := map[string]plan.Object{}
	for _, key := range slices.Sorted(maps.Keys(c.unseen)) {
		c.unseen[key] = advance(t, c.unseen[key])
		visible[key] = c.unseen[key][0]
	}
	in := c.input(c.unseenJobs[0], visible)
	result := plan.Plan(in)
	if (result.Status != nil || result.ChangesChildren() || result.Filing != nil) && in.Job != c.job {
		return
	}
	if result.Status != nil {
		c.storeStatus(result.Status)
		c.unseenJobs = []*v1.TFJob{c.job}
		c.noteStored(in, result)
	}

	writes := c.writes(result)
	crash := len(writes) > 0 && rapid.IntRange(0, 4).Draw(t, "crash") == 4
	if crash {
		writes = rapid.Permutation(writes).Draw(t, "order")[:rapid.IntRange(0, len(writes)-1).Draw(t, "sent")]
	}
	for _, w := range writes {
		c.checkWrite(w)
		w.do()
		c.catchUp(keyOf(w.object))
	}
	if crash {
		for key := range c.unseen {
			c.catchUp(key)
		}
	}
}

func (c *chaos) noteStored(in plan.Input, result plan.Result) {
	size := *in.Job.Spec.ReplicaSpecs["Worker"].Replicas
	if c.job.Annotations["tfjoblab.io/stall-grace"] != "" {
		size = c.workers // a resize takes effect only once the job is valid again
	}
	restarted := c.grouped && slices.ContainsFunc(result.Events, func(e plan.Event) bool { return e.Reason == "TFJobRestarting" })
	if in.Job.Spec.RunPolicy.Suspend || size != c.workers || restarted {
		clear(c.settled)
		c.workers = size
		return
	}
	for _, pod := range in.Pods {
		// Surplus pods and those of a stopped group are on their way out, whatever they did.
		_, index, _ := v1.ParseReplicaName("j", pod.Name)
		if c.results[pod.UID] != "" && pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil &&
			index < int(size) && !strings.Contains(c.conditions(), "draining") && !slices.Contains(result.Delete, plan.Object(pod)) {
			c.settled[pod.Name] = true
		}
	}
}

func (c *chaos) checkWrite(w write) {
	pod, isPod := w.object.(*corev1.Pod)
	switch {
	case w.object.GetUID() == "foreign":
		c.t.Fatalf("%s of a foreign pod", w.verb)
	case w.verb == "create" && (c.job.Status.Finished() || c.job.Spec.RunPolicy.Suspend):
		c.t.Fatalf("%s is created for a job that is %s", keyOf(w.object), c)
	case w.verb == "create" && isPod && c.settled[pod.Name]:
		c.t.Fatalf("%s has succeeded, and runs again", pod.Name)
	case w.verb == "delete" && isPod && c.failures[pod.UID] != "" && pod.Status.Phase == corev1.PodFailed && !c.job.Status.Finished():
		c.replaced[pod.UID] = true
	}
}

func (c *chaos) check(t *rapid.T) {
	c.record()
	status := &c.job.Status
	if status.Is(v1.Succeeded) && status.Is(v1.Failed) || c.verdict != "" && !status.Is(c.verdict) {
		t.Fatalf("the verdict was %q, and now:\n%s", c.verdict, c.conditions())
	}
	if n := len(status.Conditions); n > 0 {
		last := status.Conditions[n-1].Type
		if status.Conditions[0].Type != v1.Created || slices.Contains([]v1.ConditionType{v1.Ledger, v1.Blocked, v1.Invalid, v1.Stalled, v1.Attempts}, last) {
			t.Fatalf("out of order:\n%s", c.conditions())
		}
		if status.Finished() && c.verdict == "" {
			c.verdict = last
			c.checkVerdict(t)
		}
	}
	cost := plan.CostOf(status)
	own, all := cost.Totals[v1.LossFailed].Count+cost.Totals[v1.LossPeerStopped].Count, 0
	for _, total := range cost.Totals {
		all += total.Count
	}
	if own > len(c.failures) || all > len(c.failures)+c.stops && !c.edited {
		t.Fatalf("%v are on record for %d failures and %d stops", cost.Totals, len(c.failures), c.stops)
	}
	restarts := cost.Restarts
	if own < restarts {
		t.Fatalf("%d restarts are booked, but only %v are on record", restarts, cost.Totals)
	}
	if restarts > len(c.failures) {
		t.Fatalf("%d restarts are booked for %d failures", restarts, len(c.failures))
	}
	if !c.grouped && !c.edited && len(c.replaced) > restarts+2*c.stops*(len(c.created)-1) {
		t.Fatalf("%d failed pods were replaced, but %d are booked", len(c.replaced), restarts)
	}
	if limit := c.job.Spec.RunPolicy.BackoffLimit; limit != nil && restarts > int(*limit) {
		t.Fatalf("%d restarts, with a limit of %d", restarts, *limit)
	}
}

func (c *chaos) checkVerdict(t *rapid.T) {
	succeeded := slices.Collect(maps.Values(c.results))
	_, hasChief := c.job.Spec.ReplicaSpecs["Chief"]
	earned := slices.Contains(succeeded, "j-chief-0")
	if !hasChief {
		earned = slices.Contains(succeeded, "j-worker-0") || c.job.Spec.EnableDynamicWorker && slices.Contains(slices.Collect(maps.Values(c.failures)), "j-worker-0") && len(succeeded) > 0
	}
	if c.verdict == v1.Succeeded && !earned {
		t.Fatalf("success, though only these succeeded: %v", succeeded)
	}
	if text := c.conditions(); c.verdict == v1.Failed && len(c.failures) == 0 && !strings.Contains(text, "deadline") && !strings.Contains(text, "is invalid") {
		t.Fatalf("failure with no cause:\n%s", text)
	}
	if c.job.Status.CompletionTime == nil {
		t.Fatalf("no completionTime")
	}
}

// podEvent moves one pod on, as a kubelet or a user might.
func (c *chaos) podEvent(t *rapid.T) {
	pods := slices.DeleteFunc(c.current().Pods, func(p *corev1.Pod) bool { return p.UID == "foreign" })
	if len(pods) == 0 {
		return
	}
	pod := pods[rapid.IntRange(0, len(pods)-1).Draw(t, "pod")]
	code := rapid.SampledFrom([]int32{137, 0, 137, 0, 1}).Draw(t, "code")
	c.now = c.now.Add(time.Second)
	switch {
	case pod.DeletionTimestamp != nil && !finished(pod):
		c.terminate(pod, code)
	case pod.DeletionTimestamp != nil:
		c.delete(pod, true)
	case finished(pod) || rapid.IntRange(0, 5).Draw(t, "delete") == 5:
		c.stops++
		c.delete(pod, false)
	case rapid.IntRange(0, 7).Draw(t, "shut down") == 7:
		c.stops++
		shutDown(strings.TrimPrefix(pod.Name, "j-"), code)(c.world)
	case pod.Status.Phase == corev1.PodPending:
		c.start(pod)
	default:
		if c.terminate(pod, code); code == 0 {
			c.results[pod.UID] = pod.Name
		} else {
			c.failures[pod.UID] = pod.Name
		}
	}
}

func (c *chaos) editJob(t *rapid.T) {
	c.job, c.edited = c.job.DeepCopy(), true
	switch rapid.IntRange(0, 5).Draw(t, "edit") {
	case 0, 1:
		c.job.Spec.RunPolicy.Suspend = false
		delete(c.job.Annotations, "tfjoblab.io/stall-grace")
	case 2:
		c.job.Spec.RunPolicy.Suspend = true
	case 3:
		annotate("stall-grace", "invalid")(c.world)
	default:
		workers(rapid.IntRange(1, 3).Draw(t, "workers"), c.policy)(c.world)
	}
}

// checkRest lets everything catch up, and expects a whole job that causes no more writes.
func (c *chaos) checkRest(t *rapid.T) {
	wait(2 * day)(c.world)
	c.check(t)
	c.job = c.job.DeepCopy()
	c.job.Annotations["touched"] = "yes"
	if result := plan.Plan(c.current()); !idle(result) || !result.WakeAt.IsZero() {
		t.Fatalf("a settled job has more to do: %+v", result)
	}
	if c.objects[keyOf(c.foreign)] != c.foreign {
		t.Fatalf("the foreign pod was changed")
	}

	var active, running int32
	for _, counts := range c.job.Status.ReplicaStatuses {
		active += counts.Active
	}
	for _, pod := range c.current().Pods {
		if pod.Status.Phase == corev1.PodRunning {
			running++
		}
	}
	stopped := c.job.Status.Finished() || c.job.Spec.RunPolicy.Suspend
	_, served := c.job.Spec.ReplicaSpecs["PS"]
	if c.job.Status.Is(v1.Succeeded) && !served && c.job.Spec.RunPolicy.CleanPodPolicy == "" {
		// Such workers are left to end by themselves.
		active -= c.job.Status.ReplicaStatuses[v1.Worker].Active
		running -= int32(len(slices.DeleteFunc(c.current().Pods, func(p *corev1.Pod) bool {
			return p.Status.Phase != corev1.PodRunning || !strings.HasPrefix(p.Name, "j-worker-")
		})))
	}
	if stopped && running+active > 0 {
		t.Fatalf("a stopped job still runs: %s", c)
	}
	if hindered := strings.Contains(c.conditions(), "Invalid (") || c.foreign.GetName() == "j-worker-2"; !stopped && !hindered {
		for key, want := range c.job.Spec.ReplicaSpecs {
			got := c.job.Status.ReplicaStatuses[v1.Role(key)]
			// An elastic job does not resize once a member has finished.
			if got.Active+got.Succeeded+got.Failed != *want.Replicas && (!c.grouped || got.Succeeded == 0) || active != running {
				t.Fatalf("want %d of %s, got: %s", *want.Replicas, key, c)
			}
		}
	}
}

func TestPlannerUnderChaos(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newChaos(t)
		actions := map[string]func(*rapid.T){
			"":          c.check,
			"reconcile": c.reconcile,
			"pod":       c.podEvent,
			"pod, seen": func(t *rapid.T) { c.podEvent(t); c.record(); c.reconcile(t) },
			"kubelet":   func(*rapid.T) { c.kubelet() },
			"time": func(t *rapid.T) {
				c.now = c.now.Add(time.Duration(rapid.IntRange(1, 400).Draw(t, "seconds")) * time.Second)
			},
		}
		if rapid.Bool().Draw(t, "edits") {
			actions["edit"] = c.editJob
		}
		t.Repeat(actions)
		c.checkRest(t)
	})
}
