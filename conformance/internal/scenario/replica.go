package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Replica is one slot of a job. Each action first waits for whichever pod fills it now.
type Replica struct {
	job       *Job
	name      string
	container string
}

// Replica picks a slot such as "chief-0" or "worker-1".
func (j *Job) Replica(name string) Replica { return Replica{j, name, MainContainer} }

// Container directs process actions at another container of the pod.
func (r Replica) Container(name string) Replica {
	r.container = name
	return r
}

// Pod waits for the replica to have a pod, and returns it.
func (r Replica) Pod() *corev1.Pod {
	return r.await("have a pod for "+r.name, func(*corev1.Pod, Snapshot) bool { return true })
}

func (r Replica) await(description string, ready func(*corev1.Pod, Snapshot) bool) (pod *corev1.Pod) {
	r.job.Given(To(description, func(s Snapshot) bool {
		pod = s.Pod(r.name)
		return pod != nil && ready(pod, s)
	}))
	return pod
}

func (r Replica) running() *corev1.Pod {
	return r.await("have "+r.name+" running", func(pod *corev1.Pod, _ Snapshot) bool { return isRunning(pod) })
}

// control makes a call to the container's process, once it listens, and returns the process that took it, and its pod.
func (r Replica) control(call func(context.Context, faketf.Control) error) (process history.Process, _ *corev1.Pod) {
	s := r.job.s
	for watch := s.spec.pace.stopwatch(); ; s.pause(watch) {
		pod := r.await("have a live process for "+r.name, func(pod *corev1.Pod, snapshot Snapshot) bool {
			alive := snapshot.Processes()
			i := slices.IndexFunc(alive, func(p history.Process) bool { return p.PodUID == string(pod.UID) && p.Container == r.container })
			if i >= 0 {
				process = alive[i]
			}
			return i >= 0
		})
		err := r.call(pod, call)
		if err == nil {
			return process, pod
		}
		if watch.elapsed() > s.Timeouts.Act {
			s.Must(err, "reaching the process of "+r.name)
		}
	}
}

func (r Replica) call(pod *corev1.Pod, call func(context.Context, faketf.Control) error) error {
	s := r.job.s
	control, err := s.stage.Control(pod, r.container)
	if err != nil {
		return err
	}
	ctx, cancel := s.Context()
	defer cancel()
	return call(ctx, control)
}

// Exit ends the process with a code, and returns once the API shows that.
func (r Replica) Exit(code int) {
	s := r.job.s
	if s.actions.Control == nil {
		doTo(s, "%s exits "+strconv.Itoa(code), r.running, func(ctx context.Context, pod *corev1.Pod) error {
			return s.actions.Exit(ctx, pod, code)
		})
		return
	}
	r.end(fmt.Sprintf("exits %d", code), faketf.Fault{Action: faketf.Exit, Code: code})
}

// OOMKill ends the process as the kernel would, and returns once the API shows that.
func (r Replica) OOMKill() { r.end("runs out of memory", faketf.Fault{Action: faketf.OOMKill}) }

func (r Replica) end(step string, fault faketf.Fault) {
	s := r.job.s
	var restarts int32
	// Waiting until the API shows this run of the container makes the end that follows unambiguous.
	pod := r.await("have "+r.container+" of "+r.name+" running", func(pod *corev1.Pod, _ Snapshot) bool {
		state := r.stateIn(record.Pod(pod))
		restarts = state.Restarts
		return state.Running && pod.DeletionTimestamp == nil
	})
	if hasModel(&pod.Spec) {
		s.Need(site.SharedVolume) // Its successor needs the checkpoint.
	}
	s.Step("%s/%s %s", pod.Name, r.container, step)
	r.control(func(ctx context.Context, c faketf.Control) error { return c.Inject(ctx, fault) })
	r.awaitNode(pod, "the exit", func(o history.Object) bool {
		if !s.Has(site.PromptNode) && isFinishing(pod.Spec.RestartPolicy, o.Pod) {
			return false
		}
		state := r.stateIn(o.Pod)
		return state.Restarts > restarts || state.Restarts == restarts && (state.ExitCode != nil || state.Reason == "CrashLoopBackOff")
	})
}

func (r Replica) stateIn(pod *history.PodState) history.ContainerState {
	if i := slices.IndexFunc(pod.Containers, func(c history.ContainerState) bool { return c.Name == r.container }); i >= 0 {
		return pod.Containers[i]
	}
	return history.ContainerState{}
}

// awaitNode waits for something that the node owes, so its absence is the harness's fault.
func (r Replica) awaitNode(pod *corev1.Pod, what string, shown func(history.Object) bool) {
	s := r.job.s
	reported := func(o history.Object) bool {
		return o.UID == string(pod.UID) && (o.Change == history.Deleted || shown(o))
	}
	for watch := s.spec.pace.stopwatch(); !slices.ContainsFunc(s.recorder.History().Objects(history.Pod), reported); s.pause(watch) {
		if watch.elapsed() > s.Timeouts.Start {
			s.errorf("the node never reported %s of %s", what, pod.Name)
		}
	}
}

