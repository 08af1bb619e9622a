//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func fixture(t testing.TB, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunPlaysAManifestThatWasWrittenForAnotherCluster(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", fixture(t, "cmd/tfjoblab/testdata/elsewhere.yaml"), "--fault", "chief:exit=137,step=10", "--timeline", "pages/run.html")

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	for _, want := range []string{
		`elsewhere.yaml:\d+: warning: spec.backoffLimit: is not a field here, so kubectl apply refuses`,
		`elsewhere.yaml:\d+: warning: date: is not a field of ConfigMap`,
		`applied +ConfigMap settings`,
		`left out +ValidatingWebhookConfiguration refuses-all`,
		`left out +APIService v1.example.com`,
		`stand-in +a new Namespace vision`,
		`stand-in +a new ServiceAccount vision/trainer`,
		`stand-in +a new PriorityClass urgent`,
		`stand-in +a new RuntimeClass nvidia`,
		`stand-in +a new PodGroup vision/gang`,
		`stand-in +an empty Secret vision/bucket`,
		`stand-in +an empty PersistentVolumeClaim vision/checkpoints`,
		`stand-in +an empty value for the key rate of ConfigMap vision/settings`,
		`stand-in +an empty folder for the volume data`,
		`stand-in +faketf for the image registry.invalid/train:1`,
		`stand-in .*nvidia.com/gpu`,
		`stand-in .*scheduling gate example.com/quota`,
		`stand-in .*Kueue's queue team`,
		`stand-in .*MultiKueue`,
		`stand-in .*sidecar-grace`,
		`stand-in .*resume the suspended TFJob train`,
		`vision/train-\w{5}-chief-0 +pod Failed, .*tensorflow exited 137`,
		`vision/train-\w{5}-chief-0 +\| restored the checkpoint`,
		`TFJob vision/train-\w{5} Succeeded: 20 steps gave the right value`,
		`TFJob default/train Succeeded: 7 steps gave the right value`,
	} {
		g.Expect(output.String()).To(MatchRegexp(want))
	}
	g.Expect(output.String()).NotTo(ContainSubstring("never played"))
	g.Expect(os.ReadFile(filepath.Join(cmd.Dir, "pages", "run.html"))).To(ContainSubstring("exit 137"))
}

// plainJob has the given number of replicas of each role.
func plainJob(name, restartPolicy string, roles map[string]int) string {
	text := "---\napiVersion: kubeflow.org/v1\nkind: TFJob\nmetadata: {name: " + name + "}\nspec:\n  tfReplicaSpecs:\n"
	for role, replicas := range roles {
		text += fmt.Sprintf("    %s: {replicas: %d, restartPolicy: %s, template: {spec: {containers: [{name: tensorflow, image: example.com/train}]}}}\n", role, replicas, restartPolicy)
	}
	return text
}

func TestRunExitsWith1IfAnyJobFails(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", "-", "--quiet", "--fault=chief:oom", "--fault=chief:hang,step=9", "--fault=worker:slow=1ms")
	cmd.Stdin = strings.NewReader(plainJob("dies", "Never", map[string]int{"Chief": 1}) + plainJob("lives", "Never", map[string]int{"Worker": 1}))

	g.Expect(cmd.Run()).To(MatchError("exit status 1"), output.String)

	g.Expect(output.String()).To(And(
		ContainSubstring("exited 137 (OOMKilled)"), ContainSubstring("TFJob dies Failed"), ContainSubstring("TFJob lives Succeeded"),
		ContainSubstring(`"chief:hang,step=9" was never played`), Not(ContainSubstring("| faketf")),
	))
	g.Expect(strings.Count(output.String(), "never played")).To(Equal(1), output.String)
}

func TestRunGivesUpAtItsTimeout(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", "-", "--strategy=idle", "--timeout=100ms")
	cmd.Stdin = strings.NewReader(plainJob("j", "Never", map[string]int{"Worker": 1}))

	g.Expect(cmd.Run()).To(MatchError("exit status 1"), output.String)

	g.Expect(output.String()).To(And(ContainSubstring("Gave up at the --timeout of 100ms"), ContainSubstring("TFJob j has not ended")))
}

