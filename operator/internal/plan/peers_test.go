package plan_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func TestPeersOfAStoppedPod(t *testing.T) {
	free := runPolicy(`"backoffLimit":0`)
	var stories []story
	for name, stop := range map[string]option{
		"drained": remove("ps-0"), "vanished": vanish("ps-0"), "shut down": shutDown("ps-0", 143), "lost": loseNode("ps-0"),
	} {
		for _, policy := range []v1.RestartPolicy{"Never", "ExitCode"} {
			job := given(role("Chief", 1, policy), ps, free)
			stories = append(stories,
				story{name + ", twice under " + string(policy), job, steps(
					stop, exit("chief-0", 1), wait(30*time.Second), exit("chief-0", 1), says("Running ("), omits("restarts"), exit("chief-0", 1), says("Failed ("))},
				story{name + ", seen at once under " + string(policy), job, steps(together(exit("chief-0", 1), stop), says("Running ("))})
		}
		stories = append(stories, story{name + ", in place", given(role("Chief", 1, "OnFailure"), ps, free), steps(
			stop, backsOff("chief-0"), crashed("chief-0", 1, time.Hour), crashed("chief-0", 2, time.Hour), omits("Failed"),
			crashed("chief-0", 3, time.Hour), says("backoff limit"))})
	}
	everyWorker := func(step func(pod string) option) option {
		return func(w *world) {
			for i := 1; i < 100; i++ {
				step(fmt.Sprint("worker-", i))(w)
				w.settle()
			}
		}
	}
	tell(t, append(stories, []story{
		{"the time runs from the pod's end", given(chief, ps), steps(
			manual, remove("ps-0"), wait(4*time.Minute), automatic, wait(time.Minute), exit("chief-0", 1), says("Running ("),
			wait(time.Second), exit("chief-0", 1), says("Failed ("))},
		{"a restart counts by the time of its crash", given(role("Chief", 1, "OnFailure"), ps, free), steps(
			remove("ps-0"), backsOff("chief-0"), wait(5*time.Minute), crashed("chief-0", 1, time.Hour), remove("chief-0"), omits("Failed"))},
		{"and holds for an exit that is seen late", given(chief, ps), steps(
			remove("ps-0"), together(skip(58*time.Second), exit("chief-0", 1), skip(time.Hour)), says("Running ("))},
		{"or for a crash", given(role("Chief", 1, "OnFailure"), ps, free), steps(
			remove("ps-0"), together(crashed("chief-0", 1, time.Hour), skip(time.Hour)), omits("Failed ("))},
		{"but not by a clock that is far behind", given(chief, ps, func(w *world) { w.skew = -time.Hour }), steps(
			remove("ps-0"), wait(2*time.Minute), exit("chief-0", 1), says("Failed ("))},
		{"each disruption has its own excuses", given(chief, ps), steps(
			remove("ps-0"), exit("chief-0", 1), exit("chief-0", 1), remove("ps-0"), exit("chief-0", 1), says("Running ("))},
		{"an eviction under pressure costs only itself", given(chief, role("PS", 1, "ExitCode"), runPolicy(`"backoffLimit":1`)), steps(
			pressed("ps-0", 137), exit("chief-0", 1), says("after 1 restart(s)"))},
		{"all save and leave", given(workers(100, "OnFailure"), runPolicy(`"backoffLimit":3`)), steps(
			remove("worker-0"), everyWorker(func(pod string) option { return crashed(pod, 1, time.Hour) }), omits("Failed"))},
		{"a replica is no peer of itself", given(workers(2, "")), steps(remove("worker-1"), exit("worker-1", 1), says("Failed ("))},
		{"nor is an evaluator one", given(chief, ps, evaluator), steps(remove("evaluator-0"), exit("chief-0", 1), says("Failed ("))},
		{"or a pod that never ran", given(chief, ps, manual), steps(begin("chief-0"), remove("ps-0"), exit("chief-0", 1), says("Failed ("))},
		{"or a worker that is added", given(chief, workers(1, ""), dynamic), steps(together(workers(2, ""), exit("chief-0", 1)), says("Failed ("))},
		{"or one that failed by itself", given(chief, workers(1, "ExitCode")), steps(exit("worker-0", 137), exit("chief-0", 1), says("Failed ("))},
	}...))
}

