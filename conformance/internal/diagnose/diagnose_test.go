package diagnose

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// dumps holds the files of testdata and of its archive, by name. testdata/README.md says how they were taken.
var dumps = sync.OnceValues(func() (map[string]string, error) {
	files := map[string]string{}
	loose, _ := filepath.Glob("testdata/*.*")
	below, _ := filepath.Glob("testdata/*/*.*")
	for _, path := range append(loose, below...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[filepath.Base(path)] = string(data)
	}
	packed, err := gzip.NewReader(strings.NewReader(files["dumps.tar.gz"]))
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(packed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(archive)
		if files[header.Name] = string(data); err != nil {
			return nil, err
		}
	}
})

func file(g Gomega, name string) string {
	files, err := dumps()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files[name]).NotTo(BeEmpty(), name)
	return files[name]
}

// taken reads the time in a dump's first line.
func taken(g Gomega, text string) time.Time {
	first, _, _ := strings.Cut(text, "\n")
	at, err := time.Parse(time.RFC3339, first[strings.LastIndex(first, " ")+1:])
	g.Expect(err).NotTo(HaveOccurred())
	return at
}

func diagnose(g Gomega, at time.Time, texts ...string) Result {
	builder := dump.NewBuilder(nil)
	for _, text := range texts {
		g.Expect(builder.ReadFile("-", strings.NewReader(text))).To(Succeed())
	}
	return Diagnose(builder.Dump("", at))
}

// gist words findings as "cause", with "?" if it is suspected, and the requirement if the operator breaks it.
func gist(r Result) string {
	var words []string
	for _, f := range r.Findings {
		word := f.Cause + map[Certainty]string{Suspected: "?"}[f.Certainty]
		if f.OperatorFault {
			word += " " + f.Requirement
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

const (
	v194 = ".kubeflow-v1.9.4.yaml"
	ours = ".tfjoblab.yaml"
)

var troubled = func() map[string]string {
	all := map[string]string{
		"ml" + v194:                        "leaked-pods default-clean-policy-leaves-ps",
		"hung-chief" + v194:                "hung-chief? stuck-running-after-training",
		"suspend-ttl.kubeflow-v1.8.0.yaml": "suspension-stuck suspend-with-ttl",
		"churn.kubeflow-v1.2.1.yaml":       "podgroup-churn? podgroup-churn-after-finish",

		"deadline" + v194:        "deadline-ignored deadline-never-fires",
		"init-loop" + v194:       "crash-loop init-crashloop-escapes-backoff",
		"retry-loop" + v194:      "unschedulable, crash-loop exitcode-ignores-backoff-limit",
		"long-name" + v194:       "service-refused name-too-long-for-children",
		"unnamed-port" + v194:    "service-refused unnamed-port-breaks-service",
		"no-decider" + v194:      "no-decider no-decider-never-ends",
		"sidecar" + v194:         "sidecar? sidecar-blocks-completion",
		"no-operator" + ours:     "absent-operator?",
		"unseen-end" + ours:      "absent-operator?",
		"unseen-deletion" + ours: "absent-operator?",
		"unseen-suspend" + ours:  "absent-operator?",
		"unseen-service" + ours:  "missing-service? deleted-service-comes-back",
		"expired" + ours:         "ttl-ignored? ttl-not-honoured",
	}
	for name, want := range map[string]string{
		"always": "restarts-when-done", "bad-pod": "admission", "no-account": "admission", "pod-security": "admission", "quota": "quota",
		"crash-loop": "crash-loop", "oom": "out-of-memory", "image": "image-pull", "unschedulable": "unschedulable",
		"gang-no-room": "gang-waits", "gang-quota": "quota", "gang-too-large": "gang-too-large",
		"keeps-ps": "leaked-pods", "orphans": "orphaned-pods", "held": "stuck-deleting?",
	} {
		all[name+v194], all[name+ours] = want, want
	}
	return all
}()

func TestEachTroubleGetsItsCause(t *testing.T) {
	for name, want := range troubled {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			text := file(g, name)

			result := diagnose(g, taken(g, text), text)

			g.Expect(gist(result)).To(Equal(want))
			for _, f := range result.Findings {
				g.Expect(f.Evidence).NotTo(BeEmpty())
				g.Expect(f.Reports).NotTo(BeEmpty())
				g.Expect(f.Next).To(MatchRegexp(`^(kubectl|tfjoblab) `))
				g.Expect(f.Certainty == Suspected && f.Settle == "").To(BeFalse(), "a suspicion must say what would confirm it")
				if strings.Contains(f.Next, " delete ") {
					g.Expect(f.Next).To(MatchRegexp(`delete pod( \S+-ps-\d)+$`), "only a server whose training is over has nothing to lose")
				}
			}
		})
	}
}

func TestAHealthyJobGetsNoFinding(t *testing.T) {
	names := []string{
		"suspended.kubeflow-v1.8.0.yaml", "gang-running.kubeflow-v1.2.1.yaml", "gang-succeeded.kubeflow-v1.2.1.yaml",
		"just-created" + ours, "sidecar" + ours, // The operator ends that one after its grace period.
	}
	for _, name := range strings.Fields(`born-suspended initializing running with-sidecar one-worker-done restarted-once gang-running
		suspended resumed succeeded gang-succeeded cleaned failed stopping managed-elsewhere`) {
		names = append(names, name+v194, name+ours)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			text := file(g, name)
			times := []time.Time{{}, taken(g, text)}
			if !regexp.MustCompile(`^(just-created|sidecar|stopping|gang-succeeded|initializing)`).MatchString(name) { // Those have a timer running.
				times = append(times, taken(g, text).Add(30*24*time.Hour))
			}
			for _, at := range times {
				g.Expect(diagnose(g, at, text).Findings).To(BeEmpty(), "at %s", at)
			}
		})
	}
}

