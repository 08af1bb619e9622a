package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

const day = 24 * time.Hour

var evaluator = role("Evaluator", 1, "")

func clean(policy string) option { return runPolicy(`"cleanPodPolicy":"` + policy + `"`) }

func TestCleanUpAfterSuccess(t *testing.T) {
	startedAgain := podStatus("evaluator-0", `{"containerStatuses":[{"name":"tensorflow","restartCount":1,"lastState":{"terminated":{"exitCode":0}}}]}`)
	tell(t, []story{
		{"workers with no server end by themselves", given(workers(3, ""), computes("worker-1"), chats("worker-2")), steps(
			exit("worker-0", 0), wait(2*day), is("Succeeded Worker=2/1/0 | worker-0 worker-1 worker-2"), services(2), says("2 pod(s) are left to finish"),
			exit("worker-1", 0), exit("worker-2", 1), is("Succeeded Worker=0/3/0 | worker-0 worker-1 worker-2"), services(0),
			events("FailedAfterSuccess", 1), omits("left to finish"))},
		{"unless one is idle a day later", given(workers(2, "")), steps(
			exit("worker-0", 0), wait(day), is("Succeeded Worker=1/1/0 | worker-0 worker-1"),
			wait(11*time.Minute), is("Succeeded Worker=0/2/0 | worker-0"), interrupted())},
		{"which needs both sources", given(workers(2, ""), noUsage), steps(
			exit("worker-0", 0), wait(3*day), is("Succeeded Worker=1/1/0 | worker-0 worker-1"))},
		{"even one that has yet to start", given(workers(2, ""), manual), steps(
			begin("worker-0"), exit("worker-0", 0), wait(2*day), begin("worker-1"), is("Succeeded Worker=1/1/0 | worker-0 worker-1"),
			exit("worker-1", 0), is("Succeeded Worker=0/2/0 | worker-0 worker-1"))},
		{"an operator that never runs for a whole grace cleans up after a day", given(chief, evaluator), steps(
			exit("chief-0", 0), func(w *world) {
				for range day / (8 * time.Minute) {
					together(forget, wait(8*time.Minute), is("Succeeded Chief=0/1/0 Evaluator=1/0/0 | chief-0 evaluator-0"))(w)
				}
			}, forget, wait(time.Minute), is("Succeeded Chief=0/1/0 Evaluator=0/1/0 | chief-0"))},
		{"a worker does not stay if it has crashed since, and waits for its peers", given(workers(2, "OnFailure")), steps(
			exit("worker-0", 0), crashed("worker-1", 1, time.Hour), wait(10*time.Minute), is("Succeeded Worker=0/2/0 | worker-0"), interrupted())},
		{"after a chief, workers stay only while they show work", given(chief, ps, workers(2, ""), chats("worker-1")), steps(
			exit("chief-0", 0), wait(time.Minute), is("Succeeded Chief=0/1/0 PS=1/0/0 Worker=1/1/0 | chief-0 ps-0 worker-1"),
			rests("worker-1"), wait(90*time.Second), is("Succeeded Chief=0/1/0 PS=0/1/0 Worker=0/2/0 | chief-0"), services(0), interrupted())},
		{"and go with a warning if nothing can be seen", given(chief, ps, workers(1, ""), blind), steps(
			exit("chief-0", 0), wait(time.Minute), is("Succeeded Chief=0/1/0 PS=0/1/0 Worker=0/1/0 | chief-0"),
			interrupted("tensorflow in pod j-worker-0 (logs cannot be read"))},
		{"after worker 0, another goes once it is idle", given(ps, workers(2, ""), computes("worker-1")), steps(
			exit("worker-0", 0), wait(5*time.Hour), rests("worker-1"), wait(9*time.Minute), is("Succeeded PS=1/0/0 Worker=1/1/0 | ps-0 worker-0 worker-1"),
			wait(time.Minute), is("Succeeded PS=0/1/0 Worker=0/2/0 | worker-0"), interrupted())},
		{"or after an hour's silence", given(ps, workers(2, ""), noUsage), steps(
			exit("worker-0", 0), wait(59*time.Minute), says("cannot tell whether it is idle, since CPU usage"), wait(time.Minute),
			is("Succeeded PS=0/1/0 Worker=0/2/0 | worker-0"), interrupted("tensorflow in pod j-worker-1"))},
		{"or after a day", given(ps, workers(2, ""), computes("worker-1")), steps(
			exit("worker-0", 0), wait(day), interrupted(), wait(time.Second), is("Succeeded PS=0/1/0 Worker=0/2/0 | worker-0"),
			interrupted("tensorflow in pod j-worker-1 (it still ran 24h"))},
		{"servers do not wait for an evaluator", given(chief, ps, evaluator, computes("evaluator-0")), steps(
			exit("chief-0", 0), wait(20*time.Hour), is("Succeeded Chief=0/1/0 PS=0/1/0 Evaluator=1/0/0 | chief-0 evaluator-0"), services(1),
			rests("evaluator-0"), wait(10*time.Minute), is("Succeeded Chief=0/1/0 PS=0/1/0 Evaluator=0/1/0 | chief-0"), interrupted())},
		{"whose silence is not enough", given(chief, evaluator, noUsage), steps(
			exit("chief-0", 0), wait(23*time.Hour), is("Succeeded Chief=0/1/0 Evaluator=1/0/0 | chief-0 evaluator-0"),
			wait(2*time.Hour), interrupted("tensorflow in pod j-evaluator-0"))},
		{"and which goes once it has been started again", given(chief, role("Evaluator", 1, "Always"), computes("evaluator-0")), steps(
			exit("chief-0", 0), startedAgain, is("Succeeded Chief=0/1/0 Evaluator=0/1/0 | chief-0"))},
		{"or at the time that the user has set", given(chief, evaluator, computes("evaluator-0"), annotate("evaluator-grace", "1h"),
			runPolicy(`"ttlSecondsAfterFinished":0`)), steps(
			exit("chief-0", 0), wait(time.Hour), omits("gone"), wait(time.Second), is("gone"), interrupted("tensorflow in pod j-evaluator-0 (evaluator-grace"))},
		{"a TTL ends every wait", given(workers(2, ""), runPolicy(`"ttlSecondsAfterFinished":60`)), steps(
			exit("worker-0", 0), wait(time.Minute), is("gone"), interrupted("tensorflow in pod j-worker-1 (ttlSecondsAfterFinished"))},
		{"a pending server goes", given(chief, ps, manual), steps(exit("chief-0", 0), is("Succeeded Chief=0/1/0 | chief-0 ps-0!"))},
		{"what an earlier operator has counted is not counted again", given(workers(2, "")), steps(
			together(clean("None"), exit("worker-0", 0)), clean(""), is("Succeeded Worker=0/2/0 | worker-0 worker-1"))},
	})
}

