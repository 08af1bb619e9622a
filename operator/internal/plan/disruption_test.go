package plan_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func skew(d time.Duration) option { return func(w *world) { w.skew = d } }

func oldKubelet(w *world) { w.oldKubelet = true }

// TestStoppedPodRunsAgain has the planner see only the end of each stop, which shows the least.
func TestStoppedPodRunsAgain(t *testing.T) {
	const pod = "chief-0"
	later := skip(3 * time.Second)
	status := func(text string) func(int32) option {
		return func(code int32) option { return together(exit(pod, code), podStatus(pod, text)) }
	}
	ways := map[string]func(code int32) option{
		"deleted": func(code int32) option { return together(remove(pod), later, exit(pod, code), later, vanish(pod)) },
		"deleted and edited": func(code int32) option {
			return together(remove(pod), exit(pod, code), edit(pod, func(p *corev1.Pod) { p.Generation++ }))
		},
		"deleted beside a sidecar": func(code int32) option { return together(remove(pod), exitBesideSidecar(pod, code)) },
		"marked":                   func(code int32) option { return together(mark(pod, "PreemptionByScheduler", ""), exit(pod, code)) },
		"shut down":                func(code int32) option { return shutDown(pod, code) },
		"shut down and collected":  func(code int32) option { return together(shutDown(pod, code), later, remove(pod)) },
		"shut down with no mark":   status(`{"phase":"Failed","reason":"Terminated"}`),
		"rejected":                 status(`{"phase":"Failed","reason":"OutOfnvidia.com/gpu"}`),
		"rejected under pressure":  status(`{"phase":"Failed","reason":"Evicted","message":"Pod was rejected: The node had condition: [DiskPressure]."}`),
		"rebooted":                 status(`{"phase":"Failed","containerStatuses":[{"name":"tensorflow","state":{"terminated":{"exitCode":255,"reason":"Unknown"}}}]}`),
		"node deleted": func(int32) option {
			return together(mark(pod, "DeletionByPodGC", ""), podStatus(pod, `{"phase":"Failed"}`), remove(pod))
		},
	}
	clusters := map[string]option{"new": together(), "old": oldKubelet, "behind": skew(-time.Hour), "ahead": skew(time.Hour)}
	var stories []story
	for way, stop := range ways {
		for name, cluster := range clusters {
			for _, policy := range []v1.RestartPolicy{"Never", "OnFailure", "ExitCode", "Always"} {
				for _, code := range []int32{0, 1, 143} {
					stories = append(stories, story{
						fmt.Sprint(way, "/", name, "/", policy, "/", code),
						given(role("Chief", 1, policy), runPolicy(`"backoffLimit":0`), annotate("protect-results", "true"), cluster),
						steps(pin(pod), stop(code), wait(time.Hour), is("Restarting | chief-0!"), says("Blocked (PodHeldByFinalizer)"),
							unpin(pod), is("Running Chief=1/0/0 | chief-0*2"), omits("restarts")),
					})
				}
			}
		}
	}
	tell(t, stories)
}