func TestOnlyLogsShowAClashOfVersions(t *testing.T) {
	g := NewWithT(t)
	text := file(g, "elastic"+v194)

	without := diagnose(g, time.Time{}, text)
	g.Expect(without.Findings).To(BeEmpty())
	g.Expect(without.Notes).To(ContainElement(ContainSubstring("kubectl -n elastic logs -l training.kubeflow.org/job-name=train --prefix")))
	g.Expect(gist(diagnose(g, time.Time{}, text, file(g, "elastic.kubeflow-v1.9.4.log")))).To(Equal("elastic-clash elastic-version-mismatch"))
}

func TestOnlyALogAndUsageTogetherConfirmAHungChief(t *testing.T) {
	g := NewWithT(t)
	text, log := file(g, "hung-chief"+v194), file(g, "hung-chief.kubeflow-v1.9.4.log")
	later := taken(g, text).Add(time.Hour)

	g.Expect(gist(diagnose(g, later, text))).To(Equal("hung-chief? stuck-running-after-training"))
	g.Expect(gist(diagnose(g, later, text, log))).To(Equal("hung-chief? stuck-running-after-training"))
	g.Expect(gist(diagnose(g, later, text, log, "train-chief-0  1m  900Mi"))).To(Equal("hung-chief stuck-running-after-training"))
	g.Expect(diagnose(g, later, text, log, "train-chief-0  950m  900Mi").Findings).To(BeEmpty(), "it exports in silence")
	g.Expect(diagnose(g, later, text, log, "[pod/train-chief-0/tensorflow] "+later.Format(time.RFC3339)+" exporting\n").Findings).To(BeEmpty())
}

func TestATimeCountsOnceTwoClocksHaveReachedIt(t *testing.T) {
	g := NewWithT(t)
	text := file(g, "no-operator"+ours)
	lease := func(namespace, name string) string {
		return fmt.Sprintf("{kind: Lease, metadata: {name: %s, namespace: %s}, spec: {renewTime: '%s'}}",
			name, namespace, taken(g, text).Add(time.Hour).Format(time.RFC3339Nano))
	}
	for _, leases := range [][]string{nil, {lease("kube-node-lease", "a")}} {
		undated := diagnose(g, time.Time{}, append(leases, text)...)
		g.Expect(undated.Findings).To(BeEmpty())
		g.Expect(undated.Notes).To(ContainElement(ContainSubstring("--at")))
	}
	for _, leases := range [][]string{{lease("kube-node-lease", "a"), lease("kube-node-lease", "b")}, {lease("kube-system", "apiserver-x")}} {
		dated := diagnose(g, time.Time{}, append(leases, text)...)
		g.Expect(gist(dated)).To(Equal("absent-operator?"))
		g.Expect(dated.Findings[0].Waste.Seconds).To(BeNumerically("~", 3600, 60))
	}
}

