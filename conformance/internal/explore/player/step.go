package player

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/emulator"
)

func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

func (s *story) submit(p *player) {
	ctx, cancel := p.Context()
	defer cancel()
	p.provide(ctx, s.script)
	job := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(s.script.Job)}
	job.SetName(s.name)
	p.Step("submit %s", s.name+job.GetGenerateName())
	stored, dropped, err := p.CreateJob(ctx, job.Object, s.script.File == "")
	if isRefusal(err) {
		s.abandon("the API server refuses the job: %v", err)
		return
	}
	p.Must(err, "submitting "+s.name)
	uid, name := string(stored.GetUID()), stored.GetName()
	if s.uid == "" {
		s.outcome.Jobs, s.outcome.Dropped = append(s.outcome.Jobs, name), append(s.outcome.Dropped, dropped...)
	}
	s.deeds = &model.Deeds{
		Gang: s.script.Gang, Successor: s.uid != "", NoRoom: s.deeds != nil && s.deeds.NoRoom, Faulted: len(s.faults)+len(s.crashes) > 0,
		Stopped: map[string]bool{}, Evicted: map[string]bool{}, Elapsed: map[int64]time.Duration{}, Waived: s.waived,
	}
	s.uid, s.name, s.job, p.byJob[uid] = uid, name, nil, s
	s.acted, s.since = time.Now(), p.now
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
	case step.DeleteService != nil || step.Replica() == "":
	case pod == nil || pod.Leaving:
		return "the replica has no pod"
	case step.DeletePod == nil && step.Drain == nil && (!pod.Runs() || !pod.Working):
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
	skip := func(why string) {
		s.note("step %d (%s) was left out: %s", s.next+1, step, why)
		s.next++
	}
	if why := s.obstacle(step); why != "" {
		skip(why)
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
	p.Sync()
	if p.follow(); s.state == ended {
		return
	}
	if why := s.obstacle(step); why != "" {
		skip(why)
	} else if isRefusal(err) {
		skip("the API server refused it: " + err.Error())
	} else {
		p.Must(err, s.name+": "+step.String())
	}
}

func (s *story) act(ctx context.Context, p *player, step script.Step) (shown func(*model.Job) bool, err error) {
	suspend := func(on bool) map[string]any {
		return map[string]any{"spec": map[string]any{"runPolicy": map[string]any{"suspend": on}}}
	}
	switch {
	case step.End() != nil || step.LoseNode != nil:
		return s.endPod(ctx, p, step)
	case step.DeleteService != nil:
		pod := s.job.Pod(step.Replica())
		replica, uid := pod.Replica, s.job.Services[pod.Replica]
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: pod.Name}}
		return func(j *model.Job) bool { return j.Services[replica] != uid }, p.API.Delete(ctx, service)
	case step.FillCluster != nil || step.MakeRoom != nil:
		s.deeds.NoRoom = step.FillCluster != nil
		p.holdPods()
	case step.Suspend != nil || step.Resume != nil:
		return s.patch(ctx, p, suspend(step.Suspend != nil), 0)
	case step.Scale != nil:
		role := map[string]any{s.keyOf(step.Scale.Role): map[string]any{"replicas": int64(step.Scale.Replicas)}}
		return s.patch(ctx, p, map[string]any{"spec": map[string]any{"tfReplicaSpecs": role}}, 0)
	case step.Edit != nil:
		return s.patch(ctx, p, *step.Edit, 0)
	case step.Elapse != nil:
		return s.elapse(ctx, p, time.Duration(*step.Elapse))
	case step.DeleteJob != nil:
		s.deeds.Deleted = true
		return func(j *model.Job) bool { return j.Leaving }, p.DeleteJob(ctx, s.name)
	case step.RecreateJob != nil:
		return nil, s.recreate(ctx, p)
	case step.CrashOperator != nil:
		s.deeds.Faulted = true
		s.armCrash(p, *step.CrashOperator)
	case step.APIFault != nil:
		s.deeds.Faulted = true
		s.armFault(p, *step.APIFault)
	}
	return nil, nil
}