func TestCleanUpAfterFailure(t *testing.T) {
	refuseChanges := func(w *world) { w.unchangeable = sets.New(w.pod("ps-0").UID) }
	tell(t, []story{
		{"everything stops, and the logs stay", given(chief, ps, evaluator), steps(
			exit("chief-0", 1), is("Failed Chief=0/0/1 | chief-0 evaluator-0. ps-0."), services(0), interrupted("tensorflow in pod j-evaluator-0"))},
		{"a pod that never started goes", given(chief, ps, manual), steps(exit("chief-0", 1), is("Failed Chief=0/0/1 | chief-0 ps-0!"))},
		{"so does one on a lost node", given(chief, evaluator), steps(loseNode("evaluator-0"), exit("chief-0", 1), is("Failed Chief=0/0/1 | chief-0"))},
		{"and one that cannot be changed", given(chief, ps), steps(refuseChanges, exit("chief-0", 1), is("Failed Chief=0/0/1 | chief-0"))},
		{"a quick crash may come again, so that the log has it", given(workers(1, "OnFailure"), runPolicy(`"backoffLimit":0`)), steps(
			crashed("worker-0", 1, 3*time.Second), wait(6*time.Second), is("Failed Worker=1/0/0 | worker-0"),
			backsOff("worker-0"), is("Failed | worker-0."))},
		{"but is not waited for long", given(workers(1, "OnFailure"), runPolicy(`"backoffLimit":0`)), steps(
			crashed("worker-0", 1, 3*time.Second), wait(7*time.Second), is("Failed | worker-0."))},
		{"and a slow one not at all", given(workers(1, "OnFailure"), runPolicy(`"backoffLimit":0`)), steps(
			crashed("worker-0", 1, time.Hour), is("Failed | worker-0."))},
	})
}

