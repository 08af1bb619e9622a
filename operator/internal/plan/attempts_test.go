package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const attemptsKey = "*v1.ConfigMap/j-attempts"

func (w *world) attempts() map[string]string {
	if stored, ok := w.objects[attemptsKey].(*corev1.ConfigMap); ok {
		return stored.Data
	}
	return nil
}

// filed looks for each piece under a key of the ConfigMap.
func filed(key string, pieces ...string) option {
	return func(w *world) {
		for _, piece := range pieces {
			if !strings.Contains(strings.Join(strings.Fields(w.attempts()[key]), " "), piece) {
				w.t.Fatalf("%q is not under %s in: %v", piece, key, w.attempts())
			}
		}
	}
}

func hasKeys(n int) option {
	return func(w *world) {
		if len(w.attempts()) != n {
			w.t.Fatalf("want %d keys in: %v", n, w.attempts())
		}
	}
}

func sumsUp(text string) option {
	return together(says("\nAttempts (Counted): "+text+"\n"), filed("summary", "summary: "+text+" totals"))
}

// drain lets the planner see the pod on its way out.
func drain(pod string) option {
	return func(w *world) {
		was := w.manual
		together(mark(pod, "EvictionByEvictionAPI", ""), remove(pod), manual, wait(0))(w)
		w.manual = was
	}
}

// watchedGoing has a pod go before the planner has seen what became of it.
func watchedGoing(pod string, how option) option {
	return together(how, func(w *world) { w.gone = map[string]*corev1.Pod{"j-" + pod: w.pod(pod)} }, vanish(pod))
}

// downFor keeps what follows a loss from starting for a while.
func downFor(d time.Duration, loss option) option {
	return together(manual, loss, wait(d), automatic, wait(0))
}

func repeat(n int, step option) option {
	return func(w *world) {
		for range n {
			step(w)
			w.settle()
		}
	}
}

func TestAttempts(t *testing.T) {
	const first, second = "attempt-000001", "attempt-000002"
	retried := given(role("Chief", 1, "ExitCode"), workers(1, "ExitCode"))
	everyWorker := func(w *world) {
		for i := range 100 {
			pod := fmt.Sprint("worker-", i)
			together(mark(pod, "EvictionByEvictionAPI", ""), remove(pod))(w)
		}
	}
	forgetRecord := rewriteLedger(func(text string) string { return regexp.MustCompile(`,"attempts":.*`).ReplaceAllString(text, "}") })
	tell(t, []story{
		{"nothing to tell", retried, steps(suspend, resume, workers(2, "ExitCode"), exit("chief-0", 0), wait(time.Hour), hasKeys(0), omits("Attempts"))},
		{"a failure", retried, steps(downFor(time.Minute, exit("worker-0", 137)), sumsUp("1 failure, 60s down"),
			says("is running, after 1 restart(s). Attempts (Counted): 1 failure, 60s down"), omits(`"open"`),
			filed(first, `at: "2030-01-01T00:00:00Z"`, "cause: Failed", "down: 1m0s", "exitCode: 137", "node: j-worker-0", "pod: j-worker-0",
				"why: pod j-worker-0 exited with code 137 in container tensorflow"),
			filed(first+".log", "Pod:j-worker-0 Container:tensorflow Lines:20 Previous:false"))},
		{"the one that ends the job", retried, steps(exit("chief-0", 1), says("Failed ("), sumsUp("1 failure"), filed(first, "exitCode: 1"), hasKeys(3))},
		{"a drain gets its exit code later", retried, steps(manual, drain("worker-0"), hasKeys(3), exit("worker-0", 143),
			filed(first, "cause: Preempted", "exitCode: 143", "was stopped (EvictionByEvictionAPI)"))},
		{"a peer's exit", retried, steps(drain("worker-0"), exit("chief-0", 1), sumsUp("1 preemption, 1 peer exit"))},
		{"a group's echo", given(workers(3, "ExitCode"), annotate("restart-scope", "Group")), steps(
			exit("worker-0", 1), hasKeys(0), vanish("worker-1"), sumsUp("1 deletion, 1 peer exit"))},
		{"a crash in place", given(workers(1, "OnFailure")), steps(backsOff("worker-0"), restarted("worker-0", 0), wait(10*time.Second),
			crashed("worker-0", 1, time.Hour), sumsUp("1 failure, 10s down"), filed(first+".log", "Previous:true"),
			crashed("worker-0", 2, time.Hour), sumsUp("2 failures, 10s down"))},
		{"but not one that is long past", given(workers(1, "OnFailure")), steps(together(crashed("worker-0", 1, 0), skip(time.Hour)), hasKeys(0))},
		{"a lost node counts from its silence", retried, steps(wait(time.Hour), loseNode("worker-0"), wait(6*time.Minute),
			sumsUp("1 lost node, 5m down"), hasKeys(2))},
		{"a pod that vanished", retried, steps(vanish("worker-0"), sumsUp("1 deletion"), filed(first, "pod: j-worker-0"))},
		{"one that the watch saw go", retried, steps(watchedGoing("worker-0", mark("worker-0", "DeletionByPodGC", "")),
			sumsUp("1 lost node"), filed(first, "node: j-worker-0"))},
		{"a replacement that came and went", retried, steps(manual, vanish("chief-0"), exit("worker-0", 137),
			watchedGoing("worker-0", begin("worker-0")), sumsUp("2 deletions, 1 failure"))},
		{"a stall", given(workers(1, ""), annotate("stall-action", "Restart")), steps(wait(15*time.Minute), filed(first, "cause: Stalled"), hasKeys(3))},
		{"times that overlap count once", retried, steps(manual, vanish("worker-0"), wait(time.Minute), exit("chief-0", 137), wait(time.Minute),
			automatic, sumsUp("1 deletion, 1 failure, 2m down"), filed(first, "down: 2m0s"), filed(second, "down: 1m0s"))},
		{"a suspension is no time lost", retried, steps(manual, vanish("worker-0"), wait(time.Minute), suspend, automatic, wait(time.Hour), resume,
			sumsUp("1 deletion, 60s down"))},
		{"nor is an evaluator's absence", given(chief, evaluator), steps(downFor(time.Minute, vanish("evaluator-0")), sumsUp("1 deletion"))},
		{"200 in a row", given(workers(1, ""), annotate("restart-backoff", "0s")), steps(repeat(200, downFor(3*time.Second, drain("worker-0"))),
			sumsUp("200 preemptions, 10m down"), hasKeys(81), filed("attempt-000004", "down: 3s"), filed("attempt-000165", "down: 3s"))},
		{"100 at once", given(workers(100, "")), steps(downFor(time.Minute, everyWorker), sumsUp("100 preemptions, 60s down"), omits("unlisted"))},
		{"with no ConfigMap", given(workers(1, ""), annotate("restart-backoff", "0s"), func(w *world) { w.refusesAttempts = true }), steps(
			repeat(50, drain("worker-0")), is("Running Worker=1/0/0 | worker-0*51"), says("50 preemptions"),
			func(w *world) { w.refusesAttempts = false }, hasKeys(33), omits(`"open"`))},
		{"after a release that keeps no record", retried, steps(drain("worker-0"), forgetRecord, drain("worker-0"), sumsUp("2 preemptions"))},
		{"with no logs", given(workers(1, ""), annotate("attempt-log-lines", "0")), steps(drain("worker-0"), hasKeys(2))},
	})
}