// Inject gives the process a fault, and does not wait for its effect.
func (r Replica) Inject(fault faketf.Fault) {
	r.job.s.Step("%s gets the fault %s", r.name, fault.Action)
	r.control(func(ctx context.Context, c faketf.Control) error { return c.Inject(ctx, fault) })
}

// Open opens a gate in the process, reached or not.
func (r Replica) Open(gate string) {
	r.job.s.Step("open the gate %s of %s", gate, r.name)
	r.control(func(ctx context.Context, c faketf.Control) error { return c.Open(ctx, gate) })
}

// Linger makes the process outlast SIGTERM until release, so that its pod stays terminating.
func (r Replica) Linger() (release func()) {
	const gate = "stop"
	s := r.job.s
	s.Step("%s will be slow to stop", r.name)
	process, pod := r.control(func(ctx context.Context, c faketf.Control) error {
		return c.Inject(ctx, faketf.Fault{Action: faketf.GateSIGTERM, Gate: gate})
	})
	s.world.linger(pod.UID, true)
	if !s.Has(site.PromptNode) {
		// A kubelet does not cut short a grace period that has begun, so a pod left at the gate would outlast the run.
		s.stops = append(s.stops, func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(s.spec.ctx), s.Timeouts.Quiet)
			defer cancel()
			if control, err := s.stage.Control(pod, r.container); err == nil {
				_ = control.Open(ctx, gate) // Most often the process is gone.
			}
		})
	}
	return func() {
		s.Step("%s may stop", r.name)
		s.world.linger(pod.UID, false)
		if !slices.Contains(s.recorder.History().Alive(), process) {
			return
		}
		if err := r.call(pod, func(ctx context.Context, c faketf.Control) error { return c.Open(ctx, gate) }); err != nil {
			s.Step("%s did not answer: %v", r.name, err) // Its grace period may just have run out.
		}
	}
}

// Reach holds while the process's own view of itself satisfies a predicate. Pass it to the job's assertions.
func (r Replica) Reach(description string, reached func(faketf.State) bool) Matcher {
	return Showing("have "+r.name+" "+description, func(s Snapshot) (bool, string) {
		var state faketf.State
		err := errors.New("it has no pod")
		r.job.s.unreached = nil
		if pod := s.Pod(r.name); pod != nil {
			err = r.call(pod, func(ctx context.Context, c faketf.Control) (err error) {
				// The address of a pod that has just gone swallows a call.
				ctx, cancel := context.WithTimeout(ctx, r.job.s.Timeouts.Act/3)
				defer cancel()
				state, err = c.State(ctx)
				return err
			})
			if r.stateIn(record.Pod(pod)).Running && isRunning(pod) {
				r.job.s.unreached = err
			}
		}
		if err != nil {
			return false, fmt.Sprintf("%s does not answer: %v", r.name, err)
		}
		return reached(state), fmt.Sprintf("%s reports %s", r.name, Plain(state))
	})
}

// AtGate holds while the process waits at a gate.
func (r Replica) AtGate(gate string) Matcher {
	return r.Reach("at the gate "+gate, func(state faketf.State) bool { return state.Gate == gate })
}

// Delete deletes the pod gracefully, as kubectl or a drain does, and does not wait.
func (r Replica) Delete() { r.stop("delete", action.Delete) }

// ForceDelete removes the pod from the API at once, as the pod garbage collector does.
func (r Replica) ForceDelete() { r.stop("force the deletion of", action.ForceDelete) }

// Do is Scenario.Do for a step on the pod, whose name fills the %s of step. It returns the pod as it was before.
func (r Replica) Do(step string, act func(context.Context, client.Client, *corev1.Pod) error) *corev1.Pod {
	s := r.job.s
	return doTo(s, step, r.Pod, func(ctx context.Context, pod *corev1.Pod) error { return act(ctx, s.api, pod.DeepCopy()) })
}

// Touch changes an annotation of the pod.
func (r Replica) Touch() {
	r.Do("touch %s", func(ctx context.Context, api client.Client, pod *corev1.Pod) error {
		return client.IgnoreNotFound(api.Patch(ctx, pod, touch()))
	})
}

// Evict fails the pod as a kubelet under pressure does, and returns once the API shows that.
func (r Replica) Evict() {
	pod := r.stop("evict", action.NodePressureUnread)
	r.awaitNode(pod, "the eviction", func(o history.Object) bool { return o.Pod.Phase == string(corev1.PodFailed) })
}

// LoseNode makes the pod not ready, and from then on nobody reports on it or confirms its deletion.
func (r Replica) LoseNode() { r.stop("lose the node of", action.SilentNode) }

// service waits for the replica's Service, and returns it.
func (r Replica) service() (service *corev1.Service) {
	r.job.Given(To("have a Service for "+r.name, func(s Snapshot) bool {
		service = s.Service(r.name)
		return service != nil
	}))
	return service
}

// DeleteService deletes the replica's Service, once it has one.
func (r Replica) DeleteService() {
	doTo(r.job.s, "delete the Service %s", r.service, func(ctx context.Context, service *corev1.Service) error {
		return r.job.s.actions.DeleteService(ctx, service.Name)
	})
}