func TestPeersOfANodeThatIsNotYetMissed(t *testing.T) {
	mute := func(w *world) { w.mute.Insert("j-worker-1") }
	echo, noticed := together(mute, exit("worker-0", 1)), together(skip(50*time.Second), loseNode("worker-1"))
	tell(t, []story{
		{"the verdict waits, and the peer runs again", given(workers(2, "")), steps(
			echo, says("Waiting (PeerGrace)"), says("node j-worker-1 does not answer"), omits("Failed"),
			noticed, is("Running Worker=2/0/0 | worker-0*2 worker-1"), omits("restarts"), omits("PeerGrace"))},
		{"so does that of a limit", given(workers(2, "ExitCode"), runPolicy(`"backoffLimit":0`)), steps(
			mute, exit("worker-0", 134), noticed, is("Running Worker=2/0/0 | worker-0*2 worker-1"))},
		{"also on restarts in place", given(workers(2, "OnFailure"), runPolicy(`"backoffLimit":1`)), steps(
			mute, crashed("worker-0", 1, time.Hour), noticed, wait(time.Hour), omits("Failed ("))},
		{"but only for peer-grace", given(workers(2, "")), steps(
			echo, wait(59*time.Second), omits("Failed"), wait(time.Second), says("Failed (TFJobFailed)"), events("TFJobFailed", 1))},
		{"and anew for a later failure", given(workers(2, "")), steps(
			echo, noticed, wait(time.Hour), exit("worker-0", 1), omits("Failed ("), wait(time.Minute), says("Failed ("))},
		{"a protected result outlasts the wait", given(workers(3, ""), waitAll, annotate("protect-results", "true")), steps(
			echo, exit("worker-2", 0), remove("worker-2"), noticed, is("Running Worker=2/1/0 | worker-0*2 worker-1"))},
		{"and so does any success that was seen", given(workers(3, ""), waitAll), steps(
			echo, exit("worker-2", 0), events("ExitedWithCode", 1), remove("worker-2"), noticed,
			is("Running Worker=2/1/0 | worker-0*2 worker-1"))},
		{"even beside a sidecar", given(workers(3, ""), waitAll), steps(
			echo, exitBesideSidecar("worker-2", 0), remove("worker-2"), noticed, is("Running Worker=2/1/0 | worker-0*2 worker-1"))},
		{"nothing waits if the nodes answer", given(workers(2, "")), steps(exit("worker-0", 1), says("Failed ("))},
		{"or for a kill, which is no echo", given(workers(2, "")), steps(mute, exit("worker-0", 137), says("Failed ("))},
		{"or for an evaluator", given(workers(2, ""), evaluator), steps(mute, exit("evaluator-0", 1), says("Failed ("))},
		{"or twice in a group", given(workers(2, ""), annotate("restart-scope", "Group")), steps(
			echo, wait(time.Minute), says("Failed ("))},
	})
}

func TestRestartsThatDoNotCount(t *testing.T) {
	two := runPolicy(`"backoffLimit":2`)
	restartsAll := template("Worker",
		`"restartPolicy":"Never","restartPolicyRules":[{"action":"RestartAllContainers","exitCodes":{"operator":"In","values":[88]}}],`, "")
	onFailure := edit("worker-0", func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyOnFailure })
	tell(t, []story{
		{"a sidecar's under Never", given(workers(1, ""), two), steps(
			podStatus("worker-0", `{"initContainerStatuses":[{"name":"proxy","restartCount":9}]}`), omits("Failed"))},
		{"those of all containers count as one", given(restartsAll, two), steps(onFailure,
			podStatus("worker-0", `{"containerStatuses":[{"name":"tensorflow","restartCount":1,"state":{"waiting":{"reason":"RestartingAllContainers"}}},
				{"name":"b","restartCount":1},{"name":"c","restartCount":1}]}`), omits("Failed"), omits("Blocked"), restarted("worker-0", 2), says("backoff limit"))},
		{"one for a container that was lost, even after a later crash", given(workers(1, "OnFailure"), two), steps(
			podStatus("worker-0", `{"containerStatuses":[{"name":"tensorflow","restartCount":1,
				"state":{"running":null,"terminated":{"exitCode":137,"reason":"ContainerStatusUnknown"}}}]}`),
			crashed("worker-0", 2, time.Hour), omits("Failed ("), crashed("worker-0", 3, time.Hour), says("backoff limit"))},
	})
}

func TestBackoff(t *testing.T) {
	nodeLoss := func(w *world) {
		for i := range 8 {
			w.now = w.now.Add(300 * time.Millisecond)
			shutDown(fmt.Sprint("worker-", i), 143)(w)
			w.settle()
		}
	}
	crash := exit("worker-0", 137)
	tell(t, []story{
		{"a node's pods make one round, however they are reported", given(workers(8, ""), annotate("prompt-restarts", "2")), steps(
			nodeLoss, nodeLoss, says("Running ("), nodeLoss, is("Restarting |"))},
		{"one replica holds up no other", given(workers(2, "ExitCode"), dynamic, annotate("prompt-restarts", "1")), steps(
			crash, crash, workers(3, "ExitCode"), exit("worker-1", 137), is("Restarting Worker=2/0/0 | worker-1*2 worker-2"))},
		{"a clock that steps back lengthens no wait", given(workers(1, "ExitCode"), annotate("prompt-restarts", "0")), steps(
			crash, skip(-time.Hour), wait(10*time.Second), is("Running Worker=1/0/0 | worker-0*2"))},
		{"not even that for a node", given(workers(1, "")), steps(
			podStatus("worker-0", `{"phase":"Unknown"}`), skip(-time.Hour), wait(5*time.Minute), is("Running Worker=1/0/0 | worker-0*2"))},
	})
}
