package plan_test

import (
	"testing"
	"time"
)

func TestSuccess(t *testing.T) {
	tell(t, []story{
		{"the chief decides", given(role("MASTER", 1, ""), ps, workers(2, "")), steps(
			exit("worker-0", 0), is("Running Master=1/0/0 PS=1/0/0 Worker=1/1/0 | master-0 ps-0 worker-0 worker-1"),
			exit("master-0", 0), wait(time.Minute), is("Succeeded Master=0/1/0 PS=0/1/0 Worker=0/2/0 | master-0 worker-0"), events("TFJobSucceeded", 1))},
		{"without one, worker 0 does", given(workers(3, "")), steps(
			exit("worker-1", 0), is("Running Worker=2/1/0 | worker-0 worker-1 worker-2"),
			exit("worker-0", 0), is("Succeeded Worker=1/2/0 | worker-0 worker-1 worker-2"))},
		{"AllWorkers remembers collected pods", given(workers(2, ""), waitAll), steps(
			exit("worker-0", 0), remove("worker-0"), is("Running Worker=1/1/0 | worker-1"),
			exit("worker-1", 0), is("Succeeded Worker=0/2/0 | worker-1"))},
		{"AllWorkers waits beside a chief", given(chief, workers(1, ""), waitAll), steps(
			exit("chief-0", 0), is("Running Chief=0/1/0 Worker=1/0/0 | chief-0 worker-0"),
			exit("worker-0", 0), is("Succeeded Chief=0/1/0 Worker=0/1/0 | chief-0 worker-0"))},
		{"for as long as it takes", given(chief, workers(1, ""), waitAll), steps(exit("chief-0", 0), wait(2*day), omits("Succeeded"), stalledIs("True"))},
		{"but for the workers of servers only while they work", given(chief, ps, workers(2, ""), waitAll, computes("worker-1")), steps(
			exit("chief-0", 0), wait(5*time.Hour), rests("worker-1"), wait(9*time.Minute), omits("Succeeded"),
			wait(time.Minute), is("Succeeded Chief=0/1/0 PS=0/1/0 Worker=0/2/0 | chief-0"), interrupted())},
		{"or for the time that the user has set", given(chief, workers(1, ""), waitAll, annotate("straggler-grace", "30m")), steps(
			exit("chief-0", 0), wait(29*time.Minute), omits("Succeeded"), wait(time.Minute), is("Succeeded Chief=0/1/0 Worker=1/0/0 | chief-0 worker-0"))},
		{"exit 0 on SIGTERM is no success", given(chief), steps(
			manual, remove("chief-0"), exit("chief-0", 0), is("Restarting | chief-0!"), automatic, is("Running Chief=1/0/0 | chief-0*2"))},
		{"a protected result outlasts its pod's deletion", given(chief, annotate("protect-results", "true")), steps(
			together(exit("chief-0", 0), remove("chief-0")), is("Succeeded Chief=0/1/0 |"))},
	})
}

func TestFailure(t *testing.T) {
	tell(t, []story{
		{"any role can fail the job", given(ps, workers(1, "")), steps(
			exit("ps-0", 1), is("Failed PS=0/0/1 | ps-0 worker-0."), says("1 PS replica(s) failed: pod j-ps-0 exited with code 1"))},
		{"a restart does not mask it", given(ps, workers(1, "ExitCode")), steps(
			together(exit("worker-0", 137), exit("ps-0", 1)), is("Failed PS=0/0/1 Worker=0/0/1 | ps-0 worker-0"))},
		{"an earlier failure beats success", given(chief, ps), steps(
			together(exit("ps-0", 1), skip(time.Second), exit("chief-0", 0)), says("Failed ("), omits("Succeeded ("))},
		{"a later one does not", given(chief, ps), steps(
			together(exit("chief-0", 0), skip(time.Second), exit("ps-0", 1)), says("Succeeded ("), omits("Failed ("))},
		{"a dynamic worker may fail", given(workers(2, "ExitCode"), dynamic), steps(
			exit("worker-0", 1), is("Running Worker=1/0/1 | worker-0 worker-1"),
			exit("worker-1", 0), is("Succeeded Worker=0/1/1 | worker-0 worker-1"))},
		{"and does not run again", given(workers(2, ""), dynamic), steps(exit("worker-1", 1), remove("worker-1"), is("Running Worker=1/0/1 | worker-0"))},
		{"but not all of them", given(workers(2, ""), dynamic), steps(
			exit("worker-0", 1), exit("worker-1", 1), is("Failed Worker=0/0/2 | worker-0 worker-1"))},
	})
}

func TestDeadline(t *testing.T) {
	minute := runPolicy(`"activeDeadlineSeconds":60`)
	tell(t, []story{
		{"fires on a quiet job", given(chief, minute), steps(wait(59*time.Second), omits("Failed"), wait(time.Second), is("Failed | chief-0."), says("deadline"))},
		{"runs while the gang waits", given(chief, minute, gang("volcano")), steps(is("Created |"), wait(time.Minute), is("Failed |"))},
		{"spares a job that ended in time", given(chief, minute), steps(together(exit("chief-0", 0), skip(time.Hour)), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"whatever the node's clock", given(chief, minute, skew(time.Hour)), steps(exit("chief-0", 0), is("Succeeded Chief=0/1/0 | chief-0"))},
		{"starts anew on resume", given(chief, minute), steps(suspend, wait(time.Hour), resume, wait(59*time.Second), omits("Failed"), wait(time.Second), is("Failed | chief-0*2."))},
		{"does not overflow", given(chief, runPolicy(`"activeDeadlineSeconds":9223372036854775807`)), steps(wait(time.Hour), omits("Failed"))},
	})
}

func TestSuspend(t *testing.T) {
	tell(t, []story{
		{"from birth", given(chief, suspend), steps(is("Suspended |"), services(0), events("TFJobSuspended", 1), resume, is("Running Chief=1/0/0 | chief-0"))},
		{"whatever the policy and the TTL", given(chief, runPolicy(`"cleanPodPolicy":"None","ttlSecondsAfterFinished":0`)), steps(
			suspend, wait(time.Hour), is("Suspended |"), services(0))},
		{"active until the pods are gone", given(chief), steps(manual, suspend, is("Suspended Chief=1/0/0 | chief-0!"), automatic, is("Suspended |"))},
		{"a quick resume waits for all old pods", given(chief, ps), steps(
			manual, suspend, resume, exit("chief-0", 143), vanish("chief-0"), is("Created | ps-0!"),
			automatic, is("Running Chief=1/0/0 PS=1/0/0 | chief-0*2 ps-0*2"))},
		{"finished workers run again", given(chief, workers(1, "")), steps(
			exit("worker-0", 0), suspend, resume, is("Running Chief=1/0/0 Worker=1/0/0 | chief-0*2 worker-0*2"))},
		{"a result is not thrown away", given(chief), steps(together(exit("chief-0", 0), suspend), is("Succeeded Chief=0/1/0 | chief-0"))},
	})
}
