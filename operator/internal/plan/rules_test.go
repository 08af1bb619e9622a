package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func rules(text string) option { return annotate("failure-rules", text) }

func TestFailureRules(t *testing.T) {
	none, two := runPolicy(`"backoffLimit":0`), runPolicy(`"backoffLimit":2`)
	group := annotate("restart-scope", "Group")
	tell(t, []story{
		{"FailJob", given(chief, workers(1, "ExitCode"), rules("FailJob role=Worker exit=130-137")), steps(
			exit("worker-0", 138), says("Running ("), exit("worker-0", 137), says("Failed ("))},
		{"the first that matches", given(chief, ps, rules("Retry role=PS; FailJob")), steps(
			exit("ps-0", 1), is("Running Chief=1/0/0 PS=1/0/0 | chief-0 ps-0*2"), exit("chief-0", 1), says("Failed ("))},
		{"Retry counts", given(workers(1, ""), two, rules("Retry exit=1")), steps(
			repeat(2, exit("worker-0", 1)), says("Running ("), exit("worker-0", 1), says("backoff limit"))},
		{"Ignore does not", given(workers(1, ""), none, rules("Ignore exit=42")), steps(
			repeat(3, exit("worker-0", 42)), is("Running Worker=1/0/0 | worker-0*4"), exit("worker-0", 1), says("Failed ("))},
		{"a limit is for each replica", given(workers(2, ""), rules("Ignore limit=2")), steps(
			repeat(2, exit("worker-0", 1)), repeat(2, exit("worker-1", 1)), says("Running ("), exit("worker-1", 1), says("Failed ("))},
		{"RestartAll counts once, and takes in the echoes", given(chief, workers(2, ""), two, rules("RestartAll exit=75")), steps(
			together(exit("worker-0", 75), exit("worker-1", 1)), is("Running Chief=1/0/0 Worker=2/0/0 | chief-0*2 worker-0*2 worker-1*2"),
			exit("chief-0", 75), says("after 2 restart(s)"), exit("chief-0", 75), wait(time.Minute), says("backoff limit"))},
		{"its limit is for the job", given(workers(2, ""), rules("RestartAll limit=1")), steps(
			exit("worker-0", 1), says("Running ("), exit("worker-1", 1), says("Failed ("))},
		{"for an evaluator too", given(chief, evaluator, rules("RestartAll")), steps(
			exit("evaluator-0", 1), is("Running Chief=1/0/0 Evaluator=1/0/0 | chief-0*2 evaluator-0*2"))},
		{"a disruption matches only by its reason", given(chief, ps, rules("FailJob")), steps(
			drain("ps-0"), exit("chief-0", 1), says("Running ("))},
		{"and may then fail the job", given(chief, ps, rules("FailJob role=PS reason=Preempted")), steps(
			drain("ps-0"), says("pod j-ps-0 was stopped (EvictionByEvictionAPI)"), says("Failed ("))},
		{"or restart it at no cost", given(chief, ps, none, rules("RestartAll reason=Preempted,Deleted")), steps(
			drain("ps-0"), vanish("ps-0"), is("Running Chief=1/0/0 PS=1/0/0 | chief-0*3 ps-0*3"), sumsUp("1 preemption, 1 deletion"))},
		{"or count", given(workers(1, ""), two, rules("Retry reason=Preempted,Deleted")), steps(
			drain("worker-0"), vanish("worker-0"), says("after 2 restart(s)"), drain("worker-0"), says("backoff limit"))},
		{"a crash in place fails the job", given(workers(1, "OnFailure"), rules("FailJob exit=1")), steps(
			backsOff("worker-0"), says("Failed ("), says("exited with code 1"))},
		{"or moves the pod, and counts once", given(workers(1, "OnFailure"), two, rules("Retry")), steps(
			crashed("worker-0", 1, time.Hour), backsOff("worker-0"), is("Running Worker=1/0/0 | worker-0*3"), backsOff("worker-0"), says("backoff limit"))},
		{"peers that die of that move stay, and cost nothing", given(workers(2, "OnFailure"), two, rules("Retry")), steps(
			manual, crashed("worker-0", 1, time.Hour), wait(2*time.Minute), crashed("worker-1", 1, time.Hour), automatic, wait(time.Minute),
			crashed("worker-1", 2, time.Hour), is("Running Worker=2/0/0 | worker-0*2 worker-1"), says("after 1 restart(s)"),
			wait(time.Minute), crashed("worker-1", 3, time.Hour), says("after 2 restart(s)"))},
		{"or costs nothing", given(workers(1, "OnFailure"), none, rules("Ignore")), steps(
			repeat(3, backsOff("worker-0")), is("Running Worker=1/0/0 | worker-0*4"))},
		{"a rule that is added later leaves an old crash alone", given(workers(1, "OnFailure")), steps(
			crashed("worker-0", 1, time.Hour), rules("FailJob"), is("Running Worker=1/0/0 | worker-0"))},
		{"Ignore in a group", given(workers(2, ""), group, none, rules("Ignore exit=42")), steps(
			together(exit("worker-0", 42), exit("worker-1", 1)), is("Running Worker=2/0/0 | worker-0*2 worker-1*2"))},
		{"FailJob in a group", given(workers(2, "ExitCode"), group, rules("FailJob exit=139")), steps(
			together(exit("worker-0", 137), exit("worker-1", 139)), says("Failed ("))},
		{"a success is no failure", given(workers(1, ""), rules("Retry")), steps(exit("worker-0", 0), says("Succeeded ("))},
	})
}

