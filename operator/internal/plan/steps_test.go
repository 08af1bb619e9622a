package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var (
	chief   = role("Chief", 1, "")
	ps      = role("PS", 1, "")
	dynamic = spec(`{"enableDynamicWorker":true}`)
	waitAll = spec(`{"successPolicy":"AllWorkers"}`)
	suspend = runPolicy(`"suspend":true`)
	resume  = runPolicy(`"suspend":false`)
)

func workers(n int, policy v1.RestartPolicy) option { return role("Worker", n, policy) }

// together makes its steps happen before the planner looks.
func together(steps ...option) option {
	return func(w *world) {
		for _, step := range steps {
			step(w)
		}
	}
}

func exit(pod string, code int32) option {
	return func(w *world) { w.terminate(w.pod(pod), code) }
}

func exitBeside(pod string, code int32, sidecar string) option {
	return func(w *world) { w.terminate(w.pod(pod), code, sidecar) }
}

func exitBesideSidecar(pod string, code int32) option { return exitBeside(pod, code, "sidecar") }

// crashed has the tensorflow container run again after its nth crash, which ended a run of that length.
func crashed(pod string, n int32, ran time.Duration) option {
	return func(w *world) {
		main := w.runs("tensorflow")
		main.RestartCount, main.LastTerminationState.Terminated = n, &corev1.ContainerStateTerminated{
			ExitCode: 1, StartedAt: metav1.NewTime(w.now.Add(-ran)), FinishedAt: metav1.NewTime(w.now),
		}
		w.change(w.pod(pod), func(p *corev1.Pod) { p.Status.ContainerStatuses[0] = main })
	}
}

// backsOff has it crash, and wait for the kubelet.
func backsOff(pod string) option {
	return edit(pod, func(p *corev1.Pod) {
		main := &p.Status.ContainerStatuses[0]
		main.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		main.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
	})
}

func begin(pod string) option { return func(w *world) { w.start(w.pod(pod)) } }

func remove(pod string) option { return func(w *world) { w.delete(w.pod(pod), false) } }

func vanish(pod string) option { return func(w *world) { w.delete(w.pod(pod), true) } }

func edit(pod string, change func(*corev1.Pod)) option {
	return func(w *world) { w.change(w.pod(pod), change) }
}

// podStatus merges JSON into a pod's status.
func podStatus(pod, text string) option {
	return func(w *world) {
		w.change(w.pod(pod), func(p *corev1.Pod) {
			if err := json.Unmarshal([]byte(text), &p.Status); err != nil {
				w.t.Fatalf("%s: %v", text, err)
			}
		})
	}
}

func evicted(pod string) option { return podStatus(pod, `{"phase":"Failed","reason":"Evicted"}`) }

func restarted(pod string, times int32) option {
	return edit(pod, func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount = times })
}

// markUnready is what the node controller does to the pods of a silent node.
func markUnready(pod string) option {
	return func(w *world) {
		w.change(w.pod(pod), func(p *corev1.Pod) {
			p.Status.Conditions[0] = corev1.PodCondition{Type: corev1.PodReady, Status: "False", LastTransitionTime: metav1.NewTime(w.now)}
		})
	}
}

// nodeReady sets the state of the node that a pod has to itself.
func nodeReady(pod string, ready bool) option {
	return func(w *world) {
		if w.nodes != nil {
			w.nodes["j-"+pod] = plan.Node{Ready: ready, Since: w.now}
		}
	}
}

func loseNode(pod string) option { return together(nodeReady(pod, false), markUnready(pod)) }

// mark gives a pod the condition DisruptionTarget.
func mark(pod, reason, message string) option {
	return func(w *world) {
		w.change(w.pod(pod), func(p *corev1.Pod) {
			p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{
				Type: corev1.DisruptionTarget, Status: "True", Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(w.now.Add(w.skew)),
			})
		})
	}
}

func shutDown(pod string, code int32) option {
	return together(mark(pod, "TerminationByKubelet", "Pod was terminated in response to imminent node shutdown."), exit(pod, code))
}

func pressed(pod string, code int32) option {
	return together(mark(pod, "TerminationByKubelet", "The node was low on resource: memory."), exit(pod, code))
}

func pin(pod string) option {
	return edit(pod, func(p *corev1.Pod) { p.Finalizers = append(p.Finalizers, "example.com/hold") })
}

func unpin(pod string) option { return edit(pod, func(p *corev1.Pod) { p.Finalizers = nil }) }

// rewriteLedger stands for another writer of the status.
func rewriteLedger(change func(text string) string) option {
	return func(w *world) {
		w.job = w.job.DeepCopy()
		c := w.job.Status.Condition(v1.Ledger)
		c.Message = change(c.Message)
	}
}

func automatic(w *world) { w.manual = false }

// skip moves the clock with the planner away.
func skip(d time.Duration) option { return func(w *world) { w.now = w.now.Add(d) } }

// wait fails if the planner has something to do at the end that it did not ask to be woken for.
func wait(d time.Duration) option {
	return func(w *world) {
		end := w.now.Add(d)
		for wake := w.settle(); !wake.IsZero() && !wake.After(end); wake = w.settle() {
			w.now = wake
		}
		w.now = end
		if result := plan.Plan(w.current()); !idle(result) {
			w.t.Fatalf("no timer was set for: %+v\nwith the status: %+v\nafter:\n%s", result, result.Status, w.conditions())
		}
	}
}

func is(want string) option {
	return func(w *world) {
		if got := w.String(); got != want {
			w.t.Fatalf("\n got: %s\nwant: %s", got, want)
		}
	}
}

// says looks for text in the job's conditions, written as "Type (Reason): message".
func says(text string) option {
	return func(w *world) {
		if all := w.conditions(); !strings.Contains(all, text) {
			w.t.Fatalf("%q is not in:\n%s", text, all)
		}
	}
}

func omits(text string) option {
	return func(w *world) {
		if all := w.conditions(); strings.Contains(all, text) {
			w.t.Fatalf("%q is in:\n%s", text, all)
		}
	}
}

func (w *world) conditions() (all string) {
	for _, c := range w.job.Status.Conditions {
		all += string(c.Type) + " (" + c.Reason + "): " + c.Message + "\n"
	}
	return all
}

func events(reason string, want int) option {
	return func(w *world) {
		if got := len(slices.DeleteFunc(slices.Clone(w.events), func(e plan.Event) bool { return e.Reason != reason })); got != want {
			w.t.Fatalf("%d %s events, want %d: %v", got, reason, want, w.events)
		}
	}
}

func services(want int) option {
	return func(w *world) {
		if got := len(w.current().Services); got != want {
			w.t.Fatalf("%d Services, want %d", got, want)
		}
	}
}

// holds looks for each piece in the JSON of a stored object, with inner quotes unescaped.
func holds(key string, pieces ...string) option {
	return func(w *world) {
		data, _ := json.Marshal(w.objects[key])
		for _, piece := range pieces {
			if text := strings.ReplaceAll(string(data), `\"`, `"`); !strings.Contains(text, piece) {
				w.t.Fatalf("%s is not in %s: %s", piece, key, text)
			}
		}
	}
}
