//go:build engine && linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func patient(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(4 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(300 * time.Millisecond)
	return g
}

func docker(g Gomega, args ...string) string {
	output, err := exec.Command("docker", args...).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(output))
	return strings.TrimSpace(string(output))
}

// loaded returns an image of `make images`, under a name of the test's own.
func loaded(t *testing.T, name string) string {
	g, ref := NewWithT(t), "localhost/tfjoblab-test:"+rand.Text()
	docker(g, "load", "--input", "../../bin/"+name+"-image.tar")
	docker(g, "tag", "localhost/tfjoblab/"+name+":dev", ref)
	t.Cleanup(func() { docker(g, "image", "rm", ref) })
	return ref
}

func containersOf(g Gomega, image string, flags ...string) func() string {
	return func() string {
		return docker(g, append([]string{"ps", "--quiet", "--filter=ancestor=" + image}, flags...)...)
	}
}

func TestEngineAnImageIsCertifiedThroughACrash(t *testing.T) {
	g, image := patient(t), loaded(t, "tfjob-operator")
	docker(g, "create", "--label=io.tfjoblab.dir.v1="+filepath.Join(t.TempDir(), "swept"), image) // as a power cut would leave it
	cmd, output := tfjoblab(t, "certify", "--image", image, "--focus=ps-outlives-job,crash-during-success")

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(readReport(g, cmd).Results).To(HaveEach(HaveField("Outcome", "passed")))
	g.Expect(os.ReadFile(filepath.Join(cmd.Dir, "out", "report.json"))).To(ContainSubstring(docker(g, "inspect", "--format={{.Id}}", image)))
	g.Expect(containersOf(g, image, "--all")()).To(BeEmpty())
}

func TestEngineAnImageThatEndsIsAnErrorWithItsLog(t *testing.T) {
	g := patient(t)
	cmd, output := tfjoblab(t, "certify", "--image", loaded(t, "faketf"), "--target=-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("{version: 1, name: brief, args: [--version], manifests: %q}", absolute(g, "../../operator/deploy")))

	g.Expect(cmd.Run()).To(MatchError("exit status 2"), output.String)
	g.Expect(output.String()).To(MatchRegexp(`ended as it started: exit status 0\n.*log.*\n  faketf `))
}

func absolute(g Gomega, path string) string {
	path, err := filepath.Abs(path)
	g.Expect(err).NotTo(HaveOccurred())
	return path
}

func TestEngineNoContainerOutlivesTheCommand(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			g, image := patient(t), loaded(t, "tfjob-operator")
			cmd, output := tfjoblab(t, "certify", "--image", image, "--parallel=2")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			g.Expect(cmd.Start()).To(Succeed())
			g.Eventually(containersOf(g, image)).Should(ContainSubstring("\n"), "two shards should run one each")

			g.Expect(syscall.Kill(-cmd.Process.Pid, signal)).To(Succeed())

			g.Expect(cmd.Wait()).NotTo(Succeed(), output.String)
			g.Eventually(containersOf(g, image, "--all")).Should(BeEmpty())
		})
	}
}

func TestEngineTheLoopOnKind(t *testing.T) {
	g, image, name := patient(t), loaded(t, "tfjob-operator"), "--name=test-"+strings.ToLower(rand.Text())
	usersOwn := filepath.Join(t.TempDir(), "kubeconfig")
	t.Setenv("KUBECONFIG", usersOwn)
	say := func(args ...string) string {
		output, err := exec.Command(absolute(g, "../../bin/tfjoblab"), append(args, name)...).CombinedOutput()
		return fmt.Sprint(err, " ", string(output))
	}
	t.Cleanup(func() { say("down", "--cluster=kind") })
	g.Expect(say("up", "--cluster=kind", "--node-image=localhost/missing")).To(ContainSubstring("has no image"))

	said := say("up", "--cluster=kind", "--image", image)

	_, kubeconfig, ready := strings.Cut(said, "export KUBECONFIG=")
	g.Expect(ready).To(BeTrue(), said)
	kubeconfig = strings.Trim(kubeconfig, "'\n")
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	g.Expect(err).NotTo(HaveOccurred())
	api, err := client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	job := &unstructured.Unstructured{}
	manifest := strings.ReplaceAll(plainJob("j", "Never", map[string]int{"Worker": 2}), "example.com/train", "localhost/tfjoblab/faketf:dev, imagePullPolicy: Never")
	g.Expect(yaml.Unmarshal([]byte(manifest), job)).To(Succeed())
	job.SetNamespace("default")
	g.Expect(api.Create(t.Context(), job)).To(Succeed())
	g.Eventually(func() (any, error) {
		return job.Object["status"], api.Get(t.Context(), client.ObjectKeyFromObject(job), job)
	}).
		Should(HaveKeyWithValue("conditions", ContainElement(HaveKeyWithValue("type", "Succeeded"))))
	operator := func() string {
		var pods corev1.PodList
		g.Expect(api.List(t.Context(), &pods, client.InNamespace("tfjob-system"))).To(Succeed())
		live := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
		g.Expect(live).To(HaveLen(1))
		return live[0].Name
	}
	first := operator()

	// A build that cannot start is reported with its log, and the next one mends it.
	docker(g, "tag", loaded(t, "faketf"), image)
	g.Expect(say("reload")).To(And(HavePrefix("exit status 2"), ContainSubstring("keeps ending"), ContainSubstring("faketf")))
	docker(g, "tag", loaded(t, "tfjob-operator"), image)
	g.Expect(say("reload")).To(HavePrefix("<nil>"))
	g.Expect(operator()).NotTo(Equal(first))

	g.Expect(say("up", "--cluster=kind", "--nodes=2")).To(And(HavePrefix("exit status 2"), ContainSubstring("node count is 1")))
	g.Expect(say("down")).To(ContainSubstring("--cluster kind"))
	g.Expect(say("down", "--cluster=kind")).To(And(HavePrefix("<nil>"), ContainSubstring("is deleted")))
	g.Expect(say("reload")).To(And(HavePrefix("exit status 2"), ContainSubstring("there is no kind cluster")))
	g.Expect(kubeconfig).NotTo(BeAnExistingFile())
	g.Expect(usersOwn).NotTo(BeAnExistingFile())
}
