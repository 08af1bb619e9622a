package plan_test

import (
	"testing"
	"time"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func stalledIs(want string) option {
	return func(w *world) {
		got := "absent"
		if c := w.job.Status.Condition(v1.Stalled); c != nil {
			got = string(c.Status)
		}
		if got != want {
			w.t.Fatalf("Stalled is %s, want %s", got, want)
		}
	}
}

func TestStall(t *testing.T) {
	stalls := together(wait(9*time.Minute), stalledIs("absent"), wait(time.Minute), stalledIs("True"))
	tell(t, []story{
		{"of any shape is reported once, and stops nothing", given(role("Chief", 1, "OnFailure"), ps, workers(1, ""), evaluator, computes("evaluator-0")), steps(
			stalls, says("its 3 training pod(s) have written no log line and used next to no CPU for 10m0s"), wait(2*day), events("TFJobStalled", 1),
			is("Running Chief=1/0/0 PS=1/0/0 Worker=1/0/0 Evaluator=1/0/0 | chief-0 evaluator-0 ps-0 worker-0"))},
		{"of worker 0", given(workers(2, "")), steps(exit("worker-1", 0), stalls)},
		{"needs every pod", given(workers(2, ""), chats("worker-1")), steps(wait(time.Hour), stalledIs("absent"))},
		{"and each to be up", given(workers(2, ""), manual), steps(begin("worker-0"), wait(time.Hour), stalledIs("absent"))},
		{"outlasts a restart of the operator, but no sign of work", given(chief), steps(
			stalls, forget, wait(6*time.Minute), stalledIs("True"), computes("chief-0"), wait(5*time.Minute), stalledIs("absent"))},
		{"is unknown with one source", given(workers(1, ""), noUsage, annotate("stall-action", "Fail")), steps(
			wait(day), stalledIs("Unknown"), says("CPU usage cannot be read (no metrics)"), is("Running Worker=1/0/0 | worker-0"), events("TFJobStalled", 0))},
		{"may fail", given(workers(1, ""), annotate("stall-action", "Fail")), steps(stalls, is("Failed | worker-0."))},
		{"is no success before the workers have finished", given(chief, workers(1, ""), annotate("stall-action", "Succeed")), steps(
			stalls, omits("Succeeded"), exit("worker-0", 0), wait(10*time.Minute), is("Succeeded Chief=0/1/0 Worker=0/1/0 | chief-0. worker-0"))},
		{"may restart all, once", given(workers(2, ""), annotate("stall-action", "Restart"), runPolicy(`"backoffLimit":0`)), steps(
			exit("worker-1", 0), wait(10*time.Minute), is("Running Worker=2/0/0 | worker-0*2 worker-1*2"), stalledIs("absent"),
			wait(10*time.Minute), is("Failed | worker-0*2. worker-1*2."), says("stalled again"))},
		{"however long its pods then wait", given(workers(2, ""), annotate("stall-action", "Restart")), steps(
			downFor(3*time.Hour, wait(10*time.Minute)), is("Running Worker=2/0/0 | worker-0*2 worker-1*2"),
			wait(10*time.Minute), is("Failed | worker-0*2. worker-1*2."), says("stalled again"))},
		{"and again if that helped", given(workers(1, ""), annotate("stall-action", "Restart")), steps(
			wait(10*time.Minute), computes("worker-0"), wait(2*time.Hour), rests("worker-0"), wait(10*time.Minute), is("Running Worker=1/0/0 | worker-0*3"))},
	})
}

func TestChiefThatHangsAfterTheTraining(t *testing.T) {
	job := together(role("Chief", 1, "OnFailure"), ps, workers(1, ""), runPolicy(`"backoffLimit":0`))
	trained, leftAlone := exit("worker-0", 0), is("Running Chief=1/0/0 PS=1/0/0 Worker=0/1/0 | chief-0 ps-0 worker-0")
	tell(t, []story{
		{"runs again, and ends the job by its own exit", given(job), steps(
			trained, wait(9*time.Minute), leftAlone, wait(time.Minute), is("Running Chief=1/0/0 PS=1/0/0 Worker=0/1/0 | chief-0*2 ps-0 worker-0"),
			exit("chief-0", 0), is("Succeeded Chief=0/1/0 PS=0/1/0 Worker=0/1/0 | chief-0*2 worker-0"))},
		{"fails it by hanging again", given(job), steps(
			trained, wait(10*time.Minute), forget, wait(10*time.Minute), is("Failed Worker=0/1/0 | chief-0*2. ps-0. worker-0"))},
		{"is not hidden by a worker's sidecar", given(job, computes("worker-0")), steps(
			exitBesideSidecar("worker-0", 0), wait(10*time.Minute), is("Running Chief=1/0/0 PS=1/0/0 Worker=1/0/0 | chief-0*2 ps-0 worker-0"))},
		{"is not one that exports", given(job, computes("chief-0")), steps(trained, wait(2*day), leftAlone, stalledIs("absent"))},
		{"or waits for its servers", given(job, computes("ps-0")), steps(trained, wait(day), leftAlone)},
		{"is only reported if nothing can be seen", given(job, blind), steps(trained, wait(2*day), leftAlone, stalledIs("True"), says("cannot tell whether it is at work"))},
		{"under Never", given(job, chief), steps(trained, wait(day), leftAlone, stalledIs("True"))},
		{"or if the user says so", given(job, annotate("stall-action", "Report")), steps(trained, wait(day), leftAlone, stalledIs("True"))},
		{"an early warning brings no early restart", given(job, annotate("stall-grace", "1m")), steps(trained, wait(9*time.Minute), leftAlone, stalledIs("True"))},
		{"the user's own action needs no proof", given(job, blind, annotate("stall-action", "Succeed")), steps(trained, wait(10*time.Minute), says("Succeeded ("))},
	})
}
