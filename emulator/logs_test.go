//go:build linux

package emulator_test

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tfjoblab/tfjoblab/emulator"
)

func (l *lab) logs(pod string, opts corev1.PodLogOptions) (string, error) {
	result := l.pods.GetLogs(pod, &opts).Do(l.ctx)
	body, _ := result.Raw()
	if err := result.Error(); err != nil {
		return "", err
	}
	return string(body), nil
}

const stopNow = `{"spec":{"activeDeadlineSeconds":1}}`

func TestTheLastLineCarriesTheNodesTime(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.node.SetClockOffset(time.Hour)
	pod := newPod("p")
	pod.Spec.Containers = append(pod.Spec.Containers, box("side", exits(3)))
	l.create(pod)
	l.await("p", "Running side=Error:3 tensorflow=running")
	line, err := l.logs("p", corev1.PodLogOptions{Container: "side", TailLines: new(int64(1)), Timestamps: true, LimitBytes: new(int64(36))})
	stamp, text, _ := strings.Cut(line, " ")
	l.Expect(text, err).To(Equal("fault"))
	l.Expect(time.Parse(time.RFC3339Nano, stamp)).To(BeTemporally(">", time.Now().Add(time.Hour-patience)))
}

func TestAPatchedDeadlineStopsAPodAndKeepsItsLog(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{RestartBackoff: time.Hour})
	l.create(newPod("runs"))
	l.await("runs", up)
	l.control("runs", "")
	l.patch("runs", stopNow)
	l.await("runs", "Failed/DeadlineExceeded tensorflow=Error:143")
	l.Expect(l.events()).To(HaveExactElements("tensorflow Started", "tensorflow Signalled 15", "tensorflow Exited 143"))
	l.Expect(l.logs("runs", corev1.PodLogOptions{})).To(ContainSubstring("strategy Idle"))

	crashes := newPod("crashes", exits(1))
	crashes.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	l.create(crashes)
	l.await("crashes", "Running tensorflow=CrashLoopBackOff+1")
	l.Expect(l.logs("crashes", corev1.PodLogOptions{Previous: true})).To(ContainSubstring("attempt 1"), "the run that the last state shows")
	l.patch("crashes", stopNow)
	l.await("crashes", "Failed/DeadlineExceeded tensorflow=ContainerStatusUnknown:137+1")
	l.Expect(l.story("crashes")()).To(ContainElement("Failed/DeadlineExceeded tensorflow=CrashLoopBackOff+1"))
	l.Expect(l.get("crashes").Status.ContainerStatuses[0].LastTerminationState.Terminated).To(HaveField("ExitCode", int32(1)))
	l.Expect(l.logs("crashes", corev1.PodLogOptions{})).To(ContainSubstring("attempt 1"))

	l.create(newPod("waits", settingsVar))
	l.await("waits", "Pending tensorflow=CreateContainerConfigError")
	l.Expect(l.logs("waits", corev1.PodLogOptions{})).Error().To(MatchError(ContainSubstring("is waiting to start")))
	l.patch("waits", stopNow)
	l.await("waits", "Failed/DeadlineExceeded tensorflow=ContainerStatusUnknown:137")
	l.Expect(l.story("waits")()).To(ContainElement("Failed/DeadlineExceeded tensorflow=CreateContainerConfigError"))
	l.Expect(l.logs("waits", corev1.PodLogOptions{})).Error().To(MatchError(HaveSuffix("is terminated")))
}

func TestLogsAreLostWithTheNodeOrTheContainer(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	for _, name := range []string{"lost", "evicted"} {
		l.create(newPod(name))
		l.await(name, up)
	}
	l.Expect(l.node.Lose(l.ctx, l.ns, "lost")).To(Succeed())
	l.Expect(l.logs("lost", corev1.PodLogOptions{})).Error().To(MatchError(func(err error) bool { return !apierrors.IsBadRequest(err) }, "from the API server"))
	l.Expect(l.node.Disrupt(l.ctx, l.ns, "evicted", emulator.NodePressure)).To(Succeed())
	l.Eventually(l.state("evicted")).Should(HavePrefix("Failed/Evicted"))
	l.Expect(l.logs("evicted", corev1.PodLogOptions{})).To(HavePrefix("unable to retrieve container logs"))
}

func TestLogsThroughTheAPIServer(t *testing.T) {
	lines := make(chan string, 100)
	l := newLab(t, emulator.NodeOptions{OnLog: func(line emulator.LogLine) { lines <- line.Text }})
	pod := newPod("p")
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	l.create(pod)
	l.await("p", up)
	logs := func(opts corev1.PodLogOptions) ([]byte, error) { return l.pods.GetLogs("p", &opts).DoRaw(l.ctx) }
	l.Expect(l.pods.GetLogs("p", &corev1.PodLogOptions{Previous: true}).Do(l.ctx).Error()).To(MatchError(ContainSubstring("previous terminated container")))

	stream, err := l.pods.GetLogs("p", &corev1.PodLogOptions{Follow: true}).Stream(l.ctx)
	l.Expect(err).NotTo(HaveOccurred())
	defer stream.Close()
	reader := bufio.NewReader(stream)
	first, err := reader.ReadString('\n')
	l.Expect(first, err).To(Equal(<-lines + "\n"))
	l.exit("p", "", 1)
	rest, err := io.ReadAll(reader)
	l.Expect(err).NotTo(HaveOccurred())

	l.await("p", up+"+1")
	l.Expect(logs(corev1.PodLogOptions{Previous: true})).To(BeEquivalentTo(first + string(rest)))
	l.Expect(logs(corev1.PodLogOptions{Previous: true, LimitBytes: new(int64(4))})).To(BeEquivalentTo(first[:4]))
	l.Expect(logs(corev1.PodLogOptions{Previous: true, TailLines: new(int64(0))})).To(BeEmpty())
}