func TestRunSaysWhyAJobHangsAndKeepsTheTimelineIfInterrupted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", "-", "--fault=worker:hang,step=3", "--timeline=run.html")
	cmd.Stdin, cmd.Stdout = strings.NewReader(plainJob("j", "Never", map[string]int{"Worker": 1})), nil
	stdout, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cmd.Start()).To(Succeed())

	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		t.Log(lines.Text())
		if strings.HasSuffix(lines.Text(), "j-worker-0: pod Running; hangs at step 3") {
			g.Expect(cmd.Process.Signal(os.Interrupt)).To(Succeed())
		}
	}

	g.Expect(cmd.Wait()).To(MatchError("exit status 2"), output.String)
	g.Expect(output.String()).To(ContainSubstring("interrupted"))
	g.Expect(filepath.Join(cmd.Dir, "run.html")).To(BeARegularFile())
}

func TestBadInputIsRefusedBeforeAClusterStarts(t *testing.T) {
	job := plainJob("j", "Never", map[string]int{"Worker": 2})
	for _, c := range []struct{ args, stdin, want string }{
		{"run", "", "needs a manifest"},
		{"run nowhere.yaml", "", "nowhere.yaml"},
		{"run -", strings.Replace(job, "/v1", "/v1beta2", 1), ":2: kubeflow.org/v1beta2 is outdated"},
		{"run -", strings.Replace(job, "Never", "Sometimes", 1), ":7: error: spec.tfReplicaSpecs[Worker].restartPolicy"},
		{"run -", plainJob("j", "Never", map[string]int{"Worker": 1001}), ":7: the local node has room for 1000"},
		{"run - --fault=worker-2:oom", job, "hits no replica: the file has 2 worker"},
		{"run - --fault=worker:oom,step=21", job, "step 21 is never reached"},
		{"run - --expect=Done", job, "not one of Succeeded"},
		{"run - --exec", job, "one manifest and then the command"},
		{"run - -- true", job, "put --exec -- before it"},
		{"run - --exec -- no-such-program", job, "not found"},
		{"run - --fault=worker:drain,step=3 --exec -- true", job, "only faketf has steps"},
		{"run - --steps=3 --exec -- true", job, "are for faketf"},
		{"diagnose", "", "needs --kubeconfig, or a file"},
		{"diagnose -", job, "is a manifest"},
		{"diagnose -", "[pod/a/b] text", "has no TFJob"},
		{"diagnose - --at=yesterday", "", "neither now nor a time"},
		{"run - --timeout=0s", job, "must be above 0"},
		{"run - --strategy=Mirrored", job, "not one of Estimator"},
		{"run - --timeline=.", job, "is a folder"},
		{"run - --gang-scheduler=yunikorn", job, "neither volcano nor coscheduling"},
		{"up --name=../x", "", "cannot name a cluster"},
	} {
		g := NewWithT(t)
		cmd, output := tfjoblab(t, strings.Fields(c.args)...)
		cmd.Stdin = strings.NewReader(c.stdin)

		g.Expect(cmd.Run()).To(MatchError("exit status 2"), output.String)
		g.Expect(output.String()).To(And(ContainSubstring(c.want), Not(ContainSubstring("Starting Kubernetes"))))
	}
}

func TestRunStopsAtAPodThatIsInvalidInAWayThatLintDoesNotKnow(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", "-", "--expect=Stuck")
	cmd.Stdin = strings.NewReader(strings.Replace(plainJob("j", "Never", map[string]int{"Worker": 1}), "{containers:", "{hostAliases: [{ip: nowhere}], containers:", 1))

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(output.String()).To(MatchRegexp(`(?s)will refuse this every time: .*hostAliases.*TFJob j has not ended \(Stuck, as expected\)`))
}

func TestRunPlaysTheJobsInsideOtherObjects(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	inside, err := os.ReadFile(fixture(t, "cmd/tfjoblab/testdata/lint/inside.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	katibAndArgo, _, _ := strings.Cut(string(inside), "---\napiVersion: v1\n")
	cmd, output := tfjoblab(t, "run", "-q", "-")
	cmd.Stdin = strings.NewReader(strings.NewReplacer("Sometimes", "Never", "always", "Always").Replace(katibAndArgo))

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	for _, want := range []string{`stand-in .*Experiment .*<stdin>:7`, `stand-in .*Workflow .*<stdin>:25`, `TFJob job Succeeded`, `TFJob job-2 Succeeded`} {
		g.Expect(output.String()).To(MatchRegexp(want))
	}
}