// These states take minutes or a real kubelet to come about, so they are edited into dumps of real runs.
func TestEditedDumps(t *testing.T) {
	const mark = "\n    - {type: DisruptionTarget, status: 'True', reason: TerminationByKubelet, message: node shutdown}$1"
	const podConditions, ready = `(\n    containerStatuses:)`, `status: "True"(\n +type: Ready)`
	for _, c := range []struct{ name, from, to, want string }{
		{"succeeded" + v194, podConditions, mark, "stopped-pod-decided? node-shutdown-taken-as-success"},
		{"failed" + v194, podConditions, mark, "stopped-pod-decided stopped-pod-fails-job"},
		{"failed" + v194, `phase: Failed`, "phase: Failed\n    reason: Evicted", "evicted"},
		{"running" + v194, ready, `status: "False"$1`, "lost-node? lost-node-pod-never-replaced"},
		{"stopping" + ours, `^`, "", "stuck-terminating stuck-terminating-blocks-restart"},
		{"ml" + v194, `(\n  spec:\n)((?:    runPolicy:\n(?:      .*\n)*)?)(    tfReplicaSpecs)`, "$1    runPolicy: {cleanPodPolicy: Running}\n$3", "leaked-pods ps-outlives-job"},
		{"image" + v194, `ImagePullBackOff`, "CreateContainerConfigError", "container-config"},
		{"image" + v194, `ImagePullBackOff`, "ContainerCreating", "stuck-creating?"},
		{"unschedulable" + v194, `type: PodScheduled`, "type: Other", "no-scheduler?"},
		{"running" + v194, `replicas: 1`, `replicas: "1"`, "invalid-job"},
		{"succeeded" + v194, `type: Created`, "type: Failed", "two-verdicts single-verdict"},
		{"gang-no-room" + v194, `kind: PodGroup`, "kind: Other", "gang-waits?"},
	} {
		g := NewWithT(t)
		text := file(g, c.name)
		g.Expect(text).To(MatchRegexp(c.from))
		edited := regexp.MustCompile(c.from).ReplaceAllString(text, c.to)

		g.Expect(gist(diagnose(g, taken(g, text).Add(time.Hour), edited))).To(Equal(c.want), "%s with %q", c.name, c.to)
	}
}

func TestStatesOfSeveralObjects(t *testing.T) {
	const meta = "namespace: n1, creationTimestamp: '2026-01-01T00:00:00Z'"
	job := func(policy, status string) string {
		return "{kind: TFJob, metadata: {name: j, uid: u, " + meta + "}, spec: {tfReplicaSpecs: {Worker: {replicas: 2, restartPolicy: " + policy + "}}}, status: {" + status + "}}"
	}
	pod := func(index, status string) string {
		place := "}, spec: {nodeName: a"
		if status == "phase: Pending" {
			place = ", labels: {scheduling.x-k8s.io/pod-group: j}"
		}
		return "{kind: Pod, metadata: {name: j-worker-" + index + ", ownerReferences: [{kind: TFJob, name: j, uid: u}], " + meta + place + "}, status: {" + status + "}}"
	}
	group := func(api, phase string) string {
		return "{apiVersion: " + api + "/v1, kind: PodGroup, metadata: {name: j, " + meta + "}, spec: {minMember: 2}, status: {phase: " + phase + "}}"
	}
	const (
		created    = "conditions: [{type: Created, status: 'True'}]"
		restarting = "conditions: [{type: Restarting, status: 'True'}]"
		oneDone    = created + ", replicaStatuses: {Worker: {succeeded: 1}}"
		crashed    = "phase: Failed, containerStatuses: [{name: tensorflow, state: {terminated: {exitCode: 1}}}]"
		service    = "{kind: Service, metadata: {name: other, " + meta + "}}"
		plugins    = "scheduling.x-k8s.io"
	)
	for want, objects := range map[string][]string{
		"gang-short gang-short-after-finish":         {job("Never", oneDone), group(dump.Volcano, "Running"), pod("0", "phase: Pending")},
		"gang-short coscheduling-short-after-finish": {job("Never", oneDone), group(plugins, "Running"), pod("0", "phase: Pending"), pod("1", "phase: Succeeded")},
		"gang-waits?": {job("Never", created), group(dump.Volcano, "Pending")},
		"gang-admission-unnoticed? podgroup-admission-not-noticed": {job("Never", created), group(dump.Volcano, "Inqueue"), service},
		"absent-operator?": {job("Never", created), group(plugins, "Pending"), service},
		"failure-masked restarting-masks-permanent-failure": {job("Never", restarting), pod("0", "phase: Running"), pod("1", crashed)},
		"failure-masked permanent-exit-stuck-restarting":    {job("ExitCode", restarting), pod("0", "phase: Running"), pod("1", crashed)},
		"orphaned-pods?": {pod("0", "phase: Running"), service,
			"{kind: List, items: [{kind: TFJob, metadata: {name: k, uid: v, namespace: n2}, " +
				"status: {conditions: [{type: Succeeded, status: 'True'}]}}]}"},
	} {
		g := NewWithT(t)
		g.Expect(gist(diagnose(g, time.Date(2026, 1, 1, 1, 0, 0, 0, time.UTC), objects...))).To(Equal(want))
	}
}

