package diagnose

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
)

func printed(r Result) string {
	var out bytes.Buffer
	r.Print(&out)
	return out.String()
}

func at(g Gomega, text string) (t time.Time) {
	if text != "" {
		g.Expect(t.UnmarshalText([]byte(text))).To(Succeed())
	}
	return t
}

func TestSituationsFromPublicReports(t *testing.T) {
	for _, c := range []struct{ name, at, want, says string }{
		{"crash-behind-proxy.yaml", "2027-01-01T06:09:59Z", "", `Note: .*crashed.*logs train-ps-0 -c tensorflow`},
		{"crash-behind-proxy.yaml", "2027-01-01T07:09:59Z", "sidecar sidecar-blocks-completion",
			`(?s)has crashed.*Next .*train-ps-0 -c tensorflow`},
		{"describe-output-refused.yaml", "", "podgroup-churn podgroup-churn-after-finish", `600 times`},
		{"gated-pod.yaml", "2027-01-01T09:00:52Z", "scheduling-gate", `(?s)kueue.x-k8s.io/topology.*1 pod and 1 GPU`},
		{"job-alone-ps-still-active.yaml", "2026-05-05T10:00:00Z", "leaked-pods? default-clean-policy-leaves-ps", `does not show its pods`},
		{"job-and-events-no-status.yaml", "", "unschedulable?", `the claim "data" is missing`},
		{"kubelet-rejects-every-pod.yaml", "2027-01-01T06:04:02Z", "pod-rejected", `UnexpectedAdmissionError`},
		{"leak-hides-the-cause.yaml", "", "out-of-memory, leaked-pods default-clean-policy-leaves-ps", `Fixed in +tfjoblab\n`},
		{"never-reaches-its-peer.yaml", "2027-01-01T09:04:53Z", "peer-unreachable?, stalled?", `waiting for train-ps-0`},
		{"one-clock-ahead.yaml", "", "", `some-node has the time`},
		{"one-clock-ahead.yaml", "2026-12-26T09:10:54Z", "", `0 in trouble`},
		{"plain-log-refused.yaml", "", "elastic-clash? elastic-version-mismatch", `inconsistent update`},
		{"pod-name-taken.yaml", "2027-01-01T06:11:47Z", "name-taken", `train-worker-1 belongs to an earlier job.*example.com/hold`},
		{"queued-for-ever.yaml", "2027-01-01T09:00:40Z", "", `Note: .*the queue team-a.*get workloads`},
		{"resource-claim-missing.json", "2027-01-01T09:00:00Z", "resource-claim", `template "gpus"`},
		{"victim-blamed.yaml", "2027-01-01T06:02:23Z", "", `Note: .*train-worker-1 was deleted, and then.*restart-scope`},
		{"working-evaluator.yaml", "", "", `0 in trouble`},
		{"working-evaluator.yaml", "2027-01-01T09:00:00Z", "", `0 in trouble`},
	} {
		g := NewWithT(t)

		result := diagnose(g, at(g, c.at), file(g, c.name))

		g.Expect(gist(result)).To(Equal(c.want), c.name)
		g.Expect(printed(result)).To(And(MatchRegexp(c.says), Not(ContainSubstring(" delete "))), c.name)
	}
}

