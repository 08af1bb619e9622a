package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// A pod that the cluster takes away is soon gone, and with it the proof. What stays are peers that died of it, and these traces.

// exitPreempted is the code with which PreemptionCheckpointHandler ends every worker, once one has had SIGTERM.
const exitPreempted = 42

var exitEvent = regexp.MustCompile(`([a-z0-9-]+) exited with code (\d+)$`)

// takenPod reports whether a job seems to have failed for that reason. tfjoblab's operator says so itself.
func (e *exam) takenPod() bool {
	if e.ours() {
		return false
	}
	exits := e.lastExits()
	trace := cmp.Or(e.signalledPod(exits), e.vanishedPod(exits), e.preemptedPod(exits), e.replacedPod(exits), e.unfailingRole())
	if trace.text == "" {
		return false
	}
	e.report(stopFails, e.ended(), nil, Finding{
		Summary:   "The job seems to have failed because a pod was taken away, as by a drain or the loss of a spot machine.",
		Certainty: Suspected, Evidence: []string{quote(e.is("Failed")), trace.text},
		Settle: "kubectl get events -A --field-selector involvedObject.kind=Node", Next: e.logs(),
		replay: e.stopScenario(script.Step{ShutDown: exitOf(trace.role, 143)}),
	})
	return true
}

type trace struct{ role, text string }

func traceOf(pod, text string) trace {
	_, replica := dump.ReplicaOf(pod)
	return trace{replica.Role, pod + " " + text}
}

// lastExits gives, by pod, the code of the last exit that an event told of from the minutes before the verdict on.
// Kubeflow's operator tells of none once it cleans up, so a later one is a cause that it saw late.
func (e *exam) lastExits() map[string]int {
	exits := map[string]int{}
	for _, event := range e.events(e.Metadata.Name, "ExitedWithCode") {
		recent := event.First.IsZero() || !e.ended().IsZero() && e.ended().Sub(event.First) < backoffReset
		if m := exitEvent.FindStringSubmatch(event.Message); m != nil && recent {
			exits[m[1]], _ = strconv.Atoi(m[2]) // Too many digits are no signal either.
		}
	}
	return exits
}

// signalledPod finds one that was killed, and is no longer there to say by whom.
func (e *exam) signalledPod(exits map[string]int) trace {
	for _, name := range slices.Sorted(maps.Keys(exits)) {
		if p := e.podNamed(name); (exits[name] == 137 || exits[name] == 143) && (p == nil || p.Unfinished()) {
			text := fmt.Sprintf("was ended by a signal, with code %d, and that pod is gone.", exits[name])
			if exits[name] == 137 {
				text += " A pod that runs out of memory has that code too."
			}
			return traceOf(name, text)
		}
	}
	return trace{}
}

// vanishedPod finds one that is gone with no exit code of its own, where the status counts it as failed or nothing cleans up.
func (e *exam) vanishedPod(exits map[string]int) trace {
	keepsPods := len(e.Pods) > 0 && cmp.Or(e.Spec.Policy.CleanPodPolicy, "None") == "None"
	for _, role := range []string{tfjob.Chief, tfjob.Master, tfjob.PS, tfjob.Worker, tfjob.Evaluator} {
		present := e.pods(func(p *dump.Pod) bool { return p.Role == role && p.Phase == corev1.PodFailed })
		counted := e.counted(role).Failed > len(present)
		// Peers that die of a pod at once take its place in the count.
		together := keepsPods && len(present) > 0
		for index := 0; index < min(e.size(role), len(e.Pods)+len(e.Events)+1) && (counted || together); index++ {
			name := e.nameOf(tfjob.Replica{Role: role, Index: index})
			_, exited := exits[name]
			if e.podsKnown() && e.podNamed(name) == nil && !exited && !e.cleanedUp(name) {
				return traceOf(name, "is gone, and the input shows no error of its own, and no clean-up.")
			}
		}
	}
	return trace{}
}

// replacedPod finds one that is younger than a peer's crash. Its own end was of a kind that the operator retries, unlike the peer's.
func (e *exam) replacedPod(exits map[string]int) trace {
	crashed := e.crashed(e.ended())
	if len(crashed) == 0 || crashed[0].Unfinished() {
		return trace{}
	}
	peer := crashed[0]
	for _, p := range e.Pods {
		if _, exited := exits[p.Name]; !exited && p.Created.After(peer.Changed.Add(-prompt)) && p.Created.Sub(peer.Created) > time.Minute {
			return traceOf(p.Name, "was made again when "+peer.Name+" crashed, so it may have been lost first.")
		}
	}
	return trace{}
}

// unfailingRole finds a failed replica whose kubelet would have restarted any exit of its own.
func (e *exam) unfailingRole() trace {
	const text = "The status counts a failed %s, and under restartPolicy %s only a pod that is stopped fails."
	for _, role := range slices.Sorted(maps.Keys(e.spec.Roles)) {
		if policy := e.spec.Roles[role].RestartPolicy; e.counted(role).Failed > 0 && (policy == tfjob.Always || policy == tfjob.OnFailure) {
			return trace{role, fmt.Sprintf(text, role, policy)}
		}
	}
	return trace{}
}

func (e *exam) preemptedPod(exits map[string]int) trace {
	const text = "exited with 42, as all workers do under PreemptionCheckpointHandler when one of them is stopped."
	for _, p := range e.Pods {
		if exit := p.Training().LastExit(); exit != nil && exit.ExitCode == exitPreempted {
			return traceOf(p.Name, text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(exits)) {
		if exits[name] == exitPreempted {
			return traceOf(name, text)
		}
	}
	return trace{}
}
