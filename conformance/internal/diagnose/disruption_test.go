package diagnose

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestJobsThatMeetDisruptions(t *testing.T) {
	const (
		node       = "nodeName: a"
		pair       = "tfReplicaSpecs: {Worker: {replicas: 2, restartPolicy: ExitCode}}"
		served     = "tfReplicaSpecs: {Chief: {}, Worker: {}, PS: {restartPolicy: Always}}"
		restarting = "conditions: [{type: Restarting, status: 'True'}]"
		oneFailed  = ", replicaStatuses: {Worker: {failed: 1}}"
		taken      = "stopped-pod-decided? stopped-pod-fails-job"
		leak       = "leaked-pods default-clean-policy-leaves-ps"
		trains     = "[pod/j-worker-0/tensorflow] 2026-01-01T00:59:50Z step 5\n"
		waits      = "[pod/j-worker-1/tensorflow] 2026-01-01T00:01:00Z j-worker-0: no such host\n"
		restarted  = "phase: Running, containerStatuses: [{name: tensorflow, restartCount: 3, state: {running: {}}, " +
			"lastState: {terminated: {exitCode: 1, finishedAt: '2026-01-01T00:55:00Z'}}}]"
	)
	atLimit := func(ledger string) string {
		return strings.TrimSuffix(ended("Failed", ledger), "}]") + ", message: it has reached the specified backoff limit}]"
	}
	both := func(status string) cluster { return job(pair, status).pod("worker-0", node, runs) }
	remade := func(status string) cluster {
		return both(status).told("SuccessfulCreatePod", "Created pod: j-worker-1", 8, 5)
	}
	refused := func() cluster {
		return both("conditions: ["+ourLedger+"{type: Running, status: 'True'}]").told("FailedCreatePod", "j-worker-1: exceeded quota", 1, 5)
	}
	chiefGone := func(workerEnds string) cluster {
		return job(served, ended("Succeeded", "")).pod("ps-0", node, runs).
			pod("worker-0", node, strings.Replace(exited("Succeeded", 0), "00:10:00", workerEnds, 1))
	}
	for name, c := range map[string]struct {
		cluster
		text, want, says string
	}{
		"a rejected pod that is not replaced": {
			both(restarting).pod("worker-1", node, "phase: Failed, reason: OutOfmemory"), "", "pod-rejected?, not-advancing?", "OutOfmemory"},
		"a server that ran out of memory and is not replaced": {
			job(served, isRunning).pod("chief-0", node, runs).pod("worker-0", node, runs).
				pod("ps-0", node, strings.Replace(exited("Failed", 137), "exitCode", "reason: OOMKilled, exitCode", 1)),
			"", "out-of-memory, not-advancing?", "j-ps-0 ran out of memory"},
		"a failed pod that was deleted and is not replaced": {both(restarting + oneFailed), "", "absent-operator?", "lacks 1 of 2 pods"},
		"pods that are replaced with no exit code": {
			remade(restarting).told("TFJobRestarting", "j is restarting", 7, 5), "", "pod-rejected?", "never to have started"},
		"pods that are stopped again and again": {
			remade(restarting).told("ExitedWithCode", "Pod: n1.j-worker-1 exited with code 143", 7, 5), "", "evicted", "created 8 times"},
		"pods that exit each time a peer is stopped": {
			remade("conditions: ["+ourLedger+"]").pod("worker-1", node, runs).
				told("TFJobRestarting", "pod j-worker-1 exited with code 42, after the cluster had stopped a peer.", 7, 59),
			"", "evicted", "The cluster stops"},
		"a loop that is long over": {
			remade(isRunning).pod("worker-1", node, runs).told("TFJobRestarting", "j is restarting", 7, 5), "", "", "0 in trouble"},
		"a container that trains again after three restarts": {
			job(pair, isRunning).pod("worker-0", node, restarted).pod("worker-1", node, runs), trains, "crash-loop?", "3 times"},
		"attempts that are over": {
			both(isRunning).pod("worker-1", node, runs).lost("Failed", 50, 55, 59), trains, "crash-loop?", "in a row"},
		"a refusal that still holds": {refused(), "", "quota", "exceeded quota"},
		"a refusal that was overtaken": {
			refused().told("SuccessfulCreatePod", "Created pod: j-worker-1. Created service: j-worker-1", 1, 6), "", "absent-operator?", "lacks 1"},
		"pods that idle while a new one starts": {
			both(isRunning).pod("worker-1", node, "phase: Pending").madeAt(58),
			"[pod/j-worker-0/tensorflow] 2026-01-01T00:11:00Z step 5\nj-worker-0 0m 1Mi", "", "0 in trouble"},
		"a chief that hung before the workers ended": {
			job(served, isRunning).pod("chief-0", node, runs).pod("ps-0", node, runs).pod("worker-0", node, exited("Succeeded", 0)),
			"[pod/j-chief-0/tensorflow] 2026-01-01T00:05:00Z step 5\nj-chief-0 0m 1Mi", "hung-chief stuck-running-after-training",
			"may not have saved their last steps"},
		"a peer that computes before it listens": {
			both(isRunning).pod("worker-1", node, runs), waits + "j-worker-0 900m 1Mi", "", "0 in trouble"},

		"a failed replica that restarts in place": {
			job(served+", runPolicy: {cleanPodPolicy: All}", ended("Failed", "")+", replicaStatuses: {PS: {failed: 1}}"), "", taken,
			"under restartPolicy Always"},
		"the one pod that a clean-up did not find": {
			job(pair+", runPolicy: {cleanPodPolicy: All}", ended("Failed", "")+oneFailed).
				told("SuccessfulDeletePod", "Deleted pod: j-worker-0", 1, 10),
			"", taken, "j-worker-1 is gone"},
		"a clean-up of which no event tells": {
			job(pair+", runPolicy: {cleanPodPolicy: All}", ended("Failed", "")+oneFailed), "", "", "counts 1 failed Worker"},
		"a signal that the operator saw after the verdict": {
			job(pair, ended("Failed", "")).pod("worker-0", node, exited("Failed", 1)).
				told("ExitedWithCode", "Pod: n1.j-worker-1 exited with code 137", 1, 11), "", taken, "runs out of memory has that code too"},
		"a pod that is younger than its peer's crash": {
			job(pair, ended("Failed", "")).pod("worker-0", node, exited("Failed", 1)).pod("worker-1", node, runs).madeAt(10), "",
			taken + ", " + leak, "j-worker-1 was made again"},
		"a pod that stays after the end is not its cause": {
			append(job(pair, ended("Failed", "")).pod("worker-0", node, "reason: Evicted, "+exited("Failed", 137)),
				strings.Replace(cluster{}.pod("worker-1", node, runs)[0], born, born+", deletionTimestamp: "+early, 1)),
			"", "evicted, stuck-terminating stuck-terminating-blocks-restart", "has ended, but a deleted pod"},
		"attempts that use up the backoffLimit": {job(pair, atLimit(ourLedger)).lost("Failed", 5, 7, 9), "", "crash-loop", "on the node a"},
		"restarts that use it up, in pods that are gone": {
			job(pair, atLimit("")).told("CrashLoopBackOff", "Error pod j-worker-1", 1, 9), "", "crash-loop?", "Error pod j-worker-1"},
		"a backoffLimit that one crash uses up": {
			job(pair, atLimit("")).pod("worker-0", node, exited("Failed", 1)).pod("worker-1", node, exited("Failed", 1)), "", "", "exited 1"},
		"workers that trained on after a chief that is gone": {
			chiefGone("00:14:00"), "", "stopped-pod-decided? stopped-pod-taken-as-success, " + leak, "j-worker-0 trained on"},
		"a chief that has gone with its idle node": {chiefGone("00:10:05"), "", leak, "delete pod j-ps-0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)

			result := c.diagnose(g, c.text)

			g.Expect(gist(result)).To(Equal(c.want))
			g.Expect(printed(result)).To(MatchRegexp(c.says))
			if len(result.Findings) > 1 {
				g.Expect(printed(result)).NotTo(ContainSubstring("delete pod"))
			}
		})
	}
}