func TestExplicitCleanUp(t *testing.T) {
	tell(t, []story{
		{"Running waits for no worker", given(workers(2, ""), clean("Running"), computes("worker-1")), steps(
			exit("worker-0", 0), is("Succeeded Worker=0/2/0 | worker-0"), services(0), interrupted("tensorflow in pod j-worker-1 (cleanPodPolicy is Running)"))},
		{"but for an evaluator that shows work", given(chief, evaluator, clean("Running"), noUsage, chats("evaluator-0")), steps(
			exit("chief-0", 0), wait(time.Hour), rests("evaluator-0"), wait(14*time.Minute), interrupted(),
			wait(time.Minute), is("Succeeded Chief=0/1/0 Evaluator=0/1/0 | chief-0"))},
		{"All keeps the counts", given(chief, ps, clean("All")), steps(exit("chief-0", 1), is("Failed Chief=0/0/1 |"), services(0))},
		{"None counts what runs on", given(chief, ps, clean("None")), steps(
			exit("chief-0", 1), is("Failed Chief=0/0/1 PS=1/0/0 | chief-0 ps-0"), remove("ps-0"), is("Failed Chief=0/0/1 | chief-0"), services(2))},
		{"the TTL runs even when suspended", given(chief, runPolicy(`"ttlSecondsAfterFinished":60`)), steps(
			exit("chief-0", 0), suspend, wait(59*time.Second), is("Succeeded Chief=0/1/0 | chief-0"), wait(time.Second), is("gone"))},
		{"a deleted job's pods are released", given(chief, annotate("protect-results", "true")), steps(
			holds(podKey("chief-0"), "tfjoblab.io/result"), func(w *world) { w.job = nil },
			edit("chief-0", func(p *corev1.Pod) {
				if len(p.Finalizers) > 0 {
					t.Errorf("still held by %v", p.Finalizers)
				}
			}))},
	})
}

