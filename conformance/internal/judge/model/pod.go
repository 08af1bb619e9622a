package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// End is what really ended a pod.
type End int

const (
	// Unended is a pod that runs, or has yet to.
	Unended End = iota
	// Succeeded and Failed are the program's own results. An eviction under pressure is a failure, as the pod may have caused it.
	Succeeded
	Failed
	// Stopped is the cluster's doing, and no result whatever the exit code.
	Stopped
	// Dismissed is the operator's.
	Dismissed
	// Doubtful is one of the two, for a job whose actions are unknown.
	Doubtful
)

// excuse is what lets an operator remove a pod, and forget its result.
type excuse int

const (
	noExcuse excuse = iota
	edit
	resize
	suspension
)

// Pod is one attempt at a replica.
type Pod struct {
	tfjob.Replica
	Name, UID string
	Phase     string
	End       End
	// Leaving holds from the pod's deletion on, and Gone once it has left the API.
	Leaving, Gone bool
	// Restarts sums those of its containers, and Working says that the main one runs.
	Restarts int
	Working  bool

	policy string
	// code is how the main container exited, and ownCode says that nobody had told it to.
	code    *int32
	ownCode bool
	// evicted and shutDown are the two ways in which a kubelet stops a pod by itself.
	evicted, shutDown bool
	ran               bool
	// unstartable says that a container has waited for something that may never come, such as its image.
	unstartable bool
	// stopping says that the suite has begun to stop the pod, whether or not that shows yet.
	stopping bool
	// wasUnhealthy says that the pod has been other than Pending or healthy.
	wasUnhealthy bool
	counted      bool
	excuse       excuse
	// removed says that somebody other than the operator deleted it.
	removed bool
	endedAt time.Time
	// exitedAt is when a container was last seen to end, and stoppedAt when the cluster was last seen to stop a member.
	// Neither is moved back.
	exitedAt, stoppedAt time.Time
	// collateral marks a failure that may be no more than the program's answer to the stopping of a peer.
	collateral bool
}

// Runs holds while the pod is at work and nobody has asked it to stop.
func (p *Pod) Runs() bool { return p.End == Unended && p.Phase == "Running" }

// InTransit holds while the next move is the cluster's: to start the pod or a container of it, or to see it off.
func (p *Pod) InTransit() bool {
	return !p.Gone && (p.Leaving || !p.isOver() && (!p.Runs() || !p.Working || p.stopping))
}

func exists(p *Pod) bool    { return !p.Gone }
func stays(p *Pod) bool     { return !p.Leaving }
func isStopped(p *Pod) bool { return p.End == Stopped }
func isPending(p *Pod) bool { return p.Phase == "Pending" && !p.Leaving }

func (p *Pod) isOver() bool { return p.Phase == "Succeeded" || p.Phase == "Failed" }

// isEvident holds for a result that the operator has seen or can still see, and that nothing has made void.
func (p *Pod) isEvident() bool { return p.excuse == noExcuse && (p.counted || !p.removed) }

// wasScaledAway holds once the operator has removed the pod for a resize. An index that comes back is a new worker, as in batch/v1.
func (p *Pod) wasScaledAway() bool { return p.excuse == resize && p.Gone && !p.removed }

func (p *Pod) exitedZero() bool { return p.code != nil && *p.code == 0 }

// hasFailedInside holds if its program has failed, and only a sidecar or a slow kubelet keeps the phase from saying so.
func (p *Pod) hasFailedInside() bool { return p.End == Unended && p.ownCode && !p.exitedZero() }

func (p *Pod) String() string {
	exit := ""
	if p.code != nil {
		exit = fmt.Sprintf(" with exit code %d", *p.code)
	}
	text := map[End]string{
		Unended: "is " + p.Phase, Succeeded: "succeeded", Failed: "failed" + exit,
		Stopped: "was stopped by the cluster" + exit, Dismissed: "was deleted by the operator", Doubtful: "was stopped" + exit,
	}[p.End]
	if p.evicted {
		text = "was evicted under pressure" + exit
	}
	if p.Restarts > 0 {
		text += fmt.Sprintf(" after %d restarts", p.Restarts)
	}
	if p.Gone && p.End != Dismissed {
		text += " and is gone"
	}
	return p.Replica.String() + " " + text
}

