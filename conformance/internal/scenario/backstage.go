package scenario

import (
	"context"
	"encoding/json"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// Backstage is a scenario for a player of many jobs at once. Unlike the words of the vocabulary, nothing here waits for the operator.
type Backstage struct {
	*Scenario
	API      client.Client
	Node     *emulator.Node
	Recorder *record.Recorder

	watch stopwatch
}

// Backstage begins the scenario, on a node with no processes that also runs manifests which were written for another cluster.
func (s *Scenario) Backstage() *Backstage {
	s.need(site.NodeFaults)
	s.need(site.ProxyFaults)
	s.Use(NoProcesses(), func(s *setup) { s.node.OnStandIn = func(emulator.StandIn) {} })
	s.begin()
	return &Backstage{Scenario: s, API: s.api, Node: s.stage.Node(), Recorder: s.recorder, watch: s.spec.pace.stopwatch()}
}

// Context bounds one request.
func (b *Backstage) Context() (context.Context, context.CancelFunc) { return b.bounded() }

// Sync lets the history catch up with the server.
func (b *Backstage) Sync() { b.sync() }

// Pause takes a moment, and ends the scenario if the operator has crashed or the harness has broken.
func (b *Backstage) Pause() { b.pause(b.spec.pace.stopwatch()) }

// Clock returns the time that has passed less what the machine did not give us, and all the time that was lost or spent on a slow server.
func (b *Backstage) Clock() (elapsed, lost time.Duration) {
	return b.watch.elapsed(), max(b.watch.lost(), b.spec.pace.drag.sum())
}

// Starved ends the scenario as an error.
func (b *Backstage) Starved(lost time.Duration) { b.starved(lost) }

// Keep writes a scenario file into the evidence, and returns its path from the run's folder.
func (s *Scenario) Keep(name string, content []byte) string {
	file, err := rundir.CreateRow(s.evidence(""), name, content)
	s.must(err, "keeping "+name)
	return path.Join(s.dir, file)
}

// Abandon ends the spec as an error.
func (s *Scenario) Abandon(why string) { s.errorf("%s", why) }

// Remark gives a spec that passes a message.
func (s *Scenario) Remark(text string) { s.spec.remark = text }

// RequireStored ends the spec as unsupported if the API server has dropped any field.
func (s *Scenario) RequireStored(dropped []string) { s.requireStored(dropped) }

// FailWith is Fail for a failure that has an object.
func (s *Scenario) FailWith(failure report.Failure) { s.fail(failure) }

// Block ends a spec that never came to its rule, because the operator first broke the requirement with that ID.
func (s *Scenario) Block(id string, failure report.Failure) {
	failure.Precondition = true
	end := s.failing(failure)
	end.outcome, end.blockedBy = report.Blocked, id
	panic(end)
}

// Must ends the scenario as an error, unless err is nil.
func (b *Backstage) Must(err error, doing string) { b.must(err, doing) }

// Inject arms a fault that need not fire.
func (b *Backstage) Inject(name string, match func(history.Request) bool, times int, effect proxy.Effect) *Fault {
	return b.inject(name, match, times, effect).Optional()
}

// CreateJob submits a job that is in Kubeflow's spelling, and returns it with the fields that the server did not store.
// A user's own job may hold secrets, so only one that is ours is kept as evidence.
func (b *Backstage) CreateJob(ctx context.Context, job map[string]any, ours bool) (stored metav1.Object, dropped []string, err error) {
	sent := &unstructured.Unstructured{Object: b.site.Dialect.Spell(job)}
	object := sent.DeepCopy()
	if object.SetNamespace(b.Namespace); ours {
		b.must(rundir.AddJob(b.evidence(""), object.Object), "keeping the job as evidence")
	}
	err = b.api.Create(ctx, object)
	return object, dialect.Dropped(sent.Object, object.Object), err
}

// PatchJob applies a merge patch in Kubeflow's spelling, to the status if it has one, and returns the new revision.
func (b *Backstage) PatchJob(ctx context.Context, name string, patch map[string]any) (revision int64, err error) {
	data, err := json.Marshal(b.site.Dialect.Spell(patch))
	if err != nil {
		return 0, err
	}
	job, merge := b.jobNamed(name), client.RawPatch(types.MergePatchType, data)
	if patch["status"] != nil {
		err = b.api.Status().Patch(ctx, job, merge)
	} else {
		err = b.api.Patch(ctx, job, merge)
	}
	return record.Revision(job.GetResourceVersion()), err
}

// DeleteJob leaves the children to the garbage collector, as kubectl does.
func (b *Backstage) DeleteJob(ctx context.Context, name string) error {
	return b.api.Delete(ctx, b.jobNamed(name), client.PropagationPolicy(metav1.DeletePropagationBackground))
}

// Peek returns a job as the history last showed it.
func (b *Backstage) Peek(uid string) Snapshot {
	return (&Job{UID: types.UID(uid), s: b.Scenario}).peek()
}
