package player

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

func (s *story) submit(p *player) {
	ctx, cancel := p.Context()
	defer cancel()
	p.provide(ctx, s.script)
	job := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(s.script.Job)}
	job.SetName(s.name)
	p.Step("submit %s", s.name+job.GetGenerateName())
	submitted, dropped, err := p.CreateJob(ctx, job.Object, s.script.File == "")
	if action.IsRefusal(err) {
		s.abandon(p, "the API server refuses the job: %v", err)
		return
	}
	p.Must(err, "submitting "+s.name)
	uid, name := string(submitted.UID), submitted.Name
	if s.uid == "" {
		s.outcome.Jobs, s.outcome.Dropped = append(s.outcome.Jobs, name), append(s.outcome.Dropped, dropped...)
	}
	for _, rule := range s.waived {
		p.tracker.Waive(uid, rule)
	}
	s.submitted, s.uids = submitted, append(s.uids, uid)
	s.uid, s.name, s.job = uid, name, nil
	s.acted, s.since, s.settled = time.Now(), p.tracker.Now, p.tracker.Now
}

// obstacle says why a step cannot be taken. An operator may lawfully have ended the job, say, where another goes on.
func (s *story) obstacle(step script.Step) string {
	pod := s.job.Pod(step.Replica())
	switch {
	case step.RecreateJob != nil || step.CrashOperator != nil || step.APIFault != nil || step.Wait != nil || step.Expect != nil:
	case step.FillCluster != nil || step.MakeRoom != nil:
	case s.job.Leaving:
		return "the job is gone"
	case step.Scale != nil && s.keyOf(step.Scale.Role) == "":
		return "the job was submitted with no such role"
	case step.DeleteService != nil && (pod == nil || s.job.Services[pod.Replica] == ""):
		return "there is no such Service"
	case step.SetTimeLeft != nil && timerOf(s.job).from == nil:
		return "the job's status has no time to count from"
	case step.DeletePodGroup != nil && s.job.Gang == nil,
		step.AwaitGang != nil && (s.job.Status.Finished() || s.job.Suspend || s.job.Unjudged):
		return "the job has no PodGroup"
	case step.DeleteService != nil || step.Replica() == "":
	case pod == nil || pod.Leaving:
		return "the replica has no pod"
	case step.DeletePod == nil && step.Drain == nil && step.Meddle == nil && (!pod.Runs() || !pod.Working):
		return "the replica does not run"
	}
	return ""
}

// keyOf returns a role as the job spells it, or "".
func (s *story) keyOf(role string) string {
	for key := range s.script.Manifest().Spec.Roles {
		if strings.EqualFold(key, role) {
			return key
		}
	}
	return ""
}

func (s *story) take(p *player, step script.Step) {
	skip := func(why string, chosen bool) {
		s.leaveOut(why, chosen || s.job.Leaving || s.job.Status.Finished() || s.job.Unjudged)
		s.next++
	}
	if why := s.obstacle(step); why != "" {
		skip(why, false)
		return
	}
	if step.Expect == nil && step.Wait == nil {
		p.Step("%s: %s", s.name, step)
	}
	ctx, cancel := p.Context()
	defer cancel()
	shown, err := s.act(ctx, p, step)
	if err == nil {
		if s.state != ended {
			s.took(p, shown)
		}
		return
	}
	// A timer may just have ended the job.
	p.tracker.Sync()
	p.follow()
	if s.state == ended {
		return
	}
	if why := s.obstacle(step); why != "" {
		skip(why, false)
	} else if action.IsRefusal(err) {
		skip("the API server refused it: "+err.Error(), true)
	} else {
		p.Must(err, s.name+": "+step.String())
	}
}

func (s *story) act(ctx context.Context, p *player, step script.Step) (shown func(*model.Job) bool, err error) {
	patch := func(fields map[string]any) (func(*model.Job) bool, error) {
		revision, _, err := p.actions.PatchJob(ctx, s.name, fields)
		return reaches(revision), err
	}
	switch {
	case step.End() != nil || step.LoseNode != nil:
		return s.endPod(ctx, p, step)
	case step.DeleteService != nil:
		pod := s.job.Pod(step.Replica())
		replica, uid := pod.Replica, s.job.Services[pod.Replica]
		return func(j *model.Job) bool { return j.Services[replica] != uid }, p.actions.DeleteService(ctx, pod.Name)
	case step.DeletePodGroup != nil:
		return s.deleteGang(ctx, p)
	case step.Meddle != nil && step.Replica() == "":
		return nil, p.actions.MeddleWith(ctx, p.actions.Job(s.name))
	case step.Meddle != nil:
		return nil, p.actions.MeddleWithReplica(ctx, s.job.Pod(step.Replica()).Name)
	case step.FillCluster != nil:
		p.actions.Hold(s.name, func(*corev1.Pod) bool { return true })
	case step.MakeRoom != nil:
		p.actions.Hold(s.name, nil)
	case step.Suspend != nil || step.Resume != nil:
		return patch(action.Suspension(step.Suspend != nil))
	case step.Scale != nil:
		role := map[string]any{s.keyOf(step.Scale.Role): map[string]any{"replicas": int64(step.Scale.Replicas)}}
		return patch(map[string]any{"spec": map[string]any{"tfReplicaSpecs": role}})
	case step.Edit != nil:
		return patch(*step.Edit)
	case step.SetTimeLeft != nil:
		timer, left := timerOf(s.job), time.Duration(*step.SetTimeLeft)
		s.horizon = max(s.horizon, left+horizon)
		seconds := int64((time.Since(*timer.from) + left).Seconds()) + 1
		return patch(map[string]any{"spec": map[string]any{"runPolicy": map[string]any{timer.key: seconds}}})
	case step.Elapse != nil:
		revision, err := p.actions.Elapse(ctx, s.name, time.Duration(*step.Elapse))
		return reaches(revision), err
	case step.DeleteJob != nil:
		return func(j *model.Job) bool { return j.Leaving }, p.actions.DeleteJob(ctx, s.name, s.uid, metav1.DeletePropagationBackground)
	case step.RecreateJob != nil:
		return nil, s.recreate(ctx, p)
	case step.CrashOperator != nil:
		s.armCrash(p, *step.CrashOperator)
	case step.APIFault != nil:
		s.armFault(p, *step.APIFault)
	}
	return nil, nil
}