// holdPods keeps unschedulable the pods of every job for which there is no room.
func (p *player) holdPods() {
	held := map[string]bool{}
	for _, story := range p.stories {
		held[story.name] = story.deeds != nil && story.deeds.NoRoom
	}
	p.Node.Hold(func(pod *corev1.Pod) bool {
		job := metav1.GetControllerOfNoCopy(pod)
		return job != nil && held[job.Name]
	})
}

var disruptions = map[string]emulator.Disruption{
	"drain": emulator.Drain, "preempt": emulator.Preemption, "shutDown": emulator.NodeShutdown,
	"evict": emulator.NodePressure, "loseNode": emulator.NodeDeletion,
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
	if step.Exit != nil {
		return shown, p.Node.Finish(ctx, p.Namespace, was.Name, *end.Code)
	}
	if end != nil && end.Code != nil && was.Runs() {
		if err := p.Node.ExitOnSIGTERM(ctx, p.Namespace, was.Name, *end.Code); err != nil {
			return nil, err
		}
	}
	s.deeds.Evicted[was.UID], s.deeds.Stopped[was.UID] = s.deeds.Evicted[was.UID] || step.Evict != nil, step.Evict == nil
	p.stopped.Store(was.UID, true)
	if step.DeletePod != nil {
		return shown, p.API.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: was.Name}})
	}
	return shown, p.Node.Disrupt(ctx, p.Namespace, was.Name, disruptions[step.Verb()])
}

func (s *story) patch(ctx context.Context, p *player, patch map[string]any, elapsed time.Duration) (func(*model.Job) bool, error) {
	revision, err := p.PatchJob(ctx, s.name, patch)
	if err == nil && elapsed > 0 {
		s.deeds.Elapsed[revision] = elapsed
	}
	return func(j *model.Job) bool { return j.Revision >= revision }, err
}

// elapse shows a stopped operator a job that is so much older. Kubernetes' own controllers keep their timers nowhere else.
func (s *story) elapse(ctx context.Context, p *player, by time.Duration) (func(*model.Job) bool, error) {
	p.Sync()
	job := p.Peek(s.uid).Object
	if job == nil {
		return nil, errors.New("the job is gone")
	}
	status, _, _ := unstructured.NestedMap(job.Object, "status")
	conditions, _ := status["conditions"].([]any)
	moved := false
	for _, part := range append(conditions, status) {
		fields, _ := part.(map[string]any)
		for key, value := range fields {
			text, _ := value.(string)
			if at, err := time.Parse(time.RFC3339, text); err == nil && strings.HasSuffix(key, "Time") {
				fields[key], moved = at.Add(-by).UTC().Format(time.RFC3339), true
			}
		}
	}
	if !moved {
		return nil, nil
	}
	return s.patch(ctx, p, map[string]any{"status": status}, by)
}

func (s *story) recreate(ctx context.Context, p *player) error {
	s.deeds.Deleted = true
	if err := client.IgnoreNotFound(p.DeleteJob(ctx, s.name)); err != nil {
		return err
	}
	if len(s.script.Manifest().Metadata.Finalizers) > 0 {
		if _, err := p.PatchJob(ctx, s.name, map[string]any{"metadata": map[string]any{"finalizers": nil}}); client.IgnoreNotFound(err) != nil {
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
	s.faults = append(s.faults, p.Inject(fault.Kind+" on "+fault.Resource, s.writes(fault.Resource), max(fault.Times, 1), effect))
}

func (s *story) armCrash(p *player, crash script.Crash) {
	writes, seen := s.writes(""), 0
	s.crashes = append(s.crashes, p.CrashAfter(fmt.Sprintf("write %d for %s", crash.AfterWrites, s.name), func(r history.Request) bool {
		if writes(r) {
			seen++
		}
		return seen >= crash.AfterWrites && writes(r)
	}).Optional())
}
