package invariant

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// isLive holds for a pod that runs or may yet run.
func isLive(pod version) bool {
	return pod.Change != history.Deleted && pod.Pod.Phase != "Succeeded" && pod.Pod.Phase != "Failed"
}

// isAtWork holds for a pod that is so beyond doubt, and isHealthy for one that also stays.
func isAtWork(pod version) bool {
	stopped := func(c history.ContainerState) bool {
		return !c.Running && (c.ExitCode == nil || c.Name == tfjob.MainContainer)
	}
	return pod.Pod.Phase == "Running" && pod.Pod.Ready && !slices.ContainsFunc(pod.Pod.Containers, stopped)
}

func isHealthy(pod version) bool { return !pod.leaving() && isAtWork(pod) }

// slotName also reads a name with a suffix, the only way for the API to hold two pods of one replica.
var slotName = regexp.MustCompile(`^-([a-z]+-\d+)(-[a-z0-9]+)?$`)

// oneLivePod finds a replica that the operator gave a pod while its last one was still at work.
func oneLivePod(h history.History) *history.Breach {
	type slot struct{ job, replica string }
	jobs, writes := jobsByUID(h), writesIn(h)
	holders := map[slot]life{}
	for _, pod := range lives(h, history.Pod) {
		born := pod[0]
		job := jobs[born.Owner]
		if job == nil || born.Foreign {
			continue
		}
		name := slotName.FindStringSubmatch(strings.TrimPrefix(born.Name, job[0].Name))
		if name == nil {
			continue
		}
		at := slot{born.Owner, name[1]}
		old := holders[at]
		holders[at] = pod
		if old == nil {
			continue
		}
		expected := "to have one live pod for " + at.replica
		failure := job[0].failure(expected, "")
		failure.At = born.seen
		if then := old.until(born.seen).last(); isLive(then) && !then.Deleting && then.Owner == born.Owner {
			failure.Seen = born.Name + " was created beside " + then.Name + ", which is " + then.Pod.Phase
			return failure
		}
		if forcedOut(h, old, writes) && ranTogether(h, old[0].UID, born.UID) {
			failure.Seen = "the operator removed " + old[0].Name +
				" without waiting for it to stop, and its process ran beside its successor's"
			return failure
		}
	}
	return nil
}

// forcedOut reports whether the operator, and nobody else, took a healthy pod out of the API.
// Giving up on one that is lost or stuck is another matter.
func forcedOut(h history.History, pod life, writes writeLog) bool {
	i := slices.IndexFunc(pod, version.leaving)
	if i < 1 || !isHealthy(pod[i-1]) || pod.last().Change != history.Deleted {
		return false
	}
	gone := pod.last().seen
	deletes := slices.DeleteFunc(slices.Clone(writes.to(pod[0])), func(c call) bool {
		return c.Verb != "delete" || c.Sent.Before(pod[0].seen) || c.Sent.After(gone)
	})
	return len(deletes) == 1 && deletes[0].Sent.Before(pod[i].seen) && lastStep(h, gone).Before(deletes[0].Sent)
}

// signalTime is how long a process that stops when told may take to do so. A kubelet gives one that does not two seconds.
const signalTime = 500 * time.Millisecond

// ranTogether reports whether a process of the old pod lived on beside one of the new.
func ranTogether(h history.History, oldPod, newPod string) bool {
	var started time.Time
	for i, r := range h {
		if p := r.Process; p != nil && p.PodUID == newPod && started.IsZero() {
			started = r.Time
		}
		if !started.IsZero() && r.Time.Sub(started) >= signalTime {
			return slices.ContainsFunc(h[:i].Alive(), func(p history.Process) bool { return p.PodUID == oldPod })
		}
	}
	return false
}