func TestWhatPeoplePaste(t *testing.T) {
	eachLine := func(format string) func(string) string {
		return func(s string) string { return regexp.MustCompile(`(?m)^.*$`).ReplaceAllString(s, format) }
	}
	wide := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	forms := map[string]func(string) string{
		"indented": eachLine("    $0"), "quoted": eachLine("> $0"), "quoted twice": eachLine("> > $0"), "boxed": eachLine("│ $0   │"),
		"coloured": eachLine("\x1b[32m$0\x1b[0m"), "with spaces at the ends": eachLine("$0  "),
		"fenced":      func(s string) string { return "It hangs:\n\n```console\n" + s + "```\nAny idea?\n" },
		"from a page": func(s string) string { return strings.ReplaceAll(s, "  ", "\u00a0\u00a0") },
		"old Mac":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"Notepad":     func(s string) string { return "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(s), "\n", "\r\n") },
		"PowerShell":  func(s string) string { s, _ = wide.String(strings.ReplaceAll(s, "\n", "\r\n")); return s },
	}
	unindented := regexp.MustCompile(`(?m)^ +`)
	for _, c := range []struct{ name, want, says string }{
		{"describe-job.txt", "podgroup-churn podgroup-churn-after-finish", `(?s)^ml/train: .*Fixed in +kubeflow-v1.3.0`},
		{"plain-log.txt", "elastic-clash? elastic-version-mismatch", `To confirm +kubectl logs`},
		{"table-and-counts.txt", "leaked-pods? ps-outlives-job", `(?s)^ranker-0412: .*cleanPodPolicy is All.*does not show its conditions`},
		{"boxed-status.txt", "suspension-stuck? suspend-with-ttl",
			`(?s)^vision/resnet: .*room for a more urgent.*confirm +kubectl -n vision get tfjob`},
		{"describe-pod.txt", "out-of-memory, crash-loop", `(?s)^speech/asr: .*1 pod, 1.5 CPUs and 2 GPUs`},
		{"pod-events.txt", "unschedulable", `Insufficient nvidia.com/gpu`},
		{"tables.txt", "image-pull, absent-operator?, hung-chief? stuck-running-after-training", `bert:latets`},
		{"log-and-usage.txt", "peer-unreachable?, stalled?", `(?s)^ads/ctr: .*ctr-worker-0 uses 2m of CPU`},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			text := file(g, c.name)

			result := diagnose(g, time.Time{}, text)

			g.Expect(gist(result)).To(Equal(c.want))
			g.Expect(printed(result)).To(And(MatchRegexp(c.says), Not(MatchRegexp(" delete |not-for-output"))))
			for name, save := range forms {
				g.Expect(printed(diagnose(g, time.Time{}, save(text)))).To(Equal(printed(result)), name)
			}
			g.Expect(gist(diagnose(g, time.Time{}, unindented.ReplaceAllString(text, "")))).To(Equal(c.want), "with no indentation")
		})
	}
}

func TestALineOrTwoIsEnough(t *testing.T) {
	const forbidden = `E0101 00:00:00.0 1 x.go:1] things is forbidden: User "system:serviceaccount:ml:`
	for _, c := range []struct{ text, want, says string }{
		{"F0101 kernel.cc:9] status: Internal: out of memory", "out-of-memory?", "Internal: out of memory"},
		{"W allocator.cc:9] Allocator ran out of memory, which is no failure\nx-worker-0 1/1 Running 0 1m", "", "0 in trouble"},
		{"Check failed: rank < 5", "", "Note: .*Check failed: rank"},
		{"task:1 current incarnation doesn't match with one in the group", "peer-unreachable?", "(?s)restarted alone.*restart-scope"},
		{forbidden + `training-operator" cannot get leases`, "absent-operator?", "Evidence +The input has the error"},
		{`{"level":"error","msg":"x is forbidden: no owner: User \"system:serviceaccount:ml:tf-job-operator\" cannot update y"}`,
			"absent-operator?", "cannot update"},
		{forbidden + `runner" cannot create resource "tfjobs"`, "admission", "may not create it"},
		{"...\nStatus:  Failed\nReason:  Evicted\nMessage: The node was low on resource: memory.\n...", "evicted", "low on resource"},
		{"[{'message': 'TFJob ml/j has failed because 1 Chief replica(s) failed.', 'type': 'Failed'}]", "", "Note: ml/j failed.*1 Chief"},
	} {
		g := NewWithT(t)

		result := diagnose(g, time.Time{}, c.text+"\n")

		g.Expect(gist(result)).To(Equal(c.want), c.text)
		g.Expect(printed(result)).To(MatchRegexp(c.says))
	}
}

