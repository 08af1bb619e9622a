package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestRestart(t *testing.T) {
	tell(t, []story{
		{"ExitCode retries from 128", given(workers(1, "ExitCode")), steps(
			exit("worker-0", 128), exit("worker-0", 255), is("Running Worker=1/0/0 | worker-0*3"), exit("worker-0", 127), is("Failed Worker=0/0/1 | worker-0*3"))},
		{"a retry is not counted as failed", given(workers(1, "ExitCode")), steps(manual, exit("worker-0", 137), is("Restarting | worker-0*2"))},
		{"an evicted pod is replaced", given(workers(1, "OnFailure")), steps(evicted("worker-0"), is("Running Worker=1/0/0 | worker-0*2"))},
		{"unless the policy is Never", given(workers(1, "")), steps(evicted("worker-0"), says("failed (Evicted)"))},
		{"a deleted pod is replaced for free", given(workers(1, ""), runPolicy(`"backoffLimit":0`)), steps(remove("worker-0"), is("Running Worker=1/0/0 | worker-0*2"))},
		{"more failures than the ledger holds", given(workers(100, "ExitCode")), steps(func(w *world) {
			for _, pod := range w.current().Pods {
				w.terminate(pod, 137, false)
			}
		}, says(`"restarts":100,`), says("Running ("))},
		{"back-off doubles, then is forgotten", given(workers(1, "ExitCode"), annotate("prompt-restarts", "1")), steps(
			exit("worker-0", 137), exit("worker-0", 137), wait(9*time.Second), is("Restarting |"), wait(time.Second),
			exit("worker-0", 137), wait(19*time.Second), is("Restarting |"), wait(time.Hour),
			exit("worker-0", 137), is("Running Worker=1/0/0 | worker-0*5"))},
	})
}

func TestBackoffLimit(t *testing.T) {
	two := runPolicy(`"backoffLimit":2`)
	tell(t, []story{
		{"bounds replacements", given(workers(1, "ExitCode"), two), steps(
			exit("worker-0", 137), evicted("worker-0"), exit("worker-0", 137), is("Failed Worker=0/0/1 | worker-0*3"), says("backoff limit"))},
		{"bounds container restarts", given(workers(2, "OnFailure"), two), steps(restarted("worker-0", 1), omits("Failed"), restarted("worker-1", 1), is("Failed |"))},
		{"remembers those of deleted pods", given(workers(1, "OnFailure"), two), steps(
			restarted("worker-0", 1), remove("worker-0"), restarted("worker-0", 1), is("Failed |"))},
		{"counts an eviction once", given(workers(1, "OnFailure"), runPolicy(`"backoffLimit":1`)), steps(
			podStatus("worker-0", `{"phase":"Failed","reason":"Evicted","containerStatuses":[{"name":"tensorflow","restartCount":1,
				"lastState":{"terminated":{"exitCode":137,"reason":"ContainerStatusUnknown"}}}]}`), omits("Failed"))},
		{"sees init containers", given(workers(1, "OnFailure"), two, manual), steps(
			podStatus("worker-0", `{"initContainerStatuses":[{"name":"init","restartCount":2}]}`), says("backoff limit"))},
		{"obeys the clean-up policy", given(workers(1, "OnFailure"), two, runPolicy(`"cleanPodPolicy":"None"`)), steps(
			restarted("worker-0", 2), is("Failed Worker=1/0/0 | worker-0"))},
	})
}

func TestLostNode(t *testing.T) {
	hold := edit("worker-0", func(p *corev1.Pod) { p.Finalizers = []string{"example.com/hold"} })
	tell(t, []story{
		{"an unready pod with ready containers", given(workers(1, "OnFailure")), steps(
			manual, loseNode("worker-0"), wait(10*time.Minute), is("Running Worker=1/0/0 | worker-0"), wait(time.Second), is("Restarting | worker-0*2"))},
		{"phase Unknown", given(workers(1, "")), steps(podStatus("worker-0", `{"phase":"Unknown"}`), wait(10*time.Minute), says("lost its node"))},
		{"a node that returns", given(workers(1, "")), steps(
			loseNode("worker-0"), wait(9*time.Minute), begin("worker-0"), wait(time.Hour), is("Running Worker=1/0/0 | worker-0"))},
		{"a deletion that nobody confirms", given(workers(1, "")), steps(
			manual, remove("worker-0"), wait(5*time.Minute), is("Running | worker-0!"), wait(time.Minute), is("Running | worker-0*2"))},
		{"a finalizer that never goes", given(workers(1, "OnFailure")), steps(hold, evicted("worker-0"), wait(11*time.Minute), says("a finalizer keeps it"))},
	})
}