func rejectedBy(node, pod string) option {
	return together(onNode(node, pod), podStatus(pod, `{"phase":"Failed","reason":"UnexpectedAdmissionError"}`))
}

func onNode(node, pod string) option {
	return edit(pod, func(p *corev1.Pod) { p.Spec.NodeName = node })
}

func avoids(pod string, nodes ...string) option {
	return func(w *world) {
		var got []string
		if a := w.pod(pod).Spec.Affinity; a != nil {
			for _, term := range a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
				for _, field := range term.Preference.MatchFields {
					got = append(got, field.Values...)
				}
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(nodes) {
			w.t.Fatalf("%s avoids %v, want %v", pod, got, nodes)
		}
	}
}

func queue(w *world) { w.job.Labels = map[string]string{v1.LabelQueue: "q"} }

func TestBadNodes(t *testing.T) {
	job := given(workers(2, "ExitCode"))
	killedOn := func(node, pod string) option { return together(onNode(node, pod), exit(pod, 137)) }
	tell(t, []story{
		{"a rejection", job, steps(rejectedBy("a", "worker-0"), avoids("worker-0", "a"), vanish("worker-1"), avoids("worker-1", "a"))},
		{"two kills", job, steps(killedOn("a", "worker-0"), avoids("worker-0"), killedOn("a", "worker-1"), avoids("worker-1", "a"))},
		{"not on two nodes", job, steps(killedOn("a", "worker-0"), killedOn("b", "worker-0"), avoids("worker-0"))},
		{"nor at one time", job, steps(together(killedOn("a", "worker-0"), killedOn("a", "worker-1")), avoids("worker-0"))},
		{"nor for the pod's own limit", job, steps(repeat(2, outOfMemory("worker-0")), avoids("worker-0"))},
		{"nor under Kueue", given(workers(1, ""), queue), steps(rejectedBy("a", "worker-0"), avoids("worker-0"))},
	})
}