func TestADumpMayBePastedToo(t *testing.T) {
	g := NewWithT(t)
	text := file(g, "oom"+v194)
	for _, margin := range []string{"", "    ", "> "} {
		pasted := "This is all:\n" + regexp.MustCompile(`(?m)^`).ReplaceAllString(text, margin) + "\nThanks!\n" + file(g, "describe-job.txt")
		g.Expect(gist(diagnose(g, time.Time{}, pasted))).To(Equal("podgroup-churn podgroup-churn-after-finish, out-of-memory"))
	}
	beside := diagnose(g, time.Time{}, "Epoch 1: done: yes\n[\n  1, 2]\n{\n  \"cluster\": {\n", text)
	g.Expect(gist(beside)).To(Equal("out-of-memory"))
	g.Expect(beside.Notes).To(ContainElement(HavePrefix("<stdin> was not used")))
}

func TestReasoning(t *testing.T) {
	const (
		node      = "nodeName: a"
		worker    = "tfReplicaSpecs: {Worker: {}}"
		pair      = "tfReplicaSpecs: {Worker: {replicas: 2}}"
		led       = "tfReplicaSpecs: {Chief: {}, Worker: {}}"
		served    = "tfReplicaSpecs: {Chief: {}, Worker: {}, PS: {}}"
		suspended = "conditions: [{type: Suspended, status: 'True'}]"
		refused   = "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no room}]"
		silent    = "[pod/j-worker-0/tensorflow] 2026-01-01T00:11:00Z step 5\n"
		ownedByJ  = "metadata: {name: w, namespace: n1, ownerReferences: [{kind: TFJob, name: j, uid: u}]}, "
	)
	alive := func() cluster { return job(worker, isRunning).pod("worker-0", node, runs) }
	succeeded := func() cluster {
		return job(served, ended("Succeeded", "")).pod("chief-0", node, exited("Succeeded", 0)).pod("worker-0", node, runs).
			pod("ps-0", node, runs)
	}
	for name, c := range map[string]struct {
		cluster
		text, want, says string
	}{
		"a job may survive a worker beside its chief": {
			job(led, isRunning).pod("chief-0", node, runs).pod("worker-0", node, exited("Failed", 1)), "", "", "goes on without j-worker-0"},
		"an exit code on which the sources disagree is not final": {
			job("tfReplicaSpecs: {Worker: {restartPolicy: ExitCode}}", "conditions: [{type: Restarting, status: 'True'}]").
				pod("worker-0", node, exited("Failed", 42)), "", "not-advancing?", "exited 42"},
		"an init container that never ends": {
			job(worker, "conditions: [{type: Created, status: 'True'}]").
				pod("worker-0", node, "phase: Pending, initContainerStatuses: [{name: fetch, state: {running: {}}}]"),
			"", "not-advancing?", "logs j-worker-0 -c fetch"},
		"a reason of the operator's that is new": {
			job(worker, "conditions: [{type: Blocked, status: 'True', reason: Novel, message: something new}]"), "", "not-advancing",
			"Novel.: something new"},
		"the operator's word that a job is stalled": {
			job(worker, "conditions: [{type: Stalled, status: 'True', message: its 1 training pod(s) have been idle}]").
				pod("worker-0", node, runs),
			"", "stalled", "(?s)been idle.*stall-action"},
		"a stall of which the operator could not see everything": {
			job(worker, "conditions: ["+ourLedger+"{type: Stalled, status: Unknown, message: no usage}]").pod("worker-0", node, runs),
			"", "stalled?", "no usage"},
		"a job that the operator failed for its hang": {
			job(led, "conditions: [{type: Failed, status: 'True', message: 'every worker has succeeded, and its chief has been idle'}]"),
			"", "hung-chief stuck-running-after-training", "because it hung"},
		"containers that restart together": {
			job(worker, isRunning).
				pod("worker-0", node, "phase: Running, containerStatuses: [{name: tensorflow, state: {waiting: {reason: RestartingAllContainers}}}]"),
			"", "", "0 in trouble"},
		"attempts that fail one after another": {
			alive().lost("Failed", 50, 55, 59), "", "crash-loop", "(?s)3 times in a row.*the node a.*KeyError: 2.*had some losses"},
		"attempts that run out of memory":   {alive().lost("OOMKilled", 50, 55, 59), "", "out-of-memory", "memory-ceiling"},
		"a streak that may be over":         {alive().lost("Preempted", 51, 52, 53), "", "evicted?", "get configmap j-attempts"},
		"preemptions that a job gets over":  {alive().lost("Preempted", 10, 30, 59), "", "", "Note: n1/j has had some losses"},
		"somebody else's ConfigMap is left": {append(alive(), "{kind: ConfigMap, data: {a: [1]}}"), "", "", "0 in trouble"},
		"the log of a failed pod that is gone": {
			job(worker, "conditions: ["+ourLedger+"{type: Failed, status: 'True', message: 'j-worker-0 exited. Attempts (Counted): 1'}]").
				lost("Failed", 10), "", "", "exited. The log that j-worker-0 left .* KeyError: 0"},
		"a missed start-deadline": {
			job(worker, "conditions: [{type: Failed, status: 'True', reason: TFJobStartDeadlineExceeded, message: 'Late. ErrImagePull: no'}]"),
			"", "image-pull", "start-deadline"},
		"a silent log":         {alive(), silent, "stalled?", "nothing for 49m"},
		"silent and idle":      {alive(), silent + "j-worker-0 0m 1Mi", "stalled", "uses 0m"},
		"silent and busy":      {alive(), silent + "j-worker-0 900m 1Mi", "", "0 in trouble"},
		"no log at all":        {alive(), "", "", "a hang cannot be ruled out"},
		"a worker may work on": {succeeded(), "", "leaked-pods? default-clean-policy-leaves-ps", "Next +kubectl -n n1 logs"},
		"a worker works on":    {succeeded(), "j-worker-0 900m 1Mi", "", "0 in trouble"},
		"a worker idles": {
			succeeded(), silent + "j-worker-0 0m 1Mi", "leaked-pods default-clean-policy-leaves-ps", "delete pod j-worker-0 j-ps-0\n"},
		"a peer that was reached in the end": {
			alive(),
			"[pod/j-worker-0/tensorflow] 2026-01-01T00:00:02Z j-ps-0: no such host\n[pod/j-worker-0/tensorflow] 2026-01-01T00:00:03Z loading\n",
			"stalled?", "ends with: loading"},
		"an evaluator that has yet to start": {
			job("tfReplicaSpecs: {Chief: {}, Evaluator: {}}", ended("Succeeded", "")).pod("chief-0", node, exited("Succeeded", 0)).
				pod("evaluator-0", "", "phase: Pending"), "", "leaked-pods? default-clean-policy-leaves-ps", "Next +kubectl -n n1 logs"},
		"a sidecar does not hide a hung chief": {
			job(led, isRunning).pod("chief-0", node, runs).
				pod("worker-0", node, strings.TrimSuffix(exited("Running", 0), "]")+", {name: istio-proxy, state: {running: {}}}]"),
			"", "sidecar sidecar-blocks-completion, hung-chief? stuck-running-after-training", "istio-proxy"},
		"pods that the operator has stopped are no cause": {
			job(led, ended("Failed", ourLedger)).pod("worker-0", node, exited("Failed", 3)).
				pod("chief-0", node, "reason: DeadlineExceeded, "+exited("Failed", 143)), "", "", "first j-worker-0 exited 3"},
		"a failed pod that left no trace": {
			job(worker, ended("Failed", "")+", replicaStatuses: {Worker: {failed: 1}}"), "", "stopped-pod-decided? stopped-pod-fails-job", "spot"},
		"a peer that has taken a vanished pod's place in the count": {
			job(pair, ended("Failed", "")+", replicaStatuses: {Worker: {failed: 1}}").pod("worker-0", node, exited("Failed", 1)),
			"", "stopped-pod-decided? stopped-pod-fails-job", "j-worker-1 is gone"},
		"a crash beside a pod that the operator may have cleaned up": {
			job(pair+", runPolicy: {cleanPodPolicy: Running}", ended("Failed", "")+", replicaStatuses: {Worker: {failed: 1}}").
				pod("worker-0", node, exited("Failed", 1)), "", "", "first j-worker-0 exited 1"},
		"a chief that died of a worker which has been replaced": {
			job(led, ended("Failed", "")).pod("chief-0", node, exited("Failed", 1)).
				event("TFJob", "j", "reason: ExitedWithCode, message: 'Pod: n1.j-worker-0 exited with code 143', lastTimestamp: "+early),
			"", "stopped-pod-decided? stopped-pod-fails-job", "j-worker-0 was ended by a signal"},
		"a worker that saved its checkpoint for a preemption": {
			job(worker, ended("Failed", "")).pod("worker-0", node, exited("Failed", 42)),
			"", "stopped-pod-decided? stopped-pod-fails-job", "PreemptionCheckpointHandler"},
		"a memory kill shortly before a peer failed the job": {
			job(worker, ended("Failed", ourLedger)).lost("OOMKilled", 5), "", "out-of-memory?", "j-worker-0 ran out of memory"},
		"a success that followed the kubelet's SIGTERM": {
			job(worker, ended("Succeeded", "")).pod("worker-0", node, exited("Succeeded", 0)).
				event("Pod", "j-worker-0", "reason: Killing, message: Stopping container tensorflow, lastTimestamp: "+early),
			"", "stopped-pod-decided? stopped-pod-taken-as-success", "Stopping container tensorflow"},
		"a success after which the kubelet stopped a sidecar": {
			job(worker, ended("Succeeded", "")).pod("worker-0", node, exited("Succeeded", 0)).
				event("Pod", "j-worker-0", "reason: Killing, message: Stopping container proxy, lastTimestamp: "+early), "", "", ""},
		"a pod that Karpenter drained": {
			job(worker, ended("Failed", "")).event("Pod", "j-worker-0", "reason: Evicted, message: 'Evicted pod: Drifted', lastTimestamp: "+early),
			"", "stopped-pod-decided stopped-pod-fails-job", "Drifted"},
		"a node is on its way": {
			job(worker, isRunning).pod("worker-0", "", refused).
				event("Pod", "j-worker-0", "reason: Nominated, lastTimestamp: '2026-01-01T00:59:00Z'"),
			"", "not-advancing?", "do not start"},
		"Kubernetes' own PodGroup": {
			append(job(worker, isRunning).pod("worker-0", "schedulingGroup: {podGroupName: g}", refused),
				"{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: g, "+born+"}, "+
					"spec: {schedulingPolicy: {gang: {minCount: 3}}}}"),
			"", "gang-waits", "needs 3 members"},
		"pod-level resources, overhead and claims": {
			job("tfReplicaSpecs: {Worker: {replicas: 2}}", isRunning).pod("worker-1", "", refused).
				pod("worker-0", node+", resources: {requests: {cpu: 8}}, overhead: {cpu: 250m}, resourceClaims: [{name: gpu}]", runs),
			"", "unschedulable", "1 pod, 8.25 CPUs and 1 resource claim"},
		"a Kueue with TFJob not enabled": {
			job(worker+", runPolicy: {suspend: true}", suspended).queued("metadata: {name: other, namespace: n1}"), "", "not-queued",
			"integrations.frameworks"},
		"a queue that does not exist": {
			job(worker+", runPolicy: {suspend: true}", suspended).
				queued(ownedByJ + "status: {conditions: [{type: QuotaReserved, status: 'False', reason: Inadmissible, message: no LocalQueue q}]}"),
			"", "not-queued", "no LocalQueue q"},
		"a queue that is full": {
			job(worker+", runPolicy: {suspend: true}", suspended).
				queued(ownedByJ + "status: {conditions: [{type: QuotaReserved, status: 'False', reason: Pending, message: 2 more needed}]}"),
			"", "", "Note: .*2 more needed"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)

			result := c.diagnose(g, c.text)

			g.Expect(gist(result)).To(Equal(c.want))
			g.Expect(printed(result)).To(MatchRegexp(c.says))
		})
	}
}