func TestStops(t *testing.T) {
	noPhase := together(exit("chief-0", 0), podStatus("chief-0", `{"phase":"Running"}`))
	tell(t, []story{
		{"pressure is a failure with no code", given(role("Chief", 1, "ExitCode"), runPolicy(`"backoffLimit":1`)), steps(
			pressed("chief-0", 0), is("Running Chief=1/0/0 | chief-0*2"), pressed("chief-0", 1), says("backoff limit: pod j-chief-0 failed (Evicted): The node was low"))},
		{"which Never does not retry", given(chief), steps(pressed("chief-0", 0), is("Failed Chief=0/0/1 | chief-0"))},
		{"a server that must always run cannot succeed", given(chief, role("PS", 1, "Always")), steps(exit("ps-0", 0), is("Running Chief=1/0/0 PS=1/0/0 | chief-0 ps-0*2"))},
		{"stops in a row back off", given(chief, annotate("prompt-restarts", "1")), steps(
			shutDown("chief-0", 0), shutDown("chief-0", 0), is("Restarting |"), wait(10*time.Second), is("Running Chief=1/0/0 | chief-0*3"))},
		{"a mark alone stops nothing", given(chief), steps(mark("chief-0", "EvictionByEvictionAPI", ""), wait(time.Hour), is("Running Chief=1/0/0 | chief-0"))},
		{"an exit waits for the last phase, which brings the marks", given(chief, annotate("sidecar-grace", "0s")), steps(
			noPhase, wait(time.Minute), omits("Succeeded"), shutDown("chief-0", 0), is("Running Chief=1/0/0 | chief-0*2"))},
		{"and neither a deadline nor a suspension comes between", given(chief, runPolicy(`"activeDeadlineSeconds":1`)), steps(
			noPhase, wait(5*time.Second), suspend, podStatus("chief-0", `{"phase":"Succeeded"}`), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"but not for ever", given(chief, skew(time.Hour)), steps(noPhase, wait(5*time.Minute), is("Running Chief=1/0/0 | chief-0*2"))},
	})
}

func TestStopsWithNoMark(t *testing.T) {
	const pod = "chief-0"
	killed := func(w *world) { w.killed[w.pod(pod).UID] = w.now.Add(w.skew) }
	// A kubelet that starts anew keeps the date that the control plane gave Ready.
	reported := func(w *world) {
		w.change(w.pod(pod), func(p *corev1.Pod) {
			containersReady := &p.Status.Conditions[1]
			containersReady.Status, containersReady.LastTransitionTime = "False", metav1.NewTime(w.now)
		})
	}
	retried, later := role("Chief", 1, "OnFailure"), skip(time.Minute)
	tell(t, []story{
		{"a kubelet's event makes exit 0 a failure", given(retried, skew(time.Hour)), steps(
			later, together(killed, exit(pod, 0)), is("Running Chief=1/0/0 | chief-0*2"), says("after 1 restart(s)"))},
		{"which Never does not retry", given(chief), steps(
			later, together(killed, exit(pod, 0)), is("Failed Chief=0/0/1 | chief-0"), says("The kubelet stopped tensorflow"))},
		{"unless it is of an earlier run", given(retried), steps(
			later, killed, crashed(pod, 1, time.Minute), later, exit(pod, 0), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"or came after the exit", given(chief), steps(
			later, together(exit(pod, 0), later, killed), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"or the pod has a mark", given(chief), steps(later, together(killed, shutDown(pod, 0)), is("Running Chief=1/0/0 | chief-0*2"))},
		{"which comes with the last phase", given(chief), steps(
			later, together(killed, exit(pod, 0), podStatus(pod, `{"phase":"Running"}`)),
			shutDown(pod, 0), is("Running Chief=1/0/0 | chief-0*2"))},
		{"an exit just before its node went down is no result", given(chief), steps(
			together(exit(pod, 0), later, markUnready(pod), later, reported), is("Running Chief=1/0/0 | chief-0*2"), says("1 lost node"))},
		{"one during an outage is", given(chief), steps(
			together(markUnready(pod), later, exit(pod, 0), later, reported), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"and so is one that is only reported late", given(chief), steps(
			together(exit(pod, 0), later, markUnready(pod), reported), is("Succeeded Chief=0/1/0 | chief-0"))},
	})
}

func TestResultsThatStand(t *testing.T) {
	protected := annotate("protect-results", "true")
	tell(t, []story{
		{"one that is recorded", given(workers(2, ""), waitAll, oldKubelet), steps(
			pin("worker-1"), exit("worker-1", 0), pressed("worker-1", 137), is("Running Worker=1/1/0 | worker-0 worker-1"),
			remove("worker-1"), unpin("worker-1"), is("Running Worker=1/1/0 | worker-0"))},
		{"one that the kubelet reported before a drain", given(chief, protected, skew(time.Hour)), steps(
			together(exit("chief-0", 1), mark("chief-0", "EvictionByEvictionAPI", ""), remove("chief-0")), is("Failed Chief=0/0/1 |"))},
		{"which an old kubelet cannot prove", given(chief, protected, oldKubelet), steps(
			together(exit("chief-0", 0), skip(time.Minute), remove("chief-0")), is("Running Chief=1/0/0 | chief-0*2"))},
		{"one seen beside a sidecar, though the pod is deleted", given(chief, oldKubelet), steps(
			exitBesideSidecar("chief-0", 0), remove("chief-0"), is("Succeeded Chief=0/1/0 |"))},
		{"or vanishes", given(role("Chief", 1, "ExitCode")), steps(
			exitBesideSidecar("chief-0", 137), vanish("chief-0"), says(`"restarts":1,`), exitBesideSidecar("chief-0", 0), vanish("chief-0"), is("Succeeded Chief=0/1/0 |"))},
		{"or its node shuts down later", given(chief), steps(
			exitBesideSidecar("chief-0", 0), together(skip(time.Second), mark("chief-0", "TerminationByKubelet", ""), podStatus("chief-0", `{"phase":"Failed"}`)),
			is("Succeeded Chief=0/1/0 | chief-0"))},
		{"but not if the shutdown may have come first", given(chief), steps(
			exitBesideSidecar("chief-0", 0), shutDown("chief-0", 0), is("Running Chief=1/0/0 | chief-0*2"))},
	})
}

func TestLedgerOfAnotherRelease(t *testing.T) {
	const later = `{"version":2,"done":["worker-1"]}`
	write := func(text string) option { return rewriteLedger(func(string) string { return text }) }
	// As the first release does, which keeps only the fields that it knows.
	downgrade := rewriteLedger(func(text string) string { return regexp.MustCompile(`,"inPlaceOf":{[^}]*}`).ReplaceAllString(text, "") })
	tell(t, []story{
		{"a later one is left as it is", given(workers(2, "")), steps(
			exit("worker-1", 0), together(write(later), remove("worker-1"), exit("worker-0", 0)), wait(time.Hour),
			is("Running Worker=1/1/0 | worker-0"), says(later), says("Blocked (LedgerTooNew)"), events("LedgerTooNew", 1))},
		{"though its job can be suspended", given(chief), steps(write(later), suspend, is("Suspended |"), says(later))},
		{"an unreadable one is reported", given(chief), steps(write("{"), events("LedgerUnreadable", 1), is("Running Chief=1/0/0 | chief-0"))},
		{"one of 677f404 is whole", given(workers(3, "OnFailure"), runPolicy(`"backoffLimit":4`)), steps(
			together(restarted("worker-0", 1), vanish("worker-2"), write(`{"version":1,"shape":"worker=3","done":{"Worker":"2"},"restarts":1,"inPlace":1,"carried":1}`)),
			is("Running Worker=2/1/0 | worker-0 worker-1"), restarted("worker-1", 1), says("backoff limit: 4 restart(s)"))},
		{"and it counts the same after a round through 677f404", given(workers(2, "OnFailure"), runPolicy(`"backoffLimit":3`)), steps(
			restarted("worker-0", 1), says("inPlaceOf"), together(downgrade, omits("inPlaceOf"), vanish("worker-0")),
			wait(time.Hour), restarted("worker-1", 1), omits("Failed"),
			restarted("worker-1", 2), says("backoff limit: 3 restart(s)"))},
	})
}
