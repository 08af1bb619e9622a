package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Job is a submitted TFJob.
type Job struct {
	Name string
	UID  types.UID

	s *Scenario
	// convert is set by SeenAs.
	convert func(Snapshot) any
}

// Start submits a job, and waits until all its pods run and it says Running.
func (s *Scenario) Start(manifest Manifest) *Job {
	job := s.Submit(manifest)
	if slices.Contains(s.setup.modes, requirement.Volcano) {
		job.NudgePastGang()
	}
	job.Given(HaveRunningPods(manifest.Size()), BeRunning())
	return job
}

// Submit creates a job that every operator should accept.
func (s *Scenario) Submit(manifest Manifest) *Job {
	job, refusal := s.submit(manifest)
	s.accepted("the job", refusal)
	return job
}

// TrySubmit creates a job, or returns why the CRD or the target's admission refused it.
func (s *Scenario) TrySubmit(manifest Manifest, options ...client.CreateOption) (job *Job, refusal error) {
	// Such a job may be invalid, so an operator that others use must never see it.
	if !s.Has(site.Disturbance) && len((&client.CreateOptions{}).ApplyOptions(options).DryRun) == 0 {
		if _, refusal := s.submit(manifest, append(options, client.DryRunAll)...); refusal != nil {
			return nil, refusal
		}
		s.Need(site.Disturbance)
	}
	return s.submit(manifest, options...)
}

func (s *Scenario) submit(manifest Manifest, options ...client.CreateOption) (job *Job, refusal error) {
	object, refusal := s.create("submit", manifest, options...)
	if refusal != nil {
		return nil, refusal
	}
	return &Job{Name: object.GetName(), UID: object.GetUID(), s: s}, nil
}

// try makes a write, and tells its refusal by the target from a fault of the harness.
func (s *Scenario) try(step string, write func(context.Context) error) (refusal error) {
	s.Step("%s", step)
	ctx, cancel := s.Context()
	defer cancel()
	err := write(ctx)
	switch {
	case err == nil:
	case action.IsRefusal(err), strings.Contains(err.Error(), "denied the request"):
		s.Step("refused: %v", err)
		if !s.setup.admission && strings.Contains(err.Error(), "denied") {
			s.Need(site.NoAdmission)
		}
	case apierrors.IsNotFound(err), strings.Contains(err.Error(), "failed calling webhook"):
		// A crash drops the webhook's connection before the process is seen to end, and the crash is the failure to report.
		time.Sleep(time.Second / 2)
		s.checkHealth()
		s.FailWith(report.Failure{Expected: "to be able to " + step, Seen: err.Error(), Precondition: true})
	default:
		s.Must(err, step)
	}
	return err
}

func (s *Scenario) accepted(what string, refusal error) {
	if refusal != nil {
		s.FailWith(report.Failure{Object: what, Expected: "to be accepted", Seen: refusal.Error(), Precondition: true})
	}
}

// TrySet changes one field, or returns why that was refused. A nil value removes the field.
func (j *Job) TrySet(value any, path ...string) (refusal error) {
	step := fmt.Sprintf("set %s of %s to %s", strings.Join(j.s.site.Dialect.Path(path...), "."), j.Name, Plain(value))
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	patch, err := json.Marshal(value)
	j.s.Must(err, step)
	return j.patch(step, patch)
}

// Set changes one field. A map is merged into what is there, so one call can change several.
func (j *Job) Set(value any, path ...string) { j.s.accepted("the edit", j.TrySet(value, path...)) }

func (j *Job) Suspend() { j.Set(true, "spec", "runPolicy", "suspend") }
func (j *Job) Resume()  { j.Set(false, "spec", "runPolicy", "suspend") }

// Scale sets the replicas of the role under that key.
func (j *Job) Scale(role string, replicas int) {
	j.Set(replicas, "spec", "tfReplicaSpecs", role, "replicas")
}

// Touch changes an annotation, which wakes an operator and should mean nothing to it.
func (j *Job) Touch() {
	j.s.accepted("the annotation", j.s.try("touch "+j.Name, func(ctx context.Context) error {
		return j.s.api.Patch(ctx, j.reference(), touch())
	}))
}

func touch() client.Patch {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/touched":%q}}}`, utilrand.String(8))
	return client.RawPatch(types.MergePatchType, patch)
}

// Delete asks for the job's deletion, and does not wait for it.
func (j *Job) Delete(propagation metav1.DeletionPropagation) {
	if propagation == metav1.DeletePropagationOrphan {
		j.s.obstacles["orphans"] = "an orphan may have the name of a child"
	}
	j.s.accepted("the deletion", j.s.try("delete "+j.Name, func(ctx context.Context) error {
		return j.s.actions.DeleteJob(ctx, j.Name, string(j.UID), propagation)
	}))
}

