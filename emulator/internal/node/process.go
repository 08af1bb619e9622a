package node

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
	"github.com/tfjoblab/tfjoblab/emulator/internal/child"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podfs"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podlog"
)

const (
	oomMarker = "/.oom" // faketf leaves it before it kills itself

	maxMessageBytes  = 4096
	maxFallbackBytes = 2048
	maxFallbackLines = 80
)

// run is one start of a container.
type run struct {
	id         string
	started    metav1.Time
	controlURL string
	log        *podlog.Log
	ready      atomic.Bool

	send func(syscall.Signal)
	sent syscall.Signal

	done chan struct{}
	exit corev1.ContainerStateTerminated // set before done closes
}

func newRun() *run {
	return &run{id: "faketf://" + strings.ToLower(rand.Text()), started: metav1.Now(), log: &podlog.Log{}, done: make(chan struct{})}
}

// signal sends each signal once, and none after SIGKILL.
func (r *run) signal(sig syscall.Signal) {
	if r.sent != sig && r.sent != syscall.SIGKILL && !r.ended() {
		r.sent = sig
		r.send(sig)
	}
}

func (r *run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *run) end(code int, reason string) {
	if code == 0 {
		reason = "Completed"
	}
	r.exit.ExitCode, r.exit.Reason = int32(code), cmp.Or(reason, "Error")
	r.exit.ContainerID, r.exit.StartedAt, r.exit.FinishedAt = r.id, r.started, metav1.Now()
	r.log.Close()
	close(r.done)
}

func (w *worker) launch(ctx context.Context, c *container) (*run, error) {
	if w.node.opts.NoProcesses {
		return pretend(c), nil
	}
	spec := c.spec(w.pod)
	vars, err := podenv.Variables(ctx, w.source(nil), w.subject(), spec)
	if err != nil {
		return nil, err
	}
	root, err := w.volumes.fs.Root(spec, vars)
	if err != nil {
		return nil, ownFault{err}
	}
	env := w.environment(c, vars, root)
	r, err := w.spawn(spec, root, env)
	if err != nil {
		return nil, ownFault{fmt.Errorf("start container %s: %w", c.name, err)}
	}
	r.controlURL = "http://" + net.JoinHostPort(w.ip, env[faketf.ControlPortEnv])
	w.watchReadiness(ctx, r, spec, env[faketf.ControlPortEnv])
	return r, nil
}

// pretend is a run with no process behind it.
func pretend(c *container) *run {
	r := newRun()
	r.ready.Store(true)
	r.send = func(sig syscall.Signal) { r.end(128+int(sig), "") }
	if c.role == initializer {
		r.end(0, "")
	}
	return r
}

func (w *worker) spawn(spec *corev1.Container, root string, env map[string]string) (*run, error) {
	oom, messageFile := podfs.Below(root, oomMarker), podfs.Below(root, spec.TerminationMessagePath)
	_, _ = os.Remove(oom), os.Remove(messageFile) // left by the previous run, if at all

	n := w.node
	cmd := child.Command(context.Background(), n.opts.Faketf[0], n.opts.Faketf[1:]...)
	cmd.Dir = root
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	if err := child.Start(cmd); err != nil {
		return nil, errors.Join(err, output.Close())
	}

	r := newRun()
	namespace, pod := w.pod.Namespace, w.pod.Name
	emit := func(kind ProcessEventKind, sig syscall.Signal, code int) {
		n.emitProcess(ProcessEvent{
			Namespace: namespace, Pod: pod, PodUID: w.uid, Container: spec.Name, PID: cmd.Process.Pid, Kind: kind, Signal: sig, ExitCode: code,
		})
	}
	emit(ProcessStarted, 0, 0)
	r.send = func(sig syscall.Signal) {
		emit(ProcessSignalled, sig, 0)
		_ = cmd.Process.Signal(sig) // fails only if it has just exited
	}
	go func() {
		defer output.Close()
		eachLine(output, func(text string) {
			line := LogLine{Time: time.Now(), Namespace: namespace, Pod: pod, PodUID: w.uid, Container: spec.Name, Text: text}
			r.log.Add(line.Time, text)
			n.emitLog(line)
		})
		_ = cmd.Wait() // the state says it all
		code, reason := cmd.ProcessState.ExitCode(), ""
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if _, err := os.Stat(oom); err == nil {
			reason = "OOMKilled"
		}
		r.exit.Message = terminationMessage(messageFile, spec.TerminationMessagePolicy, code, r.log)
		emit(ProcessExited, 0, code)
		r.end(code, reason)
		w.wake()
	}()
	return r, nil
}

// eachLine splits a line that is longer than its buffer, as a container runtime does.
func eachLine(r io.Reader, yield func(string)) {
	reader := bufio.NewReaderSize(r, 16<<10)
	for {
		line, _, err := reader.ReadLine()
		if err != nil {
			return
		}
		yield(string(line))
	}
}

func terminationMessage(file string, policy corev1.TerminationMessagePolicy, code int, log *podlog.Log) string {
	data, _ := os.ReadFile(file) // most runs leave none
	text, limit := string(data), maxMessageBytes
	if text == "" && code != 0 && policy == corev1.TerminationMessageFallbackToLogsOnError {
		var tail strings.Builder
		_ = log.Copy(context.Background(), &tail, podlog.Query{Tail: new(maxFallbackLines)}) // a Builder never fails
		text, limit = tail.String(), maxFallbackBytes
	}
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}