// timer is the field of the run policy that limits a job now, and the time from which it counts.
type timer struct {
	key  string
	from *time.Time
}

func timerOf(j *model.Job) timer {
	if j.Status.Finished() {
		return timer{"ttlSecondsAfterFinished", j.Status.CompletionTime}
	}
	return timer{"activeDeadlineSeconds", j.Status.StartTime}
}

func reaches(revision int64) func(*model.Job) bool {
	return func(j *model.Job) bool { return j.Revision >= revision }
}

func (s *story) endPod(ctx context.Context, p *player, step script.Step) (func(*model.Job) bool, error) {
	was, end := *s.job.Pod(step.Replica()), step.End()
	shown := func(j *model.Job) bool {
		pod := j.Pods[slices.IndexFunc(j.Pods, func(pod *model.Pod) bool { return pod.UID == was.UID })]
		if step.Exit != nil || step.ShutDown != nil || step.Evict != nil {
			return pod.End != model.Unended || pod.Restarts > was.Restarts
		}
		return pod.Leaving
	}
	pod := s.submitted.Peek().Pod(step.Replica())
	if pod == nil || string(pod.UID) != was.UID {
		return nil, errors.New("the pod has gone")
	}
	if step.Exit != nil {
		return shown, p.actions.Exit(ctx, pod, *end.Code)
	}
	if end != nil && end.Code != nil && was.Runs() {
		if err := p.actions.ExitOnSIGTERM(ctx, pod, *end.Code); err != nil {
			return nil, err
		}
	}
	p.stopped.Store(pod.UID, true)
	return shown, p.actions.StopPod(ctx, pod, action.InFiles[step.Verb()])
}

func (s *story) deleteGang(ctx context.Context, p *player) (func(*model.Job) bool, error) {
	groups := s.submitted.Peek().PodGroups
	if len(groups) == 0 {
		return nil, errors.New("the PodGroup has gone")
	}
	gone := func(v model.Version) bool { return v.UID == string(groups[0].GetUID()) && v.Change == history.Deleted }
	shown := func(*model.Job) bool { return slices.ContainsFunc(p.tracker.Versions(s.uid), gone) }
	return shown, p.actions.DeleteGang(ctx, groups[0].DeepCopy())
}

func (s *story) recreate(ctx context.Context, p *player) error {
	if err := client.IgnoreNotFound(p.actions.DeleteJob(ctx, s.name, s.uid, metav1.DeletePropagationBackground)); err != nil {
		return err
	}
	if len(s.script.Manifest().Metadata.Finalizers) > 0 {
		release := map[string]any{"metadata": map[string]any{"finalizers": nil}}
		if _, _, err := p.actions.PatchJob(ctx, s.name, release); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	s.submit(p)
	return nil
}

// writes picks the operator's writes for the story's job. The proxy calls it, so it holds nothing that changes.
func (s *story) writes(resource string) func(history.Request) bool {
	name := s.name
	return func(r history.Request) bool {
		role, index, _ := history.ReplicaOf(r.Name)
		ours := r.Name == name || r.Name == fmt.Sprintf("%s-%s-%d", name, role, index)
		return ours && r.IsWrite() && slices.Contains(script.Resources, r.Resource) && (resource == "" || r.Resource == resource)
	}
}

func (s *story) armFault(p *player, fault script.APIFault) {
	effect := map[string]proxy.Effect{
		script.ServerError: {Refuse: &apierrors.NewInternalError(errors.New("etcdserver: request timed out")).ErrStatus},
		script.Throttle:    {Refuse: &apierrors.NewTooManyRequests("too many requests", 1).ErrStatus},
		script.LostReply:   {LoseReply: true},
	}[fault.Kind]
	match, times := s.writes(fault.Resource), max(fault.Times, 1)
	if fault.For != nil {
		match, times = lasting(match, time.Duration(*fault.For)), scenario.UntilLifted
		s.patience += 3 * time.Duration(*fault.For) // A back-off that doubles may sleep for twice as long as it has lasted.
	}
	s.faults = append(s.faults, p.Inject(s.name, fault.Kind+" on "+fault.Resource, match, times, effect).Optional())
}

// lasting stops matching that long after its first match.
func lasting(match func(history.Request) bool, d time.Duration) func(history.Request) bool {
	first := sync.OnceValue(time.Now)
	return func(r history.Request) bool { return match(r) && time.Since(first()) < d }
}

func (s *story) armCrash(p *player, crash script.Crash) {
	writes, seen := s.writes(""), 0
	name := fmt.Sprintf("write %d for %s", crash.AfterWrites, s.name)
	s.crashes = append(s.crashes, p.CrashAfter(s.name, name, func(r history.Request) bool {
		if writes(r) {
			seen++
		}
		return seen >= crash.AfterWrites && writes(r)
	}).Optional())
}