func (j *Job) applyPod(replica tfjob.Replica, v Version) (broken fault) {
	p := j.byUID[v.UID]
	if p == nil {
		broken = j.judgeCreation(replica)
		p = &Pod{Replica: replica, Name: v.Name, UID: v.UID, policy: j.Spec.Roles[replica.Role].RestartPolicy}
		if j.Suspend {
			p.excuse = suspension
		} else if !j.has(replica) {
			p.excuse = resize
		}
		j.Pods, j.byUID[v.UID], j.latest[replica] = append(j.Pods, p), p, p
	}
	if v.Owner != j.UID {
		j.Unjudged = true // Somebody took the pod away.
	}

	leaving := v.Deleting || v.Change == history.Deleted
	byCluster := j.actions.Stopped[p.UID]
	p.stopping = byCluster || j.actions.Evicted[p.UID]
	if leaving && !p.Leaving {
		if j.actions.Known && p.hasFailedInside() {
			p.End, p.endedAt, p.exitedAt = Failed, v.Seen, v.Seen
		}
		p.removed = !j.actions.Known || byCluster
		if !p.removed && broken.rule == "" {
			broken = j.keepsItsPod(p, v.Seen)
		}
	}
	p.Leaving, p.Gone = leaving, v.Change == history.Deleted
	disturbed := leaving || v.Pod.Disruption != "" || v.Pod.Reason != "" || v.Pod.Phase == "Unknown"
	restarts := p.Restarts
	p.read(v.Pod, disturbed)
	if p.End == Unended && (p.isOver() || p.Restarts > restarts) {
		p.exitedAt = v.Seen
	}
	defer j.noteStop(p, v.Seen)
	if p.End != Unended {
		return broken
	}
	p.endedAt = v.Seen
	switch {
	case !j.actions.Known && disturbed:
		p.End = Doubtful
	case j.actions.Evicted[p.UID] && disturbed && p.isOver():
		p.End, p.evicted = Failed, true
	case byCluster && disturbed:
		p.End, p.shutDown = Stopped, v.Pod.Disruption == "TerminationByKubelet"
	case leaving:
		p.End = Dismissed
	case disturbed && !p.ran:
		j.Unjudged = true // A kubelet turned the pod away, of which the contract says nothing.
	case p.Phase == "Succeeded", p.isOver() && disturbed && p.ownCode && p.exitedZero():
		p.End = Succeeded
	case p.Phase == "Failed":
		p.End = Failed
	}
	return broken
}

func (p *Pod) read(state *history.PodState, disturbed bool) {
	p.Phase, p.Working = state.Phase, false
	restarts := 0
	for _, c := range state.Containers {
		restarts += int(c.Restarts)
		passing := []string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}
		if !c.Running && c.ExitCode == nil && !slices.Contains(passing, c.Reason) {
			p.unstartable = true
		}
		if c.Name != tfjob.MainContainer {
			continue
		}
		p.Working = c.Running
		if c.ExitCode == nil || p.ownCode {
			continue
		}
		if p.isOver() || p.policy == tfjob.Never || p.policy == tfjob.ExitCode || p.policy != tfjob.Always && *c.ExitCode == 0 {
			p.code, p.ownCode = c.ExitCode, !disturbed
		}
	}
	p.Restarts = max(p.Restarts, restarts)
	hasEnded := slices.ContainsFunc(state.Containers, func(c history.ContainerState) bool {
		return c.ExitCode != nil && (*c.ExitCode != 0 || c.Name == tfjob.MainContainer) || c.Reason == "CrashLoopBackOff"
	})
	p.wasUnhealthy = p.wasUnhealthy || disturbed || hasEnded || restarts > 0 || p.ran && !state.Ready
	p.ran = p.ran || state.Phase == "Running"
}