// Given is Eventually for a state that the spec only starts from. If the job does not get there,
// the spec is blocked by the rule that the model finds broken, or else fails before its own.
func (j *Job) Given(matchers ...Matcher) { j.GivenPer("", matchers...) }

// GivenPer is Given for a state that the requirement with that ID is about.
func (j *Job) GivenPer(id string, matchers ...Matcher) {
	s := j.s
	failure := s.await(s.Timeouts.Act, j.probe(matchers))
	if failure == nil {
		return
	}
	id = cmp.Or(id, j.suspect())
	if id != "" {
		cause, err := requirement.Find(id)
		s.Must(err, "naming a cause")
		if cause.ID != s.spec.requirement.ID {
			s.Block(cause.ID, *failure)
		}
	}
	failure.Precondition = true
	s.FailWith(*failure)
}

// Expect fails unless the job is so now.
func (j *Job) Expect(matchers ...Matcher) { j.s.expect(j.probe(matchers)) }

// Eventually fails unless the job is so, all at once, within Timeouts.Act.
func (j *Job) Eventually(matchers ...Matcher) { j.EventuallyAfter(0, matchers...) }

// EventuallyAfter is Eventually for what first has a timer to wait out.
func (j *Job) EventuallyAfter(timer time.Duration, matchers ...Matcher) {
	j.s.eventually(timer+j.s.Timeouts.Act, false, j.probe(matchers))
}

// Consistently fails unless the job stays so for a quiet window.
func (j *Job) Consistently(matchers ...Matcher) { j.ConsistentlyPast(0, matchers...) }

// ConsistentlyPast is Consistently for what must also outlast a timer.
func (j *Job) ConsistentlyPast(timer time.Duration, matchers ...Matcher) {
	j.s.consistently(timer+j.s.Timeouts.Quiet, j.probe(matchers))
}

// Check looks once, for use within the scenario's own waits. The error says what was seen.
func (j *Job) Check(matchers ...Matcher) error {
	if failure := j.probe(matchers)(); failure != nil {
		return fmt.Errorf("%s was expected %s, but: %s", failure.Object, failure.Expected, failure.Seen)
	}
	return nil
}

func (j *Job) probe(matchers []Matcher) probe {
	return func() *report.Failure {
		if expected, seen, found := j.Peek().unmet(matchers, j.convert); found {
			return &report.Failure{Object: "TFJob " + j.Name, Expected: expected, Seen: seen}
		}
		return nil
	}
}

// GivenPerAfter is GivenPer for a state that may first have a timer to wait out, such as a back-off. The ID may be "".
func (j *Job) GivenPerAfter(id string, timer time.Duration, matchers ...Matcher) {
	if j.s.await(timer+j.s.Timeouts.Act, j.probe(matchers)) != nil {
		j.GivenPer(id, matchers...)
	}
}

// ComesTo reports whether the job is so within a timer and Timeouts.Act. It is for learning what a build does, and judges nothing.
func (j *Job) ComesTo(timer time.Duration, state Matcher) bool {
	return j.s.await(timer+j.s.Timeouts.Act, j.probe([]Matcher{state})) == nil
}

// EventuallyUnfinished is Eventually for a job that must not end on the way. A verdict cuts the wait short.
func (j *Job) EventuallyUnfinished(matchers ...Matcher) { j.EventuallyUnfinishedAfter(0, matchers...) }

// EventuallyUnfinishedAfter is EventuallyUnfinished for what may first have a timer to wait out.
func (j *Job) EventuallyUnfinishedAfter(timer time.Duration, matchers ...Matcher) {
	look := j.probe(matchers)
	j.s.eventually(timer+j.s.Timeouts.Act, false, func() *report.Failure {
		if j.Peek().Status.Finished() {
			return nil
		}
		return look()
	})
	j.Expect(BeUnfinished())
}

// PatchStatus applies a JSON patch to the job's status, as another controller or a restore from a backup might.
func (j *Job) PatchStatus(step, format string, args ...any) {
	j.s.Must(j.TryPatchStatus(step, format, args...), step)
}

// TryPatchStatus is for a status that a build's CRD may refuse.
func (j *Job) TryPatchStatus(step, format string, args ...any) (refusal error) {
	object := j.reference()
	j.s.Do(step, func(ctx context.Context, api client.Client) error {
		err := api.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, format, args...)))
		if apierrors.IsInvalid(err) {
			refusal, err = err, nil
		}
		return err
	})
	return refusal
}