func outOfMemory(pod string) option {
	return together(exit(pod, 137), edit(pod, func(p *corev1.Pod) { p.Status.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled" }))
}

func TestMemoryCeiling(t *testing.T) {
	sized := template("Worker", `"resources":{"limits":{"memory":"2Gi"},"requests":{"memory":"1Gi"}},`, "")
	ceiling, none := annotate("memory-ceiling", "6Gi"), runPolicy(`"backoffLimit":0`)
	has := func(limit, request string) option {
		return holds(podKey("worker-0"), `"limits":{"memory":"`+limit+`"},"requests":{"memory":"`+request+`"}`)
	}
	oom := outOfMemory("worker-0")
	inPlace := together(backsOff("worker-0"), edit("worker-0", func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
	}))
	shrunk := edit("worker-0", func(p *corev1.Pod) { p.Spec.Containers[0].Resources = twoGi })
	tell(t, []story{
		{"doubles at no cost, up to the ceiling", given(sized, ceiling, none), steps(
			oom, has("4Gi", "3Gi"), oom, has("6Gi", "5Gi"), drain("worker-0"), has("6Gi", "5Gi"), oom, says("Failed ("), says("3 memory kills"))},
		{"under OnFailure too", given(sized, ceiling, none), steps(inPlace, has("4Gi", "3Gi"), says("Running ("))},
		{"peers that die of it run again", given(chief, sized, ceiling), steps(oom, exit("chief-0", 1), says("Running ("))},
		{"with its group", given(chief, sized, ceiling, none, annotate("restart-scope", "Group")), steps(
			together(oom, exit("chief-0", 1)), has("4Gi", "3Gi"), is("Running Chief=1/0/0 Worker=1/0/0 | chief-0*2 worker-0*2"))},
		{"before any rule", given(sized, ceiling, rules("FailJob reason=OOMKilled")), steps(repeat(2, oom), says("Running ("), oom, says("Failed ("))},
		{"not for another exit", given(sized, ceiling), steps(exit("worker-0", 137), says("Failed ("))},
		{"nor under Kueue", given(sized, ceiling, queue), steps(oom, says("Failed ("))},
		{"nor with no figure to double", given(workers(1, ""), ceiling), steps(oom, says("Failed ("))},
		{"nor for ever, where admission undoes it", given(sized, ceiling), steps(oom, together(shrunk, oom), says("Failed ("))},
		{"a limit that admission gave", given(workers(1, ""), ceiling), steps(together(shrunk, oom), holds(podKey("worker-0"), `"limits":{"memory":"4Gi"}`))},
	})
}

var twoGi = corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}}

func TestStartDeadline(t *testing.T) {
	job := given(chief, ps, manual, annotate("start-deadline", "1h"))
	late := together(says("Failed (TFJobStartDeadlineExceeded)"), automatic)
	tell(t, []story{
		{"frees what the job holds", append(given(runPolicy(`"cleanPodPolicy":"None"`)), job...), steps(
			begin("ps-0"), wait(time.Hour), omits("Failed"), wait(time.Second), says("only 1 of its 2 training pod(s)"), says("NotScheduled"),
			late, is("Failed | ps-0."), services(0))},
		{"ends with the start", job, steps(automatic, manual, vanish("ps-0"), wait(2*time.Hour), omits("Failed"))},
		{"not with a restart before it", job, steps(rejectedBy("a", "ps-0"), says("Restarting ("), wait(61*time.Minute), late)},
		{"begins again at a resumption", job, steps(automatic, suspend, wait(2*time.Hour), manual, resume, wait(time.Hour), omits("Failed"), wait(time.Second), late)},
		{"a start that is seen late counts", job, steps(together(begin("chief-0"), begin("ps-0"), skip(2*time.Hour)), says("Running ("))},
		{"one that is added later leaves a restart alone", given(chief, ps), steps(
			manual, vanish("ps-0"), wait(2*time.Hour), annotate("start-deadline", "1h"), omits("Failed"))},
	})
}