func TestAServerIsNotToBeDeletedWhileAWorkerIsLeftOutOfTheInput(t *testing.T) {
	g := NewWithT(t)
	objects := job("tfReplicaSpecs: {Chief: {}, Worker: {}, PS: {}}", ended("Succeeded", ""))[:1].pod("ps-0", "nodeName: a", runs)

	result := diagnose(g, at(g, "2026-01-01T01:00:00Z"), objects...)

	g.Expect(gist(result)).To(Equal("leaked-pods? default-clean-policy-leaves-ps"))
	g.Expect(result.Findings[0].Next).NotTo(ContainSubstring("delete"))
}

func TestLintSaysWhyAJobGetsNoPods(t *testing.T) {
	g := NewWithT(t)
	var asked []string
	builder := dump.NewBuilder(func(job []byte) []string {
		asked = append(asked, string(job))
		return []string{"no container is named so"}
	})
	g.Expect(builder.ReadFile("-", strings.NewReader(file(g, "no-operator"+ours)+file(g, "running"+ours)))).To(Succeed())

	result := Diagnose(builder.Dump("", at(g, "2027-01-01T00:00:00Z")))

	g.Expect(asked).To(ConsistOf(ContainSubstring(`"image"`)), "only the job that never ran, and all of it")
	g.Expect(gist(result)).To(Equal("invalid-job?"))
	g.Expect(result.Findings[0].Evidence).To(ConsistOf("Lint says: no container is named so"))
}

