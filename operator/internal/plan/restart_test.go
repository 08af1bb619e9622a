package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func TestRestart(t *testing.T) {
	tell(t, []story{
		{"ExitCode retries from 128", given(workers(1, "ExitCode")), steps(
			exit("worker-0", 128), exit("worker-0", 255), is("Running Worker=1/0/0 | worker-0*3"), exit("worker-0", 127), is("Failed Worker=0/0/1 | worker-0*3"))},
		{"a retry is not counted as failed", given(workers(1, "ExitCode")), steps(manual, exit("worker-0", 137), is("Restarting | worker-0*2"))},
		{"an evicted pod is replaced", given(workers(1, "OnFailure")), steps(evicted("worker-0"), is("Running Worker=1/0/0 | worker-0*2"))},
		{"a failed init container is named", given(workers(1, "ExitCode"), manual), steps(
			podStatus("worker-0", `{"phase":"Failed","initContainerStatuses":[{"name":"fetch","state":{"terminated":{"exitCode":1}}}]}`),
			is("Restarting | worker-0*2"), says("exited with code 1 in container fetch"))},
		{"an evicted pod is not replaced if the policy is Never", given(workers(1, "")), steps(evicted("worker-0"), says("failed (Evicted)"))},
		{"a deleted pod is replaced for free", given(workers(1, ""), runPolicy(`"backoffLimit":0`)), steps(remove("worker-0"), is("Running Worker=1/0/0 | worker-0*2"))},
		{"more failures than the ledger holds", given(workers(100, "ExitCode")), steps(func(w *world) {
			for _, pod := range w.current().Pods {
				w.terminate(pod, 137)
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
		{"bounds container restarts", given(workers(2, "OnFailure"), two), steps(restarted("worker-0", 1), omits("Failed"), restarted("worker-1", 1),
			is("Failed | worker-0. worker-1."))},
		{"holds once it is lowered", given(workers(1, "OnFailure"), runPolicy(`"backoffLimit":5`)), steps(
			restarted("worker-0", 3), omits("Failed"), two, is("Failed | worker-0."))},
		{"remembers those of deleted pods", given(workers(1, "OnFailure"), two), steps(
			restarted("worker-0", 1), remove("worker-0"), restarted("worker-0", 1), is("Failed | worker-0*2."))},
		{"one pod's deletion hides no other's restart", given(workers(1, "OnFailure"), role("Evaluator", 1, "OnFailure"), two), steps(
			restarted("evaluator-0", 1), together(vanish("evaluator-0"), restarted("worker-0", 1)), is("Failed | worker-0."))},
		{"bounds a container with a policy of its own", given(workers(1, ""), two), steps(
			podStatus("worker-0", `{"containerStatuses":[{"name":"tensorflow","restartCount":2,"lastState":{"terminated":{"exitCode":3,"message":"no data"}}}]}`),
			says("2 restart(s); pod j-worker-0 last exited with code 3 in container tensorflow: no data."))},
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
	noNodes := func(w *world) { w.nodes = nil }
	free := runPolicy(`"backoffLimit":0`)
	unknown := func(pod string) option { return podStatus(pod, `{"phase":"Unknown"}`) }
	tell(t, []story{
		{"is replaced under any policy, for free", given(workers(1, ""), free), steps(
			manual, loseNode("worker-0"), wait(5*time.Minute), is("Running Worker=1/0/0 | worker-0"), wait(time.Second),
			is("Restarting | worker-0*2"), says("lost its node"))},
		{"each pod in phase Unknown has its own timer", given(workers(2, "")), steps(
			unknown("worker-0"), wait(4*time.Minute), unknown("worker-1"), wait(time.Minute), is("Restarting Worker=1/0/0 | worker-0*2 worker-1"),
			wait(4*time.Minute), is("Running Worker=2/0/0 | worker-0*2 worker-1*2"))},
		{"a node that returns", given(workers(1, "")), steps(
			loseNode("worker-0"), wait(4*time.Minute), begin("worker-0"), wait(time.Hour), is("Running Worker=1/0/0 | worker-0"))},
		{"a pod left unready on a sound node stays, until the node is lost", given(workers(1, "")), steps(
			nodeReady("worker-0", true), markUnready("worker-0"), wait(time.Hour), is("Running Worker=1/0/0 | worker-0"),
			nodeReady("worker-0", false), wait(5*time.Minute), is("Running Worker=1/0/0 | worker-0"), wait(time.Second), is("Running Worker=1/0/0 | worker-0*2"))},
		{"with no Nodes to read, the eviction by taint is the proof", given(workers(1, ""), noNodes), steps(
			manual, markUnready("worker-0"), wait(time.Hour), is("Running Worker=1/0/0 | worker-0"), remove("worker-0"), is("Restarting | worker-0*2"))},
		{"unless the grace period is the shorter", given(workers(1, ""), noNodes, annotate("lost-node-grace", "1m")), steps(
			markUnready("worker-0"), wait(61*time.Second), is("Running Worker=1/0/0 | worker-0*2"))},
		{"a long grace period outwaits the taints", given(workers(1, ""), annotate("lost-node-grace", "1h")), steps(
			holds(podKey("worker-0"), `not-ready","operator":"Exists","effect":"NoExecute","tolerationSeconds":3600`, `unreachable","operator":"Exists"`))},
		{"a deletion that nobody confirms", given(workers(1, "")), steps(
			manual, remove("worker-0"), wait(5*time.Minute), is("Restarting | worker-0!"), wait(time.Minute), is("Restarting | worker-0*2"))},
		{"a forced deletion that was interrupted", given(workers(1, "")), steps(
			func(w *world) {
				pod := w.pod("worker-0").DeepCopy()
				pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{Time: w.now}, new(int64(0))
				w.objects[keyOf(pod)] = pod
			}, is("Restarting | worker-0!"), wait(11*time.Second), is("Running Worker=1/0/0 | worker-0*2"))},
		{"a finalizer that never goes", given(workers(1, "OnFailure")), steps(pin("worker-0"), evicted("worker-0"), wait(11*time.Minute), says("a finalizer keeps it"))},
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
		{"a permanent failure still ends the job", given(workers(2, "ExitCode"), group), steps(
			exit("worker-1", 1), wait(59*time.Second), is("Running Worker=1/0/0 | worker-0 worker-1"), wait(time.Second), is("Failed Worker=0/0/1 | worker-0. worker-1"))},
		{"at once when all have been heard", given(workers(2, "ExitCode"), group), steps(
			exit("worker-1", 1), skip(time.Second), exit("worker-0", 1), is("Failed Worker=0/0/2 | worker-0 worker-1"), says("pod j-worker-1 exited"))},
		{"a peer may be reported first", given(workers(2, "ExitCode"), group), steps(
			exit("worker-0", 1), wait(30*time.Second), exit("worker-1", 137), is("Running Worker=2/0/0 | worker-0*2 worker-1*2"), says(`"restarts":1,`))},
		{"or before a node is known to be lost", given(workers(2, ""), group, runPolicy(`"backoffLimit":0`)), steps(
			exit("worker-0", 1), wait(50*time.Second), loseNode("worker-1"), is("Running Worker=2/0/0 | worker-0*2 worker-1*2"), omits("restarts"))},
		{"a stopped member excuses its peers", given(workers(2, ""), group, runPolicy(`"backoffLimit":0`)), steps(
			together(exit("worker-0", 1), remove("worker-1")), together(exit("worker-1", 1), shutDown("worker-0", 0)),
			is("Running Worker=2/0/0 | worker-0*3 worker-1*3"), omits("restarts"))},
		{"even once their restart is booked", given(workers(2, "OnFailure"), group), steps(
			manual, exit("worker-0", 1), says(`"restarts":1,`), shutDown("worker-1", 0), omits("restarts"))},
	})
}

func TestResize(t *testing.T) {
	tell(t, []story{
		{"a fixed cluster restarts", given(workers(1, "")), steps(
			workers(2, ""), is("Running Worker=2/0/0 | worker-0*2 worker-1"), holds(podKey("worker-0"), "j-worker-1.ns.svc"))},
		{"dynamic workers do not", given(workers(3, ""), dynamic), steps(
			manual, workers(2, ""), exit("worker-2", 137), automatic, is("Running Worker=2/0/0 | worker-0 worker-1"), services(2))},
		{"a result from before it stands", given(chief, workers(1, "")), steps(together(exit("chief-0", 0), workers(2, "")),
			is("Succeeded Chief=0/1/0 Worker=1/0/0 | chief-0 worker-0"))},
		{"a worker does not decide for a chief that is removed", given(chief, workers(1, "")), steps(
			exit("worker-0", 0), func(w *world) { delete(w.job.Spec.ReplicaSpecs, "Chief") }, is("Running Worker=1/0/0 | worker-0*2"))},
		{"nor do evaluators", given(chief, ps), steps(role("Evaluator", 1, ""), is("Running Chief=1/0/0 PS=1/0/0 Evaluator=1/0/0 | chief-0 evaluator-0 ps-0"))},
		{"a role of none gets nothing", given(chief, role("PS", 0, "")), steps(is("Running Chief=1/0/0 | chief-0"), services(1))},
	})
}

func TestElastic(t *testing.T) {
	const membership = "*v1.ConfigMap/j-membership"
	noRoom := func(pod string) option {
		return podStatus(pod, `{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}`)
	}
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
		{"joiners that find no room do not", elastic, steps(
			manual, workers(2, ""), noRoom("worker-1"), holds(membership, `"since":2`), wait(5*time.Minute), vanish("worker-1"), noRoom("worker-1"), wait(time.Hour),
			is("Running Worker=1/0/0 | worker-0 worker-1*2"), holds(membership, `"epoch":0,"generation":3,"members":[{"index":0,"address":"j-worker-0.ns.svc:2222","since":1}]`),
			begin("worker-1"), holds(membership, `"epoch":0,"generation":4`, `"since":4`))},
		{"nor do joiners that cannot be created", elastic, steps(
			func(w *world) { w.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "j-worker-1"}}) }, workers(2, ""), wait(time.Hour),
			holds(membership, `"epoch":0,"generation":1`), vanish("worker-1"), is("Running Worker=2/0/0 | worker-0 worker-1*2"), holds(membership, `"epoch":0,"generation":2`))},
		{"a wiped status loses no generation", elastic, steps(
			workers(2, ""), func(w *world) { w.storeStatus(&v1.Status{}) }, is("Running Worker=2/0/0 | worker-0 worker-1"),
			holds(membership, `"generation":2`, `"since":2`), workers(3, ""), holds(membership, `"generation":3`))},
		{"a death ends the epoch, for the workers only", append(given(ps), elastic...), steps(
			workers(2, ""), exit("worker-1", 1), is("Running PS=1/0/0 Worker=2/0/0 | ps-0 worker-0*2 worker-1*2"), holds(podKey("worker-1"), `"founder"`))},
	})
}