func TestSidecar(t *testing.T) {
	minute := runPolicy(`"activeDeadlineSeconds":60`)
	uploading := computes("chief-0")
	native := podStatus("chief-0", `{"initContainerStatuses":[{"name":"istio-proxy","state":{"running":{}}}],"phase":"Running"}`)
	tell(t, []story{
		{"is waited for while it works", given(chief, uploading), steps(
			exitBesideSidecar("chief-0", 0), wait(20*time.Hour), is("Running Chief=1/0/0 | chief-0"),
			exit("chief-0", 0), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"until it is idle", given(chief), steps(
			exitBesideSidecar("chief-0", 0), wait(9*time.Minute), omits("Succeeded"), wait(time.Minute), is("Succeeded Chief=0/1/0 | chief-0."), interrupted())},
		{"or for a day", given(chief, blind), steps(
			exitBesideSidecar("chief-0", 0), wait(day), says("cannot tell whether it is idle"), wait(time.Second),
			is("Succeeded Chief=0/1/0 | chief-0."), interrupted("sidecar in pod j-chief-0"))},
		{"a proxy is not", given(chief, uploading), steps(exitBeside("chief-0", 0, "istio-proxy"), is("Succeeded Chief=0/1/0 | chief-0."), interrupted())},
		{"nor is one that the user names", given(chief, uploading, annotate("ignore-sidecars", "agent, sidecar")), steps(
			exitBesideSidecar("chief-0", 0), is("Succeeded Chief=0/1/0 | chief-0."))},
		{"one that the kubelet stops is left to the kubelet", given(chief), steps(
			together(exit("chief-0", 0), native), wait(time.Minute), is("Running Chief=1/0/0 | chief-0"), exit("chief-0", 0), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"a failure waits for none", given(chief, uploading), steps(
			exitBesideSidecar("chief-0", 1), is("Failed Chief=0/0/1 | chief-0."), interrupted("sidecar in pod j-chief-0"))},
		{"nor does a retry", given(role("Chief", 1, "ExitCode")), steps(exitBesideSidecar("chief-0", 137), is("Running Chief=1/0/0 | chief-0*2"))},
		{"no deadline undoes the result", given(chief, minute, uploading, skew(time.Hour)), steps(
			exitBesideSidecar("chief-0", 0), wait(time.Hour), is("Running Chief=1/0/0 | chief-0"), exit("chief-0", 0), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"though past it, a sidecar must show work", given(chief, minute, blind), steps(
			exitBesideSidecar("chief-0", 0), wait(2*time.Minute), is("Succeeded Chief=0/1/0 | chief-0"), says("left to finish"))},
		{"nor does a suspension", given(chief, ps, uploading), steps(
			exitBesideSidecar("chief-0", 0), suspend, resume, wait(time.Hour), is("Succeeded Chief=0/1/0 PS=0/1/0 | chief-0"))},
		{"a resize, or a later failure", given(chief, workers(2, "ExitCode"), uploading), steps(
			exitBesideSidecar("chief-0", 0), skip(time.Second), exit("worker-0", 1), exit("worker-1", 137), workers(3, "ExitCode"),
			exit("chief-0", 0), is("Succeeded Chief=0/1/0 Worker=0/0/1 | chief-0 worker-0 worker-1"))},
		{"but an upload that keeps crashing does", given(role("Chief", 1, "OnFailure"), runPolicy(`"backoffLimit":1`)), steps(
			exitBesideSidecar("chief-0", 0), edit("chief-0", func(p *corev1.Pod) { p.Status.ContainerStatuses[1].RestartCount = 1 }), says("backoff limit"))},
		{"sidecar-grace is a plain timer, whatever the node's clock", given(chief, uploading, skew(-time.Hour), annotate("sidecar-grace", "5m")), steps(
			exitBeside("chief-0", 0, "istio-proxy"), wait(5*time.Minute), omits("Succeeded"), wait(time.Second), is("Succeeded Chief=0/1/0 | chief-0."))},
		{"a worker's is waited for before the clean-up", given(chief, workers(1, ""), clean("All"), computes("worker-0")), steps(
			exitBesideSidecar("worker-0", 0), exit("chief-0", 0), wait(time.Hour), is("Succeeded Chief=0/1/0 Worker=1/0/0 | worker-0"),
			exit("worker-0", 0), is("Succeeded Chief=0/1/0 Worker=0/1/0 |"))},
		{"a container that the kubelet restarts has not ended", given(role("Chief", 1, "OnFailure")), steps(
			exitBesideSidecar("chief-0", 1), wait(time.Hour), is("Running Chief=1/0/0 | chief-0"))},
		{"nor has one that its own rule restarts", given(template("Chief",
			`"restartPolicy":"Never","restartPolicyRules":[{"action":"Restart","exitCodes":{"operator":"In","values":[42]}}],`, "")), steps(
			exitBesideSidecar("chief-0", 42), wait(time.Hour), omits("Failed"), exitBesideSidecar("chief-0", 1), says("Failed ("))},
		{"nor one that is restarted with all the others", given(chief), steps(
			together(exitBesideSidecar("chief-0", 137), podStatus("chief-0", `{"conditions":[{"type":"AllContainersRestarting","status":"True"}]}`)),
			is("Running Chief=1/0/0 | chief-0"))},
	})
}