func TestManyJobsBeginWithATable(t *testing.T) {
	g := NewWithT(t)
	texts := []string{file(g, "leak-hides-the-cause.yaml")}
	for _, name := range []string{"ml" + v194, "oom" + v194, "image" + v194, "quota" + v194, "running" + v194} {
		texts = append(texts, file(g, name))
	}

	lines := strings.Split(printed(diagnose(g, at(g, "2027-01-02T00:00:00Z"), texts...)), "\n")

	g.Expect(lines[:3]).To(HaveExactElements(
		HavePrefix("FIRST CAUSE"), MatchRegexp(`^out-of-memory +2 +2 +12 +1 `), MatchRegexp(`^leaked-pods +1 +1 +4 +1 +6d14h, ml/census$`)))
}

// The file is what c0b1562 printed for these dumps.
func TestJSONKeepsEveryFieldOfVersion1(t *testing.T) {
	g := NewWithT(t)
	result := diagnose(g, at(g, "2026-12-26T09:30:00Z"), file(g, "ml"+v194), file(g, "hung-chief"+v194), file(g, "quota"+ours))
	g.Expect(result.WriteScenarios(t.TempDir())).To(Succeed())
	var out bytes.Buffer
	g.Expect(result.PrintJSON(&out)).To(Succeed())
	var old, now []map[string]any
	stored := file(g, "findings.c0b1562.json")
	g.Expect([]error{json.Unmarshal([]byte(stored), &old), json.Unmarshal(out.Bytes(), &now)}).To(HaveEach(Succeed()))

	g.Expect(now).To(HaveLen(len(old)))
	for i := range old {
		for key, value := range old[i] {
			g.Expect(now[i]).To(HaveKeyWithValue(key, BeAssignableToTypeOf(value)))
		}
		for _, key := range []string{"version", "namespace", "job", "cause", "certainty", "requirement", "operatorFault", "waste"} {
			g.Expect(now[i][key]).To(Equal(old[i][key]), key)
		}
	}
	var opened []Finding
	g.Expect(json.Unmarshal([]byte(stored), &opened)).To(Succeed())
	g.Expect(json.Marshal(opened)).To(MatchJSON(stored))
}

func FuzzDiagnose(f *testing.F) {
	files, err := dumps()
	if err != nil {
		f.Fatal(err)
	}
	for name, text := range files {
		if len(text) < 6000 && !strings.HasSuffix(name, ".gz") {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		builder := dump.NewBuilder(nil)
		if builder.ReadFile("-", strings.NewReader(text)) != nil {
			return
		}
		result := Diagnose(builder.Dump("", time.Time{}))
		if err := result.PrintJSON(io.Discard); err != nil || strings.Contains(printed(result), "\x1b") {
			t.Errorf("%v\n%s", err, printed(result))
		}
	})
}
