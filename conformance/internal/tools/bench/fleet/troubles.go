package fleet

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// These are the troubles that come from outside. The others are in the jobs' scripts.

const (
	// cordonAfter is how long a bad node, which always has room, goes on getting a replica's pods.
	cordonAfter = 15 * minute
	// removalAfter is how long a cloud takes to delete the Node of a machine that is gone.
	removalAfter = 2 * minute
	// abort is the exit code with which TensorFlow dies of a broken GPU.
	abort = 134
)

func (r *run) addBadNodes() (err error) {
	for _, j := range r.ordered {
		if j.trouble != rejectingNode && j.trouble != crashingNode {
			continue
		}
		var cordoned time.Time
		j.badNode, err = r.node.AddNode(r.ctx, func(pod *corev1.Pod) bool {
			if pod.Name != j.podName(j.incidents[0].victim) {
				return false
			}
			if cordoned.IsZero() {
				cordoned = time.Now().Add(cordonAfter)
			}
			return time.Now().Before(cordoned)
		})
		if err != nil {
			return err
		}
	}
	meets := func(pod *corev1.Pod, t trouble) bool {
		j := r.jobOf(pod.Name)
		if j == nil || j.trouble != t || pod.Spec.NodeName != j.badNode {
			return false
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		j.strike(pod.UID)
		return true
	}
	r.node.Reject(func(pod *corev1.Pod) bool { return meets(pod, rejectingNode) })
	r.node.Crash(func(pod *corev1.Pod) int {
		if meets(pod, crashingNode) {
			return abort
		}
		return 0
	})
	return nil
}

// aim starts the job's next incident once its step has come and its victim runs. It expects mu to be held.
func (r *run) aim(j *job) {
	if j.aiming || j.struck == len(j.incidents) || !slices.Contains([]trouble{drain, spotShutdowns, lostNode, deletedNode}, j.trouble) {
		return
	}
	next, m := j.incidents[j.struck], j.models[j.leader().String()]
	at := slices.IndexFunc(j.processes, func(p *process) bool {
		return p.replica == next.victim.String() && p.container == trainer && p.ended.IsZero() && !p.signalled
	})
	if m.step < next.step || m.complete || at < 0 {
		return
	}
	pod := j.processes[at].pod
	j.aiming = true
	j.hit.Insert(pod)
	if j.trouble == lostNode || j.trouble == deletedNode {
		j.lost.Insert(pod)
	}
	r.tasks.Go(func() {
		err := r.disrupt(j, j.podName(next.victim), pod)
		r.mu.Lock()
		defer r.mu.Unlock()
		// An incident fails if its pod has just ended, and is then aimed again. The result names a job that it never struck.
		j.aiming = false
		if err == nil {
			j.struck++
		}
	})
}

func (r *run) disrupt(j *job, name string, uid types.UID) error {
	switch j.trouble {
	case drain:
		return r.node.Disrupt(r.ctx, j.namespace, name, emulator.Drain)
	case spotShutdowns:
		return r.node.Disrupt(r.ctx, j.namespace, name, emulator.NodeShutdown)
	}
	err := r.node.Lose(r.ctx, j.namespace, name)
	if err == nil && j.trouble == deletedNode {
		r.tasks.Go(func() {
			if r.pause(removalAfter) && r.pod(j, name, uid) != nil {
				_ = r.node.Disrupt(r.ctx, j.namespace, name, emulator.NodeDeletion) // fails only if the pod has just gone
			}
		})
	}
	return err
}

// pod returns nil for one that is gone.
func (r *run) pod(j *job, name string, uid types.UID) *corev1.Pod {
	item, _, _ := r.pods.GetByKey(j.namespace + "/" + name) // an in-memory store never fails
	if pod, found := item.(*corev1.Pod); found && pod.UID == uid {
		return pod
	}
	return nil
}

// releaseUploader plays a sidecar that watches its trainer. It uploads after a success, and gives up after a last failure.
func (r *run) releaseUploader(j *job, event emulator.ProcessEvent) {
	if j.sidecar != uploader || event.Container != trainer || event.Kind != emulator.ProcessExited || event.Stopped {
		return
	}
	r.tasks.Go(func() {
		// The uploader may not be listening yet, or its pod may be on its way out.
		_ = wait.PollUntilContextTimeout(r.ctx, 50*time.Millisecond, minute, true, func(ctx context.Context) (bool, error) {
			pod := r.pod(j, event.Pod, event.PodUID)
			address, err := r.node.ControlURL(j.namespace, event.Pod, uploader)
			if pod == nil || err != nil {
				return false, nil
			}
			control := faketf.NewControl(address, nil)
			if event.ExitCode != 0 {
				return pod.Spec.RestartPolicy != corev1.RestartPolicyNever ||
					control.Inject(ctx, faketf.Fault{Action: faketf.Exit}) == nil, nil
			}
			return control.Open(ctx, uploadGate) == nil, nil
		})
	})
}