func TestGroup(t *testing.T) {
	group := annotate("restart-scope", "Group")
	tell(t, []story{
		{"one death replaces all, for one restart", given(workers(3, "ExitCode"), group, runPolicy(`"backoffLimit":1`)), steps(
			exit("worker-2", 0), together(exit("worker-1", 137), exit("worker-0", 1)), is("Running Worker=3/0/0 | worker-0*2 worker-1*2 worker-2*2"),
			exit("worker-1", 137), says("backoff limit"))},
		{"so does a vanished member", given(workers(2, "OnFailure"), group), steps(
			holds(podKey("worker-0"), `"restartPolicy":"Never"`), manual, vanish("worker-1"), is("Restarting | worker-0!"),
			automatic, is("Running Worker=2/0/0 | worker-0*2 worker-1*2"))},
		{"an evaluator restarts alone", given(chief, role("Evaluator", 1, "ExitCode"), group), steps(
			exit("evaluator-0", 137), is("Running Chief=1/0/0 Evaluator=1/0/0 | chief-0 evaluator-0*2"))},
		{"a permanent failure still ends the job", given(workers(2, "ExitCode"), group), steps(exit("worker-1", 1), is("Failed Worker=0/0/1 | worker-1"))},
	})
}

func TestResize(t *testing.T) {
	tell(t, []story{
		{"a fixed cluster restarts", given(workers(1, "")), steps(
			workers(2, ""), is("Running Worker=2/0/0 | worker-0*2 worker-1"), holds(podKey("worker-0"), "j-worker-1.ns.svc"))},
		{"dynamic workers do not", given(workers(3, ""), dynamic), steps(
			manual, workers(2, ""), exit("worker-2", 137), automatic, is("Running Worker=2/0/0 | worker-0 worker-1"), services(2))},
		{"nor do evaluators", given(chief, ps), steps(role("Evaluator", 1, ""), is("Running Chief=1/0/0 PS=1/0/0 Evaluator=1/0/0 | chief-0 evaluator-0 ps-0"))},
		{"a role of none gets nothing", given(chief, role("PS", 0, "")), steps(is("Running Chief=1/0/0 | chief-0"), services(1))},
	})
}

func TestElastic(t *testing.T) {
	const membership = "*v1.ConfigMap/j-membership"
	elastic := given(workers(1, ""), dynamic, annotate("elastic", "true"))
	tell(t, []story{
		{"1, 2, 1, 2", elastic, steps(
			holds(podKey("worker-0"), `"founder"`), workers(2, ""), holds(podKey("worker-1"), `"joiner"`),
			workers(1, ""), holds(membership, `"generation":3,"members":[{"index":0,"address":"j-worker-0.ns.svc:2222","since":1}]`),
			workers(2, ""), is("Running Worker=1/0/0 | worker-0 worker-1"), services(2), holds(membership, `"generation":3`),
			exit("worker-1", 0), is("Running Worker=2/0/0 | worker-0 worker-1*2"),
			holds(membership, `"epoch":0,"generation":4`), holds(podKey("worker-1"), `"TFJOBLAB_MEMBER_SINCE","value":"4"`))},
		{"a leaver that stays is deleted", elastic, steps(workers(2, ""), workers(1, ""), wait(5*time.Minute), is("Running Worker=1/0/0 | worker-0"), services(1))},
		{"a joiner that is never ready ends the epoch", elastic, steps(
			manual, workers(2, ""), workers(3, ""), is("Running Worker=1/0/0 | worker-0 worker-1"), wait(5*time.Minute), automatic,
			is("Running Worker=3/0/0 | worker-0*2 worker-1*2 worker-2"), holds(membership, `"epoch":1,"generation":3`))},
		{"so does a death, for the workers only", append(given(ps), elastic...), steps(
			workers(2, ""), exit("worker-1", 1), is("Running PS=1/0/0 Worker=2/0/0 | ps-0 worker-0*2 worker-1*2"), holds(podKey("worker-1"), `"founder"`))},
	})
}