func TestEventsThatGoOnConfirmChurn(t *testing.T) {
	g := NewWithT(t)
	text := file(g, "gang-succeeded"+v194)
	event := `{kind: Event, metadata: {name: e, namespace: gang-succeeded}, involvedObject: {kind: TFJob, name: train}, reason: JobTerminated, count: 759,
  lastTimestamp: '` + taken(g, text).Add(50*time.Minute).Format(time.RFC3339) + "'}"

	g.Expect(gist(diagnose(g, time.Time{}, text, event))).To(Equal("podgroup-churn podgroup-churn-after-finish"))
}

func TestALeakIsPricedAndBecomesAScenarioWithNoneOfTheUsersValues(t *testing.T) {
	g := NewWithT(t)
	text := file(g, "ml"+v194)
	g.Expect(text).To(ContainSubstring("not-for-scenarios"))
	result, out := diagnose(g, taken(g, text), text), t.TempDir()

	g.Expect(result.WriteScenarios(out)).To(Succeed())

	f := result.Findings[0]
	g.Expect(f.Waste).To(And(HaveField("Pods", 1), HaveField("CPUs", 4.0), HaveField("GPUs", 1.0)))
	g.Expect(f.FixedIn).To(Equal("tfjoblab"))
	g.Expect(f.FreeOf).To(ContainElements("kubeflow-v1.5.0", "tfjoblab"))
	g.Expect(f.Affected).To(ContainElement("kubeflow-v1.9.4"))
	g.Expect(os.ReadFile(f.Scenario)).NotTo(Or(ContainSubstring("not-for-scenarios"), ContainSubstring("env")))
	g.Expect(os.WriteFile(f.Scenario, []byte("mine"), 0o600)).To(Succeed())
	g.Expect(result.WriteScenarios(out)).To(MatchError(ContainSubstring("exists with other content")))
}

func TestAFindingNamesItsScenarioOnlyIfThatWasWritten(t *testing.T) {
	g := NewWithT(t)
	text := file(g, "ml"+v194)
	for _, out := range []string{t.TempDir(), filepath.Join(t.TempDir(), "all.yaml")} {
		first, second := diagnose(g, taken(g, text), text), diagnose(g, taken(g, text), text)
		g.Expect(first.WriteScenarios(out)).To(Succeed())
		g.Expect(first.Findings[0].Scenario).To(BeARegularFile())
		g.Expect(os.WriteFile(first.Findings[0].Scenario, []byte("mine"), 0o600)).To(Succeed())

		g.Expect(second.WriteScenarios(out)).NotTo(Succeed())

		g.Expect(second.Findings[0].Scenario).To(BeEmpty())
	}
}

func TestReplayReadsEveryScenario(t *testing.T) {
	g := NewWithT(t)
	var texts []string
	for name := range troubled {
		if !strings.HasSuffix(name, ours) {
			texts = append(texts, file(g, name))
		}
	}
	for _, out := range []string{t.TempDir(), filepath.Join(t.TempDir(), "all.yaml")} {
		result := diagnose(g, time.Time{}, texts...)
		g.Expect(result.WriteScenarios(out)).To(Succeed())
		g.Expect(script.Read(nil, out)).To(HaveLen(5))
	}
}

func TestADumpCannotDriveTheTerminal(t *testing.T) {
	g := NewWithT(t)
	text := strings.ReplaceAll(file(g, "oom"+v194), "name: train-worker-0", `name: "train-\e[2J\u009b\u202e-worker-0"`)
	result := diagnose(g, time.Time{}, text, "[pod/\x1b[2J/c] x\n")
	var out bytes.Buffer

	result.Print(&out)
	g.Expect(result.PrintJSON(&out)).To(Succeed())

	g.Expect(out.String()).To(And(ContainSubstring(`train-\x1b[2J\u009b`), Not(MatchRegexp("[\x1b\u009b\u202e]"))))
}

func TestEveryCauseIsInTheCatalogueAndTheManual(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../../../docs/diagnose.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range causes {
		g.Expect(requirement.Find(c.requirement)).Error().NotTo(HaveOccurred())
		g.Expect(strings.Contains(string(manual), "`"+c.name+"`")).To(BeTrue(), "docs/diagnose.md must list %s", c.name)
	}
}
